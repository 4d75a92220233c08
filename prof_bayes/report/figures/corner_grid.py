"""The empty panels of a corner plot, laid out by hand: an automatic layout takes longer than the drawing."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from prof_bayes.formats.labels import ParameterLabels
from prof_bayes.report.labels import plain_text
from prof_bayes.report.style import PAGE_WIDTH, parameter_text

Panels = Mapping[tuple[str, str], Axes]

# With more parameters than this, panels are small: names stand across the axes, and inner panels have no ticks.
CROWDED = 8
# Lengths are in inches.
_WIDEST_PANEL = 2.4
_NARROWEST_PANEL = 0.42
_DIGIT_WIDTH = 0.058
_LETTER_WIDTH = 0.068
_LINE_HEIGHT = 0.135
_LEGEND_ROW = 0.19
_CROWDED_LETTERS = 16


def corner_grid(
    limits: Mapping[str, tuple[float, float]], labels: ParameterLabels, captions: Mapping[str, str], legend_rows: int
) -> tuple[Figure, Panels]:
    """The panels by their (x, y) names, for each parameter's `limits`. `captions` go with the diagonal ones."""
    count = len(limits)
    crowded = count > CROWDED
    side = float(np.clip((PAGE_WIDTH - 1) / count, _NARROWEST_PANEL, _WIDEST_PANEL))
    size = side - (0.03 if crowded else 0.06)
    texts = {name: parameter_text(name, labels, _CROWDED_LETTERS if crowded else int(16.5 * side)) for name in limits}
    ticks = {name: _ticks(span, crowded) for name, span in limits.items()}
    digits = 0.1 + _DIGIT_WIDTH * min(max(len(f"{tick:.6g}") for own in ticks.values() for tick in own), 8)
    if crowded:
        lines = "\n".join(_letters(texts[name]) if name in labels else texts[name] for name in limits).split("\n")
        margin = digits + 0.1 + _LETTER_WIDTH * max(map(len, lines))
    else:
        margin = digits + 0.12 + _LINE_HEIGHT * max(text.count("\n") + 1 for text in texts.values())
    # The legend needs the empty upper right, and room beside the panels if that is too small.
    width = margin + count * side + {1: 2.2, 2: 0.3}.get(count, 0.1)
    for column, name in enumerate(limits) if crowded else ():
        letters = max(len(_letters(texts[name]) if name in labels else name), len(captions.get(name, "")))
        width = max(width, margin + (column + 1) * side + 0.1 + _LETTER_WIDTH * letters)
    height = margin + max(count * side, _LEGEND_ROW * legend_rows) + 0.3
    figure = Figure((width, height))
    panels = {}
    for column, x in enumerate(limits):
        for row, y in list(enumerate(limits))[column:]:
            left = margin + column * side
            bottom = margin + (count - 1 - row) * side
            axes = panels[x, y] = figure.add_axes((left / width, bottom / height, size / width, size / height))
            axes.set_xlim(limits[x])
            if x != y:
                axes.set_ylim(limits[y])
            at_bottom = row == count - 1
            at_left = column == 0
            axes.xaxis.set_visible(at_bottom or not crowded)
            axes.yaxis.set_visible(at_left or not (crowded or x == y))
            if axes.xaxis.get_visible():
                axes.xaxis.set_ticks(ticks[x])
                axes.tick_params("x", labelbottom=at_bottom, labelrotation=90 if crowded else 45 if count > 2 else 0)
                axes.xaxis.set_label_coords(0.5, -(digits if count > 2 else 0.25) / size)
            if axes.yaxis.get_visible():
                axes.yaxis.set_ticks(ticks[y] if x != y else [])
                axes.tick_params("y", labelleft=at_left)
                axes.yaxis.set_label_coords(-(digits if count > 1 else 0.08) / size, 0.5)
            if at_bottom:
                axes.set_xlabel(texts[x], rotation=90 if crowded else 0)
            if at_left and crowded:
                axes.set_ylabel(texts[y] if row else "", rotation=0, ha="right", va="center")
            elif at_left:
                axes.set_ylabel(texts[y] if row else "density")
            axes.set_title("", y=1)  # with its place given, matplotlib does not measure the ticks to find one
            if x == y:
                _caption(axes, texts[x], captions.get(x, ""), beside=crowded)
    return figure, panels


def _letters(tex: str) -> str:
    """About as many as a label is wide."""
    return plain_text(tex).replace("_", "").replace("^", "")


def _caption(axes: Axes, name: str, caption: str, *, beside: bool) -> None:
    """Beside a small panel, there is room for the name too, which saves a long way to the figure's edge."""
    if beside:
        text = "\n".join([name.replace("\n", ""), caption])
        axes.text(1.12, 0.55, text, transform=axes.transAxes, va="center", fontsize=7.5)
    elif caption:
        axes.set_title(caption.replace("  ", "\n").replace(" or ", "\nor "), fontsize=6.5, y=1, pad=3)


def _ticks(limits: tuple[float, float], crowded: bool) -> np.ndarray:
    """Clear of the next panel's labels. A small panel has two."""
    clearance = (0.1 if crowded else 0.03) * (limits[1] - limits[0])
    low, high = limits[0] + clearance, limits[1] - clearance
    locator = MaxNLocator(3 if crowded else 5, steps=[1, 2, 3, 4, 5, 10], min_n_ticks=2)
    ticks = np.array([tick for tick in locator.tick_values(low, high) if low <= tick <= high])
    return ticks[[0, -1]] if crowded and len(ticks) > 2 else ticks
