"""The lock keeps out other commands for as long as its holder lives, and no longer."""

import os
import signal
import subprocess
import sys

import pytest

from prof_bayes.formats.lock import exclusive

HOLDER = """
import os, pathlib, sys, time
from prof_bayes.formats.lock import exclusive
with exclusive(pathlib.Path(sys.argv[1]), SystemExit(3)):
    if sys.argv[2:] == ["stay"]:
        if os.fork():
            print("held", flush=True)
        time.sleep(600)
"""


def test_a_killed_commands_child_does_not_keep_its_lock(tmp_path):
    lock = tmp_path / "lock"
    words = [sys.executable, "-c", HOLDER, lock, "stay"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, start_new_session=True) as holder:
        try:
            assert holder.stdout.readline() == b"held\n"
            with pytest.raises(TimeoutError), exclusive(lock, TimeoutError()):
                pass
            holder.kill()
            holder.wait()
            with exclusive(lock, TimeoutError()):
                assert lock.exists()
        finally:
            os.killpg(holder.pid, signal.SIGKILL)


def test_a_refusal_within_the_process_does_not_release_the_lock(tmp_path):
    lock = tmp_path / "lock"
    with exclusive(lock, TimeoutError()):
        with pytest.raises(TimeoutError), exclusive(lock, TimeoutError()):
            pass
        assert subprocess.run([sys.executable, "-c", HOLDER, lock]).returncode == 3
    assert subprocess.run([sys.executable, "-c", HOLDER, lock]).returncode == 0
