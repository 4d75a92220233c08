"""How good a surrogate is, and what would make it better."""

from dataclasses import replace

import numpy as np

from prof_bayes.model.observations import Observations
from prof_bayes.model.runs import Runs
from prof_bayes.model.surrogate import Surrogate
from prof_bayes.model.validation import Effect, Validation

OUTLYING = 2.0
MISFIT = 1.25


def _rms(table: np.ndarray, axis: int | None = None) -> np.ndarray:
    known = np.isfinite(table)
    with np.errstate(invalid="ignore"):
        return np.sqrt(np.square(table).sum(axis=axis, where=known) / known.sum(axis=axis))


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.full(np.broadcast(top, bottom).shape, np.nan), where=bottom > 0)


def _median(values: np.ndarray) -> float:
    known = values[np.isfinite(values)]
    return float(np.median(known)) if len(known) else np.nan


def validate(
    surrogate: Surrogate, runs: Runs, fit: str, order: int, residuals: np.ndarray, spread: np.ndarray
) -> Validation:
    """A record fit for JSON, from left-out runs' `residuals` (runs, bins) and the runs' `spread` (bins,) about the fit.

    A pull is a left-out run's residual over the runs' own error, so 1 is the floor.
    """
    rows = runs.bins.rows_of(surrogate.bins)
    values, bins = runs.values[:, rows], surrogate.bins
    run_error = _rms(runs.errors[:, rows], axis=0)
    pull = _ratio(_rms(residuals, axis=0), run_error)
    relative = _ratio(_rms(residuals, axis=0), _rms(values, axis=0))
    scatter = _median(_ratio(spread, run_error))
    return {
        "fit": fit,
        "runs": len(runs),
        "order": order,
        "candidates": [],
        "pull": _median(pull),
        "scatter": scatter,
        "run_error_over_data_error": np.nan,
        "observables": {
            path: {"pull": float(_rms(pull[span])), "residual": _median(relative[span])}
            for path, span in bins.histograms.items()
        },
        "sensitivity": _sensitivity(surrogate, np.where(run_error > 0, run_error, _rms(values, axis=0))),
        "outside_envelope": None,
        "bins_outside_envelope": None,
        "outlying_runs": _outlying_runs(runs, residuals, runs.errors[:, rows]),
        "advice": _advice(_median(pull), scatter, np.nan),
    }


def _sensitivity(surrogate: Surrogate, unit: np.ndarray) -> dict[str, Effect]:
    """How far each parameter moves the bins across its range, in run errors (rms over bins)."""
    centre, width = (surrogate.low + surrogate.high) / 2, surrogate.high - surrogate.low
    found: dict[str, Effect] = {}
    for name, step in zip(surrogate.names, np.diag(width), strict=True):
        swing = _ratio(np.ptp(surrogate.values(centre + np.linspace(-0.5, 0.5, 5)[:, None] * step), axis=0), unit)
        by_path = {path: float(np.nan_to_num(_rms(swing[span]))) for path, span in surrogate.bins.histograms.items()}
        strongest = sorted(by_path, key=by_path.__getitem__, reverse=True)[:3]
        found[name] = {"swing": float(_rms(swing)), "observables": {path: by_path[path] for path in strongest}}
    return found


def _outlying_runs(runs: Runs, residuals: np.ndarray, errors: np.ndarray) -> dict[str, float]:
    """Runs predicted much worse than the typical one, and beyond their errors."""
    typical = _rms(residuals, axis=0)
    size = np.array([_median(row) for row in _ratio(errors, _rms(errors, axis=0))])
    misses = _rms(_ratio(residuals, typical), axis=1) / np.where(size > 0, size, 1)
    misses = _ratio(misses, np.array(_median(misses)))
    outlying = (misses > OUTLYING) & (_rms(residuals / np.where(errors > 0, errors, np.nan), axis=1) > 1)
    return {runs.run_names[index]: float(misses[index]) for index in np.flatnonzero(outlying)}


def _advice(pull: float, scatter: float, against_data: float) -> list[str]:
    if not np.isfinite([pull, scatter]).all():
        return ["The surrogate could not be judged: that takes spare runs, and runs with errors."]
    if scatter > MISFIT:
        return [
            f"The runs scatter {scatter:.1f} times their errors about the fit, so the polynomial is the limit: "
            "a higher order or a smaller box would help, and more events would not."
        ]
    own = np.sqrt(max(pull**2 - scatter**2, 0))
    advice = [
        f"The fit adds {own:.2f} of a run's error to its predictions: more runs would "
        + ("help." if own > 0.5 else "gain little.")
    ]
    if np.isfinite(against_data):
        advice.append(f"A run's errors are {against_data:.2f} of the data's. A tune's verdict says if that is enough.")
    else:
        advice.append("The runs' own noise is the limit: more events would help, unless the data's errors are larger.")
    return advice


def judged_against(surrogate: Surrogate, runs: Runs, measured: Observations) -> Surrogate:
    """With the validation's entries on the data: where they lie outside the runs' envelope, and whose errors rule."""
    if not (found := surrogate.validation):
        return surrogate
    bins = surrogate.bins
    columns = runs.bins.rows_of(bins)
    rows = measured.bins.rows_of(bins)
    data = np.append(measured.value, np.nan)[rows]  # a row of -1 takes the NaN
    data_error = np.append(measured.error, np.nan)[rows]
    values = runs.values[:, columns]
    outside = (data < np.fmin.reduce(values)) | (data > np.fmax.reduce(values))
    against_data = _median(_ratio(_rms(runs.errors[:, columns], axis=0), data_error))
    judged = found.copy()
    judged["run_error_over_data_error"] = against_data
    judged["outside_envelope"] = bins.names(outside)
    judged["bins_outside_envelope"] = int(outside.sum())
    judged["advice"] = _advice(found["pull"], found["scatter"], against_data)
    return replace(surrogate, validation=judged)
