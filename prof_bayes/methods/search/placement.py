"""How much the surrogate's error costs the tune, and which new runs would take most of that away.

Measure the parameters in steps that each raise χ² by 1. An error δ(θ) in the whitened prediction then moves the
minimum by Jδ + ρ·∇δ, where J are the slopes and ρ the residuals that no parameter absorbs. The mean square of that
move is the expected excess in χ². Runs at the point reduce the first term, and runs far from it the second.
"""

import numpy as np

from prof_bayes.model.fit_error import FitError
from prof_bayes.stats.approximation import Approximation
from prof_bayes.stats.modes import UNIFORM_PRECISION, jacobian

_STEP = 0.1  # for derivatives, in steps that raise χ² by 1
# The surrogate should be good out to this many of the posterior's standard deviations, and not only at its peak.
_SIGMAS_SERVED = 2.0


class PointError:
    """The error of the highest peak of `aim` that is due to the runs."""

    def __init__(self, aim: Approximation):
        fit = aim.fit
        self._problem = problem = fit.likelihood.problem
        whiten, space = fit.likelihood.whiten, problem.space
        self._temperature = aim.likelihood.temperature
        point = space.from_unit(fit.u)
        fit_error = problem.model.fit_error(point)
        assert fit_error is not None
        self._fit_error: FitError = fit_error

        prior_slopes = jacobian(space.prior_residuals, fit.u)[1]
        prior = prior_slopes @ prior_slopes.T + UNIFORM_PRECISION * np.eye(len(fit.u))
        steps = np.linalg.cholesky(np.linalg.inv(fit.curvature + self._temperature * prior)).T
        self._probes = space.from_unit(np.vstack([fit.u, fit.u + _STEP * steps]))

        norms = np.abs(problem.data.norm_factors(problem.model.values(point)))
        self._scales = norms * np.sqrt(whiten.v) / whiten.sigma
        # Histograms share events, so the errors are summed as the runs' residuals show them to move together.
        errors = whiten(fit_error.pattern * fit_error.size * norms)
        self._through_values = float(np.square(errors @ (steps @ fit.slopes).T).sum())
        self._through_slopes = float(np.square(errors @ fit.residuals).sum())
        self.chi2 = float(fit.residuals @ fit.residuals)

    def _covariance(self, points: np.ndarray) -> np.ndarray:
        """Of the prediction's error: at the peak, its derivative along each step, and at each of `points`."""
        table = self._fit_error.covariance(np.vstack([self._probes, points]), self._scales)
        derivatives = slice(1, len(self._probes))
        table[derivatives] = (table[derivatives] - table[:1]) / _STEP
        table[:, derivatives] = (table[:, derivatives] - table[:, :1]) / _STEP
        return table

    def excess(self) -> float:
        """By how much χ² at the peak is expected to exceed its true minimum."""
        variances = np.diag(self._covariance(self._probes[:0]))
        return self._through_values + self._through_slopes * float(variances[1:].sum() / max(variances[0], 1e-300))

    def best_runs(self, given: np.ndarray, candidates: np.ndarray, count: int, run_error: np.ndarray) -> np.ndarray:
        """`count` of the `candidates`, each the most useful after the runs at `given` and those before it.

        Points are (points, parameters), and `run_error` (bins,) is a new run's error in the fitted bins.
        """
        points = np.vstack([given, candidates])
        table = self._covariance(points)
        probes = len(self._probes)
        over_posterior = self._through_values * self._temperature * _SIGMAS_SERVED**2 / (probes - 1)
        worth = np.append(self._through_values, np.full(probes - 1, self._through_slopes + over_posterior))
        noise = max(np.square(self._scales * run_error).sum(), 1e-9 * table.diagonal().max(), 1e-300)
        chosen: list[int] = []
        while len(chosen) < min(len(given) + count, len(points)):
            gains = worth @ np.square(table[:probes, probes:]) / (table.diagonal()[probes:] + noise)
            gains[chosen] = -np.inf
            chosen.append(len(chosen) if len(chosen) < len(given) else int(gains.argmax()))
            column = table[:, probes + chosen[-1]].copy()
            table -= np.outer(column, column / (column[probes + chosen[-1]] + noise))
        return points[chosen[len(given) :]]
