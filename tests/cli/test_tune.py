"""The tune command: what it says, what it leaves out, and that it loses nothing."""

import json
import pickle
import resource
import signal
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
from support import (
    LEP,
    cli,
    command,
    linear_problem,
    needs_data,
    needs_yoda,
    polynomial_problem,
    summary,
    write_problem,
)

import prof_bayes as pb
from prof_bayes.cli.main import COMMANDS
from prof_bayes.formats.outputs import LOCK
from prof_bayes.model.bins import Bins
from prof_bayes.model.prior import Prior


def contents(directory):
    return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_outputs_and_closing_table(files, tmp_path, capsys):
    (tmp_path / "flags").write_text(f"# my tune\n-d '{files[1]}'\n--seed 3  # any\n")
    assert cli(files[0], f"@{tmp_path / 'flags'}", "-o", tmp_path / "my tune") == 0
    names = {path.name for path in (tmp_path / "my tune").glob("[!.]*")}
    assert names == {
        "results.txt",
        "tune.dat",
        "tune.npy",
        "ipolhistos.yoda",
        "point.dat",
        "mode.dat",
        "samples.csv",
        "summary.json",
        "problem.npz",
    }
    found, text = summary(tmp_path / "my tune"), capsys.readouterr().out
    assert (found["format"], found["method"], found["seed"], found["inputs"]["bins"]) == (2, "nested", 3, 24)
    assert {"mean", "std", "marginal_mode", "interval68", "interval95", "temperature", "ess", "log_z"} < found[
        "posterior"
    ].keys()
    assert all(word in text for word in ("Minuit", "posterior mode", "68% region", "fit worst", "ANA1"))
    assert (
        f"NDOF = {found['minuit']['ndof']}" in text and "# NDOF 21\n" in (tmp_path / "my tune/results.txt").read_text()
    )


def test_a_saved_result_is_the_result(tmp_path):
    settings = {"priors": {"a": Prior("normal", (0.4, 0.1))}, "constraints": ["a < b"], "limits": {"c": (0.6, 0.6)}}
    result = pb.tune(linear_problem(errors=pb.ErrorModel(correlation=0.3), **settings)[0])
    pb.save_result(result, tmp_path / "one")
    loaded = pb.load_result(tmp_path / "one")
    assert loaded.posterior.samples == pytest.approx(result.posterior.samples)
    assert (loaded.minuit, loaded.warnings) == (result.minuit, result.warnings)
    assert {key: loaded.details[key] for key in result.details} == result.details
    assert np.array_equal(pb.tune(loaded.problem).posterior.samples, result.posterior.samples)


def test_left_out_bins_shift_nothing(files, tmp_path, capsys):
    """Missing bins, zero weights, NaN and zero errors, against a dense least-squares fit of the rest."""
    (ipol, path), (problem, slopes) = files, linear_problem()
    data, labels = json.loads(path.read_text()), problem.data.bins.labels
    lines = ipol.read_text().splitlines(keepends=True)
    lines[9 + 3 * 20] = lines[9 + 3 * 20].replace("10.0", "nan")
    ipol.write_text("".join(lines[: 8 + 3 * 1] + lines[8 + 3 * 2 :]))
    data[labels[3]][1], data[labels[8]][0] = 0, float("nan")
    del data[labels[9]]
    path.write_text(json.dumps(data))
    (tmp_path / "weights").write_text(f"/ANA 2\n{labels[13]} 0\n/NOTHING 1\n")
    assert cli(ipol, "-d", path, "-w", tmp_path / "weights", "--filter", "-o", tmp_path) == 0
    found, kept = summary(tmp_path), np.delete(np.arange(24), [1, 3, 8, 9, 13, 20])
    sigma = np.hypot(problem.data.error, 0.02)[kept]
    best, chi2, *_ = np.linalg.lstsq(slopes[kept] / sigma[:, None], (problem.data.value[kept] - 10) / sigma)
    assert list(found["point"].values()) == pytest.approx(best, abs=1e-5)
    assert [found["minuit"][key] for key in ("gof", "unit_gof", "ndof")] == pytest.approx(
        [4 * chi2[0], chi2[0], 15], abs=1e-3
    )
    assert sum(entry["chi2"] for entry in found["observables"].values()) == pytest.approx(chi2[0])
    assert found["inputs"]["left_out"] == {
        "no prediction": [labels[1]],
        "no error": [labels[3]],
        "NaN in the reference": labels[8:10],
        "zero weight": [labels[13]],
        "NaN in the prediction": [labels[20]],
    }
    assert "weights:3: matches no bin" in capsys.readouterr().err
    contributions = (tmp_path / "results.txt").read_text().split("Mean contribution:\n#\n")[1].splitlines()[0].split()
    entry = found["observables"][contributions[1]]
    assert float(contributions[2]) == pytest.approx(entry["chi2"] / entry["bins"], rel=0.02)


