"""Tune against a live generator, within a budget of events. Repeating the command resumes it.

The objective is O = sqrt(chi2/N) of a run of --events. The answer is the model's best point, confirmed
by one such run, with a posterior from the runs near it. The runs are kept in DIR/runs.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from prof_bayes.cli import problem_flags
from prof_bayes.cli.common import add_shared_flags, say
from prof_bayes.cli.generator_flags import add_generator_flags, events_from, generator_from, workers_from
from prof_bayes.cli.search_flags import DEFAULT_EVENTS, add_search_flags, search_from
from prof_bayes.errors import InputError
from prof_bayes.model.spec import TuneSpec


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_generator_flags(parser, f"events in the confirming run (default: {DEFAULT_EVENTS})")
    add_search_flags(parser)
    problem_flags.add_data_flags(parser)
    problem_flags.add_error_flags(parser)
    add_shared_flags(parser, "optimized")


def run(args: argparse.Namespace) -> None:
    from prof_bayes.formats.limits import read_ranges
    from prof_bayes.methods.registry import Live
    from prof_bayes.report.text.tables import result_text
    from prof_bayes.studies.inputs import TargetFiles
    from prof_bayes.studies.storage import save_result
    from prof_bayes.studies.tune import run_method

    if args.ranges is None:
        raise InputError("give the ranges to search with --ranges FILE")
    ranges = read_ranges(args.ranges)
    spec = TuneSpec("bayesopt", args.seed, problem_flags.target_spec(args), search=search_from(args))
    live = Live(generator_from(args, ranges, check=False), Path(args.outdir, "runs"), workers_from(args))
    result = run_method(TargetFiles(spec.target, ranges), spec, live)
    events = events_from(args, DEFAULT_EVENTS)
    result = replace(result, details=result.details | {"command": args.command_line})
    save_result(result, args.outdir, [args.ranges, *args.card])
    verdict = (
        f"O = {result.details['objective']:.4g} in a fresh run of {events:,} events; the model expected "
        f"{result.details['history'][-1]['objective']:.4g}. Spent: {result.events:,} events."
    )
    say(args, f"{result_text(result)}\n{verdict}", result.warnings, f"Written to {args.outdir}/")
