"""The flags that describe a generator and its workers, shared by `run`, `optimize` and `compare`."""

import argparse
import shlex
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from prof_bayes.cli.common import at_least
from prof_bayes.errors import InputError

if TYPE_CHECKING:
    from prof_bayes.generate.executors import Workers
    from prof_bayes.generate.registry import Recipe
    from prof_bayes.generate.store import RunStore
    from prof_bayes.model.generator import Generator


def add_generator_flags(parser: argparse.ArgumentParser, events_help: str, required: bool = True) -> None:
    group = parser.add_argument_group(
        "generator",
        "For several cards a point, repeat --card, -a and (if they differ) --events, in one order.",
    )
    add = group.add_argument
    add("--generator", metavar="KIND", required=required, help="pythia8, herwig, herwig+pythia8, sherpa or command")
    add(
        "--card",
        action="append",
        default=[],
        metavar="FILE",
        help="a template: {name} stands for a parameter",
    )
    add("--ranges", metavar="FILE", help="lines of `name low high`, or `name value` to fix one")
    add("-a", "--analysis", action="append", nargs="+", default=[], metavar="NAME", help="Rivet analyses")
    add("--events", action="append", type=at_least(1), default=[], metavar="N", help=events_help)
    add("--command", metavar="WORDS", help="for `command`, e.g. './mc {params} {seed} {events} {output}'")
    add("--timeout", type=at_least(1), metavar="SECONDS", help="kill a run that takes longer (default: never)")
    add("--parsl", metavar="CONFIG.py", help="send the runs to a cluster through Parsl")


def _events_by_card(args: argparse.Namespace, default: int) -> list[int]:
    cards = max(len(args.card), 1)
    if len(args.events) not in (0, 1, cards):
        raise InputError(f"--events is given {len(args.events)} times for {cards} card(s)")
    return args.events if len(args.events) == cards else (args.events or [default]) * cards


def events_from(args: argparse.Namespace, default: int) -> int:
    """The events of one run, over all its cards. `default` is for each card."""
    return sum(_events_by_card(args, default))


def workers_from(args: argparse.Namespace) -> Workers:
    from prof_bayes.generate.executors import Workers

    return Workers(args.jobs, args.parsl, args.timeout)


def analyses_from(args: argparse.Namespace) -> list[list[str]]:
    """The names after each -a."""
    return [[name for word in group for name in word.split(",") if name] for group in args.analysis]


def recipe_from(args: argparse.Namespace, names: Sequence[str]) -> Recipe:
    """The generator that the flags describe, for these parameters."""
    from prof_bayes.generate.cards import Card
    from prof_bayes.generate.registry import Recipe

    if (args.generator == "command") != bool(args.command):
        raise InputError("--generator command and --command go together")
    try:
        words = shlex.split(args.command or "")
    except ValueError as error:
        raise InputError(f"--command: {str(error).lower()}") from None

    shares = _events_by_card(args, 1)
    cards = [Card.read(path, share=share) for path, share in zip(args.card, shares, strict=False)]
    if words and not cards:
        cards = [Card()]
    recipe = Recipe(args.generator, tuple(cards), tuple(names), tuple(words))
    groups = analyses_from(args)
    if not groups or not cards:
        return recipe
    return recipe.with_analyses(groups if len(cards) > 1 else [name for group in groups for name in group])


def generator_from(
    args: argparse.Namespace, ranges: Mapping[str, tuple[float, float]], check: bool = True
) -> Generator:
    """The generator of the parameters in `ranges`, checked for all values within them."""
    generator = recipe_from(args, list(ranges)).build(allow_command=True)
    if check:
        generator.check(ranges)
    return generator


def store_from(
    args: argparse.Namespace, ranges: Mapping[str, tuple[float, float]], directory: str, purpose: str, check: bool
) -> RunStore | None:
    """A store to open with `with`, or None if no generator was named."""
    from prof_bayes.generate.store import RunStore

    if args.generator is None:
        if args.card or args.command or args.analysis or args.parsl:
            raise InputError("--card, --command, -a and --parsl need a --generator")
        return None
    generator = generator_from(args, ranges, check)
    return RunStore(directory, generator, purpose, seed=args.seed, workers=workers_from(args))
