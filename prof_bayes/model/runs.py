"""Generator runs in memory: one as it was read, and many on common bins."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from prof_bayes.model.bins import Bins


@dataclass(frozen=True, eq=False)
class Run:
    """One run. `table` (4, bins) has the rows xmin, xmax, value and error, for `layout`'s (path, bin count) in turn.

    `events` is NaN if unknown. `cells` has the edges of the histograms with several axes, as `Bins` describes.
    """

    name: str
    point: dict[str, float]
    layout: tuple[tuple[str, int], ...]
    table: np.ndarray
    events: float = np.nan
    cells: dict[str, np.ndarray] = field(default_factory=dict)

    def columns(self, paths: Collection[str]) -> np.ndarray:
        """The table of some of its histograms."""
        if len(paths) == len(self.layout):
            return self.table
        return self.table[:, np.repeat([p in paths for p, _ in self.layout], [n for _, n in self.layout])]


@dataclass(frozen=True, eq=False)
class Runs:
    """Runs on common bins: `points` is (runs, parameters), `values` and `errors` are (runs, bins), `events` (runs,).

    `names` are the parameters'. A value and its error are both NaN where a run has no sound number for a bin.
    `left_out` lists, by reason, the runs, histograms and values that were read but are not here.
    """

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

    @property
    def total_events(self) -> int | None:
        """What the runs cost, if all of them say."""
        return int(self.events.sum()) if np.isfinite(self.events).all() else None

    def select(self, keep: np.ndarray, reason: str | None = None) -> Self:
        """The runs where the mask `keep` is true. With a reason, the others are listed."""
        names = np.array(self.run_names)
        return replace(
            self,
            run_names=tuple(names[keep].tolist()),
            points=self.points[keep],
            values=self.values[keep],
            errors=self.errors[keep],
            events=self.events[keep],
            left_out=self._listing(reason, names[~keep].tolist()),
        )

    def select_bins(self, keep: np.ndarray, reason: str | None = None) -> Self:
        """The bins where the mask `keep` is true. With a reason, the others are listed."""
        return replace(
            self,
            bins=self.bins.select(keep),
            values=self.values[:, keep],
            errors=self.errors[:, keep],
            left_out=self._listing(reason, self.bins.names(~keep) if reason and not keep.all() else []),
        )

    def without_values(self, unsound: np.ndarray, reason: str) -> Self:
        """With NaN where the mask `unsound` (runs, bins) is true. Those are listed, as `run: bin`."""
        runs = np.flatnonzero(unsound.any(axis=1))
        if not len(runs):
            return self
        listed = [f"{self.run_names[run]}: {name}" for run in runs for name in self.bins.names(unsound[run])]
        return replace(
            self,
            values=np.where(unsound, np.nan, self.values),
            errors=np.where(unsound, np.nan, self.errors),
            left_out=self._listing(reason, listed),
        )

    def _listing(self, reason: str | None, names: list[str]) -> dict[str, list[str]]:
        if not (reason and names):
            return self.left_out
        return self.left_out | {reason: [*self.left_out.get(reason, []), *names]}
