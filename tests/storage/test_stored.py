"""What earlier releases stored must open, whole. Never regenerate tests/stored: add a directory for a new format."""

import numpy as np
import pytest
from support import ROOT, cli, summary

import prof_bayes as pb


@pytest.mark.parametrize("stored", sorted((ROOT / "tests" / "stored").iterdir()), ids=lambda path: path.name)
def test_stored_files_open(stored, tmp_path):
    result, written = pb.load_result(stored / "result"), summary(stored / "result")
    assert result.posterior.mean == pytest.approx(written["posterior"]["mean"])
    assert result.problem.space.priors["a"].numbers == (0.4, 0.2) and result.problem.errors.correlation == 0.3
    again = pb.tune(result.problem)
    assert again.point == pytest.approx(written["point"], abs=1e-3) and again.posterior.calibrated
    surrogate = pb.load_surrogate(stored / "ipol.dat")
    point = result.problem.space.vector(result.point)
    from_file, from_result = surrogate.fit_error(point), result.problem.surrogate.fit_error(point)
    assert from_file.size == pytest.approx(from_result.size, rel=1e-3) and from_file.source == "the runs"
    assert np.allclose(from_file.pattern, from_result.pattern)
    assert cli("predict", stored / "result", "-o", tmp_path) == 0
