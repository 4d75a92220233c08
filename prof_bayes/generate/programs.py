"""Finding, running and stopping other programs. No shell is ever involved."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import psutil

from prof_bayes.errors import ProfBayesError

_running: set[subprocess.Popen[bytes]] = set()


class ProgramError(ProfBayesError):
    """A program crashed or ran out of time."""


def _search_path() -> str:
    # This interpreter's conda environment counts even when it is not activated.
    return os.pathsep.join([os.environ.get("PATH", os.defpath), str(Path(sys.executable).parent)])


def find_program(name: str, package: str | None = None) -> str:
    if found := shutil.which(name, path=_search_path()):
        return os.path.abspath(found)
    advice = f". Run: conda install -c conda-forge {package}" if package else ""
    raise ProfBayesError(f"cannot find the program {name}{advice}")


def cache_directory() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "prof2-bayes").absolute()


def ask(*words: str) -> str:
    """What a short-lived program prints."""
    answer = subprocess.run(
        words, capture_output=True, text=True, errors="replace", env=os.environ | {"PATH": _search_path()}
    )
    if answer.returncode:
        raise ProgramError(f"{Path(words[0]).name} failed: {_last_lines(answer.stderr or answer.stdout)}")
    return answer.stdout.strip()


def run_together(
    commands: Sequence[Sequence[str]], log: Path, deadline: float | None, variables: Mapping[str, str]
) -> float:
    """Run programs side by side in the log's directory, and return their CPU seconds.

    If one fails, or `time.monotonic()` passes the deadline, all are killed.
    """
    environment = {**os.environ, "PATH": _search_path(), **variables}
    waiting: dict[subprocess.Popen[bytes], str] = {}
    cpu_seconds, pause = 0.0, 0.002
    try:
        with log.open("ab") as output:
            for words in commands:
                process = subprocess.Popen(
                    words,
                    cwd=log.parent,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                )
                waiting[process] = Path(words[0]).name
                _running.add(process)
        while waiting:
            time.sleep(pause)
            pause = min(pause * 1.2, 0.05)
            for process in list(waiting):
                ended, status, usage = os.wait4(process.pid, os.WNOHANG)
                if ended:
                    process.returncode = os.waitstatus_to_exitcode(status)
                    _running.discard(process)
                    cpu_seconds += usage.ru_utime + usage.ru_stime
                    _check_exit(waiting.pop(process), process.returncode, log)
            if waiting and deadline is not None and time.monotonic() > deadline:
                raise ProgramError(f"{' and '.join(waiting.values())} ran out of time")
    finally:
        for process in waiting:
            _kill_with_children(process)
            process.wait()
            _running.discard(process)
    return cpu_seconds


def stop_all() -> None:
    """Kill what `run_together` is waiting for, in any thread."""
    for process in list(_running):
        _kill_with_children(process)


def _kill_with_children(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(psutil.NoSuchProcess):
        parent = psutil.Process(process.pid)
        for member in [parent, *parent.children(recursive=True)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                member.kill()


def _check_exit(name: str, code: int, log: Path) -> None:
    if code < 0:
        raise ProgramError(f"{name} was stopped by a signal ({signal.strsignal(-code)})")
    if code:
        raise ProgramError(f"{name} exited with status {code}: {_last_lines(log.read_text(errors='replace'))}")


def _last_lines(text: str) -> str:
    lines = [line.strip() for line in text[-10_000:].splitlines()]
    return " | ".join([line for line in lines if line and not line.startswith("WARNING")][-3:])[-400:]
