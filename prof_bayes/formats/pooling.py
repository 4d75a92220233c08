"""Pool the runs of several campaigns, so that no event is wasted."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from prof_bayes.errors import InputError, unknown_name
from prof_bayes.formats.run_table import other_edges
from prof_bayes.model.bins import Bins, abridge
from prof_bayes.model.runs import Runs

# Two runs are one if their numbers agree to this fraction, which survives the rounding of any file.
_SAME = 1e-6


def pool(sources: Mapping[str, Runs], fill: Mapping[str, float] | None = None) -> Runs:
    """All the runs of `sources`, which are keyed by a name for messages, on all of their bins.

    Runs may differ in size, range, order of parameters and histograms: a bin is NaN in a run that lacks it.
    `fill` gives the value that a parameter had in runs that do not list it. A run that is given twice counts once.
    With several sources, runs are named `source/run`.
    """
    fill = fill or {}
    names = tuple(dict.fromkeys(name for runs in sources.values() for name in runs.names))
    for name, value in fill.items():
        if name not in names:
            raise InputError(f"--fill: {unknown_name('parameter', name, names)}")
        if not np.isfinite(value):
            raise InputError(f"--fill: {name} needs a finite value, not {value}")
    if len(sources) == 1:
        return next(iter(sources.values()))

    bins = _all_bins(sources)
    parts = [_on_common_ground(runs, source, names, bins, fill) for source, runs in sources.items()]
    left_out: dict[str, list[str]] = {}
    for source, runs in sources.items():
        for reason, items in runs.left_out.items():
            left_out.setdefault(reason, []).extend(f"{item} (in {source})" for item in items)
    pooled = Runs(
        tuple(name for part in parts for name in part.run_names),
        names,
        np.concatenate([part.points for part in parts]),
        bins,
        np.concatenate([part.values for part in parts]),
        np.concatenate([part.errors for part in parts]),
        np.concatenate([part.events for part in parts]),
        left_out,
    )
    return _without_repeats(pooled)


def _all_bins(sources: Mapping[str, Runs]) -> Bins:
    """The union. A bin that two sources share must have the same edges in both."""
    rows: dict[tuple[str, int], tuple[str, int, float, float]] = {}
    for runs in sources.values():
        own = runs.bins
        for row in zip(own.paths.tolist(), own.numbers.tolist(), own.xmin.tolist(), own.xmax.tolist(), strict=True):
            rows.setdefault(row[:2], row)
    bins, _ = Bins.sort(list(rows.values()))
    cells = np.full_like(bins.edges, np.nan)
    owners = np.full(len(bins), "", dtype=object)
    for source, runs in sources.items():
        places = bins.rows_of(runs.bins)
        differs = other_edges(bins.edges[places, :1], np.column_stack([runs.bins.xmin, runs.bins.xmax])[:, None])
        if runs.bins.cells is not None:
            differs |= other_edges(cells[places], runs.bins.cells)
            earlier = cells[places]
            cells[places] = np.where(np.isnan(earlier), runs.bins.cells, earlier)
        if differs.any():
            place = places[differs][0]
            raise InputError(f"{bins.paths[place]} has different bins in {owners[place]} and {source}")
        owners[places] = np.where(owners[places] == "", source, owners[places])
    return bins if np.isnan(cells).all() else replace(bins, cells=cells)


def _on_common_ground(runs: Runs, source: str, names: tuple[str, ...], bins: Bins, fill: Mapping[str, float]) -> Runs:
    """One source's runs, with the pool's parameters, bins and run names."""
    if lacking := [name for name in names if name not in runs.names and name not in fill]:
        flags = " ".join(f"--fill {name}=VALUE" for name in lacking)
        raise InputError(f"its runs lack {abridge(lacking)}. Give the value that they were made with: {flags}", source)
    columns = dict(zip(runs.names, runs.points.T, strict=True))
    points = np.column_stack([columns[name] if name in columns else np.full(len(runs), fill[name]) for name in names])
    values, errors = np.full((2, len(runs), len(bins)), np.nan)
    places = bins.rows_of(runs.bins)
    values[:, places] = runs.values
    errors[:, places] = runs.errors
    return Runs(tuple(f"{source}/{name}" for name in runs.run_names), names, points, bins, values, errors, runs.events)


def _without_repeats(runs: Runs) -> Runs:
    """A run with an earlier one's point and, in the bins that both have, its values, only adds its other bins.

    Replicas share a point but not their values, and both stay.
    """
    values = runs.values.copy()
    errors = runs.errors.copy()
    first = np.ones(len(runs), dtype=bool)
    for run in range(len(runs)):
        same_point = np.isclose(runs.points[:run], runs.points[run], rtol=_SAME, atol=0).all(axis=1)
        for earlier in np.flatnonzero(same_point & first[:run]):
            # Empty bins are equal in any two runs, so they are no evidence.
            shared = np.abs(values[earlier]) + np.abs(values[run]) > 0
            if shared.any() and np.allclose(values[earlier, shared], values[run, shared], rtol=_SAME, atol=0):
                new = np.isnan(values[earlier])
                values[earlier, new] = values[run, new]
                errors[earlier, new] = errors[run, new]
                first[run] = False
                break
    return replace(runs, values=values, errors=errors).select(first, "run given twice")
