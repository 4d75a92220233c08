"""`predict` against closed forms, the real YODA and the real rivet-mkhtml."""

import csv
import os
import runpy
import shutil
import subprocess
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import chi2, norm
from support import (
    LEP,
    Toy,
    cli,
    linear_problem,
    needs_data,
    needs_pythia,
    needs_rivet,
    needs_yoda,
    oracle,
    plain_monomials,
    polynomial_problem,
    problem_with,
    pythia_xmldoc,
    summary,
    yoda_text,
)

from prof_bayes.errors import InputError
from prof_bayes.formats.params import read_params
from prof_bayes.generate.cards import Card
from prof_bayes.model.result import Posterior, Result
from prof_bayes.model.space import ParameterSpace
from prof_bayes.studies.bands import bin_bands, parameter_samples
from prof_bayes.studies.inputs import load_space
from prof_bayes.studies.predict import predict
from prof_bayes.studies.storage import load_result, save_result
from prof_bayes.studies.tune import tune
from prof_bayes.studies.variations import eigentunes, filled_cards
from prof_bayes.surrogate.fitting import fit_least_squares

CENTRE = np.array([0.4, 0.5, 0.6])
COVARIANCE = 1e-4 * np.array([[4, 3, -0.5], [3, 9, 1], [-0.5, 1, 1]])
FIRST = "/ANA0/d000-x01-y01"


def gaussian(count, centre=CENTRE):
    return np.random.default_rng(1).multivariate_normal(centre, COVARIANCE, count)


def result_with(problem, samples, mode=CENTRE):
    point = problem.space.named(mode)
    return Result("nested", problem, point, posterior=Posterior(problem.space, samples, point, 1.0, len(samples)))


def as_array(variations):
    return np.array([list(variation.point.values()) for variation in variations.values()])


@pytest.fixture
def saved(tmp_path):
    save_result(result_with(linear_problem(mc_error=0.05)[0], gaussian(2000)), tmp_path / "tune")
    return tmp_path / "tune"


def test_bands_of_a_linear_model_are_gaussian_in_fitted_and_other_bins():
    problem, slopes = linear_problem(weights=np.arange(24) % 2)
    bands = predict(result_with(problem, gaussian(200_000))).bands
    mean, std = 10 + slopes @ CENTRE, np.sqrt(np.einsum("bi,ij,bj->b", slopes, COVARIANCE, slopes))
    assert (len(problem.data), len(bands.bins)) == (12, 24)
    assert bands.std == pytest.approx(std, rel=0.01)
    for key, z in {"mean": 0, "median": 0, "low68": -1, "high68": 1, "low95": -1.96, "high95": 1.96}.items():
        assert (getattr(bands, key) - mean) / std == pytest.approx(z, abs=0.025), key


@pytest.mark.parametrize("unit", [1e-50, 1, 1e50])
def test_a_skewed_bin_has_the_quantiles_of_chi_squared_in_any_unit(unit):
    problem = polynomial_problem(unit * np.array([[0.25, -1, 1]]), 1, [0], unit)  # (a - 0.5)²
    samples = 0.5 + 0.1 * norm.ppf((np.arange(100_000) + 0.5) / 100_000)[:, None]
    bands = predict(result_with(problem, samples, [0.5])).bands  # the samples are sorted, the worst order
    found = np.hstack([bands.low68, bands.median, bands.high68, bands.high95]) / (0.01 * unit)
    assert found == pytest.approx(chi2(1).ppf([0.158655, 0.5, 0.841345, 0.975]), rel=0.01)


def test_memory_does_not_grow_with_the_samples():
    result = result_with(linear_problem(bins=200)[0], gaussian(300_000))
    tracemalloc.start()
    bin_bands(result, result.posterior.samples)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.1 * 300_000 * 200 * 8


