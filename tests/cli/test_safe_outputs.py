"""Commands keep users' files whole, and find the runs' files under the names that they have."""

import errno
from dataclasses import replace

import numpy as np
import pytest
from support import Toy, cli, linear_problem, polynomial_problem, summary, write_references, write_runs

import prof_bayes as pb
from prof_bayes.formats.outputs import staged_output
from prof_bayes.storage.migrations import upgrade_comparison


@pytest.fixture
def grid(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    toy = Toy()
    write_runs(tmp_path / "mc", toy.runs(20))
    write_references(tmp_path / "ref", toy.bins, toy([0.4, 0.5, 0.6]), 0.1)
    return tmp_path


@pytest.mark.parametrize("name", ["ref/ref.yoda", "mc/0001/out.yoda", "mc/0001/params.dat"])
def test_ipol_replaces_no_input(grid, name):
    before = (grid / name).read_bytes()
    assert cli("ipol", "mc", name, "-j", 1) == 1
    assert (grid / name).read_bytes() == before


def test_the_runs_behind_a_file_may_name_their_parameters_otherwise(grid):
    for file in grid.glob("mc/*/params.dat"):
        file.rename(file.with_name("used_params"))
    for _ in range(2):  # an earlier ipol file may be replaced
        assert cli("ipol", "mc", "--pname", "used_params", "-j", 1) == 0
    for flags in ([], ["--pname", "used_params"]):
        assert cli("ipol.dat", "-d", "ref", "-r", "mc", "--sampler", "none", "-j", 1, *flags) == 0
        assert summary("tunes")["point"]["a"] == pytest.approx(0.4, abs=0.03)


def test_tuning_from_runs_names_a_doubtful_one(grid):
    runs = Toy().runs(60)
    runs.values[7] += np.resize([0.5, -0.5], 20)
    (notice,) = pb.load_problem(pb.build_surrogate(runs), "ref").warnings
    assert notice.kind == "surrogate.outlying_runs" and "0007" in notice.subjects


def test_one_command_at_a_time_and_a_full_disk(tmp_path):
    with staged_output(tmp_path, "report") as stage:
        (stage / "page").write_text("old")
        with pytest.raises(pb.InputError, match="another command"), staged_output(tmp_path, "predict"):
            pass
    with pytest.raises(pb.ProfBayesError, match="no room"), staged_output(tmp_path, "report"):
        raise OSError(errno.ENOSPC, "No space left on device")
    assert (tmp_path / "page").read_text() == "old"


def test_two_narrow_peaks_are_constrained():
    problem = polynomial_problem([[1.25, -1, 1]], 1, [1 + 0.35**2], 0.002)
    assert [notice.kind for notice in pb.tune(problem).warnings] == ["posterior.several_modes"]


def test_old_comparisons_still_name_their_fixed_parameters():
    record = {"tunes": {"one": {"differences": ["other weights", "c fixed at 0.2"]}}}
    upgrade_comparison(record)
    assert record["tunes"]["one"]["fixed"] == {"c": 0.2}


def test_professors_errors_are_its_results_widths():
    errors = {"a": 0.1, "b": 0.2, "c": 0.3}
    result = replace(pb.tune(linear_problem()[0], "none"), minuit=None, details={"professor": {"errors": errors}})
    assert result.widths == errors
