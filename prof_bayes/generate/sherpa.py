"""Sherpa 2.2 or 3, which reaches Rivet through a HepMC pipe."""

import fcntl
import functools
import gzip
import hashlib
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from prof_bayes.errors import InputError
from prof_bayes.formats.text import write_atomic
from prof_bayes.generate.cards import Card, CardJob
from prof_bayes.generate.pipeline import PIPE, RivetGenerator, Stage, point_within
from prof_bayes.generate.processes import cache_directory
from prof_bayes.generate.rivet_setup import rivet_command
from prof_bayes.generate.sherpa_cards import Language, Yaml, language_of, with_tags_kept
from prof_bayes.generate.templates import JOB_FIELDS, fields_of
from prof_bayes.programs import ProgramError, ask, find_program
from prof_bayes.progress import log

# Sherpa adds an ending of its own to the name of its event file, by version and build.
_EVENT_FILE = "sherpa-events"
_EVENT_FILE_ENDINGS = ("", ".gz", ".hepmc2g", ".hepmc2g.gz", ".hepmc", ".hepmc.gz")
# A parameter has no effect if it changes none of this many events. The larger size is for rare hadrons.
_TRIAL_EVENTS = (20, 2000)
_COLOUR_CODE = re.compile(r"\x1b\[\d*[A-Za-z]")


def _program() -> str:
    return find_program("Sherpa", "sherpa")


@functools.cache
def _version(program: str) -> str:
    answer = ask(program, "--version")
    found = re.search(r"\d+\.\d+\S*", answer)
    return found[0] if found else answer


def _command(language: Language, events: int, seed: int) -> list[str]:
    """Sherpa on the card of the default name. With no events, it only integrates."""
    settings: dict[str, object] = {"EVENTS": events, "RANDOM_SEED": seed}
    if events:
        settings["EVENT_OUTPUT"] = f"{language.hepmc_format}[{_EVENT_FILE}]"
    return [_program(), *(language.setting(key, value) for key, value in settings.items())]


def _write_card(part: CardJob, directory: Path) -> None:
    language = language_of(part.card)
    write_atomic(directory / language.default_file, language.without_outputs(part.card_file.read_text()))


