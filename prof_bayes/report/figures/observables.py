"""Data against the tune and its rivals, with their ratio, in the style of Rivet's plots."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from prof_bayes.errors import FilePath, InputError, unknown_name
from prof_bayes.formats.weights import matching_paths
from prof_bayes.model.result import Result
from prof_bayes.progress import progress
from prof_bayes.report.figures.bin_axis import BinAxis, bin_axis
from prof_bayes.report.figures.curves import Curve, Observable, observables
from prof_bayes.report.labels import drawable, plain_text
from prof_bayes.report.style import FAINT, UNDATED, add_legend, literal, styled
from prof_bayes.studies.real_runs import RealRuns
from prof_bayes.studies.sensitivity import Sensitivity, sensitivity

DEFAULT_PAGES = 6

_RIVET_COLOURS = ("#ee3311", "#3366ff", "#109618", "#ff9900", "#990099")
_DASHES = ("-", (0, (4, 1.5)), (0, (5, 1.5, 1, 1.5)), (0, (1, 1)))  # so that grey print tells the curves apart
_DATA_BAND = "#fff2a8"
_FONT_SIZE = 11
_RIVET_STYLE = {
    "font.family": ["STIXGeneral", "DejaVu Sans"],
    "mathtext.fontset": "stix",
    "font.size": _FONT_SIZE,
    "xtick.labelsize": 10,
    "ytick.labelsize": 10,
    "xtick.top": True,
    "ytick.right": True,
    "xaxis.labellocation": "right",
    "axes.formatter.min_exponent": 2,
    **{f"{axis}tick.{kind}.size": size for axis in "xy" for kind, size in (("major", 7), ("minor", 3.5))},
    **{f"{axis}tick.minor.width": 0.4 for axis in "xy"},
}
_TITLE_LETTERS = 60  # that fit at full size
_VALUE_LETTERS = 38
_RATIO_STEPS = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.4)
_RATIO_REACH = 1.6  # steps on either side of 1
_LOG_DECADES = 12
_HEADROOM = 0.1  # of the panel's height, as is the next
_LEGEND_ROW = 0.075


def choose_observables(
    results: Mapping[str, Result], patterns: Sequence[str] = (), found: Sensitivity | None = None
) -> list[str]:
    """The measured histograms that `patterns` match as in a weights file, or else the first result's most telling.

    `found` saves working out that result's sensitivity again.
    """
    known = list(dict.fromkeys(path for own in results.values() for path in own.problem.measured.bins.histograms))
    chosen: list[str] = []
    for pattern in patterns:
        if not (matches := matching_paths(pattern, known)):
            raise InputError(unknown_name("observable with data", pattern, known).partition(": there are")[0])
        chosen += matches
    if chosen:
        return list(dict.fromkeys(chosen))
    found = found or sensitivity(next(iter(results.values())))
    return list(dict.fromkeys([*(found.telling(DEFAULT_PAGES) if found else ()), *known]))[:DEFAULT_PAGES]


@styled(_RIVET_STYLE)
def observable_figure(results: Mapping[str, Result], path: str, runs: Mapping[str, RealRuns] | None = None) -> Figure:
    """One observable. The figure's two axes are the values and the ratio, and its curves carry their labels."""
    figure = _blank_figure()
    _draw(figure, next(observables(results, [path], runs or {})))
    return figure


@styled(_RIVET_STYLE)
def save_observables(
    results: Mapping[str, Result], paths: Sequence[str], file: FilePath, runs: Mapping[str, RealRuns] | None = None
) -> None:
    """A PDF with a page for each of `paths`. One figure serves them all: making its ticks takes longer than a page."""
    figure = _blank_figure()
    buffer = io.BytesIO()
    with PdfPages(buffer, metadata=UNDATED) as pages:
        for observable in progress(observables(results, paths, runs or {}), "drawing observables", len(paths)):
            for axes in figure.axes:
                for artist in (*axes.lines, *axes.collections, *axes.texts):
                    artist.remove()
            _draw(figure, observable)
            pages.savefig(figure)
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    Path(file).write_bytes(buffer.getvalue())


