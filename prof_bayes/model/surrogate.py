"""What every stand-in for a generator offers, whatever its kind."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from prof_bayes.model.bins import Bins
from prof_bayes.model.fit_error import FitError
from prof_bayes.model.spec import SurrogateSpec
from prof_bayes.model.validation import Validation

ArrayFunction = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Surrogate(ABC):
    """Each bin's value and MC error at any point. A kind is a frozen dataclass that fills in the abstract methods.

    `names` are the parameters', `events` is what the runs cost, and `sources` are the input files by role.
    """

    kind: ClassVar[str]

    names: tuple[str, ...]
    bins: Bins
    _: KW_ONLY
    events: int | None = None
    validation: Validation | None = None
    left_out: dict[str, list[str]] = field(default_factory=dict)
    sources: dict[str, list[str]] = field(default_factory=dict)
    spec: SurrogateSpec = SurrogateSpec()

    @property
    @abstractmethod
    def box(self) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and highest value (parameters,) that was sampled."""

    @abstractmethod
    def values(self, points: np.ndarray) -> np.ndarray:
        """(..., parameters) -> (..., bins)."""

    @abstractmethod
    def errors(self, points: np.ndarray) -> np.ndarray:
        """The errors that the surrogate states for its values: (..., parameters) -> (..., bins)."""

    @abstractmethod
    def select(self, rows: np.ndarray | slice) -> Self:
        """The surrogate of some of the bins."""

    @abstractmethod
    def arrays(self) -> dict[str, Any]:
        """What to store besides the fields of this class. The kind's `load` gets it back."""

    @property
    def low(self) -> np.ndarray:
        return self.box[0]

    @property
    def high(self) -> np.ndarray:
        return self.box[1]

    @property
    def constant_errors(self) -> bool:
        """Whether `errors` is known to be the same everywhere, which makes Minuit faster."""
        return False

    def finite(self) -> np.ndarray:
        """A mask (bins,) of those that have a prediction."""
        centre = (self.low + self.high) / 2
        return np.isfinite(self.values(centre) + self.errors(centre))

    @property
    def for_professor(self) -> Surrogate:
        """The values and the MC errors that Professor's goodness of fit is given."""
        return self

    def fit_error(self, point: np.ndarray) -> FitError | None:
        """The error of the values near a point, if it is known."""
        return None

    def straightened(self, point: np.ndarray, stretch: np.ndarray) -> Surrogate:
        """With each bin whose logarithm was fitted replaced by f₀ + `stretch` × f₀ ln(f/f₀), f₀ being at `point`."""
        return self

    def compressed(self, data: np.ndarray, whiten: ArrayFunction) -> tuple[ArrayFunction, int] | None:
        """A cheaper function of points with the sum of squares of whiten(values - data), and its output's length."""
        return None
