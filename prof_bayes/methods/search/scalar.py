"""The search of arXiv:2505.11675: model one number a run, and go where the expected improvement is greatest."""

import numpy as np
from scipy.optimize import differential_evolution

from prof_bayes.generate.designs import unit_design
from prof_bayes.methods.search.campaign import Campaign
from prof_bayes.methods.search.estimate import settled
from prof_bayes.methods.search.outcome import Outcome, Step
from prof_bayes.methods.search.process import ObjectiveProcess
from prof_bayes.methods.search.schedule import Stage
from prof_bayes.methods.search.scoring import Score
from prof_bayes.methods.search.window import Window
from prof_bayes.model.runs import Runs
from prof_bayes.model.spec import SearchOptions
from prof_bayes.progress import log

_CANDIDATES = 512
_GENERATIONS = 40


def search_by_improvement(campaign: Campaign, window: Window, stages: list[Stage], options: SearchOptions) -> Outcome:
    """Spend all the stages. The posterior is then fitted to the runs round the best point."""
    space = window.box
    candidates = unit_design(
        max(_CANDIDATES, 4 * stages[0].runs), space.dimension, window.allowed, "sobol", options.seed
    )
    proposed = candidates[: stages[0].runs]
    history: list[Step] = []
    for number, stage in enumerate(stages):
        rng = np.random.default_rng([options.seed, number])
        campaign.add(f"{number:03}", window.points(proposed), stage.events)
        runs = campaign.own_runs()
        if not number:
            score = Score(campaign.objective, campaign.target.for_runs(runs).data, options.events)
        units = space.to_unit(runs.points)
        squares = _objectives(runs, units, score) ** 2 + space.prior_chi2(units) / score.bin_count
        process = ObjectiveProcess(units, np.sqrt(squares), rng)
        best = _lowest(process, window, np.vstack([units, candidates]), rng)
        square = max(process(best[None])[0], 0) ** 2 - space.prior_chi2(best) / score.bin_count
        expected = float(np.sqrt(max(square, 0)))
        point = window.points(best)
        history.append(Step(events=campaign.spent, objective=expected, point=space.named(point)))
        log.info("%d of %d events: O = %.4g is expected at the best point", campaign.spent, options.budget, expected)
        if number + 1 < len(stages):
            proposed = process.propose(options.acquisition, stages[number + 1].runs, candidates, window.allowed)
    return Outcome(point, settled(runs, window, campaign.target, point, options.seed), history)


def _objectives(runs: Runs, units: np.ndarray, score: Score) -> np.ndarray:
    """(runs,). Where a small run leaves a bin undefined, the nearest run that has it stands in."""
    values, errors = runs.bins.table_on(score.data.bins, np.array([runs.values, runs.errors]))
    unit_errors = errors * np.sqrt(runs.events)[:, None]
    columns = np.arange(values.shape[1])
    found = []
    for unit, events in zip(units, runs.events, strict=True):
        by_distance = np.argsort(np.linalg.norm(units - unit, axis=1))
        donors = by_distance[np.isfinite(values[by_distance]).argmax(axis=0)]
        found.append(score.expected(values[donors, columns], unit_errors[donors, columns], events))
    return np.array(found)


def _lowest(process: ObjectiveProcess, window: Window, starts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The allowed point of the unit cube where the process's mean is least, sought from the best of `starts`."""

    def cost(units: np.ndarray) -> np.ndarray:
        return np.where(window.allowed(units), process(units), np.inf)

    dimension = starts.shape[1]
    return differential_evolution(
        lambda columns: cost(columns.T),
        [(0, 1)] * dimension,
        init=starts[np.argsort(cost(starts))[: max(10 * dimension, 40)]],
        vectorized=True,
        updating="deferred",
        recombination=0.9,
        polish=False,
        maxiter=_GENERATIONS,
        tol=1e-6,
        rng=rng,
    ).x
