"""Signs that a prediction and its reference are not about the same thing."""

from itertools import compress

import numpy as np

from prof_bayes.errors import InputError
from prof_bayes.formats.paths import analysis_of
from prof_bayes.model.bins import EDGE_ROUNDING, Bins, abridge
from prof_bayes.model.observations import Observations

# Edges agree to this fraction of the narrower bin, beyond their rounding.
EDGE_TOLERANCE = 0.1
# Units differ by 100 (percent) or more, which a generator's own shortfall may halve.
UNIT_FACTOR = 50
# A measurement sets a scale if it is this many errors from zero.
SIGNIFICANT = 2
# The share of bins that must be off, and the number of bins from which a histogram is more than a rate.
NEARLY_ALL = 0.9
BINS_OF_A_DISTRIBUTION = 3


def refuse_other_edges(predicted: Bins, measured: Bins, fitted: np.ndarray) -> None:
    """Raise if one of the `fitted` (mask) bins has other edges in the reference. Both have the same rows.

    Only bins with a width on both sides are compared. An infinite edge agrees with any. So does the width of a
    histogram's only bin, if one holds the other: references give a total cross-section an arbitrary width.
    """
    ours = predicted.edges
    theirs = measured.edges
    with np.errstate(invalid="ignore"):
        width = np.minimum(np.diff(ours), np.diff(theirs))
        size = np.minimum(np.abs(ours), np.abs(theirs))
        slack = EDGE_TOLERANCE * width + EDGE_ROUNDING * size
        offset = theirs - ours
        differs = ((width > 0) & np.isfinite(offset) & (np.abs(offset) > slack)).any(axis=2)
        nested = offset[..., 0] * offset[..., 1] <= 0
    alone = predicted.per_bin(predicted.per_histogram(np.maximum, predicted.numbers)) == 0
    differs &= ~(nested & alone[:, None]) & fitted[:, None]
    if not differs.any():
        return
    row, axis = np.argwhere(differs)[0]
    histograms = dict.fromkeys(predicted.paths[differs.any(axis=1)].tolist())
    raise InputError(
        f"the reference has other bin edges than the prediction in {abridge(histograms)}: "
        f"{predicted.labels[row]} is predicted from {ours[row, axis, 0]:g} to {ours[row, axis, 1]:g}, "
        f"and measured from {theirs[row, axis, 0]:g} to {theirs[row, axis, 1]:g}. "
        f"Use the reference data of the Rivet that made the runs. {_way_out(len(histograms))}"
    )


def refuse_other_units(data: Observations, predictions: np.ndarray, fitted: np.ndarray) -> None:
    """Raise if a histogram is UNIT_FACTOR times too large, or too small, at every point of `predictions`.

    `predictions` is (points, bins). Units change all bins alike, so nearly all must be off, of the `fitted` (mask)
    ones with significant data and a prediction other than zero. A generator may all but lack a particle, so a rate
    of few bins is too small only if most of its analysis is.
    """
    usable = fitted & (np.abs(data.value) > SIGNIFICANT * data.error) & (np.abs(predictions) > 0).any(axis=0)
    if not usable.any():
        return
    bins = data.bins.select(usable)
    sizes = np.abs(predictions[:, usable] / data.value[usable])
    counts = bins.per_histogram(np.add, np.ones(len(bins)))

    def in_nearly_all_bins(off: np.ndarray) -> np.ndarray:
        return bins.per_histogram(np.add, off.astype(float)) >= NEARLY_ALL * counts

    too_large = in_nearly_all_bins(np.fmin.reduce(sizes, axis=0) > UNIT_FACTOR)
    too_small = in_nearly_all_bins(np.fmax.reduce(sizes, axis=0) < 1 / UNIT_FACTOR)
    _, analysis = np.unique([analysis_of(path) for path in bins.histograms], return_inverse=True)
    whole_analysis = 2 * np.bincount(analysis, too_small) > np.bincount(analysis)
    off = too_large | (too_small & ((counts >= BINS_OF_A_DISTRIBUTION) | whole_analysis[analysis]))
    ratios = {path: np.nanmedian(sizes[:, rows]) for path, rows in compress(bins.histograms.items(), off)}
    if ratios:
        listed = abridge(f"{path} ({ratio:.2g} times the data)" for path, ratio in ratios.items())
        raise InputError(
            f"the predictions seem to be in other units than the reference, everywhere in the ranges: {listed}. "
            f"Check the runs' cross-section and scaling, or fit the shape with normA. {_way_out(len(ratios))}"
        )


def _way_out(count: int) -> str:
    return f"Or leave {'it' if count == 1 else 'them'} out, with weight 0 in a weights file (-w)"


def never_filled(bins: Bins, predictions: np.ndarray) -> np.ndarray:
    """A mask of the histograms that are zero in all of `predictions` (points, bins), as prof2-ipol leaves them.

    A lone bin does not count: it may be the rate of a rare particle, and prof2-tune fits it.
    """
    filled = bins.per_histogram(np.logical_or, (np.abs(predictions) > 0).any(axis=0))
    sizes = bins.per_histogram(np.add, np.ones(len(bins)))
    return bins.per_bin(~filled & (sizes > 1))


def out_of_order(bins: Bins) -> set[str]:
    """The histograms in which a bin with a width lies below the one before it."""
    backwards = (bins.xmin[1:] < bins.xmin[:-1]) & (bins.xmax[1:] < bins.xmax[:-1])
    backwards &= (bins.paths[1:] == bins.paths[:-1]) & (bins.xmin < bins.xmax)[1:]
    return set(bins.paths[1:][backwards].tolist())
