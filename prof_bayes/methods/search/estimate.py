"""What the runs so far say: the surrogate in a window, the posterior's peaks, and the best point."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from prof_bayes.errors import InputError
from prof_bayes.methods.search.window import Window
from prof_bayes.model.problem import OpenTarget, Problem
from prof_bayes.model.runs import Runs
from prof_bayes.model.spec import FitOptions
from prof_bayes.model.surrogate import Surrogate
from prof_bayes.stats.approximation import Approximation, approximate
from prof_bayes.stats.linearisation import Linearisation
from prof_bayes.stats.modes import UNIFORM_PRECISION
from prof_bayes.surrogate.registry import fit_runs

# The polynomial holds if it predicts left-out runs within this many of their own errors, in the median bin.
HOLDS_UP_TO = 1.5
# Runs are taken from this far out, in radii of the window.
_REACHES = (np.inf, 3.0, 1.5)
# A peak that is lighter than the highest by more than this, in ln(mass), may be lost.
_LIGHTEST_PEAK = 4.0
_MOST_NARROWINGS = 4


@dataclass(frozen=True, eq=False)
class Estimate:
    """The `problem`, whose surrogate was fitted to `runs` for the `window`, and the peaks of its `posterior`."""

    window: Window
    runs: Runs
    problem: Problem
    posterior: Approximation

    @property
    def holds(self) -> bool:
        """Whether the surrogate is good enough for the window to stay as wide as it is."""
        validation = self.problem.surrogate.validation
        return not (validation and validation["pull"] > HOLDS_UP_TO)

    @cached_property
    def _sigma(self) -> np.ndarray:
        """(free,): how well the data measure each parameter, whatever its prior and its bounds."""
        likelihood = self.posterior.likelihood
        u = self.posterior.best.u
        precision = Linearisation(likelihood, u).curvature / likelihood.temperature
        variances = np.diag(np.linalg.inv(precision + UNIFORM_PRECISION * np.eye(len(u))))
        return np.sqrt(variances) * self.problem.space.stretch(u)

    def next_window(self, point: np.ndarray) -> Window:
        """Where to run next, if `point` is the best. It holds the posterior that endless events would leave."""
        space, modes, budget = self.problem.space, self.posterior.modes, self.posterior.budget
        window = self.window if self.holds else self.window.narrowed(point, self._sigma)
        heavy = [space.from_unit(mode.u) for mode in modes if mode.log_mass > modes[0].log_mass - _LIGHTEST_PEAK]
        runs_share = np.array([budget.runs_share.get(name, 0.0) if budget else 0.0 for name in space.free_names])
        window = window.holding(np.array([point, *heavy]), self._sigma * np.sqrt(1 - runs_share))
        return window.yielding(point, np.sqrt(np.diag(self.posterior.covariance)))


def estimate(runs: Runs, window: Window, target: OpenTarget, near: np.ndarray | None, seed: int) -> Estimate:
    """Fit the runs in and round the window, as far out as makes the prediction at `near` (or its centre) surest."""
    if near is None:
        near = window.points(np.full(window.box.dimension, 0.5))
    radii = window.radius(runs.points)
    enough = np.sort(radii)[: 3 * window.box.dimension + 12][-1]
    choices = {int(kept.sum()): kept for kept in (radii <= max(reach, enough) for reach in _REACHES)}
    fits = [(chosen, _fit(chosen)) for chosen in map(runs.select, choices.values())]
    chosen, surrogate = fits[int(np.argmin(_log_errors([fitted for _, fitted in fits], near)))]
    problem = replace(target.for_surrogate(surrogate), space=window.covered_by(chosen.points))
    return Estimate(window, chosen, problem, approximate(problem, seed))


def settled(runs: Runs, window: Window, target: OpenTarget, point: np.ndarray | None, seed: int) -> Estimate:
    """With no new runs, narrow the window on `point`, or on the posterior's mode, until the polynomial holds."""
    found = estimate(runs, window, target, point, seed)
    for _ in range(_MOST_NARROWINGS):
        if found.holds:
            break
        centre = found.posterior.point if point is None else point
        found = estimate(runs, found.next_window(centre), target, centre, seed)
    return found


def _fit(runs: Runs) -> Surrogate:
    all_vary = np.ptp(runs.points, axis=0).all()
    return fit_runs(runs, FitOptions() if all_vary else FitOptions(kind="bayesian-with-constants"))


def _log_errors(surrogates: list[Surrogate], point: np.ndarray) -> np.ndarray:
    """(surrogates,): the mean logarithm of each one's error at the point, over the bins that all of them have."""
    bins = surrogates[0].bins
    errors = np.array([np.append(each.errors(point), np.nan)[each.bins.rows_of(bins)] for each in surrogates])
    shared = (errors > 0).all(axis=0)
    if not shared.any():
        raise InputError("the runs near the best point fill none of the bins")
    return np.log(errors[:, shared]).mean(axis=1)
