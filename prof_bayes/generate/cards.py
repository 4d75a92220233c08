"""Cards: templates in which `{name}` stands for a parameter, each with its analyses and share of events."""

import hashlib
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from prof_bayes.errors import FilePath, InputError, unknown_name
from prof_bayes.formats.text import MAX_TYPED_FILE_BYTES, read_text, write_atomic
from prof_bayes.model.generator import Job, Outcome

JOB_FIELDS = ("seed", "events")

_FIELD = re.compile(r"\{\{|\}\}|\{([^{}\s]+)\}")
_FORMAT = re.compile(r"(.+):([+]?\d*(?:\.\d+)?[eEfgG])")
_NAME = re.compile(r"[A-Za-z_/][\w/:.]*")
_COMMENT = re.compile(r"(^|\s)[#!].*")


def _name_and_format(field: str) -> tuple[str, str]:
    match = _FORMAT.fullmatch(field)
    return (match[1], match[2]) if match else (field, "")


def fields_of(template: str) -> list[str]:
    return [_name_and_format(match[1])[0] for match in _FIELD.finditer(template) if match[1]]


def fill(template: str, values: Mapping[str, object]) -> str:
    """As `str.format`, but names may hold colons, and other braces (Pythia's vectors) are left alone."""

    def filled(match: re.Match[str]) -> str:
        if match[1] is None:
            return match[0][0]
        name, style = _name_and_format(match[1])
        return format(values[name], style) if name in values else match[0]

    return _FIELD.sub(filled, template)


def misspelt_field(template: str, known: Collection[str]) -> str | None:
    """The complaint about the first field that looks like a name and is none."""
    strangers = (name for name in fields_of(template) if name not in known and _NAME.fullmatch(name))
    return next((unknown_name("parameter", name, known) for name in strangers), None)


@dataclass(frozen=True)
class Card:
    """A template, the Rivet analyses of its events, and its share of a run's events relative to others."""

    text: str = ""
    path: Path | None = None
    analyses: tuple[str, ...] = ()
    share: float = 1.0

    @classmethod
    def read(cls, path: FilePath, analyses: Sequence[str] = (), share: float = 1.0) -> "Card":
        text = "".join(f"{line}\n" for line in read_text(path, MAX_TYPED_FILE_BYTES).splitlines())
        return cls(text, Path(path).absolute(), tuple(analyses), share)

    def statements(self) -> list[tuple[int, str]]:
        """Numbered lines without their comments."""
        return [(n, _COMMENT.sub("", line).strip()) for n, line in enumerate(self.text.splitlines(), 1)]


def used_fields(cards: Sequence[Card], known: Collection[str]) -> set[str]:
    """The fields outside comments. A misspelt one is an error."""
    used: set[str] = set()
    for card in cards:
        for number, statement in card.statements():
            if complaint := misspelt_field(statement, known):
                raise InputError(complaint, card.path, number)
            used.update(fields_of(statement))
    return used


@dataclass(frozen=True)
class CardJob:
    """One card's part of a run. `tag` tells its files from those of the other cards."""

    card: Card
    job: Job
    card_file: Path
    tag: str
    deadline: float | None

    @property
    def values(self) -> dict[str, object]:
        return {"seed": self.job.seed, "events": self.job.events, **self.job.point}

    @property
    def output(self) -> Path:
        return self.job.directory / f"out{self.tag}.yoda.gz"

    @property
    def log(self) -> Path:
        return self.job.directory / f"generator{self.tag}.log"


class CardGenerator(ABC):
    """The part of a Generator that fills the cards and runs them one after another."""

    kind: str
    card_suffix: str

    def __init__(self, cards: Sequence[Card], names: Sequence[str]):
        self.cards, self.names = tuple(cards), tuple(names)
        used = used_fields(cards, [*names, *JOB_FIELDS])
        self.not_in_cards = [name for name in names if name not in used]
        analyses = [analysis for card in cards for analysis in card.analyses]
        if repeated := [analysis for analysis in analyses if analyses.count(analysis) > 1]:
            raise InputError(f"the analysis {repeated[0]} is given twice: a run holds each histogram once")

    @property
    def seeds_per_run(self) -> int:
        return len(self.cards)

    def settings(self) -> dict[str, Any]:
        return {
            "generator": self.kind,
            "parameters": sorted(self.names),
            "cards": [hashlib.sha256(card.text.encode()).hexdigest()[:12] for card in self.cards],
            "analyses": [sorted(card.analyses) for card in self.cards],
            "shares of events": self._shares(),
        }

    def prepare(self, job: Job) -> None:
        for part in self._parts(job):
            if part.card.path:
                write_atomic(part.card_file, self._card_text(part))

    def generate(self, job: Job) -> Outcome:
        outcomes = [self._run(part) for part in self._parts(job)]
        warnings = [warning for outcome in outcomes for warning in outcome.warnings]
        return Outcome(sum(outcome.cpu_seconds for outcome in outcomes), outcomes[0].versions, warnings)

    def _shares(self) -> list[float]:
        return [card.share / sum(card.share for card in self.cards) for card in self.cards]

    def _parts(self, job: Job) -> list[CardJob]:
        deadline = None if job.timeout is None else time.monotonic() + job.timeout
        parts = []
        for index, (card, share) in enumerate(zip(self.cards, self._shares(), strict=True)):
            tag = f"-{index + 1}" if len(self.cards) > 1 else ""
            own = replace(job, events=max(1, round(job.events * share)), seed=job.seed + index)
            parts.append(CardJob(card, own, job.directory / f"card{tag}{self.card_suffix}", tag, deadline))
        return parts

    def _card_text(self, part: CardJob) -> str:
        return fill(part.card.text, part.values)

    @abstractmethod
    def _run(self, part: CardJob) -> Outcome: ...
