"""The step that both samplers end with."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from prof_bayes.model.notice import Notice
from prof_bayes.model.result import Posterior, Result
from prof_bayes.stats.approximation import Approximation
from prof_bayes.stats.diagnostics import posterior_warnings
from prof_bayes.stats.widening import widen


def sampled_result(
    method: str, approximation: Approximation, u: np.ndarray, seed: int, notes: Sequence[Notice], **found: Any
) -> Result:
    """From samples of the tempered posterior in the unit cube. `found` are further fields of the Posterior."""
    problem, calibration = approximation.likelihood.problem, approximation.calibration
    space = problem.space
    samples = space.from_unit(widen(u, calibration, space, np.random.default_rng([seed, 2])))
    posterior = Posterior(
        space,
        np.clip(samples, space.low, space.high),
        space.named(approximation.point),
        calibration.temperature,
        calibrated=calibration.noise_source is not None,
        noise_source=calibration.noise_source,
        **found,
    )
    warnings = [*notes, *posterior_warnings(problem, posterior)]
    if problem.errors.calibrated and len(problem.data.bins.histograms) > 1:
        for name, path in approximation.fit.sole_sources().items():
            warnings.append(Notice("posterior.sole_source", name, path))
    return Result(method, problem, posterior.mode, seed, posterior=posterior, warnings=tuple(warnings))