def _blank_figure() -> Figure:
    figure = Figure((4.67, 4.21))
    layout = {"left": 0.155, "right": 0.96, "bottom": 0.115, "top": 0.925, "hspace": 0}
    main, ratio = figure.subplots(2, sharex=True, height_ratios=[2, 1], gridspec_kw=layout)
    for axes in (main, ratio):
        axes.set_autoscale_on(False)
        for axis in (axes.xaxis, axes.yaxis):
            # Later ticks copy the first, which must be made while our style holds.
            axis.get_major_ticks(1)
            axis.get_minor_ticks(1)
    # Fixed places spare matplotlib from measuring every tick label.
    main.yaxis.set_label_coords(-0.125, 1)
    main.xaxis.set_label_coords(1, 0)
    ratio.yaxis.set_label_coords(-0.125, 0.5)
    ratio.xaxis.set_label_coords(1, -0.21)
    ratio.set_ylabel("MC / data")
    return figure


def _draw(figure: Figure, observable: Observable) -> None:
    main, ratio = figure.axes
    data = observable.data
    x = bin_axis(data.bins, observable.labels)
    unit = np.where(data.value != 0, data.value, np.nan)
    _set_x_axis(ratio, x)
    _set_ratio_axis(ratio, observable, unit)
    _set_value_axis(main, observable)
    corner = _make_room_for_legend(main, x, observable)

    _add_band(ratio, x, (data.value - data.error) / unit, (data.value + data.error) / unit, facecolor=_DATA_BAND)
    ratio.axhline(1, color="black", linewidth=0.5, zorder=1.5)
    entries = _draw_data(main, x, observable)
    for number, curve in enumerate(observable.curves):
        if np.isfinite(_heights(curve)).any():
            entries[curve.label] = _draw_curve(main, x, curve, 1.0, number)
            _draw_curve(ratio, x, curve, unit, number)
    for cut in x.cuts:
        for axes in (main, ratio):
            axes.axvline(cut, color=FAINT, linewidth=0.4)

    add_legend(main, entries, loc=corner, markerfirst=corner == "upper left", fontsize=9.5, labelspacing=0.2)
    title = drawable(observable.labels.title) or literal(observable.path)
    size = _fitting_size(observable.labels.title or observable.path, _TITLE_LETTERS)
    main.set_title(title, loc="left", y=1, pad=6, fontsize=size)
    main.set_ylabel(x.value_label, ha="right", fontsize=_fitting_size(x.value_label, _VALUE_LETTERS))
    if observable.labels.title:
        look: dict[str, Any] = {"rotation": 90, "va": "top", "size": 7, "color": "#666666"}
        main.text(1.012, 1, literal(observable.path), transform=main.transAxes, **look)


def _fitting_size(text: str, room: int) -> float:
    """The font size at which a label is no longer than `room` letters of full size."""
    return _FONT_SIZE * min(1, room / max(len(plain_text(text)), 1))


def _heights(curve: Curve) -> np.ndarray:
    """(rows, bins): its line and the ends of its band, as far as it has them."""
    return np.array([row for row in (curve.value, *(curve.band or ())) if row is not None])


def _all_heights(observable: Observable) -> np.ndarray:
    rows = [row for curve in observable.curves for row in _heights(curve)]
    return np.reshape(rows, (len(rows), len(observable.data)))


def _set_x_axis(axes: Axes, x: BinAxis) -> None:
    axes.set_xscale("linear")
    axes.set_xlim(x.left.min(), x.right.max())
    if x.log:
        axes.set_xscale("log")
        axes.xaxis.set_minor_formatter(ticker.NullFormatter())
    elif x.ticks:
        axes.set_xticks(list(x.ticks), list(x.ticks.values()))
    else:
        axes.xaxis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.xaxis.set_minor_locator(ticker.AutoMinorLocator())
    axes.set_xlabel(x.label)


