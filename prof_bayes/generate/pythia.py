"""Pythia 8, with Rivet in the same process."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from prof_bayes.generate import pythia_driver, pythia_settings
from prof_bayes.generate.cards import Card, CardJob
from prof_bayes.generate.pipeline import RivetGenerator, Stage, point_within


class Pythia8(RivetGenerator):
    """A parameter is a `{name}` in a card, or else names a setting, which is then set in every card."""

    kind = "pythia8"
    card_suffix = ".cmnd"

    def __init__(self, cards: Sequence[Card], names: Sequence[str]):
        super().__init__(cards, names)
        added = "".join(f"{pythia_settings.setting_called(name)} = {{{name}}}\n" for name in self.not_in_cards)
        self.cards = tuple(replace(card, text=card.text + added) for card in cards)

    def limits(self, names: Sequence[str]) -> dict[str, tuple[float, float]]:
        """The limits of the settings that take these parameters as they are."""
        return pythia_settings.limits(self.cards, names)

    def defaults(self, names: Sequence[str]) -> dict[str, float]:
        """The values of those settings in Pythia's default tune."""
        return pythia_settings.defaults(self.cards, names)

    def _check_cards(self, ranges: Mapping[str, tuple[float, float]]) -> None:
        pythia_settings.require_within_limits(self.cards, ranges)
        # Not the centre, which may be just the value that Pythia would put in a parameter's place.
        with self._trial(point_within(ranges, 0.47)) as parts:
            for part in parts:
                pythia_settings.try_card(part.card_file, part.card.path)

    def _card_text(self, part: CardJob) -> str:
        job = part.job
        ending = f"Random:setSeed = on\nRandom:seed = {job.seed}\nMain:numberOfEvents = {job.events}\n"
        return super()._card_text(part) + ending

    def _stages(self, part: CardJob, scratch: Path) -> list[Stage]:
        words = [pythia_driver.driver(), "generate", str(part.card_file), str(part.job.events), str(part.output)]
        return [Stage([[*words, *part.card.analyses]])]

    def _versions(self) -> dict[str, str]:
        return {"pythia8": pythia_driver.version()}

    def _fault_in(self, log: str) -> str | None:
        return next(iter(pythia_driver.said("error", log)), None)

    def _warnings_in(self, log: str) -> list[str]:
        return pythia_driver.said("warning", log)
