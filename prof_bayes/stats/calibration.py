"""The calibrated likelihood: the covariance that the residuals really have, as far as the tune depends on it.

The whitened residuals r split into their part along the axes in which the parameters move the prediction,
which decides the tune, and the rest, which tells peaks apart. The first gets a full covariance V, and the
rest one temperature:

    −2 ln L = (Qr)ᵀ V⁻¹ (Qr) + |r − QᵀQr|² / T_rest

That is a covariance of the data, not of the parameters, so it follows peaks, valleys, bounds and priors
by Bayes' rule alone. docs/statistics.md derives V.
"""

from dataclasses import dataclass

import numpy as np

from prof_bayes.model.result import ErrorBudget
from prof_bayes.stats.disagreement import disagreement
from prof_bayes.stats.likelihood import Likelihood, Residuals
from prof_bayes.stats.linearisation import Linearisation
from prof_bayes.stats.modes import UNIFORM_PRECISION
from prof_bayes.stats.scale_factors import lever
from prof_bayes.stats.walls import allow_for_walls
from prof_bayes.stats.weighing import Weighing

# The surrogate's error changes χ² from place to place by about 3s. This many s in T_rest keep that below 1 in ln L.
_REST_PER_SCATTER = 2.0
# Of a least-squares fit's curvature, at most this share is taken to be noise.
_MOST_NOISE = 0.75
_STEP = 1e-3


@dataclass(frozen=True, eq=False)
class Calibration:
    """The `likelihood` to sample, and where its width comes from. Its temperature is V's mean over directions.

    If the fit lies on a wall, that likelihood can peak where the fit is far worse: it lets the other parameters
    roam, and they go wherever the response's curvature eases the push. The tune is then the peak of `on_walls`,
    which makes no allowance for a wall, and counts the residual that it leaves with the rest.
    """

    likelihood: Likelihood
    budget: ErrorBudget
    on_walls: Likelihood | None = None


def calibrate(weighing: Weighing, fit: Linearisation) -> Calibration:
    """`fit` is the linearisation of `weighing.likelihood` at its mode."""
    plain, fit_error = weighing.likelihood, weighing.fit_error
    whiten, axes = plain.whiten, fit.axes
    if not len(axes):
        return Calibration(plain, ErrorBudget(weighing.model_error, scale_factors=weighing.scale_factors))

    fit_share = np.square(weighing.fit_size / whiten.sigma) * (not plain.problem.errors.data_errors_only)
    fit_rows = np.zeros((0, len(fit_share))) if fit_error is None else whiten(fit_error.pattern * weighing.fit_size)
    spread = whiten.stated_spread(axes)
    data_spread = spread * np.sqrt(np.maximum(1 - fit_share, 1e-12))
    excess = disagreement(fit, data_spread, fit_rows)
    further = lever(fit, weighing.scaled_share)
    from_data = excess * further @ data_spread @ data_spread.T @ further
    covariance = from_data + further @ _from_fit(fit_rows @ axes.T, spread * np.sqrt(fit_share)) @ further
    temperature = float(np.trace(covariance)) / len(axes)
    rest = temperature + _REST_PER_SCATTER * float(np.linalg.norm(fit_rows @ fit.residuals))
    covariance = _with_noisy_slopes(covariance, weighing, fit, rest)
    walls = allow_for_walls(fit, covariance)

    misfit = 0.0
    if fit_error is not None and weighing.fit_size.any():
        squares = [np.square(spread * size / whiten.sigma).sum() for size in (fit_error.misfit, fit_error.size)]
        misfit = float(squares[0] / max(squares[1], 1e-300))
    runs_share = 1 - _variances(fit, from_data) / _variances(fit, covariance)
    budget = ErrorBudget(
        model_error=weighing.model_error,
        disagreement=excess,
        runs_share=dict(zip(plain.problem.space.free_names, runs_share.clip(0, 1).tolist(), strict=True)),
        misfit_share=misfit,
        wider_ranges=walls.wider_ranges,
        scale_factors=weighing.scale_factors,
    )
    likelihood = _reshaped(fit, walls.covariance, temperature, rest)
    if not fit.held.any():
        return Calibration(likelihood, budget)
    within = fit.within_walls
    on_walls = within @ covariance @ within + rest * (np.eye(len(axes)) - within)
    return Calibration(likelihood, budget, _reshaped(fit, on_walls, temperature, rest))


