"""How far to trust each value of each run.

A stated error is itself noisy where few events fill a bin: an empty bin says 0, and a downward
fluctuation looks precise. So a value counts by the variance expected at the fitted value, unless
its own error shows a heavy event.
"""

from functools import cached_property

import numpy as np

# A variance this many times the usual marks a heavy event; one this many times smaller is not believed.
UNUSUAL = 4.0
# Runs without errors are taken to have this relative one, and their scatter then sets the noise.
LEAST_RELATIVE_ERROR = 1e-6


def masked_median(table: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Each column's (lower) median over its known entries, or NaN."""
    ordered = np.sort(np.where(known, table, np.nan), axis=0)
    return ordered[np.maximum(known.sum(axis=0) - 1, 0) // 2, np.arange(table.shape[1])]


class Measurements:
    """`values` and `errors` (runs, bins), with NaN where a run lacks a bin. `histogram` numbers each bin's."""

    def __init__(self, values: np.ndarray, errors: np.ndarray, histogram: np.ndarray):
        self.known = np.isfinite(values) & np.isfinite(errors)
        self.values = np.where(self.known, values, 0.0)
        self.stated = np.where(self.known, errors, 0.0) ** 2
        self.histogram = histogram
        self.filled = self.known & ((self.values != 0) | (self.stated > 0))
        self._has_error = (self.stated > 0) & (self.values != 0)
        # In a histogram, error² / value is what one event adds to the bin.
        self._per_event = self.stated / np.where(self._has_error, np.abs(self.values), 1)
        self.coarseness = self._coarseness()[:, None]
        self._usual_per_event = self.coarseness * self._usual(self._per_event / self.coarseness)
        self._usual_variance = self.coarseness * self._usual(self.stated / self.coarseness)
        size = np.abs(self.values).max(axis=0)
        self._least = np.square(LEAST_RELATIVE_ERROR * np.where(size > 0, size, 1))

    def _usual(self, table: np.ndarray) -> np.ndarray:
        return np.nan_to_num(masked_median(table, self._has_error))

    def _coarseness(self) -> np.ndarray:
        """(runs): each run's variance relative to the others', which goes as 1 / its events."""
        usual = self._usual(self._per_event)
        relative = masked_median((self._per_event / np.where(usual > 0, usual, 1)).T, self._has_error.T)
        relative = np.nan_to_num(relative, nan=1.0)
        return relative * np.mean(1 / relative)

    @property
    def run_weights(self) -> np.ndarray:
        """(runs), with mean 1."""
        return 1 / self.coarseness[:, 0]

    @property
    def countable(self) -> np.ndarray:
        """The bins that may have a logarithm: never negative, and with errors that say what an empty one means."""
        never_empty = (self.filled == self.known).all(axis=0) & (self.values > 0).any(axis=0)
        return (self.values >= 0).all(axis=0) & (never_empty | (self._has_error.sum(axis=0) >= 3))

    @cached_property
    def sparse(self) -> np.ndarray:
        """The bins that under half of the runs fill, of those runs that have their histogram."""
        has_histogram = np.array([np.bincount(self.histogram, run) > 0 for run in self.known])
        return 2 * self.filled.sum(axis=0) < has_histogram.sum(axis=0)[self.histogram]

    @property
    def one_event(self) -> np.ndarray:
        """(bins): what one event adds in a run of weight 1. A bin that is always empty takes its histogram's least."""
        own = self._usual_per_event[0] / self.coarseness[0]
        least = np.full(self.histogram.max() + 1, np.inf)
        np.minimum.at(least, self.histogram[own > 0], own[own > 0])
        return np.where(own > 0, own, np.nan_to_num(least, posinf=0)[self.histogram])

    def variances(self, fitted: np.ndarray, logarithmic: np.ndarray | bool) -> np.ndarray:
        """(runs, bins): each value's variance, if its expectation is `fitted`.

        Bins with a logarithm are counts, whose variance grows with their expectation.
        """
        usual = np.where(logarithmic, self._usual_per_event * fitted, self._usual_variance)
        own = np.where(logarithmic, self._per_event * fitted, self.stated)
        variances = np.where(self._has_error, np.maximum(own, usual / UNUSUAL), usual)
        variances = np.where(own > UNUSUAL * usual, np.maximum(own, self.stated), variances)
        return np.maximum(variances, np.where(logarithmic, np.square(LEAST_RELATIVE_ERROR * fitted), self._least))
