"""Comparisons, on a cheap generator of known truth and once with real Professor and Pythia."""

import shlex
from dataclasses import replace

import numpy as np
import pytest
import toy_generator as toy
from scipy import stats
from support import (
    LEP,
    PROFESSOR,
    ROOT,
    Toy,
    cli,
    linear_problem,
    make_bins,
    needs_data,
    needs_professor,
    needs_pythia,
    needs_yoda,
    problem_with,
    summary,
)

import prof_bayes as pb
from prof_bayes.formats.params import write_params
from prof_bayes.generate.cards import Card
from prof_bayes.generate.registry import Recipe
from prof_bayes.stats.run_prediction import with_empty_bins_errors
from prof_bayes.studies.compare import credible_level
from prof_bayes.studies.compare_evidence import compare_models
from prof_bayes.studies.compare_scores import Prediction, Scores
from prof_bayes.surrogate.fitting import fit_least_squares

GENERATOR = ["--generator", "command", "--command", shlex.join(toy.COMMAND)]


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    work = tmp_path_factory.mktemp("compare")
    toy.write_reference(work / "ref", seed=1)
    ranges = toy.write_ranges(work / "ranges", {"a": (0.3, 0.9), "b": (1.0, 1.8), "c": (0.1, 0.5)})
    assert cli("run", *GENERATOR, "--ranges", ranges, "-n", 40, "--events", 100_000, "-o", work / "mc") == 0
    for name, shift in {"truth": 0, "twin": 0.001, "worse": 0.15}.items():
        write_params(work / f"{name}.dat", toy.TRUTH | {"a": toy.TRUTH["a"] + shift})
    return work


def pair(record, *names):
    return next(entry for entry in record["pairs"] if set(entry["tunes"]) == set(names))


@needs_yoda
def test_equal_tunes_tie_and_a_worse_one_loses(work, tmp_path):
    tunes = [word for name in ("truth", "twin", "worse") for word in ("--tune", work / f"{name}.dat")]
    flags = [work / "mc", "-d", work / "ref", "--methods", "nested", *tunes, *GENERATOR, "-o", tmp_path]
    flags += ["--tune", f"again={work / 'worse.dat'}"]
    assert cli("compare", *flags, "--events", 100_000, "--replicas", 4) == 0
    record = summary(tmp_path, "comparison.json")
    assert pair(record, "truth", "twin")["tie"] and pair(record, "truth", "twin")["difference"] != 0
    assert pair(record, "truth", "worse")["better"] == "truth"
    assert pair(record, "again", "worse")["difference"] == 0
    assert record["tunes"]["again"]["runs"] == record["tunes"]["worse"]["runs"]
    assert len(list(tmp_path.glob("runs/*/run.json"))) == 16
    assert all(set(standing["ranking"][-2:]) == {"worse", "again"} for standing in record["stability"].values())
    nested, worse = record["tunes"]["nested"], record["tunes"]["worse"]
    assert abs(nested["gap"]) < 3 * nested["objective_error"] and nested["events"] == 4_000_000
    assert nested["credible_level"] < 0.2 and worse["credible_level"] > 0.99
    assert "worse" in (tmp_path / "report.html").read_text()


def test_equal_tunes_are_told_apart_one_time_in_twenty():
    """Also when the bins move together, which their stated errors do not show."""
    data, rng = linear_problem()[0].data, np.random.default_rng(0)

    def fresh():
        values = data.value + 0.2 + 0.01 * (rng.normal(size=(3, 24)) + rng.normal(size=(3, 1)))
        return Prediction(data.bins, values, np.full((3, 24), 0.01), fresh=True)

    pairs = [Scores(pb.Objective(), data, {name: fresh() for name in "abc"}).pairs()[0] for _ in range(300)]
    assert stats.kstest([entry["p_value"] for entry in pairs], "uniform").pvalue > 0.01


@needs_yoda
@pytest.mark.parametrize("method", ["minuit,nested,mcmc", pytest.param("professor", marks=needs_professor), "bayesopt"])
def test_held_out_bins_reach_no_fit(work, tmp_path, method):
    values = np.array(toy.density(toy.TRUTH))
    records = []
    for factor in (1, 3):
        spoilt, directory = values * np.array([1, 1, 1, 1, 1, factor])[:, None], tmp_path / str(factor)
        (directory / "ref").mkdir(parents=True)
        (directory / "ref/TOY.yoda").write_text(toy.yoda_text(spoilt.tolist(), (0.02 * values).tolist(), "/REF"))
        flags = ["--methods", method, "--hold-out", "/TOY/d06", "--professor", PROFESSOR, "-o", directory]
        assert cli("compare", work / "mc", "-d", directory / "ref", *flags, *GENERATOR * (method == "bayesopt")) == 0
        records.append(summary(directory, "comparison.json"))
    for name in method.split(","):
        assert records[0]["tunes"][name]["point"] == records[1]["tunes"][name]["point"]
        assert records[0]["tunes"][name]["point"] == pytest.approx(toy.TRUTH, abs=0.03)
        assert records[0]["held_out"]["objectives"][name] < 1 < 10 < records[1]["held_out"]["objectives"][name]
    assert records[0]["rerun"] or any("nothing was re-run" in warning for warning in records[0]["warnings"])


