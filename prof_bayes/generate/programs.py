"""Finding, running and stopping other programs. No shell is ever involved."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import psutil

from prof_bayes.errors import ProfBayesError

_FIRST_PAUSE, _LONGEST_PAUSE = 0.002, 0.05  # seconds between looks at a running program
_PAUSE_GROWTH = 1.2
_QUOTED_LINES, _QUOTED_CHARACTERS, _SEARCHED_CHARACTERS = 3, 400, 10_000

# What `run_together` is waiting for, in any thread, and the directory that each program started in.
_running: dict[subprocess.Popen[bytes], Path] = {}


class ProgramError(ProfBayesError):
    """A program crashed or ran out of time."""


def _search_path() -> str:
    # This interpreter's conda environment counts even when it is not activated.
    return os.pathsep.join([os.environ.get("PATH", os.defpath), str(Path(sys.executable).parent)])


def find_program(name: str, package: str | None = None) -> str:
    """The program's absolute path, or an error that names the conda-forge `package` which has it."""
    if found := shutil.which(name, path=_search_path()):
        return os.path.abspath(found)
    advice = f". Run: conda install -c conda-forge {package}" if package else ""
    raise ProfBayesError(f"cannot find the program {name}{advice}")


def cache_directory() -> Path:
    """Where files go that can be made again, such as a compiled driver."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "prof2-bayes").absolute()


def ask(*words: str) -> str:
    """What a short-lived program prints."""
    answer = subprocess.run(
        words, capture_output=True, text=True, errors="replace", env=os.environ | {"PATH": _search_path()}
    )
    if answer.returncode:
        raise ProgramError(f"{Path(words[0]).name} failed: {_last_lines(answer.stderr or answer.stdout)}")
    return answer.stdout.strip()


@contextlib.contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """Have SIGTERM and SIGHUP raise SystemExit, so that `finally` blocks stop what was started.

    Left alone are signals that the caller handles or ignores (nohup), and all of them outside the main thread.
    """

    def leave(number: int, _: object) -> None:
        for repeated in taken:  # batch systems and `timeout` send a second one, which must not cut the clean-up
            signal.signal(repeated, lambda *_: None)
        raise SystemExit(128 + number)

    in_main_thread = threading.current_thread() is threading.main_thread()
    wanted = (signal.SIGTERM, signal.SIGHUP) if in_main_thread else ()
    taken = [number for number in wanted if signal.getsignal(number) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, leave)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


@unwinding_on_signals()
def run_together(
    commands: Sequence[Sequence[str]], log: Path, deadline: float | None, variables: Mapping[str, str]
) -> float:
    """Run programs side by side in the log's directory, and return their CPU seconds.

    If one fails, or `time.monotonic()` passes the deadline, all are killed.
    """
    environment = {**os.environ, "PATH": _search_path(), **variables}
    waiting: dict[subprocess.Popen[bytes], str] = {}
    cpu_seconds = 0.0
    pause = _FIRST_PAUSE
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
                _running[process] = log.parent
        while waiting:
            time.sleep(pause)
            pause = min(pause * _PAUSE_GROWTH, _LONGEST_PAUSE)
            for process in list(waiting):
                ended, status, usage = os.wait4(process.pid, os.WNOHANG)
                if ended:
                    process.returncode = os.waitstatus_to_exitcode(status)
                    _running.pop(process, None)
                    cpu_seconds += usage.ru_utime + usage.ru_stime
                    _check_exit(waiting.pop(process), process.returncode, log)
            if waiting and deadline is not None and time.monotonic() > deadline:
                raise ProgramError(f"{' and '.join(waiting.values())} ran out of time")
    finally:
        for process in waiting:
            _kill(_family(process))
            process.wait()
            _running.pop(process, None)
    return cpu_seconds


def processes_in(directory: Path) -> list[psutil.Process]:
    """The programs that `run_together` started in or below the directory, with their descendants."""
    return [
        member
        for process, started_in in _running.copy().items()
        if started_in.is_relative_to(directory)
        for member in _family(process)
    ]


def stop_programs(directory: Path) -> None:
    """Kill `processes_in(directory)`, from any thread."""
    _kill(processes_in(directory))


def _family(process: subprocess.Popen[bytes]) -> list[psutil.Process]:
    try:
        parent = psutil.Process(process.pid)
        return [parent, *parent.children(recursive=True)]
    except psutil.NoSuchProcess:
        return []


def _kill(processes: Sequence[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


def _check_exit(name: str, code: int, log: Path) -> None:
    if code < 0:
        raise ProgramError(f"{name} was stopped by a signal ({signal.strsignal(-code)})")
    if code:
        raise ProgramError(f"{name} exited with status {code}: {_last_lines(log.read_text(errors='replace'))}")


def _last_lines(text: str) -> str:
    lines = [line.strip() for line in text[-_SEARCHED_CHARACTERS:].splitlines()]
    telling = [line for line in lines if line and not line.startswith("WARNING")]
    return " | ".join(telling[-_QUOTED_LINES:])[-_QUOTED_CHARACTERS:]
