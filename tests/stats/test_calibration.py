"""The default intervals must cover: on simulated grids, and on the LEP runs."""

from dataclasses import replace

import numpy as np
import pytest
from simulated import Grid, bend, ripple
from support import (
    DATA,
    LEP,
    Toy,
    cli,
    linear_problem,
    needs_data,
    needs_rivet,
    problem_with,
    summary,
    write_references,
    write_runs,
)

import prof_bayes as pb
from prof_bayes.formats.params import read_params
from prof_bayes.formats.runs import read_run
from prof_bayes.methods.sampling import quick_posterior
from prof_bayes.model.prior import Prior
from prof_bayes.report.text.verdict import verdict
from prof_bayes.stats.approximation import approximate
from prof_bayes.stats.run_prediction import run_prediction
from prof_bayes.surrogate.fitting import fit_least_squares
from prof_bayes.surrogate.noise import noise_shown_by

CALIBRATED = pb.ErrorModel()
TRIALS = 30
GRIDS = {
    "smooth": Grid(),
    "one histogram": Grid(histograms=1, bins=30, data_error=0.005, events=1_000_000),
    "two histograms": Grid(histograms=2, bins=15, data_error=0.01, events=300_000),
    "two peaks": Grid(features=ripple, first_truth=(0.1, 0.3), data_error=0.01),
    "a curved valley": Grid(features=bend, data_error=0.01, events=200_000),
    "a heavy event and empty tails": Grid(heavy=True, fall=12),
    "no polynomial fits": Grid(link=lambda z: 2 + np.arctan(2 * z), events=500_000),
    "each measurement twice": Grid(copies=2, events=500_000),
    "a's truth outside the box": Grid(first_truth=(-0.2, -0.05)),
    "the model is wrong by 6%": Grid(model_error=0.06),
}


def from_file_alone(runs):
    """What Professor's cubic shows of its own error."""
    surrogate = fit_least_squares(runs, 3)
    (patch,) = surrogate.patches
    return replace(
        surrogate, patches=(replace(patch, noise=noise_shown_by(patch.value, patch.low, patch.high, len(runs))),)
    )


def covered(problems):
    """The shares of 68% and 95% regions that hold a truth inside the box, their number, and the rms pull."""
    held, pulls = [], []
    for problem, truth in problems:
        posterior = quick_posterior(approximate(problem), 0)
        regions = [posterior.intervals(level) for level in (0.6827, 0.95)]
        for name, value in zip(problem.space.names, truth, strict=True):
            if value > 0:
                held.append([any(low <= value <= high for low, high in region[name]) for region in regions])
                pulls.append((posterior.mean[name] - value) / posterior.std[name])
    return *np.mean(held, axis=0), len(held), np.sqrt(np.mean(np.square(pulls)))


def covers(share68, share95, count):
    """Whether neither share is 3 binomial errors short."""
    return all(share > p - 3 * np.sqrt(p * (1 - p) / count) for share, p in ((share68, 0.6827), (share95, 0.95)))


@pytest.mark.parametrize("name", GRIDS)
def test_simulated_grids_cover_and_are_not_too_wide(name):
    *shares, pull = covered(GRIDS[name].problem(seed) for seed in range(TRIALS))
    print(f"{name}: {shares[0]:.2f}, {shares[1]:.2f}, rms pull {pull:.2f}")
    assert covers(*shares) and pull > 0.5


def test_stated_errors_fail_that_test_where_the_model_is_wrong():
    problems = (Grid(model_error=0.06, runs=24).problem(seed, from_file_alone) for seed in range(10))
    stated = ((replace(problem, errors=pb.ErrorModel(calibrated=False)), truth) for problem, truth in problems)
    assert not covers(*covered(stated)[:3])


@pytest.mark.parametrize("name", ["a heavy event and empty tails", "two peaks"])
def test_an_ipol_file_alone_covers(name):
    assert covers(*covered(GRIDS[name].problem(seed, from_file_alone) for seed in range(20))[:3])


