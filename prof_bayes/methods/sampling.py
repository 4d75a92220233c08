"""What both samplers share: Minuit's fit beside them, and the step that they end with."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from prof_bayes.methods.minuit import fit_minuit
from prof_bayes.methods.registry import SurrogateMethod
from prof_bayes.model.notice import Notice
from prof_bayes.model.problem import Problem
from prof_bayes.model.result import Posterior, Result
from prof_bayes.model.spec import TuneSpec
from prof_bayes.sampling.density import Density
from prof_bayes.sampling.nested import run_nested
from prof_bayes.stats.approximation import Approximation
from prof_bayes.stats.diagnostics import posterior_warnings

FAR_FROM_MODE = 3  # posterior widths
QUICK_ESS = 500


def density_of(approximation: Approximation) -> Density:
    """All that the samplers see of a problem."""
    likelihood = approximation.likelihood
    space = likelihood.problem.space
    return Density(space.dimension, likelihood.log_shape, likelihood.log_prior, space.draw, approximation.modes)


def _posterior(approximation: Approximation, u: np.ndarray, **found: Any) -> Posterior:
    space = approximation.likelihood.problem.space
    return Posterior(
        space,
        np.clip(space.from_unit(u), space.low, space.high),
        space.named(approximation.point),
        approximation.likelihood.temperature,
        calibrated=approximation.noise_source is not None,
        noise_source=approximation.noise_source,
        budget=approximation.budget,
        **found,
    )


def quick_posterior(approximation: Approximation, seed: int) -> Posterior:
    """The same posterior from fewer samples, for studies that need hundreds of them."""
    run = run_nested(density_of(approximation), QUICK_ESS, np.random.default_rng([seed, 1]))
    return _posterior(approximation, run.u, ess=run.ess)


def sampled_result(
    method: str, approximation: Approximation, u: np.ndarray, seed: int, notes: Sequence[Notice], **found: Any
) -> Result:
    """From samples of the posterior in the unit cube. `found` are further fields of the Posterior."""
    problem = approximation.likelihood.problem
    posterior = _posterior(approximation, u, **found)
    warnings = [*notes, *posterior_warnings(problem, posterior)]
    if problem.errors.calibrated and len(problem.data.bins.histograms) > 1:
        for name, path in approximation.fit.sole_sources.items():
            warnings.append(Notice("posterior.sole_source", name, path))
    if approximation.sparse_bins:
        warnings.append(Notice("posterior.sparse_bins", *approximation.sparse_bins))
    return Result(method, problem, posterior.mode, seed, posterior=posterior, warnings=tuple(warnings))


def beside_minuit(sample: Callable[[Problem, TuneSpec], Result]) -> SurrogateMethod:
    """The method that finds Professor's point and then samples the posterior."""

    def run(problem: Problem, spec: TuneSpec) -> Result:
        fitted = fit_minuit(problem, spec.minuit)
        if not problem.space.dimension:
            return replace(fitted, warnings=(*fitted.warnings, Notice("posterior.all_fixed")))
        result = sample(problem, spec)
        warnings = [*fitted.warnings, *result.warnings]
        errors = problem.errors
        same_errors = not (errors.correlation or errors.data_errors_only) and errors.weight_power == 2
        apart = [
            name
            for name, width in result.widths.items()
            if abs(result.point[name] - fitted.point[name]) > FAR_FROM_MODE * width > 0
        ]
        budget = result.posterior and result.posterior.budget
        enlarged = budget and (budget.model_error or budget.scale_factors)
        if apart and same_errors and not enlarged and spec.minuit.gof_function == "chi2":
            warnings.append(Notice("methods.minuit_far_from_mode", *apart, sigmas=FAR_FROM_MODE))
        return replace(result, minuit=fitted.minuit, warnings=tuple(warnings))

    return SurrogateMethod(run)
