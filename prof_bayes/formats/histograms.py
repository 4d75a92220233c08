"""Histograms in YODA and ROOT files, as Professor sees them: one-dimensional points with errors."""

import io
import re
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from isal import igzip, isal_zlib

from prof_bayes.errors import FilePath, InputError, require
from prof_bayes.formats.paths import is_observable
from prof_bayes.formats.text import MAX_FILE_BYTES, check_size
from prof_bayes.model.histogram import Histogram

SUFFIXES = (".yoda", ".yoda.gz", ".root")
EVENT_COUNTER = "/RAW/_EVTCOUNT"
Wanted = Callable[[str], bool]

_CHUNK = 1 << 20
_BEGIN = re.compile(rb"BEGIN (YODA_\S+)[ \t]+([^\r\n]*)")
_UNCORRELATED = re.compile(r"stat|uncor", re.IGNORECASE)


def histogram_files(directory: FilePath) -> list[Path]:
    """Hidden files, such as the `._out.yoda` that macOS leaves, are not histograms."""
    files = Path(directory).iterdir()
    return sorted(file for file in files if file.name.endswith(SUFFIXES) and not file.name.startswith("."))


def read_histograms(path: FilePath, wanted: Wanted = is_observable, *, breakdown: bool = False) -> dict[str, Histogram]:
    """The histograms in a file, by path without `/REF`. `breakdown` also reads the sources of error.

    What is not one-dimensional has no bins. If EVENT_COUNTER is wanted, its one bin holds the events.
    """
    check_size(path)

    def keep(name: str) -> bool:
        return wanted(name.removeprefix("/REF"))

    found = _read_root(path, keep) if str(path).endswith(".root") else _read_yoda(path, keep, breakdown)
    histograms: dict[str, Histogram] = {}
    for name, histogram in found:
        _add(histograms, name.removeprefix("/REF"), histogram, path)
    return histograms


def read_histogram_files(
    paths: Iterable[FilePath], wanted: Wanted = is_observable, *, breakdown: bool = False
) -> dict[str, Histogram]:
    """Several files as one. A histogram comes from the file that fills it; two may do so only with equal values."""
    histograms: dict[str, Histogram] = {}
    for path in paths:
        for name, histogram in read_histograms(path, wanted, breakdown=breakdown).items():
            _add(histograms, name, histogram, path)
    return histograms


def _add(histograms: dict[str, Histogram], name: str, histogram: Histogram, path: FilePath) -> None:
    earlier = histograms.setdefault(name, histogram)
    if earlier is histogram or not histogram.filled:
        return
    if not earlier.filled:
        histograms[name] = histogram
    elif not np.array_equal(earlier.value, histogram.value, equal_nan=True):
        raise InputError(f"{name} is given twice, with different values: merge or remove one", path)


