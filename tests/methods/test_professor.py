"""The real prof2-ipol, prof2-tune and prof2-predict beside ours, and the values recorded with real files."""

import json
import re
import shutil

import numpy as np
import pytest
from support import (
    LEP,
    WILD,
    Toy,
    cli,
    needs_data,
    needs_professor,
    needs_rivet,
    needs_yoda,
    professor,
    summary,
    write_references,
    write_runs,
)

import prof_bayes as pb
from prof_bayes.formats.histograms import read_histograms
from prof_bayes.formats.params import read_params, write_params
from prof_bayes.formats.results import read_finished_tune

pytestmark = needs_yoda
WEIGHTS = """\
/ANA0                     1
/ANA0/d000-x01-y01#2:     3   # the tail
/ANA0/d002-x01-y01#1      0
/ANA0/d004-x01-y01@1:3    0.5
/ANA1/d001-x01-y01@2.5    4
/ANA1/d00[3]-.*#:4        2
"""
NORMS = "/ANA 1\n/ANA0/d000-x01-y01 2 normA\n/ANA0/d002-x01-y01#1:5 1 norm1\n/ANA1/d001-x01-y01 1 normS\n"


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    work, toy, rng = tmp_path_factory.mktemp("professor"), Toy(bins=30), np.random.default_rng(5)
    toy.bins.xmax[:] += 0.3 * (toy.bins.numbers == 5)  # so that an area is not a sum
    runs = toy.runs(60)
    runs.values[7, 3] = runs.values[9, 3] = runs.values[11, 20] = np.nan
    write_runs(work / "mc", runs)
    write_references(work / "ref", toy.bins, toy([0.4, 0.55, 0.6]) + 0.1 * rng.normal(size=30), 0.1)
    texts = {
        "weights": WEIGHTS,
        "norms": NORMS,
        "limits": "a 0.45 1.2\nb 0.5\n",
        "left": "a -1 0.6\n",
        "right": "a 0.3 2\n",
    }
    for name, text in (texts | {"combinations": "0001\n" + " ".join(runs.run_names[:45]) + "\n"}).items():
        (work / name).write_text(text)
    for name, flags in {
        "ipol": [],
        "symm": ["--ierr", "symm"],
        **{k: ["--limits", k] for k in ("left", "right")},
    }.items():
        professor("prof2-ipol", "mc", f"{name}.dat", "--order", 2, *flags, cwd=work)
    return work


def assert_same_tune(theirs, ours, slack=0.05):
    expected, found = read_finished_tune(theirs / "results.txt"), summary(ours)["minuit"]
    assert found["gof"] == pytest.approx(expected.gof, rel=1e-6, abs=3e-4)  # MIGRAD stops within 2e-4
    assert found["ndof"] == float(re.search(r"NDOF (\S+)", (theirs / "results.txt").read_text())[1])
    for name, value in expected.point.items():
        assert found["point"][name] == pytest.approx(value, abs=slack * expected.errors[name])
    return expected, found


@needs_professor
@pytest.mark.parametrize(
    "flags",
    [
        "ipol.dat",
        "ipol.dat -w weights",
        "ipol.dat -w norms",
        "ipol.dat -w weights --limits limits",
        "symm.dat -w norms",
        "symm.dat --theory-error 2",
        "ipol.dat -w weights --norm-weights",
        "ipol.dat -x -s 1 --max-attempts 3 --max-calls 5000 --scan-num 20",
        "left.dat right.dat",
        *(f"symm.dat -w weights --gof-function {f}" for f in ("chiRegularized", "tanhChi2", "chi2xsec", "sigmoidChi2")),
    ],
)
def test_same_tune_as_prof2_tune(work, tmp_path, monkeypatch, flags):
    monkeypatch.chdir(work)
    professor("prof2-tune", *flags.split(), "-d", "ref", "-o", tmp_path / "theirs")
    assert cli(*flags.split(), "-d", "ref", "-o", tmp_path / "ours") == 0
    expected, found = assert_same_tune(tmp_path / "theirs", tmp_path / "ours")
    if "--limits" not in flags and "--norm-weights" not in flags:  # errors at a bound are Minuit's guess
        assert found["errors"] == pytest.approx(expected.errors, rel=0.03)
    theirs, ours = (read_histograms(tmp_path / side / "ipolhistos.yoda") for side in ("theirs", "ours"))
    for path, histogram in theirs.items() if "--norm-weights" not in flags else ():
        for key in ("xmin", "xmax", "value", "error"):
            assert getattr(ours[path], key) == pytest.approx(getattr(histogram, key), rel=2e-3)


