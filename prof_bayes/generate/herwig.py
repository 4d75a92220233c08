"""Herwig 7, which reaches Rivet through a HepMC pipe."""

import functools
import gzip
import itertools
import os
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from prof_bayes.errors import InputError
from prof_bayes.formats.text import write_atomic
from prof_bayes.generate.cards import Card, CardGenerator, CardJob, fill
from prof_bayes.generate.programs import ProgramError, ask, find_program, run_together
from prof_bayes.generate.rivet_setup import require_analyses, rivet_config, rivet_variables
from prof_bayes.model.generator import Outcome

_GENERATOR = "/Herwig/Generators/EventGenerator"
_PIPE = "events.hepmc"
_SHOW_BEAMS = f"get {_GENERATOR}:EventHandler:BeamA\nget {_GENERATOR}:EventHandler:BeamB\n"
_PIPE_SETTINGS = f"""\
create ThePEG::HepMCFile /Herwig/Analysis/RivetPipe HepMCAnalysis.so
set /Herwig/Analysis/RivetPipe:PrintEvent 2000000000
set /Herwig/Analysis/RivetPipe:Format GenEvent
set /Herwig/Analysis/RivetPipe:Units GeV_mm
set /Herwig/Analysis/RivetPipe:Filename {_PIPE}
insert {_GENERATOR}:AnalysisHandlers 0 /Herwig/Analysis/RivetPipe
{_SHOW_BEAMS}saverun herwig {_GENERATOR}
"""
_DEFAULT_PDF_SETS = ("CT14lo", "CT14nlo")
_EMPTY_PDF_INFO = """\
SetDesc: Empty stand-in, for lepton beams only
Format: lhagrid1
DataVersion: 1
NumMembers: 1
Flavors: [21]
XMin: 0.1
XMax: 1
QMin: 1
QMax: 10
AlphaS_Type: ipol
AlphaS_Qs: [1, 2, 5, 10]
AlphaS_Vals: [0.4, 0.3, 0.2, 0.18]
"""
_EMPTY_PDF_GRID = "PdfType: central\nFormat: lhagrid1\n---\n0.1 0.2 0.5 1\n1 2 5 10\n21\n" + "0\n" * 16 + "---\n"


@functools.cache
def _versions() -> dict[str, str]:
    lines = ask(find_program("Herwig", "herwig"), "--version").lower().splitlines()
    return {line.split()[0]: line.split()[-1] for line in lines} | {"rivet": rivet_config("--version")}


def _pdf_directories() -> list[str]:
    given = os.environ.get("LHAPDF_DATA_PATH") or os.environ.get("LHAPATH", "")
    installed = ask(find_program("lhapdf-config", "lhapdf"), "--datadir")
    return [os.path.abspath(entry) for entry in [*given.split(":"), installed] if entry]


def _missing_pdf_sets() -> list[str]:
    directories = _pdf_directories()
    return [name for name in _DEFAULT_PDF_SETS if not any(Path(d, name).is_dir() for d in directories)]


def _variables(scratch: Path) -> dict[str, str]:
    return rivet_variables() | {"LHAPDF_DATA_PATH": ":".join([*_pdf_directories(), str(scratch)])}


def _read(text: str, card: Card, log: Path, deadline: float | None) -> float:
    """`Herwig read` in the log's directory, finding further input files beside the card."""
    scratch, missing = log.parent, _missing_pdf_sets()
    write_atomic(scratch / "input.in", text)
    # Herwig opens its default PDF sets even for leptons, and conda-forge does not ship them.
    for name in missing:
        write_atomic(scratch / name / f"{name}.info", _EMPTY_PDF_INFO)
        write_atomic(scratch / name / f"{name}_0000.dat", _EMPTY_PDF_GRID)
    words = [find_program("Herwig", "herwig"), "read", "-i", str(Path(card.path or ".").parent), "input.in"]
    try:
        return run_together([words], log, deadline, _variables(scratch))
    finally:
        beams = re.findall(r"^/Herwig/Particles/(\S+)$", log.read_text(errors="replace"), re.MULTILINE)[-2:]
        if missing and set(beams) - {"e+", "e-", "mu+", "mu-"}:
            raise ProgramError(f"these beams need Herwig's PDF sets. Run: lhapdf install {' '.join(missing)}")


