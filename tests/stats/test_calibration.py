"""The default intervals must cover: on simulated grids, and on the LEP runs."""

from dataclasses import replace

import numpy as np
import pytest
from prof_bayes.stats.widening import widen
from scipy import stats
from support import LEP, Toy, cli, linear_problem, needs_data, needs_yoda, problem_with, summary

import prof_bayes as pb
from prof_bayes.formats.runs import read_run
from prof_bayes.model.prior import Prior
from prof_bayes.model.space import ParameterSpace
from prof_bayes.stats.approximation import approximate
from prof_bayes.stats.calibration import Calibration
from prof_bayes.stats.objective import run_prediction
from prof_bayes.studies.closure import coverage, estimates
from prof_bayes.surrogate.fitting import fit_surrogate
from prof_bayes.surrogate.noise import noise_shown_by

CALIBRATED = pb.ErrorModel()
GRIDS = {
    "one histogram": {"histograms": 1},
    "two histograms": {"histograms": 2},
    "five histograms": {},
    "uneven weights": {"weights": np.repeat(np.logspace(0, 2, 5), 4)},
    "no MC noise": {"noise": 1e-5},
    "one histogram fixes c": {"lone": True},
    "histograms disagree": {"histograms": 20, "misfit": 0.4},
}


def simulated_trial(trial, histograms=5, weights=1.0, noise=0.05, lone=False, misfit=0.0):
    toy, rng = Toy(histograms=histograms), np.random.default_rng(trial)
    if lone:
        toy.table[4:, [3, 6, 8, 9]] = 0
    truth = rng.uniform(0.25, 0.75, 3)
    data = toy(truth) + np.hypot(0.1, misfit) * rng.normal(size=20)
    surrogate = pb.build_surrogate(toy.runs(noise=noise, seed=trial), seed=trial)
    found = estimates(problem_with(surrogate, data, 0.1, weights, CALIBRATED))
    found[:, 0] -= truth
    return found


@pytest.mark.parametrize("grid", GRIDS)
def test_simulated_grids_cover(grid):
    found = coverage([simulated_trial(trial, **GRIDS[grid]) for trial in range(200)], Toy.names)
    ratios = [entry["width"] / entry["rms_error"] for entry in found["parameters"].values()]
    print(
        f"{grid}: {found['coverage68']:.2f}, {found['coverage95']:.2f}, widths up to {max(ratios):.2f} of the scatter"
    )
    assert found["coverage68"] >= 0.58
    assert found["coverage95"] >= 0.88
    assert GRIDS[grid].get("histograms", 5) < 5 or max(ratios) <= 2
    assert "misfit" not in GRIDS[grid] or found["stated"]["coverage68"] < 0.35


def test_temperature_is_that_of_refits_without_each_histogram():
    problem, slopes = linear_problem(bins=200, histograms=50, errors=CALIBRATED)
    noise = 0.5 * np.random.default_rng(1).normal(size=200)
    problem = replace(problem, measured=replace(problem.measured, value=problem.measured.value + noise))
    design, y = slopes / problem.data.error[:, None], (problem.data.value - 10) / problem.data.error
    best = np.linalg.lstsq(design, y)[0]
    kept = [problem.data.bins.paths != path for path in problem.data.bins.histograms]
    shifts = np.array([np.linalg.lstsq(design[rows], y[rows])[0] - best for rows in kept])
    result = pb.tune(problem)
    assert result.posterior.temperature == pytest.approx(np.square(shifts @ design.T).sum() / 3, rel=0.05)
    reported = [list(entry["shift"].values()) for entry in result.details["observables"].values()]
    assert np.array(reported) == pytest.approx(shifts, abs=0.05 * np.abs(shifts).max())
    assert not result.posterior.calibrated
    assert any(warning.startswith("not calibrated") for warning in result.warnings)


def test_sampling_reaches_the_covariance_that_uneven_weights_call_for():
    weights = np.repeat(np.logspace(0, 1.5, 12), 2)
    problem, slopes = linear_problem(histograms=12, weights=weights, errors=CALIBRATED, error=0.03)
    exact = replace(problem.measured, value=10 + slopes @ [0.4, 0.5, 0.6])
    estimator = np.linalg.pinv(slopes * (weights / exact.error)[:, None]) * weights
    posterior = pb.tune(replace(problem, measured=exact)).posterior
    assert posterior.samples.std(axis=0) == pytest.approx(np.linalg.norm(estimator, axis=1), rel=0.06)


