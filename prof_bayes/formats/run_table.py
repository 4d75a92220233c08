"""Runs in memory, and how they are put on common bins: use what is sound, and name the rest."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from prof_bayes.errors import FilePath, InputError
from prof_bayes.formats.weights import matching_paths
from prof_bayes.model.bins import Bins, abridge
from prof_bayes.model.runs import Run, Runs


def combine(found: Sequence[Run | str], patterns: Iterable[str] | None = None, where: FilePath | None = None) -> Runs:
    """Put runs on common bins. A string stands for a run that could not be read, and says why."""
    left_out = {"unreadable run": [run for run in found if isinstance(run, str)]}
    runs = [run for run in found if isinstance(run, Run)]

    def drop(reason: str, faults: dict[str, str]) -> list[Run]:
        left_out[reason] = [f"{name}: {fault}" for name, fault in faults.items() if fault]
        if kept := [run for run in runs if not faults[run.name]]:
            return kept
        causes = [name for names in left_out.values() for name in names]
        raise InputError(f"holds no sound run{': ' if causes else ''}{abridge(causes, 2)}", where)

    runs = drop("run without values", {r.name: "" if np.isfinite(r.table[2]).any() else "all NaN" for r in runs})
    usual = Counter(frozenset(run.point) for run in runs).most_common(1)[0][0]
    runs = drop("run with other parameters", {r.name: abridge(sorted(usual ^ set(r.point))) for r in runs})

    counts = Counter(path for run in runs for path, _ in run.layout)
    paths = set(counts) if patterns is None else {p for text in patterns for p in matching_paths(text, counts)}
    left_out["in under half of the runs"] = sorted(path for path in paths if 2 * counts[path] < len(runs))
    paths -= set(left_out["in under half of the runs"])
    left_out["not a one-dimensional histogram"] = sorted(paths & {p for run in runs for p, n in run.layout if not n})
    paths -= set(left_out["not a one-dimensional histogram"])
    if not paths:
        raise InputError("no selected histogram is in at least half of the runs", where)
    runs = drop("run lacking a histogram", {r.name: abridge(sorted(paths - dict(r.layout).keys())) for r in runs})

    bins = _common_bins(runs, paths, where)
    names = tuple(runs[0].point)
    values, errors = np.stack([run.columns(paths)[2:] for run in runs], axis=1)
    values[~(np.isfinite(values) & np.isfinite(errors))] = np.nan
    errors[np.isnan(values)] = np.nan
    points = np.array([[run.point[name] for name in names] for run in runs])
    events = np.array([run.events for run in runs], dtype=float)
    listed = {reason: items for reason, items in left_out.items() if items}
    return Runs(tuple(run.name for run in runs), names, points, bins, values, errors, events, listed)


def _common_bins(runs: Sequence[Run], paths: set[str], where: FilePath | None) -> Bins:
    first = runs[0]
    layout = [(path, count) for path, count in first.layout if path in paths]
    edges = first.columns(paths)[:2]
    names, counts = zip(*layout, strict=True)
    bins = Bins(np.repeat(names, counts), np.concatenate([np.arange(count) for count in counts]), *edges)
    slack = 1e-5 * np.abs(edges).max(axis=0)
    for run in runs[1:]:
        differing = sorted(path for path, _ in set(layout) - set(run.layout))
        differing = differing or bins.paths[(np.abs(run.columns(paths)[:2] - edges) > slack).any(axis=0)].tolist()
        if differing:
            raise InputError(f"{differing[0]} has different bins in runs {first.name} and {run.name}", where)
    return bins
