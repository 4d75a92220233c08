"""Which points are run: grids, their bias functions and patches, and scans."""

from pathlib import Path

import numpy as np
import pytest
from support import needs_professor, professor
from toy_runs import in_a_directory_with_blanks, points, records, toy  # noqa: F401

from prof_bayes.cli.main import main
from prof_bayes.errors import InputError
from prof_bayes.formats.params import read_params
from prof_bayes.formats.ranges import read_axes
from prof_bayes.generate import designs
from prof_bayes.model.axis import Axis


@pytest.mark.parametrize("sampler", ["sobol", "latin"])
def test_grids_fill_each_stratum_and_obey_constraints(sampler):
    ranges = {"a": Axis((2.0, 4.0)), "fixed": Axis((7.0, 7.0)), "b": Axis((0.0, 4.0))}
    free = designs.grid(ranges, 16, 1, sampler=sampler)
    assert sorted(int((run.point["a"] - 2) * 8) for run in free) == list(range(16))
    bound = designs.grid(ranges, 30, 1, sampler=sampler, constraints=["a > 2*b"])
    assert len(bound) == 30 and all(run.point["a"] > 2 * run.point["b"] for run in bound)
    assert {run.point["fixed"] for run in bound} == {7.0}
    with pytest.raises(InputError, match="too little"):
        designs.grid(ranges, 4, 1, sampler=sampler, constraints=["a < 1"])


def test_a_scan_moves_one_parameter_through_the_point():
    Path("tune.dat").write_text("c 0.3\na 0.6\nb 1.4\n")
    assert main(toy("--scan", "b", "--point", "tune.dat", "--constraint", "b <= 2.5")) == 0
    np.testing.assert_allclose(points(), [[0.6, b, 0.3] for b in np.linspace(0.5, 2.5, 11)])
    assert {record["scan"] for record in records().values()} == {"b"}


@needs_professor
def test_bias_functions_move_points_exactly_as_in_professor():
    Path("biased.dat").write_text("a 0.001 10 log(x)\nb 1 3 exp(x)\nc 0.5 4 1/x\nd 0 2 10^x\ne 1 2\n")
    professor("prof2-sample", "-n", 8, "--seed", 3, "-o", "scan", "biased.dat")
    theirs = np.array([list(read_params(f"scan/{index:04}/params.dat").values()) for index in range(8)])
    units = np.random.RandomState(3).uniform(size=theirs.shape)  # Professor's own stream
    ours = [axis.from_unit(unit) for axis, unit in zip(read_axes("biased.dat").values(), units.T, strict=True)]
    np.testing.assert_allclose(np.transpose(ours), theirs, rtol=1e-6)


@needs_professor
def test_patches_have_professors_names_and_boxes():
    Path("ranges.dat").write_text("a 0 1 2\nb 1 2 3 4 log(x)\nc 0 1\n")
    professor("prof2-sample", "-n", 2, "--seed", 3, "-o", "scan", "ranges.dat")
    assert main(toy("-n", "2", "--prepare-only")) == 0
    assert list(records()) == sorted(path.name for path in Path("scan").glob("0*")) and len(records()) == 12
    theirs = [list(read_params(f"scan/{name}/params.dat").values()) for name in records()]
    np.testing.assert_array_equal(np.floor(points()), np.floor(theirs))


def test_a_biased_grid_fills_the_strata_of_its_function_and_is_not_mixed_with_a_plain_one(capsys):
    Path("ranges.dat").write_text("a 1 1e16 log(x)\nb 0.5 3\nc 0.3\n")
    assert main(toy("-n", "16", "--prepare-only")) == 0
    assert sorted(np.log10(points()[:, 0]).astype(int)) == list(range(16))
    Path("ranges.dat").write_text("a 1 1e16\nb 0.5 3\nc 0.3\n")
    assert main(toy("-n", "16", "--prepare-only")) == 1
    assert "other settings (bias functions" in capsys.readouterr().err
    bound = designs.grid({"a": Axis((1.0, 100.0), "log(x)")}, 20, 1, constraints=["a < 10"])
    assert 8 < max(run.point["a"] for run in bound) < 10


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("a 0 1 log(x)", "not finite"),
        ("a -1 1 x**2", "only rise"),
        ("a 1 2 log(y)", "function of x"),
        ("a 1 2 log(x + 1)", "without blanks"),
        ("a 1 2 x+__import__('os').getpid()", "may hold only"),
        ("a 1 log(x)", "expected `name low high`"),
        ("a 0 1 0.5", "must rise"),
        ("a 2 1", "above its upper limit"),
        ("b 0 1", "given twice"),
    ],
)
def test_a_bad_range_is_named_with_its_line(line, complaint):
    Path("bad.dat").write_text(f"b 0 1\n{line}\n")
    with pytest.raises(InputError, match=f"^bad.dat:2: .*{complaint}"):
        read_axes("bad.dat")
