"""The tunes in a comparison: where they come from, and how their inputs differ from the common problem."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from prof_bayes.errors import FilePath, InputError
from prof_bayes.formats.results import read_finished_tune
from prof_bayes.formats.text import Line
from prof_bayes.formats.weights import apply_weights, parse_rule
from prof_bayes.generate.registry import Recipe, stored_recipe
from prof_bayes.model.notice import Notice
from prof_bayes.model.problem import Problem
from prof_bayes.model.result import Result
from prof_bayes.model.space import ParameterSpace
from prof_bayes.studies.recipes import recipe_beside, recipe_of_result
from prof_bayes.studies.storage import load_result, result_directory


@dataclass(frozen=True, eq=False)
class Tune:
    """A point to judge, with its author's `errors` and its generator's `recipe`. `result` is there if it is ours."""

    point: dict[str, float]
    errors: dict[str, float] = field(default_factory=dict)
    result: Result | None = None
    weight_lines: tuple[Line, ...] = ()
    recipe: Recipe | None = None

    @classmethod
    def of(cls, result: Result) -> Self:
        return cls(result.point, result.widths, result, recipe=recipe_of_result(result))

    def covers(self, names: Iterable[str]) -> bool:
        """Whether it gives all these parameters. It may give more, such as those carried from an earlier stage."""
        return set(names) <= set(self.point)


def load_tune(path: FilePath) -> Tune:
    """One of our results, Professor's results.txt or its directory, Apprentice's minimum, a point, or a run."""
    if (result_directory(path) / "summary.json").is_file():
        return Tune.of(load_result(path))
    inside = [Path(path, name) for name in ("results.txt", "params.dat")]
    found = read_finished_tune(next((file for file in inside if file.is_file()), path))
    return Tune(found.point, found.errors, weight_lines=found.weight_lines, recipe=recipe_beside(path, found.point))


def with_generator_of(tune: Tune, path: FilePath) -> Tune:
    """The tune, to be run with the generator of a result or of a directory of runs."""
    recipe = stored_recipe(path) or recipe_of_result(load_result(path))
    if recipe is None:
        raise InputError("does not record its generator", path)
    if not tune.covers(recipe.names):
        raise InputError(f"has the parameters {', '.join(recipe.names)}, not {', '.join(tune.point)}", path)
    return replace(tune, recipe=recipe)


def model_of(tune: Tune, tunes: Mapping[str, Tune], common: Problem) -> Problem | None:
    """The problem with most of a tune's parameters and no other: the common one, or else its own or another's."""
    problems = [common, *(other.result.problem for other in (tune, *tunes.values()) if other.result)]
    tuned = set(tune.result.problem.space.names if tune.result else tune.point)
    covered = [problem for problem in problems if tuned.issuperset(problem.space.names)]
    return max(covered, key=lambda problem: len(problem.space.names), default=None)


def common_problem(problem: Problem | None, tunes: Mapping[str, Tune]) -> Problem:
    """`problem`, or else the first result's, cut down to the bins on which all the tunes can be judged."""
    results = {name: tune.result for name, tune in tunes.items() if tune.result is not None}
    given = problem is not None
    if problem is None and not results:
        raise InputError("nothing says what to judge these tunes on: give an ipol file or runs, and -d REF")
    problem = problem or next(iter(results.values())).problem
    for name, tune in tunes.items():
        runnable = any(other.recipe and tune.covers(other.recipe.names) for other in tunes.values())
        if not runnable and model_of(tune, tunes, problem) is None:
            raise InputError(
                f"{name} gives {', '.join(tune.point)}, but the parameters are {', '.join(problem.space.names)}"
            )
    keep, bins = np.ones(len(problem.data), dtype=bool), problem.data.bins
    for result in results.values():
        if not given:
            keep &= result.problem.data.bins.rows_of(bins) >= 0
        elif set(result.problem.space.names) != set(problem.space.names):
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


def space_differences(own: Problem, common: Problem) -> list[Notice]:
    """How the parameters, ranges, priors and constraints of `own` differ."""
    ours, theirs = own.space, common.space
    if set(ours.names) != set(theirs.names):
        return [Notice("difference.other_parameters", *ours.names)]
    found = []
    moved = []
    for name, (low, high) in ours.ranges.items():
        if not np.allclose([low, high], theirs.ranges[name], rtol=1e-5, atol=0):
            if low == high:
                found.append(Notice("difference.fixed", name, value=low))
            elif name not in theirs.free_names:
                found.append(Notice("difference.free", name))
            else:
                moved.append(name)
    if moved:
        found.append(Notice("difference.other_ranges", *moved))
    if ours.priors != theirs.priors:
        found.append(Notice("difference.other_priors"))
    constraints = {constraint.expression for constraint in ours.constraints}
    if constraints != {constraint.expression for constraint in theirs.constraints}:
        found.append(Notice("difference.other_constraints", *sorted(constraints)))
    return found


def differences(tune: Tune, common: Problem) -> list[Notice]:
    """What the tune was given that the common problem is not."""
    data, measured = common.data, common.measured
    if tune.result is None:
        if not tune.weight_lines:
            return [Notice("difference.unknown_inputs")]
        weight = apply_weights([parse_rule(line) for line in tune.weight_lines], measured.bins)[0]
        weight = np.where((measured.error > 0) | (measured.weight > 0), np.nan_to_num(weight).clip(0), 0)
        return [Notice("difference.unknown_data"), *_weight_differences(weight, common)]
    own = tune.result.problem
    rows = own.data.bins.rows_of(measured.bins)
    found = _weight_differences(np.where(rows >= 0, own.data.weight[rows], 0), common)
    if elsewhere := int((measured.bins.rows_of(own.data.bins) < 0).sum()):
        found.append(Notice("difference.fitted_elsewhere", bins=elsewhere))
    shared = own.measured.bins.rows_of(data.bins)
    pairs = ((own.measured.value[shared], data.value), (own.measured.error[shared], data.error))
    changed = (shared >= 0) & ~np.logical_and(*(np.isclose(a, b, rtol=1e-5, atol=0) for a, b in pairs))
    if changed.any():
        found.append(Notice("difference.other_data", *data.bins.names(changed)))
    if not same_surrogate(common, own):
        found.append(Notice("difference.own_surrogate"))
    settings = asdict(own.errors).items() - asdict(common.errors).items()
    found += [Notice("difference.error_setting", key, value) for key, value in sorted(settings)]
    return found + space_differences(own, common)


def _weight_differences(weight: np.ndarray, common: Problem) -> list[Notice]:
    """`weight` is the tune's, for the common problem's measured bins."""
    ours = common.measured.weight
    held = common.held_out
    counts = {
        "difference.fitted_held_out": (weight > 0) & held,
        "difference.fitted_more": (weight > 0) & (ours == 0) & ~held,
        "difference.fitted_fewer": (weight == 0) & (ours > 0),
    }
    found = [Notice(kind, bins=int(rows.sum())) for kind, rows in counts.items() if rows.any()]
    ratio = weight[weight * ours > 0] / ours[weight * ours > 0]
    if len(ratio) and not np.allclose(ratio, ratio[0]):
        found.append(Notice("difference.other_weights"))
    return found
