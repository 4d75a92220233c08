"""Scores for a prediction, whether it comes from a surrogate or from a real run."""

from dataclasses import asdict, dataclass

import numpy as np

from prof_bayes.errors import InputError
from prof_bayes.model.observations import Observations
from prof_bayes.model.spec import ObjectiveOptions
from prof_bayes.stats.covariance import variance
from prof_bayes.stats.whitening import Whitening

PAPER_FLOOR = 1e-3


@dataclass(frozen=True)
class Objective(ObjectiveOptions):
    """The score that those options describe."""

    @classmethod
    def of(cls, options: ObjectiveOptions) -> Objective:
        return cls(**asdict(options))

    def counted(self, data: Observations) -> np.ndarray:
        """The bins that count."""
        kept = data.weight > 0
        for rows in data.bins.histograms.values() if self.cut is not None else ():
            kept[rows] &= data.value[rows].sum() >= self.cut
        if not kept.any():
            raise InputError(f"the cut at {self.cut} leaves no histogram")
        return kept

    def sigma(self, data: Observations, mc_error: np.ndarray) -> np.ndarray:
        own = data.error_down if self.kind == "paper" else data.error
        sigma = np.sqrt(variance(data, mc_error, self.theory_error, own))
        floor = self.floor if self.floor is not None else PAPER_FLOOR if self.kind == "paper" else 0.0
        # With no error at all, a bin can say nothing.
        return np.where(sigma < floor, 1.0, np.where(sigma > 0, sigma, np.inf))

    def residuals(self, data: Observations, values: np.ndarray, mc_error: np.ndarray) -> np.ndarray:
        """(..., bins) whose squares sum to O², for `values` (..., bins) and one `mc_error` (bins)."""
        kept = self.counted(data)
        factors = data.norm_factors(values)
        scale = np.abs(np.reshape(factors, (-1, len(data))).mean(axis=0)) if data.normalised else 1.0
        v = np.where(kept, data.weight**2, 0)
        whiten = Whitening(data, self.sigma(data, mc_error * scale), v / v.sum(), self.correlation)
        return whiten(values * factors - data.value)

    def __call__(self, data: Observations, values: np.ndarray, mc_error: np.ndarray) -> np.ndarray:
        return np.linalg.norm(self.residuals(data, values, mc_error), axis=-1)
