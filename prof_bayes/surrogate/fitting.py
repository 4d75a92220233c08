"""Professor's fit: least squares at an order that is given or cross-validated, and a model of the MC errors."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import comb

import numpy as np

from prof_bayes.errors import InputError
from prof_bayes.formats.coefficients import MAX_COEFFICIENTS, MAX_TABLE, coefficient_count
from prof_bayes.model.runs import Runs
from prof_bayes.model.spec import FitOptions
from prof_bayes.surrogate.noise import RunNoise
from prof_bayes.surrogate.polynomial import Response, monomials
from prof_bayes.surrogate.polynomial_surrogate import Patch, PolynomialSurrogate
from prof_bayes.surrogate.registry import SurrogateKind
from prof_bayes.surrogate.regression import Design
from prof_bayes.surrogate.validation import validate

HIGHEST_ORDER = 4  # that cross-validation tries, as in Professor


@dataclass(frozen=True, eq=False)
class Trial:
    """How one order predicted runs that it had not seen. `residuals` is (runs, bins)."""

    order: int
    residuals: np.ndarray

    def mean_square(self) -> np.ndarray:
        tested = np.isfinite(self.residuals)
        return np.square(self.residuals).sum(axis=0, where=tested) / np.maximum(tested.sum(axis=0), 1)


def check_design(runs: Runs, order: int) -> None:
    """Name what keeps these runs from determining a polynomial of that order."""
    count = coefficient_count(len(runs.names), order, bins=len(runs.bins))
    if len(runs) < max(count, 2):
        lost = "".join(f"; {reason}: {len(names)}" for reason, names in runs.left_out.items())
        needs = f"order {order} in {len(runs.names)} parameters needs {max(count, 2)}"
        raise InputError(f"too few runs: {needs}, and there are {len(runs)}{lost}")
    for name, column in zip(runs.names, runs.points.T, strict=True):
        if (levels := len(np.unique(column))) == 1:
            raise InputError(f"{name} never varies (it is {column[0]:g} in every run): take it out of the runs")
        if levels <= order:
            raise InputError(f"{name} takes {levels} values, and order {order} needs {order + 1}")


def unit_points(runs: Runs) -> np.ndarray:
    return (runs.points - runs.points.min(axis=0)) / np.ptp(runs.points, axis=0)


def filtered(runs: Runs, factor: float | None) -> Runs:
    """Professor's --medianfilt: in each bin, keep the runs whose relative error is below factor × median."""
    if factor is None or factor <= 0:
        return runs
    relative = np.divide(runs.errors, np.abs(runs.values), out=np.ones_like(runs.errors), where=runs.values != 0)
    with_gaps = np.ma.masked_invalid(relative)
    noisy = ~(with_gaps < factor * np.ma.median(with_gaps, axis=0)).filled(False) & (relative != 0)
    return replace(runs, values=np.where(noisy, np.nan, runs.values), errors=np.where(noisy, np.nan, runs.errors))


