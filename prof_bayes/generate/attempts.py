"""What a worker does with one run, here or on another machine."""

import contextlib
import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from prof_bayes import __version__
from prof_bayes.formats.params import write_params
from prof_bayes.generate.run_record import RunRecord, output_sizes
from prof_bayes.generate.watchdog import watched
from prof_bayes.model.generator import Generator, Job

_TOKEN_BYTES = 6


def _token() -> str:
    return secrets.token_hex(_TOKEN_BYTES)


@dataclass(frozen=True)
class Task:
    """A run for a worker to make. Parsl may attempt it more than once.

    Each attempt has an empty directory, `work/TICKET-xxxx/NAME`: the one before it leaves files and pipes
    behind, and may still be writing to them.
    """

    generator: Generator
    name: str
    point: Mapping[str, float]
    events: int
    seed: int
    labels: Mapping[str, Any]
    timeout: float | None
    work: Path
    patience_file: Path
    ticket: str = field(default_factory=_token)

    def attempts(self) -> list[Path]:
        """The directories of its attempts so far, the latest last."""
        return sorted(self.work.glob(f"{self.ticket}-*/*"), key=lambda run: run.parent.stat().st_mtime_ns)


def _begin(task: Task) -> Job:
    holder = task.work / f"{task.ticket}-{_token()}"
    holder.mkdir()  # fails on a worker that cannot see the store
    job = Job(task.point, task.events, task.seed, holder / task.name, task.timeout)
    job.directory.mkdir()
    write_params(job.directory / "params.dat", job.point)
    task.generator.prepare(job)
    return job


def prepare_run(task: Task) -> Path:
    """Write only the point and the filled cards. Returns their directory."""
    job = _begin(task)
    RunRecord(job.events, job.seed, prepared=True).write(job.directory, task.labels)
    return job.directory


def make_run(task: Task) -> Path:
    """One attempt at the whole run. Returns its directory."""
    start = time.monotonic()
    job = _begin(task)
    watchdog = watched(job.directory, job.events, task.patience_file, task.work)
    with watchdog if task.timeout is None else contextlib.nullcontext():
        outcome = task.generator.generate(job)
    record = RunRecord(
        job.events,
        job.seed,
        seconds=time.monotonic() - start,
        cpu_seconds=outcome.cpu_seconds,
        versions={**outcome.versions, "prof2-bayes": __version__},
        warnings=outcome.warnings,
        outputs=output_sizes(job.directory),
    )
    record.write(job.directory, task.labels)
    return job.directory
