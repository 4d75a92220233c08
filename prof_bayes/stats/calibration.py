"""How wide the posterior must be, judged by how the observables disagree and by the noise in the runs.

Everything is in the unit cube of the free parameters. docs/statistics.md derives it.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from prof_bayes.formats.paths import analysis_of
from prof_bayes.model.surrogate import Noise
from prof_bayes.stats.likelihood import Likelihood
from prof_bayes.stats.matrices import inverse_root, pseudo_inverse
from prof_bayes.stats.modes import UNIFORM_PRECISION, jacobian

# Leaving out all but a tenth of a group keeps the shift finite where it alone fixes a parameter.
_LEFT_OUT = 0.9
_FEW_GROUPS = 5
_BOX_PRECISION = 2.0
_MOST_NOISE = 0.5


class Linearisation:
    """The fit near a point: whitened slopes J (free, bins), H = JJᵀ, and residuals ρ that J cannot absorb."""

    def __init__(self, likelihood: Likelihood, u: np.ndarray):
        self.likelihood, self.u = likelihood, u
        space = likelihood.problem.space
        residuals, self.slopes = jacobian(lambda v: likelihood.residuals.by_bin(space.from_unit(v)), u)
        self.curvature = self.slopes @ self.slopes.T
        self.residuals = residuals - self.slopes.T @ (pseudo_inverse(self.curvature) @ (self.slopes @ residuals))

    def groups(self, by: str) -> Mapping[str, slice | np.ndarray]:
        histograms = self.likelihood.problem.data.bins.histograms
        return histograms if by == "histogram" else analysis_rows(histograms)

    def shifts(self, by: str) -> tuple[np.ndarray, np.ndarray]:
        """How the best fit moves on leaving out each group, and that group's share of H: (groups, ...)."""
        groups = self.groups(by).values()
        shares = np.array([self.slopes[:, rows] @ self.slopes[:, rows].T for rows in groups])
        forces = np.array([self.slopes[:, rows] @ self.residuals[rows] for rows in groups])
        return (pseudo_inverse(self.curvature - _LEFT_OUT * shares) @ forces[..., None])[..., 0], shares

    def sole_sources(self) -> dict[str, str]:
        """Parameters that one histogram fixes nearly alone, so that no other can check it."""
        paths, names = list(self.groups("histogram")), self.likelihood.problem.space.free_names
        floor = UNIFORM_PRECISION * np.eye(len(names)) + 1e-12 * np.diag(np.diag(self.curvature))
        without = np.linalg.inv(self.curvature - self.shifts("histogram")[1] + floor).diagonal(0, 1, 2)
        growth = without / np.diag(np.linalg.inv(self.curvature + floor))
        return {name: paths[column.argmax()] for name, column in zip(names, growth.T, strict=True) if column.max() > 10}


def analysis_rows(histograms: dict[str, slice]) -> dict[str, np.ndarray]:
    rows: dict[str, list[int]] = {}
    for path, span in histograms.items():
        rows.setdefault(analysis_of(path), []).extend(range(span.start, span.stop))
    return {analysis: np.array(found) for analysis, found in rows.items()}


@dataclass(frozen=True, eq=False)
class Calibration:
    """Sample at `temperature`, then move each sample by `shift` and by a draw from N(0, `spread`).

    `covariance` is what that gives for a Gaussian posterior. `noise_source` is None if the runs' noise is unknown.
    """

    temperature: float
    spread: np.ndarray
    shift: np.ndarray
    covariance: np.ndarray
    noise_source: str | None
    average_temperature: float


