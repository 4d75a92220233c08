"""Push a result's posterior through the surrogate, to every bin, fitted or not.

Writes bands as YODA for rivet-mkhtml, parameter files for the mode, the eigentunes and posterior draws,
and each observable's χ² and p-value. By default they go to RESULT/predict.
"""

import argparse
from pathlib import Path

from prof_bayes.cli.common import add_shared_flags, at_least, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("result", metavar="RESULT", help="a directory that tune or optimize wrote")
    parser.add_argument("--bin", dest="bins", action="append", default=[], metavar="PATH#N",
                        help="draw this bin's whole distribution; bins count from 0 (may be repeated)")  # fmt: skip
    parser.add_argument("--draws", type=at_least(0), default=0, metavar="N", help="write N posterior draws")
    parser.add_argument("--sigmas", type=float, default=1.0, metavar="X", help="eigentunes' distance (default: 1)")
    parser.add_argument("--card", dest="cards", action="append", default=[], metavar="FILE",
                        help="a card, as for run, to fill with each parameter set (may be repeated)")  # fmt: skip
    parser.add_argument("--run", metavar="DIR", help="take χ² and p-values from this real run at the tune")
    parser.add_argument("--samples", type=at_least(100), metavar="N", help="use at most N samples (default: all)")
    add_shared_flags(parser, None)


def run(args: argparse.Namespace) -> None:
    from prof_bayes.formats.outputs import staged_output
    from prof_bayes.report.text.prediction import prediction_text
    from prof_bayes.studies.predict import predict, write_prediction
    from prof_bayes.studies.storage import load_result, result_directory

    result = load_result(args.result)
    options = {key: getattr(args, key) for key in ("bins", "sigmas", "cards", "run", "samples", "seed")}
    prediction = predict(result, draw_count=args.draws, **options)
    # The result's own directory keeps the list, so that a new tune there retires these files.
    home, below = (Path(args.outdir), "") if args.outdir else (result_directory(args.result), "predict")
    with staged_output(home, "predict", [*result.problem.input_files, *args.cards]) as stage:
        write_prediction(prediction, stage / below)
        if prediction.distributions:
            from prof_bayes.report.figures.distribution import draw_distributions

            draw_distributions(prediction, stage / below)
    say(args, prediction_text(prediction), prediction.warnings, f"Written to {home / below}/")
