"""One measured or generated histogram."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Histogram:
    """Errors are sizes. `systematics` (bins, sources) holds signed shifts; None if only totals are known."""

    xmin: np.ndarray
    xmax: np.ndarray
    value: np.ndarray
    error_down: np.ndarray
    error_up: np.ndarray
    systematics: np.ndarray | None = None

    @property
    def error(self) -> np.ndarray:
        return (self.error_down + self.error_up) / 2

    @property
    def filled(self) -> bool:
        """False if every bin is zero or NaN, as Rivet leaves a histogram that it books for another energy."""
        return bool((np.abs(self.value) > 0).any())