def calibrate(fit: Linearisation, temperature: float | None = None) -> Calibration:
    """With stated errors, or a `temperature` given, nothing is estimated."""
    problem, curvature = fit.likelihood.problem, fit.curvature
    index, mean, sigma = problem.space.normal
    prior, pull = np.zeros((2, len(curvature)))
    prior[index], pull[index] = sigma**-2.0, (fit.u[index] - mean) / sigma**2
    spread, shift, noise = np.zeros_like(curvature), np.zeros_like(pull), None
    average = temperature or 1.0
    if temperature is None and problem.errors.calibrated:
        stated = fit.likelihood.whiten.stated_covariance(fit.slopes)
        temperature, average, inflation = _temperature(fit, stated)
        noise = problem.model.noise_at(problem.space.from_unit(fit.u))
        force = inflation * stated + (0 if noise is None else _run_force(fit, noise))
        # The likelihood should have the covariance H⁺·force·H⁺. Priors hold back part of that; without a weak
        # one standing for the box, a direction that the data leave free would smear all the others.
        response, held = curvature @ pseudo_inverse(force), np.diag(prior + _BOX_PRECISION)
        after = np.linalg.inv(response @ curvature + held)
        spread = after - np.linalg.inv(curvature / temperature + held)
        spread = (spread + spread.T) / 2 if np.abs(spread).max() > 1e-7 * np.abs(after).max() else 0 * spread
        shift = after @ (temperature * response @ pull - pull)
    temperature = temperature or 1.0
    sampled = np.linalg.inv(curvature / temperature + np.diag(np.maximum(prior, UNIFORM_PRECISION)))
    source = None if noise is None else noise.source
    return Calibration(temperature, spread, shift, sampled + spread, source, average)


def _temperature(fit: Linearisation, stated: np.ndarray) -> tuple[float, float, float]:
    """T for the sampler, T averaged over directions, and τ, by which the stated errors' covariance grows.

    The target is τ·H⁺(JᵀSJ)H⁺. With equal weights that is τ·H⁺, and T = τ. Otherwise the sampler gets the
    T of the narrowest direction, and the others are widened afterwards.
    """
    root = inverse_root(fit.curvature)
    root = root[:, root.any(axis=0)]
    if not root.size:
        return 1.0, 1.0, 1.0
    ratios = np.linalg.eigvalsh(root.T @ stated @ root)
    shifts, _ = fit.shifts(fit.likelihood.problem.errors.group_by)
    forces = shifts @ fit.curvature @ root
    inflation = max(1.0, np.trace(pseudo_inverse(root.T @ stated @ root) @ forces.T @ forces) / len(ratios))
    if len(shifts) < _FEW_GROUPS:
        inflation = max(inflation, fit.residuals @ fit.residuals / len(shifts) / ratios.mean())
    return float(inflation * max(ratios[0], 1e-9 * ratios[-1])), float(inflation * ratios.mean()), float(inflation)


def _run_force(fit: Linearisation, noise: Noise) -> np.ndarray:
    """The covariance of Jᵀe, for the error e that the runs' noise leaves in the surrogate."""
    problem = fit.likelihood.problem
    factors = problem.data.norm_factors(problem.model.values(problem.space.from_unit(fit.u)))
    white = fit.likelihood.whiten(noise.residuals * factors)
    forces = white @ fit.slopes.T
    basis, slopes = jacobian(lambda u: noise.leverage(problem.space.from_unit(u)), fit.u)
    # The 1 allows for misfit, which does not average away.
    covariance = (1 + basis @ basis) * forces.T @ forces
    if not noise.pulls:
        return covariance
    # Noise adds to χ² in proportion to the leverage, whose slope pushes the best fit to the centre.
    size = np.square(white).sum()
    pull = size * slopes @ basis
    # Noisy slopes also make H look larger than it is, so every force moves the fit further than H says.
    root = inverse_root(fit.curvature)
    shares, axes = np.linalg.eigh(root.T @ (size * slopes @ slopes.T) @ root)
    lever = fit.curvature @ root @ (axes / (1 - np.minimum(shares, _MOST_NOISE))) @ axes.T @ root.T
    return lever @ (covariance + np.outer(pull, pull)) @ lever.T
