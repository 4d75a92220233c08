import os

# Before numpy loads: threads only slow small matrices, and tests run side by side.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import settings
from support import LEP, linear_problem, write_problem

settings.register_profile("repeatable", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("repeatable")


@pytest.fixture
def files(tmp_path):
    """The ipol file and data.json of a linear problem in a, b and c, with four histograms of six bins."""
    return write_problem(tmp_path / "inputs", linear_problem(mc_error=0.02)[0])


@pytest.fixture(scope="session")
def lep_runs():
    from prof_bayes.formats.runs import read_runs

    return read_runs(LEP / "mc")
