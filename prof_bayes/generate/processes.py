"""Running and stopping the programs of a run. No shell is ever involved."""

import contextlib
import os
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import psutil

from prof_bayes.programs import ProgramError, last_lines, search_path

_FIRST_PAUSE, _LONGEST_PAUSE = 0.002, 0.05  # seconds between looks at a running program
_PAUSE_GROWTH = 1.2

# What `run_together` is waiting for, in any thread, and the directory that each program started in.
_running: dict[subprocess.Popen[bytes], Path] = {}


def cache_directory() -> Path:
    """Where files go that can be made again, such as a compiled driver."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "prof2-bayes").absolute()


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
    environment = {**os.environ, "PATH": search_path(), **variables}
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
                waiting[process] = _program_name(words)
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


def _program_name(words: Sequence[str]) -> str:
    """A Python script goes by its own name."""
    is_script = Path(words[0]).name.startswith("python") and len(words) > 1 and os.path.isfile(words[1])
    return Path(words[1] if is_script else words[0]).name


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
        raise ProgramError(f"{name} exited with status {code}: {last_lines(log.read_text(errors='replace'))}")
