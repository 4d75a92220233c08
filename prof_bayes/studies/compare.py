"""Judge several tunes on one problem, by fresh runs if there is a generator."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace

import numpy as np
from scipy.stats import gaussian_kde

from prof_bayes import FORMAT
from prof_bayes.errors import InputError
from prof_bayes.formats.runs import read_run
from prof_bayes.generate.store import Request, RunStore
from prof_bayes.model.bins import Bins
from prof_bayes.model.notice import Notice, as_notices, notices_json
from prof_bayes.model.observations import Observations
from prof_bayes.model.problem import Problem
from prof_bayes.model.result import Posterior
from prof_bayes.model.surrogate import Surrogate
from prof_bayes.stats.diagnostics import AT_BOUND, goodness
from prof_bayes.stats.matrices import positive_root
from prof_bayes.stats.objective import Objective, run_prediction
from prof_bayes.studies.compare_evidence import compare_models
from prof_bayes.studies.compare_records import Comparison, TuneEntry
from prof_bayes.studies.compare_scores import Prediction, Scores, stability
from prof_bayes.studies.compare_tunes import (
    Tune,
    common_problem,
    differences,
    fixed_apart,
    same_surrogate,
    space_differences,
)

NOT_PREDICTED = "without numbers for some tune"
SAME_POINT = 1e-3  # of each parameter's range


def compare(
    tunes: Mapping[str, Tune],
    problem: Problem | None = None,
    *,
    objective: Objective | None = None,
    store: RunStore | None = None,
    replicas: int = 3,
    events: int = 250_000,
    seed: int = 0,
) -> Comparison:
    """The content of comparison.json. With an open `store`, each point gets `replicas` fresh runs of `events`.

    Without `problem`, the first result's is used, on the bins that all the results fitted.
    """
    if not tunes:
        raise InputError("nothing to compare: give --methods, or tunes with --tune")
    common = common_problem(problem, tunes)
    names = set(common.space.names)
    entries = {name: _describe(tune, common) for name, tune in tunes.items()}
    objective = objective or Objective(theory_error=common.errors.theory_error, correlation=common.errors.correlation)
    alike = {name: tune for name, tune in tunes.items() if set(tune.point) == names}
    reference = _reference(alike, common)
    held = _held_out(common)
    warnings = list(common.warnings)
    if store is None:
        predictions = _from_surrogates(tunes, common, _bins_to_predict(common, held))
        warnings.append(Notice("comparison.not_rerun"))
    else:
        predictions = _from_fresh_runs(alike, common, _bins_to_predict(common, held), store, replicas, events, warnings)
        warnings += [Notice("comparison.other_parameters", name) for name in tunes if name not in alike]
    common = _on_shared_bins(common, predictions.values())
    data = common.data
    scores = Scores(objective, data, predictions)
    for name, prediction in predictions.items():
        values, errors = prediction.at(data)
        entries[name] |= {"objective": scores.mean[name], "objective_error": scores.error(name)}
        mean_error = np.sqrt((errors**2).mean(axis=0) / len(errors))
        entries[name] = {**entries[name], **goodness(data, values.mean(axis=0), mean_error, common.errors)}
        if prediction.fresh:
            entries[name] |= {
                "replicas": scores.replicas[name].tolist(),
                "claimed": _claimed(tunes[name], objective, data, errors),
            }
            entries[name]["gap"] = scores.mean[name] - entries[name]["claimed"]
    pairs = scores.pairs()
    if reference is not None:
        posterior = reference[1]
        for name, tune in alike.items():
            entries[name]["credible_level"] = credible_level(posterior, tune.point)
    for pair in pairs:
        first, second = pair["tunes"]
        pair["pulls"] = _pulls(tunes[first], tunes[second], None if reference is None else reference[1])

    own_warnings = [
        Notice("comparison.of_tune", name, warning)
        for name, tune in tunes.items()
        for warning in (tune.result.warnings if tune.result else ())
        if warning not in warnings
    ]
    record: Comparison = {
        "format": FORMAT,
        "seed": seed,
        "rerun": store is not None,
        "objective": asdict(objective),
        "inputs": {
            "digest": data.digest(),
            "bins": len(data),
            "observables": len(data.bins.histograms),
            "left_out": common.left_out,
        },
        "tunes": entries,
        "pairs": pairs,
        "posterior": None if reference is None else reference[0],
        "stability": stability(objective, data, predictions),
        **notices_json([*warnings, *own_warnings]),
    }
    if store is not None:
        record["replicas"] = replicas
        record["events_per_replica"] = events
    if held is not None:
        scored = {name: prediction for name, prediction in predictions.items() if prediction.has(held.bins).any()}
        shared = _shared(held.bins, scored.values())
        if not shared.all():
            record["inputs"]["left_out"] = common.left_out | {
                f"held out, and {NOT_PREDICTED}": held.bins.names(~shared)
            }
        if scored and shared.any():
            standing = Scores(replace(objective, cut=None), held.select(shared), scored).standing()
            record["held_out"] = {"bins": int(shared.sum()), **standing}
    if len(models := _models(tunes, common, problem is not None)) > 1:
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


def _held_out(problem: Problem) -> Observations | None:
    """The held-out bins that have an error, with equal weights."""
    measured = problem.measured
    rows = problem.held_out & (measured.error > 0)
    return replace(measured.select(rows), weight=np.ones(rows.sum())) if rows.any() else None


def _bins_to_predict(problem: Problem, held: Observations | None) -> Bins:
    measured = problem.measured
    return measured.bins.select((measured.weight > 0) | (held is not None and held.bins.rows_of(measured.bins) >= 0))


def _landing_places(tunes: Mapping[str, Tune], common: Problem) -> dict[str, str]:
    """For each tune, the first one that landed on the same point."""
    width = common.surrogate.high - common.surrogate.low
    points = {name: common.space.vector(tune.point) for name, tune in tunes.items()}
    places: dict[str, str] = {}
    for name, point in points.items():
        near = (first for first in places.values() if (np.abs(points[first] - point) <= SAME_POINT * width).all())
        places[name] = next(near, name)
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


def _from_surrogates(tunes: Mapping[str, Tune], common: Problem, bins: Bins) -> dict[str, Prediction]:
    """The common surrogate predicts for its own parameters, and another model's surrogate for that model's."""
    owners = {
        n: t.result.problem if t.result and set(t.point) != set(common.space.names) else common
        for n, t in tunes.items()
    }
    places = _landing_places({name: tunes[name] for name in tunes if owners[name] is common}, common)
    cut = {}
    for owner in set(owners.values()):
        rows = owner.surrogate.bins.rows_of(bins)
        cut[owner] = owner.surrogate.select(rows[rows >= 0])
    spreads = {
        owner: _fit_errors(surrogate, {n: owner.space.vector(tunes[n].point) for n in tunes if owners[n] is owner})
        for owner, surrogate in cut.items()
    }
    found: dict[str, Prediction] = {}
    for name, owner in owners.items():
        surrogate, point = cut[owner], owner.space.vector(tunes[name].point)
        errors = surrogate.for_professor.errors(point)[None]
        own = Prediction(surrogate.bins, surrogate.values(point)[None], errors, False, *spreads[owner].get(name, ()))
        found[name] = found.get(places.get(name, name), own)
    # The same MC errors for all, or poorer statistics would look like a better fit.
    rows_in = {p: p.bins.rows_of(common.data.bins) for p in found.values()}
    if len(cut) > 1:
        largest = np.max([p.errors[0, rows] for p, rows in rows_in.items()], axis=0)
        for prediction, rows in rows_in.items():
            prediction.errors[0, rows] = largest
    return found


def _from_fresh_runs(
    tunes: Mapping[str, Tune],
    common: Problem,
    bins: Bins,
    store: RunStore,
    replicas: int,
    events: int,
    warnings: list[Notice],
) -> dict[str, Prediction]:
    places, space = _landing_places(tunes, common), common.space
    # Six digits, so that rounding in a minimiser does not keep a repeated command from finding its runs.
    points = {name: {key: float(f"{tunes[name].point[key]:.6g}") for key in space.names} for name in places.values()}
    requests = {name: [Request.replica(point, events, k) for k in range(replicas)] for name, point in points.items()}
    batch = store.generate([request for wanted in requests.values() for request in wanted]).require_all()
    warnings += as_notices(batch.warnings)
    found = {}
    for name, wanted in requests.items():
        values, errors = np.stack(
            [run_prediction(read_run(batch.done[request.name]), bins) for request in wanted], axis=1
        )
        found[name] = Prediction(bins, values, errors, fresh=True)
    return {name: found[place] for name, place in places.items()}


def _describe(tune: Tune, common: Problem) -> TuneEntry:
    result = tune.result
    space = common.space if result is None else result.problem.space
    unit = space.to_unit(space.vector(tune.point))
    return {
        "method": "given" if result is None else result.method,
        "point": tune.point,
        "errors": tune.errors,
        "events": None if result is None else result.events,
        "seconds": None if result is None else result.seconds,
        "objective": None,
        "objective_error": None,
        "at_bound": [name for name, u in zip(space.free_names, unit, strict=True) if not AT_BOUND < u < 1 - AT_BOUND],
        "fixed": fixed_apart(space, common.space),
        "differences": differences(tune, common),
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


def _models(tunes: Mapping[str, Tune], common: Problem, given: bool) -> dict[str, Problem]:
    """The different surrogates and parameter sets. A method's own view of the common model is not another model."""
    found: dict[str, Problem] = {}
    own = {
        name: tune.result.problem
        for method in ("nested", "mcmc", "minuit")
        for name, tune in tunes.items()
        if tune.result is not None and tune.result.method == method
    }
    for name, model in [*own.items(), *([("the common problem", common)] if given else [])]:
        if not model.space.dimension or (model.surrogate.bins.rows_of(common.data.bins) < 0).any():
            continue
        candidate = replace(common, space=model.space, surrogate=model.surrogate)
        if not any(
            same_surrogate(candidate, known) and not space_differences(candidate, known) for known in found.values()
        ):
            found[name] = candidate
    return found
