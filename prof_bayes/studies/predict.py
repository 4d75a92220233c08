"""What a result predicts: bands for every bin, parameter sets for production, and the goodness of fit."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NotRequired

import numpy as np

from prof_bayes.errors import FilePath, InputError
from prof_bayes.formats.params import params_text
from prof_bayes.formats.runs import read_run
from prof_bayes.formats.scatters import band_text
from prof_bayes.formats.text import json_text
from prof_bayes.generate.cards import Card
from prof_bayes.model.goodness import Goodness
from prof_bayes.model.notice import Notice
from prof_bayes.model.result import Result
from prof_bayes.stats.diagnostics import goodness
from prof_bayes.stats.run_prediction import run_prediction
from prof_bayes.studies.bands import Bands, bin_bands, bin_values, find_bin, parameter_samples, shuffled
from prof_bayes.studies.recipes import recipe_of_result
from prof_bayes.studies.variations import Eigentune, Point, draws, eigentunes, filled_cards


class TuneGoodness(Goodness):
    """goodness.json. `source` is `surrogate` or a run's directory, and `left_out` that run's empty bins."""

    source: str
    point: dict[str, float]
    left_out: NotRequired[list[str]]


@dataclass(frozen=True, eq=False)
class Prediction:
    """`points` are the mode, the eigentunes and the draws, and `cards` the templates filled with them.

    `distributions` has the chosen bins' values at every sample.
    """

    result: Result
    bands: Bands
    points: dict[str, Point]
    eigentunes: dict[str, Eigentune]
    cards: dict[str, str]
    goodness: TuneGoodness
    distributions: dict[str, np.ndarray]
    warnings: tuple[Notice, ...]


def goodness_at_tune(result: Result, run: FilePath | None = None) -> tuple[TuneGoodness, list[Notice]]:
    """χ² and p-values at the result's point, from the surrogate or from a run directory; and warnings."""
    problem = result.problem
    if run is None:
        vector = problem.space.vector(result.point)
        found = goodness(
            problem.data, problem.model.values(vector), problem.model.for_professor.errors(vector), problem.errors
        )
        return {"source": "surrogate", "point": result.point, **found}, []
    if not Path(run).is_dir():
        raise InputError("is not a run directory, with params.dat and YODA files", run)
    real = read_run(run)
    values, errors = run_prediction(real, problem.data.bins)
    known = np.isfinite(values)
    found = goodness(problem.data.select(known), values[known], errors[known], problem.errors)
    empty = problem.data.bins.names(~known)
    # A thousandth of the range allows for rounded values.
    slack = problem.space.named(1e-3 * (problem.surrogate.high - problem.surrogate.low))
    apart = [name for name in slack if abs(real.point.get(name, np.inf) - result.point[name]) > slack[name]]
    warnings: list[Notice] = [Notice("prediction.run_elsewhere", run, *apart)] if apart else []
    if empty:
        warnings.append(Notice("prediction.empty_bins", run, *empty))
    return {"source": str(run), "point": real.point, "left_out": empty, **found}, warnings


def predict(
    result: Result,
    *,
    bins: Sequence[str] = (),
    draw_count: int = 0,
    sigmas: float = 1.0,
    cards: Sequence[FilePath] = (),
    run: FilePath | None = None,
    samples: int | None = None,
    seed: int = 0,
) -> Prediction:
    """`bins` are those whose whole distribution is wanted, and `samples` the most to use for the bands."""
    problem, every = result.problem, parameter_samples(result, None if result.posterior else samples, seed)
    judged, warnings = goodness_at_tune(result, run)
    # The parameters that are carried along from an earlier stage vary too.
    whole = result.whole_posterior
    space = problem.space if whole is None else whole.space
    varied = every if whole is None else shuffled(whole.samples, seed)
    variations = eigentunes(space, varied, result.point, sigmas)
    others = {name: variation.point for name, variation in variations.items()} | draws(space, varied, draw_count)
    if whole is None:
        others = {name: space.whole_point(point) for name, point in others.items()}
    points = {"mode": result.point} | others
    recipe = recipe_of_result(result) if cards else None
    filled = filled_cards([Card.read(card) for card in cards], points, recipe.kind if recipe else None)
    known = problem.surrogate.bins
    labels = [known.labels[find_bin(known, label)] for label in bins]
    distributions = {
        label: bin_values(problem, label, every[:samples], problem.space.vector(result.point)) for label in labels
    }
    if result.posterior is None:
        warnings.append(Notice("prediction.no_spread" if len(every) == 1 else "prediction.minuit_spread"))
    if moved := {name: variation.reach for name, variation in variations.items() if variation.moved}:
        warnings.append(Notice("prediction.moved_inside", *moved, **moved))
    if result.posterior is not None and any(len(m.peaks) > 1 for m in result.posterior.marginals.values()):
        warnings.append(Notice("prediction.several_modes"))
    if not (finite := problem.surrogate.finite()).all():
        warnings.append(Notice("prediction.no_band", *known.names(~finite)))
    bands = bin_bands(result, every[:samples])
    return Prediction(result, bands, points, variations, filled, judged, distributions, tuple(warnings))


def _csv_text(header: Sequence[str], columns: Sequence[Any]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *zip(*columns, strict=True)])
    return text.getvalue()


def prediction_files(prediction: Prediction) -> dict[str, str]:
    """The content of each file, by name."""
    bands, bins, measured = prediction.bands, prediction.bands.bins, prediction.result.problem.data.bins
    columns = {"path": bins.paths, "bin": bins.numbers, "xmin": bins.xmin, "xmax": bins.xmax}
    columns["fitted"] = (measured.rows_of(bins) >= 0).astype(int)
    columns |= {field.name: getattr(bands, field.name) for field in fields(bands)[2:]}
    files = {
        "mean.yoda": band_text(bins, bands.mean, bands.mean - bands.std, bands.mean + bands.std),
        "band68.yoda": band_text(bins, bands.median, bands.low68, bands.high68),
        "band95.yoda": band_text(bins, bands.median, bands.low95, bands.high95),
        "bands.csv": _csv_text(list(columns), [column.tolist() for column in columns.values()]),
        "goodness.json": json_text(prediction.goodness),
        **{f"params/{name}.dat": params_text(point) for name, point in prediction.points.items()},
        **{f"cards/{name}": text for name, text in prediction.cards.items()},
    }
    if chosen := prediction.distributions:
        files["bin-samples.csv"] = _csv_text(list(chosen), list(chosen.values()))
    return files


def write_prediction(prediction: Prediction, directory: FilePath) -> None:
    """Into a directory that `staged_output` gave, or any other."""
    for name, text in prediction_files(prediction).items():
        path = Path(directory, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
