"""Bayesian optimisation against a live generator: spend a budget of events, and confirm the best point."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from prof_bayes.errors import InputError, ProfBayesError, require
from prof_bayes.generate.designs import unit_design
from prof_bayes.generate.store import RunStore
from prof_bayes.methods.bayesopt_emulator import Emulator
from prof_bayes.methods.bayesopt_region import Region
from prof_bayes.methods.bayesopt_runs import Trials
from prof_bayes.methods.bayesopt_scalar import ObjectiveProcess
from prof_bayes.model.notice import Notice
from prof_bayes.model.observations import Observations
from prof_bayes.model.runs import Run, Runs
from prof_bayes.model.space import ParameterSpace
from prof_bayes.model.spec import SearchOptions
from prof_bayes.progress import log
from prof_bayes.stats.objective import Objective

ACQUISITIONS = ("bins", "ei", "qnei")
MAX_PARAMETERS = 30
MAX_RUNS = 2000
FEWEST_EVENTS = 100

_STAGES, _GROWTH = 9, 1.5
_CLOUD_SIZE = 512
_SHRINKING = 0.35  # of the region's median excess in χ², each stage
_REACH, _MODELLED, _NEARBY = 1.6, 5.0, 1.5  # radii of the region: to move to, to learn from, to sample with


@dataclass(frozen=True, eq=False)
class Search:
    """`objective` is that of the confirming run. `history` has the model's estimate after each stage.

    The last of `runs` is the confirming one. `radii` says how far each lies from `point`, in radii of the
    last region, and `nearby` is the radius within which they are enough to fit a polynomial to.
    """

    point: dict[str, float]
    objective: float
    history: list[dict[str, Any]]
    events: int
    runs: list[Run]
    radii: np.ndarray
    nearby: float
    warnings: list[Notice]


@dataclass(frozen=True, eq=False)
class _Estimate:
    """The model's best point, its χ² in a fresh run, and how far out points lie (1 is the edge)."""

    unit: np.ndarray
    chi2: float
    radius: Callable[[np.ndarray], np.ndarray]


def plan_stages(options: SearchOptions, dimension: int, jobs: int) -> list[tuple[int, int]]:
    """For each stage, how many runs and how many events in each."""
    if options.acquisition not in ACQUISITIONS:
        raise InputError(f"the acquisition is one of {', '.join(ACQUISITIONS)}, not {options.acquisition}")
    if not 1 <= dimension <= MAX_PARAMETERS:
        raise InputError(f"an optimisation takes 1 to {MAX_PARAMETERS} free parameters, not {dimension}")
    if options.acquisition == "bins":
        counts = [max(8 * dimension + 16, jobs)] + [max(4 * dimension, 8, jobs)] * (_STAGES - 1)
        sizes = _GROWTH ** np.arange(_STAGES)
    else:
        require("botorch")
        first = max(4 * dimension + 1, jobs)
        if options.runs <= first:
            raise InputError(f"the Sobol start alone takes {first} runs, so {options.runs} are too few")
        counts = [first] + [min(jobs, options.runs - done) for done in range(first, options.runs, jobs)]
        sizes = np.ones(len(counts))
    if sum(counts) > MAX_RUNS:
        raise InputError(f"{sum(counts)} runs are more than the limit of {MAX_RUNS}: lower -j or --runs")
    smallest = (options.budget - options.events) / (counts @ sizes)
    if smallest < FEWEST_EVENTS:
        needed = options.events + int(np.ceil(FEWEST_EVENTS * (counts @ sizes)))
        raise InputError(f"the budget must be {needed} events or more, {options.events} of them to confirm the answer")
    return [(count, int(smallest * size)) for count, size in zip(counts, sizes, strict=True)]


def _by_bins(trials: Trials, schedule: list[tuple[int, int]], region: Region, seed: int) -> Iterator[_Estimate]:
    """Model every bin, keep the part of the region with a low χ², and run there with more events."""
    fewest = schedule[0][0]
    proposed = region.cloud[:fewest]
    for stage, (_, events) in enumerate(schedule):
        rng = np.random.default_rng([seed, stage])
        trials.add(f"{stage:03}", proposed, events)
        radii = region.radius(trials.units)
        near = radii <= max(_MODELLED, np.sort(radii)[:fewest][-1])
        locality = trials.events * np.exp(radii.min() ** 2 - radii**2)
        error = np.sqrt(np.average(trials.final_errors() ** 2, axis=0, weights=locality))
        emulator = Emulator.fit(trials.units[near], trials.values[near], trials.events[near], error)
        cost = _within_reach(region, trials, emulator, error)
        best = region.lowest(cost, rng)
        lowest, noise = cost(best[None])[0], trials.noise(error)
        yield _Estimate(best, trials.chi2(emulator(best[None]), error)[0] + noise, region.radius)
        if stage + 1 < len(schedule):
            count, events = schedule[stage + 1]
            narrowest = _narrowest(lowest, noise * trials.final_events / events, trials)
            excess = max(_SHRINKING * (np.median(cost(region.cloud)) - lowest), narrowest)
            region = region.below(cost, lowest + excess, rng)
            proposed = region.spread(count)


