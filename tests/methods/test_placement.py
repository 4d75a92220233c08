"""The cost of the runs' noise, and the runs that reduce it, against repeated grids of the toy generator."""

import numpy as np
import pytest
import toy_generator
from scipy.optimize import minimize
from support import linear_problem

from prof_bayes.methods.search.campaign import Campaign
from prof_bayes.methods.search.candidates import Candidates
from prof_bayes.methods.search.placement import PointError
from prof_bayes.methods.search.staged import placed_runs
from prof_bayes.methods.search.window import Window
from prof_bayes.model.bins import Bins
from prof_bayes.model.runs import Runs
from prof_bayes.model.spec import ErrorModel, FitOptions, TargetSpec
from prof_bayes.stats.approximation import approximate
from prof_bayes.studies.inputs import TargetFiles
from prof_bayes.surrogate.registry import fit_runs

NAMES = ("a", "b", "c")
BOX = {"a": (0.3, 1.2), "b": (1.0, 2.2), "c": (0.1, 0.7)}
LOW, HIGH = np.transpose(list(BOX.values()))
EVENTS, TRIALS = 8000, 12
EDGES = np.tile(np.arange(toy_generator.BINS), toy_generator.HISTOGRAMS)
BINS = Bins(np.repeat(toy_generator.PATHS, toy_generator.BINS), EDGES, EDGES / 10, (EDGES + 1) / 10)


def exact(point):
    return np.ravel(toy_generator.density(dict(zip(NAMES, point, strict=True))))


def run_error(point):
    return np.sqrt(exact(point) * toy_generator.BINS / EVENTS)


def peak_from(target, points, noise):
    """Under the data's errors alone. `noise` (runs, bins) is in standard deviations."""
    errors = np.array([run_error(point) for point in points])
    values = np.array([exact(point) for point in points]) + errors * noise
    runs = Runs(tuple(map(str, range(len(points)))), NAMES, points, BINS, values, errors, np.full(len(points), EVENTS))
    problem = target.for_surrogate(fit_runs(runs, FitOptions(order=2)))
    return approximate(problem, sigma=problem.data.error)


def test_the_expected_excess_is_what_repeated_grids_show_and_chosen_runs_beat_even_ones(tmp_path):
    target = TargetFiles(TargetSpec(toy_generator.write_reference(tmp_path, seed=1)), BOX)
    rng = np.random.default_rng(0)
    peaks = []
    for _ in range(TRIALS):
        points, noise = rng.uniform(LOW, HIGH, (20, 3)), rng.normal(size=(30, len(BINS)))
        peaks.append(peak_from(target, points, noise[:20]))
    data = peaks[0].likelihood.problem.data

    def chi2(point):
        return np.square((exact(point) - data.value) / data.error).sum()

    least = minimize(chi2, peaks[0].point, method="Nelder-Mead").fun
    found = np.array([chi2(peak.point) - least for peak in peaks])
    expected = np.mean([PointError(peak).excess() for peak in peaks])
    # One trial is about a χ² of three degrees of freedom, which scatters by √(2/3) of its mean.
    assert np.log(found.mean() / expected) == pytest.approx(0, abs=3 * np.sqrt(2 / 3 / TRIALS))

    candidates = rng.uniform(LOW, HIGH, (500, 3))
    chosen = PointError(peaks[-1]).best_runs(candidates[:0], candidates, 10, run_error(peaks[-1].point))
    ours, even = (PointError(peak_from(target, np.vstack([points, new]), noise)) for new in (chosen, candidates[:10]))
    assert ours.excess() < 0.75 * even.excess()


def linear_search(dimension, **space):
    """The error and the candidates after 40 runs of a linear generator that misses the data."""
    rng = np.random.default_rng(0)
    target, slopes = linear_problem(dimension, bins=120, histograms=12, error=1.0, errors=ErrorModel(), **space)
    box = target.space
    points = box.from_unit(box.draw(40, rng))
    errors = np.full((40, 120), 0.5)
    values = 10 + points @ slopes.T + errors * rng.normal(size=errors.shape)
    runs = Runs(tuple(map(str, range(40))), box.names, points, target.data.bins, values, errors, np.full(40, EVENTS))
    peak = approximate(target.for_surrogate(fit_runs(runs, FitOptions(order=1))))
    return PointError(peak), Candidates(Campaign(None, target, None, None), Window.whole(box), peak.point), errors[0]


def test_in_many_dimensions_runs_go_to_the_corners_that_measure_slopes_best():
    """A slope's variance is 1 / (runs × var x), and var x is 1/12 for even runs and at most 1/4."""
    error, candidates, run_error = linear_search(12)
    points = placed_runs(error, candidates, 30, 0, run_error, [0])
    assert points.shape == (30, 12) and points.min() >= 0 and points.max() <= 1
    assert points.var(axis=0).mean() > 2 / 12


def test_no_placed_run_breaks_a_constraint():
    error, candidates, run_error = linear_search(9, constraints=["a + b < 1.2"])
    points = placed_runs(error, candidates, 20, 5, run_error, [0])
    assert len(points) == 20 and (points[:, 0] + points[:, 1] < 1.2).all()
