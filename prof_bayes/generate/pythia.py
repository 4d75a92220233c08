"""Pythia 8, with Rivet in the same process."""

import functools
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from prof_bayes.errors import InputError, unknown_name
from prof_bayes.generate import pythia_build
from prof_bayes.generate.cards import Card, CardGenerator, CardJob
from prof_bayes.generate.programs import ProgramError, ask, run_together
from prof_bayes.generate.rivet_setup import require_analyses, rivet_variables
from prof_bayes.model.generator import Job, Outcome

_PLAIN_FIELD = re.compile(r"([\w:]+)\s*[=\s]\s*\{([^{}]+)\}")


def _said(kind: str, text: str) -> list[str]:
    return re.findall(rf"^prof2-bayes {kind}: (.*)$", text, re.MULTILINE)


@functools.cache
def _limits() -> dict[str, tuple[float, float]]:
    """Pythia's real-valued settings and their limits."""
    rows = (line.split() for line in _said("setting", ask(pythia_build.driver(), "--settings")))
    return {name: (float(low), float(high)) for name, low, high in rows}


def _setting_called(name: str) -> str:
    """The setting with this full name or, failing that, the only one with this last part."""
    found = [full for full in _limits() if full.lower() == name.lower()]
    found = found or [full for full in _limits() if full.lower().endswith(f":{name.lower()}")]
    if len(found) > 1:
        raise InputError(
            f"{name} may be {' or '.join(found)}: give it in full, or put `SETTING = {{{name}}}` in the card"
        )
    if not found:
        known = [full if ":" in name else full.rpartition(":")[2] for full in _limits()]
        hint = unknown_name("real-valued Pythia setting", name, known).partition(": there are")[0]
        raise InputError(f"no card holds {{{name}}}, and {hint}")
    return found[0]


class Pythia8(CardGenerator):
    """A parameter is a `{name}` in a card, or else names a setting, which is then set in every card."""

    kind, card_suffix = "pythia8", ".cmnd"

    def __init__(self, cards: Sequence[Card], names: Sequence[str]):
        super().__init__(cards, names)
        added = "".join(f"{_setting_called(name)} = {{{name}}}\n" for name in self.not_in_cards)
        self.cards = tuple(replace(card, text=card.text + added) for card in cards)

    def check(self, ranges: Mapping[str, tuple[float, float]]) -> None:
        require_analyses(self.cards)
        limits = {name.lower(): bounds for name, bounds in _limits().items()}
        for card in self.cards:
            for _, statement in card.statements():
                match = _PLAIN_FIELD.fullmatch(statement)
                if match and match[1].lower() in limits and match[2] in ranges:
                    (lowest, highest), (low, high) = limits[match[1].lower()], ranges[match[2]]
                    if low < lowest or high > highest:
                        raise InputError(
                            f"{match[2]} would be {low if low < lowest else high:g}, "
                            f"but Pythia keeps {match[1]} between {lowest:g} and {highest:g}"
                        )
        self._try_cards({name: (low + high) / 2 for name, (low, high) in ranges.items()})

    def _try_cards(self, point: Mapping[str, float]) -> None:
        """Have Pythia read each card, so that a typing error is met once and before any run."""
        with tempfile.TemporaryDirectory() as scratch:
            job = Job(point, events=1, seed=1, directory=Path(scratch))
            self.prepare(job)
            for part in self._parts(job):
                try:
                    self._run(replace(part, job=replace(part.job, events=0)))
                except ProgramError as error:
                    quoted = {line.strip() for line in part.log.read_text(errors="replace").splitlines()} - {""}
                    lines = enumerate(part.card_file.read_text().splitlines(), 1)
                    number = next((number for number, line in lines if line.strip() in quoted), None)
                    raise InputError(str(error), part.card.path, number) from None

    def _card_text(self, part: CardJob) -> str:
        job = part.job
        ending = f"Random:setSeed = on\nRandom:seed = {job.seed}\nMain:numberOfEvents = {job.events}\n"
        return super()._card_text(part) + ending

    def _run(self, part: CardJob) -> Outcome:
        words = [pythia_build.driver(), part.card_file.name, str(part.job.events), part.output.name]
        try:
            seconds = run_together([[*words, *part.card.analyses]], part.log, part.deadline, rivet_variables())
        except ProgramError as error:
            reasons = _said("error", part.log.read_text(errors="replace"))
            raise ProgramError(reasons[0] if reasons else str(error)) from None
        return Outcome(seconds, pythia_build.versions(), _said("warning", part.log.read_text(errors="replace")))
