"""Do the intervals cover? Left-out runs as pseudo-data, and halves of the real observables."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NotRequired, cast

import numpy as np
from scipy.special import ndtri

from prof_bayes import FORMAT
from prof_bayes.errors import InputError
from prof_bayes.model.notice import NoticesJson, notices_json
from prof_bayes.model.problem import Problem
from prof_bayes.model.result import LEVELS
from prof_bayes.model.runs import Runs
from prof_bayes.model.spec import FitOptions
from prof_bayes.model.surrogate import Surrogate
from prof_bayes.parallel import parallel_map
from prof_bayes.stats.approximation import approximate
from prof_bayes.stats.calibration import calibrate
from prof_bayes.stats.covariance import total_error
from prof_bayes.stats.whitening import Whitening
from prof_bayes.surrogate.fitting import filtered, fit_surrogate
from prof_bayes.surrogate.registry import fit_runs

MARGIN = 0.05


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


def estimates(problem: Problem) -> np.ndarray:
    """(calibrated and stated, mode and width, free parameters), in the Gaussian approximation to `tune`."""
    calibrated = approximate(replace(problem, errors=replace(problem.errors, calibrated=True)), quick=True)
    if problem.space.priors:
        stated = approximate(replace(problem, errors=replace(problem.errors, calibrated=False)), quick=True)
    else:  # the temperature does not move the mode
        stated = replace(calibrated, calibration=calibrate(calibrated.fit, temperature=1.0))
    return np.array([[a.point[problem.space.free], np.sqrt(np.diag(a.covariance))] for a in (calibrated, stated)])


def inner_runs(problem: Problem, runs: Runs) -> np.ndarray:
    """The runs at least MARGIN inside the ranges, and inside the other runs' box."""
    space, points = problem.space, runs.points
    low = np.maximum(np.where(space.free, space.low, -np.inf), points.min(axis=0))
    high = np.minimum(np.where(space.free, space.high, np.inf), points.max(axis=0))
    margin = np.where(space.free, MARGIN * (high - low), 0)
    return np.flatnonzero(((low + margin <= points) & (points <= high - margin)).all(axis=1) & space.allowed(points))


def left_out_run(problem: Problem, runs: Runs, index: int, refit: Callable[[Runs], Surrogate], seed: int) -> np.ndarray:
    """`estimates` less the truth, with one run and a draw of the data's errors as the data."""
    data, space, truth = problem.data, problem.space, runs.points[index]
    surrogate = refit(runs.select(np.arange(len(runs)) != index))
    sigma = total_error(data, 0.0, problem.errors)
    draw = np.random.default_rng([seed, index]).standard_normal(len(data))
    # A hair of independent error lets a fully correlated histogram be drawn too.
    noise = Whitening(
        data, np.where(sigma > 0, 1.001 * sigma, 1), np.ones(len(data)), problem.errors.correlation
    ).colour(draw)
    values = runs.values[index, runs.bins.rows_of(data.bins)] + np.where(sigma > 0, noise, 0)
    pseudo = replace(data, value=values).select(np.isfinite(values) & (surrogate.bins.rows_of(data.bins) >= 0))
    # The run obeys no prior and no fixed value but its own.
    space = replace(
        space, low=np.where(space.free, space.low, truth), high=np.where(space.free, space.high, truth), priors={}
    )
    found = estimates(Problem(space, pseudo, surrogate, errors=problem.errors))
    found[:, 0] -= truth[space.free]
    return found


def halves(problem: Problem, trial: int, seed: int) -> np.ndarray:
    """The difference between tunes to two random halves of the histograms, and their combined width."""
    paths = np.random.default_rng([seed, trial, 1]).permutation(list(problem.data.bins.histograms))
    first = np.isin(problem.data.bins.paths, paths[: len(paths) // 2])
    one, other = estimates(problem.keeping(first)), estimates(problem.keeping(~first))
    return np.stack([one[:, 0] - other[:, 0], np.hypot(one[:, 1], other[:, 1])], axis=1)


def coverage(trials: Sequence[np.ndarray], names: Sequence[str]) -> dict[str, Any]:
    """The calibrated intervals' figures, with those of the stated errors under `stated`."""

    def figures(miss: np.ndarray, width: np.ndarray) -> dict[str, float]:
        levels = {key.replace("interval", "coverage"): ndtri((1 + level) / 2) for key, level in LEVELS.items()}
        return {key: float((np.abs(miss) <= z * width).mean()) for key, z in levels.items()}

    found = []
    for miss, width in np.transpose(trials, (1, 2, 3, 0)):
        each = {
            name: figures(m, w) | {"rms_error": float(np.sqrt(np.mean(m**2))), "width": float(np.median(w))}
            for name, m, w in zip(names, miss, width, strict=True)
        }
        found.append(figures(miss, width) | {"parameters": each})
    return {"trials": len(trials), **found[0], "stated": found[1]}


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
    """The content of closure.json. `problem`'s surrogate is the one built from `runs` with `options`.

    At most `trials` runs are left out in turn, and as many halvings made. `refit` replaces the surrogate's recipe.
    """
    options, recipe = options or FitOptions(), problem.surrogate.validation or {}
    if refit is None and options.kind != "polynomial":
        refit = partial(fit_runs, options=options, seed=seed)
    if refit is None and not recipe:
        raise InputError("closure needs a surrogate that was built from these runs")

    def usual(rest: Runs) -> Surrogate:
        return fit_surrogate(filtered(rest, options.median_filter), recipe["order"], recipe["fit"], options)

    inner, names = inner_runs(problem, runs), problem.space.free_names
    if not len(inner):
        raise InputError(f"none of the {len(runs)} runs lies {MARGIN:.0%} inside the ranges, so none can be left out")
    chosen = np.sort(np.random.default_rng(seed).permutation(inner)[:trials]).tolist()
    misses = parallel_map(
        lambda i: left_out_run(problem, runs, i, refit or usual, seed), chosen, jobs, "leaving out runs"
    )
    record = {"format": FORMAT, "seed": seed, **coverage(misses, names), "runs": [runs.run_names[i] for i in chosen]}
    if len(problem.data.bins.histograms) > 1:
        gaps = parallel_map(lambda trial: halves(problem, trial, seed), range(trials), jobs, "tuning to halves")
        record["halves"] = coverage(gaps, names)
    return cast(Closure, {**record, "left_out": problem.left_out, **notices_json(problem.warnings)})
