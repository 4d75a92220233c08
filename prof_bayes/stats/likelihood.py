"""ln L = -[rᵀM⁻¹r + Σ v ln(2πσ²) + ln det C] / 2T, for batches of points."""

from functools import cached_property

import numpy as np

from prof_bayes.errors import ProfBayesError
from prof_bayes.model.bins import abridge
from prof_bayes.model.problem import Problem
from prof_bayes.model.surrogate import ArrayFunction
from prof_bayes.stats.covariance import Covariance, total_error

_BATCH_NUMBERS = 1 << 18


class Residuals:
    """Whitened residuals, or an equivalent few with the same sum of squares."""

    def __init__(self, problem: Problem, whiten: ArrayFunction):
        self.problem, self.whiten = problem, whiten

    @cached_property
    def _compressed(self) -> tuple[ArrayFunction, int] | None:
        data = self.problem.data
        return None if data.normalised else self.problem.model.compressed(data.value, self.whiten)

    def by_bin(self, points: np.ndarray) -> np.ndarray:
        """Prediction less data, whitened."""
        return self.whiten(self.problem.values(points) - self.problem.data.value)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return self.by_bin(points) if self._compressed is None else self._compressed[0](points)

    def chi2(self, points: np.ndarray) -> np.ndarray:
        width = len(self.problem.data) if self._compressed is None else self._compressed[1]
        step = max(64, _BATCH_NUMBERS // width)
        if points.ndim == 2 and len(points) > step:
            return np.concatenate([self.chi2(points[start : start + step]) for start in range(0, len(points), step)])
        residuals = self(points)
        chi2 = np.einsum("...b,...b->...", residuals, residuals)
        if np.isnan(chi2).any():
            point = points[np.isnan(chi2)][0]
            raise not_a_number(self.problem, point, ~np.isfinite(self.problem.values(point)))
        return chi2


def not_a_number(problem: Problem, point: np.ndarray, broken: np.ndarray) -> ProfBayesError:
    """Says where, and in which bins, a fit broke down."""
    where = ", ".join(f"{name} = {value:.6g}" for name, value in problem.space.named(point).items())
    return ProfBayesError(
        f"χ² is not a number for {abridge(problem.data.bins.names(broken))} at {where}: an error, a norm or a "
        "rational surrogate's denominator is zero there. Use --filter, narrow the limits, or give them weight 0"
    )


class Likelihood:
    """The surrogate's error is frozen in `sigma`: one that moved would reward regions of poor statistics."""

    def __init__(
        self, problem: Problem, covariance: Covariance, residuals: Residuals | None = None, offset: float = 0.0
    ):
        """`residuals` may be whitened otherwise than by the `covariance`; `offset` is then added to their χ²."""
        self.offset = offset
        self.problem = problem
        self.covariance = covariance
        self.whiten = covariance.whiten
        self.residuals = residuals or Residuals(problem, self.whiten)

    @classmethod
    def with_errors(cls, problem: Problem, sigma: np.ndarray) -> Likelihood:
        """At T = 1, with this σ (bins,)."""
        return cls(problem, Covariance.of(problem.data, sigma, problem.errors))

    @property
    def temperature(self) -> float:
        return self.covariance.temperature

    def tempered(self, temperature: float) -> Likelihood:
        """The same likelihood at another T."""
        return Likelihood(self.problem, self.covariance.tempered(temperature), self.residuals, self.offset)

    @classmethod
    def at(cls, problem: Problem, point: np.ndarray) -> Likelihood:
        """With the surrogate's errors at `point`."""
        sigma = total_error(problem.data, problem.mc_errors(point), problem.errors)
        if not (sigma > 0).all():
            raise not_a_number(problem, point, ~(sigma > 0))
        return cls.with_errors(problem, sigma)

    @property
    def log_norm(self) -> float:
        """What `log_shape` lacks of ln L."""
        return -(self.whiten.log_norm() + self.offset) / (2 * self.temperature)

    def log_shape(self, u: np.ndarray) -> np.ndarray:
        """-χ²/2T for (points, free) in the unit cube; -inf outside it, or against a constraint."""
        space = self.problem.space
        valid = ((u >= 0) & (u <= 1)).all(axis=-1)
        points = space.from_unit(u[valid])
        if space.constraints:
            allowed = space.allowed(points)
            valid[valid], points = allowed, points[allowed]
        log_shape = np.full(len(u), -np.inf)
        log_shape[valid] = self.residuals.chi2(points) / (-2 * self.temperature)
        return log_shape

    def log_prior(self, u: np.ndarray) -> np.ndarray:
        """In the unit cube, but for a constant."""
        return -0.5 * self.problem.space.prior_chi2(u)

    def log_posterior(self, u: np.ndarray) -> np.ndarray:
        return self.log_shape(u) + self.log_prior(u)
