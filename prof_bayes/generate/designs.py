"""Which points to run: grids, given points and one-parameter scans."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from scipy.stats import qmc

from prof_bayes.errors import InputError, unknown_name
from prof_bayes.formats.limits import Ranges
from prof_bayes.generate.store import Request
from prof_bayes.model.axis import Axis
from prof_bayes.model.constraints import Constraint

MAX_RUNS = 100_000
_MAX_CANDIDATES = 1 << 20
_LATIN_GROWTH = 1.1  # from one hypercube to the next, while the constraints leave too few points
_SCAN_TRIAL_POINTS = 1001


def unit_design(
    count: int,
    dimensions: int,
    allowed: Callable[[np.ndarray], np.ndarray],
    sampler: str,
    seed: int | Sequence[int],
) -> np.ndarray:
    """(count, dimensions): allowed points of the unit cube. A longer Sobol design starts with the shorter one.

    Under constraints a Latin design is the allowed part of the smallest hypercube tried that has enough.
    """
    size = count if sampler == "latin" else 1 << (count - 1).bit_length()
    while size <= _MAX_CANDIDATES:
        engine = qmc.LatinHypercube if sampler == "latin" else qmc.Sobol
        candidates = engine(dimensions, rng=np.random.default_rng(seed)).random(size)
        kept = candidates[allowed(candidates)]
        if len(kept) >= count:
            return kept[:count]
        size = int(size * _LATIN_GROWTH) + 1 if sampler == "latin" else size * 2
    raise InputError("the constraints leave too little of the ranges to place the runs in")


def _broken(point: Mapping[str, float], constraints: Sequence[str]) -> str | None:
    """The first constraint that the point breaks."""
    values = np.array(list(point.values()))
    return next((text for text in constraints if not Constraint(text, list(point))(values)), None)


def _refuse_too_many(count: int) -> None:
    if count > MAX_RUNS:
        raise InputError(f"{count} runs are more than the limit of {MAX_RUNS}")


def grid(
    axes: Mapping[str, Axis],
    count: int,
    events: int,
    *,
    sampler: str = "sobol",
    constraints: Sequence[str] = (),
    seed: int = 0,
) -> list[Request]:
    """`count` runs in each combination of the axes' patches, named as by `prof2-sample`: 0007, or 0007.01."""
    patch_count = math.prod(len(axis.edges) - 1 for axis in axes.values())
    _refuse_too_many(count * patch_count)
    rules = [Constraint(text, list(axes)) for text in constraints]
    requests = []
    for number, patch in enumerate(itertools.product(*(axis.patches() for axis in axes.values()))):
        ending = f".{number:02}" if patch_count > 1 else ""
        points = _points_in(patch, count, rules, sampler, [seed, number] if patch_count > 1 else seed)
        for index, row in enumerate(points):
            requests.append(Request(f"{index:04}{ending}", dict(zip(axes, row, strict=True)), events))
    return requests


def _points_in(
    patch: Sequence[Axis], count: int, rules: Sequence[Constraint], sampler: str, seed: int | Sequence[int]
) -> np.ndarray:
    """(count, parameters): points that obey the rules. Fixed parameters take no dimension of the design."""
    free = [column for column, axis in enumerate(patch) if axis.span[0] < axis.span[1]]

    def from_unit(units: np.ndarray) -> np.ndarray:
        points = np.tile([axis.span[0] for axis in patch], (len(units), 1))
        for column, unit in zip(free, units.T, strict=True):
            points[:, column] = patch[column].from_unit(unit)
        return points

    def allowed(units: np.ndarray) -> np.ndarray:
        points = from_unit(units)
        return np.all([np.ones(len(units), bool), *(rule(points) for rule in rules)], axis=0)

    return from_unit(unit_design(count, len(free), allowed, sampler, seed))


def at_points(
    points: Mapping[str, Mapping[str, float]], replicas: int, events: int, *, constraints: Sequence[str] = ()
) -> list[Request]:
    """Each named point, `replicas` times."""
    _refuse_too_many(len(points) * replicas)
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
    _refuse_too_many(len(names) * steps)
    requests = []
    for name in names:
        if name not in ranges:
            raise InputError(unknown_name("parameter", name, ranges))
        line = np.tile([centre[other] for other in ranges], (_SCAN_TRIAL_POINTS, 1))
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
