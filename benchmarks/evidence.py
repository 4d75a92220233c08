"""A reference value of a result's evidence, from code that shares nothing with the samplers."""

from pathlib import Path

import numpy as np
from scipy.stats import multivariate_t

from prof_bayes.stats.approximation import approximate
from prof_bayes.studies.storage import load_result

BATCH = 50_000


def reference_log_z(directory: Path, draws: int) -> tuple[float, float]:
    """ln Z and its error, for a uniform prior, by plain importance sampling from one heavy-tailed distribution.

    The result's samples only place that distribution. The estimate is unbiased wherever it lies.
    """
    result = load_result(directory)
    likelihood = approximate(result.problem, result.seed).likelihood
    u = result.problem.space.to_unit(result.posterior.samples)
    cover = multivariate_t(u.mean(axis=0), np.cov(u.T), df=12, seed=0)
    batches = (cover.rvs(BATCH) for _ in range(draws // BATCH))
    log_weights = np.concatenate([likelihood.log_shape(points) - cover.logpdf(points) for points in batches])
    weights = np.exp(log_weights - log_weights.max())
    log_z = np.log(weights.mean()) + log_weights.max() + likelihood.log_norm
    return float(log_z), float(weights.std() / weights.mean() / np.sqrt(len(weights)))
