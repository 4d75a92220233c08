"""Two parameters' smallest credible regions, from samples."""

import numpy as np
from contourpy import contour_generator
from matplotlib.path import Path

from prof_bayes.model.regions import peak_width

_CELLS = 120
_MOST_SAMPLES = 100_000


class Joint:
    """A kernel density estimate on a grid along the samples' principal axes, so that narrow valleys stay narrow."""

    def __init__(self, samples: np.ndarray, low: np.ndarray, high: np.ndarray, ess: float):
        samples = samples[:: -(-len(samples) // _MOST_SAMPLES)]
        self._low, self._high = low, high
        centre, scale = samples.mean(axis=0), np.maximum(samples.std(axis=0), 1e-12 * (high - low))
        turn = np.array([[1, 1], [1, -1]]) / np.sqrt(2)  # the principal axes of any two standardised variables
        turned = (samples - centre) / scale @ turn
        grids, kernels, cells = zip(*(_axis(column, min(ess, len(samples))) for column in turned.T), strict=True)
        counts = np.bincount(cells[0] * _CELLS + cells[1], minlength=_CELLS**2).reshape(_CELLS, _CELLS)
        points = np.stack(np.meshgrid(*grids, indexing="ij"), axis=-1) @ turn * scale + centre
        # Dividing by the kernel's share inside the bounds keeps the density up where it meets one.
        inside = kernels[0] @ (((low <= points) & (points <= high)).all(axis=-1) | (counts > 0)) @ kernels[1]
        density = np.where(inside > 0.1, kernels[0] @ counts @ kernels[1] / np.maximum(inside, 0.1), 0)
        self._heights = density[cells]
        self._contours = contour_generator(points[..., 0], points[..., 1], density, fill_type="ChunkCombinedCode")

    def region(self, level: float) -> Path:
        """The outline of the densest region that holds this share of the samples. It may have several parts."""
        vertices, codes, *_ = self._contours.filled(np.quantile(self._heights, 1 - level) * (1 - 1e-9), np.inf)
        return Path(np.clip(np.asarray(vertices[0]), self._low, self._high), codes[0])


def _axis(values: np.ndarray, count: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cells' centres, the smoothing matrix, and each sample's cell."""
    ordered = np.sort(values)
    bandwidth = max(1.3 * peak_width(ordered) * count ** (-1 / 6), np.ptp(values) / _CELLS, 1e-9)
    grid, cell = np.linspace(ordered[0] - 3 * bandwidth, ordered[-1] + 3 * bandwidth, _CELLS, retstep=True)
    kernel = np.exp(-0.5 * ((grid[:, None] - grid) / bandwidth) ** 2)
    return grid, kernel / kernel[_CELLS // 2].sum(), np.rint((values - grid[0]) / cell).astype(int)
