"""Find what in a set of runs is no prediction at all, whatever is fitted to them."""

import numpy as np

from prof_bayes.model.runs import Runs


def screen(runs: Runs) -> Runs:
    """Leave out and list the histograms that no run fills."""
    filled = (np.abs(runs.values) > 0).any(axis=0)
    for span in runs.bins.histograms.values():
        filled[span] = filled[span].any()
    return runs.select_bins(filled, "filled in no run")
