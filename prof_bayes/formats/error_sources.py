"""A measurement's error breakdown: how each labelled source counts, the total error, and the correlated shifts.

The rule was drawn from the labels in Rivet 4.1's reference data; docs/formats.md gives it in words.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from prof_bayes.model.histogram import ErrorSource, Histogram, SourceKind

# These patterns match a label's letters alone, in lower case: "sys,MC stat." is "sysmcstat".
_ERROR = r"(?:unc(?:ert(?:ainty|ainties)?)?|err(?:ors?)?|delta|text)*"
_STAT = r"stat(?:s|istics?|istical)?"
_SYS = r"sys(?:t|tematics?)?"
_SAMPLE = r"(?:data|mc|bkg|background|sig|signal|unfold(?:ing)?)*"
_TOTAL = r"(?:tot|total|full|summed|combined)"
_SAMPLE_STATISTICS = re.compile(f"(?:{_SYS})?{_ERROR}{_SAMPLE}{_STAT}{_SAMPLE}{_ERROR}")
_WHOLE = re.compile(f"{_TOTAL}{_ERROR}")
_ALL_SYSTEMATICS = re.compile(f"(?:{_SYS}{_TOTAL}(?:{_SYS})?|{_TOTAL}{_SYS}){_ERROR}")
_STAT_AND_SYS = re.compile(f"{_STAT}(?:and|plus)?{_SYS}{_ERROR}")
_UNNAMED = re.compile(_ERROR)

# These match the label itself, in lower case.
_STARTS_WITH_STAT = re.compile(f"{_STAT}(?![a-z])")
_SAYS_UNCORRELATED = re.compile(r"uncor|point.to.point|bin.to.bin")
_SAYS_CORRELATED = re.compile(r"(?<![a-z])cor(r|related|rpt)?(?![a-z])|normali[sz]ation")
_SAYS_UNC = re.compile(r"(?<![a-z])unc(?![a-z.])")
# One nuisance parameter moves all bins at once, even if it is called EL_EFF_ID_UncorrUncertaintyNP3.
_NUISANCE_PARAMETER = re.compile(r"np\d|\dnp|__1(up|down)")


@lru_cache(maxsize=1024)
def classify(labels: tuple[str, ...]) -> tuple[ErrorSource, ...]:
    """How each source of one histogram counts. Some labels mean one thing alone, and another beside others."""
    # HEPData appends remarks on other errors after a //.
    texts = [label.partition("//")[0].lower().strip() for label in labels]
    letters = [re.sub("[^a-z]", "", text) for text in texts]
    has_statistics = any(map(_is_statistical, texts))
    # Beside "iso cor", "iso unc" is the uncorrelated part. Elsewhere "unc" is short for uncertainty.
    unc_is_uncorrelated = any(re.search(r"\bcor\b", text) for text in texts)

    def kind(text: str, word: str) -> SourceKind:
        if not text or (_WHOLE.fullmatch(word) and letters.count(word) == 1):
            return SourceKind.TOTAL
        if _STAT_AND_SYS.fullmatch(word):
            return SourceKind.TOTAL if len(labels) == 1 or has_statistics else SourceKind.INDEPENDENT
        if word and _UNNAMED.fullmatch(word):
            if len(labels) == 1:
                return SourceKind.TOTAL
            return SourceKind.CORRELATED if has_statistics else SourceKind.INDEPENDENT
        if _ALL_SYSTEMATICS.fullmatch(word):
            only_systematic = sum(not _is_statistical(other) for other in texts) == 1
            return SourceKind.CORRELATED if only_systematic else SourceKind.SYSTEMATIC_TOTAL
        if _is_statistical(text):
            return SourceKind.INDEPENDENT
        if _NUISANCE_PARAMETER.search(text) or _SAYS_CORRELATED.search(text):
            return SourceKind.CORRELATED
        if _SAYS_UNCORRELATED.search(text) or (unc_is_uncorrelated and _SAYS_UNC.search(text)):
            return SourceKind.INDEPENDENT
        return SourceKind.CORRELATED

    return tuple(map(ErrorSource, labels, map(kind, texts, letters, strict=True), strict=True))


def _is_statistical(label: str) -> bool:
    """Whether it is the statistics of the data or a simulation, and not of a calibration, which moves all bins."""
    text = label.lower().strip()
    word = re.sub("[^a-z]", "", text)
    if _STAT_AND_SYS.fullmatch(word):
        return False
    return bool(_STARTS_WITH_STAT.match(text) or _SAMPLE_STATISTICS.fullmatch(word))


def total_errors(labels: tuple[str, ...], shifts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The errors down and up (bins,), from each source's two signed shifts (bins, sources, 2).

    As in YODA, what lowers the value adds in quadrature to the error down, and what raises it to the error up.
    A stated total stands in place of the sources that it covers, in the bins that have it.
    """
    lower = np.minimum(shifts[..., 0], shifts[..., 1])
    upper = np.maximum(shifts[..., 0], shifts[..., 1])
    down = np.abs(lower.clip(max=0))
    up = upper.clip(min=0)
    if len(labels) == 1:
        return down[:, 0], up[:, 0]
    counted = np.ones(down.shape, dtype=bool)
    for column, covered in _totals(labels):
        stated = down[:, column] + up[:, column] != 0
        counted[np.ix_(stated, covered)] = False
        counted[stated, column] = True
    return np.linalg.norm(np.where(counted, down, 0), axis=1), np.linalg.norm(np.where(counted, up, 0), axis=1)


