"""One measured or generated histogram, and the sources of its errors."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self

import numpy as np

from prof_bayes.model.bins import MAX_AXES


class SourceKind(StrEnum):
    """How a source of error counts. A total restates other sources, and is not added to them."""

    INDEPENDENT = "independent"
    CORRELATED = "correlated"
    TOTAL = "total"
    SYSTEMATIC_TOTAL = "systematic total"


@dataclass(frozen=True)
class ErrorSource:
    """A label of a measurement's error breakdown, and how it was classed."""

    label: str
    kind: SourceKind


@dataclass(frozen=True, eq=False)
class Histogram:
    """Arrays with one entry per bin. Errors are sizes, never negative.

    `systematics` (bins, columns) holds the signed shifts of the correlated errors; None if only totals are known.
    `sources` lists every label of the breakdown. `cells` is as in `Bins`, and None for fewer than two axes.
    """

    xmin: np.ndarray
    xmax: np.ndarray
    value: np.ndarray
    error_down: np.ndarray
    error_up: np.ndarray
    systematics: np.ndarray | None = None
    sources: tuple[ErrorSource, ...] = ()
    cells: np.ndarray | None = None
    is_counter: bool = False

    @classmethod
    def on_axes(cls, edges: np.ndarray, value: np.ndarray, down: np.ndarray, up: np.ndarray) -> Self:
        """From `edges` (bins, axes, 2). With no axis, or several, the bins are laid in a row at x = 1, 2, 3, ..."""
        count, axes, _ = edges.shape
        if axes == 1:
            return cls(edges[:, 0, 0], edges[:, 0, 1], value, down, up)
        places = np.arange(1.0, count + 1)
        if axes == 0:
            return cls(places, places, value, down, up, is_counter=True)
        cells = np.full((count, MAX_AXES, 2), np.nan)
        cells[:, :axes] = edges
        return cls(places, places, value, down, up, cells=cells)

    @classmethod
    def without_bins(cls) -> Self:
        """Stands for an object that cannot be tuned to, so that it is listed."""
        nothing = np.zeros(0)
        return cls(nothing, nothing, nothing, nothing, nothing)

    @property
    def error(self) -> np.ndarray:
        """The mean of the errors down and up, as Professor takes it."""
        return (self.error_down + self.error_up) / 2

    @property
    def filled(self) -> bool:
        """False if every bin is zero or NaN, as Rivet leaves a histogram that it books for another energy."""
        return bool((np.abs(self.value) > 0).any())
