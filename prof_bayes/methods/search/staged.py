"""The default search: fit every bin, move the window, and run where the tune gains most."""

import numpy as np

from prof_bayes.errors import InputError
from prof_bayes.methods.search.campaign import Campaign
from prof_bayes.methods.search.candidates import Candidates, spread
from prof_bayes.methods.search.estimate import estimate, settled
from prof_bayes.methods.search.outcome import Outcome, Step
from prof_bayes.methods.search.placement import PointError
from prof_bayes.methods.search.schedule import Stage
from prof_bayes.methods.search.scoring import Score, one_event_error
from prof_bayes.methods.search.window import Window
from prof_bayes.model.spec import SearchOptions
from prof_bayes.progress import log

# More events change nothing once the expected excess in χ² is below this for each parameter, or this share of χ².
NEGLIGIBLE_PER_PARAMETER = 0.05
NEGLIGIBLE_SHARE = 1e-3
# This share of each stage is spread evenly, as a check on what the surrogate takes for granted.
_SPREAD_SHARE = 0.25
# With fewer parameters the first candidates reach every corner. Refining them would only pile the runs on a few
# spots, where a polynomial that does not quite hold is never put right.
_MANY_PARAMETERS = 9


def search_in_stages(campaign: Campaign, window: Window, stages: list[Stage], options: SearchOptions) -> Outcome:
    """Spend the stages, or fewer if more events would change nothing."""
    window = _after_earlier_runs(campaign, window, options.seed)
    # Runs at the points of the earlier ones would repeat their events.
    salt = 0 if campaign.earlier is None else len(campaign.earlier)
    points = window.points(spread(window, stages[0].runs, [options.seed, salt, 0]))
    point = None
    history: list[Step] = []
    for number, stage in enumerate(stages):
        campaign.add(f"{number:03}", points, stage.events)
        window = window.short_of(campaign.failed_points, campaign.sound_points)
        found = estimate(campaign.all_runs(), window, campaign.target, point, options.seed)
        problem, own = found.problem, campaign.own_runs()
        score = Score(campaign.objective, problem.data, options.events)
        aim = found.posterior
        if options.objective is not None:
            near = aim.point if point is None else point
            aim = score.minimum(problem, one_event_error(own, problem.data, window.box, near), near, options.seed)
        point = np.clip(aim.point, problem.space.low, problem.space.high)

        error = PointError(aim)
        excess = error.excess()
        expected = score.expected(problem.model.values(point), one_event_error(own, problem.data, window.box, point))
        named = problem.space.named(point)
        history.append(
            Step(events=campaign.spent, objective=expected, point=named, excess=excess, ranges=window.box.ranges)
        )
        log.info(
            "Stage %d of %d, %d events: O = %.4g is expected at the best point, and the runs' noise adds %.1f to χ²",
            *(number + 1, len(stages), campaign.spent, expected, excess),
        )
        if number + 1 == len(stages):
            return Outcome(point, found, history)

        following = found.next_window(point)
        negligible = max(NEGLIGIBLE_PER_PARAMETER * window.box.dimension, NEGLIGIBLE_SHARE * error.chi2)
        if excess < negligible and found.holds and following.box.ranges == window.box.ranges:
            return Outcome(point, found, history, stopped_early=True)
        window = following
        coming = stages[number + 1]
        run_error = one_event_error(own, aim.likelihood.problem.data, window.box, point) / np.sqrt(coming.events)
        # Where the polynomial does not hold, it cannot tell which runs would help.
        even = int(_SPREAD_SHARE * coming.runs) if found.holds else coming.runs
        candidates = Candidates(campaign, window, point)
        points = placed_runs(error, candidates, coming.runs, even, run_error, [options.seed, salt, number + 1])
    raise ValueError("a search needs a stage")


def placed_runs(
    error: PointError, candidates: Candidates, count: int, even: int, run_error: np.ndarray, seed: list[int]
) -> np.ndarray:
    """`count` points: `even` of them spread over the window, and the rest where they most reduce the `error`."""
    given, choice = candidates.first(count, seed)
    given = given[:even]
    if len(given) == count:
        return given
    rng = np.random.default_rng([*seed, 1])
    chosen = error.best_runs(given, choice, count - len(given), run_error)
    # Each round moves a few parameters of the chosen runs, so more parameters take more rounds.
    dimension = candidates.window.box.dimension
    for _ in range(dimension if dimension >= _MANY_PARAMETERS else 0):
        choice = np.vstack([chosen, candidates.variants(chosen, rng)])
        chosen = error.best_runs(given, choice, count - len(given), run_error)
    return np.vstack([given, chosen])


def _after_earlier_runs(campaign: Campaign, window: Window, seed: int) -> Window:
    """Where the earlier runs say that new ones belong, if they alone can be fitted in all the free parameters."""
    earlier = campaign.earlier
    if earlier is None or not np.ptp(earlier.points, axis=0)[window.box.free].all():
        return window
    try:
        found = settled(earlier, window, campaign.target, None, seed)
    except InputError:  # too few, or of other histograms: they are pooled with the first stage all the same
        return window
    return found.next_window(found.posterior.point)
