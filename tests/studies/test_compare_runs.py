"""The fresh runs of a comparison: their names, their generators, and data that only they predict."""

import gzip
import json

import numpy as np
import pytest
import toy_generator as toy
from support import cli, summary

import prof_bayes as pb
from prof_bayes.formats.params import write_params
from prof_bayes.formats.runs import read_run
from prof_bayes.generate.cards import CardGenerator
from prof_bayes.generate.registry import register_generator
from prof_bayes.generate.store import Request, RunStore
from prof_bayes.model.generator import Outcome
from prof_bayes.studies.compare_runs import replica_requests

RANGES = {"a": (0.3, 0.9), "b": (1.0, 1.8), "c": (0.1, 0.5)}


@register_generator
class Scaled(CardGenerator):
    """The toy times `gain` and the card, under each analysis's name. Parameters count in their order."""

    kind = "scaled-toy"
    card_suffix = ".txt"

    def _run(self, part):
        point = dict(zip(toy.TRUTH, (part.job.point[name] for name in self.names[:3]), strict=True))
        factor = float(part.card.text) * part.job.point.get("gain", 1)
        values, errors = factor * np.array(toy.simulate(point, part.job.seed, part.job.events))
        text = toy.yoda_text(values.tolist(), errors.tolist())
        whole = "".join(text.replace("/TOY/", f"/{analysis}/") for analysis in part.card.analyses)
        part.output.write_bytes(gzip.compress(whole.encode()))
        return Outcome()


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """Grids and tunes of a right model, of one that is 10% high, and of one with other parameters."""
    work = tmp_path_factory.mktemp("fresh")
    values = np.array(toy.density(toy.TRUTH))
    text = toy.yoda_text(values.tolist(), (0.02 * values).tolist(), "/REF")
    (work / "ref").mkdir()
    for analysis in ("TOY", "NEW"):
        (work / f"ref/{analysis}.yoda").write_text(text.replace("/TOY/", f"/{analysis}/"))
    for name, factor, names in (("right", 1.0, "abc"), ("high", 1.1, "abc"), ("other", 1.0, "xyz")):
        (work / f"{name}.txt").write_text(f"{factor}\n")
        ranges = toy.write_ranges(work / f"{name}.ranges", dict(zip(names, RANGES.values(), strict=True)))
        flags = [*generator(work, name, "TOY"), "--ranges", ranges, "-n", 16, "--events", 10**6]
        assert cli("run", *flags, "-o", work / f"{name}-mc") == 0
        assert cli(work / f"{name}-mc", "-d", work / "ref", "--sampler", "none", "-o", work / name) == 0
    write_params(work / "truth.dat", toy.TRUTH)
    write_params(work / "default.dat", toy.TRUTH | {"a": 0.95})
    write_params(work / "xyz.dat", dict(zip("xyz", toy.TRUTH.values(), strict=True)))
    return work


@pytest.fixture(autouse=True)
def no_page(monkeypatch):
    monkeypatch.setattr("prof_bayes.report.page.write_report", lambda *arguments: None)


def generator(work, name, *analyses):
    return ["--generator", Scaled.kind, "--card", work / f"{name}.txt", "-a", *analyses, "-j", 1]


def test_runs_are_named_after_tunes_and_found_under_any_name(work, tmp_path):
    made = pb.load_tune(work / "right").recipe.build()
    moved = toy.TRUTH | {"a": 0.7}

    def names(name, point, replicas=1):
        requests = replica_requests(store, name, point, 1000, replicas)
        return list(store.generate(requests).require_all().done)

    with RunStore(tmp_path, made, "compare") as store:
        (first,) = names("monash", toy.TRUTH)
        assert first.startswith("monash-") and names("renamed", toy.TRUTH, 2)[0] == first
        assert names("monash", moved) != [first]
        # As release 0.1.0 named them.
        old = Request.replica(toy.TRUTH | {"a": 0.4}, 1000, 0)
        store.generate([old])
        assert names("anything", old.point) == [old.name]
        for number, odd in enumerate(["../up", ".store", "-rf *", "χ²", "x" * 400, "a\nb"]):
            (name,) = names(odd, moved | {"b": 1 + number / 100})
            assert name[0].isalnum() and name.isascii() and (tmp_path / name / "run.json").is_file()
    assert len(list(tmp_path.glob("*/run.json"))) == 10


