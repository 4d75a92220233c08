"""Whether the YODA file that a run wrote is whole."""

from collections.abc import Sequence
from pathlib import Path

from prof_bayes.errors import InputError
from prof_bayes.formats.histograms import EVENT_COUNTER
from prof_bayes.formats.yoda_files import Block, read_blocks
from prof_bayes.programs import ProgramError

# A generator may give up on the odd event.
_LEAST_SHARE_OF_EVENTS = 0.99


def require_complete(output: Path) -> list[Block]:
    """The file's objects, unless the reader of runs would refuse it as cut short."""
    try:
        return list(read_blocks(output, lambda name: True))
    except InputError as error:
        raise ProgramError(f"the output is not a complete YODA file ({error})") from None


def require_analysed(output: Path, analyses: Sequence[str], events: int) -> None:
    """Rivet reports success after dropping an analysis, and at an event that it cannot read."""
    if not output.is_file():
        raise ProgramError("Rivet wrote no histograms: no event reached it, or no analysis suits these beams")
    blocks = require_complete(output)
    # An analysis's objects are called /ANALYSIS/name, with copies under /RAW.
    folders = {block.name.split("/")[1] for block in blocks if block.name.count("/") > 1}
    if len(folders - {"RAW", "TMP"}) < len(analyses):
        raise ProgramError("an analysis does not suit these beams")
    # A counter ends with its number of entries.
    analysed = sum(float(block.text.split()[-1]) for block in blocks if block.name == EVENT_COUNTER)
    if analysed < _LEAST_SHARE_OF_EVENTS * events:
        raise ProgramError(f"Rivet saw {analysed:.0f} of {events} events")
