"""The installed package works away from the checkout, and on the latest Python."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from support import LEP, ROOT, needs_data, needs_program, needs_pythia, needs_rivet, summary


def call(*words, cwd=None):
    done = subprocess.run(list(map(str, words)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return done.stdout


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Builds a wheel, installs it over some Python's packages, and gives the program."""
    monkeypatch.delenv("PYTHONPATH", raising=False)
    source = tmp_path / "source"
    ignored = shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT, source, symlinks=True, ignore=ignored)
    call(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, source)
    shutil.rmtree(source)
    (wheel,) = tmp_path.glob("*.whl")
    assert wheel.stat().st_size < 5e6

    def into(python, *flags):
        call(python, "-m", "venv", "--system-site-packages", tmp_path / "env")
        call(tmp_path / "env/bin/python", "-m", "pip", "install", "--no-compile", *flags, wheel, cwd=tmp_path)
        return tmp_path / "env/bin/prof2-bayes"

    return into


@needs_rivet
@needs_pythia
def test_the_tutorial_runs_from_a_wheel(install, tmp_path, monkeypatch):
    program = install(sys.executable, "--ignore-installed", "--no-deps")
    monkeypatch.setenv("PATH", str(program.parent), prepend=os.pathsep)
    work = tmp_path / "work"
    work.mkdir()
    assert str(tmp_path) in call(program.with_name("python"), "-c", "import prof_bayes as p; print(p)", cwd=work)
    for block in re.findall(r"(?ms)^```sh\n(.*?)^```", (ROOT / "docs/tutorial.md").read_text()):
        print(call("bash", "-ec", block, cwd=work))
    assert (work / "tuned/report.html").is_file() and (work / "tuned/predict/bands.csv").is_file()
    # Another generator run than any that made the tune, so this is a real test of it.
    assert summary(work / "judged", "comparison.json")["chi2"]["fitted"]["tunes"]["ours"]["ratio"] < 1.05


@needs_data
@needs_program("python3.15")
def test_wheel_on_the_latest_python(install, tmp_path, monkeypatch):
    """The other tests run on .python-version, which h5py holds back."""
    monkeypatch.chdir(tmp_path)
    program = install("python3.15")
    assert "posterior mode" in call(program, "demo", cwd=tmp_path)
    assert summary(tmp_path / "demo")["posterior"]["calibrated"] and (tmp_path / "demo/report.html").is_file()
    call(program, LEP / "professor/ipol.dat", "-d", LEP / "ref", "-w", "lep-unit", cwd=tmp_path)
    assert summary(tmp_path / "tunes")["minuit"]["gof"] == pytest.approx(6623.320726, rel=1e-6)
