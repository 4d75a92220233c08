"""Minuit's point and the posterior of one Problem."""

import time
from dataclasses import replace

from prof_bayes.errors import InputError
from prof_bayes.methods.minuit import MinuitOptions, fit_minuit
from prof_bayes.model.notice import Notice
from prof_bayes.model.problem import Problem
from prof_bayes.model.result import Result
from prof_bayes.stats.diagnostics import diagnose
from prof_bayes.stats.matrices import within_precision

SAMPLERS = ("nested", "mcmc", "none")


@within_precision()
def tune(
    problem: Problem,
    sampler: str = "nested",
    *,
    seed: int = 0,
    minuit: MinuitOptions | None = None,
    live_points: int | None = None,
    chains: int | None = None,
    steps: int | None = None,
) -> Result:
    """`live_points` is for the sampler `nested`, `chains` and `steps` for `mcmc`; `none` stops after Minuit."""
    if sampler not in SAMPLERS:
        raise InputError(f"the sampler is one of {', '.join(SAMPLERS)}, not {sampler}")
    if ((chains or steps) and sampler != "mcmc") or (live_points and sampler != "nested"):
        raise InputError("--chains and --steps go with --sampler mcmc, and --live-points with --sampler nested")
    started = time.perf_counter()
    result = fitted = fit_minuit(problem, minuit)
    assert fitted.minuit is not None
    warnings = [*problem.warnings, *fitted.warnings]
    if sampler != "none" and not problem.space.dimension:
        warnings.append(Notice("posterior.all_fixed"))
    elif sampler == "nested":
        from prof_bayes.methods.nested import sample_nested

        result = sample_nested(problem, seed, live_points)
    elif sampler == "mcmc":
        from prof_bayes.methods.mcmc import sample_mcmc

        result = sample_mcmc(problem, seed, chains, steps)
    widths = fitted.minuit.errors
    if result.posterior is not None:
        widths = result.posterior.std
        warnings += result.warnings
        errors = problem.errors
        same_chi2 = not (errors.correlation or errors.data_errors_only) and errors.weight_power == 2
        apart = [name for name, width in widths.items() if abs(result.point[name] - fitted.point[name]) > 3 * width > 0]
        if apart and same_chi2 and fitted.minuit.options["gof_function"] == "chi2":
            warnings.append(Notice("methods.minuit_far_from_mode", *apart, sigmas=3))
    return replace(
        result,
        seed=seed,
        minuit=fitted.minuit,
        events=problem.surrogate.events,
        seconds=time.perf_counter() - started,
        warnings=tuple(warnings),
        details=diagnose(problem, result.point, widths),
    )
