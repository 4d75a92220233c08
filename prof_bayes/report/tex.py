"""Rivet's TeX labels, tidied for matplotlib, and as runs of plain text for a page."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

from matplotlib.mathtext import get_unicode_index

_TOKEN = re.compile(r"\\[A-Za-z]+\s*|\\.|.", re.DOTALL)
_MATH = re.compile(r"(?<!\\)\$")
_UPRIGHT = {"mathrm", "text", "mathbf", "mathsf", "operatorname"}
_ACCENTS = {"bar": "\u0304", "overline": "\u0305", "tilde": "\u0303", "hat": "\u0302", "vec": "\u20d7"}
_SPELT = {",": " ", ";": " ", ":": " ", "": " ", "quad": " ", "qquad": " ", "sqrt": "√", "perp": "⊥"}
_SILENT = {"!", "left", "right", "limits", "rm", "it", "bf", "mathit", "mathcal", "mathbb"}
_TIDIED = (
    (r"\\kern-?[\d.]+ex(\{\})?|\\(xspace|large|small|normalsize|boldmath|displaystyle)\b", ""),
    (r"\\(newline|\\|hspace\{[^{}]*\})", " "),
    (r"\\[dt]frac\b", r"\\frac"),
    (r"\\(textrm|mbox)\b", r"\\text"),
    (r"\\textbf\b", r"\\mathbf"),
    (r"\\([gl]e)(?![A-Za-z])", r"\\\1q"),
    (r"\\text\{([MGT])\\text\{eV\}\}", r"\\text{\1eV}"),
)


@dataclass(frozen=True)
class Piece:
    """`rise` is above the baseline and `size` the height of the letters, both in units of the label's size."""

    text: str = ""
    italic: bool = False
    rise: float = 0.0
    size: float = 1.0


def tidied(tex: str) -> str:
    """Without the macros that Rivet knows and matplotlib does not."""
    for pattern, replacement in _TIDIED:
        tex = re.sub(pattern, replacement, tex)
    parts = _MATH.split(tex)
    for index in range(0, len(parts), 2):
        text = re.sub(r"\\ensuremath(\{(?:[^{}]|\{[^{}]*\})*\})", r"$\1$", parts[index])
        text = re.sub(r"\\(?:text|mathbf)\{([^{}]*)\}", r"\1", text)
        parts[index] = re.sub(r"\\([%&#_])", r"\1", re.sub(r"~|\\[ ,;]", " ", text))
    return "$".join(parts).replace(r"\ensuremath", "").replace("$$", "").strip()


def _symbol(name: str) -> str:
    if name in _SPELT or name in _SILENT:
        return _SPELT.get(name, "")
    with suppress(ValueError):
        return chr(get_unicode_index(f"\\{name}"))
    return f"{name} " if name.isalpha() else name


def _atom(token: str, tokens: Iterator[str], style: Piece, depth: int = 0) -> list[Piece]:
    """The pieces of the group, command or letter that starts with `token`."""

    def argument(within: Piece) -> list[Piece]:
        return _atom(next(tokens, ""), tokens, within, depth + 1) if depth < 50 else []

    name = token[1:].strip() if token.startswith("\\") else None
    if token == "{" and depth < 50:
        pieces = []
        while (token := next(tokens, "}")) != "}":
            style = replace(style, italic=False) if token.strip() == r"\rm" else style
            pieces += _atom(token, tokens, style, depth + 1)
        return pieces
    if token in ("^", "_"):
        rise = style.rise + style.size * (0.4 if token == "^" else -0.2)
        return argument(replace(style, rise=rise, size=0.72 * style.size))
    if name in _UPRIGHT:
        return argument(replace(style, italic=False))
    if name in _ACCENTS:
        marked = argument(style)
        return [replace(piece, text=piece.text + _ACCENTS[name]) for piece in marked[:1]] + marked[1:]
    if name == "frac":
        top, bottom = (_bracketed(argument(style), style) for _ in range(2))
        return [*top, replace(style, text="/", italic=False), *bottom]
    text = {"-": "−", "~": " ", "'": "′"}.get(token, token) if name is None else _symbol(name)
    slanted = len(text) == 1 and text.isalpha() and (text.isascii() or unicodedata.category(text) == "Ll")
    return [replace(style, text=text, italic=style.italic and slanted)]


def _bracketed(pieces: list[Piece], style: Piece) -> list[Piece]:
    if not any(piece.text in ("+", "−", "/") and piece.rise == style.rise for piece in pieces):
        return pieces
    return [replace(style, text="(", italic=False), *pieces, replace(style, text=")", italic=False)]


@cache
def pieces_of(tex: str) -> tuple[Piece, ...]:
    """A tidied label, with Greek letters, subscripts and superscripts. What else TeX can do is spelt out."""
    found: list[Piece] = []
    for index, part in enumerate(_MATH.split(tex)):
        for piece in _atom("{", iter(_TOKEN.findall(part)), Piece(italic=True)) if index % 2 else [Piece(part)]:
            if found and replace(found[-1], text="") == replace(piece, text=""):
                found[-1] = replace(piece, text=found[-1].text + piece.text)
            elif piece.text:
                found.append(piece)
    return tuple(found)


def plain_text(tex: str) -> str:
    return "".join(piece.text for piece in pieces_of(tex))
