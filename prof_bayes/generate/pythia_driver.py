"""pythia_driver.cc: compiled on first use, with the compiler that Rivet needs for its own plugins, and read."""

import functools
import hashlib
import os
import re
import shlex
import tempfile
import threading
from pathlib import Path

from prof_bayes.generate.processes import cache_directory
from prof_bayes.generate.rivet_setup import rivet_config
from prof_bayes.programs import ask, find_program
from prof_bayes.progress import log

SOURCE = Path(__file__).with_name("pythia_driver.cc")
HEADER = SOURCE.with_name("pythia_strings.h")

_building = threading.Lock()


@functools.cache
def _pythia_config(flag: str) -> str:
    return ask(find_program("pythia8-config", "pythia8"), flag)


def version() -> str:
    return _pythia_config("--version")


def said(kind: str, log: str) -> list[str]:
    """The driver's messages of one kind: "setting", "warning" or "error"."""
    return re.findall(rf"^prof2-bayes {kind}: (.*)$", log, re.MULTILINE)


def driver() -> str:
    """The path of the compiled driver, which is kept in the user's cache directory."""
    flags = [
        "-std=c++17",
        "-O2",
        f'-DPYTHIA_XMLDOC="{_pythia_config("--xmldoc")}"',
        f"-I{_pythia_config('--includedir')}",
        *shlex.split(rivet_config("--cppflags", "--ldflags", "--libs")),
        f"-Wl,-rpath,{rivet_config('--libdir')}",
        *shlex.split(_pythia_config("--libs")),
    ]
    versions = {"pythia8": version(), "rivet": rivet_config("--version")}
    key = hashlib.sha256(repr((SOURCE.read_text(), HEADER.read_text(), flags, versions)).encode()).hexdigest()[:16]
    program = cache_directory() / f"pythia-{key}" / "pythia8-rivet"
    with _building:
        if not program.exists():
            log.info("Compiling the Pythia driver, once, into %s", program.parent)
            program.parent.mkdir(parents=True, exist_ok=True)
            name, *options = shlex.split(os.environ.get("CXX") or rivet_config("--cxx"))
            with tempfile.TemporaryDirectory(dir=program.parent) as scratch:
                built = Path(scratch, program.name)
                ask(find_program(name, "cxx-compiler"), *options, str(SOURCE), "-o", str(built), *flags)
                built.replace(program)
    return str(program)