def cross_validate(runs: Runs, options: FitOptions, seed: int = 0) -> list[Trial]:
    """Every candidate that the runs allow, the best first. None, if no run can be spared."""
    lowest = options.min_order if options.order is None else options.order
    check_design(runs, lowest)
    held = max(1, int(np.ceil(options.split * len(runs))))
    # Shuffled from a sorted start, so that neither the order of runs nor of parameters matters.
    by_place = np.lexsort(runs.points.T[np.argsort(runs.names)])
    shuffled = np.random.default_rng(seed).permutation(by_place)
    count = min(options.folds, len(runs))
    folds = [np.roll(shuffled, -(fold * len(runs) // count))[:held] for fold in range(count)]
    trials: list[Trial] = []
    highest = max(HIGHEST_ORDER, lowest) if options.max_order is None else options.max_order
    for order in range(lowest, (highest if options.order is None else options.order) + 1):
        size = comb(len(runs.names) + order, order)
        needed = size + (2 if trials else 0)
        if needed > len(runs) - held or size > min(MAX_COEFFICIENTS, MAX_TABLE // len(runs.bins)):
            break
        found = list(_trials(runs, order, folds))
        trials = _ranked(trials + found)
        # An odd or even response may skip a degree, so give up only after two that did not help.
        if not found or trials[0].order < order - 1:
            break
    return trials


def _trials(runs: Runs, order: int, folds: list[np.ndarray]) -> Iterator[Trial]:
    """The trial of this order, unless the runs do not determine it."""
    u = unit_points(runs)
    whole = Design(u, order)
    if not whole.determined:
        return
    values = whole.completed(runs.values)
    lost = np.isnan(values).any(axis=0)
    values[:, lost] = 0
    residuals = np.full(values.shape, np.nan)
    for fold in folds:
        rest = np.setdiff1d(np.arange(len(runs)), fold)
        predicted = monomials(u[fold], order) @ Design(u[rest], order).coefficients(values[rest]).T
        residuals[fold] = np.where(lost, np.nan, runs.values[fold] - predicted)
    yield Trial(order, residuals)


def scores(trials: list[Trial]) -> np.ndarray:
    """Each trial's rms residual, relative to the best: a geometric mean, so that no bin's units matter."""
    squares = np.array([trial.mean_square() for trial in trials])
    comparable = (squares > 0).all(axis=0)
    logs = np.log(squares[:, comparable]).sum(axis=1) / max(comparable.sum(), 1) / 2
    return np.exp(logs - logs.min())


def _ranked(trials: list[Trial]) -> list[Trial]:
    return [trials[index] for index in np.argsort(scores(trials), kind="stable")] if trials else []


def fit_least_squares(runs: Runs, order: int, options: FitOptions | None = None) -> PolynomialSurrogate:
    """One fit, as asked. `options` says how to model the errors."""
    options = options or FitOptions()
    check_design(runs, order)
    u = unit_points(runs)
    low, high = runs.points.min(axis=0), runs.points.max(axis=0)
    design = determined_design(u, order)
    values = design.completed(runs.values)
    errors = fit_errors(runs, u, options.errors, order if options.error_order is None else options.error_order)
    sound = np.isfinite(values).all(axis=0) & np.isfinite(errors).all(axis=1)
    if not sound.any():
        raise InputError(f"no bin has numbers in enough runs for order {order}")
    runs = runs.select_bins(sound, "NaN in too many runs")
    noise = None
    if design.spare > 0:
        leverage = Response(low, high - low, design.basis)
        noise = RunNoise(design.residuals(values[:, sound]), leverage, pulls=True, source="the runs")
    value = Response(low, high - low, design.coefficients(values[:, sound]))
    patch = Patch(low, high, value, Response(low, high - low, errors[sound]), noise)
    return PolynomialSurrogate(runs.names, runs.bins, (patch,), events=runs.total_events, left_out=runs.left_out)


def determined_design(u: np.ndarray, order: int) -> Design:
    design = Design(u, order)
    if not design.determined:
        raise InputError(f"the runs do not determine order {order}: points repeat, or parameters move together")
    return design


def fit_errors(runs: Runs, u: np.ndarray, mode: str, order: int) -> np.ndarray:
    """(bins, monomials): Professor's `--ierr` models of a run's errors."""
    if mode == "none":
        return np.zeros((len(runs.bins), 1))
    if mode == "symm":
        check_design(runs, order)
        design = determined_design(u, order)
        return design.coefficients(design.completed(runs.errors))

    def average(errors: np.ndarray) -> np.ndarray:
        return np.mean(errors, axis=0) if mode == "mean" else np.median(errors, axis=0)

    constants = average(runs.errors)
    for column in np.flatnonzero(np.isnan(constants) & np.isfinite(runs.errors).any(axis=0)):
        constants[column] = average(runs.errors[np.isfinite(runs.errors[:, column]), column])
    return constants[:, None]


def fit_and_validate(runs: Runs, options: FitOptions, seed: int) -> PolynomialSurrogate:
    """Choose the order by cross-validation if `options` leave it open, and fit."""
    runs = filtered(runs, options.median_filter)
    trials = cross_validate(runs, options, seed)
    order = trials[0].order if trials else options.min_order if options.order is None else options.order
    surrogate = fit_least_squares(runs, order, options)
    rows = runs.bins.rows_of(surrogate.bins)
    misses = trials[0].residuals[:, rows] if trials else np.full((len(runs), len(rows)), np.nan)
    noise = surrogate.patches[0].noise
    scatter = np.full(len(rows), np.nan) if noise is None else np.linalg.norm(noise.residuals, axis=0)
    validation = validate(surrogate, runs, "least-squares", order, misses, scatter)
    validation["candidates"] = [
        {"order": trial.order, "fit": "least-squares", "relative_residual": float(score)}
        for trial, score in zip(trials, scores(trials) if trials else [], strict=True)
    ]
    return replace(surrogate, validation=validation)


POLYNOMIAL = SurrogateKind(fit_and_validate, PolynomialSurrogate.load)