def _up_to_saverun(card: Card) -> Card:
    """Herwig's own examples end by saving a run, which must wait until the pipe is set up."""
    for number, statement in card.statements():
        if statement.startswith("run "):
            raise InputError("a card must not `run`: end it with `saverun`, or with nothing", card.path, number)
        if statement.startswith("saverun "):
            return replace(card, text="".join(card.text.splitlines(keepends=True)[: number - 1]))
    return card


class Herwig(CardGenerator):
    """A parameter is a `{name}` in a card."""

    kind, card_suffix = "herwig", ".in"

    def __init__(self, cards: Sequence[Card], names: Sequence[str]):
        super().__init__([_up_to_saverun(card) for card in cards], names)
        if self.not_in_cards:
            name = self.not_in_cards[0]
            raise InputError(f"no card holds {{{name}}}, so {name} would have no effect", cards[0].path)

    def check(self, ranges: Mapping[str, tuple[float, float]]) -> None:
        """Have Herwig read the cards at both ends of the ranges. It stops at a value beyond its limits."""
        require_analyses(self.cards)
        for card, end in itertools.product(self.cards, (0, 1)):
            values = {"seed": 1, "events": 1} | {name: ends[end] for name, ends in ranges.items()}
            with tempfile.TemporaryDirectory() as scratch:
                try:
                    _read(fill(card.text, values) + _SHOW_BEAMS, card, Path(scratch, "herwig.log"), None)
                except ProgramError as error:
                    raise InputError(str(error), card.path) from None

    def _card_text(self, part: CardJob) -> str:
        return fill(part.card.text, part.values) + (
            f"set {_GENERATOR}:RandomNumberGenerator:Seed {part.job.seed}\n"
            f"set {_GENERATOR}:NumberOfEvents {part.job.events}\n"
            f"saverun herwig {_GENERATOR}\n"
        )

    def _run(self, part: CardJob) -> Outcome:
        scratch = part.job.directory / f"herwig{part.tag}"
        log = scratch / "herwig.log"
        piped = part.card_file.read_text().rpartition("saverun")[0] + _PIPE_SETTINGS
        seconds = _read(piped, part.card, log, part.deadline)

        os.mkfifo(scratch / _PIPE)
        generate = [find_program("Herwig"), "run", "herwig.run", "-q", "-d", "0", "-N", str(part.job.events)]
        generate += ["-s", str(part.job.seed)]
        analyse = [find_program("rivet", "rivet"), "-q", _PIPE, "-o", str(part.output)]
        analyse += [f"--analysis={name}" for name in part.card.analyses]
        try:
            seconds += run_together([generate, analyse], log, part.deadline, _variables(scratch))
        except ProgramError:
            if unknown := re.search(r"'(\S+)' is not a known Rivet analysis", log.read_text(errors="replace")):
                raise ProgramError(f"Rivet does not know the analysis {unknown[1]}") from None
            raise
        _check_complete(part)
        log.replace(part.log)
        shutil.rmtree(scratch)
        return Outcome(seconds, _versions())


def _check_complete(part: CardJob) -> None:
    """The `rivet` program reports success after dropping an analysis, or at an event that it cannot read."""
    text = gzip.decompress(part.output.read_bytes()).decode(errors="replace")
    if len(set(re.findall(r"^BEGIN \S+ /(?!RAW/|TMP/)([^/\s]+)/", text, re.MULTILINE))) < len(part.card.analyses):
        raise ProgramError("an analysis does not suit these beams")
    counter = re.search(r"^Path: /RAW/_EVTCOUNT$.*?(\S+)\s+^END", text, re.MULTILINE | re.DOTALL)
    analysed = float(counter[1]) if counter else 0
    if analysed < 0.99 * part.job.events:
        raise ProgramError(f"Rivet saw {analysed:.0f} of {part.job.events} events")