def _set_value_axis(axes: Axes, observable: Observable) -> None:
    """Logarithmic where Rivet says so, unless the values span little or are often negative."""
    data = observable.data
    centres = np.append(data.value, _all_heights(observable))
    centres = centres[np.isfinite(centres)]
    positive = centres[centres > 0]
    high = max(centres.max(), (data.value + data.error).max())
    axes.set_yscale("linear")
    wide = len(positive) and positive.max() > 20 * positive.min()
    if observable.labels.log_y and wide and (centres < 0).mean() < 0.2:
        measured = data.value[data.value > 0]
        # A prediction far below all data would squeeze them, and is marked at the edge instead.
        low = max(positive.min(), measured.min(initial=high) / 30 * bool(len(measured)), high / 10**_LOG_DECADES) / 2
        axes.set_ylim(low, high * (high / low) ** _HEADROOM)
        axes.set_yscale("log")
        axes.yaxis.set_minor_formatter(ticker.NullFormatter())
        return
    low = min(centres.min(), (data.value - data.error).min())
    span = max(high - low, 1e-3 * abs(high)) or 1.0
    low = 0 if centres.min() >= 0 and low < 0.3 * span else low - 0.1 * span
    axes.set_ylim(low, high + _HEADROOM * max(high - low, span))
    axes.yaxis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10], prune="lower"))
    axes.yaxis.set_minor_locator(ticker.AutoMinorLocator())
    axes.yaxis.set_major_formatter(ticker.FuncFormatter(lambda value, _: _number_text(value)))


def _number_text(value: float) -> str:
    """Short, and with its own power of ten: matplotlib's common factor would sit on the title."""
    digits, _, power = f"{value:.5g}".partition("e")
    return rf"${digits}{{\cdot}}10^{{{int(power)}}}$" if power else digits.replace("-", "−")


def _set_ratio_axis(axes: Axes, observable: Observable, unit: np.ndarray) -> None:
    """The narrowest that holds most of the ratios and the data's errors."""
    misses = np.abs(np.append(_all_heights(observable) / unit - 1, observable.data.error / unit))
    needed = np.quantile(misses[np.isfinite(misses)], 0.95) if np.isfinite(misses).any() else 0.1
    step = next((step for step in _RATIO_STEPS if 0.9 * _RATIO_REACH * step > needed), _RATIO_STEPS[-1])
    axes.set_ylim(1 - _RATIO_REACH * step, 1 + _RATIO_REACH * step)
    axes.set_yticks([1 - step, 1, 1 + step], [f"{1 + n * step:g}" for n in (-1, 0, 1)])
    axes.yaxis.set_minor_locator(ticker.MultipleLocator(step / 2))


def _make_room_for_legend(axes: Axes, x: BinAxis, observable: Observable) -> str:
    """The emptier of the upper corners, after raising the axis until nothing reaches the legend there."""
    data = observable.data
    curves = sum(bool(np.isfinite(_heights(curve)).any()) for curve in observable.curves)
    below_legend = max(1 - _LEGEND_ROW * (1 + curves + len(set(data.weight > 0))), 0.4)
    tops = np.fmax.reduce([data.value + data.error, *_all_heights(observable)])
    to_panel = axes.transScale + axes.transLimits
    start, height = to_panel.transform(np.column_stack([x.left, tops])).T
    stop = to_panel.transform(np.column_stack([x.right, tops]))[:, 0]
    left, right = (height[side].max(initial=0) for side in (start < 0.55, stop > 0.45))
    stretch = max(min(left, right) / below_legend, 1)
    axes.set_ylim(top=to_panel.inverted().transform((0, stretch))[1])
    return "upper left" if left < right else "upper right"


def _draw_data(axes: Axes, x: BinAxis, observable: Observable) -> dict[str, Artist | tuple[Artist, ...]]:
    data = observable.data
    entries: dict[str, Artist | tuple[Artist, ...]] = {}
    for label, rows, face in (("data", data.weight > 0, "black"), ("data, not fitted", data.weight <= 0, "white")):
        if rows.any():
            value = np.where(rows, data.value, np.nan)
            _add_bars(axes, x.centres, value - data.error, x.centres, value + data.error, "black")
            _add_bars(axes, x.left, value, x.right, value, "black")
            look: dict[str, Any] = {"markersize": 3, "markerfacecolor": face, "markeredgewidth": 0.6, "zorder": 4}
            entries[label] = axes.add_line(Line2D(x.centres, value, ls="", marker="o", c="black", label=label, **look))
            _mark_off_scale(axes, x, value, "black")
    return entries


