"""Histograms that the generator misses: their scale factors, and how far they can move the tune."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from support import linear_problem, polynomial_problem

import prof_bayes as pb
from prof_bayes.report.text.health import trust_findings
from prof_bayes.stats.approximation import approximate

HISTOGRAMS, BINS = 30, 8
TRUTH = np.linspace(0.4, 0.6, 3)


def with_missed_histograms(offset, missed=1, seed=0):
    """The first histograms' data are those of another point, whose first parameter is `offset` higher."""
    problem, slopes = linear_problem(bins=HISTOGRAMS * BINS, histograms=HISTOGRAMS, seed=seed, errors=pb.ErrorModel())
    shift = offset * slopes[:, 0] * (np.arange(len(slopes)) < missed * BINS)
    return replace(problem, measured=replace(problem.measured, value=problem.measured.value + shift)), slopes


@pytest.mark.parametrize("seed", range(5))
def test_the_tune_is_the_minimum_of_hubers_cost(seed):
    problem, slopes = with_missed_histograms(1.0, missed=3, seed=seed)
    allowed = 20 + 3 * np.sqrt(2 * 20)  # they have fewer than 20 bins

    def chi2(point):
        pulls = (10 + slopes @ point - problem.data.value) / problem.data.error
        return np.square(pulls).reshape(HISTOGRAMS, BINS).sum(axis=1)

    def cost(point):
        return np.where(chi2(point) < allowed, chi2(point), 2 * np.sqrt(allowed * chi2(point)) - allowed).sum()

    best = minimize(cost, TRUTH, method="Nelder-Mead", options={"xatol": 1e-6}).x
    found = approximate(problem)
    assert found.point == pytest.approx(best, abs=1e-3)
    factors = [found.budget.scale_factors.get(path, 1) for path in problem.data.bins.histograms]
    assert factors == pytest.approx(np.maximum(chi2(best) / allowed, 1) ** 0.25, rel=0.01)


def test_a_histogram_pulls_no_harder_for_being_missed_ten_times_further():
    def moved(offset, **errors):
        points = [
            approximate(replace(with_missed_histograms(each)[0], errors=pb.ErrorModel(**errors))).point
            for each in (0, offset)
        ]
        return points[1][0] - points[0][0]

    assert moved(10) == pytest.approx(moved(1), rel=0.15)
    assert moved(10, calibrated=False) > 20 * moved(10) > 0


def test_one_number_that_measures_a_parameter_is_not_outvoted_by_a_spectrum_that_barely_feels_it():
    number = np.arange(400) < 200  # of which only the first is kept
    slopes = np.where(number, 1.0, 0.02)
    # The number asks for 0.3. Each of the spectrum's 200 bins is 1σ high, as if the parameter were 1.3.
    data = 10 + slopes * np.where(number, 0.3, 1.3)
    problem = polynomial_problem(np.c_[np.full(400, 10), slopes], 1, data, 0.02, 2, errors=pb.ErrorModel())
    found = approximate(problem.keeping(~number | (np.arange(400) == 0)))
    assert found.point[0] == pytest.approx(np.average([0.3, 1.3], weights=[1, 200 * 0.02**2]), abs=1e-3)


def test_intervals_hold_where_every_histogram_wants_another_point():
    pulls = []
    for seed in range(100):
        problem, slopes = linear_problem(1, 40 * BINS, 40, seed, error=0.002, errors=pb.ErrorModel())
        # Errors of one size in each histogram, which S can take up whole, and κ cannot.
        sizes = np.random.default_rng([seed, 1]).choice([0.001, 0.03], 40, p=[0.6, 0.4])
        offsets = np.repeat(np.random.default_rng([seed, 2]).normal(size=40) * sizes, BINS)
        data = replace(problem.measured, value=problem.measured.value + offsets * slopes[:, 0])
        found = approximate(replace(problem, measured=data))
        pulls.append((found.point[0] - 0.4) / np.sqrt(found.covariance[0, 0]))
    assert 0.8 < np.sqrt(np.mean(np.square(pulls))) < 1.1


def test_errors_that_explain_the_residuals_are_left_as_they_are():
    factors = [approximate(with_missed_histograms(0, seed=seed)[0]).budget.scale_factors for seed in range(20)]
    enlarged = [factor for found in factors for factor in found.values()]
    assert len(enlarged) < 0.02 * 20 * HISTOGRAMS and max(enlarged, default=1) < 1.15


def test_a_heavy_weight_is_not_taken_for_a_miss():
    problem = with_missed_histograms(0)[0]
    weight = np.where(np.arange(len(problem.data)) < BINS, 10.0, 1.0)
    weighted = replace(problem, measured=replace(problem.measured, weight=weight))
    assert next(iter(problem.data.bins.histograms)) not in approximate(weighted).budget.scale_factors


def test_the_result_names_them_also_once_stored(tmp_path):
    problem = with_missed_histograms(3)[0]
    worst = next(iter(problem.data.bins.histograms))
    pb.save_result(pb.tune(problem), tmp_path)
    result = pb.load_result(tmp_path)
    factor = result.posterior.budget.scale_factors[worst]
    assert factor > 3 and f"by up to {factor:.1f} times ({worst})" in trust_findings(result, result.details)[1].text
    assert "methods.minuit_far_from_mode" not in [warning.kind for warning in result.warnings]