def _totals(labels: tuple[str, ...]) -> list[tuple[int, np.ndarray]]:
    """Each total's column and a mask of the sources that it covers. The last has the last word: YODA's own, ""."""
    sources = classify(labels)
    partial = np.flatnonzero(_are(sources, SourceKind.SYSTEMATIC_TOTAL))
    whole = sorted(np.flatnonzero(_are(sources, SourceKind.TOTAL)), key=lambda column: labels[column] == "")
    totals = [(int(column), np.array([not _is_statistical(label) for label in labels])) for column in partial]
    return totals + [(int(column), np.ones(len(labels), dtype=bool)) for column in whole]


def _are(sources: Sequence[ErrorSource], *kinds: SourceKind) -> np.ndarray:
    return np.array([source.kind in kinds for source in sources], dtype=bool)


def with_breakdown(histogram: Histogram, labels: tuple[str, ...], shifts: np.ndarray) -> Histogram:
    """The histogram with its sources classed, from their signed shifts down and up (bins, sources, 2).

    A correlated source moves each bin by (up - down) / 2. What a stated total holds beyond the listed sources is
    one more correlated source. Where the listed ones exceed the total, the correlated ones are scaled to fit in it.
    """
    sources = classify(labels)
    is_total = _are(sources, SourceKind.TOTAL, SourceKind.SYSTEMATIC_TOTAL)
    if _are(sources, SourceKind.TOTAL).all():
        return replace(histogram, sources=sources)
    shifts = np.where(np.isfinite(shifts), shifts, 0)
    sizes = (shifts.max(axis=2, initial=0) - shifts.min(axis=2, initial=0)) / 2
    variance = np.where(np.isfinite(histogram.error), histogram.error, 0) ** 2

    correlated = (shifts[..., 1] - shifts[..., 0])[:, _are(sources, SourceKind.CORRELATED)] / 2
    if is_total.any():
        unlisted = variance - np.square(sizes[:, ~is_total]).sum(axis=1)
        correlated = np.column_stack([correlated, np.sqrt(unlisted.clip(min=0))])

    independent = np.square(sizes[:, _are(sources, SourceKind.INDEPENDENT)]).sum(axis=1)
    room = np.sqrt((variance - independent).clip(min=0))
    size = np.linalg.norm(correlated, axis=1)
    too_large = size > room
    correlated[too_large] *= (room[too_large] / size[too_large])[:, None]
    return replace(histogram, systematics=correlated, sources=sources)
