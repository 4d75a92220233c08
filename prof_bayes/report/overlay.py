"""The corner plot: smallest credible regions of one or more results, with Minuit's ellipse."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch

from prof_bayes.errors import FilePath
from prof_bayes.formats.labels import NO_LABELS, ParameterLabels
from prof_bayes.model.regions import Marginal
from prof_bayes.model.result import LEVELS, Result
from prof_bayes.report.figures.corner_grid import CROWDED, Panels, corner_grid
from prof_bayes.report.figures.joint import CELLS, Joint
from prof_bayes.report.style import COLOURS, INK, add_legend, colour, save_figure, styled
from prof_bayes.report.text.tables import region_text, rounded
from prof_bayes.stats.cut_off import cutting_bounds

Points = Mapping[str, Mapping[str, float]]

_INNER, _OUTER = LEVELS.values()
_ELLIPSE_RADIUS = np.sqrt(-2 * np.log(1 - _INNER))
_MARKERS = "osD^v<>Ph*"
_COARSE_CELLS = 60  # small panels need no more
_CUT_COLOUR = "#c00000"
_MINUIT_COLOUR = COLOURS[4]
_POINT_COLOURS = (*COLOURS[2:4], *COLOURS[6:], COLOURS[1], COLOURS[5])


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


def _draw_posterior(panels: Panels, result: Result, tint: str, alone: bool) -> None:
    posterior, space = result.posterior, result.problem.space
    assert posterior is not None
    for name, marginal in posterior.marginals.items():
        draw_marginal(panels[name, name], marginal, tint, alone)
    cells = _COARSE_CELLS if space.dimension > CROWDED else CELLS
    for x, y in (pair for pair in panels if len(set(pair) & set(space.free_names)) == 2):
        pair = [space.names.index(x), space.names.index(y)]
        joint = Joint(posterior.samples[:, pair], space.low[pair], space.high[pair], posterior.ess, cells)
        for level, opacity in _opacities(alone).items():
            look = {"facecolor": to_rgba(tint, opacity), "linewidth": 0.9 if level == _INNER else 0.5}
            panels[x, y].add_artist(PathPatch(joint.region(level), edgecolor=tint, **look))


def _draw_cuts(panels: Panels, result: Result) -> Artist | None:
    """A thick edge along each bound that cuts the posterior off. Small panels of pairs get none. Gives one."""
    assert result.posterior is not None
    look: dict[str, Any] = {"color": _CUT_COLOUR, "linewidth": 1.6, "solid_capstyle": "butt", "clip_on": False}
    cuts = cutting_bounds(result.posterior)
    edge = None
    for (x, y), axes in panels.items():
        if x != y and result.problem.space.dimension > CROWDED:
            continue
        for bound in cuts.get(x, ()):
            edge = axes.add_artist(Line2D([bound] * 2, [0, 1], transform=axes.get_xaxis_transform(), zorder=6, **look))
        for bound in cuts.get(y, ()) if x != y else ():
            axes.add_artist(Line2D([0, 1], [bound] * 2, transform=axes.get_yaxis_transform(), zorder=6, **look))
    return edge


def _quoted(result: Result) -> dict[str, str]:
    """Each free parameter's value, with its 68% region."""
    if result.posterior is None:
        return {}
    widths, regions = result.widths, result.posterior.intervals()
    return {
        name: f"{rounded(result.point[name], widths[name])}  {region_text(regions[name], widths[name])}"
        for name in result.problem.space.free_names
    }


def _draw_minuit(panels: Panels, result: Result, tint: str) -> None:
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
            axes.add_artist(Line2D(fit.point[x] + across, fit.point[y] + up, color=tint, linewidth=0.8))
        elif result.posterior is None and sigma[i]:
            z = np.linspace(-4, 4, 101)
            axes.plot(fit.point[x] + z * sigma[i], np.exp(-z * z / 2) / (sigma[i] * np.sqrt(2 * np.pi)), color=tint)
        else:
            axes.axvspan(fit.point[x] - sigma[i], fit.point[x] + sigma[i], 0, 0.07, color=tint, linewidth=0.5)


def _draw_point(panels: Panels, point: Mapping[str, float], tint: str, marker: str) -> Artist:
    size = 4 if len({x for x, _ in panels}) > CROWDED else 5.5
    look: dict[str, Any] = {"color": tint, "marker": marker, "markersize": size, "mec": "white", "mew": 0.4}
    for (x, y), axes in panels.items():
        if x == y and x in point:
            axes.axvline(point[x], color=tint, linewidth=0.7, linestyle="--", zorder=5)
        elif x in point and y in point:
            axes.add_artist(Line2D([point[x]], [point[y]], zorder=5, clip_on=False, **look))
    return Line2D([], [], linestyle="none", **look)


@styled()
def corner_figure(
    results: Mapping[str, Result], points: Points | None = None, labels: ParameterLabels = NO_LABELS
) -> Figure:
    """Of every parameter that is free in some result. `points` are further tunes to mark, by name."""
    names = dict.fromkeys(name for result in results.values() for name in result.problem.space.free_names)
    if not names:
        figure = Figure((3, 0.6))
        figure.text(0.5, 0.5, "Every parameter is fixed.", ha="center", va="center")
        return figure
    points = points or {}
    alone = len(results) == 1
    limits = {name: _limits(name, results, points) for name in names}
    captions = _quoted(next(iter(results.values()))) if alone else {}
    figure, panels = corner_grid(limits, labels, captions, legend_rows=2 * len(results) + len(points) + 3)

    markers = cycle(_MARKERS)
    entries: dict[str, Artist] = {}
    cut = None
    for index, (label, result) in enumerate(results.items()):
        tint = colour(index)
        if result.posterior is not None:
            _draw_posterior(panels, result, tint, alone)
            cut = _draw_cuts(panels, result) or cut
            entries |= region_patches(tint) if alone else {label: region_patches(tint)["smallest 95% region"]}
        if result.minuit is not None and (alone or result.posterior is None):
            pen = tint if result.posterior is None else _MINUIT_COLOUR
            _draw_minuit(panels, result, pen)
            entries["Minuit, 68%" if alone else f"{label} (Minuit, 68%)"] = Line2D([], [], color=pen)
        if (result.has_own_point or result.posterior is not None) and result.point not in points.values():
            mark = _draw_point(panels, result.point, INK if alone else tint, next(markers))
            entries["the tune" if alone else f"{label}, the tune"] = mark
    for index, (label, point) in enumerate(points.items()):
        tint = _POINT_COLOURS[index % len(_POINT_COLOURS)]
        entries[f"{label} " if label in entries else label] = _draw_point(panels, point, tint, next(markers))
    if cut:
        entries["cut off by the range"] = Line2D([], [], color=_CUT_COLOUR, linewidth=1.6)
    for name in names:
        panels[name, name].set_ylim(bottom=0)
    regions = not alone and any(result.posterior is not None for result in results.values())
    title = "smallest 68% and 95% regions" if regions else None
    add_legend(figure, entries, loc="upper right", title=title, fontsize=11 if len(names) > CROWDED else 8)
    return figure


def draw_overlay(results: Mapping[str, Result], path: FilePath) -> None:
    """The corner plot of the results, in the format of the path's suffix."""
    save_figure(corner_figure(results), path)
