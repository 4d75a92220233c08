"""What a live source of predictions must offer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, runtime_checkable


@dataclass(frozen=True)
class Job:
    """One run: what to generate, and the empty directory to work in."""

    point: Mapping[str, float]
    events: int
    seed: int
    directory: Path
    timeout: float | None = None


@dataclass
class Outcome:
    """What a generator has to say of a finished run."""

    cpu_seconds: float = 0.0
    versions: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


class Generator(Protocol):
    """Turns a point into histograms. It is sent to other machines, so it holds plain data only."""

    @property
    def seeds_per_run(self) -> int:
        """How many consecutive seeds, from `Job.seed` on, a run uses."""

    def settings(self) -> dict[str, Any]:
        """All that decides the histograms besides a Job, as JSON. Runs that differ in it never mix."""

    def check(self, ranges: Mapping[str, tuple[float, float]]) -> None:
        """Raise a ProfBayesError if the generator is missing or would not honour these ranges."""

    def prepare(self, job: Job) -> None:
        """Write the filled cards into the job's directory."""

    def generate(self, job: Job) -> Outcome:
        """Run what `prepare` wrote, and leave `*.yoda.gz` beside it or raise a ProfBayesError."""


@runtime_checkable
class KnowsParameters(Protocol):
    """What a Generator may offer besides. Both methods leave out the parameters of which it knows nothing."""

    def limits(self, names: Sequence[str]) -> dict[str, tuple[float, float]]:
        """The lowest and highest value that the generator accepts. One of the two may be infinite."""

    def defaults(self, names: Sequence[str]) -> dict[str, float]:
        """The values that the generator has untuned."""
