"""The text of one YODA object, of version 1 or 2, as a Histogram with the numbers of YODA's `mkScatter()`.

YODA's own module is not used: version 2 puts the contents of version 1's bins in the wrong places if they leave
gaps, and ignores their ErrorBreakdown; version 1 cannot read what Rivet 4 writes. The tests compare the two.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from prof_bayes.errors import FilePath, InputError, require
from prof_bayes.formats.error_sources import total_errors, with_breakdown
from prof_bayes.formats.yoda_files import Block
from prof_bayes.model.bins import EDGE_ROUNDING, MAX_AXES
from prof_bayes.model.histogram import Histogram

# Files hold seven digits, so YODA takes a difference of sums for zero below this fraction of them.
ROUNDING = 1e-5

_KIND = re.compile(rb"YODA_(?:BINNED)?(ESTIMATE|HISTO|PROFILE|SCATTER|COUNTER)(?:(\d)D|<([A-Z,]+)>)?(?:_V(\d))?")
_HEADER = re.compile(rb"(?:\s*(?:Edges\(|MaskedBins:|ErrorLabels:|#)[^\n]*\n)*")
_NOT_A_BIN = re.compile(rb"^[ \t]*(?:#|Total|Underflow|Overflow).*", re.MULTILINE)
_OLD_ANNOTATION = re.compile(rb"^[^\n=]*=.*", re.MULTILINE)
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"')
_BREAKDOWN = re.compile(rb"^ErrorBreakdown[:=](.*(?:\n[ \t].*)*)", re.MULTILINE)


class _Kind(NamedTuple):
    """`axes` has a letter for each: D is continuous, I a set of integers and S one of strings."""

    family: str
    axes: str
    lists_edges: bool


class _Binning(NamedTuple):
    """Of a table's `rows`, those in `visible` are bins, with `edges` (bins, axes, 2). The others are overflows."""

    rows: int
    visible: np.ndarray
    edges: np.ndarray
    labels: tuple[str, ...]


def read_object(block: Block, path: FilePath, breakdown: bool = False) -> Histogram:
    """`breakdown` also reads the sources of error. An object of an unknown kind has no bins."""
    kind = _kind(block.kind)
    if kind is None:
        return Histogram.without_bins()
    annotations, body = _parts(block.text)
    with _blaming(block, path):
        if kind.family == "SCATTER":
            return _scatter(kind, body, annotations if breakdown else b"")
        if kind.family == "ESTIMATE":
            return _estimate(kind, body, breakdown)
        return _sums_of_weights(kind, body)


def read_entries(block: Block, path: FilePath) -> float:
    """How often a counter was filled. NaN for another kind of object."""
    if not block.kind.startswith(b"YODA_COUNTER"):
        return np.nan
    with _blaming(block, path):
        return float(_table(_parts(block.text)[1], columns=3, rows=1)[0, 2])


@contextmanager
def _blaming(block: Block, path: FilePath) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(f"{block.name} cannot be read: {error}", path, block.line()) from None


@lru_cache
def _kind(word: bytes) -> _Kind | None:
    if (match := _KIND.fullmatch(word)) is None:
        return None
    family = match[1].decode()
    axes = match[3].decode().replace(",", "") if match[3] else "D" * int(match[2] or 0)
    if family == "SCATTER":
        axes = axes[1:]  # One of its dimensions is the value.
    return _Kind(family, axes, int(match[4] or 1) >= 3) if len(axes) <= MAX_AXES else None


def _parts(text: bytes) -> tuple[bytes, bytes]:
    """The annotations and the numbers. Before YODA 1.7, annotations were `key=value`, with no line after them."""
    annotations, separator, body = text.partition(b"\n---\n")
    if not separator:
        annotations, *rest = re.split(rb"\n[ \t]*---[ \t]*\n", text, maxsplit=1)
        body = rest[0] if rest else _OLD_ANNOTATION.sub(b"", text)
    return annotations, body


def _table(text: bytes, columns: int, rows: int | None = None) -> np.ndarray:
    """Lines of numbers as (rows, at least `columns`). An absent error, `---`, is 0."""
    if rows is not None and b"#" not in text:
        words = text.replace(b"---", b"0").split()
        if len(words) == rows * columns:
            return np.array(words, dtype=float).reshape(rows, columns)
    lines = [words for line in _NOT_A_BIN.sub(b"", text).replace(b"---", b"0").split(b"\n") if (words := line.split())]
    if rows is not None and len(lines) != rows:
        raise ValueError(f"it has {len(lines)} rows of numbers, and its edges need {rows}")
    width = max([columns, *map(len, lines[:1])])
    for number, words in enumerate(lines, 1):
        if len(words) != width:
            raise ValueError(f"its row {number} has {len(words)} numbers, not {width}")
    return np.array(lines, dtype=float).reshape(-1, width)


