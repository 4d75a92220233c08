"""Limits and ranges files: `name low high`, or `name value` to fix a parameter."""

from collections.abc import Collection

from prof_bayes.errors import FilePath, InputError, unknown_name
from prof_bayes.formats.text import read_lines

Ranges = dict[str, tuple[float, float]]


def read_limits(path: FilePath, names: Collection[str] | None = None) -> Ranges:
    """Each parameter's range. A fixed parameter has low == high. With `names`, no others may appear."""
    limits: Ranges = {}
    for line in read_lines(path):
        name, *words = line.words
        name = name.removesuffix(":")
        if len(words) not in (1, 2):
            raise line.error(f"expected `name low high` or `name value`, found {line.text!r}")
        if names is not None and name not in names:
            raise line.error(unknown_name("parameter", name, names))
        if name in limits:
            raise line.error(f"{name} is given twice")
        if len(words) == 1 and "," in words[0] and not words[0].lstrip("+-").startswith("0,"):
            raise line.error(f"{words[0]} is ambiguous: use a point for a decimal, or a blank for a range")
        low, high = line.value(words[0]), line.value(words[-1])
        if low > high:
            raise line.error(f"the lower limit of {name}, {low:g}, is above its upper limit, {high:g}")
        limits[name] = (low, high)
    return limits


def read_ranges(path: FilePath) -> Ranges:
    """The box in which to run a generator."""
    ranges = read_limits(path)
    if not any(low < high for low, high in ranges.values()):
        raise InputError("gives no parameter a range (`name low high`)", path)
    return ranges