@needs_professor
def test_professor_reads_our_results(work, tmp_path):
    flags = ["-d", work / "ref", "-w", work / "norms", "--limits", work / "limits", "-o", tmp_path]
    assert cli(work / "ipol.dat", *flags, "--minos") == 0
    fit = summary(tmp_path)["minuit"]
    for name in ("results.txt", "tune.dat"):
        professor("prof2-predict", tmp_path / name, work / "ipol.dat", "-o", tmp_path / "predicted.yoda")
        ours = read_histograms(tmp_path / "ipolhistos.yoda")
        for path, histogram in read_histograms(tmp_path / "predicted.yoda").items():
            assert ours[path].value == pytest.approx(histogram.value, rel=1e-6)
    program = (
        "import professor2 as p, json; point, text = p.readResult('results.txt');"
        "print(json.dumps([point, p.getParamCov(text).tolist(), p.getFixedParams(text), p.getParamLimits(text)]))"
    )
    point, covariance, fixed, limits = json.loads(professor("python", "-c", program, cwd=tmp_path).splitlines()[-1])
    assert point == pytest.approx(fit["point"]) and list(point.values()) == pytest.approx(
        np.load(tmp_path / "tune.npy")
    )
    assert covariance == pytest.approx(np.array(fit["covariance"])[::2, ::2], rel=1e-5)
    assert fixed == {"b": 0.5} and limits["a"] == [0.45, 1.2]
    assert fit["minos"]["c"] == pytest.approx([-fit["errors"]["c"], fit["errors"]["c"]], rel=0.1)


@needs_professor
@pytest.mark.parametrize(
    "flags",
    [
        "--ierr none",
        "--ierr mean --order 2 -w weights",
        "--ierr symm --order 2",
        "--ierr symm --eorder 1 --limits left",
        "--ierr mean --order 1 --rc combinations:1 --pname par.ms --summ hello",
        "--ierr mean --order 1 --medianfilt 1.1",
    ],
)
def test_same_surrogate_as_prof2_ipol(work, tmp_path, monkeypatch, flags):
    monkeypatch.chdir(work)
    professor("prof2-ipol", "mc", tmp_path / "theirs.dat", *flags.split())
    assert cli("ipol", "mc", tmp_path / "ours.dat", "--fit", "least-squares", *flags.split()) == 0
    write_params(tmp_path / "point", {"a": 0.3, "b": 0.8, "c": 0.45})
    for side in ("theirs", "ours"):
        professor("prof2-predict", "point", f"{side}.dat", "-o", f"{side}.yoda", cwd=tmp_path)
    theirs, ours = (read_histograms(tmp_path / f"{side}.yoda") for side in ("theirs", "ours"))
    assert theirs.keys() == ours.keys()
    for path, histogram in theirs.items():
        assert ours[path].value == pytest.approx(histogram.value, rel=2e-5)
        assert ours[path].error == pytest.approx(histogram.error, rel=2e-5)


@needs_professor
def test_prof2_tune_on_our_default_file_gives_our_point(work, tmp_path):
    assert cli("ipol", work / "mc", tmp_path / "ipol.dat") == 0
    professor("prof2-tune", "-d", work / "ref", "-o", "theirs", cwd=tmp_path)
    assert cli(tmp_path / "ipol.dat", "-d", work / "ref", "-o", tmp_path / "ours") == 0
    assert_same_tune(tmp_path / "theirs", tmp_path / "ours")


@needs_data
@pytest.mark.parametrize(
    "flags", [["-d", LEP / "ref", "--filter"], ["-d", LEP / "data.json"], pytest.param(["-R"], marks=needs_rivet)]
)
def test_lep_as_recorded(tmp_path, flags):
    assert cli(LEP / "professor/ipol.dat", *flags, "--sampler", "none", "-o", tmp_path) == 0
    expected, found = assert_same_tune(LEP / "professor", tmp_path)
    assert found["gof"] == pytest.approx(6623.320726, rel=1e-6)
    assert found["errors"] == pytest.approx(expected.errors, rel=0.02)
    assert len(summary(tmp_path)["inputs"]["left_out"]["no error"]) == 7


