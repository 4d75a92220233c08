"""Judge several tunes on one problem, by fresh runs if there is a generator."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace

import numpy as np
from scipy.stats import gaussian_kde

from prof_bayes import FORMAT
from prof_bayes.errors import InputError, unknown_name
from prof_bayes.generate.store import RunStore
from prof_bayes.model.bins import Bins
from prof_bayes.model.goodness import Goodness
from prof_bayes.model.notice import Notice, as_notices, notices_json
from prof_bayes.model.observations import Observations
from prof_bayes.model.problem import HELD_OUT, Problem
from prof_bayes.model.result import Posterior
from prof_bayes.model.spec import ErrorModel
from prof_bayes.stats.diagnostics import AT_BOUND, goodness
from prof_bayes.stats.objective import Objective
from prof_bayes.studies.compare_evidence import compare_models, distinct_models
from prof_bayes.studies.compare_held_out import check_patterns, held_out_in_runs, held_out_of
from prof_bayes.studies.compare_predictions import from_fresh_runs, from_surrogates
from prof_bayes.studies.compare_records import Comparison, HeldOutStanding, PredictedHistogram, TuneEntry
from prof_bayes.studies.compare_scores import Prediction, Scores, chi2_tables, stability
from prof_bayes.studies.compare_tunes import (
    Tune,
    common_problem,
    differences,
    fixed_apart,
    model_of,
)

NOT_PREDICTED = "without numbers for some tune"
_BASELINE_WORDS = ("monash", "default")


def compare(
    tunes: Mapping[str, Tune],
    problem: Problem | None = None,
    *,
    objective: Objective | None = None,
    store: RunStore | Mapping[str, RunStore] | None = None,
    replicas: int = 3,
    events: int = 250_000,
    hold_out: Sequence[str] = (),
    baseline: str | None = None,
    seed: int = 0,
) -> Comparison:
    """The content of comparison.json. With an open `store`, each point gets `replicas` fresh runs of `events`.

    `store` is one for the tunes of the problem's parameters, or one for each tune by its name. Without `problem`,
    the first result's is used, on the bins that all the results fitted. `hold_out` are patterns of histograms that
    only the fresh runs need have. Each χ² is divided by that of the tune `baseline`: by default, the first with
    `monash` or `default` in its name.
    """
    if not tunes:
        raise InputError("nothing to compare: give --methods, or tunes with --tune")
    if baseline is not None and baseline not in tunes:
        raise InputError(unknown_name("tune", baseline, tunes))
    common = common_problem(problem, tunes)
    objective = objective or Objective(theory_error=common.errors.theory_error, correlation=common.errors.correlation)
    alike = {name: tune for name, tune in tunes.items() if model_of(tune, tunes, common) is common}
    if isinstance(store, RunStore):
        store = {name: store for name, tune in alike.items() if len(tune.point) == len(common.space.names)}
    stores = store or {}
    check_patterns(hold_out, common, [own.generator for own in set(stores.values())])
    entries = {name: _describe(tune, tunes, common) for name, tune in tunes.items()}
    reference = _reference(alike, common)
    warnings = list(common.warnings)

    held = held_out_of(common)
    if stores:
        fresh = from_fresh_runs(tunes, common, stores, replicas, events)
        predictions = fresh.predictions
        warnings += as_notices(fresh.warnings)
        warnings += [Notice("comparison.no_generator", name) for name in tunes if name not in stores]
        for name, directories in fresh.directories.items():
            entries[name]["runs"] = directories
            entries[name]["generator"] = stores[name].generator.settings().get("generator")
    else:
        predictions = from_surrogates(tunes, common, _bins_to_predict(common, held))
        warnings.append(Notice("comparison.not_rerun"))
        for name, tune in tunes.items():
            model = model_of(tune, tunes, common)
            if model and (unseen := [key for key in tune.point if key not in model.space.names]):
                warnings.append(Notice("comparison.not_in_surrogate", name, *unseen))
    common = _on_shared_bins(common, predictions.values())
    data = common.data
    left_out = common.left_out
    if hold_out:
        held, unused = held_out_in_runs(hold_out, common, predictions.values())
        left_out = left_out | unused
    baseline = baseline or next((n for n in predictions if any(word in n.lower() for word in _BASELINE_WORDS)), None)

    scores = Scores(objective, data, predictions)
    for name, prediction in predictions.items():
        entries[name] |= {"objective": scores.mean[name], "objective_error": scores.error(name)}
        entries[name] = {**entries[name], **_goodness(prediction, data, common.errors)}
        if prediction.fresh:
            claimed = _claimed(tunes[name], objective, data, prediction.at(data)[1])
            entries[name] |= {
                "replicas": scores.replicas[name].tolist(),
                "claimed": claimed,
                "gap": scores.mean[name] - claimed,
            }
    posterior = None if reference is None else reference[1]
    if posterior is not None:
        for name, tune in alike.items():
            entries[name]["credible_level"] = credible_level(posterior, tune.point)
    pairs = scores.pairs()
    for pair in pairs:
        first, second = pair["tunes"]
        pair["pulls"] = _pulls(tunes[first], tunes[second], posterior if first in alike else None)

    own_warnings = [
        Notice("comparison.of_tune", name, warning)
        for name, tune in tunes.items()
        for warning in (tune.result.warnings if tune.result else ())
        if warning not in warnings
    ]
    record: Comparison = {
        "format": FORMAT,
        "seed": seed,
        "rerun": bool(stores),
        "objective": asdict(objective),
        "inputs": {
            "digest": data.digest(),
            "bins": len(data),
            "observables": len(data.bins.histograms),
            "left_out": left_out,
        },
        "tunes": entries,
        "pairs": pairs,
        "posterior": None if reference is None else reference[0],
        "baseline": baseline,
        "chi2": chi2_tables("fitted", objective, data, predictions, baseline),
        "stability": stability(objective, data, predictions),
        "predictions": _histograms(data, predictions, held_out=False),
        **notices_json([*warnings, *own_warnings]),
    }
    if stores:
        record["replicas"] = replicas
        record["events_per_replica"] = events
    if held is not None:
        scored = {name: prediction for name, prediction in predictions.items() if prediction.has(held.bins).any()}
        shared = _shared(held.bins, scored.values())
        if not shared.all():
            record["inputs"]["left_out"] = left_out | {f"{HELD_OUT}, and {NOT_PREDICTED}": held.bins.names(~shared)}
        if scored and shared.any():
            held = held.select(shared)
            uncut = replace(objective, cut=None)
            record["held_out"] = _held_out_standing(uncut, held, scored, common.errors)
            record["chi2"] |= chi2_tables("held_out", uncut, held, scored, baseline)
            record["predictions"] |= _histograms(held, scored, held_out=True)
    if len(models := distinct_models(tunes, common, problem is not None)) > 1:
        record["evidence"] = compare_models(models, common, seed)
    return record


def _shared(bins: Bins, predictions: Iterable[Prediction]) -> np.ndarray:
    """A mask of the bins for which every prediction has numbers."""
    return np.logical_and.reduce([np.ones(len(bins), dtype=bool), *(found.has(bins) for found in predictions)])


def _on_shared_bins(common: Problem, predictions: Iterable[Prediction]) -> Problem:
    """All tunes are scored on the same bins, so one that is empty in any run is left out for all, and listed."""
    shared = _shared(common.data.bins, predictions)
    if shared.all():
        return common
    listed = replace(common, left_out=common.left_out | {NOT_PREDICTED: common.data.bins.names(~shared)})
    return listed.keeping(shared)


def _bins_to_predict(problem: Problem, held: Observations | None) -> Bins:
    measured = problem.measured
    return measured.bins.select((measured.weight > 0) | (held is not None and held.bins.rows_of(measured.bins) >= 0))


def _goodness(prediction: Prediction, data: Observations, errors: ErrorModel) -> Goodness:
    return goodness(data, *prediction.pooled(data), errors)


def _held_out_standing(
    objective: Objective, held: Observations, predictions: Mapping[str, Prediction], errors: ErrorModel
) -> HeldOutStanding:
    scores = Scores(objective, held, predictions)
    judged = {name: _goodness(prediction, held, errors) for name, prediction in predictions.items()}
    return {"bins": len(held), **scores.standing(), "pairs": scores.pairs(), "tunes": judged}


def _histograms(
    data: Observations, predictions: Mapping[str, Prediction], held_out: bool
) -> dict[str, PredictedHistogram]:
    """The judged bins of each histogram, with every tune's prediction as it was compared with them."""

    def numbers(column: np.ndarray) -> list[float]:
        return [float(f"{number:.6g}") for number in column]

    compared = {}
    for name, prediction in predictions.items():
        values, errors = prediction.pooled(data)
        factors = data.norm_factors(values)
        compared[name] = (values * factors, errors * np.abs(factors))
    return {
        path: {
            "held_out": held_out,
            "bins": data.bins.numbers[rows].tolist(),
            "xmin": numbers(data.bins.xmin[rows]),
            "xmax": numbers(data.bins.xmax[rows]),
            "data": numbers(data.value[rows]),
            "data_errors": numbers(data.error[rows]),
            "values": {name: numbers(values[rows]) for name, (values, _) in compared.items()},
            "errors": {name: numbers(errors[rows]) for name, (_, errors) in compared.items()},
        }
        for path, rows in data.bins.histograms.items()
    }


