"""Parameter samples pushed through the surrogate, with its own error: each bin's mean, spread and central bands."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from prof_bayes.errors import InputError, unknown_name
from prof_bayes.model.bins import Bins
from prof_bayes.model.problem import Problem
from prof_bayes.model.result import LEVELS, Result
from prof_bayes.progress import progress
from prof_bayes.stats.matrices import positive_root

_INNER, _OUTER = LEVELS.values()
QUANTILES = {
    "low95": (1 - _OUTER) / 2,
    "low68": (1 - _INNER) / 2,
    "median": 0.5,
    "high68": (1 + _INNER) / 2,
    "high95": (1 + _OUTER) / 2,
}
GAUSSIAN_DRAWS = 8000

_BATCH_POINTS, _BLOCK_BINS, _POINTS_IN_CACHE = 1 << 14, 1024, 256


@dataclass(frozen=True, eq=False)
class Bands:
    """One entry per bin. `best` is the prediction at the result's point; the rest are over `points` samples."""

    bins: Bins
    points: int
    best: np.ndarray
    mean: np.ndarray
    std: np.ndarray
    low95: np.ndarray
    low68: np.ndarray
    median: np.ndarray
    high68: np.ndarray
    high95: np.ndarray


def shuffled(samples: np.ndarray, seed: int) -> np.ndarray:
    """The rows in random order."""
    return samples[np.random.default_rng([seed, 3]).permutation(len(samples))]


def parameter_samples(result: Result, most: int | None = None, seed: int = 0) -> np.ndarray:
    """The posterior's samples, in random order. Without one: draws from Minuit's covariance, or the point alone."""
    rng, space = np.random.default_rng([seed, 3]), result.problem.space
    if result.posterior is not None:
        return shuffled(result.posterior.samples, seed)[:most]
    point = space.vector(result.point)
    covariance = np.array(np.nan if result.minuit is None else result.minuit.covariance, dtype=float)
    if not (np.isfinite(covariance).all() and covariance.any()):
        return point[None]
    count = most or GAUSSIAN_DRAWS
    root = positive_root(covariance)
    # With -x, Minuit's point may itself lie beyond a range.
    low, high = np.where(point < space.low, -np.inf, space.low), np.where(point > space.high, np.inf, space.high)
    draws = point + rng.standard_normal((20 * min(count, GAUSSIAN_DRAWS) + 2 * count, len(point))) @ root.T
    draws = draws[((low <= draws) & (draws <= high)).all(axis=1) & space.allowed(draws)]
    return draws[:count] if len(draws) > len(point) else point[None]


def _blocks(bins: Bins, chosen: np.ndarray) -> Iterator[np.ndarray]:
    """The chosen rows, a few whole histograms at a time, since a norm needs all its bins."""
    start = 0
    for rows in bins.histograms.values():
        if rows.stop - start >= _BLOCK_BINS or rows.stop == len(bins):
            if chosen[start : rows.stop].any():
                yield start + np.flatnonzero(chosen[start : rows.stop])
            start = rows.stop


class _Block:
    """Predictions for some rows of a problem's surrogate."""

    def __init__(self, problem: Problem, rows: np.ndarray, normalised: bool, point: np.ndarray):
        self._surrogate = problem.surrogate.select(rows)
        self._error = self._surrogate.fit_error(point)
        places = self._surrogate.bins.rows_of(problem.data.bins)
        self._places, self._data = places[places >= 0], problem.data.select(places >= 0)
        self._normalised = normalised and self._data.normalised

    def __call__(self, points: np.ndarray, errors: np.ndarray | None = None) -> np.ndarray:
        """`errors` (points,) are draws of the surrogate's own error, in standard deviations."""
        values = self._surrogate.values(points)
        factors = self._data.norm_factors(values[..., self._places]) if self._normalised else None
        if errors is not None and self._error is not None:
            values += errors[:, None] * self._error.size
        if factors is not None:
            values[..., self._places] *= factors
        return values


