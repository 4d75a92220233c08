"""What a surrogate knows of its own error near one point."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class FitError:
    """`size` (bins,) is the standard deviation of each bin's prediction, and `run_size` that of a usual run.

    Histograms share events, so their errors move together: `pattern`ᵀ `pattern` is the correlation between
    bins, and `pattern` (rows, bins) has columns of length 1. `covariance(points, scales)` says how the errors
    vary from point to point: it is Σ over bins of scale² × the bin's covariance, (points, points).

    `misfit` (bins,) is the part of `size` that more runs would not reduce. `logarithmic` masks the bins whose
    logarithm was fitted, and `sparse` those that under half of the runs fill. `unshrunk` says that the runs'
    noise is still in the fit in full, as after least squares. `source` says what all this was measured from.
    """

    size: np.ndarray
    run_size: np.ndarray
    misfit: np.ndarray
    pattern: np.ndarray
    covariance: Callable[[np.ndarray, np.ndarray], np.ndarray]
    logarithmic: np.ndarray
    sparse: np.ndarray
    unshrunk: bool
    source: str


def unit_columns(table: np.ndarray) -> np.ndarray:
    """`table` (rows, bins) with each column scaled to length 1, or left at 0."""
    lengths = np.linalg.norm(table, axis=0)
    return table / np.where(lengths > 0, lengths, 1)
