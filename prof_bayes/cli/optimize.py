"""Tune against a live generator, within a budget of events. Repeating the command resumes it.

The runs start in --ranges and go where they most sharpen the tune. A range that the data push against is
widened, up to --limits or else the generator's own. The runs are kept in DIR/runs.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from prof_bayes.cli import problem_flags
from prof_bayes.cli.common import add_shared_flags, say
from prof_bayes.cli.generator_flags import add_generator_flags, generator_from, workers_from
from prof_bayes.cli.search_flags import DEFAULT_EVENTS, add_search_flags, search_from
from prof_bayes.errors import InputError
from prof_bayes.model.spec import TuneSpec


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_generator_flags(parser, f"the size of run for which the objective is meant (default: {DEFAULT_EVENTS})")
    add_search_flags(parser)
    add = parser.add_argument_group("earlier runs, and data for testing").add_argument
    add("--from", dest="earlier", nargs="+", action="extend", default=[], metavar="RUNS", help="runs to start from")
    add("--fill", type=_assignment, action="append", default=[], metavar="NAME=VALUE", help="for runs that lack NAME")
    add("--hold-out", action="append", default=[], metavar="PATTERN", help="histograms to predict, and not to fit")
    problem_flags.add_data_flags(parser)
    problem_flags.add_error_flags(parser)
    add_shared_flags(parser, "optimized")


def _assignment(word: str) -> tuple[str, float]:
    name, _, value = word.rpartition("=")
    try:
        return name, float(value)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, found {word!r}") from None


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
    options = replace(search_from(args), earlier=tuple(args.earlier), fill=dict(args.fill), ranges=ranges)
    spec = TuneSpec("bayesopt", args.seed, problem_flags.target_spec(args), search=options)
    target = TargetFiles(spec.target, ranges)
    generator = generator_from(args, target.space.whole.ranges, check=False)
    result = run_method(target, spec, Live(generator, Path(args.outdir, "runs"), workers_from(args)))
    result = replace(result, details=result.details | {"command": args.command_line})
    save_result(result, args.outdir, [args.ranges, *args.card])

    details = result.details
    lines = [f"The model expects O = {details['history'][-1]['objective']:.4g} in a run of {options.events:,} events."]
    if details["objective"] is not None:
        lines.append(f"A fresh run of {options.confirming_events:,} gives {details['objective']:.4g}.")
    reason = ": more would change nothing" if details["stopped_early"] else ""
    lines.append(f"Spent: {result.events:,} events{reason}.")
    say(args, f"{result_text(result)}\n{' '.join(lines)}", result.warnings, f"Written to {args.outdir}/")
