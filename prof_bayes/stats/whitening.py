"""From residuals to independent unit errors: weights, and correlations within a histogram."""

import numpy as np

from prof_bayes.errors import InputError
from prof_bayes.model.observations import Observations

# Under `published`, of an error with no independent part. At 1, bins without MC error could not change shape.
TOTAL_CORRELATION = 0.99


class Whitening:
    """Multiplies by M^(-1/2), where M = D C D and D = diag(σ/√v), histogram by histogram."""

    def __init__(self, data: Observations, sigma: np.ndarray, v: np.ndarray, correlation: float | str = 0.0):
        self.sigma, self.v = sigma, v
        self._scale = np.sqrt(v) / sigma
        self._blocks: list[tuple[slice, np.ndarray, np.ndarray]] = []
        for path, rows in data.bins.histograms.items() if correlation else ():
            shifts = data.systematics[rows] / sigma[rows, None]
            if isinstance(correlation, str):
                all_shared = np.square(data.systematics[rows]).sum(axis=1) > (1 - 1e-6) * data.error[rows] ** 2
                shifts[all_shared] *= np.sqrt(TOTAL_CORRELATION)
                matrix = shifts @ shifts.T
            else:
                size = np.linalg.norm(shifts, axis=1)
                matrix = correlation * np.outer(size, size)
            np.fill_diagonal(matrix, 1)
            if np.linalg.eigvalsh(matrix)[0] < 1e-10:
                raise InputError(f"{path} is fully correlated, with no independent error left: use a lower R")
            root = np.linalg.cholesky(matrix)
            self._blocks.append((rows, root, np.linalg.inv(root)))

    def __call__(self, residuals: np.ndarray) -> np.ndarray:
        """(..., bins) -> (..., bins)."""
        white = residuals * self._scale
        for rows, _, inverse in self._blocks:
            white[..., rows] = white[..., rows] @ inverse.T
        return white

    def colour(self, white: np.ndarray) -> np.ndarray:
        """The inverse: residuals with these errors, from independent unit ones."""
        mixed = white.copy()
        for rows, root, _ in self._blocks:
            mixed[..., rows] = white[..., rows] @ root.T
        return mixed / self._scale

    def log_norm(self) -> float:
        """Σ v ln(2πσ²) + ln det C."""
        log_det = sum(2 * np.log(np.diag(root)).sum() for _, root, _ in self._blocks)
        return float(self.v @ np.log(2 * np.pi * self.sigma**2) + log_det)

    def stated_spread(self, vectors: np.ndarray) -> np.ndarray:
        """S (n, bins), where SSᵀ is the covariance of `vectors` @ (whitened residuals) if σ and C are the truth."""
        spread = vectors * np.sqrt(self.v)
        for rows, root, inverse in self._blocks:
            spread[:, rows] = (vectors[:, rows] @ inverse * np.sqrt(self.v[rows])) @ root
        return spread
