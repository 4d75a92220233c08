"""The corner plot: smallest credible regions of one or more results, with Minuit's ellipse."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch
from matplotlib.ticker import MaxNLocator

from prof_bayes.errors import FilePath
from prof_bayes.formats.labels import NO_LABELS, ParameterLabels
from prof_bayes.model.regions import Marginal
from prof_bayes.model.result import LEVELS, Result
from prof_bayes.report.figures.joint import Joint
from prof_bayes.report.style import COLOURS, INK, PAGE_WIDTH, add_legend, colour, parameter_text, save_figure, styled
from prof_bayes.report.text.tables import with_error

Points = Mapping[str, Mapping[str, float]]

_INNER, _OUTER = LEVELS.values()
_ELLIPSE_RADIUS = np.sqrt(-2 * np.log(1 - _INNER))
_MARKERS = "osD^v<>Ph*"
_GAP = 0.06  # inches between panels


def _limits(name: str, results: Mapping[str, Result], points: Points) -> tuple[float, float]:
    """Wide enough for all that is drawn, and no wider than the ranges unless a point lies beyond them."""
    marks = [point[name] for point in (*points.values(), *(r.point for r in results.values())) if name in point]
    spread, ranges = [], []
    for result in results.values():
        space = result.problem.space
        if name not in space.free_names:
            continue
        index = space.names.index(name)
        ranges += [space.low[index], space.high[index]]
        if result.posterior is not None:
            spread += list(np.quantile(result.posterior.samples[:, index], [0.002, 0.998]))
        if result.minuit is not None:
            value, reach = result.minuit.point[name], 3 * np.nan_to_num(result.minuit.errors[name] or 0)
            marks.append(value)
            spread += [value - reach, value + reach] if result.posterior is None else []
    shown = [*marks, *(spread or ranges)]
    pad = 0.08 * (np.ptp(shown) or np.ptp(ranges))
    low = min(ranges) if min(marks) >= min(ranges) else -np.inf
    high = max(ranges) if max(marks) <= max(ranges) else np.inf
    return max(min(shown) - pad, low), min(max(shown) + pad, high)


def _grid(
    limits: Mapping[str, tuple[float, float]], legend_rows: int, known: ParameterLabels
) -> tuple[Figure, dict[tuple[str, str], Axes]]:
    """The panels by their (x, y) names, laid out by hand: an automatic layout takes longer than the drawing."""
    count = len(limits)
    side = max(min(2.4, (PAGE_WIDTH - 1) / count), 0.85)
    labels = {name: parameter_text(name, known, int(15 * side)) for name in limits}
    ticks = {name: _ticks(span) for name, span in limits.items()}
    digits = 0.1 + 0.058 * min(max(len(f"{tick:.6g}") for own in ticks.values() for tick in own), 8)
    margin = digits + 0.08 + 0.135 * max(label.count("\n") + 1 for label in labels.values())
    # The legend needs the empty upper right, and room beside the panels if that is too small.
    width = margin + count * side + (0.1 if count > 2 else 2.2 if count == 1 else 0.3)
    height = margin + max(count * side, 0.19 * legend_rows) + 0.25
    figure, panels = Figure((width, height)), {}
    for column, x in enumerate(limits):
        for row, y in list(enumerate(limits))[column:]:
            left, bottom, size = margin + column * side, margin + (count - 1 - row) * side, side - _GAP
            axes = panels[x, y] = figure.add_axes((left / width, bottom / height, size / width, size / height))
            axes.set_xlim(limits[x])
            axes.set(xticks=ticks[x], yticks=ticks[y] if x != y else [])
            axes.tick_params(labelbottom=row == count - 1, labelleft=column == 0)
            if x != y:
                axes.set_ylim(limits[y])
            if row == count - 1:
                axes.tick_params("x", labelrotation=45 if count > 2 else 0)
                axes.set_xlabel(labels[x])
                axes.xaxis.set_label_coords(0.5, -(digits if count > 2 else 0.25) / size)
            if column == 0:
                axes.set_ylabel(labels[y] if row else "density")
                axes.yaxis.set_label_coords(-(digits if count > 1 else 0.08) / size, 0.5)
    return figure, panels


def _ticks(limits: tuple[float, float]) -> np.ndarray:
    ticks = np.asarray(MaxNLocator(5, steps=[1, 2, 3, 4, 5, 10]).tick_values(*limits))
    clearance = 0.03 * (limits[1] - limits[0])  # from the next panel's labels
    return ticks[(limits[0] + clearance < ticks) & (ticks < limits[1] - clearance)]


def _opacities(alone: bool) -> dict[float, float]:
    return {_OUTER: 0.2, _INNER: 0.45} if alone else {_OUTER: 0.0, _INNER: 0.18}


def region_patches(tint: str) -> dict[str, Patch]:
    """For a legend."""
    opacities = {"smallest 68% region": 0.56, "smallest 95% region": 0.2}
    return {label: Patch(facecolor=to_rgba(tint, a), edgecolor=tint, linewidth=0.7) for label, a in opacities.items()}


def draw_marginal(axes: Axes, marginal: Marginal, tint: str, alone: bool = True) -> None:
    axes.plot(marginal.x, marginal.density, color=tint)
    for level, opacity in _opacities(alone).items():
        for low, high in marginal.region(level) if opacity else ():
            x = np.linspace(low, high, 100)
            axes.fill_between(x, np.interp(x, marginal.x, marginal.density), color=tint, alpha=opacity, linewidth=0)


def _draw_posterior(panels: Mapping[tuple[str, str], Axes], result: Result, tint: str, alone: bool) -> None:
    posterior, space = result.posterior, result.problem.space
    assert posterior is not None
    for name, marginal in posterior.marginals.items():
        axes = panels[name, name]
        draw_marginal(axes, marginal, tint, alone)
        if alone:
            axes.set_title(with_error(posterior.mean[name], posterior.std[name]), fontsize=6.5, y=1, pad=3)
    for x, y in (pair for pair in panels if len(set(pair) & set(space.free_names)) == 2):
        pair = [space.names.index(x), space.names.index(y)]
        joint = Joint(posterior.samples[:, pair], space.low[pair], space.high[pair], posterior.ess)
        for level, opacity in _opacities(alone).items():
            look = {"facecolor": to_rgba(tint, opacity), "linewidth": 0.9 if level == _INNER else 0.5}
            panels[x, y].add_artist(PathPatch(joint.region(level), edgecolor=tint, **look))


def _draw_minuit(panels: Mapping[tuple[str, str], Axes], result: Result, tint: str) -> None:
    fit, space = result.minuit, result.problem.space
    assert fit is not None
    covariance, angle = np.nan_to_num(np.array(fit.covariance, dtype=float)), np.linspace(0, 2 * np.pi, 61)
    sigma = np.sqrt(np.abs(np.diag(covariance)))
    for (x, y), axes in panels.items():
        if not {x, y} <= set(space.free_names):
            continue
        i, j = space.names.index(x), space.names.index(y)
        if x != y:
            lag = np.arccos(np.clip(covariance[i, j] / (sigma[i] * sigma[j] or 1), -1, 1))
            across, up = _ELLIPSE_RADIUS * sigma[i] * np.cos(angle), _ELLIPSE_RADIUS * sigma[j] * np.cos(angle + lag)
            axes.plot(fit.point[x] + across, fit.point[y] + up, color=tint, linewidth=0.8)
        elif result.posterior is None and sigma[i]:
            z = np.linspace(-4, 4, 101)
            axes.plot(fit.point[x] + z * sigma[i], np.exp(-z * z / 2) / (sigma[i] * np.sqrt(2 * np.pi)), color=tint)
        else:
            axes.axvspan(fit.point[x] - sigma[i], fit.point[x] + sigma[i], 0, 0.07, color=tint, linewidth=0.5)


def _draw_point(panels: Mapping[tuple[str, str], Axes], point: Mapping[str, float], tint: str, marker: str) -> Artist:
    look = {"color": tint, "marker": marker, "markersize": 5.5, "markeredgecolor": "white", "markeredgewidth": 0.4}
    for (x, y), axes in panels.items():
        if x == y and x in point:
            axes.axvline(point[x], color=tint, linewidth=0.7, linestyle="--")
        elif x in point and y in point:
            axes.add_line(Line2D([point[x]], [point[y]], zorder=5, clip_on=False, **look))  # type: ignore[arg-type]
    return Line2D([], [], linestyle="none", **look)  # type: ignore[arg-type]


@styled()
def corner_figure(
    results: Mapping[str, Result], points: Points | None = None, labels: ParameterLabels = NO_LABELS
) -> Figure:
    """Of every parameter that is free in some result. `points` are further tunes to mark, by name."""
    names = dict.fromkeys(name for result in results.values() for name in result.problem.space.free_names)
    points, alone, markers = points or {}, len(results) == 1, cycle(_MARKERS)
    if not names:
        figure = Figure((3, 0.6))
        figure.text(0.5, 0.5, "Every parameter is fixed.", ha="center", va="center")
        return figure
    figure, panels = _grid(
        {name: _limits(name, results, points) for name in names}, 2 * len(results) + len(points), labels
    )
    entries: dict[str, Artist] = {}
    for index, (label, result) in enumerate(results.items()):
        tint = colour(index)
        if result.posterior is not None:
            _draw_posterior(panels, result, tint, alone)
            entries |= region_patches(tint) if alone else {label: region_patches(tint)["smallest 95% region"]}
        if result.minuit is not None and (alone or result.posterior is None):
            pen = INK if result.posterior is not None and points else colour(index + (result.posterior is not None))
            _draw_minuit(panels, result, pen)
            entries["Minuit, 68%" if alone else f"{label} (Minuit, 68%)"] = Line2D([], [], color=pen)
        if result.has_own_point and not points:
            mark = _draw_point(panels, result.point, INK if alone else tint, next(markers))
            entries["best point" if alone else f"{label}, best point"] = mark
    for index, (label, point) in enumerate(points.items()):
        tint = colour(1 + index % (len(COLOURS) - 1))
        entries[f"{label} " if label in entries else label] = _draw_point(panels, point, tint, next(markers))
    for name in names:
        panels[name, name].set_ylim(bottom=0)
    regions = not alone and any(result.posterior is not None for result in results.values())
    add_legend(figure, entries, loc="upper right", title="smallest 68% and 95% regions" if regions else None)
    return figure


def draw_overlay(results: Mapping[str, Result], path: FilePath) -> None:
    """The corner plot of the results, in the format of the path's suffix."""
    save_figure(corner_figure(results), path)
