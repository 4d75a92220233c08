"""Read runs: directories as clusters leave them, or Professor's HDF5 and YAML files."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from prof_bayes.errors import FilePath, InputError, require
from prof_bayes.formats.histograms import EVENT_COUNTER, SUFFIXES, histogram_files, read_histogram_files
from prof_bayes.formats.params import read_params
from prof_bayes.formats.paths import is_observable
from prof_bayes.formats.run_table import combine
from prof_bayes.formats.screening import screen
from prof_bayes.formats.text import check_size, read_json, read_text
from prof_bayes.model.bins import Bins, split_label
from prof_bayes.model.runs import Run, Runs
from prof_bayes.parallel import parallel_map

ARCHIVE_SUFFIXES = (".h5", ".hdf5", ".yaml")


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
    return Run(name, point, layout, table, counter.value[0] if counter and len(counter.value) else np.nan)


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
        return screen(combine(_read_directories(source, params_name, jobs), patterns))
    path = Path(source)
    if path.is_dir():
        directories = sorted(d for d in path.iterdir() if d.is_dir() and not d.name.startswith("."))
        return screen(combine(_read_directories(directories, params_name, jobs), patterns, path))
    check_size(path)
    if not is_runs(path):
        raise InputError(f"expected a directory of runs, or a file ending in {', '.join(ARCHIVE_SUFFIXES)}", path)
    return screen(combine(_read_yaml(path) if path.suffix == ".yaml" else _read_hdf5(path), patterns, path))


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
        raise InputError(f"is not a file of runs from app-yoda2h5 ({error})", path) from None
