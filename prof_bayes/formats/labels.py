"""Labels files: `name symbol [unit]`, where the symbol and the unit are text with TeX between dollar signs."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType

from prof_bayes.errors import FilePath, InputError
from prof_bayes.formats.tex import split_math, tex_fault
from prof_bayes.formats.text import Line, read_lines
from prof_bayes.model.bins import abridge
from prof_bayes.progress import log

SHIPPED = Path(__file__).parent.parent / "share" / "labels"
MAX_LINE_LETTERS = 400

_ENTRY = re.compile(r"(?P<name>[^\s=]+?)(\s*=\s*|[:,;]?\s+)(?P<symbol>.*?)([,;]?\s*\[(?P<unit>[^\[\]]*)\])?")
# What is left of a unit that lacks its brackets, or one of them.
_SECOND_COLUMN = re.compile(r"\t|\S\s{2,}\S|\$[,;]|\[[^\]]*$")


@dataclass(frozen=True)
class ParameterLabel:
    """Both are text with TeX between dollar signs. A pure number has the unit ""."""

    symbol: str
    unit: str = ""

    @property
    def text(self) -> str:
        """For an axis."""
        return f"{self.symbol} [{self.unit}]" if self.unit else self.symbol


ParameterLabels = Mapping[str, ParameterLabel]
NO_LABELS: ParameterLabels = MappingProxyType({})


def read_labels(path: FilePath, names: Collection[str] = ()) -> dict[str, ParameterLabel]:
    """Labels by parameter name, from a file or from the shipped one of that name, such as `pythia`.

    One file may serve many tunes, but it must label at least one of `names`, and those that it lacks are warned of.
    """
    if not Path(path).is_file() and str(path) in {file.name for file in SHIPPED.iterdir()}:
        path = SHIPPED / path
    labels: dict[str, ParameterLabel] = {}
    for line in read_lines(path):
        name, label = _parse(line)
        if labels.setdefault(name, label) is not label:
            raise line.error(f"{name} is given twice")
    if not labels:
        raise InputError("holds no label (`name symbol [unit]`)", path)
    unlabelled = [name for name in names if name not in labels]
    if names and len(unlabelled) == len(names):
        raise InputError(f"labels {abridge(labels)}, but the parameters are {abridge(names)}", path)
    if unlabelled:
        log.warning("warning: %s has no label for %s", path, abridge(dict.fromkeys(unlabelled)))
    return labels


def _parse(line: Line) -> tuple[str, ParameterLabel]:
    if len(line.text) > MAX_LINE_LETTERS:
        raise line.error(f"a line has at most {MAX_LINE_LETTERS} letters")
    entry = _ENTRY.fullmatch(line.text)
    if not (entry and entry["symbol"]):
        raise line.error(f"expected `name symbol` or `name symbol [unit]`, found {line.text!r}")
    symbol, unit = (" ".join(text.split()) for text in (entry["symbol"], entry["unit"] or ""))
    if _SECOND_COLUMN.search("$".join(split_math(entry["symbol"])[::2])):
        raise line.error(f"{symbol} looks like two columns: a unit goes in square brackets, as in $m$ [GeV]")
    for text in (symbol, unit):
        if fault := tex_fault(text):
            raise line.error(f"{text} cannot be drawn: {fault}")
    return entry["name"], ParameterLabel(symbol, unit)
