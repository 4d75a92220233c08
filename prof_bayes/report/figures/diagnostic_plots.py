"""Figures on how a result came about: who pulls, and how the sampler, the surrogate and the search did."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from prof_bayes.formats.labels import NO_LABELS, ParameterLabels
from prof_bayes.model.result import Result
from prof_bayes.report.style import (
    COLUMN_WIDTH,
    FAINT,
    INK,
    PAGE_WIDTH,
    add_legend,
    colour,
    literal,
    parameter_text,
    styled,
)

Entries = Mapping[str, Mapping[str, Any]]

_MOST_ROWS = 15


def _numbers(values: Any) -> np.ndarray:
    """JSON has null for what was not finite."""
    return np.array(values, dtype=float)


@styled()
def influence_figure(
    groups: Sequence[Entries], widths: Mapping[str, float], labels: ParameterLabels = NO_LABELS
) -> Figure:
    """The tune's shift on leaving out each of the entries that pull hardest, in units of `widths`."""
    shown = [sorted(group.items(), key=lambda item: -(item[1]["pull"] or 0))[:_MOST_ROWS] for group in groups]
    rows, entries = zip(*(item for group in shown for item in group), strict=True)
    names = list(entries[0]["shift"])
    shifts = _numbers([list(entry["shift"].values()) for entry in entries]) / [widths[n] or np.inf for n in names]
    tilted = len(names) > 8 or any(len(name) > 11 for name in names if name not in labels)
    size = (min(3.9 + 0.6 * len(names), max(PAGE_WIDTH, 3.5 + 0.3 * len(names))), 1 + 0.8 * tilted + 0.19 * len(rows))
    figure, reach = Figure(size, layout="constrained"), max(1.0, np.abs(np.nan_to_num(shifts)).max())
    axes, colours = figure.subplots(), colormaps["RdBu_r"].resampled(41)  # under 50 stay vectors in the bar
    cells = axes.pcolormesh(shifts, cmap=colours, vmin=-reach, vmax=reach, edgecolors="white", linewidth=0.5)
    for row, column in np.argwhere(np.abs(shifts) >= 0.05):
        text, ink = f"{shifts[row, column]:+.1f}", "white" if abs(shifts[row, column]) > 0.6 * reach else INK
        label = axes.text(column + 0.5, row + 0.53, text.replace("-", "−"), ha="center", va="center", size=6, color=ink)
        label.set_in_layout(False)
    for boundary in np.cumsum([len(group) for group in shown[:-1]]):
        axes.axhline(boundary, color=INK, linewidth=0.6)
    axes.set_yticks(np.arange(len(rows)) + 0.5, [literal(x if len(x) < 48 else f"…{x[-46:]}") for x in rows])
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if tilted else {}
    axes.set_xticks(
        np.arange(len(names)) + 0.5, [parameter_text(name, labels, 24, unit=False) for name in names], **slant
    )
    axes.invert_yaxis()
    axes.tick_params(length=0)
    figure.colorbar(cells, label="shift / σ", aspect=30, pad=0.02)
    return figure


@styled()
def p_value_figure(observables: Mapping[str, Entries]) -> Figure:
    """For each result, how its observables' p-values are spread."""
    figure, entries = Figure((COLUMN_WIDTH, 2.4), layout="constrained"), {}
    axes = figure.subplots()
    for index, (label, judged) in enumerate(observables.items()):
        values = _numbers([entry["p_value"] for entry in judged.values()])
        key = f"{label}: mean" if len(observables) > 1 else "mean"
        entries[f"{key} {values.mean():.3f}"] = axes.stairs(*np.histogram(values, 20, (0, 1)), color=colour(index))
    axes.set(xlabel="p-value", ylabel="observables", xlim=(0, 1))
    axes.locator_params("y", integer=True)
    add_legend(axes, entries, loc="upper right")
    return figure


@styled()
def nested_figure(diagnostics: Mapping[str, Any]) -> Figure:
    figure = Figure((PAGE_WIDTH, 2.2), layout="constrained")
    depth, height = -_numbers(diagnostics["log_volume"]), _numbers(diagnostics["log_likelihood"])
    left, right = figure.subplots(1, 2, sharex=True)
    left.plot(depth, height - np.nanmax(height), color=colour(0))
    left.set_yscale("symlog", linthresh=1, linscale=0.5)
    left.set(xlabel="−ln(prior volume)", ylabel="ln L − its maximum")
    right.plot(depth, diagnostics["cumulative_mass"], color=colour(0))
    right.set(xlabel="−ln(prior volume)", ylabel="posterior mass found")
    return figure


