"""Plots as bare shapes and texts, which become both SVG in the page and pages of a PDF.

A report has hundreds of observables. Matplotlib's axes, drawn in two formats, would take most of its time.
"""

import io
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D

from prof_bayes.errors import FilePath
from prof_bayes.report.style import INK, UNDATED, literal, printable, styled
from prof_bayes.report.tex import Piece, pieces_of, plain_text

LETTER_WIDTH = 0.6  # a generous mean, in units of the font's size


@dataclass(frozen=True)
class Shape:
    """`parts` are arrays of (x, y), in points from the lower left. With no `width` they are filled, not stroked."""

    parts: Sequence[np.ndarray] | np.ndarray
    colour: str = INK
    width: float = 0.0
    opacity: float = 1.0
    round_ends: bool = False


@dataclass(frozen=True)
class Text:
    """`align` is the share of it that lies before (x, y). It shrinks to fit `room`."""

    x: float
    y: float
    text: str
    align: float = 0.0
    size: float = 7.0
    room: float = np.inf
    upward: bool = False
    tex: bool = False
    colour: str = INK

    @property
    def pieces(self) -> tuple[Piece, ...]:
        return pieces_of(self.text) if self.tex else (Piece(printable(self.text)),)

    @property
    def fitted_size(self) -> float:
        letters = sum(len(piece.text) * piece.size for piece in self.pieces)
        return min(self.size, self.room / max(LETTER_WIDTH * letters, 1))


@dataclass(frozen=True)
class Sketch:
    width: float
    height: float
    shapes: list[Shape] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)

    def svg_path(self, shape: Shape) -> str:
        layout = "".join("M" + "%.1f %.1f " * len(part) for part in shape.parts)
        return layout % tuple((np.concatenate(shape.parts) * [1, -1] + [0, self.height]).ravel().tolist())


@cache
def _outline(tex: str) -> tuple[Path, float] | None:
    """A label of size 1 and its width, typeset once however many plots have it. None if matplotlib cannot."""
    try:
        outline = TextPath((0, 0), tex, size=1)
    except (ValueError, AttributeError):  # the second is its answer to a label of blanks
        return None
    return Path(outline.vertices, outline.codes), float(np.asarray(outline.vertices)[:, 0].max())


def _draw(sketch: Sketch, figure: Figure) -> None:
    in_points = Affine2D().scale(1 / 72) + figure.dpi_scale_trans
    for shape in sketch.shapes:
        vertices = np.concatenate(shape.parts)
        codes = np.full(len(vertices), Path.LINETO)
        codes[np.cumsum([0, *map(len, shape.parts[:-1])])] = Path.MOVETO
        path, tint = Path(vertices, codes), to_rgba(shape.colour, shape.opacity)
        path.should_simplify = False
        patch = PathPatch(path, fill=not shape.width, color=tint, linewidth=shape.width, transform=in_points)
        patch.set_capstyle("round" if shape.round_ends else "butt")
        figure.add_artist(patch)
    for text in sketch.texts:
        if text.tex and "$" in text.text and (typeset := _outline(text.text)):
            outline, width = typeset
            place = Affine2D().translate(-text.align * width, 0).scale(min(text.size, text.room / width))
            place.rotate_deg(90 * text.upward).translate(text.x, text.y)
            figure.add_artist(PathPatch(outline, color=text.colour, linewidth=0, transform=place + in_points))
            continue
        figure.text(
            text.x,
            text.y,
            literal(plain_text(text.text) if text.tex else text.text),
            transform=in_points,
            size=text.fitted_size,
            color=text.colour,
            ha=("left", "center", "right")[round(2 * text.align)],
            rotation=90 * text.upward,
            rotation_mode="anchor",
        )


@styled()
def save_sketches(sketches: Iterable[Sketch], path: FilePath) -> None:
    """One PDF, with a page for each."""
    os.makedirs(os.path.dirname(os.path.abspath(path)), exist_ok=True)
    buffer = io.BytesIO()
    with PdfPages(buffer, metadata=UNDATED) as pages:
        for sketch in sketches:
            figure = Figure((sketch.width / 72, sketch.height / 72), dpi=72, frameon=False)
            _draw(sketch, figure)
            pages.savefig(figure)
    with open(path, "wb") as file:
        file.write(buffer.getvalue())
