"""Professor's goodness-of-fit functions."""

from collections.abc import Callable

import numpy as np

from prof_bayes.errors import InputError
from prof_bayes.model.observations import Observations
from prof_bayes.model.problem import Problem
from prof_bayes.stats.covariance import variance
from prof_bayes.stats.likelihood import Residuals, not_a_number
from prof_bayes.stats.whitening import Whitening


def _sigmoid_loss(squares: np.ndarray) -> np.ndarray:
    pull = np.sqrt(squares)
    return 1 - (1 + np.tanh(2.5 * (pull + 1))) * (1 + np.tanh(2.5 * (1 - pull))) / 4


LOSSES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "chi2": lambda squares: squares,
    "chiRegularized": lambda squares: squares / (1 + squares),
    "tanhChi2": np.tanh,
    "chi2xsec": lambda squares: squares,
    "sigmoidChi2": _sigmoid_loss,
}


def _cross_section_shares(data: Observations, weight: np.ndarray) -> np.ndarray:
    """chi2xsec: a histogram counts by its first weight, shared among its bins by weight × data × width."""
    area = np.where(data.value > 0, data.value * np.nan_to_num(data.bins.xmax - data.bins.xmin, nan=1), 1)
    shares = np.zeros(len(data))
    for rows in data.bins.histograms.values():
        own = weight[rows] * (area[rows] if rows.stop - rows.start > 1 else 1)
        if own.sum() > 0:
            shares[rows] = weight[rows.start] * own / own.sum()
    return shares


class GoodnessOfFit:
    """Σ share × loss(pull²), where the surrogate's error moves with the point."""

    def __init__(self, problem: Problem, function: str, weight: np.ndarray):
        if function not in LOSSES:
            raise InputError(f"the goodness of fit is one of {', '.join(LOSSES)}, not {function}")
        problem = problem.for_professor
        data = problem.data
        self.problem, self._loss = problem, LOSSES[function]
        self.shares = _cross_section_shares(data, weight) if function == "chi2xsec" else weight**2
        self._fixed_errors: Residuals | None = None
        if function.startswith("chi2") and problem.model.constant_errors and not data.normalised:
            self._fixed_errors = Residuals(
                problem, Whitening(data, np.sqrt(self._variance(problem.model.low)), self.shares)
            )

    def _variance(self, point: np.ndarray) -> np.ndarray:
        return variance(self.problem.data, self.problem.mc_errors(point), self.problem.errors.theory_error)

    def by_bin(self, point: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            squares = (self.problem.values(point) - self.problem.data.value) ** 2 / self._variance(point)
        if not np.isfinite(squares).all():
            raise not_a_number(self.problem, point, ~np.isfinite(squares))
        return self.shares * self._loss(squares)

    def __call__(self, point: np.ndarray) -> float:
        return float(self.by_bin(point).sum() if self._fixed_errors is None else self._fixed_errors.chi2(point))