@styled()
def trace_figure(diagnostics: Mapping[str, Any], labels: ParameterLabels = NO_LABELS) -> Figure:
    traces = diagnostics["traces"]
    columns = min(len(traces), 3)
    rows = -(-len(traces) // columns)
    figure = Figure((PAGE_WIDTH, 0.4 + 1.35 * rows), layout="constrained")
    for number, (name, chains) in enumerate(traces.items()):
        axes = figure.add_subplot(rows, columns, number + 1)
        for index, chain in enumerate(chains):
            axes.plot(np.linspace(0, 1, len(chain)), chain, color=colour(index), linewidth=0.5)
        axes.set(ylabel=parameter_text(name, labels, 20), xlim=(0, 1), xticks=[0, 0.5, 1])
        axes.locator_params("y", nbins=4)
        if number + columns >= len(traces):
            axes.set_xlabel("share of the chain")
    return figure


@styled()
def validation_figure(validation: Mapping[str, Any], labels: ParameterLabels = NO_LABELS) -> Figure:
    sensitivity = validation["sensitivity"]
    figure = Figure((PAGE_WIDTH, max(2.2, 0.6 + 0.2 * len(sensitivity))), layout="constrained")
    pulls = _numbers([entry["pull"] for entry in validation["observables"].values()])
    pulls = pulls[np.isfinite(pulls)]
    axes = figure.add_subplot(1, 1 + bool(len(pulls)), 1)
    axes.barh(range(len(sensitivity)), _numbers([s["swing"] for s in sensitivity.values()]), 0.6, color=colour(0))
    axes.set_yticks(range(len(sensitivity)), [parameter_text(name, labels, 36, unit=False) for name in sensitivity])
    axes.set_xlabel("effect across the range / run's error")
    axes.tick_params("y", length=0)
    axes.invert_yaxis()
    if len(pulls):
        axes = figure.add_subplot(1, 2, 2)
        axes.stairs(*np.histogram(pulls, 30, (0, max(2, pulls.max()))), color=colour(0), fill=True)
        axes.axvline(1, color=FAINT, linestyle="--", linewidth=0.8)
        axes.set(xlabel="miss on left-out runs / their error", ylabel="observables")
        axes.locator_params("y", integer=True)
    return figure


@styled()
def convergence_figure(results: Mapping[str, Result], labels: ParameterLabels = NO_LABELS) -> Figure:
    """The objective that the model expects at its best point, and that point, against the events spent."""
    names = list(dict.fromkeys(name for result in results.values() for name in result.problem.space.free_names))
    columns = min(len(names), 3)
    rows = -(-len(names) // columns)
    figure = Figure((PAGE_WIDTH, 2.4 + 1.2 * rows), layout="constrained")
    grid = figure.add_gridspec(1 + rows, columns, height_ratios=[1.9, *[1] * rows])
    top, entries = figure.add_subplot(grid[0, :]), {}
    panels = {name: figure.add_subplot(grid[1 + n // columns, n % columns]) for n, name in enumerate(names)}
    for index, (label, result) in enumerate(results.items()):
        history, look = result.details["history"], {"color": colour(index), "marker": "o", "markersize": 2.5}
        events, whose = [step["events"] for step in history], f"{label}: " if len(results) > 1 else ""
        objectives = _numbers([step["objective"] for step in history])
        (entries[f"{whose}expected by the model"],) = top.plot(events, objectives, **look)  # type: ignore[arg-type]
        if result.events and (confirmed := result.details.get("objective")) is not None:
            (entries[f"{whose}fresh run"],) = top.plot(result.events, confirmed, "*", color=colour(index), markersize=9)
        for name in result.problem.space.free_names:
            panels[name].plot(events, [step["point"][name] for step in history], **look)  # type: ignore[arg-type]
    for number, (name, axes) in enumerate(panels.items()):
        axes.set(
            ylabel=parameter_text(name, labels, 18), xlabel="events spent" if number + columns >= len(names) else None
        )
        axes.locator_params(nbins=4)
    for axes in figure.axes:
        axes.set_xlim(left=0)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    top.set(xlabel="events spent", ylabel="objective, √(χ²/N)")
    add_legend(top, entries, loc="best")
    return figure
