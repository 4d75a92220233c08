"""Which observables fit badly or pull hard, and what a reader of a result should be told."""

from collections.abc import Mapping

import numpy as np

from prof_bayes.model.goodness import Goodness, GroupFit
from prof_bayes.model.notice import Notice
from prof_bayes.model.observations import Observations
from prof_bayes.model.problem import Problem
from prof_bayes.model.regions import Marginal
from prof_bayes.model.result import LEVELS, Posterior
from prof_bayes.model.spec import ErrorModel
from prof_bayes.stats.chi2 import chi2_tail
from prof_bayes.stats.covariance import total_error
from prof_bayes.stats.groups import analysis_rows
from prof_bayes.stats.likelihood import Likelihood
from prof_bayes.stats.linearisation import Linearisation
from prof_bayes.stats.weighing import weigh
from prof_bayes.stats.whitening import TOTAL_CORRELATION, Whitening

AT_BOUND = 1e-4  # of a parameter's range
_PRIOR_SPREAD = 0.8  # of the prior's standard deviation
_PRIOR_ROOM = 0.5  # of the length of the prior's 68% region
_PRIOR_DRAWS = 4000
_MOST_SAMPLES = 100_000


def goodness(data: Observations, values: np.ndarray, mc_error: np.ndarray, errors: ErrorModel) -> Goodness:
    """χ² and p-value of each observable and analysis: without weights, and with the errors as stated."""
    factors = data.norm_factors(values)
    sigma = total_error(data, mc_error * np.abs(factors), errors)
    whiten = Whitening(data, np.where(sigma > 0, sigma, np.inf), np.ones(len(data)), errors.correlation)
    squares = whiten(values * factors - data.value) ** 2

    def judged(rows: slice | np.ndarray) -> GroupFit:
        chi2, bins = float(squares[rows].sum()), len(squares[rows])
        norms = len({(p, n) for p, n in zip(data.bins.paths[rows], data.norm[rows], strict=True) if n})
        return {"bins": bins, "chi2": chi2, "p_value": chi2_tail(chi2, bins - norms) if bins > norms else 1.0}

    observables = {path: judged(rows) for path, rows in data.bins.histograms.items()}
    return {
        "mean_p_value": float(np.mean([entry["p_value"] for entry in observables.values()])),
        "analyses": {name: judged(rows) for name, rows in analysis_rows(data.bins).items()},
        "observables": observables,
    }


def linearised_at(problem: Problem, point: np.ndarray) -> Linearisation:
    """The fit near `point` (parameters,), with each bin weighed as the posterior weighs it."""
    u = problem.space.to_unit(point)
    likelihood = weigh(problem, u).likelihood if problem.errors.calibrated else Likelihood.at(problem, point)
    return Linearisation(likelihood, u)


def diagnose(problem: Problem, point: Mapping[str, float], widths: Mapping[str, float]) -> Goodness:
    """`goodness` at a point. Each entry also has `shift`, the tune's move on leaving it out,
    and `pull`, the largest of those in units of `widths`."""
    space, vector = problem.space, problem.space.vector(point)
    found = goodness(
        problem.data, problem.model.values(vector), problem.model.for_professor.errors(vector), problem.errors
    )
    if not space.dimension:
        return found
    fit = linearised_at(problem, vector)
    unit = np.array([widths[name] or np.inf for name in space.free_names])
    for groups, by in ((found["analyses"], "analysis"), (found["observables"], "histogram")):
        for entry, shift in zip(groups.values(), fit.shifts(by) * space.stretch(fit.u), strict=True):
            entry["shift"] = dict(zip(space.free_names, shift.tolist(), strict=True))
            entry["pull"] = float(np.abs(shift / unit).max())
    return found


def point_warnings(problem: Problem, point: Mapping[str, float], whose: str) -> list[Notice]:
    """Parameters at a bound or beyond the sampled box. `whose` is `mode`, `minuit` or `professor`."""
    space, surrogate = problem.space, problem.surrogate
    warnings = []
    for index in np.flatnonzero(space.free | np.isin(space.names, space.limited)):
        name = space.names[index]
        value = point[name]
        low, high = surrogate.low[index], surrogate.high[index]
        slack = AT_BOUND * (high - low)
        if not low - slack <= value <= high + slack:
            warnings.append(Notice("posterior.extrapolates", whose, name, value=value, low=low, high=high))
        elif space.free[index] and min(abs(value - space.low[index]), abs(value - space.high[index])) < slack:
            warnings.append(Notice("posterior.at_bound", whose, name, value=value))
    return warnings


def _room(unit_samples: np.ndarray, ess: float | None = None) -> float:
    """The total length of one parameter's smallest 68% region, in the unit interval."""
    return float(np.diff(Marginal(unit_samples, 0, 1, ess).region(LEVELS["interval68"])).sum())


def unconstrained(posterior: Posterior) -> list[str]:
    """The parameters of which the data say little: nearly as spread as the prior, and filling much of it.

    The spread alone would not do, since two narrow peaks far apart have a large one.
    """
    space = posterior.space
    prior = space.draw(_PRIOR_DRAWS, np.random.default_rng(0))
    samples = space.to_unit(posterior.samples[:_MOST_SAMPLES])
    return [
        name
        for name, after, before in zip(space.free_names, samples.T, prior.T, strict=True)
        if after.std() > _PRIOR_SPREAD * before.std() and _room(after, posterior.ess) > _PRIOR_ROOM * _room(before)
    ]


def posterior_warnings(problem: Problem, posterior: Posterior) -> list[Notice]:
    """What a reader of this posterior should be told, whichever sampler made it."""
    errors = problem.errors
    warnings = point_warnings(problem, posterior.mode, "mode")
    if free := unconstrained(posterior):
        warnings.append(Notice("posterior.unconstrained", *free))
    if split := [name for name, marginal in posterior.marginals.items() if len(marginal.peaks) > 1]:
        warnings.append(Notice("posterior.several_modes", *split))
    for name, (low, high) in posterior.budget.wider_ranges.items() if posterior.budget else ():
        warnings.append(Notice("posterior.pushed_out", name, low=low, high=high))
    if errors.calibrated and not posterior.calibrated:
        warnings.append(Notice("posterior.not_calibrated"))
    if errors.correlation and problem.data.total_only.any():
        totals = problem.data.bins.names(problem.data.total_only)
        share = {"correlation": TOTAL_CORRELATION} if errors.correlation == "published" else {}
        warnings.append(Notice("posterior.total_errors_only", *totals, **share))
    return warnings
