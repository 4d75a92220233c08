"""What each way of searching gives."""

from dataclasses import dataclass
from typing import NotRequired, TypedDict

import numpy as np

from prof_bayes.methods.search.estimate import Estimate


class Step(TypedDict):
    """An entry of `history`: after so many `events`, the best `point` and the `objective` expected there.

    `excess` is what the runs' noise is expected to add to χ² at that point, and `ranges` is the window.
    """

    events: int
    objective: float
    point: dict[str, float]
    excess: NotRequired[float]
    ranges: NotRequired[dict[str, tuple[float, float]]]


@dataclass(frozen=True, eq=False)
class Outcome:
    """The best `point` (parameters,), the `estimate` round it, and whether it stopped before the budget's end."""

    point: np.ndarray
    estimate: Estimate
    history: list[Step]
    stopped_early: bool = False
