"""What a tune is set beside: other points through its surrogate, and real runs."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from prof_bayes.errors import InputError
from prof_bayes.model.bins import Bins, abridge
from prof_bayes.model.goodness import Goodness
from prof_bayes.model.result import Result
from prof_bayes.stats.diagnostics import goodness
from prof_bayes.studies.real_runs import RealRuns

# Of a parameter's range: it allows for values that were rounded in a file.
_ROUNDING = 1e-3


@dataclass(frozen=True, eq=False)
class Rival:
    """`value`, `low` and `high` are (bins,), with the norms applied. The last two are a real run's error or envelope.

    `point` has the tune's parameters, and is None for an envelope or a run of other parameters.
    `beyond` lists those that lie outside the sampled box, and `unused` those that the tune does not have.
    """

    name: str
    is_run: bool
    bins: Bins
    value: np.ndarray
    goodness: Goodness | None
    point: dict[str, float] | None
    at_tune: bool
    low: np.ndarray | None = None
    high: np.ndarray | None = None
    beyond: tuple[str, ...] = ()
    unused: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        """Tells a run from the surrogate at the same point."""
        return f"{self.name} (real run)" if self.is_run else self.name


def _slack(result: Result) -> np.ndarray:
    return _ROUNDING * (result.problem.surrogate.high - result.problem.surrogate.low)


def _at_tune(point: Mapping[str, float], result: Result) -> bool:
    space = result.problem.space
    return bool((np.abs(space.vector(point) - space.vector(result.point)) <= _slack(result)).all())


def rival_at(name: str, given: Mapping[str, float], result: Result) -> Rival:
    """The result's surrogate at another point, judged as the tune itself is."""
    problem = result.problem
    surrogate, names = problem.surrogate, problem.space.names
    if missing := [key for key in names if key not in given]:
        raise InputError(f"{name} gives no value for {abridge(missing, 8)}, so it cannot be compared with the tune")
    point = {key: given[key] for key in names}
    vector = problem.space.vector(point)
    values = np.where(surrogate.finite(), surrogate.values(vector), np.nan)
    fitted = surrogate.bins.rows_of(problem.data.bins)
    judged = goodness(problem.data, values[fitted], problem.model.for_professor.errors(vector), problem.errors)
    values[fitted] *= problem.data.norm_factors(values[fitted])
    outside = (vector < surrogate.low - _slack(result)) | (vector > surrogate.high + _slack(result))
    return Rival(
        name,
        is_run=False,
        bins=surrogate.bins,
        value=values,
        goodness=judged,
        point=point,
        at_tune=_at_tune(point, result),
        beyond=tuple(key for key, out in zip(names, outside, strict=True) if out),
        unused=tuple(key for key in given if key not in names),
    )


def rival_of_runs(name: str, runs: RealRuns, result: Result) -> Rival:
    """Runs at one point get their MC error as a band, and runs at several their envelope."""
    point = None
    if runs.point is not None and set(result.point) <= set(runs.point):
        point = {key: runs.point[key] for key in result.point}
    return Rival(
        name,
        is_run=True,
        bins=runs.bins,
        value=runs.value,
        goodness=runs.goodness,
        point=point,
        at_tune=point is not None and _at_tune(point, result),
        low=runs.value - runs.error if runs.low is None else runs.low,
        high=runs.value + runs.error if runs.high is None else runs.high,
    )
