"""Lines and numbers of text files, as people type and save them."""

import json
import math
import os
import re
import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import charset_normalizer

from prof_bayes.errors import FilePath, InputError

MAX_FILE_BYTES = 1 << 30
MAX_TYPED_FILE_BYTES = 16 << 20

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[-+]?inf(inity)?", re.ASCII)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_COMMENT = re.compile(r"(^|\s)#.*|^\s*(!|//).*|\s(!|//)(\s.*)?$")
_SEPARATOR = re.compile(r"\s*=\s*|,?\s+")


def check_size(path: FilePath, limit: int = MAX_FILE_BYTES) -> None:
    """Refuse a file that is absent, or too large to be what it claims."""
    if not os.path.exists(path) or os.path.isdir(path):
        raise InputError("is a directory, not a file" if os.path.isdir(path) else "no such file", path)
    if os.path.getsize(path) > limit:
        raise InputError(f"is larger than the limit of {limit >> 20} MiB for such a file", path)


def read_text(path: FilePath, limit: int = MAX_FILE_BYTES) -> str:
    """A file in UTF-8, UTF-16 or Windows-1252, of at most `limit` bytes."""
    check_size(path, limit)
    readings = charset_normalizer.from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=math.inf)
    if not readings:
        raise InputError("is not a text file", path)
    return str(max(readings, key=lambda reading: "utf_8" in reading.could_be_from_charset))


def read_json(path: FilePath) -> Any:
    """A JSON file in which no object repeats a key: the parser would keep the last, silently."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        entries = dict(pairs)
        if len(entries) < len(pairs):
            keys = [key for key, _ in pairs]
            repeated = next(key for key, first in zip(keys, [*entries, None], strict=False) if key != first)
            raise InputError(f"{repeated} is given twice", path)
        return entries

    try:
        return json.loads(read_text(path), object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise InputError(f"is not valid JSON: {error.msg}", path, error.lineno) from None
    except RecursionError:
        raise InputError("is nested too deeply", path) from None


def parse_number(word: str, path: FilePath | None = None, line: int | None = None) -> float:
    """A number, also as Fortran (1D-3), a word processor (−1) or a European keyboard (0,5) spells it."""
    if _THOUSANDS.fullmatch(word):
        readings = f"{word.replace(',', '.')} or {word.replace(',', '')}"
        raise InputError(f"{word} is ambiguous: write {readings}", path, line)
    plain = word.lower().replace("−", "-").replace("d", "e").replace(",", ".")
    if not _NUMBER.fullmatch(plain):
        raise InputError(f"expected a number, found {word!r}", path, line)
    return float(plain)


@dataclass(frozen=True)
class Line:
    """A line of a typed file without its comment, and where it came from."""

    text: str
    path: FilePath
    number: int

    @property
    def words(self) -> list[str]:
        """`a 1`, `a = 1` and `a, 1` all give two words."""
        return _SEPARATOR.split(self.text)

    def error(self, message: str) -> InputError:
        """An error that names this line, for the caller to raise."""
        return InputError(message, self.path, self.number)

    def value(self, word: str) -> float:
        """One of this line's words as a finite number."""
        number = parse_number(word, self.path, self.number)
        if not math.isfinite(number):
            raise self.error(f"expected a finite number, found {word}")
        return number


def read_lines(path: FilePath) -> Iterator[Line]:
    """The lines that say something. A comment's `#` starts the line or follows a blank."""
    for number, raw in enumerate(read_text(path, MAX_TYPED_FILE_BYTES).splitlines(), 1):
        if text := _COMMENT.sub("", raw).strip():
            yield Line(text, path, number)


def write_atomic(path: FilePath, content: str | bytes) -> None:
    """Write a file whole or not at all."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.{secrets.token_hex(4)}.partial")
    try:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def json_text(content: Any) -> str:
    """Strict JSON: arrays become lists, and numbers that are not finite become null."""
    loose = json.dumps(content, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value))
    return json.dumps(json.loads(loose, parse_constant=lambda _: None), indent=1) + "\n"
