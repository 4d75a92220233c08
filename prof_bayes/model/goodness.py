"""How well a prediction describes the data. These records are also the JSON that users get."""

from typing import NotRequired, TypedDict


class GroupFit(TypedDict):
    """One observable or analysis. `shift` is the tune's move without it, and `pull` the largest move in σ."""

    bins: int
    chi2: float
    p_value: float
    shift: NotRequired[dict[str, float]]
    pull: NotRequired[float]


class Goodness(TypedDict):
    mean_p_value: float
    analyses: dict[str, GroupFit]
    observables: dict[str, GroupFit]
