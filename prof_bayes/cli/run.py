"""Run a generator and keep each run as a Professor run directory. Repeating the command resumes it.

a grid         --ranges FILE -n 100 [--sampler latin] [--constraint 'm_g > 2*m_s']
given points   --point tune.dat monash.dat [--replicas 3]
scans          --ranges FILE --scan [NAME ...] [--point tune.dat] [--steps 11]
"""

import argparse

from prof_bayes.cli.common import add_shared_flags, at_least
from prof_bayes.cli.generator_flags import add_generator_flags, events_from, generator_from, workers_from

DEFAULT_EVENTS = 10_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_generator_flags(parser, f"events a run (default: {DEFAULT_EVENTS})")
    add = parser.add_argument_group("points").add_argument
    add("-n", "--runs", type=at_least(1), metavar="N", help="a grid of this many runs")
    add("--sampler", choices=["sobol", "latin"], default="sobol", help="a Sobol grid (the default) can grow")
    add("--constraint", action="append", default=[], metavar="EXPR", help="an inequality that all points obey")
    add("--point", action="extend", nargs="+", default=[], metavar="FILE", help="parameter files to run at")
    add("--replicas", type=at_least(1), default=1, metavar="N", help="runs at each --point (default: 1)")
    add("--scan", action="extend", nargs="*", metavar="NAME", help="parameters to scan (none named: all)")
    add("--steps", type=at_least(2), default=11, metavar="N", help="runs a scan (default: 11)")
    add("--prepare-only", action="store_true", help="write the directories and filled cards, and run nothing")
    add_shared_flags(parser, "mc")


def run(args: argparse.Namespace) -> None:
    from prof_bayes.generate.plan import plan_runs
    from prof_bayes.progress import log

    plan = plan_runs(
        events_from(args, DEFAULT_EVENTS),
        ranges_file=args.ranges,
        runs=args.runs,
        sampler=args.sampler,
        point_files=args.point,
        replicas=args.replicas,
        scan=args.scan,
        steps=args.steps,
        constraints=args.constraint,
        seed=args.seed,
    )
    generator = generator_from(args, plan.ranges, check=not args.prepare_only)
    batch = plan.carry_out(generator, args.outdir, workers_from(args), prepare_only=args.prepare_only)
    for warning in batch.warnings:
        log.warning("warning: %s", warning)
    if batch.done and not args.quiet:
        print(f"{len(batch.done)} runs in {args.outdir}, {batch.made} of them new")
    batch.require_all()