def test_the_order_of_bins_changes_nothing(files):
    first = pb.tune(pb.load_problem(*files)).posterior.samples
    lines = files[0].read_text().splitlines(keepends=True)
    files[0].write_text(
        "".join(lines[:8] + [line for n in range(23, -1, -1) for line in lines[8 + 3 * n : 11 + 3 * n]])
    )
    files[1].write_text(json.dumps(dict(reversed(json.loads(files[1].read_text()).items()))))
    assert np.array_equal(pb.tune(pb.load_problem(*files)).posterior.samples, first)


def test_generators_own_names(tmp_path):
    names = ["StringZ:aLund", "/Herwig/Shower/AlphaQCD:AlphaIn", "PMAS(6,1)"]
    ipol, data = write_problem(tmp_path, linear_problem(names=names)[0])
    (tmp_path / "limits").write_text("PMAS(6,1) = 0.6  # fixed\n")
    flags = ["--limits", tmp_path / "limits", "--constraint", f"{names[0]} < {names[1]}", "--profiles"]
    assert cli(ipol, "-d", data, *flags, "-o", tmp_path / "out") == 0
    result = pb.load_result(tmp_path / "out")
    assert list(result.point) == names and result.minuit.ndof == 22 and result.posterior.std[names[2]] == 0
    assert len(list((tmp_path / "out").glob("*profile_*.pdf"))) == 4


@pytest.mark.parametrize("function", ["chi2", "tanhChi2"])
@pytest.mark.parametrize("norm", ["normA", "normS", "norm1"])
def test_norms_also_on_a_discrete_axis(function, norm):
    shape = np.array([[1, 1], [2, 0], [3, -1]])
    problem = polynomial_problem(shape, 1, 7 * shape @ [1, 0.45], 0.5)
    bins = problem.measured.bins
    measured = replace(
        problem.measured, bins=Bins(bins.paths, bins.numbers, bins.xmin, bins.xmin), norm=np.full(3, norm)
    )
    result = pb.tune(replace(problem, measured=measured), minuit=pb.MinuitOptions(function))
    assert result.minuit.point["a"] == pytest.approx(0.45, abs=2e-3) and result.point["a"] == pytest.approx(0.45)


def test_a_nan_likelihood_says_where():
    problem = polynomial_problem([[0, 0], [0, 0]], 1, [1, 1], 0.1)
    with pytest.raises(pb.ProfBayesError, match="not a number for /ANA0/d000-x01-y01 at a = 0.5"):
        pb.tune(replace(problem, measured=replace(problem.measured, norm=np.full(2, "normS"))))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_numbers_beyond_precision_name_the_cause():
    with pytest.raises(pb.ProfBayesError, match="beyond floating-point precision"):
        pb.tune(linear_problem(limits={"a": (-1e300, 1e300)})[0])


def test_the_posterior_stays_in_the_box_when_minuit_leaves_it():
    result = pb.tune(polynomial_problem([[0, 1]], 1, [1.5], 0.2), minuit=pb.MinuitOptions(allow_extrapolation=True))
    assert result.minuit.point["a"] == pytest.approx(1.5, abs=0.01) and result.posterior.samples.max() <= 1
    assert any("outside the sampled box" in warning for warning in result.warnings)


def test_several_correlations_and_weights(files, tmp_path, capsys):
    for name, text in {"flat": "/ANA 1\n", "half": "/ANA0 1\n"}.items():
        (tmp_path / name).write_text(text)
    flags = ["-w", tmp_path / "flat", "-w", tmp_path / "half", "--correlation", 0, 0.8, "--errors", "stated"]
    assert cli(files[0], "-d", files[1], *flags, "-o", tmp_path / "out") == 0
    found = {name: summary(tmp_path / "out" / name)["inputs"] for name in ("flat_R-0", "flat_R-0.8", "half_R-0.8")}
    assert [(entry["bins"], entry["errors"]["correlation"]) for entry in found.values()] == [
        (24, 0),
        (24, 0.8),
        (12, 0.8),
    ]
    assert "half_R-0.8" in capsys.readouterr().out and (tmp_path / "out/contours.pdf").stat().st_size > 1000


@needs_data
@needs_yoda
def test_published_correlations_with_total_errors_and_empty_mc_bins():
    errors = pb.ErrorModel(correlation="published")
    result = pb.tune(pb.load_problem(LEP / "professor/ipol.dat", LEP / "ref", errors=errors))
    assert result.point["alphaSvalue"] == pytest.approx(0.138, abs=0.005)
    assert any("counts as systematic" in warning for warning in result.warnings)


