"""Arrays with a JSON record, in one .npz file. Reading one runs no code."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from prof_bayes import FORMAT
from prof_bayes.errors import FilePath, InputError
from prof_bayes.formats.text import MAX_FILE_BYTES, check_size, json_text


def check_format(record: dict[str, Any], path: FilePath) -> None:
    if record["format"] not in range(1, FORMAT + 1):
        raise InputError(f"has format {record['format']}, and this release reads up to {FORMAT}: upgrade", path)


def archive_bytes(record: dict[str, Any], arrays: dict[str, Any]) -> bytes:
    """Arrays that are None are left out."""
    buffer = io.BytesIO()
    text = np.frombuffer(json_text({"format": FORMAT, **record}).encode(), dtype=np.uint8)
    np.savez(buffer, record=text, **{key: array for key, array in arrays.items() if array is not None})
    return buffer.getvalue()


@contextmanager
def open_archive(path: FilePath) -> Iterator[tuple[dict[str, Any], dict[str, np.ndarray]]]:
    """The record and the arrays. What the block finds missing or misshapen is reported as damage."""
    check_size(path, 4 * MAX_FILE_BYTES)
    try:
        with open(path, "rb") as stream, np.load(stream, allow_pickle=False) as file:
            arrays = dict(file)
        record = json.loads(arrays.pop("record").tobytes())
        check_format(record, path)
        yield record, arrays
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError) as error:
        raise InputError(f"is damaged, or not from prof2-bayes ({error!r})", path) from None