def _error_draws(count: int) -> np.ndarray:
    """Normal numbers, one for each sample. A band is about one bin at a time, so all bins can share them."""
    draws = np.random.default_rng(count).standard_normal(count)
    return (draws - draws.mean()) / (draws.std() or 1)


def _summarise(predict: _Block, best: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Rows of the mean, mean square and quantiles of the predictions less `best`."""
    # Single precision sorts twice as fast, and suffices for differences in units of a bin's own size.
    errors = _error_draws(len(points))
    unit = np.abs(predict(points[:8], errors[:8]) - best).max(axis=0)
    unit[~(unit > 0)] = 1
    table, moments = np.empty((len(best), len(points)), dtype=np.float32), np.zeros((2, len(best)))
    for start in range(0, len(points), _POINTS_IN_CACHE):
        values = predict(points[start : start + _POINTS_IN_CACHE], errors[start : start + _POINTS_IN_CACHE])
        values -= best
        moments += values.sum(axis=0), np.einsum("ij,ij->j", values, values)
        table[:, start : start + len(values)] = np.divide(values, unit, out=values).astype(np.float32).T
    table.sort(axis=1)
    place = np.clip(np.array(list(QUANTILES.values())) * len(points) - 0.5, 0, len(points) - 1)
    below, above, share = np.floor(place).astype(int), np.ceil(place).astype(int), place % 1
    return np.vstack([moments / len(points), (table[:, below] * (1 - share) + table[:, above] * share).T * unit])


def bin_bands(result: Result, samples: np.ndarray, *, normalised: bool = False) -> Bands:
    """For every bin with a finite surrogate. With `normalised`, fitted bins are rescaled as the weights ask.

    `samples` must be in random order: memory stays bounded since quantiles are averaged over batches of them.
    """
    problem = result.problem
    finite, point = problem.surrogate.finite(), problem.space.vector(result.point)
    batches = np.array_split(samples, -(-len(samples) // _BATCH_POINTS))
    blocks, columns = list(_blocks(problem.surrogate.bins, finite)), []
    with progress(None, "predicting", len(blocks) * len(batches)) as bar:
        for rows in blocks:
            predict = _Block(problem, rows, normalised, point)
            best, total = predict(point), np.zeros((2 + len(QUANTILES), len(rows)))
            for batch in batches:
                total += _summarise(predict, best, batch) * (len(batch) / len(samples))
                bar.update()
            variance = np.maximum(total[1] - total[0] ** 2, 0)
            std = np.sqrt(variance)
            mean = best + total[0]
            quantiles = best + total[2:]
            columns.append(np.vstack([best, mean, std, quantiles]))
    return Bands(problem.drawable(problem.surrogate.bins.select(finite)), len(samples), *np.hstack(columns))


def find_bin(bins: Bins, label: str) -> int:
    """The row of `/ANALYSIS/histogram#n`. A histogram of one bin needs no number."""
    path = label if label in bins.histograms else label.rpartition("#")[0] or label
    if path not in bins.histograms:
        raise InputError(unknown_name("histogram", path, bins.histograms).partition(": there are")[0])
    rows = bins.histograms[path]
    if label in bins.labels[rows]:
        return bins.labels.index(label)
    if label == path and rows.stop - rows.start == 1:
        return rows.start
    raise InputError(f"{label} is not a bin: they go from {bins.labels[rows.start]} to #{bins.numbers[rows.stop - 1]}")


def bin_values(problem: Problem, label: str, samples: np.ndarray, point: np.ndarray) -> np.ndarray:
    """One bin's prediction at each sample, with a draw of the error that the surrogate has at `point`."""
    surrogate = problem.surrogate.select(np.array([find_bin(problem.surrogate.bins, label)]))
    if not surrogate.finite().all():
        raise InputError(f"the surrogate has no numbers for {label}")
    batches = np.array_split(samples, -(-len(samples) // 4096))
    values = np.concatenate([surrogate.values(batch)[:, 0] for batch in batches])
    error = surrogate.fit_error(point)
    return values if error is None else values + error.size[0] * _error_draws(len(values))
