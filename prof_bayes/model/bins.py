"""Which bins a table of numbers is about."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from prof_bayes.errors import FilePath, InputError

MAX_AXES = 3
# Edges are equal to this fraction of their size: files hold six or seven digits.
EDGE_ROUNDING = 1e-5
_MAX_DIGITS_OF_A_BIN_NUMBER = 6


@dataclass(frozen=True, eq=False)
class Bins:
    """One entry per bin, sorted by histogram path and bin number, so that input order never matters.

    A bin of a discrete axis has xmin = xmax. So has a counter, and a bin of a histogram with several axes: those
    lie in a row at x = number + 1. `cells` (bins, MAX_AXES, 2) then has the edges on each axis, and NaN elsewhere.
    It is None where no such edges are known, as in an ipol file.
    """

    paths: np.ndarray
    numbers: np.ndarray
    xmin: np.ndarray
    xmax: np.ndarray
    cells: np.ndarray | None = None

    @classmethod
    def sort(cls, rows: Sequence[tuple[str, int, float, float]]) -> tuple[Self, np.ndarray]:
        """Bins from (path, number, xmin, xmax) rows, and the order in which they took those rows."""
        paths, numbers, xmin, xmax = (np.array(column) for column in zip(*rows, strict=True))
        order = np.lexsort((numbers, paths))
        return cls(paths[order], numbers[order], xmin[order], xmax[order]), order

    def __len__(self) -> int:
        return len(self.paths)

    def select(self, rows: np.ndarray | slice) -> Self:
        """Some of the bins, by mask, indices or slice."""
        cells = None if self.cells is None else self.cells[rows]
        return type(self)(self.paths[rows], self.numbers[rows], self.xmin[rows], self.xmax[rows], cells)

    @cached_property
    def labels(self) -> list[str]:
        """Each bin as `path#number`."""
        return [f"{path}#{n}" for path, n in zip(self.paths.tolist(), self.numbers.tolist(), strict=True)]

    @cached_property
    def histograms(self) -> dict[str, slice]:
        """The rows of each histogram."""
        paths, starts, counts = np.unique(self.paths, return_index=True, return_counts=True)
        return {str(p): slice(int(s), int(s + n)) for p, s, n in zip(paths, starts, counts, strict=True)}

    @cached_property
    def edges(self) -> np.ndarray:
        """(bins, MAX_AXES, 2): each bin's edges on its own axes, and NaN on those that it lacks."""
        edges = np.full((len(self), MAX_AXES, 2), np.nan) if self.cells is None else self.cells.copy()
        plain = np.isnan(edges[:, 0, 0])
        edges[plain, 0] = np.column_stack([self.xmin, self.xmax])[plain]
        return edges

    def with_cells(self, cells: Mapping[str, np.ndarray]) -> Self:
        """With the `cells` of whole histograms, by path, for those bins that they reach."""
        known = {path: own for path, own in cells.items() if path in self.histograms}
        if not known:
            return self
        table = np.full((len(self), MAX_AXES, 2), np.nan) if self.cells is None else self.cells.copy()
        for path, own in known.items():
            span = self.histograms[path]
            rows = span.start + np.flatnonzero(self.numbers[span] < len(own))
            table[rows] = own[self.numbers[rows]]
        return replace(self, cells=table)

    def with_cells_of(self, other: Bins) -> Self:
        """With `other`'s cells, if these bins have none."""
        if self.cells is not None or other.cells is None:
            return self
        rows = other.rows_of(self)
        return replace(self, cells=np.where(rows[:, None, None] >= 0, other.cells[rows], np.nan))

    def rows_of(self, other: Bins) -> np.ndarray:
        """Where each of `other`'s bins is here, or -1."""
        row = {label: index for index, label in enumerate(self.labels)}
        return np.array([row.get(label, -1) for label in other.labels], dtype=int)

    def table_on(self, other: Bins, table: np.ndarray) -> np.ndarray:
        """A `table` (..., bins) on `other`'s bins, with NaN in those that are not here."""
        rows = self.rows_of(other)
        return np.where(rows >= 0, table[..., rows], np.nan)

    def names(self, chosen: np.ndarray) -> list[str]:
        """The chosen bins for a listing: a whole histogram by its path, others as `path#n`."""
        listed: list[str] = []
        for path, rows in self.histograms.items():
            if chosen[rows].all():
                listed.append(path)
            else:
                listed += [f"{path}#{n}" for n in self.numbers[rows][chosen[rows]]]
        return listed

    def per_histogram(self, operation: np.ufunc, table: np.ndarray) -> np.ndarray:
        """Reduce (..., bins) to (..., histograms), as by `np.add`."""
        return operation.reduceat(table, [span.start for span in self.histograms.values()], axis=-1)

    def per_bin(self, table: np.ndarray) -> np.ndarray:
        """Repeat (..., histograms) as (..., bins)."""
        return np.repeat(table, [span.stop - span.start for span in self.histograms.values()], axis=-1)


def split_label(label: str, path: FilePath, line: int | None = None) -> tuple[str, int]:
    """The histogram and bin number of `histogram#number`. `path` and `line` say where it was read."""
    histogram, _, number = label.rpartition("#")
    if not (histogram and number.isdecimal() and len(number) <= _MAX_DIGITS_OF_A_BIN_NUMBER):
        raise InputError(f"expected a bin, as /ANALYSIS/histogram#0, found {label[:80]!r}", path, line)
    return histogram, int(number)


def abridge(names: Iterable[str], most: int = 4) -> str:
    """The first few names, for a message."""
    listed = list(names)
    return ", ".join(listed[:most]) + (f" and {len(listed) - most} more" if len(listed) > most else "")