@needs_data
@needs_yoda
def test_installed_weights_schemes():
    surrogate, weights = pb.load_surrogate(LEP / "professor/ipol.dat"), {}
    for name in ("lep-unit", "lep-w1", "lep-w2"):
        problem = pb.load_problem(surrogate, LEP / "ref", weights=name)
        assert not problem.warnings
        first = {path: problem.measured.weight[rows][0] for path, rows in problem.measured.bins.histograms.items()}
        weights[name] = [first[f"/DELPHI_1996_I424112/d{number}-x01-y01"] for number in (11, 35, 40)]
    assert weights == {"lep-unit": [1, 1, 1], "lep-w1": [1, 10, 5], "lep-w2": [3, 10, 0]}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-w", "lep-w9"], "did you mean lep-w"),
        (["--constraint", "a > 2"], "leaves 0 of the ranges"),
        (["--chains", 6], "go with --sampler mcmc"),
        (["--correlation", 1, "--data-errors-only"], "fully correlated"),
        (["--limit-errs"], "needs the runs"),
        (["missing.dat"], "missing.dat: no such file"),
    ],
)
def test_one_clear_error(files, tmp_path, capsys, flags, message):
    assert cli(files[0], "-d", files[1], *flags, "-o", tmp_path) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_a_new_result_replaces_the_old_and_spares_other_files(files, tmp_path):
    flags = [files[0], "-d", files[1], "-o", tmp_path / "out"]
    assert cli(*flags) == 0 and cli("predict", tmp_path / "out") == 0
    (tmp_path / "out/notes.txt").write_text("mine")
    assert cli(*flags, "--sampler", "none") == 0
    left = {path.name for path in (tmp_path / "out").iterdir()}
    assert "notes.txt" in left and not left & {"samples.csv", "mode.dat", "predict"}


def test_no_input_is_overwritten(files, tmp_path, capsys):
    assert cli(files[0], "-d", files[1], "-o", tmp_path) == 0
    before = contents(tmp_path)
    assert cli(files[0], "-d", files[1], "--limits", tmp_path / "tune.dat", "-o", tmp_path) == 1
    assert "is an input" in capsys.readouterr().err and contents(tmp_path) == before


def limited(kind, size):
    return lambda: resource.setrlimit(kind, (size, size))


def test_a_full_disk_leaves_the_earlier_result_whole(files, tmp_path):
    flags = [files[0], "-d", files[1], "-o", tmp_path / "out"]
    assert cli(*flags) == 0
    before = contents(tmp_path / "out")
    done = subprocess.run(
        command(*flags, "--seed", 1), preexec_fn=limited(resource.RLIMIT_FSIZE, 50_000), capture_output=True, text=True
    )
    assert done.returncode == 1 and "Traceback" not in done.stderr and contents(tmp_path / "out") == before


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_tune_leaves_the_earlier_result_whole(files, tmp_path, how):
    flags = [files[0], "-d", files[1], "-o", tmp_path / "out"]
    assert cli(*flags) == 0
    before = contents(tmp_path / "out")
    long_run = command(*flags, "--sampler", "mcmc", "--steps", 10**8)
    process = subprocess.Popen(
        long_run, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    while not list((tmp_path / "out").glob(".partial-*")) and process.poll() is None:
        time.sleep(0.02)
    process.send_signal(how)
    assert b"Traceback" not in process.communicate()[1] and process.returncode
    assert {name: kept for name, kept in contents(tmp_path / "out").items() if str(name) != LOCK} == before
    assert cli(*flags, "--sampler", "none") == 0  # a dead command holds no lock


def test_loading_a_result_runs_no_code(files, tmp_path):
    class Payload:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    assert cli(files[0], "-d", files[1], "-o", tmp_path) == 0
    for write in (lambda file: np.savez(file, record=np.array([Payload()])), lambda file: pickle.dump(Payload(), file)):
        with open(tmp_path / "problem.npz", "wb") as file:
            write(file)
        with pytest.raises(pb.InputError, match="damaged"):
            pb.load_result(tmp_path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("fault", ["size", "coefficients"])
def test_inputs_beyond_the_limits_are_refused_under_a_memory_cap(files, fault):
    if fault == "size":
        with open(files[0], "ab") as file:
            file.truncate(5 << 30)
    else:
        header = f"DataFormat: binned 3\nDimension: 50\nMinParamVals: {'0 ' * 50}\nMaxParamVals: {'1 ' * 50}\n---\n"
        files[0].write_text(header + "/A/h#0 0 1\n val: 50 10 1\n")
    done = subprocess.run(
        command(files[0], "-d", files[1]),
        preexec_fn=limited(resource.RLIMIT_AS, 1 << 30),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and "limit" in done.stderr and len(done.stderr.splitlines()) == 1


def test_yoda_files_need_no_yoda(files, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert cli(files[0], "-d", files[1], "-o", tmp_path) == 0
    assert cli(files[0], "-d", tmp_path / "ipolhistos.yoda", "-o", tmp_path / "other") == 0


@pytest.mark.parametrize("name", COMMANDS)
def test_help_loads_no_heavy_library(name):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *command(name, "--help")[1:]], capture_output=True, text=True
    )
    assert done.returncode == 0 and "usage" in done.stdout and "numpy" not in done.stderr


def test_every_public_name_exists():
    assert all(callable(getattr(pb, name)) for name in pb.__all__)
