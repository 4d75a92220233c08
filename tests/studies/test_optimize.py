"""`optimize` against the toy generator, whose true objective is known everywhere."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import toy_generator
from scipy.optimize import minimize
from support import LEP, ROOT

from prof_bayes.cli.main import main
from prof_bayes.formats.params import read_params
from prof_bayes.formats.references import read_references
from prof_bayes.formats.runs import read_run, read_runs
from prof_bayes.formats.weights import read_weights
from prof_bayes.methods.bayesopt import plan_stages
from prof_bayes.methods.bayesopt_emulator import Emulator
from prof_bayes.methods.bayesopt_region import Region
from prof_bayes.model.spec import SearchOptions
from prof_bayes.stats.objective import Objective, run_prediction
from prof_bayes.studies.pairing import select_observations
from prof_bayes.studies.storage import load_result

pytest.importorskip("yoda")

EVENTS, BUDGET = 250_000, 1_250_000


@pytest.fixture(autouse=True)
def toy_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    toy_generator.write_ranges("ranges.dat")
    toy_generator.write_reference("ref", seed=1)


def flags(*more, before=None):
    """`before` is Python to run ahead of the toy generator. It sees the run's `name`."""
    command = toy_generator.COMMAND
    if before:
        Path("wrapped.py").write_text(
            f"import os, runpy, sys, time\nname = os.path.basename(os.getcwd())\nos.chdir({os.getcwd()!r})\n"
            f"{before}\nrunpy.run_path({toy_generator.__file__!r}, run_name='__main__')\n"
        )
        command = [sys.executable, "-S", "wrapped.py", *command[3:]]
    generator = ["--generator", "command", "--command", shlex.join(command), "--ranges", "ranges.dat"]
    return ["optimize", *generator, "-d", "ref", "-j", "2", *more]


def summary(directory="optimized"):
    return json.loads(Path(directory, "summary.json").read_text())


def true_chi2(point):
    """From the toy's formula and the reference's text, with none of the package's code."""
    rows = [line.split() for line in Path("ref/TOY.yoda").read_text().splitlines() if line[:1].isdigit()]
    data, error = np.array(rows, dtype=float)[:, 3:5].T
    exact = np.ravel(toy_generator.density(point))
    return float(((exact - data) ** 2 / (error**2 + exact * toy_generator.BINS / EVENTS)).sum())


def true_minimum(**fixed):
    names = [name for name in toy_generator.TRUTH if name not in fixed]
    start = [toy_generator.TRUTH[name] for name in names]
    return minimize(lambda x: true_chi2(fixed | dict(zip(names, x, strict=True))), start, method="Nelder-Mead").fun


@pytest.mark.skipif(not LEP.is_dir(), reason="needs the LEP runs")
@pytest.mark.parametrize(("run", "plain", "with_cut"), [("monash", 3.173, 3.179), ("bayesopt-paper", 2.892, 2.895)])
def test_the_papers_objective_on_real_runs(run, plain, with_cut):
    bins = read_runs([LEP / "points" / run]).bins
    references = read_references(LEP / "ref", bins.histograms)
    measured = select_observations(bins, references, read_weights("aleph-bayesopt")).measured
    data = measured.select(measured.weight > 0)
    prediction = run_prediction(read_run(LEP / "points" / run), data.bins)
    assert (len(data.bins.histograms), len(data)) == (31, 654)
    assert Objective("paper")(data, *prediction) == pytest.approx(plain, abs=5e-4)
    assert Objective("paper", cut=0.1)(data, *prediction) == pytest.approx(with_cut, abs=5e-4)


@pytest.mark.parametrize("seed", [0, 1])
def test_the_default_finds_the_true_minimum_within_its_budget(seed):
    assert main(flags("--seed", str(seed))) == 0
    found, runs = summary(), read_runs("optimized/runs")
    assert true_chi2(found["point"]) < true_minimum() + 1
    assert 0.99 * BUDGET < runs.events.sum() == found["events"] <= BUDGET
    assert read_params("optimized/runs/confirm-000/params.dat") == read_params("optimized/tune.dat") == found["point"]
    assert runs.events[-1] == EVENTS and (np.diff(runs.events) >= 0).all()
    assert (np.ptp(runs.points[-13:], axis=0) < 0.3 * np.ptp(runs.points, axis=0)).all()
    # A fresh run's own noise adds 0.1 a bin. By their own errors, the small runs would claim far less.
    assert found["history"][-1]["objective"] == pytest.approx(np.sqrt(true_minimum() / 60 + 0.1), abs=0.06)
    assert found["history"][-1]["events"] == found["events"] - EVENTS
    posterior = load_result("optimized").posterior
    for name, truth in toy_generator.TRUTH.items():
        assert abs(posterior.mean[name] - truth) < 3 * posterior.std[name] < 0.15
    assert np.abs(posterior.space.to_unit(posterior.samples) - 0.5).max(axis=1).mean() < 0.35  # not cut by its box


def test_weights_limits_priors_and_constraints_steer_the_search():
    text = Path("ref/TOY.yoda").read_text()
    spoilt = toy_generator.yoda_text(*toy_generator.simulate({"a": 1.9, "b": 2.9}, 0, 10**7), prefix="/REF")
    last = f"BEGIN YODA_SCATTER2D_V2 /REF{toy_generator.PATHS[-1]}"
    Path("ref/TOY.yoda").write_text(text[: text.index(last)] + spoilt[spoilt.index(last) :])
    Path("weights").write_text("/TOY 1\n/TOY/d06 0\n")
    Path("limits").write_text("c 0.3\n")
    Path("priors").write_text("b normal 1.35 0.001\n")
    assert main(flags("-w", "weights", "--limits", "limits", "-o", "weighted")) == 0
    assert summary("weighted")["point"] == pytest.approx(toy_generator.TRUTH, abs=0.05)
    assert summary("weighted")["inputs"]["bins"] == 50
    assert set(read_runs("weighted/runs").points[:, 2]) == {0.3}

    assert main(flags("-w", "weights", "--priors", "priors", "--constraint", "a > 0.55*b")) == 0
    a, b, _ = read_runs("optimized/runs").points.T
    assert (a > 0.55 * b).all()
    assert (a[-1], b[-1]) == pytest.approx((0.55 * 1.35, 1.35), abs=0.01)


