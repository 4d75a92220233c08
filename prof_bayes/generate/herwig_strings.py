"""Herwig's hard process and shower, then Pythia's strings and decays, with Rivet in Pythia's process."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from prof_bayes.formats.text import write_atomic
from prof_bayes.generate import pythia_driver, pythia_settings
from prof_bayes.generate.cards import Card, CardJob
from prof_bayes.generate.herwig import GENERATOR, Herwig
from prof_bayes.generate.pipeline import PIPE, point_within
from prof_bayes.generate.templates import fill
from prof_bayes.model.generator import Job

_PYTHIA_LINE = re.compile(r"^[ \t]*pythia[ \t]+(.*)", re.MULTILINE)
_STOP_AFTER_SHOWER = f"""\
set {GENERATOR}:EventHandler:HadronizationHandler NULL
set {GENERATOR}:EventHandler:DecayHandler NULL
set /Herwig/Analysis/Basics:CheckQuark No
"""
_START_FROM_PARTONS = "ProcessLevel:all = off\nPrint:quiet = on\n"


def _pythia_part(card: Card) -> Card:
    """The card's lines for Pythia, each under its own number."""
    matches = (_PYTHIA_LINE.match(line) for line in card.text.splitlines())
    return replace(card, text="".join(f"{match[1] if match else ''}\n" for match in matches))


def _pythia_file(part: CardJob) -> Path:
    return part.card_file.with_suffix(".cmnd")


class HerwigStrings(Herwig):
    """A Herwig card, in which lines such as `pythia StringZ:aLund = {a}` go to Pythia.

    A parameter that is in no card names a Pythia setting.
    """

    kind = "herwig+pythia8"

    def limits(self, names: Sequence[str]) -> dict[str, tuple[float, float]]:
        """Of Herwig's interfaces and Pythia's settings."""
        return super().limits(names) | pythia_settings.limits(self._pythia_cards(), names)

    def defaults(self, names: Sequence[str]) -> dict[str, float]:
        """Herwig's default shower, and Pythia's default strings."""
        return super().defaults(names) | pythia_settings.defaults(self._pythia_cards(), names)

    def prepare(self, job: Job) -> None:
        """Write two cards for each: `.in` for Herwig and `.cmnd` for Pythia."""
        super().prepare(job)
        for part in self._parts(job):
            # The two programs' random numbers come from different algorithms, so one seed serves both.
            seed = f"Random:setSeed = on\nRandom:seed = {part.job.seed}\n"
            settings = fill(_pythia_part(part.card).text, part.values)
            write_atomic(_pythia_file(part), settings + _START_FROM_PARTONS + seed)

    def _pythia_cards(self) -> list[Card]:
        return [_pythia_part(card) for card in self.cards]

    def _place_parameter(self, name: str) -> None:
        # Herwig makes no hidden-valley partons, so `aLund` can only be the ordinary strings'.
        line = f"pythia {pythia_settings.setting_called(name, ignored_group='HiddenValley')} = {{{name}}}\n"
        self.cards = tuple(replace(card, text=card.text + line) for card in self.cards)

    def _for_herwig(self, text: str) -> str:
        return _PYTHIA_LINE.sub(r"# \g<0>", text) + _STOP_AFTER_SHOWER

    def _check_cards(self, ranges: Mapping[str, tuple[float, float]]) -> None:
        pythia_settings.require_within_limits(self._pythia_cards(), ranges)
        with self._trial(point_within(ranges, 0.5)) as parts:
            for part in parts:
                pythia_settings.try_card(_pythia_file(part), part.card.path)
        super()._check_cards(ranges)

    def _pipe_reader(self, part: CardJob) -> list[str]:
        words = [pythia_driver.driver(), "hadronise", str(_pythia_file(part)), PIPE, str(part.output)]
        return [*words, *part.card.analyses]

    def _versions(self) -> dict[str, str]:
        return super()._versions() | {"pythia8": pythia_driver.version()}

    def _fault_in(self, log: str) -> str | None:
        return next(iter(pythia_driver.said("error", log)), None) or super()._fault_in(log)

    def _warnings_in(self, log: str) -> list[str]:
        return pythia_driver.said("warning", log)
