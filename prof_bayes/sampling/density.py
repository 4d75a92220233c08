"""What a sampler is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

UNIFORM_PRECISION = 12.0  # 1 / variance of a uniform distribution on (0, 1)


class Peak(Protocol):
    """A local maximum, and the covariance of a Gaussian like the posterior around it."""

    @property
    def u(self) -> np.ndarray: ...

    @property
    def covariance(self) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Density:
    """A posterior, likelihood × prior, in the unit cube.

    `log_likelihood` and `log_prior` take (points, dimension) and give (points,). The first is -inf outside the cube
    and wherever else the prior forbids; the second need not be normalised. `draw_prior(count, rng)` gives allowed
    points. `peaks` may be empty or incomplete: they speed the samplers up, and show them peaks too narrow to find.
    """

    dimension: int
    log_likelihood: Callable[[np.ndarray], np.ndarray]
    log_prior: Callable[[np.ndarray], np.ndarray]
    draw_prior: Callable[[int, np.random.Generator], np.ndarray]
    peaks: Sequence[Peak] = ()
