"""A density that is a sum of Gaussians, in the form that least-squares searches take."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from prof_bayes.sampling.density import UNIFORM_PRECISION, Density
from prof_bayes.sampling.nested import NestedRun, run_nested
from prof_bayes.sampling.weights import log_sum

_SAMPLES = 4000


@dataclass(frozen=True, eq=False)
class _Top:
    u: np.ndarray
    covariance: np.ndarray


@dataclass(frozen=True, eq=False)
class GaussianSum:
    """p(x) ∝ Σₖ exp(hₖ - |x Aₖ - bₖ|²/2).

    `log_heights` h are (terms,), `slopes` A (terms, dimension, n) and `offsets` b (terms, n). No term need be
    normalisable: walls do that.
    """

    log_heights: np.ndarray
    slopes: np.ndarray
    offsets: np.ndarray

    def substituted(self, matrix: np.ndarray, shift: np.ndarray) -> Self:
        """The same function of v, where x = v @ matrix + shift."""
        return type(self)(self.log_heights, matrix @ self.slopes, self.offsets - shift @ self.slopes)

    def _terms(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each term's residuals (terms, points, n) and logarithm (terms, points), for (points, dimension)."""
        residuals = x @ self.slopes - self.offsets[:, None]
        return residuals, self.log_heights[:, None] - np.square(residuals).sum(axis=2) / 2

    def log_density(self, x: np.ndarray) -> np.ndarray:
        """(points, dimension) -> (points,)."""
        return log_sum(self._terms(x)[1])

    def residuals(self, x: np.ndarray) -> np.ndarray:
        """(..., dimension) -> (..., m), whose squares sum to -2 ln p and a constant.

        With γₖ the share of term k at x, -2 ln p = Σ γₖ |x Aₖ - bₖ|² + 2 Σ γₖ (ln γₖ - hₖ). The second sum is
        never negative if the heights sum to 1.
        """
        own, log_terms = self._terms(x.reshape(int(np.prod(x.shape[:-1])), x.shape[-1]))
        log_shares = log_terms - log_sum(log_terms)
        log_heights = self.log_heights - log_sum(self.log_heights)
        divergence = (np.exp(log_shares) * (log_shares - log_heights[:, None])).sum(axis=0)
        weighted = own * np.exp(log_shares / 2)[..., None]
        # The 1 keeps the root smooth.
        joined = np.column_stack([*weighted, np.sqrt(1 + 2 * divergence)])
        return joined.reshape(*x.shape[:-1], joined.shape[-1])

    def sampled(self) -> NestedRun:
        """Samples of the density within the unit cube, and ln ∫ exp(-|residuals|²/2) there. They never vary."""
        dimension = self.slopes.shape[1]

        def log_inside(u: np.ndarray) -> np.ndarray:
            inside = ((u >= 0) & (u <= 1)).all(axis=1)
            return np.where(inside, -np.square(self.residuals(u)).sum(axis=1) / 2, -np.inf)

        tops = []
        for slopes, offsets in zip(self.slopes, self.offsets, strict=True):
            covariance = np.linalg.inv(slopes @ slopes.T + UNIFORM_PRECISION * np.eye(dimension))
            tops.append(_Top(np.clip(covariance @ (slopes @ offsets + UNIFORM_PRECISION / 2), 0, 1), covariance))
        density = Density(
            dimension, log_inside, lambda u: np.zeros(len(u)), lambda count, rng: rng.random((count, dimension)), tops
        )
        return run_nested(density, _SAMPLES, np.random.default_rng(0))
