"""One observable's plot: the data, each result's prediction with its bands, and their ratio."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from prof_bayes.model.observations import Observations
from prof_bayes.report.frame import Scale, draw_frame, number_text, segments
from prof_bayes.report.labels import Labels
from prof_bayes.report.sketch import LETTER_WIDTH, Shape, Sketch, Text
from prof_bayes.report.style import COLUMN_WIDTH, FAINT, INK
from prof_bayes.studies.bands import Bands

_WIDTH, _HEIGHT = 72 * COLUMN_WIDTH, 238.0
_LEFT, _RIGHT, _BOTTOM, _MIDDLE, _TOP = 45.0, _WIDTH - 9, 28.0, 84.0, 213.0
_LINE = 9.0  # of the legend


@dataclass(frozen=True, eq=False)
class Curve:
    """`heights` has the rows: the prediction, the 68% band's ends, and the 95% band's."""

    numbers: np.ndarray
    left: np.ndarray
    right: np.ndarray
    heights: np.ndarray
    colour: str

    @classmethod
    def of(cls, bands: Bands, path: str, colour: str) -> "Curve":
        bins, rows = bands.bins, bands.bins.histograms[path]
        heights = [row[rows] for row in (bands.best, bands.low68, bands.high68, bands.low95, bands.high95)]
        return cls(bins.numbers[rows], *_edges(bins.xmin[rows], bins.xmax[rows]), np.array(heights), colour)


def _edges(xmin: np.ndarray, xmax: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The points of a discrete axis get the width that just fills it."""
    gaps = np.diff(np.unique(xmin))
    pad = np.where(xmin == xmax, (gaps.min() if len(gaps) else 1) / 2, 0)
    return xmin - pad, xmax + pad


