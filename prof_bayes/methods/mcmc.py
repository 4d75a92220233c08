"""Adaptive Metropolis-Hastings, with many chains stepped together from scattered starts."""

import numpy as np

from prof_bayes.errors import InputError, ProfBayesError
from prof_bayes.methods.convergence import effective_samples, r_hat
from prof_bayes.methods.proposals import Mixture, covariance_root, fitted
from prof_bayes.methods.sampling import beside_minuit, sampled_result
from prof_bayes.model.notice import Notice
from prof_bayes.model.problem import Problem
from prof_bayes.model.result import Result
from prof_bayes.progress import progress
from prof_bayes.stats.approximation import Approximation, approximate

DEFAULT_CHAINS = 64
MIN_ESS = 10_000
GOOD_R_HAT = 1.01
MAX_R_HAT = 1.05
MAX_CHAINS = 10_000
MAX_SAMPLES = 1_000_000
_MAX_AUTOMATIC_STEPS = 10_000_000
_CYCLE = 4
_BLOCK = 1 << 15


class _Chains:
    """Each cycle is one random-walk step and three jumps, whose likelihoods are computed ahead, in bulk."""

    def __init__(self, approximation: Approximation, count: int, rng: np.random.Generator):
        self._log_posterior, self._rng = approximation.likelihood.log_posterior, rng
        self.u = approximation.likelihood.problem.space.draw(count, rng)
        self._height = self._log_posterior(self.u)
        masses = np.array([mode.log_mass for mode in approximation.modes])
        shares = np.exp(masses - masses.max()) + 0.05
        self._peaks = [(w / shares.sum(), m.u, m.covariance) for w, m in zip(shares, approximation.modes, strict=True)]
        self._jumps = Mixture(self._peaks, degrees=6)
        self._root, self._stride = covariance_root(self._peaks[0][2]), 2.38 / np.sqrt(self.u.shape[1])
        self.acceptance = {"walk": 0.0, "jump": 0.0}

    def burn_in(self) -> int:
        """Tune both proposals to where the chains have been. They are then frozen. Gives the steps taken."""
        count, dimension = self.u.shape
        steps = _CYCLE * max(10, 60 * dimension // count, 500 // count)
        for window in range(6):
            points = self.advance(steps)[steps // 2 :].reshape(-1, dimension)
            self._stride *= np.exp(2 * (self.acceptance["walk"] - 0.25))
            if window and len(np.unique(points[:, 0])) > 10 * dimension:
                several = len(self._peaks) > 1
                self._jumps = Mixture([*self._peaks, fitted(points, 0.3 if several else 3)], degrees=10)
                self._root = self._root if several else covariance_root(fitted(points)[2])
        return 6 * steps

    def advance(self, steps: int, thin: int = 1) -> np.ndarray:
        """Every `thin`th position: (steps // thin, chains, free)."""
        cycles, per_block = -(-steps // _CYCLE), max(1, _BLOCK // len(self.u))
        kept, accepted = [], np.zeros(_CYCLE)
        for first in progress(range(0, cycles, per_block), "MCMC"):
            block, moves = self._block(min(per_block, cycles - first))
            kept.append(block[(-1 - first * _CYCLE) % thin :: thin].copy())
            accepted += moves
        rates = accepted / (cycles * len(self.u))
        self.acceptance = {"walk": float(rates[0]), "jump": float(rates[1:].mean())}
        return np.concatenate(kept)[: steps // thin]

    def _block(self, cycles: int) -> tuple[np.ndarray, np.ndarray]:
        u, height, rng = self.u, self._height, self._rng
        shape = (cycles, _CYCLE - 1, len(u))
        strides = rng.standard_normal((cycles, *u.shape)) @ (self._stride * self._root.T)
        slack = rng.standard_exponential((cycles, len(u)))
        targets = self._jumps.draw(int(np.prod(shape)), rng)
        heights = self._log_posterior(targets).reshape(shape)
        weights = heights - self._jumps.log_density(targets).reshape(shape)
        bars, targets = weights + rng.standard_exponential(shape), targets.reshape(*shape, -1)
        path, moved = np.empty((cycles, _CYCLE, *u.shape)), np.empty((cycles, _CYCLE, len(u)), dtype=bool)
        for cycle in range(cycles):
            proposed = u + strides[cycle]
            new_height = self._log_posterior(proposed)
            take = np.greater(new_height + slack[cycle], height, out=moved[cycle, 0])
            np.copyto(u, proposed, where=take[:, None])
            np.copyto(height, new_height, where=take)
            path[cycle, 0] = u
            weight = height - self._jumps.log_density(u)
            for jump in range(_CYCLE - 1):
                take = np.greater(bars[cycle, jump], weight, out=moved[cycle, jump + 1])
                np.copyto(u, targets[cycle, jump], where=take[:, None])
                np.copyto(height, heights[cycle, jump], where=take)
                np.copyto(weight, weights[cycle, jump], where=take)
                path[cycle, jump + 1] = u
        return path.reshape(-1, *u.shape), moved.sum(axis=(0, 2))


def _until_converged(chains: _Chains) -> tuple[np.ndarray, int, int]:
    """The positions, the steps taken and the steps dropped. A long run forgets its start, and is thinned."""
    count, thin = len(chains.u), 1
    steps = _CYCLE * max(100, 3 * MIN_ESS // (_CYCLE * count))
    path = chains.advance(steps)
    while count * steps < _MAX_AUTOMATIC_STEPS:
        if r_hat(path)[1] < GOOD_R_HAT and effective_samples(path).min() >= MIN_ESS:
            break
        if 2 * count * len(path) > MAX_SAMPLES:
            path, thin = path[1::2], 2 * thin
        more = len(path) * thin
        path, steps = np.concatenate([path[len(path) // 4 :], chains.advance(more, thin)]), steps + more
    return path, steps, steps - len(path) * thin


def sample_mcmc(problem: Problem, seed: int = 0, chains: int | None = None, steps: int | None = None) -> Result:
    """Without `steps` (for each chain, after burn-in), run until R-hat and the effective samples are good."""
    count = chains or DEFAULT_CHAINS
    if not 2 <= count <= MAX_CHAINS or (steps is not None and steps < 20):
        raise InputError(f"R-hat needs 2 to {MAX_CHAINS} chains, of at least 20 steps")
    approximation, rng = approximate(problem, seed), np.random.default_rng([seed, 1])
    walkers = _Chains(approximation, count, rng)
    burn_in, limit = walkers.burn_in(), MAX_SAMPLES
    if steps is None:
        path, steps, dropped = _until_converged(walkers)
        burn_in, limit = burn_in + dropped, 3 * MIN_ESS
    else:
        path = walkers.advance(steps, thin=-(-count * steps // MAX_SAMPLES))
    each, overall = r_hat(path)
    if not overall < MAX_R_HAT:
        raise ProfBayesError(
            f"the chains disagree after {steps} steps (R-hat {overall:.3g}, above {MAX_R_HAT}), so there is no "
            "result: give more --steps, or use --sampler nested"
        )
    ess, names = effective_samples(path), problem.space.free_names
    u = path[:: -(-count * len(path) // limit)].reshape(-1, len(names))
    notes = [Notice("methods.high_r_hat", r_hat=overall, good=GOOD_R_HAT)] if overall > GOOD_R_HAT else []
    shown = problem.space.from_unit(path[:: -(-len(path) // 100), :4])[..., problem.space.free]
    diagnostics = {
        "chains": count,
        "steps": steps,
        "burn_in": burn_in,
        "acceptance": walkers.acceptance,
        "r_hat": dict(zip(names, each.tolist(), strict=True)),
        "r_hat_multivariate": overall,
        "ess": dict(zip(names, ess.tolist(), strict=True)),
        "traces": dict(zip(names, shown.transpose(2, 1, 0).tolist(), strict=True)),
    }
    found = {"ess": float(min(ess.min(), len(u))), "r_hat": max(overall, each.max()), "diagnostics": diagnostics}
    return sampled_result("mcmc", approximation, rng.permutation(u), seed, notes, **found)


METHOD = beside_minuit(lambda problem, spec: sample_mcmc(problem, spec.seed, spec.sampler.chains, spec.sampler.steps))
