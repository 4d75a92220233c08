"""Where runs happen: on this machine, or wherever a Parsl configuration sends them."""

import contextlib
import logging
import math
import re
import runpy
import shlex
import threading
import traceback
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prof_bayes.errors import FilePath, InputError, require
from prof_bayes.formats.text import check_size
from prof_bayes.generate.processes import cache_directory, stop_programs, unwinding_on_signals
from prof_bayes.generate.watchdog import HungError
from prof_bayes.programs import find_program

_PARSL_DEFAULT_DIRECTORY = "runinfo"
_INTERCHANGE = "interchange.py"
_EVERY_ADDRESS = (None, "", "*", "0.0.0.0", "::")
_SECONDS_BETWEEN_KILLS = 0.1


@dataclass(frozen=True)
class Workers:
    """`jobs` runs at a time here, or a Parsl configuration file.

    `timeout` is the seconds allowed for a run. Without it, a hung run is judged by its siblings' times.
    """

    jobs: int = 1
    parsl: FilePath | None = None
    timeout: float | None = None


@contextlib.contextmanager
def open_executor(workers: Workers, scratch: Path) -> Iterator[Executor]:
    """An executor for runs that work below `scratch`. Leaving it, also through a signal, stops them all."""
    pool = _local_pool(workers.jobs, scratch) if workers.parsl is None else _parsl_pool(workers.parsl, scratch)
    with unwinding_on_signals(), pool as executor:
        yield executor


@contextlib.contextmanager
def _local_pool(jobs: int, scratch: Path) -> Iterator[Executor]:
    # Each thread only waits for a generator process of its own, so a crash cannot break the pool.
    pool = ThreadPoolExecutor(jobs)
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        waiter = threading.Thread(target=pool.shutdown)
        waiter.start()
        while waiter.is_alive():  # more than once, as a thread may be just about to start a program
            stop_programs(scratch)
            waiter.join(_SECONDS_BETWEEN_KILLS)


@contextlib.contextmanager
def _parsl_pool(config_file: FilePath, scratch: Path) -> Iterator[Executor]:
    # Parsl sets its logger to DEBUG for the sake of its own file, and all of that would reach the terminal.
    logging.getLogger("parsl").propagate = False
    config = read_parsl_config(config_file)
    config.run_dir = _parsl_directory(config.run_dir, scratch, config_file)
    config.retry_handler = config.retry_handler or _retry_cost
    for executor in config.executors:
        # Parsl looks for its own program on the PATH, which lacks it in an environment that is not activated.
        if getattr(executor, "interchange_launch_cmd", None) == [_INTERCHANGE]:
            executor.interchange_launch_cmd = [find_program(_INTERCHANGE)]
    executor = require("parsl.concurrent").ParslPoolExecutor(config)
    try:
        yield executor
    finally:
        executor.shutdown(wait=False)


def failure_reason(error: BaseException) -> str:
    """One line on why a run failed. When Parsl gives up on a batch system it lists every job: the first will do."""
    reason = " ".join(str(error).split()) or type(error).__name__
    if jobs := re.match(r"Error 1: (.*?)( Error 2: |$)", reason):
        return f"no batch job could start; check the Parsl configuration. {jobs[1]}"
    return reason


def _retry_cost(error: Exception, _: object) -> float:
    """How much of the configuration's `retries` a failure uses. With the same seed, a run would hang again."""
    return math.inf if isinstance(error, HungError) else 1


def _parsl_directory(configured: str, scratch: Path, config_file: FilePath) -> str:
    """Parsl writes this path into shell scripts without quotes, and waits for ever if it has a blank."""
    choices = (
        [scratch / "parsl", cache_directory() / "parsl"]
        if configured == _PARSL_DEFAULT_DIRECTORY
        else [Path(configured)]
    )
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
        if getattr(executor, "address", "not listening") in _EVERY_ADDRESS:
            raise InputError(f"the executor {executor.label} would listen on every address: set `address`", path)
    return config
