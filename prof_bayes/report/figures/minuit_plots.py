"""The profiles and contours that `prof2-tune --profiles --contours` draws, under its file names."""

import warnings
from collections.abc import Callable
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
from iminuit import Minuit
from iminuit.util import IMinuitWarning
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from prof_bayes.errors import FilePath
from prof_bayes.methods.minuit import minimise
from prof_bayes.model.problem import Problem
from prof_bayes.model.spec import MinuitOptions
from prof_bayes.progress import log, progress
from prof_bayes.report.style import COLUMN_WIDTH, FAINT, INK, colour, file_stems, folded, save_figure, styled
from prof_bayes.report.text.tables import with_error


def _span(minuit: Minuit, name: str, sigmas: float) -> tuple[float, float]:
    """Within the limits, beyond which iminuit would extrapolate the surrogate."""
    value, reach, (low, high) = minuit.values[name], sigmas * minuit.errors[name], minuit.limits[name]
    return max(value - reach, low), min(value + reach, high)


def _profile(minuit: Minuit, name: str, minimised: bool, axes: Axes) -> None:
    if minimised:
        x, y, converged = minuit.mnprofile(name, bound=_span(minuit, name, 2), subtract_min=True)
    else:
        x, y = minuit.profile(name, bound=_span(minuit, name, 2), subtract_min=True)
        converged = np.ones(len(x), dtype=bool)
    axes.axvspan(*_span(minuit, name, 1), color=colour(0), alpha=0.15, linewidth=0)
    axes.axvline(minuit.values[name], color=FAINT, linestyle="--", linewidth=0.8)
    axes.plot(x, y, color=colour(0))
    if not converged.all():
        axes.plot(x[~converged], y[~converged], "x", color=colour(1), label="not converged")
        axes.legend()
    axes.set_title(with_error(minuit.values[name], minuit.errors[name]))
    axes.set(xlabel=folded(name, 45), ylabel=f"ΔGOF, others {'minimised' if minimised else 'fixed'}")


def _contour(minuit: Minuit, x: str, y: str, minimised: bool, axes: Axes) -> None:
    if minimised:
        if not minuit.valid:
            raise RuntimeError("Minuit's minimum is not valid")
        outline = minuit.mncontour(x, y, cl=0.68)
        if len(outline) < 4:
            raise RuntimeError("Minuit found no contour")
        axes.plot(*outline.T, color=colour(0))
    else:
        across, up, gof = minuit.contour(x, y, bound=(_span(minuit, x, 2), _span(minuit, y, 2)), subtract_min=True)
        axes.clabel(axes.contour(across, up, gof.T, [1, 2, 3, 4], colors=colour(0), linewidths=0.8), fontsize=6)
    axes.plot(minuit.values[x], minuit.values[y], "+", color=INK, markersize=7)
    axes.set_title("68% contour, others minimised" if minimised else "ΔGOF, others fixed")
    axes.set(xlabel=folded(x, 45), ylabel=folded(y, 35))


@styled()
def draw_minuit(
    problem: Problem, options: MinuitOptions, directory: FilePath, *, profiles: bool = False, contours: bool = False
) -> list[Path]:
    """One PDF for each free parameter or pair, with the others fixed, and one (`mn…`) with them minimised."""
    minuit, names = minimise(problem, options), problem.space.free_names
    drawings: list[tuple[str, Callable[[bool, Axes], None]]] = []
    if profiles:
        stems = file_stems(names)
        drawings += [(f"profile_{s}", partial(_profile, minuit, name)) for s, name in zip(stems, names, strict=True)]
    if contours:
        pairs = [(x, y) for y, x in combinations(names, 2)]
        stems = file_stems(f"{x}_{y}" for x, y in pairs)
        drawings += [(f"contour_{s}", partial(_contour, minuit, *pair)) for s, pair in zip(stems, pairs, strict=True)]
        if not pairs:
            log.warning("warning: contours take two free parameters, so none is drawn")
    written = []
    for stem, draw in progress(drawings, "drawing Minuit's scans"):
        for prefix in ("", "mn"):
            figure, path = Figure((COLUMN_WIDTH, 2.8), layout="constrained"), Path(directory, f"{prefix}{stem}.pdf")
            axes = figure.subplots()
            axes.locator_params(nbins=5)
            try:
                with warnings.catch_warnings(action="ignore", category=IMinuitWarning):  # the figure marks them
                    draw(bool(prefix), axes)
            except RuntimeError as error:
                log.warning("warning: %s is not drawn: %s", path.name, error)
                continue
            save_figure(figure, path)
            written.append(path)
    return written
