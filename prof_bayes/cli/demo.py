"""Tune six parameters of Pythia 8 to 178 LEP observables, and write the report. Needs no other files."""

import argparse
import shlex
from dataclasses import replace
from pathlib import Path

from prof_bayes.cli.common import add_shared_flags, say

_MONASH = Path(__file__).parent.parent / "share" / "points" / "monash.dat"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_shared_flags(parser, "demo")


def run(args: argparse.Namespace) -> None:
    from prof_bayes import example, load_problem, save_report, save_result, tune
    from prof_bayes.formats.outputs import staged_output
    from prof_bayes.formats.params import read_params
    from prof_bayes.report.text.tables import result_text

    inputs = Path(args.outdir, "lep-example")
    with staged_output(inputs, "demo") as stage:
        ipol, data = (inputs / path.name for path in example.unpack(stage))
    result = tune(load_problem(ipol, data, filter_errors=True), seed=args.seed)
    command = shlex.join(["prof2-bayes", str(ipol), "-d", str(data), "--filter", "--seed", str(args.seed)])
    result = replace(result, details=result.details | {"command": command})
    save_result(result, args.outdir)
    say(args, result_text(result), result.warnings, f"That was: {command}\nDrawing the report...")
    page = save_report({"LEP example": result}, args.outdir, defaults={"Monash": read_params(_MONASH)})
    say(args, f"Open {page}")
