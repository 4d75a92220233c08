"""Compare methods, or finished tunes, on one problem. With a generator, each is judged by fresh runs.

  prof2-bayes compare mc -d ref --methods professor,minuit,nested --tune monash=monash.dat
  prof2-bayes compare string-tune/ cluster-tune/ --tune herwig-default.dat --fresh

Fresh runs are kept in DIR/runs*, and repeating the command reuses them.
"""

import argparse
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from prof_bayes.cli import generator_flags, problem_flags
from prof_bayes.cli.common import add_shared_flags, at_least, say
from prof_bayes.cli.search_flags import DEFAULT_EVENTS, add_search_flags, objective_from, search_from
from prof_bayes.errors import InputError, unknown_name
from prof_bayes.model.spec import TuneSpec

_SURROGATE_METHODS = "minuit,nested,mcmc"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="*", metavar="INPUT", help="ipol files or runs, as for tune; or finished tunes")
    add = parser.add_argument_group("what to compare").add_argument
    add("--methods", metavar="LIST",
        help="of professor,minuit,nested,mcmc,bayesopt (default: the middle three; none with --tune)")  # fmt: skip
    add("--tune", action="append", default=[], metavar="[NAME=]PATH",
        help="a result of ours, Professor's results.txt, Apprentice's minimum, or a parameter file")  # fmt: skip
    add("--professor", metavar="DIR", help="where prof2-ipol and prof2-tune are (default: the PATH)")
    add("--hold-out", action="append", default=[], metavar="PATTERN",
        help="histograms to score on and never fit; it is enough that the fresh runs have them")  # fmt: skip
    add(
        "--baseline", metavar="NAME", help="the tune that each χ² is divided by (default: one called monash or default)"
    )
    add("--fresh", action="store_true", help="make fresh runs with each tune's own generator; -a changes its analyses")
    add("--generator-of", action="append", default=[], metavar="NAME=PATH",
        help="run the tune NAME with the generator of this result or directory of runs")  # fmt: skip
    add("--replicas", type=at_least(1), default=3, metavar="N", help="fresh runs of each tune (default: 3)")
    generator_flags.add_generator_flags(parser, f"events in a fresh run (default: {DEFAULT_EVENTS})", required=False)
    add_search_flags(parser)
    problem_flags.add_data_flags(parser)
    problem_flags.add_error_flags(parser)
    problem_flags.add_surrogate_flags(parser)
    add_shared_flags(parser, "comparison")


def _is_tune(path: Path) -> bool:
    names = ("summary.json", "results.txt", "point.dat", "tune.dat", "mode.dat", "params.dat")
    return path.name in names or path.name.startswith("minimum") or any((path / name).is_file() for name in names)


def _named(words: list[str], taken: list[str]) -> dict[str, Path]:
    """A tune without a name takes its file's, or its directory's where that says more."""
    paths = {}
    for word in words:
        name, _, rest = word.partition("=")
        path = Path(word if not rest or Path(word).exists() else rest)
        if str(path) == str(Path(word)):
            whole = path.resolve()
            name = whole.name if whole.is_dir() else whole.parent.name if _is_tune(whole) else whole.stem
        if not name or "/" in name or name.startswith("."):
            raise InputError(f"{name!r} cannot name a tune, since it names a directory too: use --tune NAME={path}")
        if name in paths or name in taken:
            raise InputError(f"two tunes are called {name}: name one, as in --tune other={path}")
        paths[name] = path
    return paths