@pytest.mark.parametrize("share", [0.0, 0.03, 0.1])
def test_the_model_error_is_learned(share):
    problem, _ = Grid(histograms=60, data_error=0.01, events=300_000, model_error=share).problem(3)
    # Student's t takes a normal scatter for 0.85 of its size; 480 bins fix it to 5%.
    assert approximate(problem).budget.model_error == pytest.approx(0.8 * share, rel=0.2)


def test_histograms_that_err_as_a_whole_widen_the_posterior_as_refits_without_each_do():
    problem, slopes = linear_problem(bins=400, histograms=50, errors=CALIBRATED)
    offsets = np.repeat(np.random.default_rng(1).normal(size=(50, 3)), 8, axis=0)
    data = replace(problem.measured, value=problem.measured.value + 0.1 * (slopes * offsets).sum(axis=1))
    problem = replace(problem, measured=data)
    sigma = approximate(problem).likelihood.whiten.sigma
    design, y = slopes / sigma[:, None], (data.value - 10) / sigma
    best = np.linalg.lstsq(design, y)[0]
    kept = [data.bins.paths != path for path in data.bins.histograms]
    shifts = np.array([np.linalg.lstsq(design[rows], y[rows])[0] - best for rows in kept])
    result = pb.tune(problem)
    # Whole refits learn their errors anew, and so move further than those that hold them.
    refits = np.array([approximate(problem.keeping(rows)).point - best for rows in kept])
    assert result.posterior.temperature == pytest.approx(np.square(refits @ design.T).sum() / 3, rel=0.08)
    assert result.posterior.temperature > 2
    reported = [list(entry["shift"].values()) for entry in result.details["observables"].values()]
    assert np.array(reported) == pytest.approx(shifts, abs=0.05 * np.abs(shifts).max())
    assert not result.posterior.calibrated and not verdict(result).supported


def test_a_range_that_the_data_push_against_is_named_unless_the_user_set_it():
    grid = Grid(first_truth=(1.15, 1.15))
    result = pb.tune(grid.problem(0)[0])
    ((name, (low, high)),) = result.posterior.budget.wider_ranges.items()
    assert (name, low) == ("a", result.problem.space.low[0]) and 1.15 < high < 1.3
    assert not verdict(result).supported and "widen" in str(verdict(result))
    limited = pb.tune(grid.problem(0, limits={"a": (0.1, 0.95)})[0])
    assert not limited.posterior.budget.wider_ranges and verdict(limited).supported
    assert limited.widths["b"] < result.widths["b"]


def test_a_hard_push_leaves_the_tune_at_the_best_point_in_the_box():
    for seed in range(25):
        found = approximate(Grid(first_truth=(1.25, 1.35), response=0.25).problem(seed)[0])
        assert found.modes[0].u == pytest.approx(found.fit.u, abs=0.01)
        assert found.best.u == pytest.approx(found.fit.u, abs=0.01)


def test_a_push_along_a_curved_valley_does_not_spoil_the_tune():
    """The allowance for the wall lets the sampled density peak up to 170 higher in χ². The tune must not follow."""
    grid = Grid(features=bend, first_truth=(1.6, 2.2), data_error=0.01, events=200_000)
    for seed in (1, 4, 5):
        problem = grid.problem(seed)[0]
        plain = approximate(problem).fit.likelihood
        tune = problem.space.to_unit(problem.space.vector(pb.tune(problem).point))
        scan = np.random.default_rng(0).random((100_000, 3)) * 1.2 - 0.1
        assert plain.log_posterior(tune[None])[0] > plain.log_posterior(scan.clip(0, 1)).max() - 2


