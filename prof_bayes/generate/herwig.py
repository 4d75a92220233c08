"""Herwig 7, which reaches Rivet through a HepMC pipe."""

import functools
import math
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from prof_bayes.errors import InputError
from prof_bayes.formats.text import write_atomic
from prof_bayes.generate import herwig_pdfs
from prof_bayes.generate.cards import Card, CardJob
from prof_bayes.generate.pipeline import PIPE, RivetGenerator, Stage, point_within
from prof_bayes.generate.rivet_setup import rivet_command
from prof_bayes.generate.templates import JOB_FIELDS, fields_of, fill
from prof_bayes.programs import ProgramError, ask, find_program
from prof_bayes.progress import log

GENERATOR = "/Herwig/Generators/EventGenerator"
_LEPTONS = {"e+", "e-", "mu+", "mu-"}
_SHOW_BEAMS = f"get {GENERATOR}:EventHandler:BeamA\nget {GENERATOR}:EventHandler:BeamB\n"
_SAVE = f"saverun herwig {GENERATOR}\n"
_WRITE_TO_PIPE = f"""\
create ThePEG::HepMCFile /Herwig/Analysis/RivetPipe HepMCAnalysis.so
set /Herwig/Analysis/RivetPipe:PrintEvent 2000000000
set /Herwig/Analysis/RivetPipe:Format GenEvent
set /Herwig/Analysis/RivetPipe:Units GeV_mm
set /Herwig/Analysis/RivetPipe:Filename {PIPE}
insert {GENERATOR}:AnalysisHandlers 0 /Herwig/Analysis/RivetPipe
"""

# Lines that set up Herwig's own interface to Rivet, which not every build has. The pipe takes its place.
_OWN_RIVET = re.compile(
    r"^[ \t]*(?:read\s+snippets/Rivet\.in|create\s+ThePEG::RivetAnalysis\s|\w+\s+(?:\S*/)?Rivet(?:Analysis)?:"
    r"|insert\s+\S*AnalysisHandlers\S*\s+(?:\d+\s+)?(?:\S*/)?Rivet(?:Analysis)?(?!\S))",
    re.MULTILINE,
)
_OWN_ANALYSIS = re.compile(r"insert\s+(?:\S*/)?Rivet(?:Analysis)?:Analyses(?:\[\d+\]|\s+\d+)\s+(\S+)")
# `set Object:Interface {parameter}`, with or without a format and a unit.
_PLAIN_FIELD = re.compile(r"set\s+(\S+)\s+\{(\w+)(?::[^{}]*)?\}(?:\*\w+)?")


@functools.cache
def _herwig_versions() -> dict[str, str]:
    lines = ask(find_program("Herwig", "herwig"), "--version").lower().splitlines()
    return {line.split()[0]: line.split()[-1] for line in lines}


def _up_to_saverun(card: Card) -> Card:
    """Herwig's own examples end by saving a run, which must wait until the pipe is set up."""
    for number, statement in card.statements():
        if statement.startswith("run "):
            raise InputError("a card must not `run`: end it with `saverun`, or with nothing", card.path, number)
        if statement.startswith("saverun "):
            return replace(card, text="".join(card.text.splitlines(keepends=True)[: number - 1]))
    return card


def _with_own_analyses(card: Card) -> Card:
    """The analyses that a card inserts into Herwig's Rivet interface count unless others are given."""
    own = [match[1] for _, statement in card.statements() if (match := _OWN_ANALYSIS.fullmatch(statement))]
    if card.analyses and (unused := [name for name in own if name not in card.analyses]):
        log.info("%s: the analyses asked for replace the card's %s", card.path, ", ".join(unused))
    return replace(card, analyses=card.analyses or tuple(dict.fromkeys(own)))


