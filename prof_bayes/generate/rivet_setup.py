"""The installed Rivet, as the generators need it."""

import contextlib
import functools
import os
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from prof_bayes.errors import InputError
from prof_bayes.formats.rivet_python import python_for
from prof_bayes.generate.processes import run_together
from prof_bayes.programs import ProgramError, ask, find_program


@functools.cache
def rivet_config(*flags: str) -> str:
    return ask(find_program("rivet-config", "rivet"), *flags)


def rivet_variables() -> dict[str, str]:
    """Rivet's search paths, spelt out and closed with `::`.

    Left open, Rivet works out its own directory again for each of its analyses, which takes seconds.
    """
    installed = {
        "RIVET_ANALYSIS_PATH": Path(rivet_config("--libdir"), "Rivet"),
        "RIVET_DATA_PATH": Path(rivet_config("--datadir")),
    }
    variables = {}
    plugins: list[str] = []
    for name, default in installed.items():
        given = os.environ.get(name, "")
        # Runs start in a directory of their own, and data may lie beside a user's plugins.
        own = [os.path.abspath(entry) for entry in given.split(":") if entry]
        last = [] if given.endswith("::") else [str(default), *plugins]
        if default.is_dir():
            variables[name] = ":".join([*own, *last]) + "::"
        plugins = own
    return variables


def rivet_command(events: str, analyses: Sequence[str], output: Path) -> list[str]:
    """The `rivet` program, reading the HepMC file or pipe `events`. Left to itself it takes any `python3`."""
    chosen = [f"--analysis={name}" for name in analyses]
    return [python_for("rivet"), find_program("rivet", "rivet"), "-q", events, "-o", str(output), *chosen]


def _complaints(analyses: Sequence[str]) -> str:
    """What Rivet prints on loading the analyses."""
    with tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch, "rivet.log")
        # With no events to read, Rivet's exit status says nothing about the analyses.
        with contextlib.suppress(ProgramError):
            run_together([rivet_command(os.devnull, analyses, Path(scratch, "out.yoda"))], log, None, rivet_variables())
        return log.read_text(errors="replace")


def _refuse_undeclared_option(complaints: str) -> None:
    found = re.search(r"Setting the option '(.*?)' to '(.*?)' for ([^:\s]+)\S* has not been declared", complaints)
    if not found:
        return
    option, value, analysis = found.groups()
    folders = rivet_variables().get("RIVET_DATA_PATH", "").split(":")
    infos = [info for folder in folders if folder and (info := Path(folder, f"{analysis}.info")).is_file()]
    text = infos[0].read_text(errors="replace") if infos else ""
    declared = re.findall(r"^\s*-\s*(\w+=\S+)\s*$", text, re.MULTILINE)
    raise InputError(
        f"the analysis {analysis} has no option {option}={value}: "
        f"its .info file declares {' and '.join(declared) or 'none'}"
    )


def require_declared_options(analyses: Sequence[str]) -> None:
    """Refuse an option that Rivet would only warn of, and then ignore. Unknown analyses pass."""
    for analysis in analyses:
        if ":" in analysis:
            _refuse_undeclared_option(_complaints([analysis]))


def require_known(analyses: Sequence[str]) -> None:
    """Refuse an analysis that Rivet lacks, and an option that an analysis lacks."""
    complaints = _complaints(analyses)
    if unknown := re.search(r"'(.+)' is not a known Rivet analysis", complaints):
        form = ". Options are written ANALYSIS:OPTION=VALUE" if ":" in unknown[1] else ""
        raise InputError(f"Rivet does not know the analysis {unknown[1]}{form}")
    _refuse_undeclared_option(complaints)
