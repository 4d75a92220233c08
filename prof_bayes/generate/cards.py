"""Cards, each with its analyses and share of events, and how a run goes through them."""

import hashlib
import os
import re
import stat
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from prof_bayes.errors import FilePath, InputError
from prof_bayes.formats.text import MAX_TYPED_FILE_BYTES, read_text, write_atomic
from prof_bayes.generate.templates import JOB_FIELDS, fields_of, fill, misspelt_field
from prof_bayes.model.generator import Job, Outcome

_COMMENT = re.compile(r"(^|\s)[#!].*")
_DIGEST_LENGTH = 12


@dataclass(frozen=True)
class Card:
    """A template, the Rivet analyses of its events, and its share of a run's events relative to others."""

    text: str = ""
    path: Path | None = None
    analyses: tuple[str, ...] = ()
    share: float = 1.0
    executable: bool = False

    @classmethod
    def read(cls, path: FilePath, analyses: Sequence[str] = (), share: float = 1.0) -> Card:
        """The card in a file, whatever its encoding and line ends."""
        text = "".join(f"{line}\n" for line in read_text(path, MAX_TYPED_FILE_BYTES).splitlines())
        if not text.strip():
            raise InputError("is empty", path)
        return cls(text, Path(path).absolute(), tuple(analyses), share, os.access(path, os.X_OK))

    def statements(self) -> list[tuple[int, str]]:
        """Numbered lines without their comments."""
        return [(n, _COMMENT.sub("", line).strip()) for n, line in enumerate(self.text.splitlines(), 1)]


def used_fields(cards: Sequence[Card], known: Collection[str]) -> set[str]:
    """The names in the fields outside comments. A field that could not be filled is an error."""
    used: set[str] = set()
    for card in cards:
        for number, statement in card.statements():
            if complaint := misspelt_field(statement, known):
                raise InputError(complaint, card.path, number)
            used.update(fields_of(statement, known))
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
        """What the card's fields stand for."""
        return {"seed": self.job.seed, "events": self.job.events, "N": self.job.directory.name, **self.job.point}

    @property
    def output(self) -> Path:
        """The YODA file to write."""
        return self.job.directory / f"out{self.tag}.yoda.gz"

    @property
    def log(self) -> Path:
        """The file for all that the generator prints."""
        return self.job.directory / f"generator{self.tag}.log"


class CardGenerator(ABC):
    """The part of a Generator that fills the cards and runs them one after another."""

    kind: str
    card_suffix: str

    def __init__(self, cards: Sequence[Card], names: Sequence[str]):
        self.cards = tuple(cards)
        self.names = tuple(names)
        used = used_fields(cards, [*names, *JOB_FIELDS])
        self.not_in_cards = [name for name in names if name not in used]
        # Several cards may share an analysis: each fills the histograms of its own energy or process.
        for card in cards:
            if repeated := [analysis for analysis in card.analyses if card.analyses.count(analysis) > 1]:
                raise InputError(f"the analysis {repeated[0]} is given twice for one card", card.path)

    @property
    def seeds_per_run(self) -> int:
        """Each card has a seed of its own."""
        return len(self.cards)

    def settings(self) -> dict[str, Any]:
        """What must agree for a directory to be resumed. Stored directories hold these keys."""
        return {
            "generator": self.kind,
            "parameters": sorted(self.names),
            "cards": [hashlib.sha256(card.text.encode()).hexdigest()[:_DIGEST_LENGTH] for card in self.cards],
            "analyses": [sorted(card.analyses) for card in self.cards],
            "shares of events": self._shares(),
        }

    def check(self, ranges: Mapping[str, tuple[float, float]]) -> None:  # noqa: B027
        """Refuse what the generator would not honour. By default, nothing."""

    def prepare(self, job: Job) -> None:
        """Write the filled cards into the job's directory."""
        for part in self._parts(job):
            if part.card.path:
                write_atomic(part.card_file, self._card_text(part))
            if part.card.executable:  # a job script
                part.card_file.chmod(part.card_file.stat().st_mode | stat.S_IXUSR)

    def generate(self, job: Job) -> Outcome:
        """Run each card in turn, within the job's one timeout."""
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
