"""A real run as a prediction to judge: its numbers on the data's bins."""

import numpy as np

from prof_bayes.errors import InputError
from prof_bayes.formats.run_table import combine
from prof_bayes.model.bins import Bins, abridge
from prof_bayes.model.runs import Run


def run_prediction(run: Run, bins: Bins) -> tuple[np.ndarray, np.ndarray]:
    """Its values and errors (bins,), both NaN where it has no number."""
    own = combine([run])
    values = own.values[0]
    errors = with_empty_bins_errors(own.bins, values, own.errors[0])
    table = own.bins.table_on(bins, np.array([values, errors]))
    missing = ~np.isfinite(table).all(axis=0)
    if missing.all():
        raise InputError(f"run {run.name} has no numbers for {abridge(bins.names(missing))}")
    table[:, missing] = np.nan
    return table[0], table[1]


def with_empty_bins_errors(bins: Bins, values: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """A run's `errors` (bins,), where an empty bin has that of one event, as the nearest filled bin shows it.

    Its stated error of 0 would put the prediction many σ from precise data, in a tail that no run of this size
    could have filled. Such bins then outweigh all others, and their chance hits decide the ranking.
    """
    errors = errors.copy()
    for span in bins.histograms.values():
        value, error = np.abs(values[span]), errors[span]
        filled = np.flatnonzero((value > 0) & (error > 0))
        empty = np.flatnonzero((value == 0) & (error == 0))
        if len(filled) and len(empty):
            nearest = filled[np.abs(empty[:, None] - filled).argmin(axis=1)]
            # n events of size w give the value n·w and the error √n·w. Negative weights can cancel in the value.
            errors[span.start + empty] = np.minimum(error[nearest] ** 2 / value[nearest], error[nearest])
    return errors
