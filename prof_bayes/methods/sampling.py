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
from prof_bayes.stats.approximation import Approximation
from prof_bayes.stats.diagnostics import posterior_warnings
from prof_bayes.stats.widening import widen

FAR_FROM_MODE = 3  # posterior widths


def sampled_result(
    method: str, approximation: Approximation, u: np.ndarray, seed: int, notes: Sequence[Notice], **found: Any
) -> Result:
    """From samples of the tempered posterior in the unit cube. `found` are further fields of the Posterior."""
    problem, calibration = approximation.likelihood.problem, approximation.calibration
    space = problem.space
    samples = space.from_unit(widen(u, calibration, space, np.random.default_rng([seed, 2])))
    posterior = Posterior(
        space,
        np.clip(samples, space.low, space.high),
        space.named(approximation.point),
        calibration.temperature,
        calibrated=calibration.noise_source is not None,
        noise_source=calibration.noise_source,
        **found,
    )
    warnings = [*notes, *posterior_warnings(problem, posterior)]
    if problem.errors.calibrated and len(problem.data.bins.histograms) > 1:
        for name, path in approximation.fit.sole_sources().items():
            warnings.append(Notice("posterior.sole_source", name, path))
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
        if apart and same_errors and spec.minuit.gof_function == "chi2":
            warnings.append(Notice("methods.minuit_far_from_mode", *apart, sigmas=FAR_FROM_MODE))
        return replace(result, minuit=fitted.minuit, warnings=tuple(warnings))

    return SurrogateMethod(run)
