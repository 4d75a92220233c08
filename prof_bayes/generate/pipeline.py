"""What all generators that feed Rivet share: the checks before any run, and the steps of a run."""

import contextlib
import os
import shutil
import tempfile
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from prof_bayes.errors import InputError
from prof_bayes.generate import rivet_setup
from prof_bayes.generate.cards import CardGenerator, CardJob
from prof_bayes.generate.processes import run_together
from prof_bayes.generate.yoda_output import require_analysed
from prof_bayes.model.generator import Job, Outcome
from prof_bayes.programs import ProgramError

# The named pipe through which one program hands HepMC events to the next.
PIPE = "events.hepmc"


@dataclass(frozen=True)
class Stage:
    """Programs that run side by side, with what they need in their environment."""

    commands: Sequence[Sequence[str]]
    variables: Mapping[str, str] = field(default_factory=dict)


class RivetGenerator(CardGenerator):
    """A generator whose events go through Rivet.

    A subclass names the programs to run (`_stages`) and tries its cards (`_check_cards`). Each card
    runs in a scratch directory that holds `PIPE`. That is kept, with its log, only if the run fails.
    """

    def check(self, ranges: Mapping[str, tuple[float, float]]) -> None:
        """Refuse, before any run, the analyses and cards that would not give what was asked for."""
        for card in self.cards:
            if not card.analyses:
                raise InputError("has no Rivet analysis: name some with -a", card.path)
            rivet_setup.require_known(card.analyses)
        self._check_cards(ranges)

    @abstractmethod
    def _check_cards(self, ranges: Mapping[str, tuple[float, float]]) -> None:
        """Raise an InputError if the generator would not honour the cards within these ranges."""

    @abstractmethod
    def _stages(self, part: CardJob, scratch: Path) -> Sequence[Stage]:
        """What to run, one stage after another. The last one writes `part.output`."""

    @abstractmethod
    def _versions(self) -> dict[str, str]:
        """Of the generator's own programs."""

    def _fault_in(self, log: str) -> str | None:
        """Why the run is void, if the programs' output says so, whatever their exit status."""
        return None

    def _last_words(self, directory: Path) -> str | None:
        """Why the generator stopped, if it says so only in a file of its own."""
        return None

    def _warnings_in(self, log: str) -> list[str]:
        return []

    def _run(self, part: CardJob) -> Outcome:
        scratch = part.job.directory / f"scratch{part.tag}"
        # A retry in the same directory meets what the last attempt left.
        shutil.rmtree(scratch, ignore_errors=True)
        part.output.unlink(missing_ok=True)
        scratch.mkdir()
        os.mkfifo(scratch / PIPE)

        log = scratch / part.log.name
        seconds = self._run_stages(self._stages(part, scratch), log, part.deadline)
        require_analysed(part.output, part.card.analyses, part.job.events)
        log.replace(part.log)
        shutil.rmtree(scratch)
        versions = self._versions() | {"rivet": rivet_setup.rivet_config("--version")}
        return Outcome(seconds, versions, self._warnings_in(part.log.read_text(errors="replace")))

    def _run_stages(self, stages: Sequence[Stage], log: Path, deadline: float | None = None) -> float:
        """Run in the log's directory, and return the CPU seconds."""
        seconds = 0.0
        for stage in stages:
            fault = None
            try:
                variables = {**rivet_setup.rivet_variables(), **stage.variables}
                seconds += run_together(stage.commands, log, deadline, variables)
            except ProgramError as error:
                fault = self._last_words(log.parent) or str(error)
            if fault := self._fault_in(log.read_text(errors="replace")) or fault:
                raise ProgramError(fault)
        return seconds

    @contextlib.contextmanager
    def _trial(self, point: Mapping[str, float]) -> Iterator[list[CardJob]]:
        """The cards filled for one event each at this point, in a directory that is then removed."""
        with tempfile.TemporaryDirectory() as directory:
            job = Job(point, events=1, seed=1, directory=Path(directory))
            self.prepare(job)
            yield self._parts(job)


def point_within(ranges: Mapping[str, tuple[float, float]], fraction: float) -> dict[str, float]:
    """Each parameter this far along its range: exactly its ends for 0 and 1."""
    return {name: (1 - fraction) * low + fraction * high for name, (low, high) in ranges.items()}
