"""Parameter points: `params.dat`, `tune.dat` and the minimum files of Professor and Apprentice."""

from collections.abc import Iterable, Mapping

from prof_bayes.errors import FilePath, InputError
from prof_bayes.formats.text import Line, read_lines, write_atomic


def parse_params(lines: Iterable[Line]) -> dict[str, float]:
    """The point in these lines: see `read_params`."""
    point: dict[str, float] = {}
    for line in lines:
        *names, word = line.words
        if len(names) > 1:
            raise line.error(f"expected a name and one value, found {line.text!r}")
        name = names[0].removesuffix(":") if names else f"PARAM{len(point)}"
        if name in point:
            raise line.error(f"{name} is given twice")
        point[name] = line.value(word)
    return point


def read_params(path: FilePath) -> dict[str, float]:
    """Lines of `name value`, or of bare values, which are named PARAM0, PARAM1, ..."""
    if point := parse_params(read_lines(path)):
        return point
    raise InputError("holds no parameters", path)


def params_text(point: Mapping[str, float]) -> str:
    """Lines of `name value`, with every digit that a float needs."""
    return "".join(f"{name} {float(value)!r}\n" for name, value in point.items())


def write_params(path: FilePath, point: Mapping[str, float]) -> None:
    """Write a point, whole or not at all."""
    write_atomic(path, params_text(point))