class Sherpa(RivetGenerator):
    """A parameter is a `{name}` in a card. Cards named *.yaml are for Sherpa 3, and all others for Sherpa 2."""

    kind = "sherpa"

    def __init__(self, cards: Sequence[Card], names: Sequence[str]):
        super().__init__([with_tags_kept(card, names) for card in cards], names)
        self.card_suffix = ".yaml" if isinstance(language_of(cards[0]), Yaml) else ".dat"
        if self.not_in_cards:
            name = self.not_in_cards[0]
            raise InputError(f"no card holds {{{name}}}, so {name} would have no effect", cards[0].path)

    def _card_text(self, part: CardJob) -> str:
        filled = super()._card_text(part)
        return language_of(part.card).with_size_and_seed(part.card, filled, part.job.events, part.job.seed)

    def _stages(self, part: CardJob, scratch: Path) -> list[Stage]:
        generate = self._set_up(part, scratch)
        for ending in _EVENT_FILE_ENDINGS:
            (scratch / f"{_EVENT_FILE}{ending}").symlink_to(PIPE)
        # Sherpa's further weights, such as its count of trials, are no variations to fill histograms with.
        analyse = [*rivet_command(PIPE, part.card.analyses, part.output), "--skip-weights"]
        return [Stage([generate, analyse])]

    def _versions(self) -> dict[str, str]:
        return {"sherpa": _version(_program())}

    def _fault_in(self, log: str) -> str | None:
        if "New libraries created" in log:
            return (
                "Amegic's processes must be compiled first: choose Comix in the card, "
                "or run Sherpa in your compiled set-up with --generator command"
            )
        thrown = re.search(r"Sherpa: (.* throws .*)\n(.*)", _COLOUR_CODE.sub("", log))
        return f"Sherpa stopped: {thrown[1].strip()} {thrown[2].strip()}" if thrown else None

    def _fields_in(self, text: str) -> set[str]:
        known = [*self.names, *JOB_FIELDS]
        return set(fields_of(text, known)).intersection(known)

    def _set_up(self, part: CardJob, scratch: Path) -> list[str]:
        """Put the card and any shared integration in the directory, and return Sherpa's command."""
        language = language_of(part.card)
        if integration := self._shared_integration(part):
            shutil.copytree(integration, scratch, dirs_exist_ok=True)
        _write_card(part, scratch)
        return _command(language, part.job.events, part.job.seed)

    def _shared_integration(self, part: CardJob) -> Path | None:
        """The cached directory with the card's integration, or None if that depends on the run."""
        language = language_of(part.card)
        hard_process = language.hard_process_text(part.card)
        if self._fields_in(hard_process):
            return None
        key = hashlib.sha256(repr((hard_process, _program(), self._versions())).encode()).hexdigest()[:16]
        holder = cache_directory() / f"sherpa-{key}"
        holder.mkdir(parents=True, exist_ok=True)
        finished = holder / "integration"
        with (holder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not finished.is_dir():
                log.info("Integrating Sherpa's processes, once, into %s", holder)
                work = holder / "unfinished"
                shutil.rmtree(work, ignore_errors=True)
                _write_card(part, work)
                self._run_stages([Stage([_command(language, 0, 1)])], work / "integration.log", part.deadline)
                work.rename(finished)
        return finished

    def _check_cards(self, ranges: Mapping[str, tuple[float, float]]) -> None:
        """Sherpa passes over a misspelt keyword, so see that each parameter changes the events of one seed."""
        version = _version(_program())
        for card in self.cards:
            wanted = language_of(card).major_version
            if not version.startswith(f"{wanted}."):
                raise InputError(f"is a card for Sherpa {wanted}, but {_program()} is version {version}", card.path)

        centre = point_within(ranges, 0.5)
        for index, card in enumerate(self.cards):
            try:
                used = self._fields_in("\n".join(text for _, text in card.statements()))
                idle = [name for name in self.names if name in used]
                for events in _TRIAL_EVENTS:
                    usual = self._digest_of_events(index, centre, events)
                    idle = [name for name in idle if self._is_idle(index, centre, name, ranges[name], events, usual)]
                    if not idle:
                        break
            except ProgramError as error:
                raise InputError(str(error), card.path) from None
            if idle:
                line = next((number for number, text in card.statements() if idle[0] in self._fields_in(text)), None)
                reason = f"{idle[0]} changes none of {events} events: Sherpa ignores a keyword that it does not know"
                raise InputError(reason, card.path, line)

    def _is_idle(
        self, index: int, centre: dict[str, float], name: str, ends: tuple[float, float], events: int, usual: str
    ) -> bool:
        low, high = ends
        # A fixed parameter has no other value to try, so it gets one nearby.
        other = high if low < high else 0.8 * high or 0.1
        try:
            return self._digest_of_events(index, centre | {name: other}, events) == usual
        except ProgramError:
            return False  # Sherpa has noticed it, and a bad point costs only its own run.

    def _digest_of_events(self, index: int, point: Mapping[str, float], events: int) -> str:
        """Of the events that one card gives at this point, always from the same seed."""
        with self._trial(point) as parts, tempfile.TemporaryDirectory() as directory:
            scratch = Path(directory)
            part = replace(parts[index], job=replace(parts[index].job, events=events))
            self._run_stages([Stage([self._set_up(part, scratch)])], scratch / "sherpa.log")
            for ending in _EVENT_FILE_ENDINGS:
                if (file := scratch / f"{_EVENT_FILE}{ending}").is_file():
                    content = file.read_bytes()
                    return hashlib.sha256(gzip.decompress(content) if ending.endswith(".gz") else content).hexdigest()
        raise ProgramError("Sherpa wrote no events: it must be built with HepMC")
