"""The flags that describe a tuning problem, and the Problem that they give."""

import argparse
import math
from typing import Any

from prof_bayes.cli.common import at_least
from prof_bayes.errors import InputError
from prof_bayes.model.spec import ErrorModel, FitOptions, SurrogateSpec, TargetSpec


def correlation(word: str) -> float | str:
    return word if word == "published" else float(word)


def order(word: str) -> int | str:
    return word if word == "auto" else at_least(0)(word)


def filled(word: str) -> tuple[str, float]:
    name, _, value = word.rpartition("=")
    if not name or not math.isfinite(float(value)):
        raise ValueError(word)
    return name.strip(), float(value)


def add_fit_flags(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("fitting a surrogate to runs")
    group.add_argument("--fill", type=filled, action="append", default=[], metavar="NAME=VALUE",
                       help="the value that a parameter had in pooled runs that lack it")  # fmt: skip
    group.add_argument("--surrogate", metavar="KIND", help="a registered kind (default: the one that --fit means)")
    group.add_argument("--order", type=order, metavar="N", help="degree, or auto (the default; 3 with least-squares)")
    group.add_argument(
        "--fit", choices=("auto", "shrunk", "least-squares"), default="auto",
        help="least-squares is Professor's; auto and shrunk are the Bayesian fit, which knows its error",
    )  # fmt: skip
    group.add_argument("--ierr", choices=("none", "mean", "median", "symm"), default="median", help="MC errors")
    group.add_argument("--eorder", type=at_least(0), metavar="N", help="degree of symm errors (default: --order)")
    return group


def fit_options(args: argparse.Namespace, **more: Any) -> FitOptions:
    degree = 3 if args.order is None and args.fit == "least-squares" else args.order
    fit = None if args.fit == "auto" else args.fit
    return FitOptions(None if degree == "auto" else degree, fit, args.ierr, args.eorder, kind=args.surrogate, **more)


def add_data_flags(parser: argparse.ArgumentParser, several: bool = False) -> None:
    """References, weights and the parameters' ranges. With `several`, -w may be repeated."""
    group = parser.add_argument_group("data and parameters")
    source = group.add_mutually_exclusive_group()
    source.add_argument("-d", "--datadir", "--refdir", dest="references", metavar="REF",
                        help="reference data: a directory, a file or a data.json")  # fmt: skip
    source.add_argument("-R", "--rivet", action="store_true", help="take the reference data from Rivet")
    group.add_argument(
        "-w", "--wfile", dest="weights", metavar="FILE", action="append" if several else "store",
        help="weights file, or an installed scheme" + ("; repeat it for one tune each" if several else ""),
    )  # fmt: skip
    group.add_argument("--limits", metavar="FILE", help="lines of `name low high`, or `name value` to fix one")
    group.add_argument("--priors", metavar="FILE|RESULT",
                       help="lines of `name uniform|log-uniform|normal [numbers]`, or an earlier result")  # fmt: skip
    group.add_argument("--constraint", action="append", default=[], metavar="EXPR", help="such as 'm_g > m_s/2'")
    group.add_argument("--filter", action="store_true", help="leave out bins whose data have no error")
    group.add_argument("--theory-error", type=float, default=0.0, metavar="PERCENT", help="add this much of the data")


def add_error_flags(parser: argparse.ArgumentParser, several: bool = False) -> None:
    """With `several`, --correlation takes more than one value."""
    group = parser.add_argument_group("the likelihood")
    group.add_argument("--errors", choices=("calibrated", "stated"), default="calibrated",
                       help="stated takes the errors at their word (default: calibrated)")  # fmt: skip
    group.add_argument("--data-errors-only", action="store_true", help="leave the MC errors out")
    group.add_argument("--group-by", choices=("histogram", "analysis"), default="histogram",
                       help="whose disagreement sets the temperature")  # fmt: skip
    values: dict[str, Any] = {"nargs": "+", "action": "extend"} if several else {"default": 0.0}
    group.add_argument(
        "--correlation", type=correlation, metavar="R", **values,
        help="of systematic errors within a histogram, or `published`" + ("; one tune for each" if several else ""),
    )  # fmt: skip
    group.add_argument("--weight-power", type=int, choices=(1, 2), default=2, help="bins count as w² (default) or w")


def add_surrogate_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the surrogate")
    group.add_argument("-e", "--errors-file", metavar="FILE", help="Apprentice's approximation of the MC errors")
    group.add_argument("-r", "--runsdir", metavar="RUNS", help="the runs behind the ipol file, to measure its noise")
    group.add_argument("--pname", "--pfile", metavar="REGEX", help="the runs' parameter files (default: params.dat)")
    group.add_argument("--limit-errs", action="store_true", help="cap MC errors at the largest in the runs")
    add_fit_flags(parser)


def references_from(args: argparse.Namespace) -> str | None:
    if args.references is None and not args.rivet:
        raise InputError("no reference data: give -d REF, or -R for Rivet's")
    return args.references


def surrogate_spec(args: argparse.Namespace, sources: list[str]) -> SurrogateSpec:
    return SurrogateSpec(
        tuple(sources), args.errors_file, args.runsdir, args.pname, args.limit_errs, fit_options(args), dict(args.fill)
    )


def errors_from(args: argparse.Namespace) -> ErrorModel:
    calibrated = args.errors == "calibrated"
    return ErrorModel(
        calibrated, args.theory_error, args.data_errors_only, args.correlation, args.weight_power, args.group_by
    )


def target_spec(args: argparse.Namespace) -> TargetSpec:
    return TargetSpec(
        references=references_from(args),
        weights=args.weights,
        limits=args.limits,
        priors=args.priors,
        constraints=tuple(args.constraint),
        errors=errors_from(args),
        filter_errors=args.filter,
        hold_out=tuple(getattr(args, "hold_out", ())),
    )
