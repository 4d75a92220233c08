"""The calibrated likelihood and its peaks: what a sampler starts from, and a Gaussian stand-in for one."""

from dataclasses import dataclass

import numpy as np

from prof_bayes.errors import InputError
from prof_bayes.model.problem import Problem
from prof_bayes.stats.calibration import Calibration, Linearisation, calibrate
from prof_bayes.stats.likelihood import Likelihood
from prof_bayes.stats.matrices import within_precision
from prof_bayes.stats.modes import Mode, find_modes, inside, polish


@dataclass(frozen=True, eq=False)
class Approximation:
    likelihood: Likelihood
    modes: list[Mode]
    fit: Linearisation
    calibration: Calibration

    @property
    def point(self) -> np.ndarray:
        """The global mode, in the parameters."""
        space, u = self.likelihood.problem.space, self.modes[0].u
        return space.from_unit(inside(space, np.clip(u + self.calibration.shift, 0, 1), u))

    @property
    def covariance(self) -> np.ndarray:
        """Of the free parameters, in the Gaussian approximation."""
        stretch = self.likelihood.problem.space.stretch(self.modes[0].u)
        return self.calibration.covariance * np.outer(stretch, stretch)


@within_precision()
def approximate(
    problem: Problem,
    seed: int = 0,
    *,
    sigma: np.ndarray | None = None,
    temperature: float | None = None,
    quick: bool = False,
) -> Approximation:
    """Iterate the mode, the surrogate's errors there and the temperature to agreement.

    `sigma` and `temperature` impose those instead. `quick` searches less widely, for many small studies.
    """
    space, rng = problem.space, np.random.default_rng(seed)
    if not space.dimension:
        raise InputError("every parameter is fixed, so there is no posterior: free one, or use --sampler none")

    def search() -> list[Mode]:
        return find_modes(likelihood, rng, 4) if quick else find_modes(likelihood, rng)

    start = space.from_unit(np.full(space.dimension, 0.5))
    likelihood = Likelihood.at(problem, start) if sigma is None else Likelihood.with_errors(problem, sigma)
    likelihood = likelihood.tempered(temperature or 1.0)
    modes, searched = search(), True
    for _ in range(30):
        fit = Linearisation(likelihood, modes[0].u)
        calibration = calibrate(fit, temperature)
        frozen = likelihood if sigma is not None else Likelihood.at(problem, space.from_unit(modes[0].u))
        same_errors = np.allclose(frozen.whiten.sigma, likelihood.whiten.sigma, rtol=1e-4, atol=0)
        if same_errors and np.isclose(calibration.temperature, likelihood.temperature, rtol=1e-4):
            if searched or quick:
                break
            # Other errors or another temperature can bring other peaks into play.
            modes, searched = search(), True
        else:
            likelihood = likelihood if same_errors else frozen
            likelihood = likelihood.tempered(calibration.temperature)
            modes, searched = [polish(likelihood, modes[0].u)], False
    likelihood = likelihood.tempered(calibration.temperature)
    return Approximation(likelihood, modes, fit, calibration)
