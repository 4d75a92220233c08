"""Metropolis-Hastings, with many chains stepped together and a proposal that is frozen after burn-in."""

from dataclasses import dataclass

import numpy as np

from prof_bayes.progress import progress
from prof_bayes.sampling.convergence import effective_samples, r_hat
from prof_bayes.sampling.density import Density
from prof_bayes.sampling.survey import Survey, survey, survey_again
from prof_bayes.sampling.walkers import Mover, Points

GOOD_R_HAT = 1.01
MAX_SAMPLES = 1_000_000
_PATIENCE = (400_000, 800_000, 10_000_000)  # steps of all chains, with each of the proposals that may be fitted
_JUMPS = 3
_CYCLE = 1 + _JUMPS
# A local step costs one call however few the chains, so with fewer than this many, more jumps go with each.
_FEW_CHAINS = 16
_JUMPS_OF_FEW = 11
_BLOCK = 1 << 14
_BURN_IN_WINDOWS = 4
_WINDOW = 5 * _CYCLE


@dataclass(frozen=True, eq=False)
class ChainRun:
    """`path` (kept steps, chains, dimension) is a thinning of each chain's `steps`, which followed `burn_in`."""

    path: np.ndarray
    steps: int
    burn_in: int
    walk_acceptance: float
    jump_acceptance: float


class _Chains:
    """Each cycle is one local step and some jumps, whose likelihoods are computed ahead, in bulk."""

    def __init__(self, mover: Mover, starts: Points):
        self._mover = mover
        self._points = starts
        self.count = len(starts)
        self._jumps = _JUMPS_OF_FEW if self.count < _FEW_CHAINS else _JUMPS
        self.walk_acceptance = self.jump_acceptance = 0.0

    def advance(self, steps: int, thin: int = 1) -> np.ndarray:
        """Every `thin`th position: (steps // thin, chains, dimension)."""
        cycle = 1 + self._jumps
        cycles = -(-steps // cycle)
        per_block = max(1, _BLOCK // (self._jumps * self.count))
        kept, accepted = [], np.zeros(2)
        for first in progress(range(0, cycles, per_block), "MCMC"):
            block, moves = self._block(min(per_block, cycles - first))
            kept.append(block[(-1 - first * cycle) % thin :: thin].copy())
            accepted += moves
        self.walk_acceptance, self.jump_acceptance = (accepted / cycles).tolist()
        return np.concatenate(kept)[: steps // thin]

    def _block(self, cycles: int) -> tuple[np.ndarray, np.ndarray]:
        """The positions, and the sums over the cycles of the steps' and the jumps' acceptance."""
        mover, points = self._mover, self._points
        jumps = mover.jumps(cycles * self._jumps * self.count)
        numbers = np.arange(len(jumps)).reshape(cycles, self._jumps, self.count)
        ratios = jumps.log_ratio()[numbers]
        path, accepted = [], np.zeros(2)
        for offered, ratio in zip(numbers, ratios, strict=True):
            points, walked = mover.metropolis(points, mover.steps(points))
            taken = _taken(points.log_ratio(), ratio, mover.rng)
            latest = np.maximum.accumulate(np.where(taken, offered, -1))
            path += [points.u[None], np.where(latest[..., None] >= 0, jumps.u[latest], points.u)]
            points = points.moved_to(jumps[latest[-1]], latest[-1] >= 0)
            accepted += walked, taken.mean()
        self._points = points
        return np.concatenate(path), accepted


def _taken(present: np.ndarray, offered: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Metropolis's rule for a row of jumps: which are accepted, from ln(posterior / q) at the chains (chains,)
    and at the `offered` points (jumps, chains)."""
    bars = offered + rng.standard_exponential(offered.shape)
    taken = np.empty(offered.shape, dtype=bool)
    for jump, ratio in enumerate(offered):
        present = np.where(np.greater(bars[jump], present, out=taken[jump]), ratio, present)
    return taken


def _until_converged(chains: _Chains, wanted: int, most: int) -> tuple[np.ndarray, int, bool]:
    """The positions, thinned if many, each chain's steps, and whether that sufficed before all had made `most`."""
    steps = _CYCLE * max(100, 3 * wanted // (_CYCLE * chains.count))
    path = chains.advance(steps)
    thin = 1
    while not (converged := r_hat(path)[1] < GOOD_R_HAT and bool(effective_samples(path).min() >= wanted)):
        if chains.count * steps >= most:
            break
        if 2 * chains.count * len(path) > MAX_SAMPLES:
            path = path[1::2]
            thin *= 2
        more = len(path) * thin
        path = np.concatenate([path, chains.advance(more, thin)])
        steps += more
    return path, steps, converged


def _burnt_in(found: Survey, count: int) -> _Chains:
    mover = found.mover
    chains = _Chains(mover, found.points[np.resize(mover.rng.permutation(len(found.points)), count)])
    for _ in range(_BURN_IN_WINDOWS):
        chains.advance(_WINDOW)
        mover.adapt_stride(chains.walk_acceptance)
    return chains


def run_chains(
    density: Density, wanted: int, rng: np.random.Generator, count: int, steps: int | None = None
) -> ChainRun:
    """`count` chains, for `steps` each or else until R-hat is good and there are `wanted` effective samples."""
    found = survey(density, wanted, rng)
    chains = _burnt_in(found, count)
    burn_in = _BURN_IN_WINDOWS * _WINDOW
    if steps is not None:
        path = chains.advance(steps, thin=-(-count * steps // MAX_SAMPLES))
        return ChainRun(path, steps, burn_in, chains.walk_acceptance, chains.jump_acceptance)
    for most in _PATIENCE:
        path, steps, converged = _until_converged(chains, wanted, most)
        if converged or most == _PATIENCE[-1]:
            break
        # Chains stick where the proposal is too thin, and so show where to mend it.
        visited = path.reshape(-1, density.dimension)
        found = survey_again(found.mover, visited[rng.integers(len(visited), size=wanted)], wanted)
        chains = _burnt_in(found, count)
    assert steps is not None
    return ChainRun(path, steps, burn_in, chains.walk_acceptance, chains.jump_acceptance)
