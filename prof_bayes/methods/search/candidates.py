"""Points at which the next runs could be made."""

from dataclasses import dataclass

import numpy as np

from prof_bayes.generate.designs import unit_design
from prof_bayes.methods.search.campaign import Campaign
from prof_bayes.methods.search.window import Window

_AT_EACH_SCALE = 256
# The first candidates are spread over copies of the window that are scaled about the best point.
_SCALES = (1.3, 1.0, 0.6, 0.25)
_VARIANTS = 384
# A variant differs from its original in about this share of the parameters, and in one at least.
_CHANGED_SHARE = 0.1


def spread(window: Window, count: int, seed: list[int]) -> np.ndarray:
    """(count, free): Sobol points that obey the constraints, in units of the window."""
    return unit_design(count, window.box.dimension, window.allowed, "sobol", seed)


@dataclass(frozen=True, eq=False)
class Candidates:
    """In the `window`, round the best `point`. None breaks a constraint, or is nearest to a failed run."""

    campaign: Campaign
    window: Window
    point: np.ndarray

    def first(self, count: int, seed: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """Points spread evenly over the window, and others to choose `count` runs from."""
        size = max(_AT_EACH_SCALE, 2 * count)
        even, *others = np.split(spread(self.window, size * (1 + len(_SCALES)), seed), 1 + len(_SCALES))
        centre = self.window.box.to_unit(self.point)
        scaled = np.vstack([centre + scale * (units - centre) for scale, units in zip(_SCALES, others, strict=True)])
        return self._usable(even, or_any=True), self._usable(scaled, or_any=True)

    def variants(self, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Copies of `points`, with a few parameters put at an edge of the window or at the best point.

        Those places tell most about a slope and a value, and in many dimensions no random point is near them.
        """
        box = self.window.box
        units = box.to_unit(points[rng.integers(len(points), size=_VARIANTS)])
        changed = rng.random(units.shape) < _CHANGED_SHARE
        changed[np.arange(len(units)), rng.integers(box.dimension, size=len(units))] = True
        places = np.choose(rng.integers(3, size=units.shape), [0.0, 1.0, box.to_unit(self.point)])
        return self._usable(np.where(changed, places, units))

    def _usable(self, units: np.ndarray, *, or_any: bool = False) -> np.ndarray:
        """As points. With `or_any`, failed runs are disregarded if they would leave none."""
        points = self.window.points(units)[self.window.allowed(units)]
        promising = self.campaign.promising(points, self.window.box)
        return points if or_any and not promising.any() else points[promising]