def _binned(kind: _Kind, body: bytes) -> tuple[_Binning, bytes]:
    """The binning that YODA 2 lists before the numbers, and those numbers' text."""
    header = _HEADER.match(body)
    assert header is not None  # The pattern matches an empty header too.
    return _binning(kind.axes, header[0]), body[header.end() :]


@lru_cache(maxsize=1 << 14)
def _binning(axes: str, header: bytes) -> _Binning:
    """Every run repeats the same headers, hence the cache. Rows count through the first axis fastest."""
    lists = dict(re.findall(r"^\s*([\w()]+):\s*\[(.*)\]", header.decode(errors="replace"), re.MULTILINE))
    rows = 1
    visible = np.zeros(1, dtype=int)
    edges = np.zeros((1, 0, 2))
    for number, letter in enumerate(axes, 1):
        if (listed := lists.get(f"Edges(A{number})")) is None:
            return _Binning(0, visible[:0], np.zeros((0, len(axes), 2)), ())
        own = _axis(letter, listed)
        # An axis starts with its underflow, or its row for "any other". A continuous one ends with its overflow.
        visible = (rows * np.arange(1, len(own) + 1)[:, None] + visible).ravel()
        earlier_axes = np.tile(edges, (len(own), 1, 1))
        this_axis = np.repeat(own, len(edges), axis=0)
        edges = np.concatenate([earlier_axes, this_axis[:, None]], axis=1)
        rows *= len(own) + (2 if letter == "D" else 1)
    unmasked = ~np.isin(visible, _numbers(lists.get("MaskedBins", "")))
    labels = tuple(re.sub(r"\\(.)", r"\1", label) for label in _QUOTED.findall(lists.get("ErrorLabels", "")))
    edges = edges[unmasked]
    edges.flags.writeable = False
    return _Binning(rows, visible[unmasked], edges, labels)


def _axis(letter: str, listed: str) -> np.ndarray:
    """The (bins, 2) edges of one axis. A discrete bin has no width, and strings sit at 1, 2, 3, ..."""
    if letter == "D":
        edges = _numbers(listed)
        edges = edges[np.isfinite(edges)]
        return np.column_stack([edges[:-1], edges[1:]])
    places = np.arange(1.0, len(_QUOTED.findall(listed)) + 1) if letter == "S" else _numbers(listed)
    return np.column_stack([places, places])


def _numbers(listed: str) -> np.ndarray:
    return np.array(listed.replace(",", " ").split(), dtype=float)


def _estimate(kind: _Kind, body: bytes, breakdown: bool) -> Histogram:
    """Each row has a value, then the shifts down and up of each labelled source."""
    binning, text = _binned(kind, body)
    labels = binning.labels
    columns = 1 + 2 * len(labels)
    table = _table(text, columns, binning.rows)[binning.visible]
    shifts = table[:, 1:columns].reshape(len(table), len(labels), 2)
    histogram = Histogram.on_axes(binning.edges, table[:, 0], *total_errors(labels, shifts))
    return with_breakdown(histogram, labels, shifts) if breakdown else histogram


def _sums_of_weights(kind: _Kind, body: bytes) -> Histogram:
    """A histogram or counter as a density, Σw / volume ± √Σw² / volume, or a profile as its means.

    Each row has Σw and Σw², then Σwx and Σwx² for each axis, and for a profile's quantity.
    """
    axes = len(kind.axes)
    moments = axes + (kind.family == "PROFILE")
    columns = 2 + 2 * moments + 1
    if kind.lists_edges or not axes:
        binning, text = _binned(kind, body)
        cross_terms = moments * (moments - 1) // 2
        sums = _table(text, columns + cross_terms, binning.rows)[binning.visible]
        edges = binning.edges
    else:
        # In YODA 1 each row starts with its own edges, so bins may leave gaps.
        table = _table(body, 2 * axes + columns)
        edges = table[:, : 2 * axes].reshape(-1, axes, 2)
        order = _first_axis_fastest(edges)
        edges = edges[order]
        sums = table[order, 2 * axes :]
    with np.errstate(divide="ignore", invalid="ignore"):
        if kind.family == "PROFILE":
            value, error = _mean_and_error(sums[:, 0], sums[:, 1], sums[:, 2 * moments], sums[:, 2 * moments + 1])
        else:
            continuous = [letter == "D" for letter in kind.axes]
            volume = (edges[..., 1] - edges[..., 0])[:, np.flatnonzero(continuous)].prod(axis=1)
            value = sums[:, 0] / volume
            error = np.sqrt(sums[:, 1]) / volume
    return Histogram.on_axes(edges, value, error, error)


