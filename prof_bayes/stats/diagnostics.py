"""Which observables fit badly or pull hard, and what a reader of a result should be told."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import chdtrc

from prof_bayes.model.bins import abridge
from prof_bayes.model.observations import Observations
from prof_bayes.model.problem import ErrorModel, Problem
from prof_bayes.model.result import Posterior
from prof_bayes.stats.calibration import Linearisation, analysis_rows
from prof_bayes.stats.likelihood import Likelihood
from prof_bayes.stats.whitening import TOTAL_CORRELATION, Whitening, total_error


def goodness(data: Observations, values: np.ndarray, mc_error: np.ndarray, errors: ErrorModel) -> dict[str, Any]:
    """χ² and p-value of each observable and analysis: without weights, and with the errors as stated."""
    factors = data.norm_factors(values)
    sigma = total_error(data, mc_error * np.abs(factors), errors)
    whiten = Whitening(data, np.where(sigma > 0, sigma, np.inf), np.ones(len(data)), errors.correlation)
    squares = whiten(values * factors - data.value) ** 2

    def judged(rows: Any) -> dict[str, float]:
        chi2, bins = float(squares[rows].sum()), len(squares[rows])
        norms = len({(p, n) for p, n in zip(data.bins.paths[rows], data.norm[rows], strict=True) if n})
        return {"bins": bins, "chi2": chi2, "p_value": float(chdtrc(bins - norms, chi2)) if bins > norms else 1.0}

    observables = {path: judged(rows) for path, rows in data.bins.histograms.items()}
    return {
        "mean_p_value": float(np.mean([entry["p_value"] for entry in observables.values()])),
        "analyses": {name: judged(rows) for name, rows in analysis_rows(data.bins.histograms).items()},
        "observables": observables,
    }


def diagnose(problem: Problem, point: Mapping[str, float], widths: Mapping[str, float]) -> dict[str, Any]:
    """`goodness` at a point. Each entry also has `shift`, the tune's move on leaving it out,
    and `pull`, the largest of those in units of `widths`."""
    space, vector = problem.space, problem.space.vector(point)
    found = goodness(problem.data, problem.model.values(vector), problem.model.errors(vector), problem.errors)
    if not space.dimension:
        return found
    fit = Linearisation(Likelihood.at(problem, vector), space.to_unit(vector))
    unit = np.array([widths[name] or np.inf for name in space.free_names])
    for key, by in (("analyses", "analysis"), ("observables", "histogram")):
        for entry, shift in zip(found[key].values(), fit.shifts(by)[0] * space.stretch(fit.u), strict=True):
            entry["shift"] = dict(zip(space.free_names, shift.tolist(), strict=True))
            entry["pull"] = float(np.abs(shift / unit).max())
    return found


def point_warnings(problem: Problem, point: Mapping[str, float], whose: str) -> list[str]:
    space, surrogate, warnings = problem.space, problem.surrogate, []
    for index in np.flatnonzero(space.free | np.isin(space.names, space.limited)):
        name, value = space.names[index], point[space.names[index]]
        slack = 1e-4 * (surrogate.high[index] - surrogate.low[index])
        if not surrogate.low[index] - slack <= value <= surrogate.high[index] + slack:
            box = f"{surrogate.low[index]:g} to {surrogate.high[index]:g}"
            warnings.append(f"{whose} has {name} = {value:.6g}, outside the sampled box ({box}): it extrapolates")
        elif space.free[index] and min(abs(value - space.low[index]), abs(value - space.high[index])) < slack:
            warnings.append(f"{whose} has {name} at a bound ({value:.6g})")
    return warnings


def posterior_warnings(problem: Problem, posterior: Posterior) -> list[str]:
    space, errors = problem.space, problem.errors
    warnings = point_warnings(problem, posterior.mode, "the posterior's mode")
    prior = space.draw(4000, np.random.default_rng(0)).std(axis=0)
    free = np.array(space.free_names)[space.to_unit(posterior.samples[:100_000]).std(axis=0) > 0.8 * prior]
    if len(free):
        warnings.append(f"not constrained by the data, so the prior decides: {', '.join(free)}")
    if split := [name for name, marginal in posterior.marginals.items() if len(marginal.peaks) > 1]:
        warnings.append(f"the posterior has several modes, seen in {', '.join(split)}")
    if errors.calibrated and not posterior.calibrated:
        warnings.append(
            "not calibrated: the surrogate shows nothing of its runs' noise, so the intervals may be too narrow. "
            "Give the runs with -r"
        )
    if errors.correlation and problem.data.total_only.any():
        totals = problem.data.bins.names(problem.data.total_only)
        share = f" (correlated by {TOTAL_CORRELATION})" if errors.correlation == "published" else ""
        warnings.append(f"only a total error is given, which counts as systematic{share}, for {abridge(totals, 2)}")
    return warnings