def test_norms_apply_only_where_asked():
    problem, slopes = linear_problem(bins=3000, histograms=500)
    problem = replace(problem, measured=replace(problem.measured, norm=np.full(3000, "normS")))
    result, samples = result_with(problem, gaussian(300)), gaussian(300)
    raw = (10 + samples @ slopes.T).reshape(300, 500, 6)
    scaled = raw / raw.sum(axis=2, keepdims=True) * problem.data.value.reshape(500, 6).sum(axis=1, keepdims=True)
    assert bin_bands(result, samples).median == pytest.approx(np.median(raw, axis=0).ravel())
    assert bin_bands(result, samples, normalised=True).median == pytest.approx(np.median(scaled, axis=0).ravel())


def test_without_a_posterior_the_spread_is_minuits_and_says_so():
    problem, slopes = linear_problem()
    prediction = predict(tune(problem, "none"))
    covariance = np.linalg.inv((slopes.T / problem.data.error**2) @ slopes)
    assert prediction.bands.std == pytest.approx(np.sqrt(np.diag(slopes @ covariance @ slopes.T)), rel=0.04)
    assert any("Minuit's errors" in warning for warning in prediction.warnings)


def test_with_every_parameter_fixed_there_is_only_the_point():
    result = tune(linear_problem(1, limits={"a": (0.5, 0.5)})[0])
    prediction = predict(result, bins=[f"{FIRST}#0"])
    assert parameter_samples(result).tolist() == [[0.5]]
    assert list(prediction.points) == ["mode"] and not prediction.bands.std.any()
    with pytest.raises(InputError, match="1 distinct"):
        predict(result, draw_count=1)


def test_eigentunes_add_in_quadrature_to_the_covariance():
    space, samples = linear_problem()[0].space, gaussian(5000)
    variations = eigentunes(space, samples, space.named(CENTRE), sigmas=2)
    steps = (as_array(variations) - CENTRE) / 2
    assert list(variations)[:3] == ["eigen1-up", "eigen1-down", "eigen2-up"]
    assert steps[::2] == pytest.approx(-steps[1::2])
    assert steps[::2].T @ steps[::2] == pytest.approx(np.cov(samples.T))
    assert [variation.reach for variation in variations.values()] == pytest.approx([2] * 6)


def test_eigentunes_do_not_depend_on_units_and_keep_fixed_parameters():
    found = []
    for units in (np.ones(4), np.array([1e6, 1, 1e-7, 3])):
        box = dict(zip("abcd", np.outer(units, [0, 1]), strict=True))
        space = ParameterSpace.build(box, limits={"d": (0.5 * units[3],) * 2})
        samples, centre = np.c_[gaussian(5000), np.full(5000, 0.5)] * units, np.append(CENTRE, 0.5) * units
        found.append(as_array(eigentunes(space, samples, space.named(centre))) / units)
    assert found[0].shape == (6, 4) and (found[0][:, 3] == 0.5).all()
    assert found[1] == pytest.approx(found[0])


@pytest.mark.parametrize("wall", [{"limits": {"a": (0, 0.405)}}, {"constraints": ["a < 0.405"]}])
def test_an_eigentune_beyond_a_wall_moves_to_the_likeliest_point_on_it(wall):
    samples, open_space, space = gaussian(5000), linear_problem()[0].space, linear_problem(**wall)[0].space
    target = as_array(eigentunes(open_space, samples, space.named(CENTRE)))[0]
    variations, covariance = eigentunes(space, samples, space.named(CENTRE)), np.cov(samples.T)
    conditional_mean = target + covariance[0] / covariance[0, 0] * (0.405 - target[0])
    assert as_array(variations)[0] == pytest.approx(conditional_mean, abs=1e-5)
    assert (as_array(variations)[:, 0] <= 0.405).all() and space.allowed(as_array(variations)).all()
    assert variations["eigen1-up"].moved and not variations["eigen1-down"].moved


