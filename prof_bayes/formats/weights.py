"""Professor's weights file: `PATTERN[#bins|@range] WEIGHT [norm1|normA|normS]`."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from prof_bayes.errors import FilePath, InputError, unknown_name
from prof_bayes.formats.paths import SPIRES_NAME, modern, without_options
from prof_bayes.formats.text import Line, parse_number, read_lines
from prof_bayes.model.bins import Bins

SCHEMES = Path(__file__).parent.parent / "share" / "weights"
MAX_WEIGHT = 1e50
NORMS = ("norm1", "normA", "normS")

_TARGET = re.compile(r"([^#@]+)(?:([#@])(.*))?")
_FULL_NAME = re.compile(r"d\d+-x\d+-y\d+$")


@dataclass(frozen=True)
class WeightRule:
    """One line. `selector` is `#` for bin numbers, `@` for x, or ""; `ends` has its one value or its range."""

    line: Line
    pattern: str
    selector: str
    ends: tuple[float, ...]
    weight: float
    norm: str

    def rows(self, bins: Bins) -> np.ndarray:
        """Which bins the line is about."""
        chosen = np.zeros(len(bins), dtype=bool)
        for path in matching_paths(self.pattern, bins.histograms):
            chosen[bins.histograms[path]] = True
        match self.selector, self.ends:
            case "#", (number,):
                chosen &= bins.numbers == number
            case "#", (first, stop):
                chosen &= (first <= bins.numbers) & (bins.numbers < stop)
            case "@", (x,):
                chosen &= (bins.xmin <= x) & (x < bins.xmax)
            case "@", (low, high):
                chosen &= (bins.xmax > low) & (bins.xmin <= high)
        return chosen


def matching_paths(pattern: str, paths: Collection[str]) -> list[str]:
    """The paths that start with a regular expression. A histogram's full name takes that one alone.

    A pattern that takes nothing is tried again without analysis options, then without Spires names.
    """
    if pattern in paths:
        return [pattern]

    def matches(text: str, spellings: Collection[str]) -> list[str]:
        try:
            regex = re.compile(text)
        except re.error as error:
            raise InputError(f"{pattern} is not a regular expression: {error}") from None
        test = regex.fullmatch if _FULL_NAME.search(text) else regex.match
        return [path for path, spelling in zip(paths, spellings, strict=True) if test(spelling)]

    if found := matches(pattern, paths):
        return found
    plain = [without_options(path) for path in paths]
    if found := matches(pattern, plain):
        return found
    # Aliases need Rivet, so ask only if the analysis is here under another name.
    analysis = pattern.lstrip("/").partition("/")[0]
    namesakes = [path for path in plain if path.startswith(f"/{analysis.rpartition('_')[0]}_")]
    if any(bool(SPIRES_NAME.search(path)) != bool(SPIRES_NAME.search(pattern)) for path in namesakes):
        return matches(modern(pattern), [modern(path) for path in plain])
    return []


def weights_file(name: FilePath) -> Path:
    """The file itself, or else the installed scheme of that name."""
    if Path(name).exists():
        return Path(name)
    schemes = sorted(path.name for path in SCHEMES.iterdir())
    if str(name) in schemes:
        return SCHEMES / name
    raise InputError(f"no such file, and {unknown_name('installed scheme', str(name), schemes)}", name)


def read_weights(name: FilePath) -> list[WeightRule]:
    """The rules of a file or an installed scheme, in order: the last that takes a bin wins."""
    path = weights_file(name)
    if rules := [parse_rule(line) for line in read_lines(path)]:
        return rules
    raise InputError("holds no weights", path)


def parse_rule(line: Line) -> WeightRule:
    """One line of a weights file, such as `/ANA/d01-x01-y01#4: 2 normA`."""
    # Not `line.words`: an analysis option has an `=` of its own.
    target, *rest = (word for word in re.split(r",?\s+", line.text) if word != "=")
    parts = _TARGET.fullmatch(target)
    if parts is None or not 1 <= len(rest) <= 2:
        raise line.error(f"expected a histogram path and its weight, found {line.text!r}")
    if rest[1:] and rest[1] not in NORMS:
        raise line.error(f"expected {', '.join(NORMS)} or a # comment after the weight, found {rest[1]!r}")
    pattern, selector, span = parts.groups(default="")
    try:
        re.compile(pattern)
    except re.error as error:
        raise line.error(f"{pattern} is not a regular expression: {error}") from None
    words = span.split(":") if selector else []
    if len(words) > 2 or words == [""]:
        raise line.error(f"expected {selector}a or {selector}a:b, found {selector}{span}")
    ends = tuple(
        parse_number(word, line.path, line.number) if word else open_end
        for word, open_end in zip(words, (-np.inf, np.inf), strict=False)
    )
    if selector == "#" and any(np.isfinite(end) and (end < 0 or end % 1) for end in ends):
        raise line.error(f"bin numbers are whole and start at 0, found #{span}; use @ for a range in x")
    if (weight := line.value(rest[0])) > MAX_WEIGHT:
        raise line.error(f"a weight may be {MAX_WEIGHT:g} at most")
    return WeightRule(line, pattern, selector, ends, weight, "".join(rest[1:]))


def apply_weights(rules: Sequence[WeightRule], bins: Bins) -> tuple[np.ndarray, np.ndarray, list[Line]]:
    """Each bin's weight (NaN if no line takes it) and norm, and the lines that take nothing."""
    weight = np.full(len(bins), np.nan)
    norm = np.full(len(bins), "", dtype="U5")
    idle = []
    for rule in rules:
        rows = rule.rows(bins)
        weight[rows] = rule.weight
        norm[rows] = rule.norm
        if not rows.any():
            idle.append(rule.line)
    return weight, norm, idle
