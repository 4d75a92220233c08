"""Gaussian processes on the principal components of the bins, from runs of unequal size."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

_SIGNAL_TO_NOISE = np.logspace(-3, 11, 43)
_LENGTH_LIMITS = (np.log(0.1), np.log(30.0))


def _matern(a: np.ndarray, b: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    r = np.sqrt(5) * cdist(a / lengths, b / lengths)
    return (1 + r + r * r / 3) * np.exp(-r)


def _fit_components(
    points: np.ndarray, root_sizes: np.ndarray, components: np.ndarray, lengths: np.ndarray
) -> tuple[float, np.ndarray]:
    """-2 ln(marginal likelihood) and the kernel weights, each component with its own signal and noise."""
    spectrum, basis = np.linalg.eigh(_matern(points, points, lengths) * np.outer(root_sizes, root_sizes))
    rotated = basis.T @ components
    variances = 1 + np.outer(_SIGNAL_TO_NOISE, spectrum.clip(min=0))
    costs = len(points) * np.log((1 / variances) @ rotated**2) + np.log(variances).sum(axis=1, keepdims=True)
    best = costs.argmin(axis=0)
    weights = root_sizes[:, None] * (basis @ (rotated / variances[best].T)) * _SIGNAL_TO_NOISE[best]
    return float(costs.min(axis=0).sum()), weights


@dataclass(frozen=True, eq=False)
class Emulator:
    """Every bin's expectation at points of the unit cube.

    The bins move together, so a few components carry the response and the rest, being noise, are shrunk
    away. All share one Matérn 5/2 kernel with a length for each parameter.
    """

    points: np.ndarray
    lengths: np.ndarray
    mean: np.ndarray
    weights: np.ndarray

    @classmethod
    def fit(cls, points: np.ndarray, values: np.ndarray, events: np.ndarray, noise: np.ndarray) -> Self:
        """`values` is (runs, bins), and `noise` is each bin's MC error in a run of any one size."""
        root_sizes = np.sqrt(events / events.mean())
        mean = np.average(values, axis=0, weights=events)
        unit = np.where(noise > 0, noise, values.std(axis=0) + np.finfo(float).tiny)
        left, strengths, directions = np.linalg.svd(root_sizes[:, None] * (values - mean) / unit, full_matrices=False)
        kept = strengths > 1e-10 * strengths[0]
        components, directions = (left * strengths)[:, kept], directions[kept]
        leading = components[:, : 2 * points.shape[1]]
        lengths = np.exp(
            minimize(
                lambda logs: _fit_components(points, root_sizes, leading, np.exp(logs))[0] / len(points),
                np.zeros(points.shape[1]),
                method="L-BFGS-B",
                bounds=[_LENGTH_LIMITS] * points.shape[1],
                options={"maxiter": 12, "eps": 1e-3},
            ).x
        )
        weights = _fit_components(points, root_sizes, components, lengths)[1]
        return cls(points, lengths, mean, weights @ directions * unit)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """(points, parameters) -> (points, bins)."""
        return self.mean + _matern(points, self.points, self.lengths) @ self.weights