def _describe(tune: Tune, tunes: Mapping[str, Tune], common: Problem) -> TuneEntry:
    result = tune.result
    model = model_of(tune, tunes, common) if result is None else result.problem
    ranges = {} if model is None else {name: model.space.ranges[name] for name in model.space.free_names}
    at_bound = []
    outside = []
    for name, (low, high) in ranges.items():
        inside_by = min(tune.point[name] - low, high - tune.point[name]) / (high - low)
        if inside_by < -AT_BOUND:
            outside.append(name)
        elif inside_by <= AT_BOUND:
            at_bound.append(name)
    unlike = notices_json(differences(tune, common))
    return {
        "method": "given" if result is None else result.method,
        "point": tune.point,
        "errors": tune.errors,
        "events": None if result is None else result.events,
        "seconds": None if result is None else result.seconds,
        "objective": None,
        "objective_error": None,
        "at_bound": at_bound,
        "outside": outside,
        "fixed": {} if model is None else fixed_apart(model.space, common.space),
        "differences": unlike["warnings"],
        "difference_details": unlike["warning_details"],
    }


def _claimed(tune: Tune, objective: Objective, data: Observations, errors: np.ndarray) -> float:
    """What the tune's own surrogate expects of one fresh run, whose noise adds to χ² too."""
    if tune.result is None or ((rows := tune.result.problem.surrogate.bins.rows_of(data.bins)) < 0).any():
        return np.nan
    own, error = tune.result.problem, errors.mean(axis=0)
    values = own.surrogate.values(own.space.vector(tune.point))[rows]
    noise = np.random.default_rng(0).standard_normal((100, len(data))) * error
    return float(objective(data, values + np.vstack([noise, -noise]), error).mean())


