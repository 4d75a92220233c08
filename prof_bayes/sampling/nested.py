"""Nested sampling on a repartitioned prior (Chen, Feroz and Hobson).

Nested sampling costs what it must descend. So it is given the Proposal q as its prior, and
L' = likelihood × prior / q as its likelihood: their product, and so the posterior and Z, are unchanged,
but the descent is short. Live points are replaced in batches, and only where they carry weight.
"""

from dataclasses import dataclass

import numpy as np

from prof_bayes.errors import ProfBayesError
from prof_bayes.sampling.convergence import effective_samples_of_families
from prof_bayes.sampling.density import Density
from prof_bayes.sampling.survey import Survey, survey, survey_again
from prof_bayes.sampling.walkers import Mover, Points
from prof_bayes.sampling.weights import log_sum, normalised, resample

MAX_LIVE_POINTS = 1_000_000
_LEAST_LIVE_POINTS = 200
_FIRST_THRESHOLD = 2.0  # on L'/Z, times the efficiency: no point then weighs much more than one sample wanted
_MAX_STEPS = 12
_PATIENCE = (6, 10, 20, 40, np.inf)  # with each of the proposals that may be fitted
_MARGIN = 1.25
_OUTERMOST_MASS = 0.001


@dataclass(frozen=True, eq=False)
class NestedRun:
    """`u` (samples, dimension) have equal weights, and are worth `ess` independent samples.

    `log_z` is ln ∫ likelihood × prior, and `log_z_error` its standard error. `log_likelihood` and `log_weight`,
    whose exponentials sum to Z, are of all the weighted points.
    """

    u: np.ndarray
    ess: float
    log_z: float
    log_z_error: float
    live_points: int
    likelihood_calls: int
    log_likelihood: np.ndarray
    log_weight: np.ndarray

    def shells(self, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For `count` contours of the original likelihood, rising through the posterior: ln of the original prior's
        mass inside each, ln L on it, and the posterior's mass outside it."""
        order = np.argsort(self.log_likelihood)
        log_likelihood, log_weight = self.log_likelihood[order], self.log_weight[order]
        log_volume = np.logaddexp.accumulate((log_weight - log_likelihood)[::-1])[::-1]
        mass = np.cumsum(normalised(log_weight))
        # Farther out there are too few points to measure the volume.
        first = np.searchsorted(mass, _OUTERMOST_MASS)
        shown = np.linspace(first, len(mass) - 1, count).astype(int)
        return log_volume[shown], log_likelihood[shown], mass[shown]


@dataclass(frozen=True, eq=False)
class _Dead:
    """Points, ln of the volume that each stands for in units of a first live point's, and which one it came from."""

    points: Points
    log_volume: np.ndarray
    family: np.ndarray

    @staticmethod
    def join(parts: list[_Dead]) -> _Dead:
        return _Dead(
            Points.join([part.points for part in parts]),
            np.concatenate([part.log_volume for part in parts]),
            np.concatenate([part.family for part in parts]),
        )

    @property
    def log_weight(self) -> np.ndarray:
        return self.points.log_ratio() + self.log_volume


def _walk_above(mover: Mover, live: Points, threshold: float) -> Points:
    """Move the points within q, where ln L' is above the threshold. Shorter steps need more moves."""
    moves = int(min(3 / mover.stride**2, _MAX_STEPS))
    accepted = 0
    for _ in range(moves):
        proposed = mover.steps(live)
        inside = proposed.log_ratio() > threshold
        live = live.moved_to(proposed, inside)
        accepted += int(inside.sum())
    mover.adapt_stride(accepted / (moves * len(live)))
    return live


def _descend(mover: Mover, live: Points, first_family: int, threshold: float) -> _Dead:
    """Points below the threshold die. Each of the others becomes two, of half its volume, and the threshold on L'
    doubles. So no point ends up heavier than the first threshold allows, unless more than half would survive."""
    most = len(live) // 2
    family = first_family + np.arange(len(live))
    log_volume = 0.0
    dead = []
    while True:
        log_ratio = live.log_ratio()
        if len(live) > most:
            threshold = max(threshold, np.partition(log_ratio, -most - 1)[-most - 1])
        dying = (log_ratio <= threshold) & np.isfinite(log_ratio)
        dead.append(_Dead(live[dying], np.full(dying.sum(), log_volume), family[dying]))
        survivors = np.repeat(np.flatnonzero(log_ratio > threshold), 2)
        if not len(survivors):
            return _Dead.join(dead)
        live = _walk_above(mover, live[survivors], threshold)
        family = family[survivors]
        log_volume -= np.log(2)
        threshold += np.log(2)


def _summed(dead: _Dead, live_points: int, wanted: int, mover: Mover) -> NestedRun:
    """The first live points are independent, so the scatter of their families gives both errors."""
    log_weight = dead.log_weight - np.log(live_points)
    weights = normalised(log_weight)
    family_weights = np.bincount(dead.family, weights)
    log_z_variance = max(np.square(family_weights).sum() - 1 / live_points, 0)
    size = int(2 * max(wanted, 1 / np.square(family_weights).sum()))
    chosen = resample(weights, size, mover.rng)
    distinct = size**2 / np.square(np.bincount(chosen)).sum()
    ess = min(effective_samples_of_families(dead.points.u[chosen], dead.family[chosen]).min(), distinct)
    return NestedRun(
        u=dead.points.u[mover.rng.permutation(chosen)],
        ess=float(ess),
        log_z=float(log_sum(log_weight)),
        log_z_error=float(np.sqrt(log_z_variance)),
        live_points=live_points,
        likelihood_calls=mover.calls,
        log_likelihood=dead.points.log_likelihood,
        log_weight=log_weight,
    )


def _sample(found: Survey, wanted: int, count: int, patience: float) -> NestedRun:
    """Descend from `count` live points, then from more, until there are enough samples or `patience` times more
    points than the survey foresaw would be needed."""
    mover = found.mover
    live = mover.jumps(count)
    log_z = log_sum(live.log_ratio()) - np.log(count)
    threshold = float(log_z + np.log(_FIRST_THRESHOLD / found.efficiency))
    dead = _descend(mover, live, 0, threshold)
    while True:
        run = _summed(dead, count, wanted, mover)
        needed = count * wanted / run.ess
        hopeless = needed > patience * wanted / found.efficiency and count >= wanted / found.efficiency
        more = min(int(_MARGIN * needed) - count, 2 * count, MAX_LIVE_POINTS - count)
        if run.ess >= wanted or hopeless or more <= 0:
            return run
        dead = _Dead.join([dead, _descend(mover, mover.jumps(more), count, threshold)])
        count += more


def run_nested(density: Density, wanted: int, rng: np.random.Generator, live_points: int | None = None) -> NestedRun:
    """Start with `live_points`, or as many as should do, and add more until there are `wanted` effective samples."""
    found = survey(density, wanted, rng)
    for patience in _PATIENCE:
        count = max(live_points or int(_MARGIN**2 * wanted / found.efficiency), _LEAST_LIVE_POINTS)
        run = _sample(found, wanted, count, patience)
        if run.ess >= wanted:
            return run
        # The descent found mass that q lacks. Points that choose the new q cannot also count under it.
        found = survey_again(found.mover, run.u, wanted)
    raise ProfBayesError("nested sampling did not converge: narrow the limits, or try --sampler mcmc")
