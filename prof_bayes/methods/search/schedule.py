"""How a budget of events is divided into stages and runs."""

from dataclasses import dataclass

import numpy as np

from prof_bayes.errors import InputError, require
from prof_bayes.model.spec import SearchOptions

ACQUISITIONS = ("bins", "ei", "qnei")
MAX_PARAMETERS = 30
MAX_RUNS = 2000
FEWEST_EVENTS = 100
PAPER_RUNS = 175
STAGES = 6
_FEWEST_IN_A_STAGE = 6
# Each stage's runs are this much larger than the last one's, since they are better placed.
GROWTH = 1.35


@dataclass(frozen=True)
class Stage:
    """So many `runs`, of so many `events` each."""

    runs: int
    events: int


def plan_stages(options: SearchOptions, dimension: int, jobs: int, earlier_size: float = 0.0) -> list[Stage]:
    """The stages before the confirming run. Every one of the `jobs` workers has a run in each.

    `earlier_size` is the usual number of events in the runs that the search starts from. Its own are fewer than
    usual if they would otherwise be smaller than that, since a generator takes time to start.
    """
    if options.acquisition not in ACQUISITIONS:
        raise InputError(f"the acquisition is one of {', '.join(ACQUISITIONS)}, not {options.acquisition}")
    if not 1 <= dimension <= MAX_PARAMETERS:
        raise InputError(f"an optimisation takes 1 to {MAX_PARAMETERS} free parameters, not {dimension}")
    if max(options.runs or 0, jobs) > MAX_RUNS:
        raise InputError(f"the limit is {MAX_RUNS} runs: lower -j or --runs")
    to_spend = options.budget - options.confirming_events
    if options.acquisition == "bins":
        counts = _growing_counts(options.runs, dimension, jobs, to_spend / earlier_size if earlier_size else np.inf)
        sizes = GROWTH ** np.arange(len(counts))
    else:
        require("botorch")
        counts = _equal_counts(options.runs or PAPER_RUNS, dimension, jobs)
        sizes = np.ones(len(counts))
    if sum(counts) > MAX_RUNS:
        raise InputError(f"{sum(counts)} runs are more than the limit of {MAX_RUNS}: lower -j or --runs")
    smallest = to_spend / (counts @ sizes)
    if smallest < FEWEST_EVENTS:
        needed = int(np.ceil(FEWEST_EVENTS * (counts @ sizes)))
        raise InputError(
            f"the budget must be {needed} events or more, besides the confirming run's {options.confirming_events}"
        )
    return [Stage(count, int(smallest * size)) for count, size in zip(counts, sizes, strict=True)]


def _growing_counts(asked: int | None, dimension: int, jobs: int, affordable: float) -> list[int]:
    """The runs of each stage: `asked` in all, or else the usual number, or as few as are `affordable`."""
    usual_first = 3 * dimension + 24
    usual_later = dimension + 18
    usual = usual_first + (STAGES - 1) * usual_later
    if asked is None and affordable >= usual:
        return [max(usual_first, jobs)] + [max(usual_later, jobs)] * (STAGES - 1)

    fewest_first = max(dimension + _FEWEST_IN_A_STAGE, jobs)
    fewest_later = max(_FEWEST_IN_A_STAGE, jobs)
    fewest = fewest_first + fewest_later
    if asked is not None and asked < fewest:
        raise InputError(f"two stages take {fewest} runs, so {asked} are too few")
    total = asked or int(max(affordable, fewest))
    first = min(max(usual_first * total // usual, fewest_first), total - fewest_later)
    later_stages = min((total - first) // fewest_later, STAGES - 1)
    later = (total - first) // later_stages
    return [total - later * later_stages] + [later] * later_stages


def _equal_counts(total: int, dimension: int, jobs: int) -> list[int]:
    """A Sobol start, and then a run for each worker."""
    first = max(4 * dimension + 1, jobs)
    if total <= first:
        raise InputError(f"the Sobol start alone takes {first} runs, so {total} are too few")
    return [first] + [min(jobs, total - done) for done in range(first, total, jobs)]
