"""What every stand-in for a generator offers, whatever its kind."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from prof_bayes.model.bins import Bins
from prof_bayes.model.spec import SurrogateSpec

ArrayFunction = Callable[[np.ndarray], np.ndarray]


class Noise(Protocol):
    """The noise of the runs behind a surrogate. surrogate/noise.py explains the members."""

    @property
    def residuals(self) -> np.ndarray: ...
    @property
    def leverage(self) -> ArrayFunction: ...
    @property
    def pulls(self) -> bool: ...
    @property
    def source(self) -> str: ...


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
    validation: dict[str, Any] | None = None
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
        """The MC errors: (..., parameters) -> (..., bins)."""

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

    def noise_at(self, point: np.ndarray) -> Noise | None:
        """The runs' noise near a point, if it is known."""
        return None

    def compressed(self, data: np.ndarray, whiten: ArrayFunction) -> tuple[ArrayFunction, int] | None:
        """A cheaper function of points with the sum of squares of whiten(values - data), and its output's length."""
        return None
