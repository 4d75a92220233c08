"""Which points to run: grids, given points and one-parameter scans."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from scipy.stats import qmc

from prof_bayes.errors import InputError, unknown_name
from prof_bayes.formats.limits import Ranges
from prof_bayes.generate.store import Request
from prof_bayes.model.constraints import Constraint
from prof_bayes.model.space import ParameterSpace

MAX_RUNS = 100_000
_MAX_CANDIDATES = 1 << 20


def unit_design(
    count: int,
    dimensions: int,
    allowed: Callable[[np.ndarray], np.ndarray],
    sampler: str,
    seed: int | Sequence[int],
) -> np.ndarray:
    """`count` allowed points of the unit cube. A longer Sobol design starts with the shorter one.

    Under constraints a Latin design is the allowed part of the smallest hypercube tried that has enough.
    """
    size = count if sampler == "latin" else 1 << (count - 1).bit_length()
    while size <= _MAX_CANDIDATES:
        engine = qmc.LatinHypercube if sampler == "latin" else qmc.Sobol
        candidates = engine(dimensions, rng=np.random.default_rng(seed)).random(size)
        kept = candidates[allowed(candidates)]
        if len(kept) >= count:
            return kept[:count]
        size = int(size * 1.1) + 1 if sampler == "latin" else size * 2
    raise InputError("the constraints leave too little of the ranges to place the runs in")


def _broken(point: Mapping[str, float], constraints: Sequence[str]) -> str | None:
    values = np.array(list(point.values()))
    return next((text for text in constraints if not Constraint(text, list(point))(values)), None)


def _limited(count: int) -> int:
    if count > MAX_RUNS:
        raise InputError(f"{count} runs are more than the limit of {MAX_RUNS}")
    return count


def grid(
    ranges: Ranges,
    count: int,
    events: int,
    *,
    sampler: str = "sobol",
    constraints: Sequence[str] = (),
    seed: int = 0,
) -> list[Request]:
    space = ParameterSpace.build(ranges, constraints=constraints)
    units = unit_design(_limited(count), space.dimension, lambda u: space.allowed(space.from_unit(u)), sampler, seed)
    chosen = space.from_unit(units)
    return [Request(f"{index:04}", dict(zip(ranges, row, strict=True)), events) for index, row in enumerate(chosen)]


def at_points(
    points: Mapping[str, Mapping[str, float]], replicas: int, events: int, *, constraints: Sequence[str] = ()
) -> list[Request]:
    """Each named point, `replicas` times."""
    _limited(len(points) * replicas)
    for name, point in points.items():
        if broken := _broken(point, constraints):
            raise InputError(f"the point {name} breaks the constraint {broken}")
    return [
        Request(f"{name}-r{index}", point, events, {"replica": index})
        for index in range(replicas)
        for name, point in points.items()
    ]


def scans(
    ranges: Ranges,
    centre: Mapping[str, float],
    names: Sequence[str],
    steps: int,
    events: int,
    *,
    constraints: Sequence[str] = (),
) -> list[Request]:
    """Each named parameter in equal steps over the allowed part of its range, the others at `centre`."""
    _limited(len(names) * steps)
    requests = []
    for name in names:
        if name not in ranges:
            raise InputError(unknown_name("parameter", name, ranges))
        line = np.tile([centre[other] for other in ranges], (1001, 1))
        column = list(ranges).index(name)
        line[:, column] = np.linspace(*ranges[name], len(line))
        for text in constraints:
            line = line[Constraint(text, list(ranges))(line)]
        if len(np.unique(line[:, column])) < 2:
            raise InputError(f"{name} cannot be scanned: it is fixed, by its range or by the constraints")
        for step, value in enumerate(np.linspace(line[0, column], line[-1, column], steps)):
            point = {other: value if other == name else centre[other] for other in ranges}
            if broken := _broken(point, constraints):
                raise InputError(f"the scan of {name} crosses a gap left by the constraint {broken}")
            requests.append(Request(f"scan{column}-{step:02}", point, events, {"scan": name}))
    return requests
