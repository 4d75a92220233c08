"""Tune against a live generator, within a budget of events. Repeating the command resumes it.

The objective is O = sqrt(chi2/N) of a run of --events. The answer is the model's best point, confirmed
by one such run, with a posterior from the runs near it. The runs are kept in DIR/runs.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from prof_bayes.cli import problem_flags
from prof_bayes.cli.common import add_shared_flags, at_least, say
from prof_bayes.cli.generator_flags import add_generator_flags, events_from, generator_from, workers_from
from prof_bayes.errors import InputError

DEFAULT_EVENTS = 250_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_generator_flags(parser, f"events in the confirming run (default: {DEFAULT_EVENTS})")
    add = parser.add_argument_group("the search").add_argument
    add("--budget", type=at_least(1), metavar="EVENTS", help="all events to spend (default: 5 times --events)")
    add(
        "--acquisition", choices=("bins", "ei", "qnei"), default="bins",
        help="bins (the default) models every bin; ei and qnei model O alone, as arXiv:2505.11675 does",
    )  # fmt: skip
    add("--runs", type=at_least(2), metavar="N", help="how many equal runs ei and qnei make (default: 175)")
    add("--objective", choices=("professor", "paper"), default="professor", help="paper takes the lower errors")
    add("--floor", type=float, metavar="X", help="errors below X become 1 (default: 0, or 1e-3 with paper)")
    add("--cut", type=float, metavar="X", help="leave out histograms whose data sum to less (default: none)")
    problem_flags.add_data_flags(parser)
    problem_flags.add_error_flags(parser)
    add_shared_flags(parser, "optimized")


def run(args: argparse.Namespace) -> None:
    from prof_bayes.formats.limits import read_ranges
    from prof_bayes.methods.bayesopt import SearchOptions
    from prof_bayes.model.objective import Objective
    from prof_bayes.report.tables import result_text
    from prof_bayes.studies.optimize import optimize
    from prof_bayes.studies.storage import save_result

    if args.ranges is None:
        raise InputError("give the ranges to search with --ranges FILE")
    if args.runs and args.acquisition == "bins":
        raise InputError("--runs goes with --acquisition ei or qnei")
    ranges, events = read_ranges(args.ranges), events_from(args, DEFAULT_EVENTS)
    objective = Objective(args.objective, args.floor, args.cut, args.theory_error, args.correlation)
    budget, runs = args.budget or 5 * events, args.runs or SearchOptions.runs
    result = optimize(
        generator_from(args, ranges, check=False),
        ranges,
        problem_flags.references_from(args),
        Path(args.outdir, "runs"),
        SearchOptions(budget, events, args.acquisition, objective, runs, args.seed),
        workers=workers_from(args),
        weights=args.weights,
        limits=args.limits,
        priors=args.priors,
        constraints=args.constraint,
        errors=problem_flags.errors_from(args),
        filter_errors=args.filter,
    )
    result = replace(result, details=result.details | {"command": args.command_line})
    save_result(result, args.outdir, [args.ranges, *args.card])
    verdict = (
        f"O = {result.details['objective']:.4g} in a fresh run of {events:,} events; the model expected "
        f"{result.details['history'][-1]['objective']:.4g}. Spent: {result.events:,} events."
    )
    say(args, f"{result_text(result)}\n{verdict}", result.warnings, f"Written to {args.outdir}/")
