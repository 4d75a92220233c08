"""Generator runs as clusters leave them: use what is sound, and name the rest."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from prof_bayes.errors import InputError, require
from prof_bayes.formats.bins import Bins, abridge, split_label
from prof_bayes.formats.histograms import EVENT_COUNTER, SUFFIXES, histogram_files, read_histogram_files
from prof_bayes.formats.params import read_params
from prof_bayes.formats.paths import is_observable
from prof_bayes.formats.text import FilePath, check_size, read_json, read_text
from prof_bayes.formats.weights import matching_paths
from prof_bayes.parallel import parallel_map

ARCHIVE_SUFFIXES = (".h5", ".hdf5", ".yaml")


@dataclass(frozen=True, eq=False)
class Run:
    """One run. `table` has the rows xmin, xmax, value and error, for `layout`'s (path, bin count) in turn."""

    name: str
    point: dict[str, float]
    layout: tuple[tuple[str, int], ...]
    table: np.ndarray
    events: float = np.nan

    def columns(self, paths: Collection[str]) -> np.ndarray:
        """The table of some of its histograms."""
        if len(paths) == len(self.layout):
            return self.table
        return self.table[:, np.repeat([p in paths for p, _ in self.layout], [n for _, n in self.layout])]


@dataclass(frozen=True, eq=False)
class Runs:
    """Runs on common bins: `points` is (runs, parameters), `values` and `errors` are (runs, bins)."""

    run_names: tuple[str, ...]
    names: tuple[str, ...]
    points: np.ndarray
    bins: Bins
    values: np.ndarray
    errors: np.ndarray
    events: np.ndarray
    left_out: dict[str, list[str]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.run_names)

    def select(self, keep: np.ndarray, reason: str | None = None) -> Self:
        """The runs where `keep` is true. With a reason, the others are listed."""
        names = np.array(self.run_names)
        dropped = {reason: names[~keep].tolist()} if reason and not keep.all() else {}
        return replace(
            self,
            run_names=tuple(names[keep].tolist()),
            left_out=self.left_out | dropped,
            **{key: getattr(self, key)[keep] for key in ("points", "values", "errors", "events")},
        )

    def select_bins(self, keep: np.ndarray, reason: str | None = None) -> Self:
        dropped = {reason: self.bins.names(~keep)} if reason and not keep.all() else {}
        return replace(
            self,
            bins=self.bins.select(keep),
            values=self.values[:, keep],
            errors=self.errors[:, keep],
            left_out=self.left_out | dropped,
        )


def is_runs(path: FilePath) -> bool:
    return Path(path).is_dir() or str(path).endswith(ARCHIVE_SUFFIXES)


def read_run(directory: FilePath, params_name: str = "params.dat") -> Run:
    """One run directory. `params_name` is a regular expression, as for prof2-ipol."""
    directory = Path(directory)
    files = [
        file
        for file in sorted(directory.iterdir())
        if re.search(params_name, file.name) and not file.name.startswith(".") and not file.name.endswith(SUFFIXES)
    ]
    exact = [file for file in files if re.fullmatch(params_name, file.name)] or files
    if len(exact) != 1:
        raise InputError(f"has {'several files named like' if exact else 'no'} {params_name}", directory)
    record = read_json(directory / "run.json") if (directory / "run.json").is_file() else None
    events = record.get("events") if isinstance(record, dict) else None
    run = _run(directory.name, read_params(exact[0]), histogram_files(directory), directory)
    return replace(run, events=events) if isinstance(events, int | float) else run


