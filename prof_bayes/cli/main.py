"""Choose the command, run it, and turn failures into one line."""

import argparse
import atexit
import gc
import importlib
import io
import logging
import os
import shlex
import signal
import sys
from collections.abc import Sequence

from prof_bayes import __version__
from prof_bayes.errors import InputError, ProfBayesError

COMMANDS = {
    "tune": "Minuit's point and the posterior (the default command)",
    "ipol": "build and validate a surrogate from run directories",
    "predict": "posterior bands for every bin, and parameter files for production",
    "report": "one self-contained HTML page, and its figures as PDF",
    "closure": "test whether the intervals cover",
    "run": "run a generator on a grid, at given points or along scans",
    "optimize": "Bayesian optimisation against a live generator",
    "compare": "several methods or tunes on one problem, judged by fresh runs",
    "demo": "tune and report on the embedded LEP example",
}
OVERVIEW = "\n".join(
    [
        "usage: prof2-bayes [COMMAND] ...\n\nTune Monte Carlo event generators, with honest errors.\n",
        *(f"  {name:9}{job}" for name, job in COMMANDS.items()),
        "\nIn place of prof2-tune: prof2-bayes ipol.dat -d REFDIR -w WEIGHTS",
        "`prof2-bayes COMMAND --help` lists a command's flags. @FILE reads flags from a file.",
    ]
)


def _with_flag_files(words: Sequence[str]) -> list[str]:
    expanded = []
    for word in words:
        if not word.startswith("@"):
            expanded.append(word)
            continue
        from prof_bayes.formats.text import read_lines

        for line in read_lines(word[1:]):
            try:
                expanded += shlex.split(line.text)
            except ValueError as error:
                raise InputError(str(error).lower(), line.path, line.number) from None
    return expanded


def _dispatch(words: list[str]) -> int:
    name = words[0] if words and words[0] in COMMANDS else "tune"
    command = importlib.import_module(f"prof_bayes.cli.{name}")
    parser = argparse.ArgumentParser(
        prog=f"prof2-bayes {name}",
        description=command.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        suggest_on_error=True,
    )
    command.add_arguments(parser)
    args = parser.parse_intermixed_args(words[1:] if words[:1] == [name] else words)
    args.command_line = shlex.join(["prof2-bayes", *words])
    logging.basicConfig(format="%(message)s")
    level = logging.DEBUG if args.debug else logging.WARNING if args.quiet else logging.INFO
    logging.getLogger("prof_bayes").setLevel(level)
    return command.run(args) or 0


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a Latin-1 terminal has no χ
    if words in ([], ["-h"], ["--help"], ["--version"]):
        print(f"prof2-bayes {__version__}" if words == ["--version"] else OVERVIEW)
        return 0
    # Our matrices are small: BLAS threads only slow them, and would compete with -j.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    if argv is None:  # the process is ours: sweeping the libraries' objects, again at exit, takes a tenth of a tune
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    try:
        return _dispatch(_with_flag_files(words))
    except KeyboardInterrupt:
        print("prof2-bayes: interrupted", file=sys.stderr)
        return 128 + signal.SIGINT
    except (ProfBayesError, OSError, MemoryError) as error:
        if {"-v", "--debug"} & set(words):
            raise
        print(f"prof2-bayes: error: {str(error) or 'out of memory'}", file=sys.stderr)
        return 1
