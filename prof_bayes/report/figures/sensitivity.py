"""The table, in colour, of which observables fix each parameter and which parameters move them."""

from typing import Any, cast

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy

from prof_bayes.formats.labels import NO_LABELS, ParameterLabels
from prof_bayes.report.labels import drawable, plain_text, rivet_labels
from prof_bayes.report.style import INK, PAGE_WIDTH, literal, parameter_text, styled
from prof_bayes.studies.sensitivity import Sensitivity

_ROWS_PER_PARAMETER = 3
_MOST_ROWS = 40
_ROW_HEIGHT = 0.2  # inches, as are the next three
_LETTER_WIDTH = 0.043
_NARROWEST_COLUMN = 0.17
_GAP = 0.15
_LETTERS = 90
_LEAST_PRINTED_SHARE = 0.03
_LEAST_PRINTED_EFFECT = 1.0


def _shortened(text: str) -> str:
    return literal(text if len(text) <= _LETTERS else f"{text[: _LETTERS // 2 - 1]}…{text[-_LETTERS // 2 :]}")


def _draw_cells(axes: Axes, shades: np.ndarray, texts: dict[tuple[int, int], str], colours: str, rows: int) -> None:
    """`shades` run from 0 to 1. The panel has room for `rows` rows."""
    axes.pcolormesh(shades, cmap=colormaps[colours], vmin=0, vmax=1, edgecolors="white", linewidth=0.4)
    for (row, column), text in texts.items():
        ink = "white" if shades[row, column] > 0.6 else INK
        axes.text(column + 0.5, row + 0.55, text, ha="center", va="center", size=5.5, color=ink)
    axes.set(ylim=(rows, 0), yticks=[], frame_on=False)
    axes.tick_params(length=0, labelbottom=False, labeltop=True)


def _name_rows(axes: Axes, names: list[str], titles: dict[str, str]) -> None:
    """Rivet's title where there is one, with the path below it."""
    place = offset_copy(axes.get_yaxis_transform(), cast(Figure, axes.figure), x=-3, units="points")
    look: dict[str, Any] = {"transform": place, "ha": "right", "va": "baseline"}
    for row, name in enumerate(names):
        if title := titles.get(name):
            fits = len(plain_text(title)) <= _LETTERS
            axes.text(0, row + 0.45, drawable(title) if fits else _shortened(plain_text(title)), size=5.8, **look)
            axes.text(0, row + 0.88, _shortened(name), size=4.6, color="#666666", **look)
        else:
            axes.text(0, row + 0.65, _shortened(name), size=5.8, **look)


@styled()
def sensitivity_figure(found: Sensitivity, labels: ParameterLabels = NO_LABELS) -> Figure:
    """The most telling observables, grouped by the parameter that each does most to fix.

    On the left are the shares, whose columns sum to 100% with the last two rows, and on the right the effects.
    """
    count = len(found.parameters)
    telling = found.telling(min(max(_ROWS_PER_PARAMETER * count, 12), _MOST_ROWS)) or found.observables[:_MOST_ROWS]
    rows = [found.observables.index(path) for path in telling]
    rows.sort(key=lambda row: (found.share[row].argmax(), -found.share[row].max()))
    last_rows = {}
    if others := len(found.observables) - len(rows):
        last_rows[f"the other {others} together"] = np.delete(found.share, rows, axis=0).sum(axis=0)
    last_rows["ranges and priors"] = found.prior_share
    shares = np.vstack([found.share[rows], *last_rows.values()])
    effects = found.effect[rows]

    paths = [found.observables[row] for row in rows]
    titles = {path: own.title for path, own in (rivet_labels(paths) or {}).items()}
    letters = max(map(len, [*paths, *last_rows, *map(plain_text, titles.values())]))
    names_width = 0.2 + _LETTER_WIDTH * min(letters, _LETTERS)
    heads = [parameter_text(name, labels, 40, unit=False) for name in found.parameters]
    longest = max(min(len(name), 40) if name not in labels else 9 for name in found.parameters)
    panel = count * np.clip((PAGE_WIDTH - names_width - 2 * _GAP) / (2 * count), _NARROWEST_COLUMN, 0.6)
    panel = max(panel, 1.5)
    width = names_width + 2 * (panel + _GAP)
    table_height = _ROW_HEIGHT * len(shares)
    bottom = 0.4
    height = bottom + table_height + 0.15 + 0.062 * longest
    figure = Figure((width, height))
    left, right = (
        figure.add_axes((start / width, bottom / height, panel / width, table_height / height))
        for start in (names_width, names_width + panel + _GAP)
    )
    printed = {(i, j): f"{100 * shares[i, j]:.0f}" for i, j in np.argwhere(shares >= _LEAST_PRINTED_SHARE).tolist()}
    _draw_cells(left, np.sqrt(shares), printed, "Blues", len(shares))
    left.axhline(len(rows), color=INK, linewidth=0.6)
    left.set_xlabel("What fixes a parameter:\nshare of its precision, in %", size=7)
    # Only each row's larger effects get a number, or the panel would be all digits.
    large = (effects >= _LEAST_PRINTED_EFFECT) & (effects >= 0.25 * effects.max(axis=1, keepdims=True))
    printed = {(i, j): f"{effects[i, j]:.0f}" for i, j in np.argwhere(large).tolist()}
    _draw_cells(right, np.sqrt(effects / max(effects.max(), 10)), printed, "Oranges", len(shares))
    right.set_xlabel("What moves an observable:\nrms shift over the range, in σ", size=7)
    for axes in (left, right):
        axes.set_xticks(np.arange(count) + 0.5, heads, rotation=90)
    _name_rows(left, [*paths, *last_rows], titles)
    return figure
