"""One parameter's prior."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Prior:
    """`numbers` are a normal prior's mean and sigma, or another's optional range.

    The kinds `earlier` and `log-earlier` say that an earlier tune's posterior is the prior, jointly with others.
    """

    kind: str = "uniform"
    numbers: tuple[float, ...] = ()

    @property
    def logarithmic(self) -> bool:
        """Whether methods work in the parameter's logarithm."""
        return self.kind in ("log-uniform", "log-earlier")

    @property
    def is_earlier(self) -> bool:
        return self.kind in ("earlier", "log-earlier")
