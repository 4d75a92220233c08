"""The fitted bins as a Surrogate, with the polynomial that Professor can read beside them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from prof_bayes.model.arrays import Arrays, flatten, members
from prof_bayes.model.bins import Bins
from prof_bayes.model.fit_error import FitError
from prof_bayes.model.surrogate import ArrayFunction, Surrogate
from prof_bayes.surrogate.bayesian.uncertainty import Uncertainty
from prof_bayes.surrogate.noise import RunNoise
from prof_bayes.surrogate.polynomial import Response, legendre_basis
from prof_bayes.surrogate.polynomial_surrogate import Patch, PolynomialSurrogate

_LARGEST_LOGARITHM = 100
_POINTS_AT_ONCE = 1024


@dataclass(frozen=True, eq=False)
class Model:
    """All that an ipol file cannot hold. `response` gives each bin's value, or its logarithm where `logarithmic`.

    `pattern` (runs, bins) holds left-out runs' residuals, in columns of length 1. `sparse` masks the bins that
    under half of the runs fill, and `floor` is what one event adds to those: the fit is no surer of them.
    """

    response: Response
    uncertainty: Uncertainty
    logarithmic: np.ndarray
    sparse: np.ndarray
    floor: np.ndarray
    pattern: np.ndarray

    def select(self, rows: np.ndarray | slice) -> Self:
        by_bin = {key: getattr(self, key)[..., rows] for key in ("logarithmic", "sparse", "floor", "pattern")}
        return replace(self, response=self.response.select(rows), uncertainty=self.uncertainty.select(rows), **by_bin)

    def values(self, points: np.ndarray) -> np.ndarray:
        """(..., parameters) -> (..., bins)."""
        values = self.response(np.asarray(points, dtype=float))
        return np.where(self.logarithmic, np.exp(np.minimum(values, _LARGEST_LOGARITHM)), values)

    def slopes(self, points: np.ndarray) -> np.ndarray:
        """d value / d response."""
        return np.where(self.logarithmic, self.values(points), 1.0)

    def unit(self, points: np.ndarray) -> np.ndarray:
        return (points - self.response.origin) / self.response.scale

    def arrays(self) -> Arrays:
        own = {f"model.{key}": getattr(self, key) for key in ("logarithmic", "sparse", "floor", "pattern")}
        return own | flatten(self.response, "response") | flatten(self.uncertainty, "uncertainty")

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        """The inverse of `arrays`."""
        response = Response(**members(arrays, "response"))
        return cls(response, Uncertainty(**members(arrays, "uncertainty")), **members(arrays, "model"))


@dataclass(frozen=True, eq=False)
class BayesianSurrogate(Surrogate):
    """`ipol` is the nearest plain polynomial, with a run's errors: what Professor's goodness of fit needs."""

    kind = "bayesian"

    model: Model
    ipol: PolynomialSurrogate

    @property
    def box(self) -> tuple[np.ndarray, np.ndarray]:
        return self.ipol.box

    @property
    def for_professor(self) -> Surrogate:
        return self.ipol

    def values(self, points: np.ndarray) -> np.ndarray:
        return self.model.values(points)

    def errors(self, points: np.ndarray) -> np.ndarray:
        """The standard deviation of the prediction about what endless events would give."""
        points = np.asarray(points, dtype=float)
        u = self.model.unit(points).reshape(-1, len(self.names))
        batches = np.array_split(u, max(1, -(-len(u) // _POINTS_AT_ONCE)))
        variance = np.concatenate([self.model.uncertainty.variance(batch) for batch in batches])
        own = np.sqrt(variance).reshape(*points.shape[:-1], len(self.bins)) * self.model.slopes(points)
        return np.hypot(own, self.model.floor)

    def fit_error(self, point: np.ndarray) -> FitError:
        model, uncertainty = self.model, self.model.uncertainty
        slopes = model.slopes(point)
        return FitError(
            size=self.errors(point),
            run_size=np.hypot(np.sqrt(uncertainty.noise - uncertainty.misfit) * slopes, model.floor),
            misfit=np.sqrt(uncertainty.misfit) * slopes,
            pattern=model.pattern,
            covariance=lambda points, scales: uncertainty.covariance(model.unit(points), scales * slopes),
            logarithmic=model.logarithmic,
            sparse=model.sparse,
            unshrunk=False,
            source="the runs",
        )

    def straightened(self, point: np.ndarray, stretch: np.ndarray) -> Surrogate:
        response = self.model.response
        slopes = self.model.slopes(point) * stretch
        table = response.numerator * slopes[:, None]
        table[:, 0] += self.values(point) - slopes * response(point)
        (patch,) = self.ipol.patches
        return replace(self.ipol, patches=(replace(patch, value=replace(response, numerator=table)),))

    def compressed(self, data: np.ndarray, whiten: ArrayFunction) -> tuple[ArrayFunction, int] | None:
        if self.model.logarithmic.any():
            return None
        return self.straightened(self.low, np.ones(len(self.bins))).compressed(data, whiten)

    def with_plain_noise(self) -> PolynomialSurrogate:
        """`ipol`, with about the fit's error as a least-squares noise record: for joining it with other boxes."""
        (patch,) = self.ipol.patches
        error = self.fit_error((self.low + self.high) / 2)
        basis = Response(patch.low, patch.high - patch.low, legendre_basis(len(self.names), 1))
        scale = np.median(error.size / np.maximum(error.run_size, 1e-300))
        noise = RunNoise(
            error.pattern * error.run_size, replace(basis, numerator=basis.numerator * scale), False, "the runs"
        )
        joined: tuple[Patch, ...] = (replace(patch, noise=noise),)
        return replace(self.ipol, patches=joined, events=self.events, left_out=self.left_out)

    def finite(self) -> np.ndarray:
        return self.ipol.finite() & self.model.response.finite()

    def select(self, rows: np.ndarray | slice) -> Self:
        ipol = self.ipol.select(rows)
        return replace(self, bins=ipol.bins, model=self.model.select(rows), ipol=ipol)

    def arrays(self) -> Arrays:
        return self.ipol.arrays() | self.model.arrays()

    @classmethod
    def load(cls, names: tuple[str, ...], bins: Bins, arrays: Arrays) -> Self:
        """The inverse of `arrays`."""
        return cls(names, bins, Model.load(arrays), PolynomialSurrogate.load(names, bins, arrays))
