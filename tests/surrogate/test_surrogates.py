"""Surrogates from runs: the fit, its validation, and runs as clusters leave them."""

import gzip
import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import (
    Toy,
    cli,
    needs_module,
    needs_yoda,
    problem_with,
    summary,
    write_references,
    write_runs,
    yoda_text,
)

import prof_bayes as pb
from prof_bayes.stats.approximation import approximate
from prof_bayes.surrogate.fitting import fit_least_squares

PLAIN = pb.FitOptions(2, "least-squares")
POINTS = np.random.default_rng(0).random((200, 3))


@pytest.fixture
def mc(tmp_path):
    return write_runs(tmp_path / "my runs", Toy().runs())


def test_cross_validation_finds_the_order_of_least_squares():
    surrogate = pb.build_surrogate(Toy(bins=200, histograms=10).runs(), pb.FitOptions(fit="least-squares"))
    assert (surrogate.validation["order"], surrogate.validation["fit"]) == (2, "least-squares")
    assert surrogate.validation["pull"] == pytest.approx(np.sqrt(1 + 10 / 25), rel=0.08)


def test_the_median_error_is_a_median():
    runs = Toy().runs(41)
    assert pb.build_surrogate(runs, PLAIN).errors(POINTS[0]) == pytest.approx(np.sort(runs.errors, axis=0)[20])


@needs_yoda
def test_validation_names_what_is_wrong(tmp_path):
    toy = Toy()
    toy.table[:, [3, 6, 8, 9]] = 0
    runs, data = toy.runs(60), toy([0.5] * 3)
    runs.values[17] += 0.5
    data[5] = 99
    found = pb.build_surrogate(runs, references=write_references(tmp_path / "ref", toy.bins, data, 0.1)).validation
    assert list(found["outlying_runs"]) == ["0017"]
    assert found["outside_envelope"] == [toy.bins.labels[5]]
    assert found["sensitivity"]["c"]["swing"] < 2 < 20 < found["sensitivity"]["a"]["swing"]
    advice = [pb.build_surrogate(Toy().runs(200, noise), pb.FitOptions(1)).validation["advice"] for noise in (0.001, 1)]
    assert "polynomial is the limit" in advice[0][0] and "more events would help" in advice[1][1]


@needs_yoda
def test_unsound_runs_are_listed_and_the_rest_used(mc):
    runs = Toy().runs()
    text = (mc / "0002/out.yoda").read_text()
    (mc / "0000/out.yoda").unlink()
    (mc / "0001/out.yoda").write_text("")
    (mc / "0002/out.yoda").write_text(text[:-40])
    (mc / "0003/out.yoda").unlink()
    (mc / "0003/out.yoda.gz").write_bytes(gzip.compress(text.encode())[:-20])
    (mc / "0004/params.dat").unlink()
    (mc / "0005/out.yoda").write_text(text[text.index("BEGIN", 1) :])
    (mc / "0006/again.yoda").write_text(text)
    (mc / "0007/params.dat").write_text("a 1\nb 1\n")
    # These are sound.
    (mc / "0010/params.dat").write_text("\n".join(reversed((mc / "0010/params.dat").read_text().splitlines())))
    whole = (mc / "0011/out.yoda").read_text()
    (mc / "0011/out.yoda").write_text(whole[: whole.index("BEGIN", 1)])
    (mc / "0011/more.yoda.gz").write_bytes(gzip.compress(whole[whole.index("BEGIN", 1) :].encode()))
    (mc / "0012/variations.yoda").write_text(text.replace("y01", "y01[MUR2]"))
    (mc / "0013/extra.yoda").write_text(text.replace("ANA", "OTHER"))
    for name in runs.run_names[8:]:
        (mc / name / "map.yoda").write_text(
            "BEGIN YODA_UNKNOWN_V9 /A/map\n---\n1 0 0 1 0 0 1 0 0\nEND YODA_UNKNOWN_V9\n"
        )
    shutil.copy(mc / "0014/params.dat", mc / "0014/params.dat~")
    runs.values[15, 2] = np.nan
    (mc / "0015/out.yoda").write_text(yoda_text(runs.bins, runs.values[15], runs.errors[15]))

    found = pb.load_runs(mc, jobs=2)
    assert found.run_names == runs.run_names[8:]
    assert found.points == pytest.approx(runs.points[8:]) and found.values == pytest.approx(
        runs.values[8:], nan_ok=True
    )
    listed = " ".join(name for names in found.left_out.values() for name in names)
    assert all(name in listed for name in (*runs.run_names[:8], "/OTHER0/d000-x01-y01", "/A/map"))
    without = fit_least_squares(found.select(np.isfinite(found.values[:, 2])), 2)
    assert fit_least_squares(found, 2).values(POINTS)[:, 2] == pytest.approx(without.values(POINTS)[:, 2])


def test_a_bin_with_too_many_nans_is_listed():
    runs = Toy().runs()
    runs.values[2:, 7] = runs.errors[2:, 7] = np.nan
    surrogate = pb.build_surrogate(runs)
    assert surrogate.left_out == {"NaN in too many runs": [runs.bins.labels[7]]} and len(surrogate.bins) == 19


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda points: points[:8], "too few runs: order 2 in 3 parameters needs 10"),
        (lambda points: points * [1, 0, 1], "b never varies"),
        (lambda points: np.c_[points[:, :2], points[:, 2].round()], "c takes 2 values"),
        (lambda points: points[:, [0, 1, 1]], "parameters move together"),
    ],
)
def test_designs_that_cannot_work(change, message):
    runs = Toy().runs()
    points = change(runs.points)
    with pytest.raises(pb.InputError, match=message):
        pb.build_surrogate(replace(runs.select(np.arange(40) < len(points)), points=points), PLAIN)