@needs_yoda
def test_finished_tunes_and_their_differences(work, tmp_path, capsys):
    (tmp_path / "limits").write_text("c 0.2\n")
    (tmp_path / "weights").write_text("/TOY 1\n/TOY/d01 0\n/TOY/d02 3\n")
    variants = {"free": [], "fixed": ["--limits", tmp_path / "limits"], "weighted": ["-w", tmp_path / "weights"]}
    for name, flags in variants.items():
        assert cli(work / "mc", "-d", work / "ref", *flags, "-o", tmp_path / name) == 0
    text = f"foreign={tmp_path / 'weighted/results.txt'}"
    assert cli("compare", *(tmp_path / name for name in variants), "--tune", text, "-o", tmp_path / "out") == 0
    record = summary(tmp_path / "out", "comparison.json")
    assert record["inputs"]["bins"] == 50
    assert record["tunes"]["fixed"]["differences"] == ["fitted 10 more bins", "c fixed at 0.2"]
    assert record["tunes"]["weighted"]["differences"] == ["other weights"]
    assert "other weights" in record["tunes"]["foreign"]["differences"]
    assert record["evidence"]["models"]["fixed"]["log_ratio"]["T"] < -1
    assert "What changes with c fixed at 0.2" in capsys.readouterr().out


def test_the_evidence_prefers_the_true_model_also_against_poor_statistics():
    true, wrong = Toy(bins=200, histograms=50), Toy(bins=200, histograms=50)
    rng = np.random.default_rng(0)
    wrong.table[:, 0] += 0.3 * rng.normal(size=200)
    data, tunes = true([0.4, 0.5, 0.6]) + 0.02 * rng.normal(size=200), {}
    for name, model, noise in (("wrong", wrong, 0.3), ("true", true, 0.01)):
        runs = replace(model.runs(300, noise), names=tuple(f"{name} {key}" for key in "abc"))
        tunes[name] = pb.Tune.of(pb.tune(problem_with(fit_least_squares(runs, 2), data, 0.02, errors=pb.ErrorModel())))
    record = pb.compare(tunes)
    assert tunes["wrong"].result.minuit.gof < 1.5 * tunes["true"].result.minuit.gof  # by its own errors, it fits
    assert record["evidence"]["preferred"] == "true"
    assert max(record["evidence"]["models"]["wrong"]["log_ratio"].values()) < -10
    assert record["tunes"]["true"]["objective"] < record["tunes"]["wrong"]["objective"]


def test_searches_are_compared_by_evidence_if_their_parameters_differ():
    def searched(names):
        problem = linear_problem(names=names, mc_error=0.02)[0]
        return pb.Tune.of(replace(pb.tune(problem), method="bayesopt", minuit=None))

    first = searched("abc")
    assert "evidence" not in pb.compare({"first": first, "again": searched("abc")})
    models = pb.compare({"first": first, "renamed": searched("xyz")})["evidence"]["models"]
    assert list(models) == ["first", "renamed"]
    assert models["first"]["log_z"]["T"] == pytest.approx(models["renamed"]["log_z"]["T"], abs=0.1)


def test_searches_of_the_same_parameters_are_compared_by_evidence_if_their_generators_differ():
    def searched(kind, text, analysis, seed):
        problem = linear_problem(mc_error=0.02, seed=seed)[0]
        tune = pb.Tune.of(replace(pb.tune(problem), method="bayesopt", minuit=None))
        return replace(tune, recipe=Recipe(kind, (Card(text, analyses=(analysis,)),), problem.space.names))

    tunes = {
        "first": searched("pythia8", "PartonLevel:FSR = on\n", "A", 0),
        "again": searched("pythia8", "# once more\nPartonLevel:FSR = on\n\n", "B", 1),
        "other card": searched("pythia8", "PartonLevel:FSR = off\n", "A", 2),
        "other kind": searched("sherpa", "PartonLevel:FSR = on\n", "A", 3),
    }
    assert list(pb.compare(tunes)["evidence"]["models"]) == ["first", "other card", "other kind"]


