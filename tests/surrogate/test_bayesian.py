"""The default surrogate, against responses that are known."""

from dataclasses import replace

import numpy as np
import pytest
from simulated import Grid
from support import DATA, LEP, Toy, cli, needs_data, needs_module, summary, write_references, write_runs

import prof_bayes as pb
from prof_bayes.surrogate.bayesian.design import Design, Spectrum

INSIDE = np.random.default_rng(0).uniform(0.05, 0.95, (100, 12))
GRIDS = {
    "smooth": Grid(),
    "a heavy event": Grid(heavy=True),
    "steep": Grid(response=0.9),
    "nearly empty tails": Grid(fall=11),
    "more terms than runs": Grid(parameters=10, runs=40, response=0.1),
}


@pytest.mark.parametrize("runs", [9, 40])
def test_the_posterior_is_that_of_the_textbook_formula(runs):
    rng = np.random.default_rng(runs)
    weights = rng.uniform(0.5, 1.5, runs)
    design = Design(rng.random((runs, 3)), weights / weights.mean(), 3)
    root = np.tril(rng.normal(size=(19, 19))) / 3
    spectrum = Spectrum(design, root)
    values, own = rng.normal(size=(runs, 1)), rng.uniform(0.1, 3, (runs, 1))
    terms, signal = design.terms(INSIDE[:5, :3]), np.array([0.7])

    def textbook(weights):
        columns, rows = np.c_[np.ones(runs), design.at_runs @ root], np.c_[np.ones(5), terms @ root]
        covariance = np.linalg.inv(columns.T * weights @ columns + np.diag([0, *[1 / 0.7] * 19]))
        return rows @ covariance @ columns.T @ (weights * values[:, 0]), np.diag(rows @ covariance @ rows.T)

    assert spectrum.variance(terms, signal)[:, 0] == pytest.approx(textbook(design.weights)[1])
    found = spectrum.solve_uneven(values, own, signal)[:, 0]
    assert found[0] + terms @ spectrum.directions @ found[1:] == pytest.approx(textbook(own[:, 0])[0])
    assert spectrum.variance_uneven(terms, own, signal)[:, 0] == pytest.approx(textbook(own[:, 0])[1])


@pytest.mark.parametrize("name", GRIDS)
def test_errors_mean_what_they_say(name):
    pulls, plain_pulls = [], []
    for seed in range(4):
        runs, *_, truth = GRIDS[name].make(seed)
        surrogate, points = pb.build_surrogate(runs), INSIDE[:, : len(runs.names)]
        misses = surrogate.values(points) - truth(points)
        pulls.append(misses / surrogate.errors(points))
        plain_pulls.append(misses / np.maximum(surrogate.for_professor.errors(points), 1e-12))
    # The errors leave out what the bins' combinations gain, so they may be somewhat large, but never small.
    assert 0.55 < np.std(pulls) < 1.1 and np.mean(np.abs(pulls) < 2) > 0.93
    assert name != "smooth" or np.std(plain_pulls) < 0.4  # a run's own error would not pass for the fit's


def test_a_heavy_event_costs_nothing():
    misses = []
    for grid in (Grid(), Grid(heavy=True)):
        runs, *_, truth = grid.make(5)
        surrogate = pb.build_surrogate(runs)
        misses.append(np.std(surrogate.values(INSIDE[:, :3]) / truth(INSIDE[:, :3])))
        assert not surrogate.left_out
    plain = pb.build_surrogate(runs, pb.FitOptions(2, "least-squares"))
    assert misses[1] < 1.1 * misses[0] < 0.1 * np.std(plain.values(INSIDE[:, :3]) / truth(INSIDE[:, :3]))


def test_a_value_that_its_error_cannot_explain_is_left_out_and_listed():
    runs, *_, truth = Grid().make(1)
    runs.values[7, 3] *= 4
    runs.errors[7, 3] *= 2
    surrogate = pb.build_surrogate(runs)
    assert surrogate.left_out == {"value that its error cannot explain": [f"0007: {runs.bins.labels[3]}"]}
    point = runs.points[7]
    assert abs(surrogate.values(point) - truth(point)[0])[3] < 3 * surrogate.errors(point)[3]


def test_the_bins_shrinkage_does_not_add_up(monkeypatch):
    grid = Grid(histograms=30, features=np.tanh)
    point = np.array([0.65, 0.5, 0.5])

    def pull_along_the_response():
        pulls = []
        for seed in range(12):
            runs, *_, truth = grid.make(seed)
            surrogate = pb.build_surrogate(runs)
            errors = surrogate.errors(point)
            response = (truth(point + [1e-4, 0, 0]) - truth(point))[0] / errors
            pulls.append((surrogate.values(point) - truth(point)[0]) / errors @ response / np.linalg.norm(response))
        return abs(np.mean(pulls))

    corrected = pull_along_the_response()
    monkeypatch.setattr("prof_bayes.surrogate.bayesian.fit.shared_curves", lambda *_: 0)
    assert corrected < 0.75 * pull_along_the_response()


