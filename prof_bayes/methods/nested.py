"""Nested sampling with dynesty.

Its bookkeeping costs far more than our likelihood. So the long descent from the prior, which holds almost
no posterior mass, is made in batches, and dynesty takes over where the mass begins.
"""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from dynesty import NestedSampler
from dynesty.internal_samplers import InternalSampler, SamplerReturn
from scipy.special import logsumexp

from prof_bayes.errors import InputError, ProfBayesError
from prof_bayes.methods.sampling import beside_minuit, sampled_result
from prof_bayes.methods.walkers import Walkers
from prof_bayes.model.notice import Notice
from prof_bayes.model.problem import Problem
from prof_bayes.model.result import Result
from prof_bayes.progress import progress
from prof_bayes.stats.approximation import Approximation, approximate

MIN_ESS = 2000
MAX_LOG_Z_ERROR = 0.4
MAX_LIVE_POINTS = 100_000
_DESCENT_MASS = 0.1
_REMAINING_MASS = 0.2


@dataclass(frozen=True, eq=False)
class _Shells:
    """Points with their ln(likelihood), ln(prior volume inside them) and ln(likelihood × volume)."""

    u: np.ndarray
    log_likelihood: np.ndarray
    log_volume: np.ndarray
    log_weight: np.ndarray


class _BatchSampler(InternalSampler):
    """dynesty asks for one point at a time, and gets it from a batch."""

    def __init__(self, **kwargs: Any):
        super().__init__(**kwargs)
        self._walkers: Walkers = kwargs["walkers"]
        self._ready: list[tuple[np.ndarray, float]] = []

    def prepare_sampler(self, *, loglstar: float, nested_sampler: Any, **_: Any) -> list[SamplerReturn]:
        while True:
            if not self._ready:
                above = nested_sampler.live_logl > loglstar
                live = nested_sampler.live_u[above], nested_sampler.live_logl[above]
                u, logl = self._walkers.walk(*live, loglstar, nested_sampler.nlive)
                self._ready = list(zip(u, logl.tolist(), strict=True))
            point, value = self._ready.pop()
            if value > loglstar:
                return [SamplerReturn(point, point, value, 1, [], None, None)]

    @staticmethod
    def sample(args: SamplerReturn) -> SamplerReturn:
        return args


