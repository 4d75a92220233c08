"""Write one self-contained HTML page on one or more results, and its figures as PDF.

Several results are overlaid. By default the page goes into RESULT if there is one, and else into report/.
"""

import argparse

from prof_bayes.cli.common import add_shared_flags, say
from prof_bayes.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("results", nargs="+", metavar="RESULT",
                        help="a directory that tune, optimize or compare wrote")  # fmt: skip
    parser.add_argument("--scan", metavar="RUNS", help="draw these scans against the first result's surrogate")
    parser.add_argument("--bin", dest="bins", action="append", default=[], metavar="PATH#N",
                        help="a bin to draw in the scans (may be repeated; default: the most sensitive)")  # fmt: skip
    add_shared_flags(parser, None)


def run(args: argparse.Namespace) -> None:
    from prof_bayes.report.page import FIGURES, save_report
    from prof_bayes.studies.collection import load_comparison, load_results
    from prof_bayes.studies.scans import load_scans
    from prof_bayes.studies.storage import result_directory

    if args.bins and not args.scan:
        raise InputError("--bin goes with --scan; `prof2-bayes predict --bin` draws a bin's distribution")
    comparisons = [found for path in args.results if (found := load_comparison(path))]
    if len(comparisons) > 1:
        raise InputError("a page holds one comparison: give them one at a time")
    results, scans = load_results(args.results), []
    if args.scan:
        if not results:
            raise InputError("--scan needs a result, for its surrogate")
        scans = load_scans(args.scan, next(iter(results.values())).problem.surrogate, args.bins, args.jobs)
    directory = args.outdir or (result_directory(args.results[0]) if len(args.results) == 1 else "report")
    page = save_report(results, directory, next(iter(comparisons), None), scans=scans, seed=args.seed)
    say(args, f"Figures are in {page.parent / FIGURES}/", last=f"Open {page}")