def test_draws_are_distinct_samples_and_follow_the_seed():
    samples = gaussian(50).repeat(4, axis=0)
    result = result_with(linear_problem()[0], samples)

    def drawn(seed):
        points = predict(result, draw_count=50, seed=seed).points
        return [tuple(point.values()) for name, point in points.items() if name.startswith("draw-")]

    assert sorted(drawn(0)) == sorted(set(map(tuple, samples)))
    assert drawn(0) == drawn(0) != drawn(1)
    with pytest.raises(InputError, match="50 distinct"):
        predict(result, draw_count=51)


def test_cards_are_filled_with_each_parameter_set(saved, tmp_path):
    (tmp_path / "my.cmnd").write_text("X:a = {a}\nX:b = {b:.3f}\nX:c = {c}\nRandom:seed = {seed}\n")
    assert cli("predict", saved, "--draws", 2, "--card", tmp_path / "my.cmnd") == 0
    files = sorted((saved / "predict" / "params").iterdir())
    assert len(files) == 1 + 6 + 2
    for file in files:
        a, b, c = read_params(file).values()
        card = saved / "predict" / "cards" / f"{file.stem}.cmnd"
        assert card.read_text() == f"X:a = {a}\nX:b = {b:.3f}\nX:c = {c}\nRandom:seed = {{seed}}\n"


@needs_pythia
def test_a_pythia_card_needs_no_fields(tmp_path):
    point = {"StringZ:aLund": 0.9, "probStoUD": 0.25}
    (tmp_path / "z.cmnd").write_text("StringZ:aLund = 0.1\nStringZ:bLund = 1.5")
    (tmp_path / "filled").write_text(filled_cards([Card.read(tmp_path / "z.cmnd")], {"mode": point})["mode.cmnd"])
    settings = ("StringZ:aLund", "StringZ:bLund", "StringFlav:probStoUD")
    assert oracle("pythias_settings", pythia_xmldoc(), tmp_path / "filled", settings) == [0.9, 1.5, 0.25]
    with pytest.raises(InputError, match="no card holds"):
        filled_cards([Card("set x 1\n", tmp_path / "z.in")], {"mode": point}, "herwig")


def test_bands_hold_the_surrogates_own_error():
    """At a fixed point they are that error alone: for a straight line through n runs, σ/√n at their mean."""
    runs = Toy(bins=200, histograms=50).runs(50, 0.0)
    noise = np.full(runs.values.shape, 0.1)
    runs = replace(runs, values=np.random.default_rng(0).normal(5, noise), errors=noise)
    problem = problem_with(fit_least_squares(runs, 1), np.full(200, 5.0), 0.1)
    centre = runs.points.mean(axis=0)
    bands = bin_bands(result_with(problem, centre[None], centre), np.tile(centre, (2000, 1)))
    # The surrogate allows for having measured σ from the same runs, so it errs on the wide side.
    assert 0.97 < np.sqrt(np.mean(bands.std**2)) / (0.1 / np.sqrt(50)) < 1.2


@pytest.mark.parametrize("sampler", ["mcmc", "none"])
def test_every_parameter_set_has_the_parameters_of_an_earlier_stage(saved, sampler):
    problem = polynomial_problem([[0, 1]], 1, [0.5], 0.05, names="z")
    problem = replace(problem, space=load_space(problem.space.ranges, priors=saved))
    points = predict(tune(problem, sampler), draw_count=400).points
    assert all(set(point) == set("zabc") for point in points.values())
    drawn = np.array([point["b"] for name, point in points.items() if name.startswith("draw")])
    assert drawn.mean() == pytest.approx(CENTRE[1], abs=0.01)
    if sampler == "mcmc":
        assert drawn.std() == pytest.approx(np.sqrt(COVARIANCE[1, 1]), rel=4 / np.sqrt(2 * 400))