def _reference(tunes: Mapping[str, Tune], common: Problem) -> tuple[str, Posterior] | None:
    """The posterior to place the points in: the one whose inputs are nearest the common problem's."""
    posteriors = [(name, t.result.posterior) for name, t in tunes.items() if t.result and t.result.posterior]
    return min(posteriors, key=lambda found: len(differences(tunes[found[0]], common)), default=None)


def credible_level(posterior: Posterior, point: Mapping[str, float]) -> float:
    """The probability of the smallest joint region that holds the point: 0 at the peak, near 1 far outside."""
    space = posterior.space
    u = space.to_unit(posterior.samples[:12_000])
    tested, rest = np.split(u, [min(len(u) // 4, 1500)])
    # Only the ranks matter, and a kernel wider than Scott's keeps them steady in the tails.
    density = gaussian_kde(rest.T, lambda kde: 1.7 * kde.scotts_factor())
    return float((density(tested.T) > density(space.to_unit(space.vector(point)))).mean())


def _pulls(one: Tune, other: Tune, posterior: Posterior | None) -> dict[str, float]:
    """The first less the second, in posterior widths, or without a posterior in the larger of their own errors."""
    if set(one.point) != set(other.point):
        return {}
    widths = {} if posterior is None else posterior.std
    units = {n: widths.get(n) or max(one.errors.get(n, 0), other.errors.get(n, 0)) for n in one.point}
    return {name: (one.point[name] - other.point[name]) / unit for name, unit in units.items() if unit}
