"""The measurements that a tune is judged on, with their weights."""

import hashlib
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np

from prof_bayes.model.bins import Bins


@dataclass(frozen=True, eq=False)
class Observations:
    """One entry per bin. `error` is the mean of down and up; a bin of weight 0 is known but not fitted.

    `systematics` (bins, sources) holds correlated shifts; a column means one source within a histogram.
    """

    bins: Bins
    value: np.ndarray
    error: np.ndarray
    error_down: np.ndarray
    systematics: np.ndarray
    total_only: np.ndarray
    weight: np.ndarray
    norm: np.ndarray

    def __len__(self) -> int:
        return len(self.bins)

    def select(self, rows: np.ndarray | slice) -> Self:
        return type(self)(self.bins.select(rows), *(getattr(self, f.name)[rows] for f in fields(self)[1:]))

    def digest(self) -> str:
        """Identifies the bins, data and weights, to the six digits that survive any file."""
        numbers = zip(self.bins.labels, self.value, self.error, self.weight, self.norm, strict=True)
        return hashlib.sha256("".join("%s %.6g %.6g %.6g %s\n" % row for row in numbers).encode()).hexdigest()  # noqa: UP031

    @cached_property
    def _norm_groups(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The rows that share a normalisation, and how much each counts in it."""
        groups = []
        for span in self.bins.histograms.values():
            for norm in sorted(set(self.norm[span].tolist()) - {""}):
                rows = span.start + np.flatnonzero(self.norm[span] == norm)
                widths = (self.bins.xmax - self.bins.xmin)[rows]
                # A discrete axis has no widths, and its area is its sum.
                by_area = norm == "normA" and (widths > 0).all()
                share = widths if by_area else np.eye(1, len(rows))[0] if norm == "norm1" else np.ones(len(rows))
                groups.append((rows, share))
        return groups

    @property
    def normalised(self) -> bool:
        return bool(self._norm_groups)

    def norm_factors(self, values: np.ndarray) -> np.ndarray | float:
        """What multiplies predictions (..., bins), and their errors, under the weights file's norms."""
        if not self.normalised:
            return 1.0
        factors = np.ones_like(values)
        with np.errstate(divide="ignore", invalid="ignore"):
            for rows, share in self._norm_groups:
                factors[..., rows] = (self.value[rows] @ share / (values[..., rows] @ share))[..., None]
        return factors
