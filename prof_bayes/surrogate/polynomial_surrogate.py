"""The polynomial kind of surrogate: Professor's polynomials and Apprentice's ratios, in one box or several."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from prof_bayes.errors import InputError
from prof_bayes.formats.coefficients import SurrogateFile
from prof_bayes.model.arrays import Arrays, flatten, members
from prof_bayes.model.bins import Bins
from prof_bayes.model.fit_error import FitError
from prof_bayes.model.surrogate import ArrayFunction, Surrogate
from prof_bayes.surrogate.noise import RunNoise, noise_arrays, noise_from_arrays, noise_shown_by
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
class PolynomialSurrogate(Surrogate):
    """Several patches are Professor's several ipol files. `error_cap` (bins,) limits the MC errors."""

    kind = "polynomial"

    patches: tuple[Patch, ...]
    error_cap: np.ndarray | None = None

    @classmethod
    def from_file(cls, file: SurrogateFile) -> Self:
        value, error = (Response.stack(entries, file.values[0]) for entries in (file.values, file.errors))
        runs = file.header.get("NumInputs", "")
        shows_noise = runs.isdecimal() and file.header.get("Fit") != "shrunk"
        noise = noise_shown_by(value, file.low, file.high, int(runs)) if shows_noise else None
        return cls(file.names, file.bins, (Patch(file.low, file.high, value, error, noise),))

    @classmethod
    def join(cls, parts: Sequence[PolynomialSurrogate]) -> PolynomialSurrogate:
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
    def box(self) -> tuple[np.ndarray, np.ndarray]:
        return np.min([p.low for p in self.patches], axis=0), np.max([p.high for p in self.patches], axis=0)

    @property
    def constant_errors(self) -> bool:
        return len(self.patches) == 1 and not self.patches[0].error.order

    def compressed(self, data: np.ndarray, whiten: ArrayFunction) -> tuple[ArrayFunction, int] | None:
        """Whitened residuals of a polynomial are a polynomial, and a QR factorisation leaves no more of them
        than there are coefficients. So a point costs the same, however many bins there are."""
        polynomial = self.patches[0].value
        if len(self.patches) > 1 or polynomial.denominator is not None:
            return None
        table = polynomial.numerator.T.copy()
        table[0] -= data
        return replace(polynomial, numerator=np.linalg.qr(whiten(table).T, mode="r")), len(table)

    def arrays(self) -> Arrays:
        arrays: Arrays = {"error_cap": self.error_cap}
        for number, patch in enumerate(self.patches):
            arrays |= {f"{number}.box": np.array([patch.low, patch.high])} | noise_arrays(patch.noise, f"{number}.")
            arrays |= flatten(patch.value, f"{number}.value") | flatten(patch.error, f"{number}.error")
        return arrays

    @classmethod
    def load(cls, names: tuple[str, ...], bins: Bins, arrays: Arrays) -> Self:
        """The inverse of `arrays`."""
        patches = []
        for number in range(sum(key.endswith(".box") for key in arrays)):
            low, high = arrays[f"{number}.box"]
            value, error = (Response(**members(arrays, f"{number}.{kind}")) for kind in ("value", "error"))
            patches.append(Patch(low, high, value, error, noise_from_arrays(arrays, f"{number}.")))
        return cls(names, bins, tuple(patches), arrays.get("error_cap"))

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

    def fit_error(self, point: np.ndarray) -> FitError | None:
        noise = self.patches[int(self.patch_index(point))].noise
        return None if noise is None else noise.fit_error(point, self.errors(point))

    def _evaluate(self, what: Literal["value", "error"], points: np.ndarray) -> np.ndarray:
        points = np.asarray(points, dtype=float)
        if len(self.patches) == 1:
            return getattr(self.patches[0], what)(points)
        flat = points.reshape(-1, len(self.names))
        index, result = self.patch_index(flat), np.empty((len(flat), len(self.bins)))
        for number, patch in enumerate(self.patches):
            result[index == number] = getattr(patch, what)(flat[index == number])
        return result.reshape(*points.shape[:-1], len(self.bins))


def as_polynomial(surrogate: Surrogate, purpose: str) -> PolynomialSurrogate:
    """The polynomial that Professor would be given, for what only this kind can do."""
    surrogate = surrogate.for_professor
    if not isinstance(surrogate, PolynomialSurrogate):
        raise InputError(f"{purpose} needs a polynomial surrogate, not one of the kind {surrogate.kind}")
    return surrogate
