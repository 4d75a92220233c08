"""Tune a generator: Professor's point, and a posterior with credible intervals and the evidence.

Takes every flag of prof2-tune. In a weights file, the last line that matches a bin wins:

  /ANALYSIS                 1          every histogram whose path starts so (a regular expression)
  /ANALYSIS/d01-x01-y01#4:  2          bins from number 4 (they count from 0; #a:b leaves out b)
  /ANALYSIS/d02-x01-y01@0:5 0          bins from x = 0 to 5, left out
  /ANALYSIS/d03-x01-y01     1 normA    the shape only: normalised to the data's area (norm1, normS)
"""

import argparse
from dataclasses import fields, replace
from itertools import product
from pathlib import Path

from prof_bayes.cli import problem_flags
from prof_bayes.cli.common import add_shared_flags, at_least, say
from prof_bayes.model.spec import MinuitOptions, SamplerOptions, TuneSpec


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ipol", nargs="*", default=["ipol.dat"], metavar="IPOL",
                        help="ipol files, an Apprentice approx.json, or directories of runs to pool")  # fmt: skip
    problem_flags.add_data_flags(parser, several=True)
    group = parser.add_argument_group("the posterior")
    group.add_argument("--sampler", choices=("nested", "mcmc", "none"), default="nested", help="(default: nested)")
    group.add_argument("--live-points", type=at_least(1), metavar="N", help="for nested; raised if too few")
    group.add_argument("--chains", type=at_least(2), metavar="N", help="for mcmc (default: 64)")
    group.add_argument("--steps", type=at_least(20), metavar="N", help="for each chain (default: until converged)")
    problem_flags.add_error_flags(parser, several=True)
    group = parser.add_argument_group("Minuit")
    group.add_argument("-x", "--allow-extrapolation", action="store_true", help="let Minuit leave the sampled box")
    group.add_argument("--norm-weights", action="store_true", help="divide the weights by their sum over all bins")
    group.add_argument("--gof-function", default=MinuitOptions.gof_function, metavar="NAME",
                       choices=("chi2", "chiRegularized", "tanhChi2", "chi2xsec", "sigmoidChi2"),
                       help="%(choices)s")  # fmt: skip
    group.add_argument(
        "-s", "--strategy", type=int, choices=(0, 1, 2), default=MinuitOptions.strategy, help="(default: 2)"
    )
    group.add_argument(
        "--max-attempts", type=at_least(1), default=MinuitOptions.max_attempts, metavar="N", help="(default: 10)"
    )
    group.add_argument(
        "--max-calls", type=at_least(1), default=MinuitOptions.max_calls, metavar="N", help="(default: 10000)"
    )
    group.add_argument("--scan-num", type=at_least(0), default=0, metavar="N", help="start at the best of N points")
    group.add_argument("--scan-sampler", choices=("uniform", "latin", "sobol"), default="uniform")
    group.add_argument("--scan-seed", type=at_least(0), default=0, metavar="N")
    group.add_argument("-m", "--minos", action="store_true", help="also compute MINOS errors")
    group.add_argument("--profiles", action="store_true", help="draw each parameter's profile as PDF")
    group.add_argument("--contours", action="store_true", help="draw each pair's contours as PDF")
    problem_flags.add_surrogate_flags(parser)
    add_shared_flags(parser, "tunes")


def _variants(args: argparse.Namespace) -> dict[str, argparse.Namespace]:
    """One set of flags for each weights file and correlation, by the name of its directory."""
    weights, correlations = args.weights or [None], list(dict.fromkeys(args.correlation or [0.0]))
    stems = [Path(name or "").name for name in weights]
    stems = stems if len(set(stems)) == len(stems) else [f"{n + 1}-{stem}" for n, stem in enumerate(stems)]
    variants = {}
    for (stem, name), value in product(zip(stems, weights, strict=True), correlations):
        parts = [stem] * (len(weights) > 1) + [f"R-{value}".removesuffix(".0")] * (len(correlations) > 1)
        variants["_".join(parts)] = argparse.Namespace(**vars(args) | {"weights": name, "correlation": value})
    return variants


def run(args: argparse.Namespace) -> None:
    from prof_bayes.formats.outputs import RESULT, staged_output
    from prof_bayes.report.text.tables import result_text, variants_text
    from prof_bayes.report.text.verdict import verdict
    from prof_bayes.studies.inputs import problem_of, surrogate_of
    from prof_bayes.studies.references import References
    from prof_bayes.studies.storage import write_result
    from prof_bayes.studies.tune import run_method, sampler_method

    sizes = SamplerOptions(args.live_points, args.chains, args.steps)
    minuit = MinuitOptions(**{field.name: getattr(args, field.name) for field in fields(MinuitOptions)})
    spec = TuneSpec(
        sampler_method(args.sampler, sizes),
        args.seed,
        surrogate=problem_flags.surrogate_spec(args, args.ipol),
        minuit=minuit,
        sampler=sizes,
        jobs=args.jobs,
    )
    references = References(problem_flags.references_from(args))
    surrogate = surrogate_of(spec, references)
    targets = {label: problem_flags.target_spec(flags) for label, flags in _variants(args).items()}
    problems = {label: problem_of(target, surrogate, references) for label, target in targets.items()}
    inputs = [file for problem in problems.values() for file in problem.input_files]
    results = {}
    with staged_output(args.outdir, RESULT, inputs) as stage:
        for label, problem in problems.items():
            result = run_method(problem, spec)
            results[label] = replace(result, details=result.details | {"command": args.command_line})
            write_result(results[label], stage / label)
            if args.profiles or args.contours:
                from prof_bayes.report.figures.minuit_plots import draw_minuit

                draw_minuit(problem, minuit, stage / label, profiles=args.profiles, contours=args.contours)
        if len(results) > 1:
            from prof_bayes.report.overlay import draw_overlay

            (stage / "table.txt").write_text(variants_text(results) + "\n", encoding="utf-8")
            draw_overlay(results, stage / "contours.pdf")
    warnings = dict.fromkeys(warning for result in results.values() for warning in result.warnings)
    table = variants_text(results) if len(results) > 1 else result_text(results[""])
    verdicts = [f"{label}: {found}" if label else str(found) for label, r in results.items() if (found := verdict(r))]
    point = Path(args.outdir, "*" if len(results) > 1 else "", "point.dat")
    say(args, table, warnings, "\n".join([f"Written to {args.outdir}/. The tune to use is {point}", *verdicts]))
