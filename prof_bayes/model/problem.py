"""What every method is given."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from prof_bayes.errors import InputError
from prof_bayes.model.bins import Bins, abridge
from prof_bayes.model.notice import Notice
from prof_bayes.model.observations import Observations
from prof_bayes.model.space import ParameterSpace
from prof_bayes.surrogate.surrogate import Surrogate


@dataclass(frozen=True)
class ErrorModel:
    """How residuals become a likelihood. `theory_error` is in percent of the data."""

    calibrated: bool = True
    theory_error: float = 0.0
    data_errors_only: bool = False
    correlation: float | Literal["published"] = 0.0
    weight_power: int = 2
    group_by: str = "histogram"

    def __post_init__(self) -> None:
        if not 0 <= self.theory_error <= 100:
            raise InputError(f"the theory error is a percentage from 0 to 100, not {self.theory_error}")
        if self.correlation != "published" and (isinstance(self.correlation, str) or not 0 <= self.correlation <= 1):
            raise InputError(f"the correlation is `published` or a number from 0 to 1, not {self.correlation}")
        if self.weight_power not in (1, 2) or self.group_by not in ("histogram", "analysis"):
            raise InputError("the weight power is 1 or 2, and groups are by histogram or by analysis")


@dataclass(frozen=True, eq=False)
class Problem:
    """`surrogate` predicts every bin that it knows, `measured` has those with data, `data` those to fit.

    `sources` records the input files by role, and `weight_lines` the weights file's lines.
    """

    space: ParameterSpace
    measured: Observations
    surrogate: Surrogate
    errors: ErrorModel = ErrorModel()
    left_out: dict[str, list[str]] = field(default_factory=dict)
    warnings: tuple[Notice, ...] = ()
    sources: dict[str, list[str]] = field(default_factory=dict)
    weight_lines: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not (self.measured.weight > 0).any():
            causes = [f"{reason}: {abridge(names, 2)}" for reason, names in self.left_out.items()]
            raise InputError(f"no bin is left to fit ({'; '.join([*self.warnings[:1], *causes])})")

    @cached_property
    def data(self) -> Observations:
        return self.measured.select(self.measured.weight > 0)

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
        factors = self.data.norm_factors(self.model.values(points)) if self.data.normalised else 1.0
        return self.model.errors(points) * np.abs(factors)

    def drawable(self, bins: Bins) -> Bins:
        """With edges for those that have none: the reference's, or else 1, 2, 3, ... as for a discrete axis."""
        if not np.isnan(bins.xmin).any():
            return bins
        rows, known = self.measured.bins.rows_of(bins), self.measured.bins
        edges = [
            np.where(rows >= 0, theirs[rows], own) for own, theirs in ((bins.xmin, known.xmin), (bins.xmax, known.xmax))
        ]
        return Bins(bins.paths, bins.numbers, *(np.where(np.isnan(edge), bins.numbers + 1, edge) for edge in edges))

    def keeping(self, rows: np.ndarray) -> Self:
        """The same problem with only these of `data`'s bins fitted."""
        weight = np.zeros(len(self.measured))
        fitted = np.flatnonzero(self.measured.weight > 0)[rows]
        weight[fitted] = self.measured.weight[fitted]
        return replace(self, measured=replace(self.measured, weight=weight))
