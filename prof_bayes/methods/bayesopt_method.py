"""The method `bayesopt`: a search against a live generator, and a posterior from the runs round its answer."""

import time
from dataclasses import asdict, replace

import numpy as np

from prof_bayes.errors import InputError
from prof_bayes.formats.run_table import combine
from prof_bayes.formats.text import read_json
from prof_bayes.generate.store import RunStore
from prof_bayes.methods.bayesopt import plan_stages, search
from prof_bayes.methods.nested import sample_nested
from prof_bayes.methods.registry import Live, LiveMethod
from prof_bayes.model.notice import Notice
from prof_bayes.model.observations import Observations
from prof_bayes.model.problem import OpenTarget
from prof_bayes.model.result import Posterior, Result
from prof_bayes.model.runs import Run, Runs
from prof_bayes.model.space import ParameterSpace
from prof_bayes.model.spec import FitOptions, SearchOptions, TuneSpec
from prof_bayes.stats.objective import Objective
from prof_bayes.surrogate.fitting import fit_and_validate
from prof_bayes.surrogate.polynomial import Response, exponents
from prof_bayes.surrogate.polynomial_surrogate import Patch, PolynomialSurrogate
from prof_bayes.surrogate.validation import judged_against

_REACHES = (1, 1.5, 2.25, 3.5)  # of the radius that holds enough runs for a polynomial


def run_bayesopt(target: OpenTarget, live: Live, spec: TuneSpec) -> Result:
    """Search the target's ranges. The same call resumes from the runs in `live.directory`."""
    started = time.perf_counter()
    if spec.search is None:
        raise InputError("the method `bayesopt` needs a budget of events")
    options = spec.search
    generator, workers = live.generator, live.workers
    space = target.space
    schedule = plan_stages(options, space.dimension, workers.jobs)
    box = space.ranges
    generator.check(box)
    settings = {
        **{key: getattr(options, key) for key in ("budget", "events", "acquisition")},
        "runs in all": sum(count for count, _ in schedule),
        "runs at a time (-j)": schedule[1][0],
        "ranges": box,
        "priors": {name: asdict(prior) for name, prior in space.priors.items()},
        "constraints": [constraint.expression for constraint in space.constraints],
    }
    store = RunStore(live.directory, generator, "optimize", seed=options.seed, workers=workers, settings=settings)

    def observe(runs: Runs) -> Observations:
        data = target.for_runs(runs).data
        Objective.of(options.objective).counted(data)
        store.pin({"data and weights": data.digest()[:12], "objective": asdict(options.objective)})
        return data

    with store:
        found = search(store, space, observe, options)

    # Take in runs from further out until their box no longer cuts the posterior short.
    for reach in _REACHES:
        nearby = [run for run, radius in zip(found.runs, found.radii, strict=True) if radius <= reach * found.nearby]
        surrogate = replace(_surrogate_near(nearby, space, options), events=found.events)
        problem = target.for_surrogate(surrogate)
        problem = replace(problem, space=replace(space, low=surrogate.low, high=surrogate.high))
        sampled = sample_nested(problem, options.seed)
        assert sampled.posterior is not None
        posterior = sampled.posterior
        if not (cut := _cut_short(posterior, space)):
            break
    notes = [Notice("search.cut_short", *cut)] if cut else []
    problem = replace(problem, surrogate=judged_against(surrogate, combine(nearby), problem.measured))
    running = sum(read_json(store.directory / run.name / "run.json")["seconds"] for run in found.runs)
    details = {
        "acquisition": options.acquisition,
        "objective": found.objective,
        "objective_options": asdict(options.objective) | {"events": options.events},
        "history": found.history,
        "runs": {
            "directory": str(store.directory),
            "count": len(found.runs),
            "seconds": running,
            "confirming": found.runs[-1].name,
            "in_posterior": [run.name for run in nearby],
        },
    }
    return Result(
        "bayesopt",
        problem,
        found.point,
        options.seed,
        posterior=posterior,
        events=found.events,
        seconds=max(time.perf_counter() - started, running / workers.jobs),  # a resumed search ran earlier too
        warnings=(*found.warnings, *sampled.warnings, *notes),
        details=details,
    )


def _cut_short(posterior: Posterior, searched: ParameterSpace) -> list[str]:
    """The parameters whose 99% region reaches the runs' box, where that lies well inside the searched range."""
    box, regions = posterior.space, posterior.intervals(0.99)
    room = 0.1 * (box.high - box.low)
    return [
        name
        for index, name in enumerate(box.names)
        if (regions[name][0][0] <= box.low[index] and box.low[index] - searched.low[index] > room[index])
        or (regions[name][-1][1] >= box.high[index] and searched.high[index] - box.high[index] > room[index])
    ]


def _surrogate_near(nearby: list[Run], space: ParameterSpace, options: SearchOptions) -> PolynomialSurrogate:
    """A polynomial of the runs round the optimum, with the MC errors of a run of the final size."""
    runs = combine(nearby)
    columns = [runs.names.index(name) for name in space.free_names]
    runs = replace(runs, names=space.free_names, points=runs.points[:, columns])
    fitted = fit_and_validate(runs, FitOptions(max_order=3), options.seed)
    (patch,) = fitted.patches
    errors = runs.errors[:, runs.bins.rows_of(fitted.bins)]
    final_error = np.sqrt(np.nanmean(errors**2 * runs.events[:, None], axis=0) / options.events)
    patch = replace(patch, error=replace(patch.error, numerator=final_error[:, None]))
    return replace(fitted, names=space.names, patches=(_with_fixed_parameters(patch, space),))


def _with_fixed_parameters(patch: Patch, space: ParameterSpace) -> Patch:
    """The same functions, taking the fixed parameters too and ignoring them."""

    def spread(free_values: np.ndarray, others: np.ndarray) -> np.ndarray:
        values = others.astype(float)
        values[space.free] = free_values
        return values

    def widened(response: Response) -> Response:
        powers = exponents(len(space.names), response.order)
        numerator = np.zeros((len(response.numerator), len(powers)))
        numerator[:, ~powers[:, ~space.free].any(axis=1)] = response.numerator
        return Response(spread(response.origin, space.low), spread(response.scale, np.ones_like(space.low)), numerator)

    noise = patch.noise and replace(patch.noise, leverage=widened(patch.noise.leverage))
    low, high = spread(patch.low, space.low), spread(patch.high, space.high)
    return Patch(low, high, widened(patch.value), widened(patch.error), noise)


METHOD = LiveMethod(run_bayesopt)
