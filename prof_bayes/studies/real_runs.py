"""Real runs to set beside the data: of the tune, of a rival such as the default, or of the eigentunes."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from prof_bayes.errors import FilePath, InputError
from prof_bayes.formats.run_table import other_edges
from prof_bayes.formats.runs import read_runs
from prof_bayes.model.bins import Bins, abridge
from prof_bayes.model.goodness import Goodness
from prof_bayes.model.problem import Problem
from prof_bayes.model.result import Result
from prof_bayes.model.runs import Runs
from prof_bayes.progress import log
from prof_bayes.stats.diagnostics import goodness
from prof_bayes.stats.groups import analysis_rows
from prof_bayes.stats.run_prediction import with_empty_bins_errors

SURROGATE = "tune (surrogate)"
_ROUNDING = 1e-3  # of a parameter's sampled range


@dataclass(frozen=True, eq=False)
class RealRuns:
    """`values` and `errors` are (points, bins), with each point's replicas averaged, and NaN where they lack a bin.

    Several `points` make an envelope. `centre` is the number of the only one, or of the one at the tune, if any.
    """

    bins: Bins
    points: tuple[dict[str, float], ...]
    values: np.ndarray
    errors: np.ndarray
    centre: int | None

    @property
    def point(self) -> dict[str, float] | None:
        """The central point."""
        return None if self.centre is None else self.points[self.centre]

    def on(self, bins: Bins) -> Self:
        """The same runs on other bins."""
        values, errors = self.bins.table_on(bins, np.array([self.values, self.errors]))
        return type(self)(bins, self.points, values, errors, self.centre)

    def normalised(self, problem: Problem) -> Self:
        """On the problem's measured bins, with the fitted ones rescaled where its weights ask for a norm."""
        runs = self.on(problem.measured.bins)
        fitted = np.flatnonzero(problem.measured.weight > 0)
        for values, errors in zip(runs.values, runs.errors, strict=True) if problem.data.normalised else ():
            known = fitted[np.isfinite(values[fitted])]
            factors = problem.measured.select(known).norm_factors(values[known])
            factors = np.where(np.isfinite(factors), factors, np.nan)
            values[known] *= factors
            errors[known] *= np.abs(factors)
        return runs


def load_real_runs(directories: Mapping[str, FilePath], result: Result, jobs: int = 1) -> dict[str, RealRuns]:
    """By name. Each directory is one run, or holds runs: replicas of one point, or several points for an envelope."""
    return {name: _load(directory, result, jobs) for name, directory in directories.items()}


def _load(directory: FilePath, result: Result, jobs: int) -> RealRuns:
    if not Path(directory).is_dir():
        raise InputError("is not a run directory (params.dat and YODA files), or a directory of them", directory)
    runs = read_runs([directory], jobs=jobs)
    for reason, names in runs.left_out.items():
        if "run" in reason.split()[:2] or "value" in reason:  # bins that are lost are named below
            log.warning("warning: left out of %s, %s: %s", directory, reason, abridge(names))
    _check_bins(runs, result.problem, directory)
    points, numbers = np.unique(runs.points, axis=0, return_inverse=True)
    averages = [_average(runs.select(numbers.ravel() == number)) for number in range(len(points))]
    values, errors = np.stack(averages, axis=1)
    named = tuple(dict(zip(runs.names, point.tolist(), strict=True)) for point in points)
    if len(named) == 1:
        return RealRuns(runs.bins, named, values, errors, 0)
    near = [number for number, point in enumerate(named) if _distance(point, result) <= _ROUNDING]
    centre = min(near, key=lambda number: _distance(named[number], result), default=None)
    _warn_of_noise(values, errors, directory)
    return RealRuns(runs.bins, named, values, errors, centre)


