"""The page's section on a comparison of tunes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from prof_bayes.errors import InputError
from prof_bayes.model.result import Result
from prof_bayes.report.blocks import Block, Findings, Picture, Table, Words
from prof_bayes.report.overlay import corner_figure
from prof_bayes.report.style import COLUMN_WIDTH, FAINT, INK, add_legend, colour, folded, styled
from prof_bayes.report.text.comparison import comparison_tables

Record = Mapping[str, Any]

_LONG_TABLE = 25


def _draw_objectives(axes: Axes, names: list[str], values: Record, errors: Record) -> Artist:
    x, error = (np.array([table.get(name) for name in names], dtype=float) for table in (values, errors))
    if np.isfinite(x).any():
        best, width = np.nanmin(x), np.nan_to_num(error[np.nanargmin(x)])
        axes.axvspan(best - width, best + width, color=colour(0), alpha=0.15, linewidth=0)
        axes.axvline(best, color=FAINT, linewidth=0.6)
    axes.locator_params("x", nbins=5)
    axes.tick_params("y", length=0)
    axes.margins(x=0.1)
    return axes.errorbar(x, range(len(names)), xerr=np.nan_to_num(error), fmt="o", color=INK, capsize=2).lines[0]


@styled()
def objective_figure(record: Record) -> Figure:
    """Each tune's objective with its standard error, the best on top; and on held-out bins, if there are any."""
    tunes, names, held = record["tunes"], record["stability"]["as given"]["ranking"], record.get("held_out")
    figure = Figure((COLUMN_WIDTH * (2 if held else 1.3), 1 + 0.28 * len(names)), layout="constrained")
    panels = figure.subplots(1, 2 if held else 1, sharey=True, squeeze=False)[0]
    values, errors = ({name: tunes[name][key] for name in names} for key in ("objective", "objective_error"))
    entries = {"fresh runs" if record["rerun"] else "surrogate": _draw_objectives(panels[0], names, values, errors)}
    claimed = np.array([tunes[name].get("claimed") for name in names], dtype=float)
    if np.isfinite(claimed).any():
        (entries["claimed by the method"],) = panels[0].plot(
            claimed, range(len(names)), "D", color=colour(1), mfc="none"
        )
    panels[0].set_yticks(range(len(names)), [folded(name, 28) for name in names])
    panels[0].set(ylim=(len(names) - 0.4, -0.6), xlabel="objective, √(χ²/N)")
    if held:
        _draw_objectives(panels[1], names, held.get("objectives", {}), held.get("errors", {}))
        panels[1].set_xlabel(f"on {held['bins']} held-out bins")
    add_legend(figure, entries, loc="outside upper center", ncols=2)
    return figure


def _distinct_points(record: Record, reference: Result) -> dict[str, dict[str, float]]:
    """Tunes that would hide one another share a marker."""
    tunes, widths = record["tunes"], reference.widths
    groups: dict[str, list[str]] = {}
    for name in (name for name, tune in tunes.items() if set(tune["point"]) == set(widths)):
        point = tunes[name]["point"]
        same = (n for n in groups if all(abs(point[k] - tunes[n]["point"][k]) <= 0.02 * w for k, w in widths.items()))
        groups.setdefault(next(same, name), []).append(name)
    return {", ".join(names): tunes[first]["point"] for first, names in groups.items()}


def _blocks(record: Record, results: Mapping[str, Result]) -> list[Block]:
    ranking, *others = (Table(t.header, t.rows, t.title, len(t.rows) > _LONG_TABLE) for t in comparison_tables(record))
    caption = "Lower is better. Bars are standard errors, and the band is that of the best tune."
    blocks: list[Block] = [ranking, Findings([("warning", text) for text in record["warnings"]])]
    blocks.append(Picture("objectives", objective_figure(record), caption))
    if (name := record["posterior"]) in results:
        figure = corner_figure({name: results[name]}, _distinct_points(record, results[name]))
        blocks.append(Picture("points", figure, f"Each tune's point, on the posterior of {name}."))
    return [*blocks, *others, *([Words(record["command"], "code")] if "command" in record else [])]


def comparison_blocks(record: Record, results: Mapping[str, Result]) -> list[Block]:
    """`record` is the content of a comparison.json, and `results` those of its tunes that are ours."""
    try:
        return _blocks(record, results)
    except KeyError as error:
        raise InputError(f"the comparison is damaged: it lacks {error}") from None