def test_the_generator_is_tried_once_and_not_at_all_when_every_run_is_there(work, tmp_path, monkeypatch):
    checked = []
    monkeypatch.setattr(Scaled, "check", lambda self, ranges: checked.append(ranges))
    flags = [work / "right", "--tune", work / "default.dat", *generator(work, "right", "TOY"), "-o", tmp_path]
    for replicas, checks in ((2, 1), (2, 1), (3, 2)):
        assert cli("compare", *flags, "--events", 1000, "--replicas", replicas) == 0
        assert len(checked) == checks
    assert checked[0]["a"][1] == 0.95  # the point outside the box


def test_data_that_only_the_fresh_runs_predict_are_held_out(work, tmp_path, capsys):
    tunes = ["--tune", work / "truth.dat", "--tune", work / "default.dat", "--events", 10**5, "-o", tmp_path]
    flags = [work / "right-mc", "-d", work / "ref", *tunes, "--hold-out", "/NEW", "--hold-out", "/TOY/d06"]
    assert cli("compare", *flags, *generator(work, "right", "TOY")) == 1
    assert "add it to -a" in capsys.readouterr().err and not list(tmp_path.glob("runs/*/run.json"))
    assert cli("compare", *flags, *generator(work, "right", "TOY", "NEW")) == 0
    assert "χ² on the 70 held-out bins" in capsys.readouterr().out
    record = summary(tmp_path, "comparison.json")
    assert record["inputs"]["bins"] == 50 and record["tunes"]["default"]["outside"] == ["a"]

    data = np.array(toy.density(toy.TRUTH)).ravel()

    def chi2(name, added):
        """Both analyses have the same numbers: all 60 bins of one, and the last 10 of the other."""
        tables = np.array([read_run(tmp_path / run).table[2:, :60] for run in record["tunes"][name]["runs"]])
        squares = (tables[:, 0] - data) ** 2 / (tables[:, 1] ** 2 + (0.02**2 + added**2) * data**2)
        return squares.mean(axis=0).sum() + squares.mean(axis=0)[50:].sum()

    for key, added in (("held_out", 0), ("held_out_5_percent", 0.05)):
        found = record["chi2"][key]["tunes"]["truth"]
        assert found["chi2"] == pytest.approx(chi2("truth", added), rel=1e-3)
        assert found["ratio"] == pytest.approx(chi2("truth", added) / chi2("default", added), rel=1e-3)
        assert found["against_baseline"] == "better" and record["chi2"][key]["best"] == ["truth"]
    shown = record["predictions"]["/NEW/d01-x01-y01"]
    assert shown["held_out"] and shown["data"] == pytest.approx(data[:10], rel=1e-4)
    assert (np.abs(shown["values"]["truth"] - data[:10]) < 4 * np.array(shown["errors"]["truth"])).all()


def test_a_tail_that_small_runs_leave_empty_does_not_count_as_a_miss(work, tmp_path, monkeypatch):
    def counted_events(point, seed, events):
        counts = np.random.default_rng(seed).poisson(np.array(toy.density(point)) * events / toy.BINS)
        return counts * toy.BINS / events, np.sqrt(counts) * toy.BINS / events

    monkeypatch.setattr(toy, "simulate", counted_events)
    flags = [work / "right-mc", "-d", work / "ref", "--tune", work / "truth.dat", "--events", 20, "--replicas", 10]
    assert cli("compare", *flags, *generator(work, "right", "TOY"), "-o", tmp_path) == 0
    record = summary(tmp_path, "comparison.json")
    assert any((read_run(tmp_path / run).table[2] == 0).any() for run in record["tunes"]["truth"]["runs"])
    # With its stated error, one empty bin alone would give (1 / 2%)² = 2,500.
    assert 30 < record["chi2"]["fitted"]["tunes"]["truth"]["chi2"] < 150


