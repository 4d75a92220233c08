"""Independent pieces of work, spread over processes."""

import multiprocessing
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from prof_bayes.errors import ProfBayesError
from prof_bayes.progress import progress

_work: list[Callable[[Any], Any]] = []


def _call(item: Any) -> Any:
    return _work[-1](item)


def parallel_map[Item, Answer](
    work: Callable[[Item], Answer], items: Sequence[Item], jobs: int, label: str
) -> list[Answer]:
    """Workers are forked: that spares them the imports and a copy of `work`, and the caller a `__main__` guard."""
    if jobs == 1 or len(items) < 4:
        return [work(item) for item in progress(items, label)]
    try:
        with ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), _work.append, (work,)) as pool:
            return list(progress(pool.map(_call, items, chunksize=2), label, len(items)))
    except BrokenProcessPool:
        raise ProfBayesError(f"a process died while {label}: a library crashed, or memory ran out") from None