def _descend(walkers: Walkers, u: np.ndarray) -> tuple[list[_Shells], np.ndarray, np.ndarray, float, float]:
    """Replace the worst three quarters at a time. Gives those, the live points, their ln volume and its variance."""
    logl, count = walkers.log_likelihood(u), len(u)
    shells: list[_Shells] = []
    log_volume, variance = 0.0, 0.0
    while True:
        order = np.argsort(logl)
        u, logl = u[order], logl[order]
        threshold = logl[3 * count // 4]
        dead = int(np.searchsorted(logl, threshold, "right"))
        mass = np.exp(logl - logl[-1])
        if count - dead < count // 5 or mass[:dead].sum() > _DESCENT_MASS * mass.sum():
            return shells, u, logl, log_volume, variance
        volumes = log_volume + np.log1p(-np.arange(1, dead + 1) / count)
        shells.append(_Shells(u[:dead], logl[:dead], volumes, logl[:dead] + log_volume - np.log(count)))
        log_volume, variance = volumes[-1], variance + dead / (count - dead) / count
        u, logl = walkers.walk(u[dead:], logl[dead:], threshold, count)


def _run(approximation: Approximation, walkers: Walkers, live_points: int) -> tuple[_Shells, float]:
    """All the weighted points of one run, and the error of ln Z."""
    space = approximation.likelihood.problem.space
    shells, u, logl, log_volume, variance = _descend(walkers, space.draw(2 * live_points, walkers.rng))
    live = walkers.rng.permutation(len(u))[:live_points]
    # Stop only near the highest known peak; with several, only when none can still hide mass.
    several, near_peak = len(approximation.modes) > 1, -space.dimension / 2 - 2
    with warnings.catch_warnings(), progress(None, "nested sampling") as bar:
        warnings.filterwarnings("ignore", message=".*plateau")  # where the data say nothing
        sampler = NestedSampler(
            lambda point: walkers.log_likelihood(point[None])[0],
            lambda point: point,
            space.dimension,
            nlive=live_points,
            bound="none",
            sample=_BatchSampler(walkers=walkers),
            live_points=[u[live], u[live], logl[live]],
            update_interval=10**9,
            rstate=walkers.rng,
        )
        sampler.update_bound_if_needed(-np.inf, force=True)  # the live points have left the unit cube behind
        sampler.ncall = live_points  # dynesty divides by it, also if a flat likelihood ends the run at once
        for state in sampler.sample(dlogz=1e-9, save_bounds=False):
            bar.update()
            if state.delta_logz < _REMAINING_MASS:
                hidden = several and state.logvol - state.logz > np.log(_REMAINING_MASS)
                if not hidden and sampler.live_logl.max() > near_peak:
                    break
        sampler.add_final_live(print_progress=False)
    run = sampler.results
    shells.append(_Shells(run.samples_u, run.logl, run.logvol + log_volume, run.logwt + log_volume))
    joined = _Shells(*(np.concatenate([vars(part)[key] for part in shells]) for key in vars(shells[0])))
    return joined, float(np.sqrt(variance + max(run.information[-1], 1) / live_points))


def sample_nested(
    problem: Problem, seed: int = 0, live_points: int | None = None, approximation: Approximation | None = None
) -> Result:
    """The posterior and the evidence. Live points are added until MIN_ESS and MAX_LOG_Z_ERROR are met."""
    approximation = approximation or approximate(problem, seed)
    rng, dimension = np.random.default_rng([seed, 1]), problem.space.dimension
    walkers, notes = Walkers(approximation, rng), []
    # ln Z's variance is about the information over the live points; foreseeing it spares a second run.
    information = -np.linalg.slogdet(2 * np.pi * np.e * approximation.modes[0].covariance)[1] / 2
    usual = int(max(1300 / np.sqrt(dimension), 25 * dimension, 400, 1.25 * information / MAX_LOG_Z_ERROR**2))
    count = max(live_points or usual, 20 * dimension, 100)
    if count > MAX_LIVE_POINTS:
        raise InputError(f"{count} live points: the limit is {MAX_LIVE_POINTS}")
    while True:
        run, log_z_error = _run(approximation, walkers, count)
        log_z = logsumexp(run.log_weight)
        weight = np.exp(run.log_weight - log_z)
        ess = 1 / np.square(weight).sum()
        shortfall = max(MIN_ESS / ess, (log_z_error / MAX_LOG_Z_ERROR) ** 2)
        if shortfall <= 1:
            break
        if (count := int(1.2 * shortfall * count)) > MAX_LIVE_POINTS:
            raise ProfBayesError("nested sampling did not converge: narrow the limits, or try --sampler mcmc")
    if live_points and count > live_points:
        notes.append(Notice("methods.few_live_points", asked=live_points, used=count))

    size = int(2 * ess)
    chosen = np.searchsorted(np.cumsum(weight)[:-1], (np.arange(size) + rng.random()) / size)
    shown = np.linspace(0, len(weight) - 1, 200).astype(int)
    offset = walkers.reference + approximation.likelihood.log_norm
    diagnostics = {
        "live_points": count,
        "likelihood_calls": walkers.calls,
        "log_volume": run.log_volume[shown].round(3).tolist(),
        "log_likelihood": (run.log_likelihood[shown] + offset).round(3).tolist(),
        "cumulative_mass": np.cumsum(weight)[shown].round(5).tolist(),
    }
    found = {"ess": float(ess), "log_z": float(log_z + offset), "log_z_error": log_z_error, "diagnostics": diagnostics}
    return sampled_result("nested", approximation, run.u[rng.permutation(chosen)], seed, notes, **found)


METHOD = beside_minuit(lambda problem, spec: sample_nested(problem, spec.seed, spec.sampler.live_points))
