"""One parameter's prior."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Prior:
    """`numbers` are a normal prior's mean and sigma, or another's optional range."""

    kind: str = "uniform"
    numbers: tuple[float, ...] = ()