def _check_bins(runs: Runs, problem: Problem, directory: FilePath) -> None:
    """Refuse runs of other histograms or binnings, and name the fitted bins that they lack."""
    bins = problem.measured.bins
    rows = runs.bins.rows_of(bins)
    known = (rows >= 0) & np.isfinite(runs.values).any(axis=0)[rows]
    if not known.any():
        raise InputError(f"has none of the tune's observables, such as {abridge(bins.histograms, 2)}", directory)
    # An ipol file does not keep the places of discrete points, so only bins with a width are compared.
    comparable = known & (bins.xmin < bins.xmax) & (runs.bins.xmin < runs.bins.xmax)[rows]
    if (differs := comparable & other_edges(bins.edges[:, :1], runs.bins.edges[rows, :1])).any():
        raise InputError(f"{bins.paths[differs][0]} has other bins than in the tune", directory)
    if (lacking := ~known & (problem.measured.weight > 0)).any():
        log.warning("warning: %s has no numbers for %s", directory, abridge(bins.names(lacking)))


def _average(replicas: Runs) -> np.ndarray:
    """(2, bins): the mean and its error. Runs count by their events, or alike: 1/error² would favour low counts."""
    sizes = replicas.events if (replicas.events > 0).all() else np.ones(len(replicas))
    weights = sizes[:, None] * np.isfinite(replicas.values)
    total = weights.sum(axis=0)
    weights /= np.where(total > 0, total, np.nan)
    mean = (weights * np.nan_to_num(replicas.values)).sum(axis=0)
    return np.array([mean, np.linalg.norm(weights * np.nan_to_num(replicas.errors), axis=0)])


def _warn_of_noise(values: np.ndarray, errors: np.ndarray, directory: FilePath) -> None:
    """Runs differ by their MC errors too, and an envelope cannot tell that from the parameters' effect."""
    judged = (errors > 0).all(axis=0)
    if judged.any():
        noise = np.median(np.mean(errors[:, judged] ** 2, axis=0) / (values[:, judged].var(axis=0, ddof=1) + 1e-300))
        if noise > 0.5:
            log.warning("warning: the envelope of %s is mostly the runs' own noise: give them more events", directory)


def _distance(point: Mapping[str, float], result: Result) -> float:
    """From the tune: the largest difference in a parameter, over its sampled range."""
    space = result.problem.space.whole
    surrogate = result.problem.surrogate
    widths = space.named(space.high - space.low) | result.problem.space.named(surrogate.high - surrogate.low)
    # A parameter that is carried from an earlier stage may be set in the run's card, and not listed.
    names = [name for name in result.point if name in point or name in surrogate.names]
    return max(abs(point.get(name, np.inf) - result.point[name]) / (widths[name] or 1) for name in names)


def at_tune(runs: RealRuns, result: Result) -> bool:
    """Whether their central point is the result's, but for rounding."""
    return runs.point is not None and _distance(runs.point, result) <= _ROUNDING


def run_points(runs: Mapping[str, RealRuns], result: Result) -> dict[str, dict[str, float]]:
    """The central points that are not the tune's, and that share a parameter with it."""
    return {
        name: own.point
        for name, own in runs.items()
        if own.point is not None and own.point.keys() & result.point.keys() and not at_tune(own, result)
    }


def compared_goodness(result: Result, runs: Mapping[str, RealRuns]) -> dict[str, Goodness]:
    """χ² on the fitted bins of the surrogate at the tune, under the key SURROGATE, and of each central run.

    All get the same σ, or the run with the fewest events would seem to fit best: its MC error is the largest of the
    runs' errors in that bin, or the surrogate's where there is no run. Within an analysis they get the same bins too.
    """
    problem = result.problem
    data = problem.data
    point = problem.space.vector(result.point)
    values = {SURROGATE: problem.model.values(point)}
    usual_error = problem.model.for_professor.errors(point)
    errors = []
    for name, own in runs.items():
        if own.centre is not None:
            central = own.values[own.centre]
            own_error = with_empty_bins_errors(own.bins, central, own.errors[own.centre])
            values[name] = own.bins.table_on(data.bins, central)
            errors.append(own.bins.table_on(data.bins, own_error))
    mc_error = np.fmax.reduce([np.full(len(data), np.nan), *errors])
    mc_error = np.where(mc_error > 0, mc_error, usual_error)

    known = np.array([np.isfinite(own) for own in values.values()])
    for rows in analysis_rows(data.bins).values():
        present = known[:, rows].any(axis=1)
        known[:, rows] &= known[present][:, rows].all(axis=0)
    return {
        name: goodness(data.select(rows), own[rows], mc_error[rows], problem.errors)
        for (name, own), rows in zip(values.items(), known, strict=True)
        if rows.any()
    }
