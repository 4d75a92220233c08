"""Polynomial coefficients as files hold them, and the largest polynomials that we take."""

from dataclasses import dataclass, field
from math import comb

import numpy as np

from prof_bayes.errors import FilePath, InputError
from prof_bayes.model.bins import Bins

MAX_PARAMETERS = 50
MAX_ORDER = 10
MAX_COEFFICIENTS = 12_000
MAX_TABLE = 100_000_000


@dataclass(frozen=True, eq=False)
class Coefficients:
    """One polynomial in u = (p - origin) / scale, or a ratio of two, in Professor's order of monomials."""

    origin: tuple[float, ...]
    scale: tuple[float, ...]
    numerator: np.ndarray
    denominator: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class SurrogateFile:
    """The content of an ipol file or of Apprentice's approximations. A bin's error may be None."""

    names: tuple[str, ...]
    low: np.ndarray
    high: np.ndarray
    bins: Bins
    values: list[Coefficients]
    errors: list[Coefficients | None]
    header: dict[str, str] = field(default_factory=dict)


def coefficient_count(
    dimension: int, order: int, path: FilePath | None = None, line: int | None = None, bins: int = 1
) -> int:
    """How many coefficients such a polynomial has. Refuses sizes beyond the limits."""
    if not 1 <= dimension <= MAX_PARAMETERS:
        raise InputError(f"{dimension} parameters: the limits are 1 and {MAX_PARAMETERS}", path, line)
    if not 0 <= order <= MAX_ORDER:
        raise InputError(f"order {order}: the limits are 0 and {MAX_ORDER}", path, line)
    count = comb(dimension + order, order)
    if count > MAX_COEFFICIENTS or count * bins > MAX_TABLE:
        raise InputError(
            f"order {order} in {dimension} parameters takes {count} coefficients a bin: "
            f"the limits are {MAX_COEFFICIENTS} a bin and {MAX_TABLE} in all",
            path,
            line,
        )
    return count
