"""The noise in the runs behind a surrogate. It is coherent across histograms, since they share events."""

from dataclasses import dataclass, replace
from math import comb
from typing import Self

import numpy as np

from prof_bayes.model.arrays import Arrays, flatten, members
from prof_bayes.surrogate.polynomial import Response, legendre_basis, legendre_expansion


@dataclass(frozen=True, eq=False)
class RunNoise:
    """`residuals`ᵀ `residuals` is one run's covariance between bins.

    The squared norm of `leverage(point)` is the least-squares fit's variance there, in units of one run's.
    `pulls` says that this noise is still in the surrogate, where it draws tunes towards the centre.
    """

    residuals: np.ndarray
    leverage: Response
    pulls: bool
    source: str

    def select(self, rows: np.ndarray | slice) -> Self:
        return replace(self, residuals=self.residuals[:, rows])


def noise_shown_by(value: Response, error: Response, low: np.ndarray, high: np.ndarray, runs: int) -> RunNoise | None:
    """What a least-squares polynomial shows of its own noise, or None if it shows nothing.

    In a basis that is orthonormal over the box, each coefficient has a run's variance / (runs - coefficients),
    and those of the top degree hold little else.
    """
    dimension, order, count = len(low), value.order, value.numerator.shape[1]
    if value.denominator is not None or order < 2 or runs < count:
        return None
    spare = max(runs - count, 1)
    top = legendre_expansion(dimension, order)[:, comb(dimension + order - 1, order - 1) :]
    residuals = np.nan_to_num(value.rebased(low, high - low).numerator @ top).T * np.sqrt(spare / top.shape[1])
    # Where runs are large the top degree is signal, and the stated error is the better guide.
    stated, shown = error((low + high) / 2), np.linalg.norm(residuals, axis=0)
    capped = (stated > 0) & (shown > stated)
    residuals[:, capped] *= stated[capped] / shown[capped]
    leverage = Response(low, high - low, legendre_basis(dimension, order) / np.sqrt(spare))
    return RunNoise(residuals, leverage, pulls=True, source="the ipol file's coefficients")


def noise_arrays(noise: RunNoise | None, prefix: str) -> Arrays:
    if noise is None:
        return {}
    own = {f"{prefix}noise.{key}": getattr(noise, key) for key in ("residuals", "pulls", "source")}
    return own | flatten(noise.leverage, f"{prefix}leverage")


def noise_from_arrays(arrays: Arrays, prefix: str) -> RunNoise | None:
    if not (own := members(arrays, f"{prefix}noise")):
        return None
    leverage = Response(**members(arrays, f"{prefix}leverage"))
    return RunNoise(own["residuals"], leverage, bool(own["pulls"]), str(own["source"]))
