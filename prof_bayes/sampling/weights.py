"""Arithmetic on weighted points."""

import numpy as np


def log_sum(log_values: np.ndarray) -> np.ndarray:
    """ln Σ exp over the first axis, without overflow. At least one value must be finite."""
    top = log_values.max(axis=0)
    return top + np.log(np.exp(log_values - top).sum(axis=0))


def normalised(log_weights: np.ndarray) -> np.ndarray:
    """Weights that sum to 1 over the first axis."""
    weights = np.exp(log_weights - log_weights.max(axis=0))
    return weights / weights.sum(axis=0)


def evenness(log_weights: np.ndarray) -> float:
    """Kish's effective number of points, (Σw)² / Σw², as a share of their number."""
    if not np.isfinite(log_weights).any():
        return 0.0
    return float(1 / np.square(normalised(log_weights)).sum() / len(log_weights))


def resample(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Sorted indices, each as often as its weight says, to within one (systematic resampling)."""
    edges = np.cumsum(weights)
    return np.searchsorted(edges, edges[-1] * (np.arange(count) + rng.random()) / count)


def moments(points: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean (dimension,) and covariance (dimension, dimension) of (points, dimension)."""
    shares = weights / weights.sum()
    mean = shares @ points
    scaled = (points - mean) * np.sqrt(shares)[:, None]
    return mean, scaled.T @ scaled


def covariance_root(covariance: np.ndarray) -> np.ndarray:
    """Cholesky's, of one matrix or a stack, with enough on the diagonal to survive rounding."""
    return np.linalg.cholesky(covariance + np.eye(covariance.shape[-1]) * (1e-12 * covariance + 1e-32))
