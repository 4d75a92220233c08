"""Read runs: directories as clusters leave them, or Professor's HDF5 and YAML files."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from prof_bayes.errors import FilePath, InputError, require
from prof_bayes.formats.histograms import SUFFIXES, histogram_files, merge, read_histograms_and_events
from prof_bayes.formats.params import read_params
from prof_bayes.formats.pooling import pool
from prof_bayes.formats.run_table import combine
from prof_bayes.formats.screening import screen
from prof_bayes.formats.text import check_size, read_json, read_text
from prof_bayes.formats.weights import matching_paths
from prof_bayes.model.bins import Bins, split_label
from prof_bayes.model.histogram import Histogram
from prof_bayes.model.runs import Run, Runs
from prof_bayes.parallel import parallel_map

ARCHIVE_SUFFIXES = (".h5", ".hdf5", ".yaml")


def is_runs(path: FilePath) -> bool:
    """Whether a path names runs, and not a surrogate."""
    return Path(path).is_dir() or str(path).endswith(ARCHIVE_SUFFIXES)


def read_run(directory: FilePath, params_name: str = "params.dat") -> Run:
    """One run directory. `params_name` is a regular expression, as for prof2-ipol."""
    directory = Path(directory)
    files = _params_files(directory, params_name)
    if len(files) != 1:
        raise InputError(f"has {'several files named like' if files else 'no'} {params_name}", directory)
    record = read_json(directory / "run.json") if (directory / "run.json").is_file() else None
    events = record.get("events") if isinstance(record, dict) else None
    run = _run(directory.name, read_params(files[0]), histogram_files(directory), directory)
    return replace(run, events=events) if isinstance(events, int | float) else run


def _params_files(directory: Path, params_name: str) -> list[Path]:
    """The files whose whole name matches, or else those that hold a match, or else Professor 1's `used_params`."""
    files = [
        file
        for file in sorted(directory.iterdir())
        if re.search(params_name, file.name) and not file.name.startswith(".") and not file.name.endswith(SUFFIXES)
    ]
    if not files and params_name == "params.dat" and (directory / "used_params").is_file():
        return [directory / "used_params"]
    return [file for file in files if re.fullmatch(params_name, file.name)] or files


def _run(name: str, point: dict[str, float], files: Sequence[FilePath], where: FilePath) -> Run:
    found: dict[str, Histogram] = {}
    for file in files:
        more, events = read_histograms_and_events(file)
        merge(found, more.items(), file)
    if not found:
        raise InputError("has no histograms", where)
    histograms = dict(sorted(found.items()))
    columns = [(h.xmin, h.xmax, h.value, h.error_down, h.error_up) for h in histograms.values()]
    xmin, xmax, value, down, up = (np.concatenate(parts) for parts in zip(*columns, strict=True))
    return Run(
        name,
        point,
        layout=tuple((path, len(h.value)) for path, h in histograms.items()),
        table=np.array([xmin, xmax, value, (down + up) / 2]),
        # Several files may or may not share their events, so only a lone one's are counted.
        events=events if len(files) == 1 else np.nan,
        cells={path: h.cells for path, h in histograms.items() if h.cells is not None},
    )


def read_runs(
    source: FilePath | Sequence[FilePath],
    *,
    params_name: str = "params.dat",
    patterns: Iterable[str] | None = None,
    fill: Mapping[str, float] | None = None,
    jobs: int = 1,
) -> Runs:
    """Screened runs from one source, or pooled from several: see `screen` and `pool`, which takes `fill`.

    A source is a directory of run directories, or Professor's .h5 or .yaml file. In a list, single run directories
    together make one more. `patterns` keeps only those histograms, as the paths of a weights file do.
    """
    try:
        re.compile(params_name)
    except re.error as error:
        raise InputError(f"{params_name} is not a regular expression: {error}") from None
    patterns = None if patterns is None else list(patterns)
    single: list[Path] = []
    if isinstance(source, str | os.PathLike):
        paths = [Path(source)]
    else:
        paths = list({Path(path).resolve(): Path(path) for path in source}.values())
        single = [path for path in paths if path.is_dir() and _is_one_run(path, params_name)]
    found = {str(path): _read_source(path, params_name, jobs) for path in paths if path not in single}
    if single:
        found[f"{single[0].parent}/*"] = _read_single_runs(single, params_name, jobs)
    if not found:
        raise InputError("no runs are given")
    idle = [name for name, runs in found.items() if patterns is not None and _has_only_others(runs, patterns)]
    used = [name for name in found if name not in idle] or idle
    pooled = pool({name: screen(combine(found[name], patterns, name), name) for name in used}, fill)
    return replace(pooled, left_out=pooled.left_out | {"source with no selected histogram": idle}) if idle else pooled


def _has_only_others(runs: Sequence[Run | str], patterns: Iterable[str]) -> bool:
    """Whether these runs have histograms, but none that the patterns match."""
    paths = {path for run in runs if isinstance(run, Run) for path, _ in run.layout}
    return bool(paths) and not any(matching_paths(pattern, paths) for pattern in patterns)


def _is_one_run(directory: Path, params_name: str) -> bool:
    """A directory of runs may hold a template for their parameters, or merged histograms, but a run has no runs."""
    return not any(_params_files(inner, params_name) for inner in _subdirectories(directory))


def _subdirectories(directory: Path) -> list[Path]:
    return sorted(inner for inner in directory.iterdir() if inner.is_dir() and not inner.name.startswith("."))


def _read_source(path: Path, params_name: str, jobs: int) -> list[Run | str]:
    """Its runs. A string stands for one that could not be read, and says why."""
    if path.is_dir():
        return _read_directories(_subdirectories(path), params_name, jobs)
    check_size(path)
    if not is_runs(path):
        raise InputError(f"expected a directory of runs, or a file ending in {', '.join(ARCHIVE_SUFFIXES)}", path)
    return _read_yaml(path) if path.suffix == ".yaml" else _read_hdf5(path)


def _read_directories(directories: Sequence[Path], params_name: str, jobs: int) -> list[Run | str]:
    def read(directory: Path) -> Run | str:
        try:
            return read_run(directory, params_name)
        except (InputError, OSError) as error:
            return str(error)

    return parallel_map(read, directories, jobs, "reading runs")


def _read_single_runs(directories: Sequence[Path], params_name: str, jobs: int) -> list[Run | str]:
    """Runs from different places may share a name. They are then called by their paths."""
    runs = _read_directories(directories, params_name, jobs)
    if len({directory.name for directory in directories}) == len(directories):
        return runs
    named = zip(runs, directories, strict=True)
    return [run if isinstance(run, str) else replace(run, name=str(directory)) for run, directory in named]


def _read_yaml(path: Path) -> list[Run | str]:
    """Professor's list of runs, each with its parameters and the paths of its files."""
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
    """The tables (bins, runs) of app-yoda2h5. A bin that the file skips is NaN in every run."""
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
        raise InputError(f"is not a file of runs from app-yoda2h5 ({error})", path) from None
