"""The objective O of a run of the final size, from runs of other sizes or from the surrogate."""

from dataclasses import dataclass

import numpy as np

from prof_bayes.model.observations import Observations
from prof_bayes.model.problem import Problem
from prof_bayes.model.runs import Runs
from prof_bayes.model.space import ParameterSpace
from prof_bayes.stats.approximation import Approximation, approximate
from prof_bayes.stats.objective import Objective

_NOISE_DRAWS = 32


def one_event_error(runs: Runs, data: Observations, box: ParameterSpace, point: np.ndarray) -> np.ndarray:
    """(bins,): a run of n events at `point` has this MC error over √n. Large runs near it count most."""
    distances = np.square(box.to_unit(runs.points) - box.to_unit(point)).sum(axis=1)
    weights = runs.events / (1 + distances / np.median(distances).clip(1e-12)) ** 4
    variances = runs.bins.table_on(data.bins, runs.errors) ** 2 * runs.events[:, None]
    total = weights @ np.isfinite(variances)
    return np.sqrt(weights @ np.nan_to_num(variances) / np.where(total > 0, total, 1))


@dataclass(frozen=True, eq=False)
class Score:
    """The `objective` on the `data`, for a run of `events`. Smaller runs would claim less, by their larger errors."""

    objective: Objective
    data: Observations
    events: int

    @property
    def bin_count(self) -> int:
        return int(self.objective.counted(self.data).sum())

    def expected(self, values: np.ndarray, unit_error: np.ndarray, events: float = np.inf) -> float:
        """O, from the `values` (bins,) of a run of `events`, or exact ones. `unit_error` is the error of one event.

        A run's own fluctuations add to its χ², so theirs are exchanged for those of a run of the final size.
        """
        error = unit_error / np.sqrt(self.events)
        signs = np.random.default_rng(0).choice([-1, 1], (_NOISE_DRAWS, len(self.data)))
        noise = np.square(self.objective(self.data, self.data.value + signs * error, error)).mean()
        square = self.objective(self.data, values, error) ** 2 + noise * (1 - self.events / events)
        return float(np.sqrt(np.maximum(square, 0)))

    def minimum(self, problem: Problem, unit_error: np.ndarray, near: np.ndarray, seed: int) -> Approximation:
        """Where the surrogate's O is least, with the priors. A bin counts less if the polynomial misses it `near`."""
        fit_error = problem.model.fit_error(near)
        assert fit_error is not None
        scales = np.abs(self.data.norm_factors(problem.model.values(near)))
        sigma = np.hypot(
            self.objective.sigma(self.data, scales * unit_error / np.sqrt(self.events)), scales * fit_error.misfit
        )
        counted = self.objective.counted(self.data) & np.isfinite(sigma)
        return approximate(problem.keeping(counted), seed, sigma=sigma[counted])
