"""A scan of the real generator, drawn against the surrogate."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from prof_bayes.formats.labels import NO_LABELS, ParameterLabels
from prof_bayes.report.style import INK, PAGE_WIDTH, add_legend, colour, folded, parameter_text, styled
from prof_bayes.studies.scans import Scan, fit_error

_COLUMNS = 4


def _draw_bin(above: Axes, below: Axes, scan: Scan, row: int) -> dict[str, Artist]:
    """Below, with the surrogate subtracted: the errors are too small to see beside the parameter's effect."""
    surrogate, steps = scan.surrogate.select(np.array([row])), scan.points[:, scan.column]
    line = np.tile(scan.points[0], (101, 1))
    line[:, scan.column] = x = np.linspace(steps.min(), steps.max(), len(line))
    value, error = surrogate.values(line)[:, 0], fit_error(surrogate, line)[:, 0]
    misses = scan.values[:, row] - surrogate.values(scan.points)[:, 0]
    entries: dict[str, Artist] = {}
    for axes, curve, runs in ((above, value, scan.values[:, row]), (below, np.zeros(len(x)), misses)):
        (entries["surrogate"],) = axes.plot(x, curve, color=colour(0))
        if error.any():
            band = axes.fill_between(x, curve - error, curve + error, color=colour(0), alpha=0.3, linewidth=0)
            entries["error of its fit"] = band
        bars = axes.errorbar(steps, runs, scan.errors[:, row], fmt="o", color=INK, markersize=2.2, linewidth=0.7)
        entries["generator"] = bars.lines[0]
        axes.locator_params(nbins=4)
    above.set_title(folded(surrogate.bins.labels[0], 24), fontsize=6.5)
    above.tick_params(labelbottom=False)
    return entries


def _draw_pulls(axes: Axes, scan: Scan) -> Artist:
    if len(pulls := scan.pulls):
        axes.stairs(*np.histogram(np.clip(pulls, -5, 5), 30, (-5, 5), density=True), color=INK)
    axes.set_title(f"all {len(scan.surrogate.bins)} bins", fontsize=6.5)
    axes.set(xlabel="pull", xticks=[-4, -2, 0, 2, 4], yticks=[], xlim=(-5.1, 5.1))
    z = np.linspace(-5, 5, 101)
    return axes.plot(z, np.exp(-z * z / 2) / np.sqrt(2 * np.pi), "--", color=colour(1), linewidth=0.8)[0]


@styled()
def scan_figure(scan: Scan, labels: ParameterLabels = NO_LABELS) -> Figure:
    """The chosen bins, and the pulls of all bins beside a unit Gaussian."""
    rows, columns = len(scan.shown) // _COLUMNS + 1, min(_COLUMNS, len(scan.shown) + 1)
    figure = Figure((PAGE_WIDTH, 0.3 + 2.6 * rows), layout="constrained")
    grid = figure.add_gridspec(2 * rows, columns, height_ratios=[3, 2] * rows)
    entries: dict[str, Artist] = {}
    for number, row in enumerate(scan.shown):
        line, column = divmod(number, columns)
        above, below = (figure.add_subplot(grid[2 * line + n, column]) for n in (0, 1))
        entries |= _draw_bin(above, below, scan, row)
        below.set_xlabel(parameter_text(scan.name, labels, 22))
        if not column:
            above.set_ylabel("bin's value")
            below.set_ylabel("difference")
    entries["unit Gaussian"] = _draw_pulls(figure.add_subplot(grid[-2:, len(scan.shown) % columns]), scan)
    add_legend(figure, entries, loc="outside upper center", ncols=4)
    return figure
