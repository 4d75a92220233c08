"""Output directories in which a new result replaces an old one whole, and touches nothing else."""

import errno
import os
import shutil
import signal
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from prof_bayes.errors import FilePath, InputError, ProfBayesError
from prof_bayes.formats.lock import exclusive
from prof_bayes.formats.text import json_text, read_json, write_atomic

MANIFEST = ".prof2-bayes-files.json"
LOCK = ".prof2-bayes-lock"
RESULT = "result"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def refuse_overwrite(targets: Iterable[Path], inputs: Iterable[FilePath]) -> None:
    sources = [source for source in inputs if os.path.isfile(source)]
    for target in targets:
        if target.exists() and any(target.samefile(source) for source in sources):
            raise InputError("is an input, and would be overwritten: choose another output", target)


def _read_manifest(directory: Path) -> dict[str, list[str]]:
    path = directory / MANIFEST
    content = read_json(path) if path.exists() else {}
    try:
        names = [directory / name for listed in content.values() for name in listed]
        if all(name.parent.resolve().is_relative_to(directory.resolve()) for name in names):
            return dict(content)
    except AttributeError, TypeError:
        pass
    raise InputError("does not list files of this directory: delete it", path)


@contextmanager
def staged_output(directory: FilePath, owner: str, inputs: Iterable[FilePath] = ()) -> Iterator[Path]:
    """Yield an empty directory to write in. On success its files replace those that `owner` wrote before.

    The owner RESULT also retires what the other owners derived from the earlier result.
    Files that we never wrote stay, and none of `inputs` is replaced.
    """
    directory = Path(directory)
    try:
        directory.mkdir(parents=True, exist_ok=True)
        busy = InputError("is being written by another command: wait, or choose another with -o", directory)
        with exclusive(directory / LOCK, busy), _staged(directory, owner, inputs) as stage:
            yield stage
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise ProfBayesError(
            f"no room to write in {directory} ({error.strerror}): its earlier files are unchanged"
        ) from None


@contextmanager
def _staged(directory: Path, owner: str, inputs: Iterable[FilePath]) -> Iterator[Path]:
    stage = Path(tempfile.mkdtemp(prefix=".partial-", dir=directory))
    try:
        yield stage
        written = sorted(str(path.relative_to(stage)) for path in stage.rglob("*") if path.is_file())
        manifest = _read_manifest(directory)
        retired = [name for key in list(manifest) if owner in (key, RESULT) for name in manifest.pop(key)]
        refuse_overwrite((directory / name for name in (*retired, *written)), inputs)
        for name in written:
            if (directory / name).is_dir():
                raise InputError("is a directory, where a file is to be written", directory / name)
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomic(stage / MANIFEST, json_text(manifest | {owner: written}))
        _swap(stage, directory, retired, written)
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def _swap(stage: Path, directory: Path, retired: list[str], written: list[str]) -> None:
    """Only renames are left, which need no disk space; signals wait until they are done."""
    held = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
    try:
        # A result is whole if it has its summary.json, so that goes first and comes last.
        for name in sorted(retired, key=lambda name: name != "summary.json"):
            (directory / name).unlink(missing_ok=True)
        for name in sorted([MANIFEST, *written], key=lambda name: name == "summary.json"):
            (stage / name).replace(directory / name)
        for parent in sorted({p for name in retired for p in Path(name).parents[:-1]}, reverse=True):
            with suppress(OSError):
                (directory / parent).rmdir()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, held)
