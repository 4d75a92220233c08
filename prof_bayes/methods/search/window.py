"""The box in which runs are made and the surrogate is trusted. It narrows and widens from stage to stage."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from prof_bayes.model.generator import Generator, KnowsParameters
from prof_bayes.model.space import ParameterSpace

# In one stage a range shrinks by at most this factor.
_NARROWING = 3.0
# The window reaches this many of the posterior's standard deviations from each peak.
_SIGMAS_HELD = 4.0
# All in widths of the window: a point this near an edge pushes against it, unless its σ is above the second
# figure, as when the data say nothing. The edge then moves to the third figure's distance from it.
_NEAR_EDGE = 0.1
_UNMEASURED = 0.25
_ROOM = 0.3


@dataclass(frozen=True, eq=False)
class Window:
    """`box` is the present window and `start` the first. `lowest` and `highest` (parameters,) are never passed."""

    box: ParameterSpace
    start: ParameterSpace
    lowest: np.ndarray
    highest: np.ndarray

    @classmethod
    def whole(cls, space: ParameterSpace) -> Self:
        """One that stays within the space."""
        return cls(space, space, space.low, space.high)

    @classmethod
    def opening(cls, space: ParameterSpace, ranges: Mapping[str, tuple[float, float]], generator: Generator) -> Self:
        """Start in `ranges`. The limits are the user's, or else the generator's, or else those ranges themselves."""
        unlimited = [name for name in space.free_names if name not in space.limited]
        known = generator.limits(unlimited) if isinstance(generator, KnowsParameters) else {}
        lowest, highest = np.array([known.get(name, own) for name, own in space.ranges.items()], dtype=float).T
        low, high = np.array([ranges.get(name, own) for name, own in space.ranges.items()], dtype=float).T
        low = np.maximum(low, space.low)
        high = np.minimum(high, space.high)
        overlap = low < high
        start = replace(space, low=np.where(overlap, low, space.low), high=np.where(overlap, high, space.high))
        return cls(start, start, np.minimum(lowest, space.low), np.maximum(highest, space.high))

    def points(self, units: np.ndarray) -> np.ndarray:
        """(..., free) -> (..., parameters). Rounding must not carry a point at an edge beyond the generator's limit."""
        return np.clip(self.box.from_unit(units), self.box.low, self.box.high)

    def allowed(self, units: np.ndarray) -> np.ndarray:
        return self.box.allowed(self.points(units))

    def radius(self, points: np.ndarray) -> np.ndarray:
        """(points,): 0 at the centre and 1 on the edges."""
        return np.abs(2 * self.box.to_unit(points) - 1).max(axis=-1)

    def covered_by(self, points: np.ndarray) -> ParameterSpace:
        """The part of the window that runs at these points span."""
        low = np.maximum(self.box.low, points.min(axis=0))
        high = np.minimum(self.box.high, points.max(axis=0))
        spanned = low < high
        low = np.where(spanned, low, self.box.low)
        high = np.where(spanned, high, self.box.high)
        at_limit = (low == self.lowest) | (high == self.highest)
        by_generator = (self.lowest < self.start.low) | (self.highest > self.start.high)
        walled = [name for name, wall in zip(self.box.names, at_limit & by_generator, strict=True) if wall]
        return replace(self.box, low=low, high=high, limited=tuple(dict.fromkeys([*self.box.limited, *walled])))

    def narrowed(self, point: np.ndarray, sigma: np.ndarray) -> Self:
        """Centred on `point`, and cut most where it spans most `sigma` (free,): there the response is largest."""
        centre = self.box.to_unit(point)
        spans = self.box.stretch(centre) / sigma
        widths = np.clip(np.quantile(spans, 0.75) / _NARROWING / spans, 1 / _NARROWING, 1)
        low = np.clip(centre - widths / 2, 0, 1 - widths)
        return self._between(low, low + widths)

    def holding(self, peaks: np.ndarray, sigma: np.ndarray) -> Self:
        """Widened, within the first ranges, to hold the posterior round `peaks` (peaks, parameters)."""
        centres = self.box.to_unit(peaks)
        reach = _SIGMAS_HELD * sigma / self.box.stretch(centres[0])
        first_low, first_high = self.box.to_unit(np.array([self.start.low, self.start.high]))
        lowest_peak, highest_peak = centres.min(axis=0), centres.max(axis=0)
        low = np.maximum(lowest_peak - reach, first_low).clip(max=lowest_peak)
        high = np.minimum(highest_peak + reach, first_high).clip(min=highest_peak)
        return self._between(np.minimum(low, 0), np.maximum(high, 1))

    def yielding(self, point: np.ndarray, sigma: np.ndarray) -> Self:
        """Widened where `point` pushes against an edge. `sigma` (free,) is the posterior's, cut off by that edge."""
        centre = self.box.to_unit(point)
        measured = sigma / self.box.stretch(centre) < _UNMEASURED
        low = np.where(measured & (centre < _NEAR_EDGE), centre - _ROOM, 0)
        high = np.where(measured & (centre > 1 - _NEAR_EDGE), centre + _ROOM, 1)
        return self._between(low, high)

    def short_of(self, failed: np.ndarray, sound: np.ndarray) -> Self:
        """Drawn back for good where it was widened, and most runs there failed. Both are (runs, parameters).

        Such an edge goes halfway from the nearest failed run to the first range, or to the window's centre if
        that lies further out.
        """
        centre = (self.box.low + self.box.high) / 2
        lowest = _lower_limits(self.lowest, np.minimum(self.start.low, centre), failed, sound)
        highest = -_lower_limits(-self.highest, -np.maximum(self.start.high, centre), -failed, -sound)
        box = replace(self.box, low=np.maximum(self.box.low, lowest), high=np.minimum(self.box.high, highest))
        return replace(self, box=box, lowest=lowest, highest=highest)

    def _between(self, low: np.ndarray, high: np.ndarray) -> Self:
        """From corners (free,) in units of the present window."""
        corners = np.clip(self.box.from_unit(np.array([low, high], dtype=float)), self.lowest, self.highest)
        old = np.array([self.box.low, self.box.high])
        # An edge that has not moved keeps its value to the last digit.
        corners = np.where(np.abs(corners - old) <= 1e-9 * (old[1] - old[0]), old, corners)
        return replace(self, box=replace(self.box, low=corners[0], high=corners[1]))

    def widened_names(self) -> list[str]:
        """The parameters in which it reaches beyond the first ranges."""
        beyond = (self.box.low < self.start.low) | (self.box.high > self.start.high)
        return [name for name, wider in zip(self.box.names, beyond, strict=True) if wider]


def _lower_limits(limits: np.ndarray, edges: np.ndarray, failed: np.ndarray, sound: np.ndarray) -> np.ndarray:
    """The `limits` (parameters,), raised where at least half of the runs below `edges` failed."""
    below = failed < edges
    failing = below.any(axis=0) & (below.sum(axis=0) >= (sound < edges).sum(axis=0))
    nearest = np.max(failed, axis=0, where=below, initial=-np.inf)
    halfway = (nearest + edges) / 2
    return np.where(failing, halfway.clip(min=limits), limits)
