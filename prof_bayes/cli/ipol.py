"""Build a surrogate from run directories, validate it, and write an ipol file that Professor reads.

Takes every working flag of prof2-ipol. `--fit least-squares` gives Professor's coefficients.
"""

import argparse
from pathlib import Path

from prof_bayes.cli.common import add_shared_flags, at_least, say
from prof_bayes.cli.problem_flags import add_fit_flags, fit_options
from prof_bayes.errors import InputError


def combination(word: str) -> tuple[str, int]:
    path, _, line = word.rpartition(":")
    return path, int(line)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="RUNS... [IPOL]",
                        help="directories or files of runs; then the output (default: ipol.dat)")  # fmt: skip
    group = parser.add_argument_group("which runs and histograms")
    group.add_argument("--pname", "--pfile", default="params.dat", metavar="REGEX", help="the parameter files' name")
    group.add_argument("-w", "--wfile", dest="weights", metavar="FILE", help="keep the histograms that it names")
    group.add_argument("--limits", metavar="FILE", help="keep the runs strictly inside these")
    group.add_argument("--rc", type=combination, metavar="FILE:N", help="keep the runs named on line N (from 0)")
    group.add_argument("--medianfilt", type=float, metavar="K", help="by bin, keep relative errors < K × median")
    data = group.add_mutually_exclusive_group()
    data.add_argument("-d", "--datadir", dest="references", metavar="REF", help="validate against these data too")
    data.add_argument("-R", "--rivet", action="store_true", help="or against Rivet's reference data")
    group = add_fit_flags(parser)
    group.add_argument("--auto-omin", type=at_least(0), default=1, metavar="N", help="lowest order (default: 1)")
    group.add_argument("--auto-omax", type=at_least(0), metavar="N", help="highest order (least squares: 4)")
    group.add_argument("--auto-nit", type=at_least(1), default=10, metavar="N", help="folds (default: 10)")
    group.add_argument("--auto-split", type=float, default=0.1, metavar="F", help="share held out (default: 0.1)")
    group.add_argument("--summ", default="", metavar="TEXT", help="a summary for the file's header")
    group.add_argument("--logy", action="store_true", help=argparse.SUPPRESS)
    for broken in ("--split", "--subspace"):
        group.add_argument(broken, help=argparse.SUPPRESS)
    add_shared_flags(parser, None)


def run(args: argparse.Namespace) -> None:
    from prof_bayes.formats.outputs import refuse_overwrite
    from prof_bayes.formats.runs import is_runs
    from prof_bayes.report.text.tables import left_out_text, validation_text
    from prof_bayes.storage.surrogates import refuse_other_files
    from prof_bayes.studies.ipol import build_surrogate, load_runs, save_surrogate
    from prof_bayes.studies.references import References

    if args.logy:
        raise InputError("--logy is refused: an ipol file cannot mark logarithms, so they would be tuned as values")
    if args.split or args.subspace:
        raise InputError("--split and --subspace do not work in prof2-ipol either: select runs with --limits or --rc")
    *sources, output = args.paths
    if not sources or is_runs(output):
        sources = args.paths
        output = "ipol.dat"
    path = Path(args.outdir or "", output)
    refuse_overwrite(
        [path], filter(None, [*sources, args.weights, args.limits, args.references, args.rc and args.rc[0]])
    )
    refuse_other_files(path)
    references = References(args.references) if args.references or args.rivet else None
    search = {"min_order": args.auto_omin, "max_order": args.auto_omax, "folds": args.auto_nit}
    options = fit_options(args, **search, split=args.auto_split, median_filter=args.medianfilt)
    runs = load_runs(
        sources,
        fill=dict(args.fill),
        weights=args.weights,
        limits=args.limits,
        combination=args.rc,
        params_name=args.pname,
        jobs=args.jobs,
    )
    surrogate = build_surrogate(runs, options, references=references, seed=args.seed)
    save_surrogate(surrogate, runs, path, source=sources[0], summary=args.summ, params_name=args.pname)
    assert surrogate.validation is not None
    lost = left_out_text(surrogate.left_out).splitlines()
    say(args, validation_text(surrogate.validation), lost, f"Written to {path}, with its noise and validation")