def _run(name: str, point: dict[str, float], files: Sequence[FilePath], where: FilePath) -> Run:
    # Several files may or may not share their events, so only a lone one's are counted.
    found = read_histogram_files(files, lambda path: is_observable(path) or (path == EVENT_COUNTER and len(files) == 1))
    counter, histograms = found.pop(EVENT_COUNTER, None), dict(sorted(found.items()))
    if not histograms:
        raise InputError("has no histograms", where)
    columns = [(h.xmin, h.xmax, h.value, h.error_down, h.error_up) for h in histograms.values()]
    *own, down, up = (np.concatenate(parts) for parts in zip(*columns, strict=True))
    table = np.array([*own, (down + up) / 2])
    layout = tuple((path, len(h.value)) for path, h in histograms.items())
    return Run(name, point, layout, table, np.nan if counter is None else counter.value[0])


def read_runs(
    source: FilePath | Sequence[Path],
    *,
    params_name: str = "params.dat",
    patterns: Iterable[str] | None = None,
    jobs: int = 1,
) -> Runs:
    """A directory of run directories, a list of them, or Professor's .h5 or .yaml file.

    `patterns` keeps only those histograms, as the paths of a weights file do.
    """
    try:
        re.compile(params_name)
    except re.error as error:
        raise InputError(f"{params_name} is not a regular expression: {error}") from None
    if not isinstance(source, str | os.PathLike):
        return combine(_read_directories(source, params_name, jobs), patterns)
    path = Path(source)
    if path.is_dir():
        directories = sorted(d for d in path.iterdir() if d.is_dir() and not d.name.startswith("."))
        return combine(_read_directories(directories, params_name, jobs), patterns, path)
    check_size(path)
    if not is_runs(path):
        raise InputError(f"expected a directory of runs, or a file ending in {', '.join(ARCHIVE_SUFFIXES)}", path)
    return combine(_read_yaml(path) if path.suffix == ".yaml" else _read_hdf5(path), patterns, path)


def _read_directories(directories: Sequence[Path], params_name: str, jobs: int) -> list[Run | str]:
    def read(directory: Path) -> Run | str:
        try:
            return read_run(directory, params_name)
        except (InputError, OSError) as error:
            return str(error)

    return parallel_map(read, directories, jobs, "reading runs")


def _read_yaml(path: Path) -> list[Run | str]:
    yaml = require("yaml")
    runs: list[Run | str] = []
    try:
        for index, entry in enumerate(yaml.safe_load(read_text(path))):
            point = {str(name): float(value) for name, value in sorted(entry["Params"].items())}
            try:
                runs.append(_run(str(index), point, entry["YodaFiles"], f"{path}, entry {index}"))
            except InputError as error:
                runs.append(str(error))
    except (yaml.YAMLError, KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"expected a list of entries with Params and YodaFiles ({error})", path) from None
    return runs


def _read_hdf5(path: Path) -> list[Run | str]:
    h5py = require("h5py")
    try:
        with h5py.File(path, "r") as file:
            labels, names = (np.array(a).astype(str) for a in (file["index"], file["params"].attrs["names"]))
            points, values, errors, xmin, xmax = (
                np.array(file[key], dtype=float) for key in ("params", "values", "errors", "xmin", "xmax")
            )
        rows = [(*split_label(label, path), a, b) for label, a, b in zip(labels, xmin, xmax, strict=True)]
        bins, order = Bins.sort(rows)
        layout = tuple((name, int(bins.numbers[span].max()) + 1) for name, span in bins.histograms.items())
        starts = np.cumsum([0] + [count for _, count in layout])
        places = np.repeat(starts[:-1], [s.stop - s.start for s in bins.histograms.values()]) + bins.numbers
        runs: list[Run | str] = []
        for index, point in enumerate(points):
            table = np.full((4, starts[-1]), np.nan)
            table[:, places] = bins.xmin, bins.xmax, values[order, index], errors[order, index]
            runs.append(Run(str(index), dict(zip(names.tolist(), point, strict=True)), layout, table))
        return runs
    except (OSError, KeyError, ValueError, IndexError) as error:
        raise InputError(f"is not a file of runs from prof2-data2hdf5 or app-yoda2h5 ({error})", path) from None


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