def test_a_bin_with_two_modes_shows_both(tmp_path, capsys):
    rng = np.random.default_rng(0)
    samples = (rng.choice([0.3, 0.7], 4000) + 0.02 * rng.normal(size=4000))[:, None]
    save_result(result_with(polynomial_problem([[1, 2, 0]], 1, [2], 0.5), samples, [0.3]), tmp_path)
    assert cli("predict", tmp_path, "--bin", FIRST) == 0
    printed = capsys.readouterr()
    row = next(line for line in printed.out.splitlines() if line.startswith(f"{FIRST}#0"))
    assert row.count(" or ") == 2 and row.endswith("2") and "several modes" in printed.err
    values = np.loadtxt(tmp_path / "predict" / "bin-samples.csv", skiprows=1)
    assert np.sort(values) == pytest.approx(np.sort(plain_monomials(samples, 2) @ [1, 2, 0]))
    assert (tmp_path / "predict" / "bin_ANA0_d000-x01-y01_0.pdf").read_bytes().startswith(b"%PDF")


@needs_yoda
def test_chi_squared_from_the_surrogate_and_from_a_real_run(saved, tmp_path, capsys):
    (problem, slopes), run = linear_problem(), tmp_path / "run"
    data, values = problem.data, problem.data.value + np.linspace(-0.3, 0.3, 24)
    run.mkdir()
    (run / "params.dat").write_text("a 0.4\nb 0.55\nc 0.6\n")
    (run / "out.yoda").write_text(yoda_text(data.bins, values, np.full(24, 0.2)))
    for flags, prediction, error in (((), 10 + slopes @ CENTRE, 0.05), (("--run", run), values, 0.2)):
        assert cli("predict", saved, *flags) == 0
        found = summary(saved / "predict", "goodness.json")
        squares = ((prediction - data.value) ** 2 / (data.error**2 + error**2)).reshape(4, 6).sum(axis=1)
        assert [entry["chi2"] for entry in found["observables"].values()] == pytest.approx(squares)
        assert found["mean_p_value"] == pytest.approx(chi2(6).sf(squares).mean())
    assert "is not at the tune: it differs in b\n" in capsys.readouterr().err


def test_an_empty_bin_of_a_real_run_has_the_error_of_one_event(saved, tmp_path):
    data = linear_problem()[0].data
    values, errors = data.value.copy(), np.sqrt(4 * data.value)  # each event adds 4
    values[5] = errors[5] = 0
    (tmp_path / "run").mkdir()
    (tmp_path / "run/params.dat").write_text("a 0.4\nb 0.5\nc 0.6\n")
    (tmp_path / "run/out.yoda").write_text(yoda_text(data.bins, values, errors))
    first = predict(load_result(saved), run=tmp_path / "run").goodness["observables"][FIRST]
    assert first["chi2"] == pytest.approx(data.value[5] ** 2 / (data.error[5] ** 2 + 4**2), rel=1e-4)


def test_a_bin_without_a_number_in_a_real_run_is_left_out_and_named(saved, tmp_path):
    data = linear_problem()[0].data
    values = data.value + 0.3
    values[2] = np.nan
    (tmp_path / "run").mkdir()
    (tmp_path / "run/params.dat").write_text("a 0.4\nb 0.5\nc 0.6\n")
    (tmp_path / "run/out.yoda").write_text(yoda_text(data.bins, values, np.full(24, 0.2)))
    prediction = predict(load_result(saved), run=tmp_path / "run")
    first = prediction.goodness["observables"][FIRST]
    assert prediction.goodness["left_out"] == [f"{FIRST}#2"] and first["bins"] == 5
    assert first["chi2"] == pytest.approx(np.sum(0.3**2 / (np.delete(data.error[:6], 2) ** 2 + 0.2**2)))
    assert [(each.kind, each.subjects[1:]) for each in prediction.warnings] == [
        ("prediction.empty_bins", (f"{FIRST}#2",))
    ]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--bin", "/ANA0/d000-x01-y1#0"], f"did you mean {FIRST}?"),
        (["--bin", f"{FIRST}#6"], f"they go from {FIRST}#0 to #5"),
        (["--bin", FIRST], "is not a bin"),
        (["--sigmas", "nan"], "positive number"),
        (["--run", "absent"], "is not a run directory"),
        (["--card", "misspelt"], "misspelt:2: no parameter is called bb"),
        (["--card", "short"], "no card has a field {c}"),
    ],
)
def test_bad_input_gives_one_error_and_no_files(saved, tmp_path, monkeypatch, capsys, flags, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "misspelt").write_text("{a}\n{bb}\n{c}\n")
    (tmp_path / "short").write_text("{a} {b}\n# {c}\n")
    assert cli("predict", saved, *flags) == 1
    assert message in capsys.readouterr().err and not (saved / "predict").exists()


