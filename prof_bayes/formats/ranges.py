"""Ranges files, as `prof2-sample` takes them: `name low [edge …] high [bias]`, and `name value` to fix one."""

import itertools
import re

from prof_bayes.errors import FilePath, InputError
from prof_bayes.formats.text import Line, read_lines
from prof_bayes.model.axis import Axis

_HOLDS_X = re.compile(r"\bx\b")


def read_axes(path: FilePath) -> dict[str, Axis]:
    """How a grid is to sample each parameter, by name."""
    axes: dict[str, Axis] = {}
    for line in read_lines(path):
        name = line.words[0].removesuffix(":")
        if name in axes:
            raise line.error(f"{name} is given twice")
        axes[name] = parse_axis(name, line)
    if not any(axis.span[0] < axis.span[1] for axis in axes.values()):
        raise InputError("gives no parameter a range (`name low high`)", path)
    return axes


def parse_axis(name: str, line: Line) -> Axis:
    """What a line says after its first word, the name."""
    numbers = line.words[1:]
    bias = numbers.pop() if numbers and _HOLDS_X.search(numbers[-1]) else None
    if len(numbers) < (2 if bias else 1):
        raise line.error(f"expected `name low high`, `name low high bias` or `name value`, found {line.text!r}")
    if len(numbers) == 1 and "," in numbers[0] and not numbers[0].lstrip("+-").startswith("0,"):
        raise line.error(f"{numbers[0]} is ambiguous: use a point for a decimal, or a blank for a range")
    try:
        edges = [line.value(word) for word in numbers]
    except InputError:
        if bias or re.search(r"[()]", "".join(numbers)):
            raise line.error("expected numbers, then a function of x without blanks, such as log(x+1)") from None
        raise
    if len(edges) == 1:
        return Axis((edges[0], edges[0]))
    if len(edges) == 2 and edges[0] > edges[1]:
        raise line.error(f"the lower limit of {name}, {edges[0]:g}, is above its upper limit, {edges[1]:g}")
    if len(edges) > 2 and any(low >= high for low, high in itertools.pairwise(edges)):
        raise line.error(f"more than two numbers are the edges of patches of {name}, so they must rise")
    try:
        return Axis(tuple(edges), bias)
    except InputError as error:
        raise line.error(str(error)) from None
