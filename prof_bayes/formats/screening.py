"""Find what in a set of runs is no prediction at all, whatever is then fitted to them.

Only the unmistakable goes. A heavy event, an empty tail and a steep response are real, and stay.
"""

import numpy as np

from prof_bayes.errors import FilePath, InputError
from prof_bayes.model.runs import Runs

# Scripts write 999, -9999 and so on for "no result".
SENTINELS = 10.0 ** np.arange(3, 10) - 1
# No response jumps by this factor between a bin's values, once they are sorted by size.
GAP = 1000
# A value is explained by its error if it is within this many of them from zero, as one heavy event is.
EXPLAINED = 5
# Nothing is judged against fewer runs than this.
FEWEST_WITNESSES = 3
# Chance leaves a histogram empty once in exp(entries) runs. This many are asked of all but the poorest tenth.
AMPLE_ENTRIES = 25
POOREST = 0.1
# A histogram may truly vanish where the other runs' trend falls below this fraction of their median.
FADING = 0.25


def screen(runs: Runs, where: FilePath | None = None) -> Runs:
    """Leave out and list placeholders, runs without events, and histograms that some or all runs do not fill."""
    placeholders = _sentinels(runs.values, runs.errors) | _beyond_a_gap(runs.values, runs.errors)
    mostly_sound = 2 * placeholders.sum(axis=1) <= np.isfinite(runs.values).sum(axis=1)
    runs = runs.select(mostly_sound, "run of placeholders, or in other units")
    runs = runs.without_values(placeholders[mostly_sound], "placeholder value")

    filled = runs.bins.per_histogram(np.logical_or, np.abs(runs.values) > 0)
    if not filled.any():
        raise InputError("no run fills any histogram: every bin is zero, NaN or a placeholder", where)
    runs = runs.select_bins(runs.bins.per_bin(filled.any(axis=0)), "filled in no run")
    runs = runs.select(~_without_events(runs), "run without events")
    return runs.without_values(runs.bins.per_bin(_unfilled_histograms(runs)), "histogram that one run does not fill")


def _sentinels(values: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """(runs, bins): -999 and its like; and, if it alone has no error, 999 or a negative value among positive ones."""
    has_error = errors > 0
    lacks_error = (errors == 0) & (has_error.sum(axis=0) >= FEWEST_WITNESSES)
    nines = np.isin(np.abs(values), SENTINELS)
    otherwise_positive = ~(has_error & (values <= 0)).any(axis=0)
    return (nines & (lacks_error | (values < 0))) | (lacks_error & (values < 0) & otherwise_positive)


def _beyond_a_gap(values: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """(runs, bins): values GAP times larger than those of most runs, with none between and no error to show for it."""
    sizes = np.abs(values) + errors
    ascending = np.sort(np.where(sizes > 0, sizes, np.nan), axis=0)
    below = np.arange(1, len(values))[:, None]
    most_are_below = (below >= FEWEST_WITNESSES) & (2 * below > np.isfinite(ascending).sum(axis=0))
    gaps = (ascending[1:] / GAP > ascending[:-1]) & most_are_below
    first_beyond = np.where(gaps, ascending[1:], np.inf).min(axis=0, initial=np.inf)
    return (sizes >= first_beyond) & (np.abs(values) / EXPLAINED > errors)


def _entries(runs: Runs) -> np.ndarray:
    """(runs, histograms): the effective entries, Σ (value / error)². Bins without an error add none."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return runs.bins.per_histogram(np.add, np.where(runs.errors > 0, (runs.values / runs.errors) ** 2, 0))


def _without_events(runs: Runs) -> np.ndarray:
    """(runs,): those that count no event, or fill nothing. If the others fill little too, that may be chance."""
    empty = ~(np.abs(runs.values) > 0).any(axis=1)
    if not empty.any():
        return empty
    entries = np.quantile(_entries(runs)[~empty].sum(axis=1), POOREST)
    by_chance = 0 < entries < AMPLE_ENTRIES
    return empty & ((runs.events == 0) | (not by_chance))


def _unfilled_histograms(runs: Runs) -> np.ndarray:
    """(runs, histograms): all zero, where neither chance nor the other runs' trend can explain it.

    That is what remains when the job for one energy fails, since the others' files hold its histograms too.
    """
    totals = runs.bins.per_histogram(np.add, np.nan_to_num(np.abs(runs.values)))
    zero = (totals == 0) & runs.bins.per_histogram(np.logical_or, runs.values == 0)
    unfilled = np.zeros_like(zero)
    if not zero.any():
        return unfilled
    entries = _entries(runs)
    spread = runs.points.std(axis=0)
    design = np.column_stack(
        [np.ones(len(runs)), (runs.points - runs.points.mean(axis=0)) / np.where(spread, spread, 1)]
    )
    for column in np.flatnonzero(zero.any(axis=0)):
        filled = totals[:, column] > 0
        if filled.sum() < FEWEST_WITNESSES or np.quantile(entries[filled, column], POOREST) < AMPLE_ENTRIES:
            continue
        trend = design @ np.linalg.lstsq(design[filled], totals[filled, column], rcond=None)[0]
        unfilled[:, column] = zero[:, column] & (trend > FADING * np.median(totals[filled, column]))
    return unfilled