def test_each_tune_is_run_with_its_own_generator(work, tmp_path, capsys):
    for name in ("right", "high", "other"):
        assert summary(work / name)["generator"]["kind"] == Scaled.kind
    tunes = [work / "right", work / "other/point.dat", "--tune", f"high={work / 'high/point.dat'}"]
    tunes += [word for name in ("truth", "default", "xyz") for word in ("--tune", work / f"{name}.dat")]
    flags = ["--fresh", "--generator-of", f"truth={work / 'high'}", "--events", 10**7, "--replicas", 1, "-j", 1]
    assert cli("compare", *tunes, *flags, "-o", tmp_path) == 0
    # Two generators have its parameters.
    assert "default was not re-run" in capsys.readouterr().err
    record = summary(tmp_path, "comparison.json")
    stores = {name: entry["runs"][0].split("/")[0] for name, entry in record["tunes"].items() if "runs" in entry}
    assert stores["truth"] == stores["high"] and stores["xyz"] == stores["other"] and len(set(stores.values())) == 3
    for name, factor in (("truth", 1.1), ("xyz", 1.0)):
        shown = record["predictions"]["/TOY/d01-x01-y01"]
        assert np.sum(shown["values"][name]) / np.sum(shown["data"]) == pytest.approx(factor, abs=0.01)


@pytest.mark.parametrize("given", [False, True])
def test_parameters_beyond_the_problems_reach_the_runs(work, tmp_path, capsys, given):
    write_params(tmp_path / "staged.dat", toy.TRUTH | {"gain": 1.2})
    flags = [work / "right", "--tune", tmp_path / "staged.dat", "--tune", work / "truth.dat", "-o", tmp_path / "out"]
    assert cli("compare", *flags) == 0 and "staged also sets gain" in capsys.readouterr().err
    fresh = generator(work, "right", "TOY") if given else ["--fresh"]
    assert cli("compare", *flags, *fresh, "--events", 10**7, "--replicas", 1) == 0
    values = summary(tmp_path / "out", "comparison.json")["predictions"]["/TOY/d01-x01-y01"]["values"]
    assert sum(values["staged"]) / sum(values["truth"]) == pytest.approx(1.2, abs=0.01)


def test_run_directories_are_pooled_and_filled(work, tmp_path, capsys):
    ranges = toy.write_ranges(tmp_path / "ranges", RANGES | {"gain": (1.05, 1.2)})
    flags = [*generator(work, "right", "TOY"), "--ranges", ranges, "-n", 16, "--events", 10**6, "--seed", 1]
    assert cli("run", *flags, "-o", tmp_path / "newer") == 0
    flags = [work / "right-mc", tmp_path / "newer", "-d", work / "ref", "--methods", "minuit", "-o", tmp_path / "out"]
    assert cli("compare", *flags) == 1 and "--fill gain=VALUE" in capsys.readouterr().err
    assert cli("compare", *flags, "--fill", "gain=1") == 0
    found = summary(tmp_path / "out", "comparison.json")["tunes"]["minuit"]
    assert found["events"] == 32 * 10**6 and found["point"] == pytest.approx(toy.TRUTH | {"gain": 1}, abs=0.02)


def test_a_stored_command_is_not_run(work, tmp_path, capsys):
    stored = summary(work / "right")
    stored["generator"] |= {"kind": "command", "command": ["touch", str(tmp_path / "ran"), "{seed}", "{output}"]}
    pb.save_result(pb.load_result(work / "right"), tmp_path / "theirs")
    (tmp_path / "theirs/summary.json").write_text(json.dumps(stored))
    assert cli("compare", tmp_path / "theirs", "--fresh", "-o", tmp_path / "out") == 1
    assert "never run unasked" in capsys.readouterr().err and not (tmp_path / "ran").exists()
