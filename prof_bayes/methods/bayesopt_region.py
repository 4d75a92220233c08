"""The part of the unit cube still worth searching, held as a cloud of points that fills it evenly."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import differential_evolution
from scipy.spatial.distance import cdist

Cost = Callable[[np.ndarray], np.ndarray]
"""(points, parameters) -> (points,), infinite where a point is not allowed."""

_MOST_HALVINGS_PER_PARAMETER = 4
_STEPS_PER_HALVING = 6


@dataclass(frozen=True, eq=False)
class Region:
    """A cloud can follow a curved valley, which a box or an ellipsoid cannot."""

    cloud: np.ndarray

    @cached_property
    def _whitening(self) -> np.ndarray:
        dimension = self.cloud.shape[1]
        covariance = np.atleast_2d(np.cov(self.cloud.T)) + 1e-12 * np.eye(dimension)
        return np.linalg.inv(np.linalg.cholesky(covariance * (dimension + 2))).T

    def radius(self, points: np.ndarray) -> np.ndarray:
        """0 at the centre, and 1 on the ellipsoid with the cloud's covariance."""
        return np.linalg.norm((points - self.cloud.mean(axis=0)) @ self._whitening, axis=-1)

    def spread(self, count: int) -> np.ndarray:
        """Points of the cloud, each as far as can be from those before it."""
        whitened = self.cloud[: max(4 * count, 64)] @ self._whitening
        distances, chosen = cdist(whitened, whitened), [0]
        while len(chosen) < count:
            chosen.append(int(distances[chosen].min(axis=0).argmax()))
        return self.cloud[chosen]

    def lowest(self, cost: Cost, rng: np.random.Generator, generations: int = 300) -> np.ndarray:
        """The point of least cost, sought from the best of the cloud."""
        dimension = self.cloud.shape[1]
        start = self.cloud[np.argsort(cost(self.cloud))[: max(10 * dimension, 40)]]
        return differential_evolution(
            lambda columns: cost(columns.T),
            [(0, 1)] * dimension,
            init=start,
            vectorized=True,
            updating="deferred",
            recombination=0.9,
            polish=False,
            maxiter=generations,
            tol=1e-6,
            rng=rng,
        ).x

    def below(self, cost: Cost, level: float, rng: np.random.Generator) -> "Region":
        """Where the cost is under `level`, by halving the cloud and refilling it (subset simulation)."""
        cloud, costs = self.cloud, cost(self.cloud)
        for _ in range(_MOST_HALVINGS_PER_PARAMETER * cloud.shape[1]):
            limit = max(level, np.median(costs))
            survivors = rng.permutation(np.resize(rng.permutation(np.flatnonzero(costs <= limit)), len(cloud)))
            cloud, costs = cloud[survivors], costs[survivors]
            for _ in range(_STEPS_PER_HALVING * (4 if limit == level else 1)):
                stride = rng.uniform(0, 1.5, (len(cloud), 1)) / np.sqrt(cloud.shape[1])
                trial = cloud + stride * (rng.permutation(cloud) - rng.permutation(cloud))
                trial_costs = cost(trial)
                accepted = trial_costs <= limit
                cloud[accepted], costs[accepted] = trial[accepted], trial_costs[accepted]
            if limit == level:
                break
        return Region(cloud)
