"""A generator's stand-in: each bin's value and MC error at any point."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np

from prof_bayes.errors import InputError
from prof_bayes.formats.coefficients import SurrogateFile
from prof_bayes.model.bins import Bins
from prof_bayes.surrogate.noise import RunNoise
from prof_bayes.surrogate.polynomial import Response


@dataclass(frozen=True, eq=False)
class Patch:
    """The surrogate in one box."""

    low: np.ndarray
    high: np.ndarray
    value: Response
    error: Response
    noise: RunNoise | None = None

    def select(self, rows: np.ndarray | slice) -> Self:
        noise = None if self.noise is None else self.noise.select(rows)
        return replace(self, value=self.value.select(rows), error=self.error.select(rows), noise=noise)


@dataclass(frozen=True, eq=False)
class Surrogate:
    """Several patches are Professor's several ipol files. `events` is what the runs cost, if known."""

    names: tuple[str, ...]
    bins: Bins
    patches: tuple[Patch, ...]
    error_cap: np.ndarray | None = None
    events: int | None = None
    validation: dict[str, Any] | None = None
    left_out: dict[str, list[str]] = field(default_factory=dict)
    sources: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def from_file(cls, file: SurrogateFile) -> Self:
        value, error = (Response.stack(entries, file.values[0]) for entries in (file.values, file.errors))
        return cls(file.names, file.bins, (Patch(file.low, file.high, value, error),))

    @classmethod
    def join(cls, parts: Sequence["Surrogate"]) -> "Surrogate":
        """Surrogates of the same bins in different boxes. Bins that one of them lacks are left out."""
        first = parts[0]
        if len(parts) == 1:
            return first
        if any(part.names != first.names for part in parts):
            raise InputError(f"the surrogates must all have the parameters {' '.join(first.names)}, in that order")
        shared = np.logical_and.reduce([part.bins.rows_of(first.bins) >= 0 for part in parts])
        if not shared.any():
            raise InputError("the surrogates share no bin: several files must cover boxes, not observables")
        bins = first.bins.select(shared)
        left_out: dict[str, list[str]] = {}
        for part in parts:
            lost = {"not in every ipol file": part.bins.names(bins.rows_of(part.bins) < 0)}
            for reason, names in (part.left_out | lost).items():
                left_out[reason] = sorted({*left_out.get(reason, []), *names})
        patches = tuple(patch.select(part.bins.rows_of(bins)) for part in parts for patch in part.patches)
        events = sum(part.events or 0 for part in parts) if all(part.events for part in parts) else None
        return cls(first.names, bins, patches, events=events, left_out={k: v for k, v in left_out.items() if v})

    @property
    def low(self) -> np.ndarray:
        return np.min([patch.low for patch in self.patches], axis=0)

    @property
    def high(self) -> np.ndarray:
        return np.max([patch.high for patch in self.patches], axis=0)

    @property
    def polynomial(self) -> Response | None:
        """The values, if they are one plain polynomial everywhere."""
        value = self.patches[0].value
        return value if len(self.patches) == 1 and value.denominator is None else None

    def select(self, rows: np.ndarray | slice) -> Self:
        cap = None if self.error_cap is None else self.error_cap[rows]
        patches = tuple(patch.select(rows) for patch in self.patches)
        return replace(self, bins=self.bins.select(rows), patches=patches, error_cap=cap)

    def finite(self) -> np.ndarray:
        return np.logical_and.reduce([patch.value.finite() & patch.error.finite() for patch in self.patches])

    def values(self, points: np.ndarray) -> np.ndarray:
        """(..., parameters) -> (..., bins)."""
        return self._evaluate("value", points)

    def errors(self, points: np.ndarray) -> np.ndarray:
        return np.clip(self._evaluate("error", points), 0, self.error_cap)

    def patch_index(self, points: np.ndarray) -> np.ndarray:
        """The first box that holds each point, or else the one with the nearest centre."""
        inside = np.array([((p.low <= points) & (points <= p.high)).all(axis=-1) for p in self.patches])
        distance = np.array([((points - (p.low + p.high) / 2) ** 2).sum(axis=-1) for p in self.patches])
        return np.where(inside.any(axis=0), inside.argmax(axis=0), distance.argmin(axis=0))

    def noise_at(self, point: np.ndarray) -> RunNoise | None:
        return self.patches[int(self.patch_index(point))].noise

    def _evaluate(self, what: Literal["value", "error"], points: np.ndarray) -> np.ndarray:
        points = np.asarray(points, dtype=float)
        if len(self.patches) == 1:
            return getattr(self.patches[0], what)(points)
        flat = points.reshape(-1, len(self.names))
        index, result = self.patch_index(flat), np.empty((len(flat), len(self.bins)))
        for number, patch in enumerate(self.patches):
            result[index == number] = getattr(patch, what)(flat[index == number])
        return result.reshape(*points.shape[:-1], len(self.bins))
