"""Telling a hung run from a slow one, by the times of its siblings.

The store publishes a `Patience` in a file, and beside each run, on whichever machine, a thread reads it.
Killing a healthy run is the worse mistake, so every doubt counts for the run.
"""

import contextlib
import os
import threading
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import psutil

from prof_bayes.errors import ProfBayesError
from prof_bayes.formats.text import json_text, read_json, write_atomic
from prof_bayes.generate.processes import processes_in, stop_programs

SLOWER_THAN_SIBLINGS = 20  # parameters and machines change a run's time several times over
LEAST_SECONDS = 300.0
_LEAST_SIBLINGS = 2
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 20.0  # seconds between looks at a run
_PAUSE_GROWTH = 1.1


class HungError(ProfBayesError):
    """A run was stopped, as it had been silent for far longer than its siblings took."""


@dataclass(frozen=True)
class Patience:
    """How long a run may be silent, given the `siblings` that have finished."""

    siblings: int = 0
    seconds: float = 0.0
    seconds_per_event: float = 0.0

    def after(self, seconds: float, events: int) -> Patience:
        """With one more sibling, which took that long. The slowest decides."""
        allowed = SLOWER_THAN_SIBLINGS * seconds
        return Patience(
            self.siblings + 1,
            max(self.seconds, allowed, LEAST_SECONDS),
            max(self.seconds_per_event, allowed / max(events, 1)),
        )

    def limit(self, events: int, running: int) -> float:
        """Seconds. A larger run gets more in proportion; a smaller one gets no less, as it has to start up too.

        The first to finish are the quickest, so there is no limit until they are as many as those `running`.
        """
        if self.siblings < max(_LEAST_SIBLINGS, running):
            return float("inf")
        return max(self.seconds, self.seconds_per_event * events)

    def write(self, file: Path) -> None:
        """Publish it for the workers."""
        write_atomic(file, json_text(asdict(self)))


class _Silence:
    """The seconds for which a run has had its chance, and written to none of its files."""

    def __init__(self, directory: Path):
        self.seconds = 0.0
        self._directory = directory
        self._last_write = 0
        self._cpu_seconds = 0.0

    def add(self, pause: float) -> None:
        """Count a pause. A program that waits for a CPU or a disk is charged only for the CPU time that it got."""
        cpu_seconds = 0.0
        wants_to_work = False
        for process in processes_in(self._directory):
            with contextlib.suppress(psutil.Error):
                times = process.cpu_times()
                cpu_seconds += times.user + times.system + times.children_user + times.children_system
                wants_to_work |= process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
        got = max(cpu_seconds - self._cpu_seconds, 0)
        self._cpu_seconds = cpu_seconds
        last_write = max(path.lstat().st_mtime_ns for path in [self._directory, *self._directory.rglob("*")])
        if last_write != self._last_write:
            self._last_write = last_write
            self.seconds = 0.0
        else:
            self.seconds += min(pause, got) if wants_to_work else pause


@contextlib.contextmanager
def watched(directory: Path, events: int, patience_file: Path, runs_in_progress: Path) -> Iterator[None]:
    """Kill the programs of the run in `directory` if it hangs, and then raise HungError."""
    finished = threading.Event()
    hung_after: list[float] = []

    def watch() -> None:
        silence = _Silence(directory)
        pause = _FIRST_PAUSE
        # Pauses are counted, and not the clock, so the time for which a job is suspended does not count.
        while not finished.wait(pause):
            with contextlib.suppress(OSError, ProfBayesError):  # files come and go: look again later
                silence.add(pause)
                patience = Patience(**read_json(patience_file))
                if silence.seconds > patience.limit(events, len(os.listdir(runs_in_progress))):
                    hung_after.append(silence.seconds)
                    stop_programs(directory)
            pause = min(pause * _PAUSE_GROWTH, _LONGEST_PAUSE)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    except ProfBayesError:
        if not hung_after:
            raise
        raise HungError(
            f"taken as hung: it wrote nothing for {hung_after[0]:.0f} s, over {SLOWER_THAN_SIBLINGS} times as long "
            "as the slowest finished run took. If it is only slow, give a --timeout that allows for it"
        ) from None
    finally:
        finished.set()
        watcher.join()
