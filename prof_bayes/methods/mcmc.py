"""The method `mcmc`: the posterior from Markov chains, with the checks of their convergence."""

import numpy as np

from prof_bayes.errors import InputError, ProfBayesError
from prof_bayes.methods.sampling import beside_minuit, density_of, sampled_result
from prof_bayes.model.notice import Notice
from prof_bayes.model.problem import Problem
from prof_bayes.model.result import Result
from prof_bayes.sampling.convergence import effective_samples, r_hat
from prof_bayes.sampling.mcmc import GOOD_R_HAT, MAX_SAMPLES, run_chains
from prof_bayes.stats.approximation import approximate

DEFAULT_CHAINS = 64
MIN_ESS = 10_000
MAX_R_HAT = 1.05
MAX_CHAINS = 10_000


def sample_mcmc(problem: Problem, seed: int = 0, chains: int | None = None, steps: int | None = None) -> Result:
    """Without `steps` (for each chain, after burn-in), run until R-hat and the effective samples are good."""
    count = chains or DEFAULT_CHAINS
    if not 2 <= count <= MAX_CHAINS or (steps is not None and steps < 20):
        raise InputError(f"R-hat needs 2 to {MAX_CHAINS} chains, of at least 20 steps")
    approximation = approximate(problem, seed)
    rng = np.random.default_rng([seed, 1])
    run = run_chains(density_of(approximation), MIN_ESS, rng, count, steps)
    path = run.path
    each, overall = r_hat(path)
    if not overall < MAX_R_HAT:
        raise ProfBayesError(
            f"the chains disagree after {run.steps} steps (R-hat {overall:.3g}, above {MAX_R_HAT}), so there is no "
            "result: give more --steps, or use --sampler nested"
        )
    names = problem.space.free_names
    kept = path[:: -(-count * len(path) // (MAX_SAMPLES if steps else 3 * MIN_ESS))]
    ess = effective_samples(kept)
    if not steps and ess.min() < MIN_ESS:
        kept = path[:: -(-count * len(path) // (10 * MIN_ESS))]
        ess = effective_samples(kept)
    u = kept.reshape(-1, len(names))
    notes = [Notice("methods.high_r_hat", r_hat=overall, good=GOOD_R_HAT)] if overall > GOOD_R_HAT else []
    shown = problem.space.from_unit(path[:: -(-len(path) // 100), :4])[..., problem.space.free]
    diagnostics = {
        "chains": count,
        "steps": run.steps,
        "burn_in": run.burn_in,
        "acceptance": {"walk": run.walk_acceptance, "jump": run.jump_acceptance},
        "r_hat": dict(zip(names, each.tolist(), strict=True)),
        "r_hat_multivariate": overall,
        "ess": dict(zip(names, ess.tolist(), strict=True)),
        "traces": dict(zip(names, shown.transpose(2, 1, 0).tolist(), strict=True)),
    }
    found = {"ess": float(ess.min()), "r_hat": max(overall, each.max()), "diagnostics": diagnostics}
    return sampled_result("mcmc", approximation, rng.permutation(u), seed, notes, **found)


METHOD = beside_minuit(lambda problem, spec: sample_mcmc(problem, spec.seed, spec.sampler.chains, spec.sampler.steps))
