"""Flags that every command takes."""

import argparse
import os
import sys
from collections.abc import Callable, Iterable


def at_least(smallest: int) -> Callable[[str], int]:
    """An argparse type for counts, which may be written 250000, 250_000 or 2.5e5."""

    def count(word: str) -> int:
        value = float(word)
        if not (value >= smallest and value.is_integer()):
            raise argparse.ArgumentTypeError(f"expected a whole number of at least {smallest}, found {word}")
        return int(value)

    return count


def add_shared_flags(parser: argparse.ArgumentParser, outdir: str | None) -> None:
    """`-o` (as `args.outdir`, with that default), `--seed`, `-j` (as `args.jobs`), `-v` and `-q`."""
    group = parser.add_argument_group("shared flags")
    where = "where to write" + (" (default: %(default)s)" if outdir else "")
    group.add_argument("-o", "--outdir", metavar="DIR", default=outdir, help=where)
    group.add_argument("--seed", type=at_least(0), default=0, metavar="N", help="same seed, same numbers")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    group.add_argument(
        "-j", dest="jobs", type=at_least(1), default=min(cores, 8), metavar="N",
        help="processes (default: %(default)s)",
    )  # fmt: skip
    group.add_argument("-v", "--debug", action="store_true", help="say more, and show tracebacks")
    group.add_argument("-q", "--quiet", action="store_true", help="print warnings and errors only")


def say(args: argparse.Namespace, text: str, warnings: Iterable[str] = (), last: str = "") -> None:
    """A command's closing words. With -q, only the warnings."""
    if not args.quiet:
        print(text, end="\n\n", flush=True)
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr, flush=True)
    if last and not args.quiet:
        print(last)
