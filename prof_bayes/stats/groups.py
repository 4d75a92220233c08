"""Groups of bins that can be taken as independent witnesses of the tune."""

import numpy as np

from prof_bayes.formats.paths import analysis_of
from prof_bayes.model.bins import Bins

# With fewer groups than this their scatter says too little, and they are cut into runs of neighbouring bins.
ENOUGH_GROUPS = 16
# Histograms whose pulls on the tune are correlated by more than this, from run to run, repeat each other.
REPEATS = 0.9
_MOST_COMPARED = 3000
_FEWEST_ROWS = 5
_ROWS_COMPARED = 32


def group_numbers(bins: Bins, by: str) -> np.ndarray:
    """(bins): the number of each one's histogram or analysis."""
    paths = list(bins.histograms)
    names = paths if by == "histogram" else [analysis_of(path) for path in paths]
    return bins.per_bin(np.unique(names, return_inverse=True)[1])


def members(groups: np.ndarray) -> list[np.ndarray]:
    """The rows of each group."""
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)


def analysis_rows(bins: Bins) -> dict[str, np.ndarray]:
    """The rows of each analysis."""
    names = sorted({analysis_of(path) for path in bins.histograms})
    return dict(zip(names, members(group_numbers(bins, "analysis")), strict=True))


def join_repeats(groups: np.ndarray, pattern: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Groups that the runs' noise moves as one get one number: they are one measurement, listed twice.

    `pattern` (rows, bins) is that noise, and `axes` (directions, bins) turn it into pulls on the tune.
    """
    rows = members(groups)
    if len(rows) > _MOST_COMPARED or len(pattern) < _FEWEST_ROWS:
        return groups
    pulls = np.array([(pattern[:_ROWS_COMPARED, own] @ axes[:, own].T).ravel() for own in rows])
    pulls /= np.linalg.norm(pulls, axis=1, keepdims=True) + 1e-300
    alike = pulls @ pulls.T > REPEATS
    np.fill_diagonal(alike, True)
    return alike.argmax(axis=1)[np.unique(groups, return_inverse=True)[1]]


def at_least_enough(groups: np.ndarray, bins: Bins) -> np.ndarray:
    """`groups`, with each histogram cut into as many stretches as it takes to make ENOUGH_GROUPS in all."""
    pieces = -(-ENOUGH_GROUPS // len(np.unique(groups)))
    stretch = np.concatenate([np.arange(n := s.stop - s.start) * pieces // n for s in bins.histograms.values()])
    return groups * pieces + stretch
