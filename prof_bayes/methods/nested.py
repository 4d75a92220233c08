"""The method `nested`: the posterior and the evidence."""

import numpy as np

from prof_bayes.errors import InputError
from prof_bayes.methods.sampling import beside_minuit, density_of, sampled_result
from prof_bayes.model.notice import Notice
from prof_bayes.model.problem import Problem
from prof_bayes.model.result import Result
from prof_bayes.sampling.nested import MAX_LIVE_POINTS, run_nested
from prof_bayes.stats.approximation import Approximation, approximate

MIN_ESS = 2000
_SHELLS_SHOWN = 200


def sample_nested(
    problem: Problem, seed: int = 0, live_points: int | None = None, approximation: Approximation | None = None
) -> Result:
    """Live points are added until there are MIN_ESS effective samples."""
    if live_points and live_points > MAX_LIVE_POINTS:
        raise InputError(f"{live_points} live points: the limit is {MAX_LIVE_POINTS}")
    approximation = approximation or approximate(problem, seed)
    rng = np.random.default_rng([seed, 1])
    run = run_nested(density_of(approximation), MIN_ESS, rng, live_points)
    notes = []
    if live_points and run.live_points > live_points:
        notes.append(Notice("methods.few_live_points", asked=live_points, used=run.live_points))

    log_norm = approximation.likelihood.log_norm
    log_prior_mass, prior_error = problem.space.log_prior_mass(rng)
    log_volume, log_likelihood, cumulative_mass = run.shells(_SHELLS_SHOWN)
    diagnostics = {
        "live_points": run.live_points,
        "likelihood_calls": run.likelihood_calls,
        "log_volume": np.minimum(log_volume - log_prior_mass, 0).round(3).tolist(),
        "log_likelihood": (log_likelihood + log_norm).round(3).tolist(),
        "cumulative_mass": cumulative_mass.round(5).tolist(),
    }
    return sampled_result(
        "nested",
        approximation,
        run.u,
        seed,
        notes,
        ess=run.ess,
        log_z=float(run.log_z + log_norm - log_prior_mass),
        log_z_error=float(np.hypot(run.log_z_error, prior_error)),
        diagnostics=diagnostics,
    )


METHOD = beside_minuit(lambda problem, spec: sample_nested(problem, spec.seed, spec.sampler.live_points))
