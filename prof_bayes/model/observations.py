"""The measurements that a tune is judged on, with their weights."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from prof_bayes.model.bins import Bins
from prof_bayes.model.histogram import ErrorSource, SourceKind

_PER_BIN = ("value", "error", "error_down", "systematics", "total_only", "weight", "norm")


def source_table(sources: Mapping[str, Sequence[ErrorSource]]) -> np.ndarray:
    """Histograms' error sources as rows of (path, label, kind), which can be stored with the other arrays."""
    rows = [(path, source.label, source.kind.value) for path, own in sources.items() for source in own]
    return np.char.encode(np.array(rows, dtype=str).reshape(-1, 3), "utf-8").astype(bytes).reshape(-1, 3)


@dataclass(frozen=True, eq=False)
class Observations:
    """One entry per bin. `error` is the mean of down and up; a bin of weight 0 is known but not fitted.

    `systematics` (bins, columns) holds correlated shifts; a column means one source within a histogram.
    `total_only` marks the bins whose error has no breakdown, and `norm` is the weights file's `normA` etc., or "".
    Read `source_table` through `error_sources`.
    """

    bins: Bins
    value: np.ndarray
    error: np.ndarray
    error_down: np.ndarray
    systematics: np.ndarray
    total_only: np.ndarray
    weight: np.ndarray
    norm: np.ndarray
    source_table: np.ndarray = field(default_factory=lambda: source_table({}))

    def __len__(self) -> int:
        return len(self.bins)

    def select(self, rows: np.ndarray | slice) -> Self:
        """Some of the bins, by mask, indices or slice."""
        return replace(self, bins=self.bins.select(rows), **{name: getattr(self, name)[rows] for name in _PER_BIN})

    @cached_property
    def error_sources(self) -> dict[str, list[ErrorSource]]:
        """How each label of each histogram's errors was classed. Results of release 0.1.0 did not record it."""
        sources: dict[str, list[ErrorSource]] = {}
        for row in self.source_table.tolist():
            path, label, kind = (word.decode() for word in row)
            if path in self.bins.histograms:
                sources.setdefault(path, []).append(ErrorSource(label, SourceKind(kind)))
        return sources

    def digest(self) -> str:
        """Identifies the bins, data and weights, to the six digits that survive any file."""
        numbers = zip(self.bins.labels, self.value, self.error, self.weight, self.norm, strict=True)
        return hashlib.sha256("".join("%s %.6g %.6g %.6g %s\n" % row for row in numbers).encode()).hexdigest()  # noqa: UP031

    @cached_property
    def norm_groups(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The rows that share a normalisation, and how much each counts in it."""
        groups = []
        for span in self.bins.histograms.values():
            for norm in sorted(set(self.norm[span].tolist()) - {""}):
                rows = span.start + np.flatnonzero(self.norm[span] == norm)
                groups.append((rows, self._shares(norm, rows)))
        return groups

    def _shares(self, norm: str, rows: np.ndarray) -> np.ndarray:
        if norm == "norm1":
            return np.eye(1, len(rows))[0]
        if norm == "normS":
            return np.ones(len(rows))
        # An axis that is discrete, or open at one end, has no widths: the area along it is the sum.
        widths = np.diff(self.bins.edges[rows])[..., 0]
        continuous = ((widths > 0) & np.isfinite(widths)).all(axis=0)
        return widths[:, continuous].prod(axis=1)

    @property
    def normalised(self) -> bool:
        """Whether the weights file asks for any norm."""
        return bool(self.norm_groups)

    def norm_factors(self, values: np.ndarray) -> np.ndarray | float:
        """What multiplies predictions (..., bins), and their errors: Σ share × data / Σ share × prediction."""
        if not self.normalised:
            return 1.0
        factors = np.ones_like(values)
        with np.errstate(divide="ignore", invalid="ignore"):
            for rows, share in self.norm_groups:
                factors[..., rows] = (self.value[rows] @ share / (values[..., rows] @ share))[..., None]
        return factors
