"""An earlier tune, as the prior of this one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prof_bayes.errors import InputError
from prof_bayes.model.constraints import Constraint
from prof_bayes.model.gaussians import GaussianSum
from prof_bayes.model.prior import Prior

_CANDIDATES = 16
_ROUNDS = 8
_ROWS_AT_ONCE = 4096


def constraints_within(expressions: tuple[str, ...], names: tuple[str, ...]) -> tuple[Constraint, ...]:
    """Those constraints that name no other parameter."""
    found = []
    for expression in expressions:
        try:
            found.append(Constraint(expression, names))
        except InputError:
            continue
    return tuple(found)


@dataclass(frozen=True, eq=False)
class EarlierTune:
    """Its parameters `names`, with their ranges, `point` and `samples` (samples, parameters).

    This tune has the `shared` ones too, and carries the others along. `density` is the earlier posterior of the
    shared ones that were free, without its walls. It is in their axes: the logarithm of those that are `logarithmic`,
    which had log-uniform priors. `histograms` are all that the earlier stages were fitted to.
    """

    names: tuple[str, ...]
    low: np.ndarray
    high: np.ndarray
    logarithmic: np.ndarray
    point: np.ndarray
    samples: np.ndarray
    constraints: tuple[str, ...]
    histograms: tuple[str, ...]
    shared: tuple[str, ...]
    density: GaussianSum | None = None

    @cached_property
    def informed(self) -> np.ndarray:
        """The indices of the parameters that `density` describes."""
        return np.flatnonzero([name in self.shared for name in self.names] & (self.low < self.high))

    @cached_property
    def informed_names(self) -> tuple[str, ...]:
        return tuple(self.names[index] for index in self.informed)

    @cached_property
    def carried(self) -> np.ndarray:
        """The indices of the parameters that this tune lacks."""
        return np.flatnonzero([name not in self.shared for name in self.names])

    @cached_property
    def carried_names(self) -> tuple[str, ...]:
        return tuple(self.names[index] for index in self.carried)

    @property
    def priors(self) -> dict[str, Prior]:
        """What marks the informed parameters in a ParameterSpace, with their earlier ranges."""
        return {
            self.names[index]: Prior(
                "log-earlier" if self.logarithmic[index] else "earlier",
                (float(self.low[index]), float(self.high[index])),
            )
            for index in self.informed
        }

    def on_axes(self, values: np.ndarray, columns: np.ndarray | slice = slice(None)) -> np.ndarray:
        """From values (..., columns) of those parameters."""
        logarithmic = self.logarithmic[columns]
        positive = np.maximum(values, 1e-300)
        return np.where(logarithmic, np.log(positive), values)

    @cached_property
    def _regression(self) -> tuple[np.ndarray, np.ndarray]:
        """A matrix that whitens the informed axes, and every axis's slopes (informed, parameters) on the white ones."""
        offsets = self.on_axes(self.samples) - self.on_axes(self.samples).mean(axis=0)
        offsets[:, self.low == self.high] = 0
        white, triangle = np.linalg.qr(offsets[:, self.informed])
        return np.linalg.inv(triangle), white.T @ offsets

    def _moved(self, starts: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Points (..., parameters), slid along the correlations to the informed `values` (..., informed).

        Also gives how far each went, or infinity if it has left the ranges or breaks a constraint.
        """
        whitening, slopes = self._regression
        distance = (self.on_axes(values, self.informed) - self.on_axes(starts)[..., self.informed]) @ whitening
        shift = distance @ slopes
        moved = np.where(self.logarithmic, starts * np.exp(np.where(self.logarithmic, shift, 0)), starts + shift)
        allowed = ((self.low <= moved) & (moved <= self.high))[..., self.carried].all(axis=-1)
        for constraint in constraints_within(self.constraints, self.names):
            allowed &= constraint(moved)
        return np.clip(moved, self.low, self.high), np.where(allowed, np.square(distance).sum(axis=-1), np.inf)

    def carried_point(self, point: dict[str, float]) -> dict[str, float]:
        """The carried parameters' values that go with a point of this tune."""
        values = np.array([point[name] for name in self.informed_names])
        moved = self._moved(self.point, values)[0]
        if not all(constraint(moved) for constraint in constraints_within(self.constraints, self.names)):
            # The earlier samples that lie nearest keep their distance from the constraint.
            others, distances = self._moved(self.samples, values)
            moved = others[distances.argmin()]
        return dict(zip(self.carried_names, moved[self.carried].tolist(), strict=True))

    def carried_samples(self, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """(samples, carried): a draw of the carried parameters, given each row of `values` (samples, informed).

        Each is an earlier sample, slid to those values. That is exact for a Gaussian. The nearest of several is
        taken, so that other shapes and walls are followed too.
        """
        if not len(self.informed):
            return self.samples[np.resize(rng.permutation(len(self.samples)), len(values))][:, self.carried]
        found = np.empty((len(values), len(self.carried)))
        for start in range(0, len(values), _ROWS_AT_ONCE):
            rows = np.arange(start, min(start + _ROWS_AT_ONCE, len(values)))
            for _ in range(_ROUNDS):  # those that no round brings inside stay on the wall
                starts = self.samples[rng.integers(len(self.samples), size=(len(rows), _CANDIDATES))]
                moved, distances = self._moved(starts, values[rows, None])
                found[rows] = moved[np.arange(len(rows)), distances.argmin(axis=1)][:, self.carried]
                rows = rows[np.isinf(distances).all(axis=1)]
        return found
