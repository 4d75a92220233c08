"""A mixture of Student's t distributions: its density, its draws, and steps that leave it unchanged."""

from math import lgamma, log, pi

import numpy as np

from prof_bayes.sampling.weights import covariance_root, log_sum, normalised

_MANY_COMPONENTS = 10
_BATCH_NUMBERS = 1 << 16


class Mixture:
    """From `shares` (components,), `centres` (components, dimension) and a scale matrix for each."""

    def __init__(self, shares: np.ndarray, centres: np.ndarray, covariances: np.ndarray):
        self.shares = shares / shares.sum()
        self.centres = centres
        self.covariances = covariances
        self.dimension = dimension = centres.shape[1]
        # Tails heavier than a Gaussian's, at about the same small cost in any dimension. Many components
        # trace a valley, and need still heavier ones to reach past its known ends.
        self._degrees = degrees = 3 + dimension / 2 if len(shares) > _MANY_COMPONENTS else 2 + 1.5 * dimension
        self._roots = covariance_root(covariances).transpose(0, 2, 1)
        self._inverse_roots = np.linalg.inv(self._roots)
        self._white_centres = centres[:, None] @ self._inverse_roots
        log_norm = lgamma((degrees + dimension) / 2) - lgamma(degrees / 2) - dimension / 2 * log(degrees * pi)
        self._log_heights = np.log(self.shares) + log_norm - np.log(self._roots.diagonal(0, 1, 2)).sum(axis=1)

    def __len__(self) -> int:
        return len(self.shares)

    def _distances(self, points: np.ndarray) -> np.ndarray:
        """(components, points): squared distances from each centre, in units of its scale."""
        distances = np.empty((len(self), len(points)))
        batch = max(64, _BATCH_NUMBERS // self.centres.size)
        for start in range(0, len(points), batch):
            white = points[start : start + batch] @ self._inverse_roots
            white -= self._white_centres
            distances[:, start : start + batch] = np.einsum("kni,kni->kn", white, white)
        return distances

    def _log_terms_at(self, distances: np.ndarray) -> np.ndarray:
        return self._log_heights[:, None] - (self._degrees + self.dimension) / 2 * np.log1p(distances / self._degrees)

    def log_terms(self, points: np.ndarray) -> np.ndarray:
        """(components, points): ln of each component's part of the density."""
        return self._log_terms_at(self._distances(points))

    def log_density(self, points: np.ndarray) -> np.ndarray:
        """(points,), normalised."""
        return log_sum(self.log_terms(points))

    def _noise(self, components: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A Gaussian vector with the scale matrix of each of `components`."""
        noise = rng.standard_normal((len(components), self.dimension))
        for component in np.flatnonzero(np.bincount(components)):
            own = np.flatnonzero(components == component)
            noise[own] = noise[own] @ self._roots[component]
        return noise

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """(count, dimension), independent."""
        components = np.searchsorted(np.cumsum(self.shares)[:-1], rng.random(count))
        scales = np.sqrt(self._degrees / rng.chisquare(self._degrees, count))
        return self.centres[components] + scales[:, None] * self._noise(components, rng)

    def step(self, points: np.ndarray, strides: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A move of each point that is in detailed balance with the mixture. `strides` (points,) are in (0, 1].

        A t distribution is a Gaussian of random scale. Given the point, draw its component and that scale, and
        make a Crank-Nicolson step in that Gaussian: x → √(1 - s²) x + s ξ, about its centre.
        """
        distances = self._distances(points)
        odds = normalised(self._log_terms_at(distances))
        components = (np.cumsum(odds, axis=0)[:-1] < rng.random(len(points))).sum(axis=0)
        distance = distances[components, np.arange(len(points))]
        scales = np.sqrt((self._degrees + distance) / rng.chisquare(self._degrees + self.dimension, len(points)))
        centres = self.centres[components]
        kept = np.sqrt(1 - strides**2)[:, None] * (points - centres)
        return centres + kept + (strides * scales)[:, None] * self._noise(components, rng)
