"""A YODA file, plain, gzipped or HDF5, as the blocks of text that hold its objects."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

from isal import igzip, isal_zlib

from prof_bayes.errors import FilePath, InputError, ProfBayesError
from prof_bayes.formats.rivet_python import ask_python_of
from prof_bayes.formats.text import MAX_FILE_BYTES

_CHUNK_BYTES = 1 << 20
_BEGIN = re.compile(rb"BEGIN (YODA_\S+)[ \t]+([^\n]*)")


class EmptyFileError(InputError):
    """A file with nothing in it. Among reference files that is harmless: Rivet ships three."""


class Block(NamedTuple):
    """One object. `kind` is as in `YODA_HISTO1D_V2`, and `text` lies between its BEGIN and END lines."""

    name: str
    kind: bytes
    text: bytes
    line: Callable[[], int]


def read_blocks(path: FilePath, keep: Callable[[str], bool]) -> Iterator[Block]:
    """The objects whose names `keep` accepts. A file that is cut short is refused, whichever object it cuts."""
    text = _hdf5_as_text(path) if str(path).endswith(".h5") else _unpacked(path)
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    starts = list(_BEGIN.finditer(text))
    if not starts:
        raise InputError("holds no YODA objects", path) if text.strip() else EmptyFileError("is empty", path)
    stops = [start.start() for start in starts[1:]] + [len(text)]
    for start, stop in zip(starts, stops, strict=True):
        name = start[2].strip().decode(errors="replace")
        end = text.rfind(b"END " + start[1], start.end(), stop)
        if end < 0:
            raise InputError(f"is truncated: {name} has no end", path, _line_of(start))
        if keep(name):
            yield Block(name, start[1], text[start.end() : end], partial(_line_of, start))


def _line_of(match: re.Match[bytes]) -> int:
    return match.string.count(b"\n", 0, match.start()) + 1


def _unpacked(path: FilePath) -> bytes:
    try:
        with igzip.open(path) if str(path).endswith(".gz") else open(path, "rb") as stream:
            chunks = list(islice(iter(lambda: stream.read(_CHUNK_BYTES), b""), MAX_FILE_BYTES // _CHUNK_BYTES))
            if stream.read(1):
                raise InputError(f"unpacks to more than the limit of {MAX_FILE_BYTES >> 20} MiB", path)
    except (EOFError, isal_zlib.error, igzip.BadGzipFile) as error:  # type: ignore[misc]
        raise InputError(f"is truncated or damaged ({error})", path) from None
    return b"".join(chunks)


def _hdf5_as_text(path: FilePath) -> bytes:
    """Only YODA knows the layout of its HDF5 files, and only if it was built to. conda-forge's is not."""
    try:
        answer = ask_python_of("yoda", "hdf5_as_text", str(path))
    except ProfBayesError:
        answer = {}
    if "fault" in answer:
        raise InputError(f"YODA cannot read it: {answer['fault']}", path)
    if "text" not in answer:
        raise ProfBayesError(
            f"{path} needs, on the PATH, a YODA 2.1 or later that was built with HDF5. "
            "Or convert it where it was made: yodacnv FILE.yoda.h5 FILE.yoda.gz"
        )
    return answer["text"].encode()
