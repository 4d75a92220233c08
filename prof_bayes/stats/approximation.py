"""The likelihood to sample, and its peaks: what a sampler starts from."""

from dataclasses import dataclass, replace

import numpy as np

from prof_bayes.errors import InputError
from prof_bayes.model.problem import Problem
from prof_bayes.model.result import ErrorBudget
from prof_bayes.stats.calibration import calibrate
from prof_bayes.stats.likelihood import Likelihood
from prof_bayes.stats.linearisation import Linearisation
from prof_bayes.stats.matrices import within_precision
from prof_bayes.stats.modes import Mode, find_modes, polish
from prof_bayes.stats.weighing import weigh

_QUICK_STARTS = 12
_MOST_ROUNDS = 30
_CALIBRATION_ROUNDS = 8
# The errors are settled once the mode moves by less than this in χ²/T.
_SETTLED = 0.05


@dataclass(frozen=True, eq=False)
class Approximation:
    """`modes` are the peaks, the highest first, and `fit` is the plainly weighted fit at the `best` one.

    That is the highest, unless the errors are calibrated and the fit lies on a wall: see `Calibration`.

    `budget` is None unless the errors are calibrated, and `noise_source` unless the surrogate's are known too.
    `sparse_bins` have no say, since under half of the runs fill them.
    """

    likelihood: Likelihood
    modes: list[Mode]
    best: Mode
    fit: Linearisation
    budget: ErrorBudget | None = None
    noise_source: str | None = None
    sparse_bins: tuple[str, ...] = ()

    @property
    def point(self) -> np.ndarray:
        """The tune, in the parameters."""
        return self.likelihood.problem.space.from_unit(self.best.u)

    @property
    def covariance(self) -> np.ndarray:
        """Of the free parameters, for a Gaussian like the highest peak."""
        stretch = self.likelihood.problem.space.stretch(self.modes[0].u)
        return self.modes[0].covariance * np.outer(stretch, stretch)


@within_precision()
def approximate(
    problem: Problem,
    seed: int = 0,
    *,
    sigma: np.ndarray | None = None,
    temperature: float = 1.0,
    run_noise: float = 0.0,
) -> Approximation:
    """Find the errors at the mode and the mode under those errors, until they agree.

    `sigma` (bins,) and `temperature` impose the errors instead. `run_noise` is for data that are themselves
    a run: its variance over a usual run's.
    """
    if not problem.space.dimension:
        raise InputError("every parameter is fixed, so there is no posterior: free one, or use --sampler none")
    rng = np.random.default_rng(seed)
    if sigma is not None:
        likelihood = Likelihood.with_errors(problem, sigma).tempered(temperature)
        modes = find_modes(likelihood, rng)
        return Approximation(likelihood, modes, modes[0], Linearisation(likelihood, modes[0].u))
    return _calibrated(problem, rng, run_noise) if problem.errors.calibrated else _stated(problem, rng)


def _stated(problem: Problem, rng: np.random.Generator) -> Approximation:
    space = problem.space
    likelihood = Likelihood.at(problem, space.from_unit(np.full(space.dimension, 0.5)))
    modes = find_modes(likelihood, rng)
    searched = True
    for _ in range(_MOST_ROUNDS):
        frozen = Likelihood.at(problem, space.from_unit(modes[0].u))
        if not np.allclose(frozen.whiten.sigma, likelihood.whiten.sigma, rtol=1e-4, atol=0):
            likelihood = frozen
            modes = [polish(likelihood, modes[0].u)]
            searched = False
        elif searched:
            break
        else:  # other errors can bring other peaks into play
            modes = find_modes(likelihood, rng)
            searched = True
    return Approximation(likelihood, modes, modes[0], Linearisation(likelihood, modes[0].u))


def _calibrated(problem: Problem, rng: np.random.Generator, run_noise: float) -> Approximation:
    centre = np.full(problem.space.dimension, 0.5)
    u = find_modes(weigh(problem, centre, learn=False, run_noise=run_noise).likelihood, rng, _QUICK_STARTS)[0].u
    found = _settled_at(problem, u, rng, run_noise)
    # The wider search under the final errors may have found a better peak than the one that they belong to.
    plain = found.fit.likelihood
    peaks = np.array([mode.u for mode in found.modes])
    gains = plain.log_posterior(peaks) - plain.log_posterior(found.fit.u[None])
    if gains.max() > found.likelihood.temperature:
        found = _settled_at(problem, peaks[gains.argmax()], rng, run_noise)
    return found


def _settled_at(problem: Problem, u: np.ndarray, rng: np.random.Generator, run_noise: float) -> Approximation:
    """The calibration that belongs to the peak above `u`, and all the peaks under it."""
    temperature = 1.0
    for _ in range(_CALIBRATION_ROUNDS):
        weighing = weigh(problem, u, run_noise=run_noise)
        # Against a prior the temperature matters; otherwise every one gives the same mode.
        tempered = weighing.likelihood.tempered(temperature)
        before = tempered.log_posterior(u[None])[0]
        mode = polish(tempered, u)
        u = mode.u
        fit = Linearisation(weighing.likelihood, u)
        calibration = calibrate(weighing, fit)
        gain = 2 * (mode.log_posterior - before) * temperature / calibration.likelihood.temperature
        steady = not problem.space.priors or np.isclose(temperature, calibration.likelihood.temperature, rtol=0.05)
        temperature = calibration.likelihood.temperature
        if abs(gain) < _SETTLED and steady:
            break
    modes = find_modes(calibration.likelihood, rng, known=u)
    best = modes[0] if calibration.on_walls is None else polish(calibration.on_walls, u)
    found = Approximation(calibration.likelihood, modes, best, fit, calibration.budget)
    if weighing.fit_error is None:
        return found
    sparse = tuple(problem.data.bins.names(weighing.fit_error.sparse))
    return replace(found, noise_source=weighing.fit_error.source, sparse_bins=sparse)