def _draw_curve(axes: Axes, x: BinAxis, curve: Curve, unit: np.ndarray | float, number: int) -> tuple[Artist, ...]:
    """Divided by `unit`. Gives what stands for it in a legend."""
    tint = _RIVET_COLOURS[number % len(_RIVET_COLOURS)]
    drawn: list[Artist] = []
    if curve.band is not None:
        low, high = (end / unit for end in curve.band)
        drawn.append(_add_band(axes, x, low, high, facecolor=tint, alpha=0.25, label=curve.label))
        if curve.value is None:
            nearest = np.clip(np.full(len(low), np.mean(axes.get_ylim())), np.fmin(low, high), np.fmax(low, high))
            _mark_off_scale(axes, x, nearest, tint, number)
    if curve.value is not None:
        value = curve.value / unit
        look: dict[str, Any] = {"color": tint, "linestyle": _DASHES[number % len(_DASHES)], "linewidth": 1.0}
        drawn.append(axes.add_line(Line2D(*_steps(x, value), label=curve.label, zorder=3, **look)))
        if curve.error is not None:
            _add_bars(axes, x.centres, value - curve.error / unit, x.centres, value + curve.error / unit, tint)
        _mark_off_scale(axes, x, value, tint, number)
    return tuple(drawn)


def _steps(x: BinAxis, value: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A histogram's outline, broken at gaps and between slices."""
    order = np.argsort(x.left)
    left, right = x.left[order], x.right[order]
    gaps = (np.abs(left[1:] - right[:-1]) > 0.01 * (right - left)[1:]) | np.isin(left[1:], x.cuts)
    breaks = 2 + 2 * np.flatnonzero(gaps)
    across = np.column_stack([left, right]).ravel()
    return np.insert(across, breaks, np.nan), np.insert(value[order].repeat(2), breaks, np.nan)


def _add_band(axes: Axes, x: BinAxis, low: np.ndarray, high: np.ndarray, **look: Any) -> Artist:
    """One polygon for each unbroken stretch, so that no seams show between bins."""
    across, below = _steps(x, low)
    above = _steps(x, high)[1]
    known = np.flatnonzero(np.isfinite(below + above))
    stretches = np.split(known, np.flatnonzero(np.diff(known) > 1) + 1) if len(known) else []
    outlines = [np.vstack([np.c_[across[s], below[s]], np.c_[across[s], above[s]][::-1]]) for s in stretches]
    return axes.add_collection(PolyCollection(outlines, linewidth=0, **look), autolim=False)


def _add_bars(axes: Axes, x0: np.ndarray, y0: np.ndarray, x1: np.ndarray, y1: np.ndarray, tint: str) -> None:
    across = np.column_stack([x0, x1, np.full(len(x0), np.nan)]).ravel()
    up = np.column_stack([y0, y1, y1]).ravel()
    axes.add_line(Line2D(across, up, color=tint, linewidth=0.6, zorder=3, solid_capstyle="butt"))


def _mark_off_scale(axes: Axes, x: BinAxis, value: np.ndarray, tint: str, row: int = 0) -> None:
    """An arrowhead at the edge for each value beyond it. Each curve has its own `row`, so that none hides another."""
    low, high = axes.get_ylim()
    inset = 0.04 + 0.05 * (row % len(_RIVET_COLOURS))
    for beyond, height, marker in ((value < low, inset, "v"), (value > high, 1 - inset, "^")):
        if beyond.any():
            look: dict[str, Any] = {"marker": marker, "markersize": 4, "markeredgewidth": 0, "linestyle": "none"}
            marks = Line2D(x.centres[beyond], np.full(beyond.sum(), height), color=tint, zorder=5, **look)
            marks.set(transform=axes.get_xaxis_transform(), label="_off scale")
            axes.add_line(marks)