def test_logarithms_are_taken_where_they_help():
    assert pb.build_surrogate(Grid(response=0.6).make(0)[0]).model.logarithmic.all()
    assert not pb.build_surrogate(Toy().runs(noise=1e-4), pb.FitOptions(2)).model.logarithmic.any()


def test_exact_runs_are_reproduced():
    toy, points = Toy(), INSIDE[:, :3]
    surrogate = pb.build_surrogate(toy.runs(noise=0))
    for kind in (surrogate, surrogate.for_professor):
        assert kind.values(points) == pytest.approx(toy(points), rel=1e-5)


def test_large_runs_count_for_more_and_absent_ones_for_nothing():
    toy, points = Toy(), INSIDE[:, :3]
    small, large = toy.runs(noise=1.0), toy.runs(noise=0.01)
    odd = np.arange(40)[:, None] % 2 == 1
    mixed = replace(
        small, **{key: np.where(odd, getattr(small, key), getattr(large, key)) for key in ("values", "errors")}
    )
    assert np.std(pb.build_surrogate(mixed).values(points) - toy(points)) < 0.03
    large.values[::2, :4] = large.errors[::2, :4] = np.nan
    surrogate = pb.build_surrogate(large)
    assert np.std((surrogate.values(points) - toy(points))[:, :4]) < 0.03
    assert surrogate.errors(points)[:, :4].mean() > 1.2 * surrogate.errors(points)[:, 4:].mean()


def test_a_grid_split_in_two_gives_the_whole_grids_posterior(tmp_path):
    runs, data, errors, *_ = Grid().make(2)
    ref = write_references(tmp_path / "ref", runs.bins, data, errors)
    low = runs.points[:, 0] < 0.4
    parts = {"all": runs, "one": runs.select(low), "two": runs.select(~low)}
    whole, one, two = (write_runs(tmp_path / name, part) for name, part in parts.items())
    assert cli("ipol", one, two, tmp_path / "ipol.dat") == 0
    found = {}
    for name, sources in {
        "whole": [whole],
        "split": [one, two],
        "file": [tmp_path / "ipol.dat"],
        "part": [two],
    }.items():
        assert cli("tune", *sources, "-d", ref, "-o", tmp_path / name / "out") == 0
        found[name] = summary(tmp_path / name / "out")
    for name in ("split", "file"):
        assert found[name]["point"] == pytest.approx(found["whole"]["point"], abs=1e-5)
        assert found[name]["posterior"]["std"] == pytest.approx(found["whole"]["posterior"]["std"], rel=0.07)
    assert found["part"]["point"] != pytest.approx(found["whole"]["point"], abs=1e-5)


def test_older_runs_are_filled_with_a_parameter_that_they_lack(tmp_path, capsys):
    toy = Toy()
    new, old = toy.runs(20), toy.runs(20, seed=1)
    old = replace(old, values=old.values - toy(old.points) + toy(np.c_[old.points[:, :2], np.full(20, 0.3)]))
    sources = (
        write_runs(tmp_path / "new", new),
        write_runs(tmp_path / "old", replace(old, names=("a", "b"), points=old.points[:, :2])),
    )
    flags = "-d", write_references(tmp_path / "ref", toy.bins, toy([0.4, 0.5, 0.6]), 0.1), "-o", tmp_path / "out"
    assert cli("tune", *sources, *flags) == 1 and "--fill c=VALUE" in capsys.readouterr().err
    assert cli("tune", *sources, *flags, "--fill", "c=0.3") == 0
    result = pb.load_result(tmp_path / "out")
    assert result.problem.surrogate.validation["runs"] == 40
    assert all(
        abs(result.point[n] - value) < 3 * result.widths[n] for n, value in zip("abc", (0.4, 0.5, 0.6), strict=True)
    )


def squared_misses(surrogate, runs):
    """Left-out runs' squared residuals over their squared errors, as a mean over the bins that have errors."""
    rows = runs.bins.rows_of(surrogate.bins)
    noise = np.square(runs.errors[:, rows]).mean(axis=0)
    squares = np.square(surrogate.values(runs.points) - runs.values[:, rows]).mean(axis=0)
    return np.mean(squares[noise > 0] / noise[noise > 0])


@needs_data
@needs_module("h5py")
@pytest.mark.parametrize(("count", "most"), [(96, 1.40), (192, 1.24)])
def test_twenty_parameters_from_few_runs(count, most):
    runs = pb.load_runs(DATA / "lep20" / "runs.h5")
    number = np.arange(len(runs))
    found = squared_misses(pb.build_surrogate(runs.select(number < count)), runs.select(number >= 256))
    print(count, found)
    assert 1 < found <= most


@needs_data
def test_better_than_professors_cubic_on_lep(lep_runs):
    unseen = np.arange(len(lep_runs)) % 6 == 0
    ours, cubic = (
        squared_misses(pb.build_surrogate(lep_runs.select(~unseen), options), lep_runs.select(unseen))
        for options in (None, pb.FitOptions(3, "least-squares"))
    )
    print(ours, cubic)
    assert ours - 1 < 0.25 * (cubic - 1)
    assert pb.load_surrogate(LEP / "mc").events == 168 * 30_000
