"""What each tune of a comparison predicts, by a surrogate or in fresh runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from prof_bayes.errors import InputError
from prof_bayes.formats.run_table import combine
from prof_bayes.formats.runs import read_run
from prof_bayes.generate.store import Request, RunStore
from prof_bayes.model.bins import Bins
from prof_bayes.model.problem import Problem
from prof_bayes.model.surrogate import Surrogate
from prof_bayes.stats.matrices import positive_root
from prof_bayes.stats.run_prediction import run_prediction
from prof_bayes.studies.compare_runs import replica_requests
from prof_bayes.studies.compare_scores import Prediction
from prof_bayes.studies.compare_tunes import Tune, model_of

SAME_POINT = 1e-3  # of each parameter's range


def _landing_places(tunes: Mapping[str, Tune], model: Problem | None) -> dict[str, str]:
    """For each of a model's tunes, the first one that landed on the same point."""
    slack = {} if model is None else model.space.named(SAME_POINT * (model.surrogate.high - model.surrogate.low))

    def same(one: Tune, other: Tune) -> bool:
        if one.point.keys() != other.point.keys():
            return False
        return all(abs(value - other.point[key]) <= slack.get(key, 0) for key, value in one.point.items())

    places: dict[str, str] = {}
    for name, tune in tunes.items():
        places[name] = next((first for first in places.values() if same(tunes[first], tune)), name)
    return places


def _fit_errors(surrogate: Surrogate, points: Mapping[str, np.ndarray]) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """By name: the rows of the surrogate's error, which all share, and a vector for how it reaches that point."""
    table = np.array(list(points.values()))
    error = surrogate.fit_error(table[0])
    if error is None or not error.size.any():
        return {}
    covariance = error.covariance(table, np.divide(1, error.size, out=np.zeros_like(error.size), where=error.size > 0))
    rows = error.pattern * error.size
    return {
        name: (rows, reach) for name, reach in zip(points, positive_root(covariance / covariance[0, 0]), strict=True)
    }


def from_surrogates(tunes: Mapping[str, Tune], common: Problem, bins: Bins) -> dict[str, Prediction]:
    """The common surrogate predicts `bins` for its own parameters, and another model's surrogate for that model's."""
    by_model: dict[Problem, dict[str, Tune]] = {}
    for name, tune in tunes.items():
        if (model := model_of(tune, tunes, common)) is None:
            raise InputError(f"no surrogate has the parameters of {name}: judge it by fresh runs")
        by_model.setdefault(model, {})[name] = tune

    found: dict[str, Prediction] = {}
    for model, own in by_model.items():
        rows = model.surrogate.bins.rows_of(bins)
        surrogate = model.surrogate.select(rows[rows >= 0])
        points = {name: model.space.vector(tune.point) for name, tune in own.items()}
        spreads = _fit_errors(surrogate, points)
        for name, place in _landing_places(own, model).items():
            values = surrogate.values(points[name])[None]
            errors = surrogate.for_professor.errors(points[name])[None]
            found[name] = found.get(place) or Prediction(surrogate.bins, values, errors, False, *spreads.get(name, ()))

    # The same MC errors for all, or poorer statistics would look like a better fit.
    if len(by_model) > 1:
        rows_in = {prediction: prediction.bins.rows_of(common.data.bins) for prediction in found.values()}
        largest = np.max([prediction.errors[0, rows] for prediction, rows in rows_in.items()], axis=0)
        for prediction, rows in rows_in.items():
            prediction.errors[0, rows] = largest
    return {name: found[name] for name in tunes}


@dataclass(frozen=True)
class FreshRuns:
    """By tune: the prediction, on all bins of its runs, and where those are within the output directory."""

    predictions: dict[str, Prediction]
    directories: dict[str, list[str]]
    warnings: list[str]


def from_fresh_runs(
    tunes: Mapping[str, Tune], common: Problem, stores: Mapping[str, RunStore], replicas: int, events: int
) -> FreshRuns:
    """`replicas` runs of `events` for each tune that has an open store, by its name in `stores`."""
    by_store: dict[RunStore, dict[str, Tune]] = {}
    for name, store in stores.items():
        by_store.setdefault(store, {})[name] = tunes[name]
    plans: dict[RunStore, dict[str, list[Request]]] = {}
    for store, own in by_store.items():
        places = _landing_places(own, model_of(next(iter(own.values())), tunes, common))
        plan = {name: replica_requests(store, at, own[at].point, events, replicas) for name, at in places.items()}
        plans[store] = plan
        # A point may lie outside the box, where a generator might quietly use its nearest limit instead.
        if not all(store.has(request) for wanted in plan.values() for request in wanted):
            store.generator.check(_spanned([tunes[name].point for name in plan]))

    predictions: dict[str, Prediction] = {}
    directories: dict[str, list[str]] = {}
    warnings: list[str] = []
    for store, plan in plans.items():
        distinct = {request.name: request for wanted in plan.values() for request in wanted}
        batch = store.generate(list(distinct.values())).require_all()
        warnings += batch.warnings
        by_runs: dict[tuple[Path, ...], Prediction] = {}
        for name, wanted in plan.items():
            paths = tuple(batch.done[request.name] for request in wanted)
            predictions[name] = by_runs[paths] = by_runs.get(paths) or _read_replicas(paths, common)
            directories[name] = [f"{store.directory.name}/{request.name}" for request in wanted]
    return FreshRuns({name: predictions[name] for name in tunes if name in predictions}, directories, warnings)


def _read_replicas(directories: Sequence[Path], common: Problem) -> Prediction:
    runs = [read_run(directory) for directory in directories]
    run_prediction(runs[0], common.data.bins)  # refuses a run of other analyses altogether
    bins = combine(runs[:1]).bins
    values, errors = np.stack([run_prediction(run, bins) for run in runs], axis=1)
    return Prediction(bins, values, errors, fresh=True)


def _spanned(points: list[dict[str, float]]) -> dict[str, tuple[float, float]]:
    return {key: (min(point[key] for point in points), max(point[key] for point in points)) for key in points[0]}
