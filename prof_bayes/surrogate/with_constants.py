"""A surrogate of runs in which some parameters never vary: it takes those too, and ignores them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from prof_bayes.model.arrays import Arrays
from prof_bayes.model.bins import Bins
from prof_bayes.model.fit_error import FitError
from prof_bayes.model.runs import Runs
from prof_bayes.model.spec import FitOptions
from prof_bayes.model.surrogate import ArrayFunction, Surrogate
from prof_bayes.surrogate.bayesian.kind import BAYESIAN
from prof_bayes.surrogate.registry import SurrogateKind


@dataclass(frozen=True, eq=False)
class WithConstants(Surrogate):
    """`inner` is a function of the parameters for which `constants` (parameters,) is NaN."""

    kind = "bayesian-with-constants"

    inner: Surrogate
    constants: np.ndarray

    def _varied(self, points: np.ndarray) -> np.ndarray:
        return np.asarray(points, dtype=float)[..., np.isnan(self.constants)]

    @property
    def box(self) -> tuple[np.ndarray, np.ndarray]:
        corners = np.array([self.constants, self.constants])
        corners[:, np.isnan(self.constants)] = self.inner.box
        return corners[0], corners[1]

    @property
    def for_professor(self) -> Surrogate:
        plain = self.inner.for_professor
        return self if plain is self.inner else replace(self, inner=plain)

    def values(self, points: np.ndarray) -> np.ndarray:
        return self.inner.values(self._varied(points))

    def errors(self, points: np.ndarray) -> np.ndarray:
        return self.inner.errors(self._varied(points))

    def finite(self) -> np.ndarray:
        return self.inner.finite()

    def fit_error(self, point: np.ndarray) -> FitError | None:
        error = self.inner.fit_error(self._varied(point))
        if error is None:
            return None
        return replace(error, covariance=lambda points, scales: error.covariance(self._varied(points), scales))

    def straightened(self, point: np.ndarray, stretch: np.ndarray) -> Surrogate:
        return replace(self, inner=self.inner.straightened(self._varied(point), stretch))

    def compressed(self, data: np.ndarray, whiten: ArrayFunction) -> tuple[ArrayFunction, int] | None:
        found = self.inner.compressed(data, whiten)
        if found is None:
            return None
        function, length = found
        return lambda points: function(self._varied(points)), length

    def select(self, rows: np.ndarray | slice) -> Self:
        inner = self.inner.select(rows)
        return replace(self, bins=inner.bins, inner=inner)

    def arrays(self) -> dict[str, Any]:
        return self.inner.arrays() | {"constants": self.constants}


def _varied_names(names: tuple[str, ...], constants: np.ndarray) -> tuple[str, ...]:
    return tuple(name for name, value in zip(names, constants, strict=True) if np.isnan(value))


def _fit(runs: Runs, options: FitOptions, seed: int) -> WithConstants:
    varies = np.ptp(runs.points, axis=0) > 0
    constants = np.where(varies, np.nan, runs.points[0])
    varied = replace(runs, names=_varied_names(runs.names, constants), points=runs.points[:, varies])
    inner = BAYESIAN.fit(varied, options, seed)
    return WithConstants(
        runs.names,
        inner.bins,
        inner,
        constants,
        events=inner.events,
        validation=inner.validation,
        left_out=inner.left_out,
    )


def _load(names: tuple[str, ...], bins: Bins, arrays: Arrays) -> WithConstants:
    constants = arrays["constants"]
    return WithConstants(names, bins, BAYESIAN.load(_varied_names(names, constants), bins, arrays), constants)


WITH_CONSTANTS = SurrogateKind(_fit, _load)
