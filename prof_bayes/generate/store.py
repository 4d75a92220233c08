"""A directory of finished runs that survives crashes and resumes.

DIR/NAME/            a complete run: params.dat, out.yoda.gz, run.json, the card and the log
DIR/.store/          the settings, and each run's point, size and seed, noted before it starts
DIR/.store/work/     runs in progress
DIR/.store/failed/   what failed runs left behind
"""

import contextlib
import fcntl
import hashlib
import json
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor, as_completed
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from prof_bayes import __version__
from prof_bayes.errors import FilePath, InputError, ProfBayesError
from prof_bayes.formats.params import write_params
from prof_bayes.formats.text import json_text, read_json, write_atomic
from prof_bayes.generate.executors import Workers, open_executor
from prof_bayes.model.generator import Generator, Job
from prof_bayes.progress import log, progress

LARGEST_SEED = 900_000_000  # Pythia's limit


def _digest(*content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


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
    def replica(cls, point: Mapping[str, float], events: int, index: int) -> "Request":
        """Named by its content, so that whoever asks for the same point and size shares the run."""
        name = _digest({name: float(value) for name, value in point.items()}, int(events))[:10]
        return cls(f"{name}-r{index}", point, events, {"replica": index})


@dataclass
class Batch:
    """By name: the directories of the complete runs and why the others failed. `made` were not there yet."""

    done: dict[str, Path] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    made: int = 0
    warnings: list[str] = field(default_factory=list)

    def require_all(self) -> "Batch":
        if self.failed:
            name, reason = next(iter(self.failed.items()))
            raise ProfBayesError(
                f"{len(self.failed)} of {len(self.failed) + len(self.done)} runs failed, and repeating the "
                f"command tries them again. Run {name}: {reason}"
            )
        return self


def _make_run(generator: Generator, job: Job, labels: Mapping[str, Any]) -> None:
    """The work of one worker. run.json comes last, and marks the run as complete."""
    start = time.monotonic()
    write_params(job.directory / "params.dat", job.point)
    generator.prepare(job)
    outcome = generator.generate(job)
    outcome.versions = {**outcome.versions, "prof2-bayes": __version__}
    record = {"events": job.events, "seed": job.seed, "seconds": time.monotonic() - start, **asdict(outcome)}
    write_atomic(job.directory / "run.json", json_text({**record, **labels}))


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
        self.directory, self.generator = Path(directory).absolute(), generator
        self.workers = workers or Workers()
        self._private = self.directory / ".store"
        self._origin = (purpose, seed)
        self._settings = {"purpose": purpose, "seed": seed, **generator.settings(), **(settings or {})}
        self._plan: dict[str, dict[str, Any]] = {}
        self._executor: Executor | None = None
        self._closing = contextlib.ExitStack()

    def __enter__(self) -> Self:
        visible = self.directory.is_dir() and any(self.directory.glob("[!.]*/"))
        if visible and not self._private.is_dir():
            raise InputError("holds directories that this command did not make: choose another", self.directory)
        (self._private / "work").mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as closing:
            try:
                fcntl.flock(closing.enter_context((self._private / "lock").open("w")), fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError("is in use by another command", self.directory) from None
            self._recover()
            self._read_plan()
            self._closing = closing.pop_all()
        return self

    def __exit__(self, *error: Any) -> None:
        self._executor = None
        self._closing.__exit__(*error)

    def pin(self, settings: Mapping[str, Any]) -> None:
        """Record settings, or refuse them if the directory was made with others."""
        file, now = self._private / "settings.json", json.loads(json_text(settings))
        before = read_json(file) if file.exists() else {}
        for key in now:
            if before.get(key, now[key]) != now[key]:
                change = f"{key}: {before[key]}, now {now[key]}"
                raise InputError(f"was made with other settings ({change}). Choose another directory", self.directory)
        write_atomic(file, json_text(before | now))

    def planned(self, prefix: str = "") -> list[Request]:
        """The runs that this or an earlier command asked for, finished or not, whose names start so."""
        return [
            Request(name, entry["point"], entry["events"], entry["labels"])
            for name, entry in self._plan.items()
            if name.startswith(prefix)
        ]

    def generate(self, requests: Sequence[Request]) -> Batch:
        """Make those of the runs that do not exist yet. A failure stops no other run."""
        self._note(requests)
        batch = Batch()
        missing = {request.name: request for request in requests if not self._is_done(request.name)}
        if missing and self._executor is None:
            self._executor = self._closing.enter_context(open_executor(self.workers, self._private))
        futures = {}
        for name, request in missing.items():
            assert self._executor is not None
            job = self._job(request)
            futures[self._executor.submit(_make_run, self.generator, job, dict(request.labels))] = name, job
        for future in progress(as_completed(futures), "runs", len(futures)):
            name, job = futures[future]
            if (error := future.exception()) is None:
                self._publish(job.directory, name)
                batch.made += 1
            else:
                batch.failed[name] = f"{error} (see {self._set_aside(job.directory, name)})"
                first_of_many = len(batch.failed) == 1 and batch.made + 1 < len(futures)
                (log.info if first_of_many else log.debug)("Run %s failed: %s", name, batch.failed[name])
        batch.failed = dict(sorted(batch.failed.items()))
        batch.done = {r.name: self.directory / r.name for r in requests if r.name not in batch.failed}
        batch.warnings = generator_warnings(list(batch.done.values()))
        return batch

    def prepare(self, requests: Sequence[Request]) -> Batch:
        """Write only each run's params.dat, filled cards and run.json, for jobs submitted elsewhere."""
        self._note(requests)
        batch = Batch({request.name: self.directory / request.name for request in requests})
        for request in requests:
            if not self._is_done(request.name):
                job = self._job(request)
                write_params(job.directory / "params.dat", job.point)
                self.generator.prepare(job)
                record = {"events": job.events, "seed": job.seed, "prepared": True, **request.labels}
                write_atomic(job.directory / "run.json", json_text(record))
                self._publish(job.directory, request.name)
                batch.made += 1
        return batch

    def _is_done(self, name: str) -> bool:
        return (self.directory / name / "run.json").is_file()

    def _job(self, request: Request) -> Job:
        # A fresh name each time, as a killed command's generator may still be writing to the last one.
        holder = Path(tempfile.mkdtemp(dir=self._private / "work"))
        holder.chmod(self._private.stat().st_mode)
        (holder / request.name).mkdir()
        seed = self._plan[request.name]["seed"]
        return Job(request.point, request.events, seed, holder / request.name, self.workers.timeout)

    def _publish(self, finished: Path, name: str) -> None:
        finished.rename(self.directory / name)
        shutil.rmtree(finished.parent, ignore_errors=True)
        shutil.rmtree(self._private / "failed" / name, ignore_errors=True)

    def _set_aside(self, unfinished: Path, name: str) -> Path:
        kept = self._private / "failed" / name
        shutil.rmtree(kept, ignore_errors=True)
        kept.parent.mkdir(exist_ok=True)
        unfinished.rename(kept)
        shutil.rmtree(unfinished.parent, ignore_errors=True)
        return kept

    def _recover(self) -> None:
        """Keep the runs that finished as the last command died, and clear away the rest."""
        for record in list(self._private.glob("work/*/*/run.json")):
            if not self._is_done(record.parent.name):
                self._publish(record.parent, record.parent.name)
        for holder in (self._private / "work").iterdir():
            shutil.rmtree(holder, ignore_errors=True)

    def _read_plan(self) -> None:
        settings_file, plan_file = self._private / "settings.json", self._private / "plan.json"
        if not any(self.directory.glob("*/run.json")):
            # Nothing succeeded, so a mended card may start afresh.
            settings_file.unlink(missing_ok=True)
            plan_file.unlink(missing_ok=True)
        self.pin(self._settings)
        self._plan = read_json(plan_file) if plan_file.exists() else {}

    def _note(self, requests: Sequence[Request]) -> None:
        """Give each new run seeds that no other here has, and put that on disk before anything runs."""
        count = self.generator.seeds_per_run
        taken = {entry["seed"] + offset for entry in self._plan.values() for offset in range(count)}
        plan = dict(self._plan)
        for request in requests:
            entry = {"point": request.point, "events": request.events, "labels": dict(request.labels)}
            if request.name in plan:
                if any(plan[request.name][key] != entry[key] for key in ("point", "events")):
                    raise InputError(
                        f"already has a run {request.name}, of another point or size. Choose a new directory",
                        self.directory,
                    )
                continue
            seed, attempt = 0, 0
            while not seed or taken.intersection(range(seed, seed + count)):
                digest = _digest(self._origin, request.name, request.point, request.events, attempt)
                seed, attempt = 1 + int(digest, 16) % (LARGEST_SEED - count), attempt + 1
            taken.update(range(seed, seed + count))
            plan[request.name] = entry | {"seed": seed}
        if plan != self._plan:
            write_atomic(self._private / "plan.json", json_text(plan))
            self._plan = plan


def generator_warnings(runs: Sequence[Path]) -> list[str]:
    """What the generator warned of in these run directories, each thing once."""
    counts = Counter(warning for run in runs for warning in read_json(run / "run.json").get("warnings", []))
    return [f"in {count} of {len(runs)} runs, {warning}" for warning, count in counts.items()]