def run(args: argparse.Namespace) -> None:
    from prof_bayes.formats.limits import read_ranges
    from prof_bayes.formats.outputs import RESULT, staged_output
    from prof_bayes.formats.text import json_text
    from prof_bayes.formats.weights import matching_paths
    from prof_bayes.methods.registry import Live
    from prof_bayes.report.page import write_report
    from prof_bayes.report.text.comparison import comparison_text
    from prof_bayes.stats.objective import Objective
    from prof_bayes.studies.compare import compare
    from prof_bayes.studies.compare_methods import run_methods
    from prof_bayes.studies.compare_runs import PURPOSE, tune_stores
    from prof_bayes.studies.compare_tunes import Tune, common_problem, load_tune, with_generator_of
    from prof_bayes.studies.inputs import problem_of, surrogate_of
    from prof_bayes.studies.references import References
    from prof_bayes.studies.storage import write_result

    sources = [word for word in args.inputs if not _is_tune(Path(word))]
    given = [word for word in args.inputs if word not in sources] + args.tune
    methods = [name for name in (args.methods or ("" if given else _SURROGATE_METHODS)).split(",") if name]
    paths = _named(given, methods)
    finished = {name: load_tune(path) for name, path in paths.items()}
    for name, _, source in (word.partition("=") for word in args.generator_of):
        if name not in finished or not source:
            raise InputError(f"--generator-of takes NAME=PATH, where NAME is one of: {', '.join(finished)}")
        finished[name] = with_generator_of(finished[name], source)
    if args.baseline is not None and args.baseline not in (*methods, *finished):
        raise InputError(unknown_name("tune", args.baseline, [*methods, *finished]))
    fresh = args.fresh or bool(args.generator_of) or args.generator is not None
    args.filter |= "professor" in methods  # its own surrogate may give such a bin no error at all, and stop
    problem = None
    spec = TuneSpec(seed=args.seed, search=search_from(args), professor=args.professor, jobs=args.jobs)
    if sources or methods or args.references or args.rivet:
        spec = replace(
            spec,
            target=problem_flags.target_spec(args),
            surrogate=problem_flags.surrogate_spec(args, sources or ["ipol.dat"]),
        )
        references = References(spec.target.references)
        surrogate = surrogate_of(spec, references)
        if fresh:
            in_surrogate = tuple(text for text in args.hold_out if matching_paths(text, surrogate.bins.histograms))
            spec = replace(spec, target=replace(spec.target, hold_out=in_surrogate))
        problem = problem_of(spec.target, surrogate, references)
    elif args.weights or args.limits or args.priors or args.constraint:
        raise InputError("-w, --limits, --priors and --constraint need an ipol file or runs, and -d REF")
    common = common_problem(problem, finished)
    store = None
    if args.generator is not None or args.card or args.command or not fresh:
        # Fresh runs check their own points. A check can take a minute, and only helps here if work comes before them.
        directory = str(Path(args.outdir, "runs"))
        store = generator_flags.store_from(args, common.space.ranges, directory, PURPOSE, check=bool(methods))

    ranges = read_ranges(args.ranges) if args.ranges else None
    live = None
    if store is not None:
        generator = generator_flags.generator_from(args, ranges, check=False) if ranges else store.generator
        live = Live(generator, args.outdir, store.workers)

    files = [file for path in paths.values() for file in (path, *path.glob("*"))]
    with staged_output(args.outdir, RESULT, [*common.input_files, *files]) as stage, ExitStack() as opened:
        entered = [] if store is None else [opened.enter_context(store)]
        results = run_methods(problem or common, methods, spec, live, ranges)
        tunes = {name: Tune.of(result) for name, result in results.items()} | finished
        stores = {}
        if fresh:
            analyses = generator_flags.analyses_from(args)
            workers = generator_flags.workers_from(args)
            stores = tune_stores(tunes, common, args.outdir, store, analyses=analyses, seed=args.seed, workers=workers)
            if not stores:
                raise InputError(
                    "no tune records a generator, other than a command, which is never run unasked: give --generator"
                )
        for own in stores.values():
            if own not in entered:
                entered.append(opened.enter_context(own))
        record = compare(
            tunes,
            problem,
            objective=Objective.of(objective_from(args, common.errors)),
            store=stores,
            replicas=args.replicas,
            events=generator_flags.events_from(args, DEFAULT_EVENTS),
            hold_out=args.hold_out if fresh or problem is None else (),
            baseline=args.baseline,
            seed=args.seed,
        )
        record["command"] = args.command_line
        (stage / "comparison.json").write_text(json_text(record))
        ours = {name: tune.result for name, tune in tunes.items() if tune.result is not None}
        for name, result in ours.items():
            write_result(result, stage / "tunes" / name)
        write_report(ours, stage, record)
    say(args, comparison_text(record), record["warnings"], f"Written to {args.outdir}/: see report.html")