def _x_scale(curves: Sequence[Curve], labels: Labels, discrete: bool) -> Scale:
    low, high = min(curve.left.min() for curve in curves), max(curve.right.max() for curve in curves)
    scale, first = Scale(low, high, _LEFT, _RIGHT, labels.log_x and 0 < 20 * low < high and not discrete), curves[0]
    if labels.categories:
        most = max(2, int((_RIGHT - _LEFT) / (LETTER_WIDTH * 7 * max(map(len, labels.categories)) + 8)))
        named = [(n + 1.0, label) for n, label in enumerate(labels.categories) if low < n + 1 < high]
        stride = max(1, -(-len(named) // most))
        return replace(scale, named=named[stride // 2 :: stride])
    if discrete and len(first.left) <= 6:
        return replace(scale, named=[(centre, number_text(centre)) for centre in (first.left + first.right) / 2])
    return scale


def _y_scale(centres: np.ndarray, ends: np.ndarray, log: bool, headroom: float) -> Scale:
    """`headroom` is the share to keep free above, for the legend."""
    centres, ends = centres[np.isfinite(centres)], np.append(centres, ends)
    ends, positive = ends[np.isfinite(ends)], centres[centres > 0]
    if log and len(positive) and positive.max() > 30 * positive.min() and (centres < 0).mean() < 0.2:
        low, high = max(positive.min(), 1e-12 * positive.max()) / 2, ends.max()
        return Scale(low, high * (high / low) ** headroom, _MIDDLE, _TOP, log=True)
    low, high = (ends.min(), ends.max()) if len(ends) else (0, 1)
    span = max(high - low, 1e-3 * abs(high)) or 1.0
    bottom = 0 if len(positive) == len(centres) and -0.1 * span < low < 0.3 * span else low - 0.15 * span
    return Scale(bottom, high + headroom * (span + low - bottom), _MIDDLE, _TOP)


def _ratio_scale(ratios: np.ndarray) -> Scale:
    misses = np.abs(ratios[np.isfinite(ratios)] - 1)
    needed = np.quantile(misses, 0.95) if len(misses) else 0.1
    step = next((step for step in (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2) if 1.5 * step > needed), 0.5)
    named = [(1 + n * step, number_text(1 + n * step)) for n in (-1, 0, 1)]
    return Scale(1 - 1.8 * step, 1 + 1.8 * step, _BOTTOM, _MIDDLE, named=named)


def _draw_curve(sketch: Sketch, curve: Curve, heights: np.ndarray, x: Scale, y: Scale, outer_band: bool) -> None:
    """As steps, broken at gaps and where there is no number."""
    known = np.flatnonzero(np.isfinite(heights).all(axis=0))
    if not len(known):
        return
    across, up = x(np.column_stack([curve.left, curve.right])[known].ravel()), y(heights[:, known]).repeat(2, axis=1)
    breaks = 2 + 2 * np.flatnonzero(np.abs(across[2::2] - across[1:-1:2]) > 0.1)
    best, *ends = (np.split(np.column_stack([across, row]), breaks) for row in up)
    for low, high, opacity in [(ends[2], ends[3], 0.18)] * outer_band + [(ends[0], ends[1], 0.3)]:
        outlines = [np.vstack([below, above[::-1]]) for below, above in zip(low, high, strict=True)]
        sketch.shapes.append(Shape(outlines, curve.colour, opacity=opacity))
    sketch.shapes.append(Shape(best, curve.colour, width=0.8))


def _dots(x: np.ndarray | float, y: np.ndarray | float, colour: str) -> Shape:
    return Shape(segments(x, y, np.add(x, 0.1), y), colour, width=2.6, round_ends=True)


def _draw_data(sketch: Sketch, data: Observations, unit: np.ndarray | float, x: Scale, y: Scale) -> None:
    across = x(np.mean(_edges(data.bins.xmin, data.bins.xmax), axis=0))
    value, low, high = ((data.value + n * data.error) / unit for n in (0, -1, 1))
    for chosen, colour in ((data.weight > 0, INK), (data.weight <= 0, FAINT)):
        if (rows := chosen & np.isfinite(value + across)).any():
            sketch.shapes.append(Shape(segments(across, y(low), across, y(high))[rows], colour, width=0.6))
        if (rows := rows & y.holds(value)).any():
            sketch.shapes.append(_dots(across[rows], y(value)[rows], colour))


def _tops_under_legend(
    curves: Sequence[Curve], data: Observations | None, x: Scale, y: Scale, letters: int
) -> tuple[float, float]:
    """How high the plot reaches below a legend of that many letters, on the left and on the right."""
    spans = [(curve.left, curve.right, curve.heights.max(axis=0)) for curve in curves]
    spans += [] if data is None else [(data.bins.xmin, data.bins.xmax, data.value + data.error)]
    (starts, stops, heights), width = np.hstack(spans), 25 + 6.5 * LETTER_WIDTH * letters
    sides = np.array([x(starts) < _LEFT + width, x(stops) > _RIGHT - width])
    return tuple(np.where(sides, np.nan_to_num(y(heights)), 0).max(axis=1))


def _draw_legend(sketch: Sketch, entries: Sequence[tuple[str, str, bool]], on_left: bool) -> None:
    """Entries are a label, its colour, and whether it is for points."""
    start = _LEFT + 8 if on_left else _RIGHT - 20
    for line, (label, colour, points) in enumerate(entries):
        level = _TOP - 11 - _LINE * line
        if points:
            sketch.shapes.append(Shape(segments(start + 6, level - 3, start + 6, level + 3), colour, width=0.6))
            sketch.shapes.append(_dots(start + 6, level, colour))
        else:
            bar = segments(start, level, start + 12, level)
            sketch.shapes.extend([Shape(bar, colour, width=5, opacity=0.3), Shape(bar, colour, width=0.8)])
        place, align = (start + 15, 0) if on_left else (start - 3, 1)
        sketch.texts.append(Text(place, level - 2.3, label, align, size=6.5, room=_RIGHT - _LEFT - 30))


@np.errstate(divide="ignore", invalid="ignore")
def observable_sketch(
    path: str, curves: Mapping[str, Curve], data: Observations | None, labels: Labels, discrete: bool
) -> Sketch:
    """Without `data`, the ratio is to the first curve. A lone curve has its 95% band too."""
    sketch, drawn = Sketch(_WIDTH, _HEIGHT), list(curves.values())
    numbers, base = (drawn[0].numbers, drawn[0].heights[0]) if data is None else (data.bins.numbers, data.value)
    by_number = dict(zip(numbers.tolist(), np.where(base != 0, base, np.nan), strict=True))
    ratios = [curve.heights / [by_number.get(n, np.nan) for n in curve.numbers.tolist()] for curve in drawn]
    entries = [(label, curve.colour, False) for label, curve in curves.items()]
    centres, ends = [curve.heights[0] for curve in drawn], [curve.heights.ravel() for curve in drawn]
    in_ratio = [ratio[:3].ravel() for ratio in ratios]
    if data is not None:
        kinds = (("data", INK, data.weight > 0), ("data, not fitted", FAINT, data.weight <= 0))
        entries = [(label, colour, True) for label, colour, rows in kinds if rows.any()] + entries
        centres, ends = [*centres, data.value], [*ends, data.value - data.error, data.value + data.error]
        in_ratio.append(1 + data.error / data.value)

    x, extent = _x_scale(drawn, labels, discrete), (np.hstack(centres), np.hstack(ends), labels.log_y)
    y = _y_scale(*extent, headroom=0.08)
    left, right = _tops_under_legend(drawn, data, x, y, max(len(label) for label, _, _ in entries))
    if min(left, right) > _TOP - (depth := 10 + _LINE * len(entries)):
        y = _y_scale(*extent, headroom=depth / max(_TOP - _MIDDLE - depth, 0.6 * depth))
    ratio_y = _ratio_scale(np.hstack(in_ratio))
    sketch.shapes.append(Shape(segments(_LEFT, ratio_y([1]), _RIGHT, ratio_y([1])), FAINT, width=0.5))
    for curve, ratio in zip(drawn, ratios, strict=True):
        _draw_curve(sketch, curve, curve.heights, x, y, len(drawn) == 1)
        _draw_curve(sketch, curve, ratio, x, ratio_y, len(drawn) == 1)
    if data is not None:
        _draw_data(sketch, data, 1.0, x, y)
        _draw_data(sketch, data, np.where(data.value != 0, data.value, np.nan), x, ratio_y)
    draw_frame(sketch, x, y, label_x=False)
    draw_frame(sketch, x, ratio_y)
    _draw_legend(sketch, entries, on_left=left < right)
    texts = [
        Text(_LEFT, _TOP + 16, path, size=6, room=_RIGHT - _LEFT, colour="#666666"),
        Text(_LEFT, _TOP + 5, labels.title, size=8, room=_WIDTH - _LEFT - 2, tex=True),
        Text(_RIGHT, 6, labels.x, 1, size=8, room=_RIGHT - _LEFT, tex=True),
        Text(11, _TOP, labels.y, 1, size=8, room=_TOP - _MIDDLE, upward=True, tex=True),
        Text(11, (_BOTTOM + _MIDDLE) / 2, "ratio" if data is None else "MC / data", 0.5, size=8, upward=True),
    ]
    sketch.texts.extend(text for text in texts if text.text)
    return sketch
