"""What a page is made of. The template escapes every text in these."""

from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.figure import Figure

from prof_bayes.report.sketch import Sketch


@dataclass(frozen=True)
class Words:
    """`kind` is paragraph, heading or code."""

    text: str
    kind: str = "paragraph"


@dataclass(frozen=True)
class Findings:
    """Each is a verdict (good, note or warning) and a sentence."""

    items: Sequence[tuple[str, str]]
    kind = "findings"


@dataclass(frozen=True)
class Table:
    """With `folded`, it shows only its title until it is opened."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    title: str = ""
    folded: bool = False
    kind = "table"


@dataclass(frozen=True)
class Picture:
    """It is also saved as figures/`name`.pdf."""

    name: str
    figure: Figure
    caption: str
    kind = "picture"


@dataclass(frozen=True)
class Observable:
    """`title` is TeX, and `cells` are the rest of its row in the table."""

    path: str
    title: str
    cells: Sequence[str]
    sketch: Sketch


@dataclass(frozen=True)
class Gallery:
    """A table of observables, and their plots in the same order."""

    header: Sequence[str]
    observables: Sequence[Observable]
    kind = "gallery"


Block = Words | Findings | Table | Picture | Gallery
