"""Histograms, profiles and graphs in ROOT files, with their contents as they stand: no bin is divided by its width."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from prof_bayes.errors import FilePath, InputError, require
from prof_bayes.model.histogram import Histogram


def read_root(path: FilePath, keep: Callable[[str], bool]) -> Iterator[tuple[str, Histogram]]:
    """The objects whose names `keep` accepts. A graph without errors, or a profile of several axes, has no bins."""
    uproot = require("uproot")
    try:
        with uproot.open(Path(path)) as file:
            for key, kind in file.classnames(cycle=False).items():
                if not keep(name := f"/{key}"):
                    continue
                if kind.startswith(("TH1", "TH2", "TH3")) and kind != "TH2Poly" or kind == "TProfile":
                    yield name, _histogram(file[key])
                elif kind in ("TGraphErrors", "TGraphAsymmErrors"):
                    yield name, _graph(file[key], asymmetric=kind == "TGraphAsymmErrors")
                elif kind.startswith(("TH", "TGraph", "TProfile")):
                    yield name, Histogram.without_bins()
    except (ValueError, OSError, uproot.DeserializationError) as error:
        raise InputError(f"is not a whole ROOT file ({str(error).splitlines()[0]})", path) from None


def _histogram(item: Any) -> Histogram:
    """Bins are numbered as in YODA, through the first axis fastest."""
    values = item.values().astype(float)
    places = np.unravel_index(np.arange(values.size), values.shape, order="F")
    edges = [axis.edges()[np.column_stack([at, at + 1])] for axis, at in zip(item.axes, places, strict=True)]
    error = item.errors()[places]
    return Histogram.on_axes(np.stack(edges, axis=1), values[places], error, error)


def _graph(item: Any, asymmetric: bool) -> Histogram:
    x, y = item.values()
    left, down = item.errors("low") if asymmetric else item.errors()
    right, up = item.errors("high") if asymmetric else item.errors()
    return Histogram(x - left, x + right, y, down, up)
