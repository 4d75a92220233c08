"""Where a histogram's bins lie along a figure's horizontal axis, and what that axis is called."""

from dataclasses import dataclass, field

import numpy as np

from prof_bayes.model.bins import Bins
from prof_bayes.report.labels import Labels, drawable
from prof_bayes.report.style import literal

_LETTERS_ACROSS = 60
_FEW_POINTS = 6


@dataclass(frozen=True, eq=False)
class BinAxis:
    """`left` and `right` are (bins,). `ticks` name places where numbers would not do, and `cuts` part slices."""

    left: np.ndarray
    right: np.ndarray
    label: str
    value_label: str
    log: bool = False
    ticks: dict[float, str] = field(default_factory=dict)
    cuts: tuple[float, ...] = ()

    @property
    def centres(self) -> np.ndarray:
        """As they look on the axis."""
        return np.sqrt(self.left * self.right) if self.log else (self.left + self.right) / 2


def bin_axis(bins: Bins, labels: Labels) -> BinAxis:
    """For the bins of one histogram. Where Rivet gives no label, a plain word stands in."""
    if np.isfinite(bins.edges[:, 1]).any():
        return _sliced(bins, labels)
    left, right = _with_widths(bins.xmin, bins.xmax)
    discrete = bool((bins.xmin == bins.xmax).all())
    ticks = {}
    if labels.categories:
        named = [number for number in bins.numbers.tolist() if number < len(labels.categories)]
        ticks = {number + 1.0: drawable(labels.categories[number]) for number in named}
    elif discrete and len(bins) <= _FEW_POINTS:
        ticks = {place: f"{place:g}" for place in bins.xmin.tolist()}
    label = drawable(labels.x) or "$x$"
    log = labels.log_x and not discrete and 0 < 10 * left.min() < right.max()
    return BinAxis(left, right, label, drawable(labels.y) or "value", log, _thinned(ticks))


def _with_widths(xmin: np.ndarray, xmax: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Discrete points get the width that just fills the axis, and a bin with an open end that of the widest."""
    gaps = np.diff(np.unique(xmin))
    pad = np.where(xmin == xmax, (gaps.min() if len(gaps) else 1) / 2, 0)
    widths = xmax - xmin
    widest = widths[np.isfinite(widths)].max(initial=0) or 1
    left = np.where(np.isfinite(xmin), xmin - pad, np.where(np.isfinite(xmax), xmax, widest) - widest)
    return left, np.where(np.isfinite(xmax), xmax + pad, left + widest)


def _sliced(bins: Bins, labels: Labels) -> BinAxis:
    """Several axes: the bins of the first lie side by side, one slice of the others after another."""
    edges = bins.edges[:, ~np.isnan(bins.edges[0, :, 0])]
    slices, numbers = np.unique(edges[:, 1:].reshape(len(bins), -1), axis=0, return_inverse=True)
    places = np.argsort(np.lexsort((edges[:, 0, 0], numbers.ravel()))).astype(float)
    counts = np.bincount(numbers.ravel())
    ends = np.cumsum(counts)
    names = [", ".join(_range_text(*pair) for pair in own.reshape(-1, 2)) for own in slices]
    ticks = dict(zip((ends - counts / 2).tolist(), names, strict=True))
    label = f"slices of {drawable(labels.y) or 'the second axis'}, each along {drawable(labels.x) or 'the first'}"
    return BinAxis(places, places + 1, label, drawable(labels.z) or "value", False, _thinned(ticks), tuple(ends[:-1]))


def _range_text(low: float, high: float) -> str:
    return literal(f"{low:g}" if low == high else f"{low:g} to {high:g}").replace("-", "−")


def _thinned(ticks: dict[float, str]) -> dict[float, str]:
    """As many as fit side by side."""
    needed = sum(len(text) + 2 for text in ticks.values())
    stride = max(1, -(-needed // _LETTERS_ACROSS))
    return dict(list(ticks.items())[min(stride // 2, len(ticks) - 1) :: stride])
