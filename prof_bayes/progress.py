"""Progress of long work: a bar on a terminal, and a line in the log now and then elsewhere, as in a batch job."""

import io
import logging
import queue
import sys
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import Future
from typing import Any

from tqdm import tqdm

log = logging.getLogger("prof_bayes")

BAR_DELAY = 1.0  # seconds before a bar appears
FIRST_LINE_AFTER = 30.0  # seconds; work that is done sooner logs nothing
_LONGEST_GAP = 600.0
_SECONDS_BETWEEN_LOOKS = 1.0
_GAP_OVER_ELAPSED = 0.2  # lines grow rarer, so that a day's job logs about 150


class _Bar(tqdm):
    monitor_interval = 0  # no background thread, which would make forking workers unsafe


class _Lines(_Bar):
    """Logs `runs: 12 of 40 after 03:10, about 07:23 left` whenever a bar would be redrawn."""

    def __iter__(self) -> Iterator[Any]:
        with self:  # tqdm's own loop would keep the first `mininterval`
            for item in self.iterable:
                yield item
                self.update()

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        elapsed = self.format_dict["elapsed"]
        if msg is None and elapsed >= FIRST_LINE_AFTER:  # tqdm passes a message only to wipe the bar
            count = f"{self.n:,} of {self.total:,}" if self.total else f"{self.n:,} steps"
            midway = 0 < self.n < (self.total or 0)
            left = f", about {self.format_interval(elapsed * (self.total / self.n - 1))} left" if midway else ""
            log.info("%s: %s after %s%s", self.desc, count, self.format_interval(elapsed), left)
        self.mininterval = min(max(FIRST_LINE_AFTER, _GAP_OVER_ELAPSED * elapsed), _LONGEST_GAP)
        return False


def as_finished(futures: Collection[Future[Any]], label: str) -> Iterator[Future[Any]]:
    """The futures as they finish. Progress is shown meanwhile too, as when jobs wait in a queue."""
    finished: queue.SimpleQueue[Future[Any]] = queue.SimpleQueue()
    for future in futures:
        future.add_done_callback(finished.put)
    with progress(None, label, len(futures)) as bar:
        for _ in futures:
            while True:
                try:
                    future = finished.get(timeout=_SECONDS_BETWEEN_LOOKS)
                    break
                except queue.Empty:
                    bar.update(0)
            yield future
            bar.update()


def progress(items: Iterable[Any] | None, label: str, total: int | None = None) -> Any:
    """A tqdm over the items, or one to `update()` by hand. It is silent unless the package logs at INFO."""
    shared = {"desc": label, "total": total, "disable": not log.isEnabledFor(logging.INFO), "leave": False}
    if sys.stderr is not None and sys.stderr.isatty():
        return _Bar(items, delay=BAR_DELAY, **shared)
    return _Lines(items, file=io.StringIO(), delay=FIRST_LINE_AFTER, mininterval=FIRST_LINE_AFTER, miniters=0, **shared)
