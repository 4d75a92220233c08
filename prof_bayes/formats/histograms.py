"""The histograms in YODA and ROOT files, by path."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from prof_bayes.errors import FilePath, InputError
from prof_bayes.formats.paths import is_observable
from prof_bayes.formats.root import read_root
from prof_bayes.formats.text import check_size
from prof_bayes.formats.yoda_files import read_blocks
from prof_bayes.formats.yoda_text import read_entries, read_object
from prof_bayes.model.histogram import Histogram

SUFFIXES = (".yoda", ".yoda.gz", ".yoda.h5", ".root")
EVENT_COUNTER = "/RAW/_EVTCOUNT"
Wanted = Callable[[str], bool]


def histogram_files(directory: FilePath) -> list[Path]:
    """The files directly in a directory. Hidden ones, such as the `._out.yoda` that macOS leaves, do not count.

    Nor does an HDF5 file beside the text that it was converted to.
    """
    names = {name for name in os.listdir(directory) if name.endswith(SUFFIXES) and not name.startswith(".")}
    converted = {f"{name.removesuffix('.gz')}.h5" for name in names}
    return [Path(directory, name) for name in sorted(names - converted)]


def read_histograms(path: FilePath, wanted: Wanted = is_observable, *, breakdown: bool = False) -> dict[str, Histogram]:
    """The histograms in a file, by path without `/REF`. `breakdown` also reads the sources of error."""
    return read_histograms_and_events(path, wanted, breakdown=breakdown)[0]


def read_histograms_and_events(
    path: FilePath, wanted: Wanted = is_observable, *, breakdown: bool = False
) -> tuple[dict[str, Histogram], float]:
    """As `read_histograms`, with the number of events in Rivet's counter, or NaN if there is none."""
    check_size(path)

    def keep(name: str) -> bool:
        return wanted(name.removeprefix("/REF"))

    events = np.nan
    found: list[tuple[str, Histogram]] = []
    if str(path).endswith(".root"):
        found += read_root(path, keep)
    else:
        for block in read_blocks(path, lambda name: keep(name) or name == EVENT_COUNTER):
            if block.name == EVENT_COUNTER:
                events = read_entries(block, path)
            else:
                found.append((block.name, read_object(block, path, breakdown)))
    histograms: dict[str, Histogram] = {}
    merge(histograms, ((name.removeprefix("/REF"), histogram) for name, histogram in found), path)
    return histograms, events


def merge(histograms: dict[str, Histogram], more: Iterable[tuple[str, Histogram]], path: FilePath) -> None:
    """Add those of the file `path`. Of two with one name, the filled one counts; both filled must be equal.

    Rivet books all of an analysis's histograms in every run, and fills those of that run's energy or process.
    Its bookkeeping counters are filled in each, so a counter with two values only loses its bin.
    """
    for name, histogram in more:
        earlier = histograms.setdefault(name, histogram)
        if earlier is histogram or not histogram.filled or not len(earlier.value):
            continue
        if not earlier.filled:
            histograms[name] = histogram
        elif not np.array_equal(earlier.value, histogram.value, equal_nan=True):
            if not (earlier.is_counter and histogram.is_counter):
                raise InputError(f"{name} is given twice, with different values: merge or remove one", path)
            histograms[name] = Histogram.without_bins()
