"""Do the intervals cover? Left-out runs as pseudo-data, and halves of the real observables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NotRequired, cast

import numpy as np
from scipy.special import ndtri

from prof_bayes import FORMAT
from prof_bayes.errors import InputError
from prof_bayes.methods.sampling import quick_posterior
from prof_bayes.model.notice import NoticesJson, notices_json
from prof_bayes.model.problem import Problem
from prof_bayes.model.regions import Marginal
from prof_bayes.model.result import LEVELS, Posterior
from prof_bayes.model.runs import Runs
from prof_bayes.model.spec import FitOptions
from prof_bayes.model.surrogate import Surrogate
from prof_bayes.parallel import parallel_map
from prof_bayes.stats.approximation import approximate
from prof_bayes.stats.covariance import total_error
from prof_bayes.stats.whitening import Whitening
from prof_bayes.surrogate.registry import fit_runs

MARGIN = 0.05
# Runs are left out a few at a time, but never more than this share of them, which saves most of the fits.
LEFT_OUT_TOGETHER = 0.05
MOST_HALVINGS = 20


class Closure(NoticesJson):
    """The content of closure.json. `stated` and `halves` repeat the figures, for stated errors and for halves."""

    format: int
    seed: int
    trials: int
    coverage68: float
    coverage95: float
    parameters: dict[str, dict[str, float]]
    stated: dict[str, Any]
    halves: NotRequired[dict[str, Any]]
    runs: list[str]
    left_out: dict[str, list[str]]


@dataclass(frozen=True, eq=False)
class Outcome:
    """One trial, by free parameter: the `miss` of the mode, the `width`, and whether each level's region `held`."""

    miss: np.ndarray
    width: np.ndarray
    held: np.ndarray

    @classmethod
    def gaussian(cls, miss: np.ndarray, width: np.ndarray) -> Outcome:
        return cls(miss, width, np.array([np.abs(miss) <= ndtri((1 + p) / 2) * width for p in LEVELS.values()]))

    @classmethod
    def of_regions(
        cls, miss: np.ndarray, width: np.ndarray, marginals: Sequence[Marginal], truth: np.ndarray
    ) -> Outcome:
        held = [
            [
                any(low <= value <= high for low, high in each.region(level))
                for each, value in zip(marginals, truth, strict=True)
            ]
            for level in LEVELS.values()
        ]
        return cls(miss, width, np.array(held))


Trial = tuple[Outcome, Outcome]  # with calibrated errors, and with stated ones


def _calibrated(problem: Problem, seed: int, run_noise: float = 0.0) -> Posterior:
    """The posterior that `tune` gives, with fewer samples."""
    problem = replace(problem, errors=replace(problem.errors, calibrated=True))
    return quick_posterior(approximate(problem, seed, run_noise=run_noise), seed)


