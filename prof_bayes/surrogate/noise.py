"""The noise in the runs behind a surrogate. It is coherent across histograms, since they share events."""

from dataclasses import dataclass, replace
from math import comb
from typing import Self

import numpy as np

from prof_bayes.model.arrays import Arrays, flatten, members
from prof_bayes.model.fit_error import FitError, unit_columns
from prof_bayes.surrogate.polynomial import Response, legendre_basis, legendre_expansion

FROM_COEFFICIENTS = "the ipol file's coefficients"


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

    def fit_error(self, point: np.ndarray, stated: np.ndarray) -> FitError:
        """At `point`, where a run states the errors `stated` (bins,)."""
        variance = np.square(self.residuals).sum(axis=0, dtype=float)
        misfit = np.zeros(len(variance))
        if self.source == FROM_COEFFICIENTS:
            # A few coefficients can be small by chance.
            variance = np.maximum(variance, stated**2)
        else:
            misfit = variance * misfit_share(variance / np.maximum(stated**2, 1e-12 * variance + 1e-300))

        def covariance(points: np.ndarray, scales: np.ndarray) -> np.ndarray:
            basis = self.leverage(points)
            return (np.square(scales) @ variance) * basis @ basis.T

        none = np.zeros(len(variance), dtype=bool)
        return FitError(
            size=np.sqrt(np.square(self.leverage(point)).sum() * variance + misfit),
            run_size=np.sqrt(variance - misfit),
            misfit=np.sqrt(misfit),
            pattern=unit_columns(self.residuals),
            covariance=covariance,
            logarithmic=none,
            sparse=none,
            unshrunk=self.pulls,
            source=self.source,
        )


def noise_shown_by(value: Response, low: np.ndarray, high: np.ndarray, runs: int) -> RunNoise | None:
    """What a least-squares polynomial shows of its own noise, or None if it shows nothing.

    In a basis that is orthonormal over the box, each coefficient has a run's variance / (runs - coefficients),
    and those of the top degree hold little else. What they do hold besides says how much the higher degrees,
    which the fit lacks, may matter: that is error too.
    """
    dimension, order, count = len(low), value.order, value.numerator.shape[1]
    if value.denominator is not None or order < 2 or runs < count:
        return None
    spare = max(runs - count, 1)
    top = legendre_expansion(dimension, order)[:, comb(dimension + order - 1, order - 1) :]
    residuals = np.nan_to_num(value.rebased(low, high - low).numerator @ top).T * np.sqrt(spare / top.shape[1])
    leverage = Response(low, high - low, legendre_basis(dimension, order) / np.sqrt(spare))
    return RunNoise(residuals, leverage, pulls=True, source=FROM_COEFFICIENTS)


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


def misfit_share(scatter: np.ndarray) -> np.ndarray:
    """The share of the runs' variance about a fit that is the fit's fault, from that variance over the stated one.

    Stated errors are often too small by a factor of up to 2, since one event fills a bin several times.
    So a small excess counts as noise, which averages away, and a large one as misfit, which does not.
    """
    excess = np.maximum(scatter - 1, 0)
    return excess**2 / (excess + 4) / np.maximum(scatter, 1)