def _narrowest(lowest: float, noise: float, trials: Trials) -> float:
    """The least rise in χ² that a region spans: more than a run's `noise` hides, and the whole posterior."""
    dimension = trials.space.dimension
    posterior = max(1, lowest / trials.bin_count) * (dimension + 6 * np.sqrt(2 * dimension))
    return max(0.5 * np.sqrt(noise * max(noise, lowest)), posterior)


def _within_reach(
    region: Region, trials: Trials, emulator: Emulator, error: np.ndarray
) -> Callable[[np.ndarray], np.ndarray]:
    reach = max(_REACH, region.radius(region.cloud).max())

    def cost(units: np.ndarray) -> np.ndarray:
        trusted = region.radius(units) <= reach
        return np.where(trusted, trials.with_prior(trials.chi2(emulator(units), error), units), np.inf)

    return cost


def _by_objective(
    trials: Trials, schedule: list[tuple[int, int]], region: Region, seed: int, acquisition: str
) -> Iterator[_Estimate]:
    """Model one number a run, and go where the expected improvement is greatest."""
    proposed = region.cloud[: schedule[0][0]]
    chi2: list[float] = []
    for stage, (_, events) in enumerate(schedule):
        rng = np.random.default_rng([seed, stage])
        trials.add(f"{stage:03}", proposed, events)
        for values, error in list(zip(trials.values, trials.final_errors(), strict=True))[len(chi2) :]:
            surplus_noise = trials.noise(error) * (trials.final_events / events - 1)
            chi2.append(max(float(trials.chi2(values, error)) - surplus_noise, 0.0))
        penalty = trials.space.prior_chi2(trials.units)
        process = ObjectiveProcess(trials.units, np.sqrt((chi2 + penalty) / trials.bin_count), rng)
        yield _best_of(process, trials, region, rng)
        if stage + 1 < len(schedule):
            proposed = process.propose(acquisition, schedule[stage + 1][0], region.cloud, trials.allowed)


def _best_of(process: ObjectiveProcess, trials: Trials, region: Region, rng: np.random.Generator) -> _Estimate:
    def cost(units: np.ndarray) -> np.ndarray:
        return np.where(trials.allowed(units), process(units), np.inf)

    best = Region(np.vstack([trials.units, region.cloud])).lowest(cost, rng, generations=40)
    penalty = trials.space.prior_chi2(best)
    chi2 = max(trials.bin_count * max(process(best[None])[0], 0) ** 2 - penalty, 0)
    edge = np.median(np.linalg.norm(trials.units - best, axis=1)) / _NEARBY
    return _Estimate(best, chi2, lambda units: np.linalg.norm(units - best, axis=1) / max(edge, 1e-12))


def search(
    store: RunStore, space: ParameterSpace, observe: Callable[[Runs], Observations], options: SearchOptions
) -> Search:
    """Optimise with the runs of an open store. `observe` gives the data to fit, for the bins of some runs."""
    schedule = plan_stages(options, space.dimension, store.workers.jobs)
    trials = Trials(store, space, observe, Objective.of(options.objective), options.events)
    size = max(_CLOUD_SIZE, 4 * schedule[0][0])
    region = Region(unit_design(size, space.dimension, trials.allowed, "sobol", options.seed))
    if options.acquisition == "bins":
        estimates = _by_bins(trials, schedule, region, options.seed)
    else:
        estimates = _by_objective(trials, schedule, region, options.seed, options.acquisition)

    history = []
    for estimate in estimates:
        expected = float(np.sqrt(estimate.chi2 / trials.bin_count))
        point = space.named(space.from_unit(estimate.unit))
        history.append({"events": trials.spent, "objective": expected, "point": point})
        log.info(
            "%d of %d events: the model expects %.4g at its best point",
            trials.spent,
            options.budget,
            expected,
        )

    if not trials.add("confirm", estimate.unit[None], options.events):
        raise ProfBayesError(f"the run at the best point failed: {trials.failures['confirm-000']}")
    radii = estimate.radius(trials.units)
    return Search(
        point=trials.runs[-1].point,
        objective=float(trials.objective(trials.data, trials.values[-1], trials.errors[-1])),
        history=history,
        events=trials.spent,
        runs=trials.runs,
        radii=radii,
        nearby=max(_NEARBY, np.sort(radii)[: schedule[0][0]][-1]),
        warnings=trials.warnings(),
    )
