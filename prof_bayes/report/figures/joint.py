"""Two parameters' smallest credible regions, from samples."""

import numpy as np
from contourpy import contour_generator
from matplotlib.path import Path

CELLS = 120  # along each axis
_MOST_SAMPLES = 100_000
_CLOSE = 0.25  # the share of pairs of samples that count as neighbours


class Joint:
    """A kernel density estimate whose kernel has a peak's own shape, so that narrow valleys stay narrow."""

    def __init__(self, samples: np.ndarray, low: np.ndarray, high: np.ndarray, ess: float, size: int = CELLS):
        samples = samples[:: -(-len(samples) // _MOST_SAMPLES)]
        self._low, self._high = low, high
        centre, scale = samples.mean(axis=0), np.maximum(samples.std(axis=0), 1e-12 * (high - low))
        sizes, axes = np.linalg.eigh(_peak_covariance((samples - centre) / scale))
        root = (axes * np.sqrt(sizes)).T * scale
        white, bandwidth = (samples - centre) @ np.linalg.inv(root), 1.2 * min(ess, len(samples)) ** (-1 / 6)
        grids, kernels, cells = zip(*(_axis(column, bandwidth, size) for column in white.T), strict=True)
        counts = np.bincount(cells[0] * size + cells[1], minlength=size**2).reshape(size, size)
        points = np.stack(np.meshgrid(*grids, indexing="ij"), axis=-1) @ root + centre
        # Dividing by the kernel's share inside the bounds keeps the density up where it meets one.
        inside = kernels[0] @ (((low <= points) & (points <= high)).all(axis=-1) | (counts > 0)) @ kernels[1]
        density = np.where(inside > 0.1, kernels[0] @ counts @ kernels[1] / np.maximum(inside, 0.1), 0)
        self._heights = density[cells]
        self._contours = contour_generator(points[..., 0], points[..., 1], density, fill_type="ChunkCombinedCode")

    def region(self, level: float) -> Path:
        """The outline of the densest region that holds this share of the samples. It may have several parts."""
        vertices, codes, *_ = self._contours.filled(np.quantile(self._heights, 1 - level) * (1 - 1e-9), np.inf)
        return Path(np.clip(np.asarray(vertices[0]), self._low, self._high), codes[0])


def _peak_covariance(standard: np.ndarray) -> np.ndarray:
    """The covariance of a Gaussian, or about that of one peak among several: it comes from close pairs only."""
    first, second = np.random.default_rng(0).integers(len(standard), size=(2, 8000))
    steps, floor = (standard[first] - standard[second]) / np.sqrt(2), 1e-9 * np.eye(2)
    covariance = steps.T @ steps / len(steps) + floor
    trimmed_variance = 1 + np.log(1 - _CLOSE) * (1 - _CLOSE) / _CLOSE
    for _ in range(4):
        distance = np.einsum("ij,ij->i", steps @ np.linalg.inv(covariance), steps)
        close = steps[distance <= np.quantile(distance, _CLOSE)]
        covariance = close.T @ close / len(close) / trimmed_variance + floor
    return covariance


def _axis(values: np.ndarray, bandwidth: float, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cells' centres, the smoothing matrix, and each sample's cell."""
    bandwidth = max(bandwidth, np.ptp(values) / size)
    grid, cell = np.linspace(values.min() - 3 * bandwidth, values.max() + 3 * bandwidth, size, retstep=True)
    kernel = np.exp(-0.5 * ((grid[:, None] - grid) / bandwidth) ** 2)
    return grid, kernel / kernel[size // 2].sum(), np.rint((values - grid[0]) / cell).astype(int)