def _whole_blocks(path: FilePath, keep: Wanted) -> list[tuple[str, bytes]]:
    """The wanted objects' names and text. YODA reads a truncated file without complaint, and then may crash."""
    try:
        with igzip.open(path) if str(path).endswith(".gz") else open(path, "rb") as stream:
            chunks = list(islice(iter(lambda: stream.read(_CHUNK), b""), MAX_FILE_BYTES // _CHUNK))
            if stream.read(1):
                raise InputError(f"unpacks to more than the limit of {MAX_FILE_BYTES >> 20} MiB", path)
    except (EOFError, isal_zlib.error, igzip.BadGzipFile) as error:  # type: ignore[misc]
        raise InputError(f"is truncated or damaged ({error})", path) from None
    text = b"".join(chunks).replace(b"\r", b"")
    starts = list(_BEGIN.finditer(text))
    if not starts:
        raise InputError("holds no YODA objects" if text.strip() else "is empty", path)
    blocks = []
    for start, stop in zip(starts, [*(match.start() for match in starts[1:]), len(text)], strict=True):
        name = start[2].strip().decode(errors="replace")
        end = text.rfind(b"END " + start[1], start.end(), stop)
        if end < 0:
            raise InputError(f"is truncated: {name} has no end", path, text.count(b"\n", 0, start.end()) + 1)
        if keep(name):
            # Parsing the annotations, which end at ---, would take most of YODA's time.
            body = max(text.find(b"\n---\n", start.end(), end), start.end())
            blocks.append((name, start[0] + text[body:end] + b"END " + start[1] + b"\n"))
    return blocks


def yoda_objects(source: FilePath | io.StringIO, **options: Any) -> Any:
    """YODA's reader, in a thread of its own: it leaves its thread's locale at C, and every later open() ASCII."""
    with ThreadPoolExecutor(1) as thread:
        text_or_name = source if isinstance(source, io.StringIO) else str(source)
        return thread.submit(require("yoda").readYODA, text_or_name, **options).result()


def _read_yoda(path: FilePath, keep: Wanted, breakdown: bool) -> Iterable[tuple[str, Histogram]]:
    blocks, yoda = _whole_blocks(path, keep), require("yoda")
    text = b"".join(block for _, block in blocks).decode(errors="replace")
    try:
        objects = yoda_objects(io.StringIO(text), asdict=False) if text else []
        scatters = [item.mkScatter() for item in objects]
    except Exception as error:  # YODA raises plain Exceptions
        raise InputError(f"YODA cannot read it: {error}", path) from None
    if len(objects) != len(blocks):
        raise InputError(f"YODA can read only {len(objects)} of its {len(blocks)} objects", path)
    found = []
    for (name, _), item, scatter in zip(blocks, objects, scatters, strict=True):
        if name == EVENT_COUNTER and isinstance(item, yoda.Counter):
            found.append((name, item, [0, item.numEntries(), 0, 0, 0, 0]))
        else:
            found.append((name, item, scatter.serializeContent() if isinstance(scatter, yoda.Scatter2D) else []))
    # All the numbers at once: an object for each point would cost more than parsing the file.
    x, y, left, right, down, up = np.concatenate([[], *(numbers for _, _, numbers in found)]).reshape(-1, 6).T
    columns, first = (x - left, x + right, y, np.abs(down), np.abs(up)), 0
    for name, item, numbers in found:
        count = len(numbers) // 6
        xmin, xmax, value, lower, upper = [column[first : first + count] for column in columns]
        sources = _systematics(item, count) if breakdown and count else None
        yield name, Histogram(xmin, xmax, value, lower, upper, sources)
        first += count


def _systematics(item: Any, count: int) -> np.ndarray | None:
    if not hasattr(item, "sources"):
        return None
    labels = sorted(set(item.sources()) - {""})
    bins = item.bins()
    if not labels or len(bins) != count:
        return None
    correlated = [label for label in labels if not _UNCORRELATED.search(label)]
    shifts = np.zeros((count, len(correlated)))
    for row, estimate in enumerate(bins):
        for column, label in enumerate(correlated):
            if estimate.hasSource(label):
                down, up = estimate.errDownUp(label)
                shifts[row, column] = (up - down) / 2
    return np.nan_to_num(shifts)


def _read_root(path: FilePath, keep: Wanted) -> Iterable[tuple[str, Histogram]]:
    uproot = require("uproot")
    try:
        with uproot.open(Path(path)) as file:
            for key, kind in file.classnames(cycle=False).items():
                if not keep(name := f"/{key}"):
                    continue
                if kind.startswith("TH1") or kind == "TProfile":
                    item = file[key]
                    edges, error = item.axis().edges(), item.errors()
                    yield name, Histogram(edges[:-1], edges[1:], item.values().astype(float), error, error)
                elif kind in ("TGraphErrors", "TGraphAsymmErrors"):
                    item = file[key]
                    x, y = item.values()
                    sides = [[side] if "Asymm" in kind else [] for side in ("low", "high")]
                    (left, down), (right, up) = (item.errors(*side) for side in sides)
                    yield name, Histogram(x - left, x + right, y, down, up)
                elif kind.startswith(("TH", "TGraph", "TProfile")):
                    empty = np.zeros(0)
                    yield name, Histogram(empty, empty, empty, empty, empty)
    except (ValueError, OSError, uproot.DeserializationError) as error:
        raise InputError(f"is not a whole ROOT file ({str(error).splitlines()[0]})", path) from None
