"""Test whether the credible intervals cover, with calibrated and with stated errors.

Each run well inside the box is left out of the surrogate and tuned to, as if it were the data.
Then random halves of the real observables are tuned separately, and compared.
"""

import argparse

from prof_bayes.cli import problem_flags
from prof_bayes.cli.common import add_shared_flags, at_least, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", metavar="RUNS", help="directories of runs, or .h5 or .yaml files, to pool")
    parser.add_argument("--trials", type=at_least(1), default=100, metavar="N", help="runs to leave out (default: 100)")
    problem_flags.add_data_flags(parser)
    problem_flags.add_error_flags(parser)
    problem_flags.add_fit_flags(parser)
    add_shared_flags(parser, "closure")


def run(args: argparse.Namespace) -> None:
    from prof_bayes.formats.outputs import staged_output
    from prof_bayes.formats.text import json_text
    from prof_bayes.report.text.tables import closure_text
    from prof_bayes.studies.closure import closure
    from prof_bayes.studies.inputs import problem_of
    from prof_bayes.studies.ipol import build_surrogate, load_runs

    target = problem_flags.target_spec(args)
    runs = load_runs(args.runs, fill=dict(args.fill), jobs=args.jobs)
    options = problem_flags.fit_options(args)
    problem = problem_of(target, build_surrogate(runs, options, seed=args.seed))
    with staged_output(args.outdir, "closure", problem.input_files) as stage:
        record = closure(problem, runs, options, trials=args.trials, seed=args.seed, jobs=args.jobs)
        (stage / "closure.json").write_text(json_text(record))
    say(args, closure_text(record), problem.warnings, f"Written to {args.outdir}/closure.json")
