"""Whether the runs support a posterior's intervals, and what to generate if not."""

from dataclasses import dataclass

from prof_bayes.model.bins import abridge
from prof_bayes.model.result import Result

# With fewer runs than this beyond a linear fit's, their noise cannot be told from the response.
FEWEST_SPARE_RUNS = 8
# A share of a variance that is worth acting on.
DOMINANT = 0.5


@dataclass(frozen=True)
class Verdict:
    """`supported` says whether the intervals may be quoted. `steps` are sentences on what to do next."""

    supported: bool
    headline: str
    steps: tuple[str, ...] = ()

    def __str__(self) -> str:
        return "\n".join([f"Verdict: {self.headline}", *(f"  - {step}" for step in self.steps)])


def verdict(result: Result) -> Verdict | None:
    """None for a result without a calibrated posterior's error budget."""
    posterior = result.posterior
    if posterior is None or posterior.budget is None:
        return None
    if not posterior.calibrated:
        return Verdict(
            False,
            "the surrogate's error is unknown, so the intervals may be too narrow.",
            ("Tune from the runs, or give them with -r.",),
        )
    budget = posterior.budget
    dimension = len(result.problem.surrogate.names)
    faults = [
        f"The data push {name} out of the sampled box: add runs that widen its range to {low:.4g} to {high:.4g}. "
        "If the generator forbids that, say so with --limits."
        for name, (low, high) in budget.wider_ranges.items()
    ]
    validation = result.problem.surrogate.validation
    if validation and (runs := validation["runs"]) < dimension + 1 + FEWEST_SPARE_RUNS:
        wanted = 5 * dimension + FEWEST_SPARE_RUNS
        faults.append(f"{runs} runs are too few to measure the surrogate's error: generate {wanted} or more.")
    limited = [name for name, share in budget.runs_share.items() if share > DOMINANT]
    gains = []
    if limited and budget.misfit_share > DOMINANT:
        gains.append(
            f"The surrogate cannot follow the generator over this box, which widens {abridge(limited)}: "
            "generate runs in a smaller box round the tune. More events would not help."
        )
    elif limited:
        share = max(budget.runs_share.values())
        narrower = 1 - (1 - 0.75 * share) ** 0.5
        gains.append(
            f"The runs' noise is most of the error of {abridge(limited)}: four times the events, as more runs "
            f"near the tune, would narrow the intervals by up to {narrower:.0%}."
        )
    if faults:
        return Verdict(False, "these runs do not support all the intervals.", (*faults, *gains))
    if gains:
        return Verdict(True, "these runs support the intervals, which include the surrogate's error.", tuple(gains))
    return Verdict(True, "these runs support the intervals, and more events would gain little.")
