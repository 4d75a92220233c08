"""How runs are put on common bins: use what is sound, and name the rest."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from prof_bayes.errors import FilePath, InputError
from prof_bayes.formats.weights import matching_paths
from prof_bayes.model.bins import EDGE_ROUNDING, Bins, abridge
from prof_bayes.model.runs import Run, Runs


def combine(found: Sequence[Run | str], patterns: Iterable[str] | None = None, where: FilePath | None = None) -> Runs:
    """Put the runs of one campaign on common bins. A string stands for a run that could not be read, and says why.

    The campaign's parameters are those that most runs have, and its histograms those that half of them have, of
    the ones that `patterns` match. A run that differs from that has failed somehow, and is listed.
    """
    left_out = {"unreadable run": [run for run in found if isinstance(run, str)]}
    runs = [run for run in found if isinstance(run, Run)]

    def drop(reason: str, faults: dict[str, str]) -> list[Run]:
        """The runs whose fault, by name, is ""."""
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
    rare = {path for path in paths if 2 * counts[path] < len(runs)}
    binless = (paths - rare) & {path for run in runs for path, count in run.layout if not count}
    left_out["in under half of the runs"] = sorted(rare)
    left_out["no bins, or a counter that several files fill"] = sorted(binless)
    paths -= rare | binless
    if not paths:
        raise InputError("no selected histogram is in at least half of the runs", where)
    runs = drop("run lacking a histogram", {r.name: abridge(sorted(paths - dict(r.layout).keys())) for r in runs})

    bins = _common_bins(runs, paths, where)
    names = tuple(runs[0].point)
    values, errors = np.stack([run.columns(paths)[2:] for run in runs], axis=1)
    undefined = ~(np.isfinite(values) & np.isfinite(errors))
    values[undefined] = errors[undefined] = np.nan
    points = np.array([[run.point[name] for name in names] for run in runs])
    events = np.array([run.events for run in runs], dtype=float)
    listed = {reason: items for reason, items in left_out.items() if items}
    return Runs(tuple(run.name for run in runs), names, points, bins, values, errors, events, listed)


def other_edges(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Which bins differ by more than rounding: two of (bins, axes, 2) -> (bins,). NaN agrees with anything."""
    size = np.where(np.isfinite(ours), np.abs(ours), 0)
    slack = EDGE_ROUNDING * np.maximum(size[..., :1], size[..., 1:])
    return ((theirs > ours + slack) | (theirs < ours - slack)).any(axis=(1, 2))


def _common_bins(runs: Sequence[Run], paths: set[str], where: FilePath | None) -> Bins:
    """The first run's bins for `paths`, which every other run must share."""
    first = runs[0]
    layout = [(path, count) for path, count in first.layout if path in paths]
    names, counts = zip(*layout, strict=True)
    edges = first.columns(paths)[:2]
    bins = Bins(np.repeat(names, counts), np.concatenate([np.arange(count) for count in counts]), edges[0], edges[1])

    def differing(run: Run) -> list[str]:
        if run.layout != first.layout and (resized := set(layout) - set(run.layout)):
            return sorted(path for path, _ in resized)
        found = bins.paths[other_edges(edges.T[:, None], run.columns(paths)[:2].T[:, None])].tolist()
        shared = paths & first.cells.keys() & run.cells.keys()
        return found + sorted(path for path in shared if other_edges(first.cells[path], run.cells[path]).any())

    for run in runs[1:]:
        if found := differing(run):
            raise InputError(f"{found[0]} has different bins in runs {first.name} and {run.name}", where)
    return bins.with_cells(first.cells)
