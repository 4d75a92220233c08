"""The flags of the objective and of the search, shared by `optimize` and `compare`."""

import argparse

from prof_bayes.cli import problem_flags
from prof_bayes.cli.common import at_least
from prof_bayes.cli.generator_flags import events_from
from prof_bayes.model.spec import ErrorModel, ObjectiveOptions, SearchOptions

DEFAULT_EVENTS = SearchOptions.events


def add_search_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the objective, and Bayesian optimisation").add_argument
    add(
        "--objective", choices=("professor", "paper"),
        help="the O that scores runs (default: professor; paper takes the lower errors). Given this, --floor or --cut, "
        "a search minimises O, and otherwise it seeks the default tune",
    )  # fmt: skip
    add("--floor", type=float, metavar="X", help="errors below X become 1 (default: 0, or 1e-3 with paper)")
    add("--cut", type=float, metavar="X", help="leave out histograms whose data sum to less (default: none)")
    add("--budget", type=at_least(1), metavar="EVENTS", help="all events to spend (default: 5 times --events)")
    add("--confirm", type=at_least(0), metavar="EVENTS", help="size of the confirming run (default: up to --events)")
    add(
        "--acquisition", choices=("bins", "ei", "qnei"), default="bins",
        help="bins (the default) models every bin; ei and qnei model O alone, as arXiv:2505.11675 does",
    )  # fmt: skip
    add("--runs", type=at_least(2), metavar="N", help="runs in all (default: 114 + 8 a parameter; 175 for ei, qnei)")


def objective_from(args: argparse.Namespace, errors: ErrorModel) -> ObjectiveOptions:
    return ObjectiveOptions(
        args.objective or "professor", args.floor, args.cut, errors.theory_error, errors.correlation
    )


def search_from(args: argparse.Namespace) -> SearchOptions:
    events = events_from(args, DEFAULT_EVENTS)
    asked = any(value is not None for value in (args.objective, args.floor, args.cut))
    return SearchOptions(
        budget=args.budget or 5 * events,
        events=events,
        acquisition=args.acquisition,
        objective=objective_from(args, problem_flags.errors_from(args)) if asked else None,
        runs=args.runs,
        seed=args.seed,
        confirm=args.confirm,
    )
