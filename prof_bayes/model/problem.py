"""What every method is given."""

from dataclasses import KW_ONLY, dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np

from prof_bayes.errors import InputError
from prof_bayes.model.bins import Bins, abridge
from prof_bayes.model.notice import Notice
from prof_bayes.model.observations import Observations
from prof_bayes.model.runs import Runs
from prof_bayes.model.space import ParameterSpace
from prof_bayes.model.spec import ErrorModel, TargetSpec
from prof_bayes.model.surrogate import Surrogate

HELD_OUT = "held out"  # a key of `left_out`


@dataclass(frozen=True, eq=False)
class Target:
    """What to fit. `measured` has every bin with data, and `data` those of positive weight.

    `sources` records the input files by role, and `weight_lines` the weights file's lines.
    """

    space: ParameterSpace
    measured: Observations
    _: KW_ONLY
    errors: ErrorModel = ErrorModel()
    left_out: dict[str, list[str]] = field(default_factory=dict)
    warnings: tuple[Notice, ...] = ()
    sources: dict[str, list[str]] = field(default_factory=dict)
    weight_lines: tuple[str, ...] = ()
    spec: TargetSpec = TargetSpec()

    def __post_init__(self) -> None:
        if not (self.measured.weight > 0).any():
            causes = [f"{reason}: {abridge(names, 2)}" for reason, names in self.left_out.items()]
            raise InputError(f"no bin is left to fit ({'; '.join([*self.warnings[:1], *causes])})")

    @cached_property
    def data(self) -> Observations:
        return self.measured.select(self.measured.weight > 0)

    @property
    def held_out(self) -> np.ndarray:
        """A mask of the measured bins that are kept for testing."""
        return np.isin(self.measured.bins.paths, self.left_out.get(HELD_OUT, []))

    def _within(self, predicted: Bins, exact: np.ndarray) -> dict[str, Any]:
        """The fields, on the bins that have a prediction and an error. `exact` masks those without MC error."""
        rows = predicted.rows_of(self.measured.bins)
        errorless = exact[rows] & (self.measured.error == 0) & (self.measured.value * self.errors.theory_error == 0)
        kept = (rows >= 0) & ~errorless
        lost = self.measured.bins.names(~kept & (self.measured.weight > 0))
        own = {entry.name: getattr(self, entry.name) for entry in fields(Target)}
        listed = {"no prediction, or no error, in the generator's runs": lost} if lost else {}
        return own | {"measured": self.measured.select(kept), "left_out": self.left_out | listed}

    def for_runs(self, runs: Runs) -> Target:
        """On the bins that these runs can be judged on."""
        runs = runs.select_bins(np.isfinite(runs.values).any(axis=0))
        return Target(**self._within(runs.bins, (runs.errors == 0).any(axis=0)))

    def for_surrogate(self, surrogate: Surrogate) -> Problem:
        """On the bins that this surrogate predicts."""
        known = surrogate.select(surrogate.finite())
        exact = known.for_professor.errors((known.low + known.high) / 2) == 0
        return Problem(**self._within(known.bins, exact), surrogate=surrogate)


class OpenTarget(Protocol):
    """A Target, or the files for one: only its runs tell which bins a live generator has."""

    @property
    def space(self) -> ParameterSpace: ...
    def for_runs(self, runs: Runs) -> Target: ...
    def for_surrogate(self, surrogate: Surrogate) -> Problem: ...


@dataclass(frozen=True, eq=False)
class Problem(Target):
    """A Target with a surrogate, which may predict more bins than are measured."""

    surrogate: Surrogate

    @cached_property
    def model(self) -> Surrogate:
        """The surrogate of the fitted bins."""
        return self.surrogate.select(self.surrogate.bins.rows_of(self.data.bins))

    @property
    def input_files(self) -> list[str]:
        return [file for files in self.sources.values() for file in files]

    def values(self, points: np.ndarray) -> np.ndarray:
        """Predictions for the fitted bins, normalised where the weights ask: (..., parameters) -> (..., bins)."""
        values = self.model.values(points)
        return values * self.data.norm_factors(values) if self.data.normalised else values

    def mc_errors(self, points: np.ndarray) -> np.ndarray:
        """The MC errors of Professor's goodness of fit and of the stated likelihood: (..., bins)."""
        factors = self.data.norm_factors(self.model.values(points)) if self.data.normalised else 1.0
        return self.model.for_professor.errors(points) * np.abs(factors)

    @cached_property
    def for_professor(self) -> Problem:
        """With the polynomial that Professor would be given."""
        plain = self.surrogate.for_professor
        return self if plain is self.surrogate else replace(self, surrogate=plain)

    def with_model(self, model: Surrogate) -> Problem:
        """With another surrogate of exactly the fitted bins."""
        other = replace(self, surrogate=model)
        vars(other).update(data=self.data, model=model)
        return other

    def drawable(self, bins: Bins) -> Bins:
        """With edges for those that have none: the reference's, or else 1, 2, 3, ... as for a discrete axis."""
        bins = bins.with_cells_of(self.measured.bins)
        if not np.isnan(bins.xmin).any():
            return bins
        rows, known = self.measured.bins.rows_of(bins), self.measured.bins
        edges = [
            np.where(rows >= 0, theirs[rows], own) for own, theirs in ((bins.xmin, known.xmin), (bins.xmax, known.xmax))
        ]
        xmin, xmax = (np.where(np.isnan(edge), bins.numbers + 1, edge) for edge in edges)
        return replace(bins, xmin=xmin, xmax=xmax)

    def keeping(self, rows: np.ndarray) -> Self:
        """The same problem with only these of `data`'s bins fitted."""
        weight = np.zeros(len(self.measured))
        fitted = np.flatnonzero(self.measured.weight > 0)[rows]
        weight[fitted] = self.measured.weight[fitted]
        return replace(self, measured=replace(self.measured, weight=weight))
