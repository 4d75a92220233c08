"""The peaks of a posterior, in the unit cube of the free parameters."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from prof_bayes.model.space import ParameterSpace
from prof_bayes.sampling.density import UNIFORM_PRECISION
from prof_bayes.stats.likelihood import Likelihood

_SCAN = 2048  # random points, the best of which become starts
_STARTS = 48  # climbs in one search for peaks
_STEP = 1e-6
_MOST_PEAKS = 16
_LOWEST_PEAK = 50  # in ln(posterior) below the highest: none that low is polished
_LIGHTEST_PEAK = 15  # in ln(mass) below the heaviest: none that light is kept
_VALLEY = 0.5  # the dip in ln(posterior) that parts two peaks

Batched = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Mode:
    """A local maximum, and the covariance of a Gaussian like the posterior around it."""

    u: np.ndarray
    log_posterior: float
    covariance: np.ndarray

    @property
    def log_mass(self) -> float:
        return self.log_posterior + 0.5 * float(np.linalg.slogdet(self.covariance)[1])


def jacobian(function: Batched, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Values (..., n) and derivatives (..., free, n) from one batch. Steps point into the cube."""
    steps = np.where(u > 0.5, -_STEP, _STEP)
    offsets = np.eye(u.shape[-1] + 1, u.shape[-1], -1) * steps[..., None, :]
    values = function(u[..., None, :] + offsets)
    return values[..., 0, :], (values[..., 1:, :] - values[..., :1, :]) / steps[..., None]


def _posterior_residuals(likelihood: Likelihood) -> Batched:
    """Their sum of squares is -2 ln of the posterior density in the parameters, but for a constant."""
    space = likelihood.problem.space

    def residuals(u: np.ndarray) -> np.ndarray:
        flat = u.reshape(-1, u.shape[-1])
        data = likelihood.residuals(space.from_unit(flat)) / np.sqrt(likelihood.temperature)
        stretch = np.sqrt(2 * space.log_stretch(flat) + 2)[:, None]
        joined = np.concatenate([data, space.prior_residuals(flat), stretch], axis=-1)
        return np.nan_to_num(joined, nan=1e100, posinf=1e100, neginf=-1e100).reshape(*u.shape[:-1], -1)

    return residuals


def polish(likelihood: Likelihood, start: np.ndarray) -> Mode:
    """The local maximum above `start`, which must obey the constraints."""
    space, residuals = likelihood.problem.space, _posterior_residuals(likelihood)
    (u,) = _descend(likelihood, start[None], precise=True)
    if not space.allowed(space.from_unit(u)):
        u = constrained_minimum(space, lambda v: np.square(residuals(v)).sum(), start)
    value, slopes = jacobian(residuals, u)
    precision = slopes @ slopes.T + UNIFORM_PRECISION * np.eye(len(u))
    # Against a bound the density falls off with the slope, which may be much faster than with the curvature.
    precision += np.diag(np.where((u < 1e-6) | (u > 1 - 1e-6), (slopes @ value) ** 2, 0))
    return Mode(u, float(likelihood.log_posterior(u[None])[0]), np.linalg.inv(precision))


def constrained_minimum(space: ParameterSpace, cost: Callable[[np.ndarray], float], start: np.ndarray) -> np.ndarray:
    """In the unit cube, from a start that obeys the constraints."""
    from scipy.optimize import minimize  # slow to import, and seldom needed

    size = abs(cost(start)) or 1.0
    # SLSQP ends within rounding of an edge, on either side, so aim a hair inside.
    hair = 1e-6 * np.abs(jacobian(lambda u: space.margins(space.from_unit(u)), start)[1]).sum(axis=0)
    found = minimize(
        lambda u: cost(u) / size,
        start,
        method="SLSQP",
        jac="3-point",
        bounds=[(0, 1)] * len(start),
        constraints={"type": "ineq", "fun": lambda u: space.margins(space.from_unit(u)) - hair},
        options={"ftol": 1e-14, "maxiter": 500},
    )
    return inside(space, np.clip(found.x, 0, 1), start)


