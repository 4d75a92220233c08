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
    assert np.allclose(surrogate.patches[0].noise.residuals, result.problem.surrogate.patches[0].noise.residuals)
    assert cli("predict", stored / "result", "-o", tmp_path) == 0
