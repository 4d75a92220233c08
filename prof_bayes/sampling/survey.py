"""Find where the posterior lies, and fit a Proposal to it. No point of this search ends up in a result."""

from dataclasses import dataclass, replace

import numpy as np

from prof_bayes.sampling.clustering import least_points
from prof_bayes.sampling.density import UNIFORM_PRECISION, Density
from prof_bayes.sampling.mixture import Mixture
from prof_bayes.sampling.proposal import Proposal
from prof_bayes.sampling.walkers import Mover, Points
from prof_bayes.sampling.warp import Warp
from prof_bayes.sampling.weights import evenness, normalised, resample

_USABLE_PEAKS = 0.4  # evenness of the weights, from which the known peaks describe the posterior
_STAGE_EVENNESS = 0.35
_FEW_COMPONENTS = 3
_VALLEY_EVENNESS = 0.55  # smaller rises, while more components must keep up with the walkers
# Shares of jumps accepted.
_POOR_ACCEPTANCE = 0.15
_FAIR_ACCEPTANCE = 0.5
_GOOD_ACCEPTANCE = 0.7
_MAX_LOG_EXCESS = 4.0
_MAX_CYCLES = 5
_MAX_WALKERS = 16_000
_MAX_REFITS = 6


@dataclass(frozen=True, eq=False)
class Survey:
    """`points` roughly follow the posterior. A draw of `mover` is worth about `efficiency` independent samples."""

    mover: Mover
    points: Points
    efficiency: float


@dataclass(frozen=True, eq=False)
class _Pool:
    """All that one stage's walkers visited, worth `worth` independent points, and the share of jumps accepted.

    `log_excess` is ln of that stage's density over its proposal's, but for a constant.
    """

    points: Points
    log_excess: np.ndarray
    worth: float
    acceptance: float


def survey(density: Density, wanted: int, rng: np.random.Generator) -> Survey:
    """From the known peaks if their Gaussians fit, else by annealing. More samples `wanted` justify a closer fit."""
    walkers = 300 + 20 * density.dimension
    if not density.peaks:
        identity = np.eye(density.dimension)[None]
        cube = Mixture(np.ones(1), np.full((1, density.dimension), 0.5), identity / UNIFORM_PRECISION)
        return _anneal(Mover(density, Proposal(Warp(), cube), rng), walkers, wanted)
    mover = Mover(density, Proposal.from_peaks(density), rng)
    trial = mover.jumps(2 * walkers)
    efficiency = evenness(trial.log_ratio())
    if efficiency < _USABLE_PEAKS:
        return _anneal(mover, walkers, wanted)
    return Survey(mover, trial[resample(normalised(trial.log_ratio()), walkers, rng)], efficiency)


def survey_again(mover: Mover, u: np.ndarray, wanted: int) -> Survey:
    """From a sampler's points (points, dimension), which have shown that its proposal lacks part of the posterior."""
    points = mover.at(u)
    pool = _Pool(points, points.log_ratio(), len(u) / 2, _POOR_ACCEPTANCE)
    return _settle(mover, pool, min(len(u), _MAX_WALKERS), wanted)


def _anneal(mover: Mover, walkers: int, wanted: int) -> Survey:
    """Carry walkers from the prior through prior × likelihood^power, as the power rises to 1.

    A valley narrows gradually, so the walkers stay spread along it while the mixture learns its bends.
    """
    points = mover.at(mover.density.draw_prior(2 * walkers, mover.rng))
    pool = _Pool(points, np.zeros(len(points)), len(points), _FAIR_ACCEPTANCE)
    power = 0.0
    while power < 1:
        walkers = _enough(walkers, mover.proposal, pool.acceptance, wanted)
        least_evenness = _VALLEY_EVENNESS if mover.proposal.fitted > _FEW_COMPONENTS else _STAGE_EVENNESS
        rise = _bearable_rise(pool.points.log_likelihood, 1 - power, least_evenness)
        power = 1.0 if rise == 1 - power else power + rise
        pool = _stage(mover, pool, rise * pool.points.log_likelihood, power, walkers)
    return _settle(mover, pool, walkers, wanted)


