"""Any other generator: the user's program, which writes a YODA file."""

import gzip
import hashlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from prof_bayes.errors import InputError, ProfBayesError
from prof_bayes.formats.text import write_atomic
from prof_bayes.generate.cards import Card, CardGenerator, CardJob
from prof_bayes.generate.processes import run_together
from prof_bayes.generate.rivet_setup import require_declared_options
from prof_bayes.generate.templates import JOB_FIELDS, fields_of, fill, misspelt_field
from prof_bayes.generate.yoda_output import require_complete
from prof_bayes.model.generator import Outcome
from prof_bayes.programs import ProgramError, find_program

_OWN_FIELDS = ("params", "output", "card", "analyses")

# A larger file is an interpreter, or data such as input events, which would take long to read.
_LARGEST_SCRIPT_BYTES = 1 << 20


def _digests_of_files(words: Sequence[str]) -> dict[str, str]:
    """A digest of each script or other small file that a command names, to notice when it is edited."""
    paths = [Path(word) for word in words if os.path.isabs(word) and os.path.isfile(word)]
    return {
        str(path): hashlib.sha256(path.read_bytes()).hexdigest()[:12]
        for path in paths
        if path.stat().st_size <= _LARGEST_SCRIPT_BYTES
    }


class Command(CardGenerator):
    """Runs `words` once for each card, or once if there is none, in the run's own directory.

    `{params}`, `{seed}`, `{events}`, `{output}`, `{card}`, `{analyses}` and `{parameter}` are filled in.
    Words that name a file here and now become absolute paths.
    """

    kind = "command"

    def __init__(self, words: Sequence[str], cards: Sequence[Card], names: Sequence[str]):
        super().__init__(cards or [Card()], names)
        self.card_suffix = self.cards[0].path.suffix if self.cards[0].path else ""
        known = [*names, *JOB_FIELDS, *_OWN_FIELDS]
        if complaint := misspelt_field(" ".join(words), known):
            raise InputError(f"in the command, {complaint}")
        fields = fields_of(" ".join(words), known)
        if "output" not in fields:
            raise InputError("the command needs {output}, the YODA file that it is to write")
        if "seed" not in fields and not any("seed" in fields_of(card.text, known) for card in cards):
            raise InputError("the command or its card needs {seed}, or all runs would share their events")
        if "card" in fields and self.cards[0].path is None:
            raise InputError("the command has {card}, but no --card is given")
        unused = [name for name in self.not_in_cards if name not in fields]
        if unused and "params" not in fields:
            raise InputError(f"{unused[0]} would have no effect: the command needs {{params}} or {{{unused[0]}}}")
        self.words = [os.path.abspath(word) if os.path.isfile(word) else word for word in words]
        self._file_digests = _digests_of_files(self.words)

    def settings(self) -> dict[str, Any]:
        """With the command's words, and digests of the files that they name."""
        return super().settings() | {"command": self.words, "command files": self._file_digests}

    def check(self, ranges: Mapping[str, tuple[float, float]]) -> None:
        """That the program exists and, as far as the Rivet here can tell, the analyses' options."""
        find_program(self.words[0])
        try:
            find_program("rivet")
            find_program("rivet-config")
        except ProfBayesError:
            return  # The command brings its own Rivet, or needs none.
        require_declared_options([analysis for card in self.cards for analysis in card.analyses])

    def _run(self, part: CardJob) -> Outcome:
        written = part.output.with_suffix("")
        values = part.values | {
            "params": str(part.job.directory / "params.dat"),
            "output": str(written),
            "card": str(part.card_file),
            "analyses": ",".join(part.card.analyses),
        }
        seconds = run_together([[fill(word, values) for word in self.words]], part.log, part.deadline, {})
        if written.is_file():
            write_atomic(part.output, gzip.compress(written.read_bytes(), compresslevel=6, mtime=0))
            written.unlink()
        if not part.output.is_file():
            raise ProgramError("the command did not write {output}")
        require_complete(part.output)
        return Outcome(seconds)
