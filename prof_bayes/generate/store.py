"""A directory of finished runs that survives crashes and resumes.

DIR/NAME/              a complete run: params.dat, out.yoda.gz, run.json, the card and the log
DIR/.store/            the ledger: the settings, and each run's point, size and seed, noted before it starts
DIR/.store/work/       runs in progress
DIR/.store/failed/     what failed runs left behind
DIR/.store/replaced/   what remained of runs that had lost a YODA file, and were made again
"""

import contextlib
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from prof_bayes.errors import FilePath, InputError, ProfBayesError
from prof_bayes.formats.lock import exclusive
from prof_bayes.generate.attempts import Task, make_run, prepare_run
from prof_bayes.generate.executors import Workers, failure_reason, open_executor
from prof_bayes.generate.ledger import Ledger, digest
from prof_bayes.generate.registry import store_recipe
from prof_bayes.generate.run_record import RECORD_FILE, RunRecord, generator_warnings
from prof_bayes.generate.watchdog import Patience
from prof_bayes.model.generator import Generator
from prof_bayes.progress import as_finished, log

_NAME_LENGTH = 10


@dataclass(frozen=True)
class Request:
    """A run to make. `name` is its directory, and `labels` are added to its run.json."""

    name: str
    point: Mapping[str, float]
    events: int
    labels: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "point", {name: float(value) for name, value in self.point.items()})
        object.__setattr__(self, "events", int(self.events))

    @classmethod
    def replica(cls, point: Mapping[str, float], events: int, index: int) -> Request:
        """Named by its content, so that whoever asks for the same point and size shares the run."""
        name = digest({name: float(value) for name, value in point.items()}, int(events))[:_NAME_LENGTH]
        return cls(f"{name}-r{index}", point, events, {"replica": index})


@dataclass
class Batch:
    """By name: the directories of the complete runs and why the others failed. `made` were not there yet."""

    done: dict[str, Path] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    made: int = 0
    warnings: list[str] = field(default_factory=list)

    def require_all(self) -> Batch:
        """The batch itself, or an error if any run failed."""
        if self.failed:
            name, reason = next(iter(self.failed.items()))
            raise ProfBayesError(
                f"{len(self.failed)} of {len(self.failed) + len(self.done)} runs failed, and repeating the "
                f"command tries them again. Run {name}: {reason}"
            )
        return self