def _stated(problem: Problem, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The mode and the widths of Professor's likelihood, which is so narrow that it is Gaussian."""
    problem = replace(problem.for_professor, errors=replace(problem.errors, calibrated=False))
    found = approximate(problem, seed)
    return found.point[problem.space.free], np.sqrt(np.diag(found.covariance))


def inner_runs(problem: Problem, runs: Runs) -> np.ndarray:
    """The runs at least MARGIN inside the ranges, and inside the other runs' box."""
    space, points = problem.space, runs.points
    low = np.maximum(np.where(space.free, space.low, -np.inf), points.min(axis=0))
    high = np.minimum(np.where(space.free, space.high, np.inf), points.max(axis=0))
    margin = np.where(space.free, MARGIN * (high - low), 0)
    return np.flatnonzero(((low + margin <= points) & (points <= high - margin)).all(axis=1) & space.allowed(points))


def left_out_run(problem: Problem, runs: Runs, index: int, surrogate: Surrogate, seed: int) -> Trial:
    """One run, with a draw of the data's errors added, is the data. `surrogate` has not seen it."""
    data, space, truth = problem.data, problem.space, runs.points[index]
    sigma = total_error(data, 0.0, problem.errors)
    draw = np.random.default_rng([seed, index]).standard_normal(len(data))
    # A hair of independent error lets a fully correlated histogram be drawn too.
    errors = Whitening(data, np.where(sigma > 0, 1.001 * sigma, 1), np.ones(len(data)), problem.errors.correlation)
    values = runs.values[index, runs.bins.rows_of(data.bins)] + np.where(sigma > 0, errors.colour(draw), 0)
    pseudo = replace(data, value=values).select(np.isfinite(values) & (surrogate.bins.rows_of(data.bins) >= 0))
    # The run obeys no prior and no fixed value but its own.
    low, high = np.where(space.free, space.low, truth), np.where(space.free, space.high, truth)
    trial = Problem(replace(space, low=low, high=high, priors={}), pseudo, surrogate, errors=problem.errors)

    truth = truth[space.free]
    posterior = _calibrated(trial, seed, run_noise=_relative_variance(runs, index))
    miss = space.vector(posterior.mode)[space.free] - truth
    width = space.vector(posterior.std)[space.free]
    point, stated_width = _stated(trial, seed)
    calibrated = Outcome.of_regions(miss, width, list(posterior.marginals.values()), truth)
    return calibrated, Outcome.gaussian(point - truth, stated_width)


def _relative_variance(runs: Runs, index: int) -> float:
    """A run's variance over that of a run of the mean size."""
    filled = (runs.errors > 0).all(axis=0)
    if not filled.any():
        return 1.0
    precisions = runs.errors[:, filled] ** -2.0
    return float(np.median(precisions.mean(axis=0) / precisions[index]))


def halves(problem: Problem, trial: int, seed: int) -> Trial:
    """Tunes to two random halves of the histograms. They agree if the regions of their difference hold 0."""
    space = problem.space
    paths = np.random.default_rng([seed, trial, 1]).permutation(list(problem.data.bins.histograms))
    first = np.isin(problem.data.bins.paths, paths[: len(paths) // 2])
    parts = problem.keeping(first), problem.keeping(~first)

    one, other = (_calibrated(part, seed) for part in parts)
    count = min(len(one.samples), len(other.samples))
    order = np.random.default_rng([seed, trial, 2]).permutation(count)
    gaps = (one.samples[:count] - other.samples[order])[:, space.free]
    spans = (space.high - space.low)[space.free]
    marginals = [Marginal(gap, -span, span, min(one.ess, other.ess)) for gap, span in zip(gaps.T, spans, strict=True)]
    miss = (space.vector(one.mode) - space.vector(other.mode))[space.free]
    calibrated = Outcome.of_regions(miss, gaps.std(axis=0), marginals, np.zeros(space.dimension))

    points, widths = zip(*(_stated(part, seed) for part in parts), strict=True)
    return calibrated, Outcome.gaussian(points[0] - points[1], np.hypot(*widths))


def coverage(trials: Sequence[Trial], names: Sequence[str]) -> dict[str, Any]:
    """The calibrated intervals' figures, with those of the stated errors under `stated`."""

    def shares(held: np.ndarray) -> dict[str, float]:
        return {key.replace("interval", "coverage"): float(held[:, level].mean()) for level, key in enumerate(LEVELS)}

    def figures(outcomes: Sequence[Outcome]) -> dict[str, Any]:
        held = np.array([outcome.held for outcome in outcomes])
        rms_error = np.sqrt(np.mean([outcome.miss**2 for outcome in outcomes], axis=0))
        width = np.median([outcome.width for outcome in outcomes], axis=0)
        each = {
            name: shares(held[..., index]) | {"rms_error": float(rms_error[index]), "width": float(width[index])}
            for index, name in enumerate(names)
        }
        return shares(held) | {"parameters": each}

    calibrated, stated = zip(*trials, strict=True)
    return {"trials": len(trials), **figures(calibrated), "stated": figures(stated)}


def closure(
    problem: Problem,
    runs: Runs,
    options: FitOptions | None = None,
    *,
    trials: int = 100,
    seed: int = 0,
    jobs: int = 1,
    refit: Callable[[Runs], Surrogate] | None = None,
) -> Closure:
    """The content of closure.json. `problem`'s surrogate is the one built from `runs`, with `options` if given.

    At most `trials` runs are left out, and at most as many halvings made. `refit` replaces the surrogate's recipe.
    """
    recipe = options or problem.surrogate.spec.fit
    if refit is None and not (problem.surrogate.validation or recipe.kind):
        raise InputError("closure needs a surrogate that was built from these runs")

    def leave_out(fold: np.ndarray) -> list[Trial]:
        rest = runs.select(~np.isin(np.arange(len(runs)), fold))
        surrogate = refit(rest) if refit else fit_runs(rest, recipe, seed)
        return [left_out_run(problem, runs, index, surrogate, seed) for index in fold]

    inner = inner_runs(problem, runs)
    if not len(inner):
        raise InputError(f"none of the {len(runs)} runs lies {MARGIN:.0%} inside the ranges, so none can be left out")
    chosen = np.random.default_rng(seed).permutation(inner)[:trials]
    folds = np.array_split(chosen, -(-len(chosen) // max(1, int(LEFT_OUT_TOGETHER * len(runs)))))
    found = [trial for fold in parallel_map(leave_out, folds, jobs, "leaving out runs") for trial in fold]
    names = problem.space.free_names
    record = {"format": FORMAT, "seed": seed, **coverage(found, names)}
    record["runs"] = [runs.run_names[index] for index in np.sort(chosen)]
    if len(problem.data.bins.histograms) > 1:
        halvings = range(min(trials, MOST_HALVINGS))
        gaps = parallel_map(lambda trial: halves(problem, trial, seed), halvings, jobs, "tuning to halves")
        record["halves"] = coverage(gaps, names)
    return cast(Closure, {**record, "left_out": problem.left_out, **notices_json(problem.warnings)})
