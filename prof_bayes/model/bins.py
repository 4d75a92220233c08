"""Which bins a table of numbers is about."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np

from prof_bayes.errors import FilePath, InputError


@dataclass(frozen=True, eq=False)
class Bins:
    """One entry per bin, sorted by histogram path and bin number, so that input order never matters."""

    paths: np.ndarray
    numbers: np.ndarray
    xmin: np.ndarray
    xmax: np.ndarray

    @classmethod
    def sort(cls, rows: Sequence[tuple[str, int, float, float]]) -> tuple[Self, np.ndarray]:
        """Bins from (path, number, xmin, xmax) rows, and the order in which they took those rows."""
        columns = [np.array(column) for column in zip(*rows, strict=True)]
        order = np.lexsort((columns[1], columns[0]))
        return cls(*(column[order] for column in columns)), order

    def __len__(self) -> int:
        return len(self.paths)

    def select(self, rows: np.ndarray | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @cached_property
    def labels(self) -> list[str]:
        return [f"{path}#{n}" for path, n in zip(self.paths.tolist(), self.numbers.tolist(), strict=True)]

    @cached_property
    def histograms(self) -> dict[str, slice]:
        """The rows of each histogram."""
        paths, starts, counts = np.unique(self.paths, return_index=True, return_counts=True)
        return {str(p): slice(int(s), int(s + n)) for p, s, n in zip(paths, starts, counts, strict=True)}

    def rows_of(self, other: "Bins") -> np.ndarray:
        """Where each of `other`'s bins is here, or -1."""
        row = {label: index for index, label in enumerate(self.labels)}
        return np.array([row.get(label, -1) for label in other.labels], dtype=int)

    def names(self, chosen: np.ndarray) -> list[str]:
        """The chosen bins for a listing: a whole histogram by its path, others as `path#n`."""
        listed: list[str] = []
        for path, rows in self.histograms.items():
            if chosen[rows].all():
                listed.append(path)
            else:
                listed += [f"{path}#{n}" for n in self.numbers[rows][chosen[rows]]]
        return listed


def split_label(label: str, path: FilePath, line: int | None = None) -> tuple[str, int]:
    histogram, _, number = label.rpartition("#")
    if not (histogram and number.isdecimal() and len(number) < 7):
        raise InputError(f"expected a bin, as /ANALYSIS/histogram#0, found {label[:80]!r}", path, line)
    return histogram, int(number)


def abridge(names: Iterable[str], most: int = 4) -> str:
    """The first few names, for a message."""
    listed = list(names)
    return ", ".join(listed[:most]) + (f" and {len(listed) - most} more" if len(listed) > most else "")