def test_old_predictions_never_mix_with_new_ones(saved):
    assert cli("predict", saved, "--draws", 3) == cli("predict", saved, "--draws", 1) == 0
    assert [file.name for file in saved.glob("predict/params/draw*")] == ["draw-000.dat"]
    save_result(result_with(linear_problem()[0], gaussian(100)), saved)
    assert not (saved / "predict").exists()


@needs_yoda
def test_yoda_reads_the_bands_of_the_table(saved, tmp_path):

    assert cli("predict", saved, "-o", tmp_path / "out") == 0
    with open(tmp_path / "out" / "bands.csv") as file:
        rows = [row for row in csv.DictReader(file) if row["path"] == FIRST]
    table = {key: np.array([float(row[key]) for row in rows]) for key in list(rows[0])[1:]}
    table |= {"below": table["mean"] - table["std"], "above": table["mean"] + table["std"]}
    for name, keys in {
        "mean": "mean below above",
        "band68": "median low68 high68",
        "band95": "median low95 high95",
    }.items():
        found = oracle("yoda_band", tmp_path / "out" / f"{name}.yoda", FIRST)
        assert np.array(found) == pytest.approx(np.array([table[key] for key in ["xmin", "xmax", *keys.split()]]))


@needs_data
@needs_rivet
@pytest.mark.skipif(not shutil.which("rivet-mkhtml"), reason="rivet-mkhtml is not on the PATH")
def test_rivet_mkhtml_draws_every_bin_of_masked_and_discrete_axes(tmp_path):
    assert cli(LEP / "professor" / "ipol.dat", "-d", LEP / "ref", "--sampler", "none", "-o", tmp_path) == 0
    assert cli("predict", tmp_path) == 0
    # A masked gap, an axis of integers, one of strings, and a single point.
    paths = [f"/ALEPH_1996_I428072/{name}" for name in ("d25-x01-y01", "d18-x01-y01", "d44-x01-y02")]
    paths.append("/JADE_OPAL_2000_I513337/d09-x01-y01")
    words = ["rivet-mkhtml", "predict/band68.yoda", "-o", "plots", *(word for path in paths for word in ("-m", path))]
    # Rivet draws through any LaTeX that it finds, and a small one lacks what it needs.
    (tmp_path / "cp").symlink_to(shutil.which("cp"))
    without_latex = os.environ | {"PATH": f"{os.path.dirname(shutil.which('rivet-mkhtml'))}{os.pathsep}{tmp_path}"}
    subprocess.run(words, cwd=tmp_path, env=without_latex, check=True, capture_output=True)
    with open(tmp_path / "predict" / "bands.csv") as file:
        rows = list(csv.DictReader(file))
    for path in paths:
        assert (tmp_path / f"plots{path}.pdf").stat().st_size > 1000
        drawn = runpy.run_path(str(tmp_path / f"plots{path}__data.py"))
        (upper,) = (np.array(edge[1:]) for key, edge in drawn["band_edges"].items() if key.endswith("_up"))
        expected = [float(row["high68"]) for row in rows if row["path"] == path]
        assert upper[np.isfinite(upper)] == pytest.approx(expected, rel=1e-5)
        assert (np.isfinite(upper) == np.isfinite(next(iter(drawn["yvals"].values())))).all()