class RunStore:
    """Use as `with RunStore(...) as store: store.generate(requests)`. One command holds it at a time.

    `purpose` ("grid", "optimize", "compare", ...) enters every seed, so that runs made for different ends
    are independent even under one `seed`. A directory made with other `settings` is refused.
    """

    def __init__(
        self,
        directory: FilePath,
        generator: Generator,
        purpose: str,
        *,
        seed: int = 0,
        workers: Workers | None = None,
        settings: Mapping[str, Any] | None = None,
    ):
        self.directory = Path(directory).absolute()
        self.generator = generator
        self.workers = workers or Workers()
        self._private = self.directory / ".store"
        self._work = self._private / "work"
        self._patience_file = self._private / "patience.json"
        self._settings = {"purpose": purpose, "seed": seed, **generator.settings(), **(settings or {})}
        self._ledger = Ledger(self._private, (purpose, seed), generator.seeds_per_run)
        self._patience = Patience()
        self._timed: set[str] = set()
        self._executor: Executor | None = None
        self._closing = contextlib.ExitStack()

    def __enter__(self) -> Self:
        if self.directory.exists() and not self.directory.is_dir():
            raise InputError("is a file, so it cannot hold runs: choose another name", self.directory)
        if any(path.is_dir() for path in self.directory.glob("[!.]*")) and not self._private.is_dir():
            raise InputError("holds directories that this command did not make: choose another", self.directory)
        self._work.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as closing:
            busy = InputError("is in use by another command", self.directory)
            closing.enter_context(exclusive(self._private / "lock", busy))
            self._recover()
            if not any(self.directory.glob(f"*/{RECORD_FILE}")):
                self._ledger.forget()  # nothing succeeded, so a mended card may start afresh
            self._ledger.pin(self._settings)
            self._ledger.read()
            store_recipe(self.generator, self.directory)
            self._closing = closing.pop_all()
        return self

    def __exit__(self, *error: Any) -> None:
        self._executor = None
        self._closing.__exit__(*error)

    def pin(self, settings: Mapping[str, Any]) -> None:
        """Record settings, or refuse them if the directory was made with others."""
        self._ledger.pin(settings)

    def planned(self, prefix: str = "") -> list[Request]:
        """The runs that this or an earlier command asked for, finished or not, whose names start so."""
        return [
            Request(name, entry.point, entry.events, entry.labels)
            for name, entry in self._ledger.entries.items()
            if name.startswith(prefix)
        ]

    def has(self, request: Request) -> bool:
        """Whether its run was made."""
        return (self.directory / request.name / RECORD_FILE).is_file()

    def generate(self, requests: Sequence[Request]) -> Batch:
        """Make those of the runs that do not exist yet. A failure stops no other run."""
        tasks = self._tasks_for(requests)
        self._patience.write(self._patience_file)
        futures = {self._opened_executor().submit(make_run, task): task for task in tasks}
        batch = Batch()
        for future in as_finished(futures, "runs"):
            task = futures[future]
            if (error := future.exception()) is None:
                self._publish(future.result())
                self._take_time(task.name, RunRecord.read(self.directory / task.name))
                self._patience.write(self._patience_file)
                batch.made += 1
            else:
                batch.failed[task.name] = self._set_aside(task, error)
                # The caller reports failures at the end, so tell of the first only if that end is not yet here.
                first_of_many = len(batch.failed) == 1 and not all(other.done() for other in futures)
                (log.info if first_of_many else log.debug)("Run %s failed: %s", task.name, batch.failed[task.name])
            for attempt in task.attempts():
                shutil.rmtree(attempt.parent, ignore_errors=True)
        batch.failed = dict(sorted(batch.failed.items()))
        batch.done = {r.name: self.directory / r.name for r in requests if r.name not in batch.failed}
        batch.warnings = generator_warnings(list(batch.done.values()))
        return batch

    def prepare(self, requests: Sequence[Request]) -> Batch:
        """Write only each run's params.dat, filled cards and run.json, for jobs submitted elsewhere."""
        tasks = self._tasks_for(requests)
        for task in tasks:
            self._publish(prepare_run(task))
        return Batch({request.name: self.directory / request.name for request in requests}, made=len(tasks))

    def _opened_executor(self) -> Executor:
        """Opened at the first run to make, so that a command with nothing to do submits no job."""
        if self._executor is None:
            self._executor = self._closing.enter_context(open_executor(self.workers, self._private))
        return self._executor

    def _tasks_for(self, requests: Sequence[Request]) -> list[Task]:
        """Note the requests in the ledger, and give a task for each that has no sound run yet."""
        for run in (self.directory / request.name for request in requests):
            if run.exists() and not (run / RECORD_FILE).is_file():
                raise InputError(f"is in the way: it has no {RECORD_FILE}, so it is no finished run. Move it away", run)
        self._ledger.note([(request.name, request.point, request.events, request.labels) for request in requests])
        return [
            Task(
                self.generator,
                name,
                request.point,
                request.events,
                self._ledger.entries[name].seed,
                dict(request.labels),
                self.workers.timeout,
                self._work,
                self._patience_file,
            )
            for name, request in {request.name: request for request in requests}.items()
            if not self._keep_if_sound(name)
        ]

    def _keep_if_sound(self, name: str) -> bool:
        """Whether the run is there and whole. One that has lost a YODA file is moved out of the way."""
        run = self.directory / name
        if not run.exists():
            return False
        record = RunRecord.read(run)
        if lost := record.lost_output(run):
            (self._private / "replaced").mkdir(exist_ok=True)
            kept = run.rename(tempfile.mkdtemp(prefix=f"{name}-", dir=self._private / "replaced"))
            log.warning("Run %s is made again, as its %s is gone or cut short. The rest is in %s", name, lost, kept)
            return False
        self._take_time(name, record)
        return True

    def _take_time(self, name: str, record: RunRecord) -> None:
        if record.seconds is not None and name not in self._timed:
            self._timed.add(name)
            self._patience = self._patience.after(record.seconds, record.events)

    def _publish(self, finished: Path) -> None:
        """One rename, so that a run is in the directory whole or not at all."""
        run = self.directory / finished.name
        if run.exists():
            raise InputError("appeared while that run was being made. Move it away, and repeat the command", run)
        finished.rename(run)
        shutil.rmtree(finished.parent, ignore_errors=True)
        shutil.rmtree(self._private / "failed" / run.name, ignore_errors=True)

    def _set_aside(self, task: Task, error: BaseException) -> str:
        """Keep what the last attempt left, and say why it failed."""
        reason = failure_reason(error)
        attempts = task.attempts()
        if not attempts:  # no worker took it up
            return reason
        kept = self._private / "failed" / task.name
        shutil.rmtree(kept, ignore_errors=True)
        kept.parent.mkdir(exist_ok=True)
        attempts[-1].rename(kept)
        shutil.rmtree(attempts[-1].parent, ignore_errors=True)
        return f"{reason} (see {kept})"

    def _recover(self) -> None:
        """Keep the runs that finished as the last command died, and clear away the rest."""
        for record in list(self._work.glob(f"*/*/{RECORD_FILE}")):
            if not (self.directory / record.parent.name / RECORD_FILE).exists():
                self._publish(record.parent)
        for holder in self._work.iterdir():
            shutil.rmtree(holder, ignore_errors=True)
