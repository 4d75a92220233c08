"""Progress bars for long work, shown on a terminal only."""

import logging
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

log = logging.getLogger("prof_bayes")


class _Bar(tqdm):
    monitor_interval = 0  # no background thread, which would make forking workers unsafe


def progress(items: Iterable[Any] | None, label: str, total: int | None = None) -> Any:
    """A tqdm bar, shown after a second if the package's log level is INFO or lower."""
    hidden = None if log.isEnabledFor(logging.INFO) else True
    return _Bar(items, desc=label, total=total, disable=hidden, leave=False, delay=1)
