"""Where runs happen: on this machine, or wherever a Parsl configuration sends them."""

import contextlib
import runpy
import shlex
import traceback
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prof_bayes.errors import FilePath, InputError, require
from prof_bayes.formats.text import check_size
from prof_bayes.generate.programs import cache_directory, stop_all


@dataclass(frozen=True)
class Workers:
    """`jobs` runs at a time here, or a Parsl configuration file; and the seconds allowed for a run."""

    jobs: int = 1
    parsl: FilePath | None = None
    timeout: float | None = None


@contextlib.contextmanager
def open_executor(workers: Workers, scratch: Path) -> Iterator[Executor]:
    if workers.parsl is not None:
        config = read_parsl_config(workers.parsl)
        config.run_dir = _parsl_directory(config.run_dir, scratch, workers.parsl)
        executor = require("parsl.concurrent").ParslPoolExecutor(config)
        try:
            yield executor
        finally:
            executor.shutdown(wait=False)
        return
    # Each thread only waits for a generator process of its own, so a crash cannot break the pool.
    with ThreadPoolExecutor(workers.jobs) as pool:
        try:
            yield pool
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            stop_all()
            raise


def _parsl_directory(configured: str, scratch: Path, config_file: FilePath) -> str:
    """Parsl writes this path into shell scripts without quotes, and waits for ever if it has a blank."""
    choices = [scratch / "parsl", cache_directory() / "parsl"] if configured == "runinfo" else [Path(configured)]
    for choice in (str(path.absolute()) for path in choices):
        if shlex.quote(choice) == choice:
            return choice
    raise InputError("set `run_dir` to a path without blanks or special characters", config_file)


def read_parsl_config(path: FilePath) -> Any:
    """Run a Python file that defines `config`, and refuse one that would listen on every address."""
    parsl = require("parsl")
    check_size(path)
    try:
        config = runpy.run_path(str(path)).get("config")
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        line = lines[-1] if lines else getattr(error, "lineno", None)
        raise InputError(f"{type(error).__name__}: {error}", path, line) from None
    if not isinstance(config, parsl.Config):
        raise InputError("must define `config`, a parsl.Config", path)
    for executor in config.executors:
        if getattr(executor, "address", "not listening") in (None, "", "*", "0.0.0.0", "::"):
            raise InputError(f"the executor {executor.label} would listen on every address: set `address`", path)
    return config