@needs_yoda
@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--logy"], "--logy is refused"),
        (["--split", "x"], "do not work"),
        (["--subspace", "x"], "do not work"),
        (["-q", "--order", 6, "--fit", "least-squares"], "too few runs"),
    ],
)
def test_professors_broken_flags_write_nothing(mc, tmp_path, capsys, flags, message):
    assert cli("ipol", mc, tmp_path / "ipol.dat", *flags) == 1
    assert message in capsys.readouterr().err and not (tmp_path / "ipol.dat").exists()


@needs_yoda
def test_different_binnings_are_an_error(mc):
    path = mc / "0009/out.yoda"
    path.write_text(path.read_text().replace("3.5 0.5 0.5", "3.6 0.6 0.6", 1))
    with pytest.raises(pb.InputError, match="/ANA0/d000-x01-y01 has different bins in runs 0000 and 0009"):
        pb.load_runs(mc)


@needs_yoda
@needs_module("h5py")
@needs_module("yaml")
def test_hdf5_and_yaml_runs(mc, tmp_path):
    import h5py
    import yaml

    runs = Toy().runs()
    with h5py.File(tmp_path / "runs.h5", "w") as file:
        file["index"] = np.array(runs.bins.labels[::-1], dtype="S")
        file["values"], file["errors"] = runs.values.T[::-1], runs.errors.T[::-1]
        file["xmin"], file["xmax"], file["params"] = runs.bins.xmin[::-1], runs.bins.xmax[::-1], runs.points
        file["params"].attrs["names"] = np.array(runs.names, dtype="S")
    entries = [
        {"Params": dict(zip(runs.names, point, strict=True)), "YodaFiles": [str(mc / name / "out.yoda")]}
        for name, point in zip(runs.run_names, runs.points.tolist(), strict=True)
    ]
    (tmp_path / "runs.yaml").write_text(yaml.safe_dump(entries))
    for name in ("runs.h5", "runs.yaml"):
        found = pb.load_runs(tmp_path / name)
        assert found.values == pytest.approx(runs.values) and found.points == pytest.approx(runs.points)


@needs_yoda
def test_the_noise_record_belongs_to_one_ipol_file(mc, tmp_path, caplog):
    toy, ipol = Toy(), tmp_path / "ipol.dat"
    ref = write_references(tmp_path / "ref", toy.bins, toy([0.5] * 3), 0.1)
    assert cli("ipol", mc, ipol, "--fit", "shrunk") == 0
    for name, source in {"runs": [mc, "--fit", "shrunk"], "file": [ipol]}.items():
        assert cli("tune", *source, "-d", ref, "-o", tmp_path / name) == 0
    direct, saved = (summary(tmp_path / name)["posterior"] for name in ("runs", "file"))
    assert saved["noise_source"] == "the runs" and saved["std"] == pytest.approx(direct["std"], rel=0.06)
    assert summary(tmp_path, "ipol.dat.validation.json")["validation"]["runs"] == 40

    ipol.write_text(ipol.read_text().replace("Summary:", "Summary: edited"))
    assert not pb.tune(pb.load_problem(ipol, ref)).posterior.calibrated
    assert "another version" in caplog.text
    assert pb.tune(pb.load_problem(pb.load_surrogate(ipol, runs=mc), ref)).posterior.calibrated


@needs_yoda
def test_limit_errs_caps_at_the_runs_largest(mc, tmp_path):
    assert cli("ipol", mc, tmp_path / "ipol.dat", "--ierr", "symm", "--order", 2) == 0
    free, capped = (
        pb.load_surrogate(tmp_path / "ipol.dat", runs=mc, limit_errors=cap).for_professor for cap in (False, True)
    )
    largest = Toy().runs().errors.max(axis=0)
    assert (free.errors([5, 5, 5]) > largest).any()
    assert capped.errors([5, 5, 5]) == pytest.approx(np.minimum(free.errors([5, 5, 5]), largest))


@settings(max_examples=10)
@given(st.integers(0, 999), st.permutations(range(3)), st.integers(-9, 9), st.integers(-9, 9))
def test_order_and_units_change_nothing(seed, columns, parameter_power, data_power):
    toy, rng = Toy(), np.random.default_rng(seed)
    runs, data = toy.runs(seed=seed), toy([0.4, 0.5, 0.6]) + 0.2 * rng.normal(size=20)
    units, scale, rows = 10.0 ** (parameter_power * np.array([1, 0, -1])), 10.0**data_power, rng.permutation(40)
    other = replace(
        runs,
        names=tuple(runs.names[column] for column in columns),
        points=((runs.points + 3) * units)[rows][:, columns],
        values=scale * runs.values[rows],
        errors=scale * runs.errors[rows],
    )
    problems = [
        problem_with(pb.build_surrogate(r), s * data, s * 0.1, errors=pb.ErrorModel())
        for r, s in ((runs, 1), (other, scale))
    ]
    one, two = map(approximate, problems)
    back, widths = np.argsort(columns), np.sqrt(np.diag(one.covariance))
    assert two.point[back] / units - 3 == pytest.approx(one.point, abs=2e-5)
    assert np.sqrt(np.diag(two.covariance))[back] / units == pytest.approx(widths, rel=1e-3)
    minuit = [np.array(list(pb.tune(problem, "none").point.values())) for problem in problems]
    assert minuit[1][back] / units - 3 == pytest.approx(minuit[0], abs=1e-3)
