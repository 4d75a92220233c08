"""A search from start to end: its store of runs, the confirming run, and the Result."""

import time
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from prof_bayes.errors import InputError
from prof_bayes.generate.ledger import digest
from prof_bayes.generate.run_record import RunRecord
from prof_bayes.generate.store import RunStore
from prof_bayes.methods.nested import sample_nested
from prof_bayes.methods.registry import Live, LiveMethod
from prof_bayes.methods.search.campaign import Campaign, read_earlier
from prof_bayes.methods.search.outcome import Outcome
from prof_bayes.methods.search.scalar import search_by_improvement
from prof_bayes.methods.search.schedule import Stage, plan_stages
from prof_bayes.methods.search.scoring import Score
from prof_bayes.methods.search.staged import search_in_stages
from prof_bayes.methods.search.window import Window
from prof_bayes.model.generator import KnowsParameters
from prof_bayes.model.notice import Notice
from prof_bayes.model.problem import OpenTarget, Problem
from prof_bayes.model.result import Posterior, Result
from prof_bayes.model.runs import Run, Runs
from prof_bayes.model.space import ParameterSpace
from prof_bayes.model.spec import ObjectiveOptions, SearchOptions, TuneSpec
from prof_bayes.stats.objective import Objective
from prof_bayes.stats.run_prediction import run_prediction
from prof_bayes.surrogate.validation import judged_against

# An edge this far inside the first ranges, in widths of the window, is the search's doing.
_WELL_INSIDE = 0.1


def run_bayesopt(target: OpenTarget, live: Live, spec: TuneSpec) -> Result:
    """Tune with the generator. The same call resumes from the runs in `live.directory`."""
    started = time.perf_counter()
    if spec.search is None:
        raise InputError("the method `bayesopt` needs a budget of events")
    options, space, errors = spec.search, target.space, spec.target.errors
    staged = options.acquisition == "bins"
    if options.earlier and not staged:
        raise InputError("--from goes with the default acquisition, bins")
    earlier = read_earlier(options.earlier, space, options.fill)
    sizes = np.empty(0) if earlier is None else earlier.events[np.isfinite(earlier.events)]
    stages = plan_stages(options, space.dimension, live.workers.jobs, float(np.median(sizes)) if len(sizes) else 0.0)
    live.generator.check(space.whole.ranges)
    window = Window.opening(space, options.ranges or {}, live.generator) if staged else Window.whole(space)
    scored = options.objective or ObjectiveOptions(theory_error=errors.theory_error, correlation=errors.correlation)

    settings = _settings(options, stages, window, earlier)
    with RunStore(
        live.directory, live.generator, "optimize", seed=options.seed, workers=live.workers, settings=settings
    ) as store:
        campaign = Campaign(store, target, Objective.of(scored), earlier)
        outcome = (search_in_stages if staged else search_by_improvement)(campaign, window, stages, options)
        confirming = []
        if options.confirming_events:
            confirming = campaign.add(_confirming_stage(store, outcome), outcome.point[None], options.confirming_events)

    found = outcome.estimate
    sampled = sample_nested(found.problem, options.seed, approximation=found.posterior)
    assert sampled.posterior is not None
    surrogate = judged_against(found.problem.surrogate, found.runs, found.problem.measured)
    problem = replace(found.problem, surrogate=surrogate)
    notes = campaign.warnings()
    if options.confirming_events and not confirming:
        notes.append(Notice("search.unconfirmed"))
    if cut := _cut_short(sampled.posterior, window.start):
        notes.append(Notice("search.cut_short", *cut))
    if widened := found.window.widened_names():
        notes.append(Notice("search.widened", *widened))

    running = sum(RunRecord.read(store.directory / run.name).seconds or 0.0 for run in campaign.made)
    details = {
        "acquisition": options.acquisition,
        "objective": _confirmed(confirming[0], problem, campaign.objective, options) if confirming else None,
        "objective_options": asdict(scored) | {"events": options.events},
        "history": outcome.history,
        "stopped_early": outcome.stopped_early,
        "runs": {
            "directory": str(store.directory),
            "count": len(campaign.made),
            "earlier": 0 if earlier is None else len(earlier),
            "seconds": running,
            "confirming": confirming[0].name if confirming else None,
            "in_posterior": list(found.runs.run_names),
        },
    }
    if isinstance(live.generator, KnowsParameters):
        details["defaults"] = live.generator.defaults(space.names)
    return Result(
        "bayesopt",
        problem,
        space.named(outcome.point),
        options.seed,
        posterior=sampled.posterior,
        events=campaign.spent,
        seconds=max(time.perf_counter() - started, running / live.workers.jobs),  # a resumed search ran earlier too
        warnings=(*notes, *sampled.warnings),
        details=details,
    )


def _settings(options: SearchOptions, stages: list[Stage], window: Window, earlier: Runs | None) -> dict[str, Any]:
    """What must agree for a directory to be resumed."""
    space = window.start
    return {
        "budget": options.budget,
        "events": options.events,
        "acquisition": options.acquisition,
        "objective": options.objective and asdict(options.objective),
        "confirming events": options.confirming_events,
        "runs in all": sum(stage.runs for stage in stages),
        "runs at a time (-j)": stages[1].runs,
        "ranges": space.ranges,
        "limits": {name: [f"{window.lowest[i]:g}", f"{window.highest[i]:g}"] for i, name in enumerate(space.names)},
        "priors": {name: asdict(prior) for name, prior in space.priors.items()},
        "earlier tune": space.earlier and digest(space.earlier.point.tolist())[:12],
        "constraints": [constraint.expression for constraint in space.constraints],
        "earlier runs": None if earlier is None else digest(sorted(earlier.points.tolist()))[:12],
    }


def _confirming_stage(store: RunStore, outcome: Outcome) -> str:
    """`confirm`, unless that run was made at another point: a run that had failed may succeed on resuming."""
    space = outcome.estimate.window.box
    stage = "confirm"
    while planned := store.planned(f"{stage}-"):
        if np.allclose(space.to_unit(space.vector(planned[0].point)), space.to_unit(outcome.point), rtol=0, atol=1e-4):
            break
        stage = f"re{stage}"
    return stage


def _confirmed(run: Run, problem: Problem, objective: Objective, options: SearchOptions) -> float:
    """O from the confirming run. The surrogate stands in for the bins that it leaves undefined."""
    values, errors = run_prediction(run, problem.data.bins)
    values = np.where(np.isfinite(values), values, problem.model.values(problem.space.vector(run.point)))
    unit_error = np.nan_to_num(errors) * np.sqrt(run.events)
    return Score(objective, problem.data, options.events).expected(values, unit_error, run.events)


def _cut_short(posterior: Posterior, first: ParameterSpace) -> list[str]:
    """The parameters whose 99% region reaches the window's edge, where that lies well inside the first ranges."""
    box, regions = posterior.space, posterior.intervals(0.99)
    room = _WELL_INSIDE * (box.high - box.low)
    return [
        name
        for index, name in enumerate(first.names)
        if (regions[name][0][0] <= box.low[index] and box.low[index] - first.low[index] > room[index])
        or (regions[name][-1][1] >= box.high[index] and first.high[index] - box.high[index] > room[index])
    ]


METHOD = LiveMethod(run_bayesopt)
