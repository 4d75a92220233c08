"""`run.json`, which marks a run as complete and says how it was made."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from prof_bayes.errors import InputError
from prof_bayes.formats.text import json_text, read_json, write_atomic
from prof_bayes.formats.yoda_files import read_blocks

RECORD_FILE = "run.json"


@dataclass(frozen=True)
class RunRecord:
    """`outputs` are the sizes of the run's YODA files in bytes, by name. A `prepared` run has only its cards."""

    events: int
    seed: int
    seconds: float | None = None
    cpu_seconds: float | None = None
    versions: dict[str, str] | None = None
    warnings: list[str] = field(default_factory=list)
    outputs: dict[str, int] | None = None
    prepared: bool | None = None

    @classmethod
    def read(cls, run: Path) -> RunRecord:
        """The record in a run's directory, without its labels."""
        stored = read_json(run / RECORD_FILE)
        try:
            return cls(**{known.name: stored[known.name] for known in fields(cls) if known.name in stored})
        except TypeError:
            raise InputError("is not the record of a run: move its directory away", run / RECORD_FILE) from None

    def write(self, run: Path, labels: Mapping[str, Any]) -> None:
        """Write it last: whoever finds it takes the run as complete."""
        given = {key: value for key, value in asdict(self).items() if value is not None}
        write_atomic(run / RECORD_FILE, json_text({**given, **labels}))

    def lost_output(self, run: Path) -> str | None:
        """The name of a YODA file that has gone or been cut short since. Unzipping one does not lose it."""
        if self.prepared:
            return None
        # Early records list no outputs, but each card's log has a YODA file of the same tag.
        logged = [f"out{log.stem.removeprefix('generator')}.yoda.gz" for log in sorted(run.glob("generator*.log"))]
        sizes = self.outputs if self.outputs is not None else dict.fromkeys(logged)
        for name, size in sizes.items():
            files = [file for file in (run / name, run / name.removesuffix(".gz")) if file.is_file()]
            if not any(file.stat().st_size == size or _is_whole(file) for file in files):
                return name
        return None


def _is_whole(file: Path) -> bool:
    try:
        return bool(list(read_blocks(file, lambda name: True)))
    except InputError:
        return False


def output_sizes(run: Path) -> dict[str, int]:
    """The run's YODA files, for `RunRecord.outputs`."""
    return {file.name: file.stat().st_size for file in sorted(run.glob("*.yoda*")) if file.is_file()}


def generator_warnings(runs: Sequence[Path]) -> list[str]:
    """What the generator warned of in these run directories, each thing once."""
    counts = Counter(warning for run in runs for warning in RunRecord.read(run).warnings)
    return [f"in {count} of {len(runs)} runs, {warning}" for warning, count in counts.items()]