def inside(space: ParameterSpace, u: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """`u`, moved as little as need be towards a point that obeys the constraints."""
    path = u + np.append(0, np.logspace(-12, 0, 49))[:, None] * (allowed - u)
    path[-1] = allowed
    return path[space.allowed(space.from_unit(path)).argmax()]


def _descend(likelihood: Likelihood, u: np.ndarray, precise: bool = False) -> np.ndarray:
    """Damped Gauss-Newton steps from many starts at once, until the peaks can be told apart.

    `precise` goes all the way, and through constraints, at whose edge these steps would stall.
    """
    space, residuals = likelihood.problem.space, _posterior_residuals(likelihood)
    u, damping, moving = u.copy(), np.full(len(u), 1e-6 if precise else 1e-2), np.arange(len(u))
    for _ in range(400 if precise else 40):
        value, slopes = jacobian(residuals, u[moving])
        gradient = (slopes @ value[..., None])[..., 0]
        blocked = ((u[moving] <= 0) & (gradient > 0)) | ((u[moving] >= 1) & (gradient < 0))
        slopes[blocked], gradient[blocked] = 0, 0
        curvature = slopes @ slopes.transpose(0, 2, 1)
        curvature += np.eye(u.shape[1]) * (damping[moving, None, None] * curvature + 1e-9)
        step = np.linalg.solve(curvature, gradient[..., None])[..., 0]
        trial = np.clip(u[moving] - step, 0, 1)
        gain = np.square(value).sum(axis=1) - np.square(residuals(trial)).sum(axis=1)
        better = (gain >= 0) & (precise or space.allowed(space.from_unit(trial)))
        u[moving[better]] = trial[better]
        damping[moving] = np.maximum(damping[moving] * np.where(better, 0.2, 8), 1e-9)
        moving = moving[~(better & (gain < (1e-10 if precise else 1e-3))) & (damping[moving] < 1e6)]
        if not len(moving):
            break
    return u


def find_modes(
    likelihood: Likelihood, rng: np.random.Generator, starts: int = _STARTS, known: np.ndarray | None = None
) -> list[Mode]:
    """The peaks that matter, the highest first.

    A narrow peak shows in no random sample, but its basin is wide: so climb from points of every height.
    `known` is a further start.
    """
    scan = likelihood.problem.space.draw(_SCAN * starts // _STARTS, rng)
    best = np.argsort(-likelihood.log_posterior(scan))[: starts // 4]
    further = [] if known is None else [known]
    ends = _descend(likelihood, np.vstack([*further, scan[best], scan[: starts - len(best)]]))
    heights = likelihood.log_posterior(ends)
    modes: list[Mode] = []
    for index in np.argsort(-heights):
        if heights[index] < heights.max() - _LOWEST_PEAK or len(modes) == _MOST_PEAKS:
            break
        if not any(_same_peak(likelihood, mode, ends[index]) for mode in modes):
            mode = polish(likelihood, ends[index])
            if not any(_same_peak(likelihood, known, mode.u) for known in modes):
                modes.append(mode)
    space = likelihood.problem.space
    modes.sort(key=lambda mode: space.log_stretch(mode.u) - mode.log_posterior)
    heaviest = max(mode.log_mass for mode in modes)
    return [mode for mode in modes if mode is modes[0] or mode.log_mass > heaviest - _LIGHTEST_PEAK]


def _same_peak(likelihood: Likelihood, mode: Mode, u: np.ndarray) -> bool:
    """Whether no valley lies between them."""
    heights = likelihood.log_posterior(mode.u + np.linspace(0, 1, 17)[:, None] * (u - mode.u))
    return bool(heights.min() >= min(heights[0], heights[-1]) - _VALLEY)
