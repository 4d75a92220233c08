"""Limits files: `name low high`, or `name value` to fix a parameter."""

from collections.abc import Collection

from prof_bayes.errors import FilePath, unknown_name
from prof_bayes.formats.ranges import parse_axis, read_axes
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
        limits[name] = parse_axis(name, line).span
    return limits


def read_ranges(path: FilePath) -> Ranges:
    """The box in which to run a generator. Bias functions and patches matter to grids alone."""
    return {name: axis.span for name, axis in read_axes(path).items()}
