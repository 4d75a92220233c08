"""How a grid samples one parameter: between which edges, and how densely."""

from dataclasses import dataclass

import numpy as np

from prof_bayes.errors import InputError
from prof_bayes.model.expression import Expression

_TRIAL_POINTS = 1001
_BISECTIONS = 120  # enough for full precision on a range that spans 20 decades


@dataclass(frozen=True)
class Axis:
    """`edges` rise from the lowest value to the highest; those between divide the range into patches.

    With a `bias` f(x), points are uniform in f(x) and not in x: their density is proportional to |f′(x)|.
    """

    edges: tuple[float, ...]
    bias: str | None = None

    def __post_init__(self) -> None:
        if self.bias is None:
            return
        try:
            values = Expression(self.bias, ["x"])(np.linspace(*self.span, _TRIAL_POINTS)[:, None])
        except InputError as error:
            raise InputError(f"the bias function {self.bias!r}: {error}") from None
        if not np.isfinite(values).all():
            raise InputError(f"the bias function {self.bias} is not finite over the whole range")
        steps = np.diff(values)
        if not steps.any() or (steps.min() < 0 < steps.max()):
            raise InputError(f"the bias function {self.bias} must only rise, or only fall, over the range")

    @property
    def span(self) -> tuple[float, float]:
        """The lowest and the highest value, which are equal for a fixed parameter."""
        return self.edges[0], self.edges[-1]

    def patches(self) -> list[Axis]:
        """The stretches between neighbouring edges."""
        return [Axis(pair, self.bias) for pair in zip(self.edges[:-1], self.edges[1:], strict=True)]

    def from_unit(self, u: np.ndarray) -> np.ndarray:
        """(points,): the x at which f(x) = f(low) + u (f(high) − f(low)), found by bisection."""
        low, high = self.span
        if self.bias is None:
            return low + u * (high - low)
        bias = Expression(self.bias, ["x"])
        at_low, at_high = bias(np.array([[low], [high]]))
        below = np.full(len(u), low)
        above = np.full(len(u), high)
        for _ in range(_BISECTIONS):
            middle = (below + above) / 2
            too_low = (bias(middle[:, None]) - at_low) / (at_high - at_low) < u
            below = np.where(too_low, middle, below)
            above = np.where(too_low, above, middle)
        return above