def test_an_empty_bin_of_a_fresh_run_has_the_error_of_one_event():
    bins = make_bins(12, 3)
    counts = np.array([0, 9, 4, 0, 16, 0, 0, 1, 0, 0, 0, 0])
    sizes = np.array([2, 2, 3, 3, 5, 5, 7, 7, 1, 1, 1, 1])
    errors = with_empty_bins_errors(bins, sizes * counts, sizes * np.sqrt(counts))
    # The last histogram is one that the run does not fill at all.
    assert errors == pytest.approx([2, 6, 6, 3, 20, 5, 7, 7, 0, 0, 0, 0])


def two_grids(seed, shift):
    """Two models that differ by `shift` in each bin, each from its own noisy runs, and data that both miss."""
    rng = np.random.default_rng(seed)
    first, second = Toy(bins=200, histograms=50), Toy(bins=200, histograms=50)
    second.table[:, 0] += shift * rng.normal(size=200)
    data = first([0.4, 0.5, 0.6]) + 0.02 * rng.normal(size=200)
    models = {}
    for name, model in (("first", first), ("second", second)):
        runs = model.runs(60, 0.0)
        noise = np.full(runs.values.shape, 0.1)
        runs = replace(runs, values=runs.values + rng.normal(0, noise), errors=noise)
        models[name] = problem_with(fit_least_squares(runs, 2), data, 0.02, errors=pb.ErrorModel())
    return compare_models(models, models["first"], seed)


def test_a_model_is_not_excused_by_the_model_error_that_it_learns():
    evidence = two_grids(0, shift=0.5)
    first, second = evidence["models"].values()
    # The priors are alike, so the common χ² nearly gives the ratio.
    assert second["log_ratio"]["T"] == pytest.approx(
        (first["chi2"] - second["chi2"]) / 2 / evidence["temperature"], abs=1
    )
    assert first["model_error"] < 0.2 * second["model_error"]
    assert evidence["preferred"] == "first" and second["log_ratio"]["T"] < -4 * second["log_ratio_error"]["T"]


def test_the_error_of_an_evidence_ratio_covers_the_noise_of_two_grids_of_one_model():
    """The sampler's error alone does not."""
    losers = [min(two_grids(seed, 0)["models"].values(), key=lambda m: m["log_ratio"]["T"]) for seed in range(4)]
    ratios = np.array([model["log_ratio"]["T"] for model in losers])
    whole = np.array([model["log_ratio_error"]["T"] for model in losers])
    sampler = np.sqrt(2) * np.array([model["log_z_error"]["T"] for model in losers])
    assert np.square(ratios / whole).sum() < stats.chi2(4).isf(0.001) < np.square(ratios / sampler).sum()


def test_credible_levels_of_a_gaussian():
    posterior = pb.tune(linear_problem()[0], "mcmc").posterior
    for radius in (0.8, 1.9, 2.8):
        point = posterior.samples.mean(axis=0) + np.linalg.cholesky(posterior.covariance) @ [0, radius, 0]
        assert credible_level(posterior, posterior.space.named(point)) == pytest.approx(
            stats.chi2.cdf(radius**2, 3), abs=0.08
        )


@needs_data
@needs_professor
@needs_pythia
def test_all_five_methods_with_real_professor_and_pythia(tmp_path):
    (tmp_path / "limits").write_text("probStoUD 0.21\nprobQQtoQ 0.08\npTmin 1.4\nbLund 1.1\n")
    generator = ["--generator", "pythia8", "--card", ROOT / "share/cards/pythia-lep.cmnd", "-a", "ALEPH_1996_I428072"]
    sizes = ["--events", 3000, "--replicas", 2, "--budget", 70_000]
    problem = [LEP / "mc", "-d", LEP / "ref", "-w", "aleph-bayesopt", "--limits", tmp_path / "limits"]
    methods = ["--methods", "professor,minuit,nested,mcmc,bayesopt", "--professor", PROFESSOR]
    assert cli("compare", *problem, *methods, *generator, *sizes, "-o", tmp_path / "out") == 0
    tunes = summary(tmp_path / "out", "comparison.json")["tunes"]
    assert list(tunes) == methods[1].split(",")
    for tune in tunes.values():
        assert tune["point"]["alphaSvalue"] == pytest.approx(0.138, abs=0.006) and tune["point"]["pTmin"] == 1.4
        assert 1 < tune["objective"] < 4 and 0 < tune["objective_error"] < 1