@pytest.mark.parametrize("acquisition", ["ei", "qnei"])
def test_the_papers_method_improves_on_its_sobol_start(acquisition):
    pytest.importorskip("botorch")
    assert main(flags("--acquisition", acquisition, "--runs", "33", "--constraint", "a < b")) == 0
    runs = read_runs("optimized/runs")
    scores = [true_chi2(dict(zip(runs.names, point, strict=True))) for point in runs.points]
    assert len(runs) == 34 and len(set(runs.events[:-1])) == 1 and runs.events.sum() <= BUDGET
    assert (runs.points[:, 0] < runs.points[:, 1]).all()
    assert true_chi2(summary()["point"]) < min(true_minimum() + 30, 0.5 * min(scores[:13]))


def test_crashes_and_undefined_bins_are_survived_and_reported():
    before = (
        "if name.endswith('-003'): sys.exit('no luck')\n"
        "if name.endswith('-004'):\n"
        "    import random\n"
        "    usual, calls = random.Random.gauss, iter(range(99))\n"
        "    random.Random.gauss = lambda *given: usual(*given) if next(calls) else float('nan')"
    )
    assert main(flags(before=before)) == 0
    assert true_chi2(summary()["point"]) < true_minimum() + 1
    warnings = "\n".join(summary()["warnings"])
    assert "9 runs failed" in warnings and "9 runs had no numbers for /TOY/d01-x01-y01#0" in warnings


def test_after_sigkill_the_same_command_gives_the_same_answer_and_repeats_no_run():
    before = (
        "with open('started', 'a') as log: log.write(name + '\\n')\n"
        "if name == '003-005' and not os.path.exists('go'): time.sleep(600)"
    )
    words = flags(before=before)
    process = subprocess.Popen([sys.executable, ROOT / "bin" / "prof2-bayes", *words], start_new_session=True)
    while not Path("optimized/runs/003-008").exists() and process.poll() is None:
        time.sleep(0.02)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    finished = {path.parent.name: path.read_bytes() for path in Path("optimized/runs").glob("*/run.json")}
    assert len(finished) > 64 and not Path("optimized/summary.json").exists()
    Path("go").touch()
    assert main(words) == main(flags("-o", "undisturbed")) == 0
    started = Path("started").read_text().split()
    for name, record in finished.items():
        assert started.count(name) == 1 and Path("optimized/runs", name, "run.json").read_bytes() == record
    assert summary()["point"] == pytest.approx(summary("undisturbed")["point"], rel=1e-6)


def test_other_settings_are_refused_but_mended_weights_reuse_the_first_runs(capsys):
    Path("weights").write_text("/OTHER 1\n")
    assert main(flags("-w", "weights")) == 1
    assert "no bin is left to fit" in capsys.readouterr().err
    first = Path("optimized/runs/000-000/run.json").read_bytes()
    assert main(flags()) == 0
    assert Path("optimized/runs/000-000/run.json").read_bytes() == first
    Path("weights").write_text("/TOY/d01 1\n")
    for more in (["-w", "weights"], ["--objective", "paper"], ["--budget", "2e6"]):
        assert main(flags(*more)) == 1
        assert "other settings" in capsys.readouterr().err


def test_a_budget_that_is_too_small_is_refused_before_any_run(capsys):
    assert main(flags("--budget", "260000")) == 1
    assert "the budget must be" in capsys.readouterr().err and not Path("optimized").exists()


@pytest.mark.parametrize("jobs", [1, 7, 100])
def test_every_worker_has_a_run_in_every_stage(jobs):
    options = SearchOptions(budget=2_000_000)
    counts, sizes = np.transpose(plan_stages(options, 6, jobs))
    assert counts.min() >= jobs and counts @ sizes + options.events <= options.budget
    assert plan_stages(replace(options, budget=4_000_000), 6, jobs)[-1][1] > 2 * sizes[-1]


def test_the_emulator_trusts_large_runs_and_beats_their_noise():
    rng = np.random.default_rng(0)
    shapes = rng.normal(size=(2, 200))

    def truth(u):
        return np.column_stack([np.sin(3 * u[:, 0]), u[:, 0] * u[:, 1] ** 2]) @ shapes

    points, events = rng.random((80, 2)), np.repeat([1.0, 100.0], 40)
    values = truth(points) + rng.normal(size=(80, 200)) / np.sqrt(events)[:, None]
    unseen = rng.uniform(0.1, 0.9, (100, 2))
    miss = Emulator.fit(points, values, events, np.ones(200))(unseen) - truth(unseen)
    assert np.sqrt(np.mean(miss**2)) < 0.05


def test_the_region_fills_a_curved_valley_evenly():
    def cost(u):
        return np.where(((u >= 0) & (u <= 1)).all(axis=1), np.abs(u[:, 1] - 0.1 - 3 * (u[:, 0] - 0.5) ** 2), np.inf)

    rng = np.random.default_rng(0)
    cloud = Region(rng.random((2000, 2))).below(cost, 0.03, rng).cloud
    assert cost(cloud).max() <= 0.03
    np.testing.assert_allclose(np.quantile(cloud[:, 0], [0.1, 0.5, 0.9]), [0.1, 0.5, 0.9], atol=0.08)
