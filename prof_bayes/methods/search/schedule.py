"""How a budget of events is divided into stages and runs."""

from dataclasses import dataclass

import numpy as np

from prof_bayes.errors import InputError, require
from prof_bayes.model.spec import SearchOptions

ACQUISITIONS = ("bins", "ei", "qnei")
MAX_PARAMETERS = 30
MAX_RUNS = 2000
FEWEST_EVENTS = 100
STAGES = 6
# Each stage's runs are this much larger than the last one's, since they are better placed.
GROWTH = 1.35


@dataclass(frozen=True)
class Stage:
    """So many `runs`, of so many `events` each."""

    runs: int
    events: int


def plan_stages(options: SearchOptions, dimension: int, jobs: int) -> list[Stage]:
    """The stages before the confirming run. Every one of the `jobs` workers has a run in each."""
    if options.acquisition not in ACQUISITIONS:
        raise InputError(f"the acquisition is one of {', '.join(ACQUISITIONS)}, not {options.acquisition}")
    if not 1 <= dimension <= MAX_PARAMETERS:
        raise InputError(f"an optimisation takes 1 to {MAX_PARAMETERS} free parameters, not {dimension}")
    if options.acquisition == "bins":
        counts = [max(3 * dimension + 24, jobs)] + [max(dimension + 18, jobs)] * (STAGES - 1)
        sizes = GROWTH ** np.arange(STAGES)
    else:
        require("botorch")
        first = max(4 * dimension + 1, jobs)
        if options.runs <= first:
            raise InputError(f"the Sobol start alone takes {first} runs, so {options.runs} are too few")
        counts = [first] + [min(jobs, options.runs - done) for done in range(first, options.runs, jobs)]
        sizes = np.ones(len(counts))
    if sum(counts) > MAX_RUNS:
        raise InputError(f"{sum(counts)} runs are more than the limit of {MAX_RUNS}: lower -j or --runs")
    smallest = (options.budget - options.confirming_events) / (counts @ sizes)
    if smallest < FEWEST_EVENTS:
        needed = int(np.ceil(FEWEST_EVENTS * (counts @ sizes)))
        raise InputError(
            f"the budget must be {needed} events or more, besides the confirming run's {options.confirming_events}"
        )
    return [Stage(count, int(smallest * size)) for count, size in zip(counts, sizes, strict=True)]
