"""What a page is made of. The template escapes every text in these."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from matplotlib.figure import Figure

from prof_bayes.report.text.health import Finding


@dataclass(frozen=True)
class Tex:
    """A cell of text with mathematics between dollars, which the browser typesets."""

    text: str
    kind = "tex"


@dataclass(frozen=True)
class Parameter:
    """A cell with a parameter's name, and its symbol if it has one. A bare name in a cell shows the symbol alone."""

    name: str
    kind = "parameter"


@dataclass(frozen=True)
class PlotLink:
    """A cell with an observable's path, which opens its plot."""

    path: str
    title: str = ""
    kind = "plot_link"


@dataclass(frozen=True)
class Share:
    """A cell with an observable, and a bar for its `share` of 1."""

    observable: PlotLink
    share: float
    kind = "share"


@dataclass(frozen=True)
class Effects:
    """A cell with parameters, and how many σ each moves an observable."""

    sizes: Sequence[tuple[str, str]]
    kind = "effects"


@dataclass(frozen=True)
class Words:
    """`kind` is paragraph, small, heading or code."""

    text: str
    kind: str = "paragraph"


@dataclass(frozen=True)
class Findings:
    """A list, with a mark for each finding's tone."""

    items: Sequence[Finding]
    kind = "findings"


@dataclass(frozen=True)
class Terms:
    """Words and their meanings."""

    meanings: Mapping[str, str]
    kind = "terms"


@dataclass(frozen=True)
class Table:
    """With `folded`, it shows only its title until it is opened."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    title: str = ""
    folded: bool = False
    kind = "table"

    @classmethod
    def of_columns(cls, columns: Iterable[tuple[str, Sequence[object]]]) -> Self:
        """From each column's heading and cells."""
        header, cells = zip(*columns, strict=True)
        return cls(header, list(zip(*cells, strict=True)))


@dataclass(frozen=True)
class Picture:
    """It is also saved as figures/`name`.pdf."""

    name: str
    figure: Figure
    caption: str
    kind = "picture"


@dataclass(frozen=True)
class Gallery:
    """A table with a row for each observable of the page's data, in their order. The browser adds the plots."""

    table: Table
    has_pdf: bool
    kind = "gallery"


@dataclass(frozen=True)
class Card:
    """One question of the first screen, and its answer. `name` is its anchor."""

    name: str
    title: str
    blocks: Sequence[Words | Findings | Table]


@dataclass(frozen=True)
class Overview:
    """The first screen: two columns of cards."""

    left: Sequence[Card]
    right: Sequence[Card]
    kind = "overview"


Block = Words | Findings | Terms | Table | Picture | Gallery | Overview
