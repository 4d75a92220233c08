"""The errors of a fit: σ, the correlations C, the weights v and the temperature T."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from prof_bayes.model.observations import Observations
from prof_bayes.model.spec import ErrorModel
from prof_bayes.stats.whitening import Whitening


def variance(
    data: Observations, mc_error: np.ndarray | float, theory_error: float, data_error: np.ndarray | None = None
) -> np.ndarray:
    """σ² = data² + MC² + theory², Professor's denominator. `theory_error` is in percent of the data."""
    data_error = data.error if data_error is None else data_error
    return data_error**2 + np.square(mc_error) + (theory_error / 100 * data.value) ** 2


def total_error(data: Observations, mc_error: np.ndarray | float, errors: ErrorModel) -> np.ndarray:
    """σ (bins,) of the likelihood."""
    return np.sqrt(variance(data, 0.0 if errors.data_errors_only else mc_error, errors.theory_error))


@dataclass(frozen=True, eq=False)
class Covariance:
    """T·D C D, where D = diag(σ/√v). `sigma` and `weights` (v, of mean 1) are (bins,)."""

    data: Observations
    sigma: np.ndarray
    weights: np.ndarray
    correlation: float | str = 0.0
    temperature: float = 1.0

    @classmethod
    def of(cls, data: Observations, sigma: np.ndarray, errors: ErrorModel) -> Self:
        """With the weights and correlations that the error model asks for."""
        weights = (data.weight / data.weight.max()) ** errors.weight_power
        return cls(data, sigma, weights / weights.mean(), errors.correlation)

    @cached_property
    def whiten(self) -> Whitening:
        """(D C D)^(-1/2), which leaves T out."""
        return Whitening(self.data, self.sigma, self.weights, self.correlation)

    def tempered(self, temperature: float) -> Self:
        """The same errors at another T. They share the factorisation."""
        other = replace(self, temperature=temperature)
        vars(other)["whiten"] = self.whiten
        return other
