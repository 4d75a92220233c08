"""The whole posterior distribution of one bin's prediction, beside the measurement."""

from pathlib import Path

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from prof_bayes.errors import FilePath
from prof_bayes.report.overlay import draw_marginal, region_patches
from prof_bayes.report.style import COLUMN_WIDTH, INK, add_legend, colour, file_stems, folded, save_figure, styled
from prof_bayes.report.text.prediction import bin_marginal
from prof_bayes.studies.predict import Prediction


@styled()
def distribution_figure(prediction: Prediction, label: str) -> Figure:
    figure, bands = Figure((COLUMN_WIDTH, 2.9), layout="constrained"), prediction.bands
    axes, measured = figure.subplots(), prediction.result.problem.measured
    entries: dict[str, Artist] = {}
    if marginal := bin_marginal(prediction, label):
        draw_marginal(axes, marginal, colour(0))
        entries |= region_patches(colour(0))
    best = bands.best[bands.bins.labels.index(label)]
    entries["at the tune"] = axes.axvline(best, color=colour(1), linestyle="--", linewidth=0.9)
    top = 1.1 * np.max(marginal.density) if marginal else 1
    if label in measured.bins.labels:
        row = measured.bins.labels.index(label)
        axes.errorbar(measured.value[row], top / 2, xerr=measured.error[row], color=INK, capsize=2, linewidth=0.9)
        (entries["data"],) = axes.plot(measured.value[row], top / 2, "o", color=INK)
    axes.set(xlabel=folded(label, 52), ylabel="probability density", ylim=(0, top))
    axes.locator_params(nbins=5)
    add_legend(figure, entries, loc="outside upper center", ncols=2, fontsize=7)
    return figure


def draw_distributions(prediction: Prediction, directory: FilePath) -> list[Path]:
    """One PDF for each of the prediction's chosen bins."""
    paths = [Path(directory, f"bin_{stem}.pdf") for stem in file_stems(prediction.distributions)]
    for label, path in zip(prediction.distributions, paths, strict=True):
        save_figure(distribution_figure(prediction, label), path)
    return paths
