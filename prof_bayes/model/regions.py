"""One parameter's marginal density, its mode and its smallest credible regions."""

import numpy as np

_MAX_CELLS = 8192
_CENTRAL_30 = 0.77064  # the width, in σ, of a Gaussian's central 30%


def _peak_width(ordered: np.ndarray) -> float:
    """The σ of sorted samples, or about that of one peak: the shortest 30% is blind to how far apart peaks are."""
    step = max(1, int(0.3 * len(ordered)))
    return float(min(ordered.std(), 1.3 * (ordered[step:] - ordered[:-step]).min() / _CENTRAL_30))


class Marginal:
    """A kernel density estimate, reflected at the bounds. Wiggles that sampling noise explains are ironed out."""

    def __init__(self, samples: np.ndarray, low: float, high: float, ess: float | None = None):
        self._samples = ordered = np.sort(samples)
        count = min(ess or len(samples), len(samples))
        extent = max(ordered[-1] - ordered[0], 1e-13 * max(abs(low), abs(high)))
        bandwidth = max(1.2 * _peak_width(ordered) * count**-0.2, 4 * extent / _MAX_CELLS)
        self._ends = max(low, ordered[0] - 4 * bandwidth), min(high, ordered[-1] + 4 * bandwidth)
        cells = int(np.clip(8 * (self._ends[1] - self._ends[0]) / bandwidth, 16, _MAX_CELLS))
        cell = (self._ends[1] - self._ends[0]) / cells
        counts = np.bincount(np.clip((ordered - self._ends[0]) / cell, 0, cells - 1).astype(int), minlength=cells)
        reach = int(4 * bandwidth / cell) + 1
        kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) * cell / bandwidth) ** 2)
        smooth = np.convolve(np.pad(counts, reach, "symmetric"), kernel / kernel.sum(), "valid")
        self.x = self._ends[0] + (np.arange(cells) + 0.5) * cell
        self.density = smooth / (len(ordered) * cell)
        # The square root of such an estimate has the same noise everywhere.
        noise = 0.5 / np.sqrt(2 * np.sqrt(np.pi) * count * bandwidth)
        self.peaks = _significant_peaks(np.sqrt(self.density), 6 * noise)

    @property
    def mode(self) -> float:
        top = int(self.density.argmax())
        return float({0: self._ends[0], len(self.x) - 1: self._ends[1]}.get(top, self.x[top]))

    def region(self, level: float) -> list[list[float]]:
        """The intervals of highest density that hold this share of the samples."""
        height = self._ironed()
        threshold = np.quantile(np.interp(self._samples, self.x, height), 1 - level)
        above = np.concatenate([[False], height >= threshold, [False]])
        ends = []
        for index in np.flatnonzero(np.diff(above)):
            if index in (0, len(self.x)):
                ends.append(self._ends[int(index > 0)])
            else:
                share = (threshold - height[index - 1]) / (height[index] - height[index - 1])
                ends.append(self.x[index - 1] + share * (self.x[1] - self.x[0]))
        return np.reshape(ends, (-1, 2)).tolist()

    def _ironed(self) -> np.ndarray:
        """The density, made to fall steadily on both sides of each significant peak."""
        height = self.density.copy()
        pairs = zip(self.peaks, self.peaks[1:], strict=False)
        valleys = [0, *(a + int(height[a:b].argmin()) for a, b in pairs), len(height)]
        for start, peak, stop in zip(valleys, self.peaks, valleys[1:], strict=False):
            height[start : peak + 1] = np.sort(height[start : peak + 1])
            height[peak:stop] = np.sort(height[peak:stop])[::-1]
        return height


def _significant_peaks(height: np.ndarray, depth: float) -> list[int]:
    """The local maxima that a valley of at least `depth` parts from every higher one."""
    padded = np.concatenate([[-1], height, [-1]])
    candidates = np.flatnonzero((height > padded[:-2]) & (height >= padded[2:]))
    peaks: list[int] = []
    for index in candidates[np.argsort(-height[candidates])]:
        if all(height[index] - height[min(index, p) : max(index, p) + 1].min() > depth for p in peaks):
            peaks.append(int(index))
    return sorted(peaks)