def _mean_and_error(w: np.ndarray, w2: np.ndarray, wy: np.ndarray, wy2: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From Σw, Σw², Σwy and Σwy²: the mean, NaN without entries, and √(variance / N), NaN for one entry."""

    def difference(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.where(np.abs(a - b) < ROUNDING * (np.abs(a) + np.abs(b)) / 2, 0, a - b)

    denominator = difference(w**2, w2)
    variance = np.where(denominator != 0, np.abs(difference(wy2 * w, wy**2) / denominator), np.nan)
    effective_entries = w**2 / w2
    return np.where(w != 0, wy / w, np.nan), np.where(w2 != 0, np.sqrt(variance / effective_entries), 0)


def _first_axis_fastest(edges: np.ndarray) -> np.ndarray:
    """The order of YODA 2's bins, which YODA 1 did not keep for two axes. One axis keeps the file's order."""
    return np.lexsort(edges[..., 0].T) if edges.shape[1] > 1 else np.arange(len(edges))


def _scatter(kind: _Kind, body: bytes, annotations: bytes) -> Histogram:
    """Each row has a position and its distances down and up for each axis, and last for the value."""
    dimensions = len(kind.axes) + 1
    points = _table(body, 3 * dimensions)[:, : 3 * dimensions].reshape(-1, dimensions, 3)
    centre = points[..., 0]
    down = np.abs(points[..., 1])
    up = np.abs(points[..., 2])
    with np.errstate(invalid="ignore"):
        edges = np.stack([centre - down, centre + up], axis=-1)[:, :-1]
    # Edges that are equal in truth differ by the rounding of position and distance.
    order = _first_axis_fastest(_ranks(edges)) if dimensions > 2 else np.arange(len(points))
    histogram = Histogram.on_axes(edges[order], centre[order, -1], down[order, -1], up[order, -1])
    if (found := _BREAKDOWN.search(annotations)) is None:
        return histogram
    labels, shifts = _error_breakdown(found[1], len(points))
    return with_breakdown(histogram, labels, shifts[order])


def _ranks(edges: np.ndarray) -> np.ndarray:
    """(bins, axes, 1): the place of each lower edge among those of its axis, with near equals sharing one."""
    lower = edges[..., :1]
    order = np.argsort(lower, axis=0)
    finite = np.nan_to_num(edges, posinf=0)
    sizes = np.abs(finite).max(axis=2, keepdims=True)
    slack = EDGE_ROUNDING * np.take_along_axis(sizes, order, axis=0)
    ascending = np.take_along_axis(lower, order, axis=0)
    with np.errstate(invalid="ignore"):
        steps = np.diff(ascending, axis=0, prepend=ascending[:1]) > slack
    return np.take_along_axis(steps.cumsum(axis=0), np.argsort(order, axis=0), axis=0)


def _error_breakdown(text: bytes, count: int) -> tuple[tuple[str, ...], np.ndarray]:
    """The labels and shifts (points, sources, 2) in YODA 1's annotation, `{0: {stat: {dn: -1, up: 1}}, 1: ...}`."""
    yaml = require("yaml")
    try:
        points = yaml.load(text, yaml.CBaseLoader) or {}
        if isinstance(points, str):  # Some writers quote it.
            points = yaml.load(points, yaml.CBaseLoader)
        by_number = {int(number): sources or {} for number, sources in points.items()}
        # The point's own errors are the total, which YODA labels "".
        labels = tuple(dict.fromkeys(["", *(label for sources in by_number.values() for label in sources)]))
        column = {label: index for index, label in enumerate(labels)}
        shifts = np.zeros((count, len(labels), 2))
        for number, sources in by_number.items():
            for label, shift in sources.items():
                shifts[number, column[label]] = [float(shift[side].replace(".nan", "nan")) for side in ("dn", "up")]
    except yaml.YAMLError, AttributeError, TypeError, KeyError, IndexError, ValueError:
        raise ValueError("its ErrorBreakdown is not of the form {point: {source: {dn: -1, up: 1}}}") from None
    return labels, shifts
