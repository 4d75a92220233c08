"""The flags of the objective and of the search, shared by `optimize` and `compare`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from prof_bayes.cli import problem_flags
from prof_bayes.cli.common import at_least
from prof_bayes.cli.generator_flags import events_from, generator_from, workers_from
from prof_bayes.errors import InputError

if TYPE_CHECKING:
    from prof_bayes.formats.limits import Ranges
    from prof_bayes.model.problem import ErrorModel
    from prof_bayes.model.result import Result
    from prof_bayes.stats.objective import Objective

DEFAULT_EVENTS = 250_000


def add_search_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the objective, and Bayesian optimisation").add_argument
    add("--objective", choices=("professor", "paper"), default="professor", help="paper takes the lower errors")
    add("--floor", type=float, metavar="X", help="errors below X become 1 (default: 0, or 1e-3 with paper)")
    add("--cut", type=float, metavar="X", help="leave out histograms whose data sum to less (default: none)")
    add("--budget", type=at_least(1), metavar="EVENTS", help="all events to spend (default: 5 times --events)")
    add(
        "--acquisition", choices=("bins", "ei", "qnei"), default="bins",
        help="bins (the default) models every bin; ei and qnei model O alone, as arXiv:2505.11675 does",
    )  # fmt: skip
    add("--runs", type=at_least(2), metavar="N", help="how many equal runs ei and qnei make (default: 175)")


def objective_from(args: argparse.Namespace, errors: "ErrorModel") -> "Objective":
    from prof_bayes.stats.objective import Objective

    return Objective(args.objective, args.floor, args.cut, errors.theory_error, errors.correlation)


def optimize_from(args: argparse.Namespace, ranges: "Ranges", runs_directory: Path) -> "Result":
    from prof_bayes.methods.bayesopt import SearchOptions
    from prof_bayes.studies.optimize import optimize

    if args.runs and args.acquisition == "bins":
        raise InputError("--runs goes with --acquisition ei or qnei")
    events, errors = events_from(args, DEFAULT_EVENTS), problem_flags.errors_from(args)
    budget, runs = args.budget or 5 * events, args.runs or SearchOptions.runs
    return optimize(
        generator_from(args, ranges, check=False),
        ranges,
        problem_flags.references_from(args),
        runs_directory,
        SearchOptions(budget, events, args.acquisition, objective_from(args, errors), runs, args.seed),
        workers=workers_from(args),
        weights=args.weights,
        limits=args.limits,
        priors=args.priors,
        constraints=args.constraint,
        errors=errors,
        filter_errors=args.filter,
        hold_out=getattr(args, "hold_out", ()),
    )