def test_the_file_to_use_holds_the_point_under_a_prior(tmp_path, capsys):
    runs, data, errors, truth, _ = Grid(model_error=0.2, first_truth=(0.3, 0.3)).make(0)
    (tmp_path / "priors").write_text("a normal 0.2 0.002\n")
    ref = write_references(tmp_path / "ref", runs.bins, data, errors)
    assert (
        cli("tune", write_runs(tmp_path / "mc", runs), "-d", ref, "--priors", tmp_path / "priors", "-o", tmp_path) == 0
    )
    output = capsys.readouterr().out
    assert f"The tune to use is {tmp_path}/point.dat" in output and "Verdict: " in output
    written = read_params(tmp_path / "point.dat")
    assert written == pytest.approx(summary(tmp_path)["point"]) and written["a"] == pytest.approx(0.2, abs=0.002)


def test_bands_hold_the_true_prediction():
    inside = []
    for seed in range(6):
        runs, data, errors, truth, exact = Grid().make(seed)
        bands = pb.predict(pb.tune(problem_with(pb.build_surrogate(runs), data, errors, errors=CALIBRATED))).bands
        inside.append((bands.low95 <= exact(truth)[0]) & (exact(truth)[0] <= bands.high95))
    assert 0.9 < np.mean(inside) < 0.999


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
    surrogate = pb.build_surrogate(toy.runs(noise=0.5))
    space = {"priors": {"a": Prior("normal", (0.5, 0.005))}, "constraints": ["b > c"]}
    posterior = pb.tune(problem_with(surrogate, toy([0.5, 0.5, 0.5]), 0.05, errors=CALIBRATED, **space)).posterior
    assert posterior.calibrated
    flat = pb.tune(problem_with(surrogate, toy([0.5] * 3), 0.05, errors=CALIBRATED, constraints=["b > c"])).posterior
    # Precisions add. 2,000 effective samples give a width to 1.6%.
    assert posterior.std["a"] == pytest.approx((0.005**-2 + flat.std["a"] ** -2) ** -0.5, rel=0.05)
    assert (posterior.samples[:, 1] > posterior.samples[:, 2]).all()


@needs_data
def test_professors_file_alone_gives_honest_intervals_on_lep(lep_runs):
    problem = pb.load_problem(LEP / "professor/ipol.dat", LEP / "ref")
    found = pb.closure(problem, lep_runs, refit=from_file_alone, trials=20)
    assert covers(found["coverage68"], found["coverage95"], 20 * 3)  # six correlated parameters count as three
    assert found["stated"]["coverage68"] < 0.4


@needs_data
def test_closure_on_the_lep_grid(tmp_path, capsys):
    assert cli("closure", LEP / "mc", "-d", LEP / "ref", "--trials", 16, "-j", 1, "-o", tmp_path) == 0
    found = summary(tmp_path, "closure.json")
    assert covers(found["coverage68"], found["coverage95"], 16 * 3) and found["coverage68"] < 0.9
    assert not covers(found["stated"]["coverage68"], found["stated"]["coverage95"], 16 * 3)
    assert "stated 68%" in capsys.readouterr().out


@needs_data
@needs_rivet
def test_bins_that_few_runs_fill_do_not_move_the_pp_tune():
    problem = pb.load_problem(DATA / "pp" / "mc", None)
    assert len(problem.data.bins.histograms) == 94
    every, without = (approximate(each) for each in (problem, problem.keeping(~problem.model.model.sparse)))
    pulls = (every.point - without.point) / np.sqrt(np.diag(every.covariance))
    print(problem.model.model.sparse.sum(), pulls)
    assert problem.model.model.sparse.sum() > 100 and np.abs(pulls).max() < 0.3


@needs_data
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
def test_the_runs_behind_a_foreign_file_measure_its_noise():
    surrogate = pb.load_surrogate(LEP / "professor/ipol.dat", runs=LEP / "mc")
    by_histogram, by_analysis = (
        approximate(pb.load_problem(surrogate, LEP / "ref", errors=pb.ErrorModel(group_by=by)))
        for by in ("histogram", "analysis")
    )
    assert by_histogram.noise_source == "the runs"
    assert by_analysis.budget.disagreement > by_histogram.budget.disagreement