def _settle(mover: Mover, pool: _Pool, walkers: int, wanted: int) -> Survey:
    """Refit to the posterior itself, until another fit would cost about as much as the sampling that it could save."""
    for _ in range(_MAX_REFITS):
        pool = _stage(mover, pool, np.zeros(len(pool.points)), 1.0, walkers)
        if pool.acceptance > _FAIR_ACCEPTANCE or 4 * len(pool.points) * pool.acceptance**2 > wanted:
            break
        walkers = min(2 * walkers, _MAX_WALKERS)
    return Survey(mover, pool.points[-walkers:], max(pool.acceptance, _POOR_ACCEPTANCE) ** 1.5)


def _enough(walkers: int, proposal: Proposal, acceptance: float, wanted: int) -> int:
    """A mixture fitted to too few walkers learns their gaps, which then grow. Few samples would not show them."""
    plenty = min(np.sqrt(wanted / 32), 8)
    needed = plenty * proposal.fitted * least_points(proposal.mixture.dimension)
    if acceptance < _POOR_ACCEPTANCE:
        needed = max(needed, min(2 * walkers, 4 * plenty * least_points(proposal.mixture.dimension)))
    return int(min(max(walkers, needed), _MAX_WALKERS))


def _bearable_rise(log_likelihood: np.ndarray, most: float, least_evenness: float) -> float:
    """The largest rise in the power, up to `most`, that leaves the weights even enough."""
    log_likelihood = log_likelihood[np.isfinite(log_likelihood)]
    if evenness(most * log_likelihood) >= least_evenness:
        return most
    low, high = min(0.1 / np.ptp(log_likelihood), most), most
    while high > 1.05 * low:
        middle = np.sqrt(low) * np.sqrt(high)
        low, high = (middle, high) if evenness(middle * log_likelihood) >= least_evenness else (low, middle)
    return float(low)


def _refit(mover: Mover, pool: _Pool, log_weights: np.ndarray, power: float) -> None:
    """A proposal that is too thin somewhere costs far more than one that is too wide, so such points count extra."""
    log_weights = log_weights + np.clip(pool.log_excess - np.median(pool.log_excess), 0, _MAX_LOG_EXCESS) / 2
    # Never so few that they could not span the space.
    worth = max(pool.worth * evenness(log_weights), least_points(mover.density.dimension))
    # Fitting costs by the point, so draw not many more than they are worth.
    repeats = np.bincount(resample(normalised(log_weights), int(3 * worth), mover.rng))
    drawn = np.flatnonzero(repeats)
    counts = worth * repeats[drawn] / repeats.sum()
    grow = pool.acceptance < _GOOD_ACCEPTANCE
    mover.proposal = Proposal.fit(mover.density, pool.points.u[drawn], counts, power, mover.proposal, grow)


def _stage(mover: Mover, pool: _Pool, log_weights: np.ndarray, power: float, walkers: int) -> _Pool:
    """Refit the proposal to the pool, weighted to the new power, and move walkers from it until most have jumped."""
    _refit(mover, pool, log_weights, power)
    points = pool.points[resample(normalised(log_weights), walkers, mover.rng)]
    points = replace(points, log_proposal=mover.proposal.log_density(points.u))
    visited: list[Points] = []
    jumped = 0.0
    while len(visited) < 2 or (jumped < 1 and len(visited) < _MAX_CYCLES):
        points, acceptance = mover.metropolis(points, mover.jumps(walkers), power)
        jumped += acceptance
        if acceptance < _FAIR_ACCEPTANCE or mover.proposal.fitted > _FEW_COMPONENTS:
            points, stepped = mover.metropolis(points, mover.steps(points), power)
            mover.adapt_stride(stepped)
        visited.append(points)
    points = Points.join(visited)
    return _Pool(points, points.log_ratio(power), walkers * (0.7 + jumped / 2), jumped / len(visited))
