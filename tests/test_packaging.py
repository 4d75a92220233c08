"""The installed package works away from the checkout, and in Professor's environment."""

import shutil
import subprocess
import sys

import pytest
from support import LEP, PROFESSOR, ROOT, needs_data, needs_professor, summary


def call(*words, cwd=None):
    done = subprocess.run(list(map(str, words)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return done.stdout


@needs_data
@needs_professor
def test_wheel_beside_professor(tmp_path):
    source = tmp_path / "source"
    shutil.copytree(
        ROOT, source, symlinks=True, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__")
    )
    call(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, source)
    shutil.rmtree(source)
    (wheel,) = tmp_path.glob("*.whl")
    assert wheel.stat().st_size < 3e6
    call(PROFESSOR / "python", "-m", "venv", "--system-site-packages", tmp_path / "env")
    call(tmp_path / "env/bin/python", "-m", "pip", "install", "--no-compile", wheel)
    program = tmp_path / "env/bin/prof2-bayes"

    assert "posterior mode" in call(program, "demo", cwd=tmp_path)
    assert summary(tmp_path / "demo")["posterior"]["calibrated"] and (tmp_path / "demo/report.html").is_file()
    call(program, LEP / "professor/ipol.dat", "-d", LEP / "ref", "-w", "lep-unit", cwd=tmp_path)
    assert summary(tmp_path / "tunes")["minuit"]["gof"] == pytest.approx(6623.320726, rel=1e-6)
