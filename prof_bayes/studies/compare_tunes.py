"""The tunes in a comparison: where they come from, and how their inputs differ from the common problem."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from prof_bayes.errors import FilePath, InputError
from prof_bayes.formats.results import read_finished_tune
from prof_bayes.formats.text import Line
from prof_bayes.formats.weights import apply_weights, parse_rule
from prof_bayes.model.bins import abridge
from prof_bayes.model.problem import Problem
from prof_bayes.model.result import Result
from prof_bayes.model.space import ParameterSpace
from prof_bayes.studies.storage import load_result, result_directory


@dataclass(frozen=True, eq=False)
class Tune:
    """A point to judge. `result` is there if this package found it; `errors` are its author's."""

    point: dict[str, float]
    errors: dict[str, float] = field(default_factory=dict)
    result: Result | None = None
    weight_lines: tuple[Line, ...] = ()

    @classmethod
    def of(cls, result: Result) -> Self:
        return cls(result.point, result.widths, result)


def load_tune(path: FilePath) -> Tune:
    """One of our results, Professor's results.txt or its directory, Apprentice's minimum, a point, or a run."""
    if (result_directory(path) / "summary.json").is_file():
        return Tune.of(load_result(path))
    inside = [Path(path, name) for name in ("results.txt", "params.dat")]
    found = read_finished_tune(next((file for file in inside if file.is_file()), path))
    return Tune(found.point, found.errors, weight_lines=found.weight_lines)


def common_problem(problem: Problem | None, tunes: Mapping[str, Tune]) -> Problem:
    """`problem`, or else the first result's, cut down to the bins on which all the tunes can be judged."""
    results = {name: tune.result for name, tune in tunes.items() if tune.result is not None}
    given = problem is not None
    if problem is None and not results:
        raise InputError("nothing says what to judge these tunes on: give an ipol file or runs, and -d REF")
    problem = problem or next(iter(results.values())).problem
    for name, tune in tunes.items():
        if name not in results and set(tune.point) != set(problem.space.names):
            raise InputError(
                f"{name} gives {', '.join(tune.point)}, but the parameters are {', '.join(problem.space.names)}"
            )
    keep, bins = np.ones(len(problem.data), dtype=bool), problem.data.bins
    for result in results.values():
        if not given:
            keep &= result.problem.data.bins.rows_of(bins) >= 0
        elif set(result.point) != set(problem.space.names):
            keep &= result.problem.measured.bins.rows_of(bins) >= 0
    if not keep.any():
        raise InputError(f"{', '.join(results)} have no fitted bin in common")
    lost = {} if keep.all() else {"not in every tune": bins.names(~keep)}
    return replace(problem.keeping(keep), left_out=problem.left_out | lost)


def same_surrogate(one: Problem, other: Problem) -> bool:
    """Whether they predict the same for the first one's fitted bins."""
    rows = other.surrogate.bins.rows_of(one.data.bins)
    if one.space.names != other.space.names or (rows < 0).any():
        return False
    points = one.surrogate.low + np.random.default_rng(0).random((3, len(one.space.names))) * (
        one.surrogate.high - one.surrogate.low
    )
    ours, theirs = one.model.values(points), other.surrogate.values(points)[:, rows]
    return bool((np.abs(ours - theirs) <= 1e-6 * np.abs(ours).max(axis=0)).all())


def fixed_apart(own: ParameterSpace, common: ParameterSpace) -> dict[str, float]:
    """The parameters that `own` fixes where `common` leaves them free, or fixes them elsewhere."""
    if set(own.names) != set(common.names):
        return {}
    return {
        name: low
        for name, (low, high) in own.ranges.items()
        if low == high and not np.allclose(low, common.ranges[name], rtol=1e-5, atol=0)
    }


def space_differences(own: Problem, common: Problem) -> list[str]:
    ours, theirs = own.space, common.space
    if set(ours.names) != set(theirs.names):
        return [f"other parameters ({', '.join(ours.names)})"]
    found, moved = [], []
    for name, (low, high) in ours.ranges.items():
        if not np.allclose([low, high], theirs.ranges[name], rtol=1e-5, atol=0):
            if low == high:
                found.append(f"{name} fixed at {low:g}")
            elif name not in theirs.free_names:
                found.append(f"{name} free")
            else:
                moved.append(name)
    found += [f"other ranges of {abridge(moved, 6)}"] if moved else []
    found += ["other priors"] if ours.priors != theirs.priors else []
    constraints = [{constraint.expression for constraint in space.constraints} for space in (ours, theirs)]
    return found + (
        [f"constraints: {', '.join(sorted(constraints[0])) or 'none'}"] if constraints[0] != constraints[1] else []
    )


def differences(tune: Tune, common: Problem) -> list[str]:
    """What the tune was given that the common problem is not."""
    data, measured = common.data, common.measured
    if tune.result is None:
        if not tune.weight_lines:
            return ["its inputs are not known"]
        weight = apply_weights([parse_rule(line) for line in tune.weight_lines], measured.bins)[0]
        weight = np.where((measured.error > 0) | (measured.weight > 0), np.nan_to_num(weight).clip(0), 0)
        return ["its data and surrogate are not known", *_weight_differences(weight, common)]
    own = tune.result.problem
    rows = own.data.bins.rows_of(measured.bins)
    found = _weight_differences(np.where(rows >= 0, own.data.weight[rows], 0), common)
    if elsewhere := int((measured.bins.rows_of(own.data.bins) < 0).sum()):
        found.append(f"fitted {elsewhere} bins that the common problem lacks")
    shared = own.measured.bins.rows_of(data.bins)
    pairs = ((own.measured.value[shared], data.value), (own.measured.error[shared], data.error))
    changed = (shared >= 0) & ~np.logical_and(*(np.isclose(a, b, rtol=1e-5, atol=0) for a, b in pairs))
    found += [f"other data in {abridge(data.bins.names(changed), 2)}"] if changed.any() else []
    found += [] if same_surrogate(common, own) else ["its own surrogate"]
    settings = asdict(own.errors).items() - asdict(common.errors).items()
    return (
        found
        + [f"{key.replace('_', ' ')}: {value}" for key, value in sorted(settings)]
        + space_differences(own, common)
    )


def _weight_differences(weight: np.ndarray, common: Problem) -> list[str]:
    """`weight` is the tune's, for the common problem's measured bins."""
    ours = common.measured.weight
    held = common.held_out
    counts = {
        "fitted {} held-out bins, so its held-out score is no test": (weight > 0) & held,
        "fitted {} more bins": (weight > 0) & (ours == 0) & ~held,
        "did not fit {} of the bins": (weight == 0) & (ours > 0),
    }
    found = [text.format(rows.sum()) for text, rows in counts.items() if rows.any()]
    ratio = weight[weight * ours > 0] / ours[weight * ours > 0]
    return found + (["other weights"] if len(ratio) and not np.allclose(ratio, ratio[0]) else [])
