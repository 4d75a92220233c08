"""Whether the YODA file that a run wrote is whole."""

import gzip
import re
from collections.abc import Sequence
from pathlib import Path

from prof_bayes.generate.programs import ProgramError

# A generator may give up on the odd event.
_LEAST_SHARE_OF_EVENTS = 0.99

_ANALYSIS_OF_OBJECT = re.compile(r"^BEGIN \S+ /(?!RAW/|TMP/)([^/\s]+)/", re.MULTILINE)
_EVENT_COUNT = re.compile(r"^Path: /RAW/_EVTCOUNT$.*?(\S+)\s+^END", re.MULTILINE | re.DOTALL)


def require_analysed(output: Path, analyses: Sequence[str], events: int) -> None:
    """Rivet reports success after dropping an analysis, and at an event that it cannot read."""
    if not output.is_file():
        raise ProgramError("Rivet wrote no histograms: no event reached it, or no analysis suits these beams")
    text = gzip.decompress(output.read_bytes()).decode(errors="replace")
    if len(set(_ANALYSIS_OF_OBJECT.findall(text))) < len(analyses):
        raise ProgramError("an analysis does not suit these beams")
    counter = _EVENT_COUNT.search(text)
    analysed = float(counter[1]) if counter else 0
    if analysed < _LEAST_SHARE_OF_EVENTS * events:
        raise ProgramError(f"Rivet saw {analysed:.0f} of {events} events")


def require_complete(output: Path) -> None:
    """Refuse a file that is cut short."""
    lines = gzip.decompress(output.read_bytes()).splitlines()
    marks = [line.lstrip(b"# ")[:3] for line in lines if line.lstrip(b"# ").startswith((b"BEGIN ", b"END "))]
    if marks[-1:] != [b"END"]:
        raise ProgramError("the command's {output} is not a complete YODA file")
