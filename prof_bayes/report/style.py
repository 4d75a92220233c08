"""What all figures share: their look, users' names as plain text, and how they are saved."""

import io
import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from prof_bayes.errors import FilePath
from prof_bayes.formats.labels import ParameterLabels

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a5195", "#666666")
INK, FAINT = "#1a1a1a", "#999999"
PAGE_WIDTH, COLUMN_WIDTH = 7.0, 3.4  # inches, in a journal of two columns
UNDATED = {"CreationDate": None}

_STYLE = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.linewidth": 0.6,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 5),
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    **{f"{axis}tick.{key}": value for axis in "xy" for key, value in (("direction", "in"), ("labelsize", 7))},
    **{f"{axis}tick.major.{key}": value for axis in "xy" for key, value in (("width", 0.6), ("size", 3))},
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "svg.hashsalt": "prof2-bayes",
    "savefig.dpi": 200,
}

# On embedding matplotlib's own mathematical fonts, fontTools warns that their dates are odd.
logging.getLogger("fontTools.ttLib.tables._h_e_a_d").setLevel(logging.ERROR)


@contextmanager
def styled(changes: Mapping[str, Any] | None = None) -> Iterator[None]:
    """Our style, with any changes to it, in place of the user's matplotlibrc. Also a decorator."""
    with matplotlib.style.context(["default", _STYLE, dict(changes or {})]):
        yield


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def printable(text: object) -> str:
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))


def literal(text: object) -> str:
    """Text that matplotlib will not take for mathematics."""
    return printable(text).replace("$", r"\$")


def folded(name: str, width: int) -> str:
    """A long name on several lines, broken at its slashes and colons where it has them."""
    lines = [""]
    for piece in re.findall(rf"[^/:]{{0,{width - 1}}}[/:]|[^/:]{{1,{width}}}", name):
        if len(lines[-1] + piece) > width:
            lines.append("")
        lines[-1] += piece
    return "\n".join(map(literal, lines))


def parameter_text(name: str, labels: ParameterLabels, width: int, *, unit: bool = True) -> str:
    """A parameter's label if it has one, and else its name, folded to `width` letters."""
    if name not in labels:
        return folded(name, width)
    return labels[name].text if unit else labels[name].symbol


def add_legend(parent: Any, entries: Mapping[str, Artist | tuple[Artist, ...]], **options: Any) -> None:
    """To a figure or axes. The labels are set afterwards, since matplotlib drops those that start with `_`."""
    legend = parent.legend(list(entries.values()), ["label"] * len(entries), **options)
    for text, label in zip(legend.get_texts(), entries, strict=True):
        text.set_text(literal(label))


def file_stems(names: Iterable[str]) -> list[str]:
    """Safe and distinct, also where file names ignore case."""
    stems: dict[str, str] = {}
    for name in names:
        stem = plain = re.sub(r"[^A-Za-z0-9_.+-]+", "_", name).strip("_.-")[:200] or "unnamed"
        repeats = 1
        while stem.lower() in stems:
            repeats += 1
            stem = f"{plain}-{repeats}"
        stems[stem.lower()] = stem
    return list(stems.values())


@styled()
def save_figure(figure: Figure, path: FilePath) -> None:
    """In the format of the path's suffix."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    buffer = io.BytesIO()  # matplotlib's clean-up would hide a full disk behind errors of its own
    figure.savefig(buffer, format=path.suffix[1:] or None, metadata=UNDATED if path.suffix == ".pdf" else None)
    path.write_bytes(buffer.getvalue())
    figure.set_layout_engine(None)  # a second format need not work the layout out again


@styled()
def svg_bytes(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None})
    return buffer.getvalue()
