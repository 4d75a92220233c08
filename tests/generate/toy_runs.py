"""`run` with the toy generator, and what it leaves behind."""

import json
import os
import shlex
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
import toy_generator

from prof_bayes.formats.params import read_params


@pytest.fixture(autouse=True)
def in_a_directory_with_blanks(tmp_path, monkeypatch):
    (tmp_path / "my tune").mkdir()
    monkeypatch.chdir(tmp_path / "my tune")
    toy_generator.write_ranges("ranges.dat")


def toy(*flags, command=toy_generator.COMMAND):
    return [
        "run",
        "--generator",
        "command",
        "--command",
        shlex.join(command),
        "--ranges",
        "ranges.dat",
        *flags,
    ]


def toy_after(code):
    """The toy generator behind some lines of Python, which see the run's `name` and this `home`."""
    Path("wrapped.py").write_text(
        "import os, pathlib, runpy, sys, time\n"
        f"name, home = pathlib.Path.cwd().name, pathlib.Path({os.getcwd()!r})\n"
        f"{code}\nrunpy.run_path({toy_generator.__file__!r}, run_name='__main__')\n"
    )
    return [sys.executable, "-S", "wrapped.py", *toy_generator.COMMAND[3:]]


def records(directory="mc"):
    return {path.parent.name: json.loads(path.read_text()) for path in sorted(Path(directory).glob("*/run.json"))}


def points(directory="mc"):
    return np.array([list(read_params(Path(directory, name, "params.dat")).values()) for name in records(directory)])


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def is_gone(pid_file):
    try:
        return psutil.Process(int(Path(pid_file).read_text())).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