@needs_data
def test_atlas_minimum_bias_as_recorded():
    problem = pb.load_problem(WILD / "atlas-minbias/ipol.dat", WILD / "atlas-minbias/data")
    fit = pb.tune(problem, "none").minuit
    assert (fit.gof, fit.ndof) == (pytest.approx(9455.262178, rel=1e-6), 1961)
    for name, value in {"range": 1.962940, "pT0Ref": 2.303214, "expPow": 2.165865}.items():
        assert fit.point[name] == pytest.approx(value, abs=0.05 * fit.errors[name])


@needs_data
def test_sherpa_as_its_authors_tuned_it(tmp_path):
    """Apprentice drops bins with data outside the runs' envelope or with another box; on the rest we must agree."""
    sherpa = WILD / "sherpa-drell-yan"
    entries, data = (json.loads((sherpa / name).read_text()) for name in ("app_1_0.json", "data.json"))
    scaler = next(iter(entries.values()))["scaler"]
    usual = {key: entry for key, entry in entries.items() if key in data and entry["scaler"] == scaler}
    inside = {key: data[key] for key, entry in usual.items() if entry["vmin"] <= data[key][0] <= entry["vmax"]}
    (tmp_path / "data.json").write_text(json.dumps(inside))
    surrogate = pb.load_surrogate(sherpa / "app_1_0.json", errors_file=sherpa / "err_1_0.json")
    problem = pb.load_problem(surrogate, tmp_path / "data.json", weights=sherpa / "weights.txt", filter_errors=True)
    fit = pb.tune(problem, "none").minuit
    every = pb.load_problem(surrogate, sherpa / "data.json", weights=sherpa / "weights.txt")
    assert len(every.data) + len(every.left_out.get("no error", [])) == len(surrogate.bins) == 2444
    assert (fit.gof, fit.ndof) == (pytest.approx(2476.85, abs=0.02), 973)
    assert list(fit.point.values()) == pytest.approx([0.46276, 0.87133, 2.37679, 0.95678], abs=1e-3)


@needs_data
def test_ten_sherpa_runs_build_and_tune(tmp_path):
    sherpa = WILD / "sherpa-drell-yan"
    assert cli("tune", sherpa / "mc", "-d", sherpa / "data.json", "-w", sherpa / "weights.txt", "-o", tmp_path) == 0
    result = pb.load_result(tmp_path)
    assert result.posterior.calibrated and result.problem.surrogate.validation["runs"] == 10
    assert not any(path.endswith("]") for path in result.problem.surrogate.bins.histograms)
    # Apprentice fitted the same runs. Its file slips by a bin after the first that is NaN in all of them.
    theirs, ours = (
        pb.load_surrogate(sherpa / "app_1_0.json"),
        pb.build_surrogate(pb.load_runs(sherpa / "mc"), pb.FitOptions(1, "least-squares")),
    )
    point, rows = list(read_params(sherpa / "mc/03/params.dat").values()), ours.bins.rows_of(theirs.bins)
    assert ours.values(point)[rows[:539]] == pytest.approx(theirs.values(point)[:539], rel=1e-5)
    (warning,) = (text for text in pb.load_problem(theirs, sherpa / "data.json").warnings if "out of order" in text)
    assert "/ATLAS_2014_I1315949/d116-x01-y01" in warning


@needs_data
@needs_rivet
def test_spires_names_in_weights_and_references(tmp_path):
    shutil.copy(WILD / "yoda1/ALEPH_1996_S3486095.yoda", tmp_path)
    surrogate = pb.load_surrogate(LEP / "professor/ipol.dat")
    old, new = (pb.load_problem(surrogate, ref, weights="aleph-bayesopt").data for ref in (tmp_path, LEP / "ref"))
    rows = old.bins.histograms["/ALEPH_1996_I428072/d01-x01-y01"]
    assert len(new) == 654 and old.value[rows] == pytest.approx(new.value[rows])
    run = read_histograms(WILD / "yoda1/pythia-run.yoda")["/ALEPH_1996_S3486095/d01-x01-y01"]
    assert run.value @ (run.xmax - run.xmin) == pytest.approx(1, abs=0.01)
    data = pb.load_problem(surrogate, LEP / "ref", weights=WILD / "weights/lep-multiplicities").data
    assert data.weight[data.bins.histograms["/ALEPH_1996_I428072/d19-x01-y01"]] == [150]
    assert pb.load_problem(surrogate, LEP / "ref", weights=WILD / "weights/lep-shapes").data.weight.max() > 1
