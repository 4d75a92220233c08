"""One command at a time in a directory."""

import fcntl
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# A record lock does not keep out its own process, which would even lose it by opening the file again.
_held: set[Path] = set()
_taking = threading.Lock()


@contextmanager
def exclusive(path: Path, refusal: Exception) -> Iterator[None]:
    """Hold the lock file `path`, or raise `refusal` if another command does.

    A record lock ends with the process that took it. Under `flock` its children share the lock, so
    that a killed command would keep the next one out for as long as any of them lingers.
    """
    path = path.resolve()
    with _taking:
        if path in _held:
            raise refusal
        _held.add(path)
    try:
        with path.open("w") as file:
            if not _take(file.fileno(), path):
                raise refusal
            try:
                yield
            finally:
                path.unlink(missing_ok=True)
    finally:
        _held.remove(path)


def _take(descriptor: int, path: Path) -> bool:
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return os.path.samestat(os.fstat(descriptor), path.stat())  # its last holder deletes it
    except BlockingIOError, PermissionError, FileNotFoundError:
        return False
    except OSError:  # some cluster file systems have no locks
        return True
