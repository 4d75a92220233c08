"""Stretch the coordinates that a wall cuts off, so that their marginals become nearly Gaussian."""

from dataclasses import dataclass, field
from functools import cached_property
from math import erf, sqrt
from typing import Self

import numpy as np

from prof_bayes.sampling.weights import covariance_root, moments

_SCORES = np.linspace(-2.75, 2.75, 45)
_PROBABILITIES = np.array([(1 + erf(score / sqrt(2))) / 2 for score in _SCORES])
# The quantile functions of a uniform, a Gaussian and two exponentials. A Gaussian cut by walls lies between them.
_SHAPES = np.column_stack([_PROBABILITIES, _SCORES, np.log(_PROBABILITIES), -np.log(1 - _PROBABILITIES)])
_NEAR_WALL = 2.5  # standard deviations from the mean


def _smooth_quantiles(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """At _PROBABILITIES, as a sum of _SHAPES. Those that would enter negatively are left out, so that it rises."""
    order = np.argsort(values)
    quantiles = np.interp(_PROBABILITIES * counts.sum(), np.cumsum(counts[order]), values[order])
    shapes = _SHAPES - _SHAPES.mean(axis=0)
    while True:
        amounts = np.linalg.solve(shapes.T @ shapes, quantiles @ shapes)
        if (amounts >= 0).all():
            return quantiles.mean() + shapes @ amounts
        shapes = np.delete(shapes, amounts.argmin(), axis=1)


def _log_spreads(u: np.ndarray, z: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """For each axis i, ln of σ(zᵢ) over σ(uᵢ), both given all the other coordinates of u."""
    dimension = u.shape[1]
    covariance = moments(np.hstack([u, z]), counts)[1]
    inverse_root = np.linalg.inv(covariance_root(covariance[:dimension, :dimension]))
    precision = inverse_root.T @ inverse_root
    cross = covariance[:dimension, dimension:]
    coefficients = precision @ cross
    given_all = covariance.diagonal()[dimension:] - (cross * coefficients).sum(axis=0)
    return np.log(np.maximum(given_all, 0) * precision.diagonal() + coefficients.diagonal() ** 2 + 1e-300) / 2


@dataclass(frozen=True, eq=False)
class Warp:
    """On each of `axes`, a broken line takes its `quantiles` (axes, knots) to a Gaussian's, and goes on straight."""

    axes: np.ndarray = field(default_factory=lambda: np.zeros(0, dtype=int))
    quantiles: np.ndarray = field(default_factory=lambda: np.zeros((0, len(_SCORES))))

    @classmethod
    def fit(cls, u: np.ndarray, counts: np.ndarray, clusters: np.ndarray) -> Self:
        """Warping also bends a valley, so it is kept only where Gaussians then fit the points' `clusters` better."""
        mean, covariance = moments(u, counts)
        axes = np.flatnonzero(np.minimum(mean, 1 - mean) < _NEAR_WALL * np.sqrt(covariance.diagonal()))
        if not len(axes):
            return cls()
        quantiles = np.array([_smooth_quantiles(u[:, axis], counts) for axis in axes])
        rising = (np.diff(quantiles) > 0).all(axis=1)
        trial = cls(axes[rising], quantiles[rising])
        z, log_slopes = trial._forward(u)
        gains = np.zeros(len(trial.axes))
        for cluster in np.flatnonzero(np.bincount(clusters) > 3 * u.shape[1]):
            own = clusters == cluster
            spreads = _log_spreads(u[own], z[own], counts[own])[trial.axes]
            gains += log_slopes[:, own] @ counts[own] - counts[own].sum() * spreads
        worthwhile = gains > _SHAPES.shape[1]
        return cls(trial.axes[worthwhile], trial.quantiles[worthwhile])

    @cached_property
    def _slopes(self) -> np.ndarray:
        """(axes, pieces): dz/du."""
        return np.diff(_SCORES) / np.diff(self.quantiles)

    def _forward(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        z, log_slopes = u.copy(), np.empty((len(self.axes), len(u)))
        for row, (axis, knots) in enumerate(zip(self.axes, self.quantiles, strict=True)):
            piece = knots[1:-1].searchsorted(u[:, axis])
            log_slopes[row] = slope = self._slopes[row][piece]
            z[:, axis] = _SCORES[piece] + slope * (u[:, axis] - knots[piece])
        return z, np.log(log_slopes, out=log_slopes)

    def forward(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """z (points, dimension), and ln |dz/du| (points,)."""
        z, log_slopes = self._forward(u)
        return z, log_slopes.sum(axis=0)

    def backward(self, z: np.ndarray) -> np.ndarray:
        """u (points, dimension)."""
        u, scores, rows = z.copy(), z[:, self.axes], np.arange(len(self.axes))
        piece = np.clip((scores - _SCORES[0]) / (_SCORES[1] - _SCORES[0]), 0, len(_SCORES) - 2).astype(int)
        u[:, self.axes] = self.quantiles[rows, piece] + (scores - _SCORES[piece]) / self._slopes[rows, piece]
        return u
