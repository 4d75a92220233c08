"""Write one self-contained HTML page on one or more results, its figures as PDF and its tables as LaTeX.

Several results are overlaid. By default the page goes into RESULT if there is one, and else into report/.
"""

import argparse
from pathlib import Path

from prof_bayes.cli.common import add_shared_flags, say
from prof_bayes.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("results", nargs="+", metavar="RESULT", help="a directory that tune, optimize or compare wrote")
    add("--default", dest="defaults", action="append", default=[], metavar="[NAME=]FILE",
        help="the generator's default, or another tune, to compare with (may be repeated)")  # fmt: skip
    add("--run", dest="runs", action="append", default=[], metavar="NAME=DIR",
        help="a real run to draw, or a directory of runs for their envelope (may be repeated)")  # fmt: skip
    add("--observable", dest="observables", action="append", default=[], metavar="PATTERN",
        help="for figures/observables.pdf (may be repeated; '.*' is all; default: the most telling)")  # fmt: skip
    add("--labels", metavar="FILE", help="the parameters' symbols and units")
    add("--scan", metavar="RUNS", help="draw these scans against the first result's surrogate")
    add("--bin", dest="bins", action="append", default=[], metavar="PATH#N",
        help="a bin to draw in the scans (may be repeated; default: the most sensitive)")  # fmt: skip
    add_shared_flags(parser, None)


def _named(words: list[str], flag: str) -> dict[str, Path]:
    """NAME=PATH, or a bare path, which goes by its last part without the suffix."""
    paths = {}
    for word in words:
        name, _, path = word.partition("=")
        if not path or Path(word).exists():
            whole = Path(word).resolve()
            name = whole.name if whole.is_dir() else whole.stem
            path = word
        if not name or name in paths:
            raise InputError(f"{flag} {word}: each needs a name of its own, as in {flag} other={path}")
        paths[name] = Path(path)
    return paths


def run(args: argparse.Namespace) -> None:
    from prof_bayes.formats.labels import NO_LABELS, read_labels
    from prof_bayes.report.page import FIGURES, TABLES, save_report
    from prof_bayes.report.page.comparison import check_comparison
    from prof_bayes.report.page.subject import lead_name
    from prof_bayes.studies.collection import load_comparison, load_results
    from prof_bayes.studies.compare_tunes import load_tune
    from prof_bayes.studies.real_runs import load_real_runs
    from prof_bayes.studies.scans import load_scans
    from prof_bayes.studies.storage import result_directory

    if args.bins and not args.scan:
        raise InputError("--bin goes with --scan; `prof2-bayes predict --bin` draws a bin's distribution")
    comparisons = [found for path in args.results if (found := load_comparison(path))]
    if len(comparisons) > 1:
        raise InputError("a page holds one comparison: give them one at a time")
    comparison = next(iter(comparisons), None)
    if comparison is not None:
        check_comparison(comparison)
    results = load_results(args.results)
    lead = lead_name(results, comparison)
    if lead is None and (args.scan or args.runs or args.defaults or args.observables):
        raise InputError("--scan, --run, --default and --observable need a result, and this comparison holds none")
    names = list(dict.fromkeys(name for result in results.values() for name in result.point))
    labels = read_labels(args.labels, names) if args.labels else NO_LABELS
    defaults = {name: load_tune(path).point for name, path in _named(args.defaults, "--default").items()}
    runs = {} if lead is None else load_real_runs(_named(args.runs, "--run"), results[lead], args.jobs)
    scans = []
    if args.scan:
        scans = load_scans(args.scan, next(iter(results.values())).problem.surrogate, args.bins, args.jobs)
    directory = args.outdir or (result_directory(args.results[0]) if len(args.results) == 1 else "report")
    page = save_report(
        results,
        directory,
        comparison,
        scans=scans,
        defaults=defaults,
        runs=runs,
        observables=args.observables,
        labels=labels,
        seed=args.seed,
    )
    say(args, f"Figures are in {page.parent / FIGURES}/ and tables in {page.parent / TABLES}/", last=f"Open {page}")