class Herwig(RivetGenerator):
    """A parameter is a `{name}` in a card."""

    kind = "herwig"
    card_suffix = ".in"

    def __init__(self, cards: Sequence[Card], names: Sequence[str]):
        super().__init__([_with_own_analyses(_up_to_saverun(card)) for card in cards], names)
        for name in self.not_in_cards:
            self._place_parameter(name)

    def limits(self, names: Sequence[str]) -> dict[str, tuple[float, float]]:
        """The limits of the interfaces that the cards `set` to these parameters. Many have none."""
        lowest = self._ask("min", names)
        highest = self._ask("max", names)
        limited = [name for name in names if name in lowest or name in highest]
        return {name: (lowest.get(name, -math.inf), highest.get(name, math.inf)) for name in limited}

    def defaults(self, names: Sequence[str]) -> dict[str, float]:
        """What those interfaces hold before the cards set them."""
        return self._ask("get", names)

    def _place_parameter(self, name: str) -> None:
        """Find a use for a parameter that is in no card."""
        raise InputError(f"no card holds {{{name}}}, so {name} would have no effect", self.cards[0].path)

    def _for_herwig(self, text: str) -> str:
        """Herwig's part of a card: here, all of it."""
        return text

    def _card_text(self, part: CardJob) -> str:
        return self._for_herwig(super()._card_text(part)) + (
            f"set {GENERATOR}:RandomNumberGenerator:Seed {part.job.seed}\n"
            f"set {GENERATOR}:NumberOfEvents {part.job.events}\n{_SAVE}"
        )

    def _check_cards(self, ranges: Mapping[str, tuple[float, float]]) -> None:
        """Have Herwig read the cards at both ends of the ranges. It stops at a value beyond its limits."""
        for end in (0, 1):
            with self._trial(point_within(ranges, end)) as parts:
                for part in parts:
                    self._read_alone(part.card_file.read_text().removesuffix(_SAVE), part.card)

    def _stages(self, part: CardJob, scratch: Path) -> list[Stage]:
        piped = part.card_file.read_text().removesuffix(_SAVE) + _WRITE_TO_PIPE
        reading = _reading(piped + _SHOW_BEAMS + _SAVE, part.card, scratch)
        size_and_seed = ["-N", str(part.job.events), "-s", str(part.job.seed)]
        generate = [find_program("Herwig"), "run", "herwig.run", "-q", "-d", "0", *size_and_seed]
        return [reading, Stage([generate, self._pipe_reader(part)], reading.variables)]

    def _pipe_reader(self, part: CardJob) -> list[str]:
        return rivet_command(PIPE, part.card.analyses, part.output)

    def _versions(self) -> dict[str, str]:
        return _herwig_versions()

    def _fault_in(self, log: str) -> str | None:
        beams = re.findall(r"^/Herwig/Particles/(\S+)$", log, re.MULTILINE)[-2:]
        if set(beams) - _LEPTONS and (missing := herwig_pdfs.missing_sets()):
            return f"these beams need Herwig's PDF sets. Run: lhapdf install {' '.join(missing)}"
        return None

    def _last_words(self, directory: Path) -> str | None:
        logs = "".join(path.read_text(errors="replace") for path in directory.glob("herwig-S*.log"))
        fatal = re.search(r"^\*\*\* An? \w+ exception .*\n(.+)", logs, re.MULTILINE)
        return f"Herwig stopped: {fatal[1].strip()}" if fatal else None

    def _read_alone(self, text: str, card: Card) -> str:
        """What Herwig prints on reading this text, which saves no run."""
        with tempfile.TemporaryDirectory() as scratch:
            output = Path(scratch, "herwig.log")
            try:
                self._run_stages([_reading(text + _SHOW_BEAMS, card, Path(scratch))], output)
            except ProgramError as error:
                raise InputError(str(error), card.path) from None
            return output.read_text(errors="replace")

    def _ask(self, verb: str, names: Sequence[str]) -> dict[str, float]:
        """Herwig's answer to `get`, `min` or `max`, put in the place of each `set` of a parameter."""
        answers: dict[str, float] = {}
        known = [*self.names, *JOB_FIELDS]
        for card in self.cards:
            asked = []
            lines = []
            for _, statement in replace(card, text=self._for_herwig(card.text)).statements():
                if (match := _PLAIN_FIELD.fullmatch(statement)) and match[2] in names:
                    asked.append(match[2])
                    # Herwig prints nothing for a limit that it lacks, so a known answer marks each question.
                    lines += [f"get {GENERATOR}:EventHandler", f"{verb} {match[1]}"]
                elif not set(fields_of(statement, known)).intersection(known):
                    lines.append(fill(statement, {}))
            output = self._read_alone("\n".join([*lines, ""]), card)
            replies = re.findall(r"^/\S*EventHandler\S*\n([-+.\de]*)", output, re.MULTILINE)
            answers |= {name: float(reply) for name, reply in zip(asked, replies, strict=False) if reply}
        return answers


def _reading(text: str, card: Card, scratch: Path) -> Stage:
    """`Herwig read` of this text, finding further input files beside the card."""
    write_atomic(scratch / "input.in", _OWN_RIVET.sub(r"# \g<0>", text))
    words = [find_program("Herwig", "herwig"), "read", "-i", str(Path(card.path or ".").parent), "input.in"]
    return Stage([words], herwig_pdfs.write_stand_ins(scratch))
