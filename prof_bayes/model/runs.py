"""Generator runs in memory: one as it was read, and many on common bins."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from prof_bayes.model.bins import Bins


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
