"""Text with TeX between dollar signs, as matplotlib draws it."""

import re
from functools import cache

_DOLLAR = re.compile(r"(?<!\\)\$")


def split_math(text: str) -> list[str]:
    """Plain text and mathematics in turn, so that those at odd places are the mathematics."""
    return _DOLLAR.split(text)


@cache
def tex_fault(text: str) -> str | None:
    """Why matplotlib cannot draw this as it is meant, or None."""
    from matplotlib.mathtext import MathTextParser

    parts = split_math(text)
    if not text.isprintable():
        return "it has a control character"
    if len(parts) % 2 == 0:
        return "a $ is not closed"
    if not all(part.strip() for part in parts[1::2]):
        return "a pair of dollar signs is empty"
    if any(re.search(r"\\[A-Za-z]|[_^]\{", plain) for plain in parts[::2]):
        return "TeX goes between dollar signs"
    try:
        if len(parts) > 1:
            MathTextParser("path").parse(text)
    except ValueError as error:
        return re.sub(r"^\w+Exception: |, found .*|\s*\(at char.*", "", str(error).strip().splitlines()[-1])
    except RecursionError:
        return "it is nested too deeply"
    return None
