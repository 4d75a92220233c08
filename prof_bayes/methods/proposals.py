"""Proposals that do not depend on where a walker is. They carry it across valleys and between modes."""

from collections.abc import Sequence

import numpy as np

Component = tuple[float, np.ndarray, np.ndarray]


def fitted(points: np.ndarray, weight: float = 1.0) -> Component:
    return weight, points.mean(axis=0), np.atleast_2d(np.cov(points.T))


def covariance_root(covariance: np.ndarray) -> np.ndarray:
    """Cholesky's, with enough on the diagonal to survive rounding."""
    return np.linalg.cholesky(covariance + np.diag(1e-10 * np.diag(covariance) + 1e-32))


class Mixture:
    """Student's t distributions with (weight, centre, scale matrix) each."""

    def __init__(self, components: Sequence[Component], degrees: float):
        weights, centres, covariances = zip(*components, strict=True)
        self._weights, self._centres, self._degrees = np.divide(weights, sum(weights)), np.array(centres), degrees
        self._roots = np.array([covariance_root(covariance).T for covariance in covariances])
        self._inverses = np.linalg.inv(self._roots)
        self._log_heights = (np.log(self._weights) - np.log(self._roots.diagonal(0, 1, 2)).sum(axis=1))[:, None]

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        points = rng.standard_normal((count, self._centres.shape[1]))
        points /= np.sqrt(rng.chisquare(self._degrees, (count, 1)) / self._degrees)
        chosen = rng.choice(len(self._weights), count, p=self._weights)
        for index, (centre, root) in enumerate(zip(self._centres, self._roots, strict=True)):
            points[chosen == index] = centre + points[chosen == index] @ root
        return points

    def log_density(self, points: np.ndarray) -> np.ndarray:
        """But for a constant."""
        white = (points - self._centres[:, None]) @ self._inverses
        tails = np.log1p(np.einsum("kni,kni->kn", white, white) / self._degrees)
        return np.logaddexp.reduce(self._log_heights - (self._degrees + points.shape[1]) / 2 * tails)
