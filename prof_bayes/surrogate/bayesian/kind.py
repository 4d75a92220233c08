"""From runs to a validated Bayesian surrogate."""

from dataclasses import replace

import numpy as np

from prof_bayes.errors import InputError
from prof_bayes.formats.coefficients import coefficient_count
from prof_bayes.model.fit_error import unit_columns
from prof_bayes.model.runs import Runs
from prof_bayes.model.spec import FitOptions
from prof_bayes.surrogate.bayesian.fit import default_order, fit_bins
from prof_bayes.surrogate.bayesian.measurements import Measurements
from prof_bayes.surrogate.bayesian.surrogate import BayesianSurrogate, Model
from prof_bayes.surrogate.fitting import check_design, determined_design, filtered, fit_errors, unit_points
from prof_bayes.surrogate.polynomial import Response
from prof_bayes.surrogate.polynomial_surrogate import Patch, PolynomialSurrogate
from prof_bayes.surrogate.registry import SurrogateKind
from prof_bayes.surrogate.regression import Design
from prof_bayes.surrogate.validation import validate

FEWEST_VALUES = 3
MAX_TERMS = 2000
# The ipol file's order, unless one is asked for.
_IPOL_ORDER = 3
# More rows than this measure the correlation between bins no better than is needed.
_MOST_PATTERN_ROWS = 400
_POINTS_PER_TERM = 4


def fit_bayesian(runs: Runs, options: FitOptions, seed: int = 0) -> BayesianSurrogate:
    """It takes as few runs as a linear fit, and nothing in it is random."""
    runs = filtered(runs, options.median_filter)
    dimension = len(runs.names)
    order = options.order
    if order is None:
        order = max(default_order(dimension), options.min_order)
        order = order if options.max_order is None else min(order, options.max_order)
    if order < 1 or coefficient_count(dimension, order, bins=len(runs.bins)) > MAX_TERMS:
        raise InputError(
            f"order {order} in {dimension} parameters: this fit takes order 1 or more, and {MAX_TERMS} terms at most"
        )
    check_design(runs, 1)
    u = unit_points(runs)
    determined_design(u, 1)
    enough = np.isfinite(runs.values).sum(axis=0) >= min(FEWEST_VALUES, len(runs))
    if not enough.any():
        raise InputError(f"no bin has numbers in {FEWEST_VALUES} runs or more")
    runs = runs.select_bins(enough, "NaN in too many runs")

    histogram = runs.bins.per_bin(np.arange(len(runs.bins.histograms)))
    measured = Measurements(runs.values, runs.errors, histogram)
    fit = fit_bins(u, measured, order)
    low, high = runs.points.min(axis=0), runs.points.max(axis=0)
    rows = np.unique(np.linspace(0, len(runs) - 1, _MOST_PATTERN_ROWS).astype(int))
    by_place = np.lexsort(runs.points.T[np.argsort(runs.names)])
    model = Model(
        response=Response(low, high - low, fit.coefficients),
        uncertainty=fit.uncertainty,
        logarithmic=fit.logarithmic,
        sparse=measured.sparse,
        floor=measured.sparse * measured.one_event,
        pattern=unit_columns(np.nan_to_num(fit.pulls[by_place[rows]])).astype(np.float32),
    )
    ipol_order = options.order or min(order, _IPOL_ORDER)
    errors = fit_errors(runs, u, options.errors, ipol_order if options.error_order is None else options.error_order)
    patch = Patch(low, high, nearest_polynomial(model, ipol_order), Response(low, high - low, errors))
    outliers = [f"{runs.run_names[run]}: {runs.bins.labels[row]}" for run, row in np.argwhere(fit.rejected)]
    surrogate = BayesianSurrogate(
        runs.names,
        runs.bins,
        model,
        PolynomialSurrogate(runs.names, runs.bins, (patch,)),
        events=runs.total_events,
        left_out=runs.left_out | ({"value that its error cannot explain": outliers} if outliers else {}),
    )
    scatter = np.sqrt(fit.uncertainty.noise) * model.slopes(runs.points).mean(axis=0)
    return replace(surrogate, validation=validate(surrogate, runs, "shrunk", order, fit.misses, scatter))


def nearest_polynomial(model: Model, order: int) -> Response:
    """The polynomial of that order that is nearest to the model's values over the box, in least squares."""
    response = model.response
    dimension = len(response.origin)
    count = _POINTS_PER_TERM * response.numerator.shape[1] + 200
    u = np.random.default_rng(0).random((count, dimension))
    table = Design(u, order).coefficients(model.values(response.origin + u * response.scale))
    return replace(response, numerator=table)


BAYESIAN = SurrogateKind(fit_bayesian, BayesianSurrogate.load)