def _from_fit(pulls: np.ndarray, independent: np.ndarray) -> np.ndarray:
    """The covariance of the pulls that the surrogate's error gives, from its rows' `pulls` (rows, directions).

    It is measured from few rows, so it is enlarged as for Student's t. Directions that they may have missed
    get some of the covariance of `independent` (directions, bins) errors.
    """
    rows, directions = pulls.shape
    if not rows:
        return np.zeros((directions, directions))
    measured = pulls.T @ pulls
    floor = independent @ independent.T
    floor *= max(1, np.trace(measured) / max(np.trace(floor), 1e-300))
    return measured * (1 + (directions + 2) / rows) + floor * 2 / rows


def _with_noisy_slopes(covariance: np.ndarray, weighing: Weighing, fit: Linearisation, rest: float) -> np.ndarray:
    """Noise in the slopes looks like sensitivity. A direction made of it, as along a valley, is no better
    known than the `rest`."""
    fit_error, whiten = weighing.fit_error, weighing.likelihood.whiten
    if fit_error is None:
        return covariance
    steps = np.where(fit.u > 0.5, -_STEP, _STEP)
    points = weighing.likelihood.problem.space.from_unit(np.vstack([fit.u, fit.u + np.diag(steps)]))
    table = fit_error.covariance(points, weighing.scales * np.sqrt(whiten.v) / whiten.sigma)
    slope_noise = (table[1:, 1:] - table[1:, :1] - table[:1, 1:] + table[0, 0]) / np.outer(steps, steps)
    shares, directions = np.linalg.eigh(fit.root.T @ slope_noise @ fit.root)
    shares = shares.clip(0, 1)
    if fit_error.unshrunk:
        # Least squares adds its variance to χ², which pushes the tune to where that is least, and makes the
        # curvature look larger than it is, so that every pull moves the tune further.
        push = fit.root.T @ ((table[1:, 0] - table[0, 0]) / steps)
        further = (directions / (1 - np.minimum(shares, _MOST_NOISE))) @ directions.T
        covariance = further @ (covariance + np.outer(push, push)) @ further
    return covariance + rest * (directions * shares**4) @ directions.T


def _variances(fit: Linearisation, covariance: np.ndarray) -> np.ndarray:
    """(free,): each parameter's variance if the pulls had this covariance, with the ranges as a weak prior."""
    precision = fit.moves.T @ np.linalg.solve(covariance, fit.moves) + UNIFORM_PRECISION * np.eye(len(fit.u))
    return np.diag(np.linalg.inv(precision))


def _reshaped(fit: Linearisation, covariance: np.ndarray, temperature: float, rest: float) -> Likelihood:
    """The likelihood of this module's formula. At the mode it equals the plain one at `temperature`."""
    plain, axes = fit.likelihood, fit.axes
    sizes, directions = np.linalg.eigh(covariance)
    along = (directions * np.sqrt(temperature / np.maximum(sizes, 1e-14 * sizes.max()))) @ directions.T
    across = np.sqrt(temperature / rest)
    change = (along - across * np.eye(len(axes))) @ axes

    def whiten(residuals: np.ndarray) -> np.ndarray:
        white = plain.whiten(residuals)
        return across * white + white @ axes.T @ change

    plain_chi2 = fit.along @ fit.along + fit.residuals @ fit.residuals
    own_chi2 = np.square(along @ fit.along).sum() + across**2 * fit.residuals @ fit.residuals
    residuals = Residuals(plain.residuals.problem, whiten)
    return Likelihood(plain.problem, plain.covariance.tempered(temperature), residuals, float(plain_chi2 - own_chi2))