def test_one_very_wide_range_changes_no_interval():
    usual, wide = (pb.tune(linear_problem(errors=CALIBRATED, limits={"a": ends})[0]) for ends in ((0, 1), (-1e6, 1e6)))
    assert wide.posterior.temperature == pytest.approx(usual.posterior.temperature, rel=1e-3)
    assert wide.posterior.std == pytest.approx(usual.posterior.std, rel=0.08)


def test_priors_and_constraints_survive_the_run_noise():
    toy = Toy()
    surrogate = fit_surrogate(toy.runs(noise=0.5), 2)
    space = {"priors": {"a": Prior("normal", (0.5, 0.005))}, "constraints": ["b > c"]}
    posterior = pb.tune(problem_with(surrogate, toy([0.5, 0.5, 0.5]), 0.05, errors=CALIBRATED, **space)).posterior
    assert posterior.calibrated
    assert posterior.std["a"] == pytest.approx(0.005, rel=0.08)
    assert (posterior.samples[:, 1] > posterior.samples[:, 2]).all()


def test_widening_keeps_a_flat_density_flat_and_a_valley_narrow():
    rng, space = np.random.default_rng(0), ParameterSpace.build({"a": (0, 1), "b": (0, 1)})
    along = Calibration(1, 0.04 * np.array([[1, 0.999], [0.999, 1]]), np.zeros(2), np.eye(2), None, 1)
    flat = widen(rng.random((20_000, 2)), along, space, rng)
    assert stats.chisquare(np.histogram2d(*flat.T, 8, [[0, 1]] * 2)[0].ravel()).pvalue > 1e-3
    valley = widen(np.tile([0.95, 0.6], (5000, 1)), along, space, rng)
    assert valley[:, 0].std() > 0.1 and (valley[:, 0] - valley[:, 1]).std() < 0.02


@needs_data
@needs_yoda
def test_an_ipol_file_alone_gives_honest_intervals(lep_runs):
    def from_file_alone(runs):
        surrogate = fit_surrogate(runs, 3, "least-squares")
        (patch,) = surrogate.patches
        noise = noise_shown_by(patch.value, patch.error, patch.low, patch.high, len(runs))
        return replace(surrogate, patches=(replace(patch, noise=noise),))

    problem = pb.load_problem(LEP / "professor/ipol.dat", LEP / "ref")
    found = pb.closure(problem, lep_runs, refit=from_file_alone)
    for part in (found, found["halves"]):
        print([round(kind[key], 2) for kind in (part, part["stated"]) for key in ("coverage68", "coverage95")])
    assert found["trials"] == 81
    assert 0.60 <= found["coverage68"] <= 0.85 and found["coverage95"] >= 0.90
    assert 0.65 <= found["halves"]["coverage68"] <= 0.92
    assert found["stated"]["coverage68"] < 0.3 and found["halves"]["stated"]["coverage68"] < 0.3


@needs_data
@needs_yoda
def test_closure_on_the_lep_grid(tmp_path, capsys):
    assert cli("closure", LEP / "mc", "-d", LEP / "ref", "-o", tmp_path) == 0
    found = summary(tmp_path, "closure.json")
    assert 0.62 <= found["coverage68"] <= 0.82 and found["coverage95"] >= 0.90
    assert min(entry["coverage68"] for entry in found["parameters"].values()) >= 0.55
    assert found["stated"]["coverage68"] < 0.4
    assert "stated 68%" in capsys.readouterr().out


@needs_data
@needs_yoda
@pytest.mark.parametrize("name", ["monash", "bayesopt-paper"])
def test_large_runs_as_data_are_found(lep_runs, name):
    surrogate, run = pb.build_surrogate(lep_runs), read_run(LEP / "points" / name)
    problem = pb.load_problem(surrogate, LEP / "points" / name, filter_errors=True)
    assert np.array_equal(problem.data.value, run_prediction(run, problem.data.bins)[0])
    posterior = pb.tune(problem).posterior
    pulls = [(posterior.mean[key] - truth) / posterior.std[key] for key, truth in run.point.items()]
    print(name, np.round(pulls, 2))
    assert np.abs(pulls).max() < 2.5


@needs_data
@needs_yoda
def test_the_runs_behind_a_foreign_file_measure_its_noise():
    surrogate = pb.load_surrogate(LEP / "professor/ipol.dat", runs=LEP / "mc")
    by_histogram, by_analysis = (
        approximate(pb.load_problem(surrogate, LEP / "ref", errors=pb.ErrorModel(group_by=by))).calibration
        for by in ("histogram", "analysis")
    )
    assert by_histogram.noise_source == "the runs"
    assert by_analysis.temperature > 1.5 * by_histogram.temperature
