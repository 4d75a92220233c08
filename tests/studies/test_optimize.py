"""`optimize` against the toy generator, whose true objective is known everywhere."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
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
from prof_bayes.methods.search.schedule import plan_stages
from prof_bayes.model.spec import SearchOptions
from prof_bayes.stats.objective import Objective
from prof_bayes.stats.run_prediction import run_prediction
from prof_bayes.studies.pairing import select_observations
from prof_bayes.studies.storage import load_result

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


def test_the_default_finds_the_true_minimum_within_its_budget():
    assert main(flags()) == 0
    found, runs = summary(), read_runs("optimized/runs")
    assert true_chi2(found["point"]) < true_minimum() + 1
    assert found["point"] == found["posterior"]["mode"]
    assert runs.events.sum() == found["events"] <= BUDGET
    assert read_params("optimized/runs/confirm-000/params.dat") == read_params("optimized/tune.dat") == found["point"]
    assert runs.events[-1] == BUDGET // 20
    # A fresh run's own noise adds 0.1 a bin. By their own errors, the small runs would claim far less.
    expected = np.sqrt(true_minimum() / 60 + 0.1)
    assert found["history"][-1]["objective"] == pytest.approx(expected, abs=0.06)
    assert found["objective"] == pytest.approx(expected, abs=0.25)
    assert found["history"][-1]["events"] == found["events"] - BUDGET // 20
    posterior = load_result("optimized").posterior
    for name, truth in toy_generator.TRUTH.items():
        assert abs(posterior.mean[name] - truth) < 3 * posterior.std[name] < 0.15


def test_a_budget_far_beyond_need_is_not_spent_and_the_window_narrows_to_where_the_polynomial_holds():
    toy_generator.write_ranges("ranges.dat", {"a": (-3, 5), "b": (0.1, 9), "c": (-2, 3)})
    assert main(flags("--budget", "2e8", "--confirm", "0", "--objective", "professor")) == 0
    found = summary()
    assert found["stopped_early"] and found["events"] < 1.4e8 and "objective" not in found
    assert true_chi2(found["point"]) < true_minimum() + 0.3
    low, high = found["history"][-1]["ranges"]["b"]
    assert low < toy_generator.TRUTH["b"] < high < low + 4


def test_a_range_is_widened_up_to_the_limits_and_never_without_one():
    toy_generator.write_ranges("ranges.dat", toy_generator.RANGES | {"a": (0.0, 0.45), "b": (1.6, 3.0)})
    Path("limits").write_text("a 0 2\n")
    assert main(flags("--limits", "limits", "--confirm", "0", "--runs", "60")) == 0
    runs, found = read_runs("optimized/runs"), summary()
    a, b = (runs.points[:, runs.names.index(name)] for name in "ab")
    assert a[:14].max() <= 0.45 < a.max() < 2 and b.min() >= 1.6
    assert true_chi2(found["point"]) < true_minimum(b=1.6) + 3
    assert "ranges of a, so those were widened" in "\n".join(found["warnings"])


def test_a_range_is_not_widened_further_into_runs_that_fail():
    toy_generator.write_ranges("ranges.dat", toy_generator.RANGES | {"a": (0.0, 0.45)})
    Path("limits").write_text("a 0 2\n")
    before = "if float(dict(map(str.split, open(sys.argv[1])))['a']) > 0.46: sys.exit('too large')"
    assert main(flags("--limits", "limits", "--confirm", "0", "--runs", "60", before=before)) == 0
    failing_stages = {int(path.name[:3]) for path in Path("optimized/runs/.store/failed").iterdir()}
    edges = [step["ranges"]["a"][1] for step in summary()["history"]]
    assert 0.45 < edges[-1] < 0.47 and 1 <= max(failing_stages) <= 3  # the last, largest runs are all sound


def test_earlier_runs_serve_a_search_with_one_more_parameter(capsys):
    toy_generator.write_ranges("two.dat", {name: toy_generator.RANGES[name] for name in "ab"})
    grid = ["--generator", "command", "--command", shlex.join(toy_generator.COMMAND), "--ranges", "two.dat"]
    assert main(["run", *grid, "-n", "30", "--events", "200000", "-o", "grid"]) == 0
    search = flags("--from", "grid", "--budget", "60000", "--confirm", "0", "--hold-out", "/TOY/d06")
    assert main(search) == 1
    assert "--fill c=VALUE" in capsys.readouterr().err and not Path("optimized").exists()
    assert main([*search, "--fill", "c=0.3"]) == 0
    found = summary()
    assert found["events"] <= 60_000 and found["inputs"]["bins"] == 50
    assert sum(name.startswith("from/") for name in found["runs"]["in_posterior"]) == 30
    assert found["runs"]["count"] <= 15  # as few as can be, since the earlier runs were large
    # The noise of 60,000 events alone would add more than 2.
    assert found["history"][-1]["excess"] < 1
    assert found["point"] == pytest.approx(toy_generator.TRUTH, abs=0.06)


def test_a_second_stage_runs_the_generator_at_the_first_ones_tune(capsys):
    quick = ["--runs", "15", "--confirm", "0"]
    toy_generator.write_ranges("ranges.dat", {"c": (0.5, 1.0)})  # the toy's own value, 0.3, lies outside
    assert main(flags(*quick, "-o", "first")) == 0
    toy_generator.write_ranges("ranges.dat", {"a": toy_generator.RANGES["a"]})
    assert main(flags(*quick, "--priors", "first", "-o", "second")) == 0
    runs, c = read_runs("second/runs"), summary("first")["point"]["c"]
    assert set(runs.points[:, runs.names.index("c")]) == {c} == {read_params("second/point.dat")["c"]}
    assert main(flags(*quick, "--from", "second", "-o", "third")) == 1
    assert "its runs set c" in capsys.readouterr().err
    assert main(flags(*quick, "--from", "second", "--priors", "first", "-o", "third")) == 0


def test_weights_limits_priors_and_constraints_steer_the_search():
    text = Path("ref/TOY.yoda").read_text()
    spoilt = toy_generator.yoda_text(*toy_generator.simulate({"a": 1.9, "b": 2.9}, 0, 10**7), prefix="/REF")
    last = f"BEGIN YODA_SCATTER2D_V2 /REF{toy_generator.PATHS[-1]}"
    Path("ref/TOY.yoda").write_text(text[: text.index(last)] + spoilt[spoilt.index(last) :])
    Path("weights").write_text("/TOY 1\n/TOY/d06 0\n")
    Path("limits").write_text("c 0.3\n")
    Path("priors").write_text("b normal 1.35 0.001\n")
    assert main(flags("-w", "weights", "--limits", "limits", "--runs", "40", "-o", "weighted")) == 0
    assert summary("weighted")["point"] == pytest.approx(toy_generator.TRUTH, abs=0.05)
    assert summary("weighted")["inputs"]["bins"] == 50
    assert set(read_runs("weighted/runs").points[:, 2]) == {0.3}
    stored = load_result("weighted")
    exact = np.ravel(toy_generator.density(stored.point))[:50]
    np.testing.assert_allclose(stored.problem.values(stored.problem.space.vector(stored.point)), exact, rtol=0.02)

    assert main(flags("-w", "weights", "--priors", "priors", "--runs", "40", "--constraint", "a > 0.55*b")) == 0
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
    assert main(flags("--runs", "60", before=before)) == 0
    assert true_chi2(summary()["point"]) < true_minimum() + 1
    warnings = "\n".join(summary()["warnings"])
    assert f"{len(summary()['history'])} runs failed" in warnings


def test_a_region_where_the_generator_fails_is_learned_and_avoided():
    before = "if float(dict(map(str.split, open(sys.argv[1])))['a']) > 1.1: sys.exit('too large')"
    assert main(flags("--confirm", "0", before=before)) == 0
    failed = [path.name for path in Path("optimized/runs/.store/failed").iterdir()]
    later = [name for name in failed if not name.startswith("000-")]
    assert len(failed) - len(later) > 12 and len(later) < 12  # blind runs would fail in 45% of 105
    assert true_chi2(summary()["point"]) < true_minimum() + 1.5


def test_after_sigkill_the_same_command_gives_the_same_answer_and_repeats_no_run():
    before = (
        "with open('started', 'a') as log: log.write(name + '\\n')\n"
        "if name == '001-002' and not os.path.exists('go'): time.sleep(600)"
    )
    words = flags("--runs", "30", before=before)
    process = subprocess.Popen([sys.executable, ROOT / "bin" / "prof2-bayes", *words], start_new_session=True)
    while not Path("optimized/runs/001-005").exists() and process.poll() is None:
        time.sleep(0.02)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    finished = {path.parent.name: path.read_bytes() for path in Path("optimized/runs").glob("*/run.json")}
    assert len(finished) > 12 and not Path("optimized/summary.json").exists()
    Path("go").touch()
    assert main(words) == main(flags("--runs", "30", "-o", "undisturbed")) == 0
    started = Path("started").read_text().split()
    for name, record in finished.items():
        assert started.count(name) == 1 and Path("optimized/runs", name, "run.json").read_bytes() == record
    assert summary()["point"] == pytest.approx(summary("undisturbed")["point"], rel=1e-6)


def test_other_settings_are_refused_but_mended_weights_reuse_the_first_runs(capsys):
    Path("weights").write_text("/OTHER 1\n")
    assert main(flags("--runs", "15", "-w", "weights")) == 1
    assert "no bin is left to fit" in capsys.readouterr().err
    first = Path("optimized/runs/000-000/run.json").read_bytes()
    assert main(flags("--runs", "15")) == 0
    assert Path("optimized/runs/000-000/run.json").read_bytes() == first
    Path("weights").write_text("/TOY/d01 1\n")
    for more in (["-w", "weights"], ["--objective", "paper"], ["--budget", "2e6"]):
        assert main(flags("--runs", "15", *more)) == 1
        assert "other settings" in capsys.readouterr().err


def test_a_budget_that_is_too_small_is_refused_before_any_run(capsys):
    assert main(flags("--budget", "260000", "--confirm", "250000")) == 1
    assert "the budget must be" in capsys.readouterr().err and not Path("optimized").exists()


@pytest.mark.parametrize("jobs", [1, 7, 100])
def test_every_worker_has_a_run_in_every_stage(jobs):
    options = SearchOptions(budget=2_000_000)
    stages = plan_stages(options, 6, jobs)
    assert min(stage.runs for stage in stages) >= jobs
    spent = sum(stage.runs * stage.events for stage in stages) + options.confirming_events
    assert 0.99 * options.budget < spent <= options.budget


@pytest.mark.parametrize("dimension", [1, 6, 30])
def test_the_runs_asked_for_are_made_and_the_first_stage_fixes_the_slopes(dimension):
    for runs in range(dimension + 12, 400, 7):
        counts = [stage.runs for stage in plan_stages(SearchOptions(10**7, runs=runs), dimension, 4)]
        assert sum(counts) == runs and counts[0] > dimension + 2 and min(counts) >= 4 and 2 <= len(counts) <= 6
