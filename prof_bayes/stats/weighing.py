"""Each bin's σ in the calibrated likelihood: the data's error, the surrogate's and the model's."""

from dataclasses import dataclass

import numpy as np

from prof_bayes.model.fit_error import FitError
from prof_bayes.model.problem import Problem
from prof_bayes.stats.covariance import Covariance, total_error
from prof_bayes.stats.likelihood import Likelihood, Residuals, not_a_number
from prof_bayes.stats.linearisation import Linearisation
from prof_bayes.stats.model_error import learn_model_error
from prof_bayes.stats.scale_factors import scale_factors

# Data this many errors above zero have a logarithm.
_CLEARLY_POSITIVE = 3
# A bin that few runs fill gets an error of this many times its value, and so has no say.
_NO_SAY = 10


@dataclass(frozen=True, eq=False)
class Weighing:
    """The errors as they are at one point, where they are then held: moving ones would reward a poor surrogate.

    `scaled_share` (bins,) is the part of each variance that holds one of the `scale_factors`, which are by histogram.
    `fit_size` (bins,) is the surrogate's error in the residuals, and `scales` what multiplied its own
    figures to give that. `fit_error` is None if the surrogate knows nothing of its error.
    """

    likelihood: Likelihood
    model_error: float
    scale_factors: dict[str, float]
    scaled_share: np.ndarray
    fit_error: FitError | None
    fit_size: np.ndarray
    scales: np.ndarray


def log_mean_ratio(ratio: np.ndarray) -> np.ndarray:
    """(r − 1) / ln r: the logarithmic mean of two numbers whose ratio is r, over the second."""
    logs = np.log(ratio)
    return np.divide(np.expm1(logs), logs, out=np.ones_like(logs), where=np.abs(logs) > 1e-9)


def weigh(problem: Problem, u: np.ndarray, *, learn: bool = True, run_noise: float = 0.0) -> Weighing:
    """At `u` in the unit cube. With `learn`, the scale factors and the model error come from the residuals there.

    A bin whose logarithm was fitted is compared with the data as a logarithm: its residual is L·ln(f/d), where
    L is the logarithmic mean of f and d at `u`. That equals f − d there, and is a polynomial everywhere.
    Where the data are themselves a run, `run_noise` is its variance over a usual run's.
    """
    data, errors = problem.data, problem.errors
    point = problem.space.from_unit(u)
    fit_error = problem.model.fit_error(point)
    values = problem.values(point)
    sizes = np.sqrt((data.value**2 + values**2) / 2)
    scales = np.abs(data.norm_factors(problem.model.values(point))) * np.ones(len(data))
    compared = problem
    if fit_error is None:
        fit_size = np.zeros(len(data))
        variances = total_error(data, problem.mc_errors(point), errors) ** 2
    else:
        own_noise = np.sqrt(run_noise) * fit_error.run_size
        positive = (data.value > _CLEARLY_POSITIVE * np.hypot(data.error, own_noise * scales)) & (values > 0)
        as_logarithms = fit_error.logarithmic & positive & ~fit_error.sparse
        stretch = log_mean_ratio(np.divide(data.value, values, out=np.ones(len(data)), where=as_logarithms))
        compared = problem.with_model(problem.model.straightened(point, stretch))
        fit_size = np.hypot(fit_error.size * stretch, own_noise) * scales
        scales = scales * stretch
        variances = total_error(data, fit_size, errors) ** 2 + np.square(_NO_SAY * sizes * fit_error.sparse)
    if not (variances > 0).all():
        raise not_a_number(problem, point, ~(variances > 0))

    def likelihood(variances: np.ndarray) -> Likelihood:
        covariance = Covariance.of(data, np.sqrt(variances), errors)
        return Likelihood(problem, covariance, Residuals(compared, covariance.whiten))

    if not learn:
        return Weighing(likelihood(variances), 0.0, {}, np.zeros(len(data)), fit_error, fit_size, scales)
    # What the parameters could still absorb is no fault of the model, also where a bound or a prior holds them.
    plain = Linearisation(likelihood(variances), u)
    factors, residuals = scale_factors(plain)
    variances = variances * data.bins.per_bin(factors) ** 2
    model_error = learn_model_error(plain.likelihood.whiten.colour(residuals), variances, sizes)
    enlarged = {path: float(factor) for path, factor in zip(data.bins.histograms, factors, strict=True) if factor > 1}
    final = likelihood(variances + np.square(model_error * sizes)) if enlarged or model_error else plain.likelihood
    scaled_share = data.bins.per_bin(factors > 1) * variances / final.whiten.sigma**2
    return Weighing(final, model_error, enlarged, scaled_share, fit_error, fit_size, scales)
