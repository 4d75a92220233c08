"""Tuning in stages: a result becomes the next tune's prior, and its other parameters are carried along."""

import os
from collections.abc import Collection
from dataclasses import replace
from itertools import product

import numpy as np

from prof_bayes.errors import FilePath, InputError
from prof_bayes.model.earlier import EarlierTune, constraints_within
from prof_bayes.model.notice import Notice
from prof_bayes.model.observations import Observations
from prof_bayes.model.result import Result
from prof_bayes.model.space import ParameterSpace
from prof_bayes.stats.uncut import uncut_density
from prof_bayes.studies.storage import load_result, result_directory

_MOST_SAMPLES = 20_000
_TAIL = 0.02
_LEAST_SAMPLES_EACH = 20  # effective ones, for each shared parameter


def is_result(path: FilePath) -> bool:
    """Whether what `--priors` names is meant as a result, and not as a priors file."""
    return os.path.isdir(result_directory(path))


def prior_files(path: FilePath | None) -> list[FilePath | None]:
    """The input file behind `--priors`, which the new result must not replace."""
    return [result_directory(path) / "summary.json" if path is not None and is_result(path) else path]


def load_earlier(path: FilePath, names: Collection[str]) -> EarlierTune:
    """The result at `path`, as the prior of a tune of the parameters `names`."""
    result = load_result(path)
    posterior = result.whole_posterior
    if posterior is None:
        raise InputError("has no posterior to take as a prior: tune it again with --sampler nested or mcmc", path)
    space, before = posterior.space, result.problem.space.earlier
    earlier = EarlierTune(
        names=space.names,
        low=space.low,
        high=space.high,
        logarithmic=np.array([name in space.priors and space.priors[name].logarithmic for name in space.names]),
        point=space.vector(result.point),
        samples=posterior.samples[:_MOST_SAMPLES],
        constraints=tuple(constraint.expression for constraint in space.constraints),
        histograms=tuple(sorted({*result.problem.data.bins.histograms, *(before.histograms if before else ())})),
        shared=tuple(name for name in space.names if name in names),
    )
    if not len(earlier.informed):
        return earlier
    if posterior.ess < _LEAST_SAMPLES_EACH * len(earlier.informed):
        raise InputError(f"has {posterior.ess:.0f} effective samples, too few for a prior: tune it with more", path)
    return _with_density(earlier, posterior.ess)


def _with_density(earlier: EarlierTune, ess: float) -> EarlierTune:
    columns = earlier.informed
    start = earlier.on_axes(earlier.low[columns], columns)
    width = earlier.on_axes(earlier.high[columns], columns) - start
    constraints = constraints_within(earlier.constraints, earlier.informed_names)

    def allowed(u: np.ndarray) -> np.ndarray:
        values = start + u * width
        values[:, earlier.logarithmic[columns]] = np.exp(values[:, earlier.logarithmic[columns]])
        return np.logical_and.reduce([constraint(values) for constraint in constraints])

    u = (earlier.on_axes(earlier.samples[:, columns], columns) - start) / width
    # The prior is the same whatever the next tune's seed.
    density = uncut_density(u, ess, allowed if constraints else None, np.random.default_rng(0))
    return replace(earlier, density=density.substituted(np.diag(1 / width), -start / width))


def stage_warnings(space: ParameterSpace, measured: Observations) -> list[Notice]:
    """Of data that both stages fit, and of a parameter that they may spell differently."""
    if (earlier := space.earlier) is None:
        return []
    warnings = []
    fitted = measured.bins.paths[measured.weight > 0].tolist()
    if len(earlier.informed) and (again := sorted(set(earlier.histograms).intersection(fitted))):
        warnings.append(Notice("posterior.counted_twice", *again))
    for carried, own in product(earlier.carried_names, space.names):
        if carried.lower() == own.lower() or carried.endswith(f":{own}") or own.endswith(f":{carried}"):
            warnings.append(Notice("posterior.similar_names", carried, own))
    return warnings


def _in_tail(earlier: EarlierTune, values: np.ndarray) -> bool:
    """Whether most of these samples (samples, informed) lie where the earlier posterior had hardly any."""
    if earlier.density is None:
        return False
    before, now = (
        earlier.density.log_density(earlier.on_axes(points[:_MOST_SAMPLES], earlier.informed))
        for points in (earlier.samples[:, earlier.informed], values)
    )
    return bool(np.median(now) < np.quantile(before, _TAIL))


def with_carried(result: Result) -> Result:
    """The result, with the parameters of an earlier stage that its own tune lacks."""
    space = result.problem.space
    if (earlier := space.earlier) is None:
        return result
    result = replace(result, point=space.whole_point(result.point))
    if result.posterior is None:
        return result
    informed = result.posterior.samples[:, [space.names.index(name) for name in earlier.informed_names]]
    if _in_tail(earlier, informed):
        result = replace(result, warnings=(*result.warnings, Notice("posterior.stages_disagree", share=_TAIL)))
    if not len(earlier.carried):
        return result
    return replace(result, carried_samples=earlier.carried_samples(informed, np.random.default_rng([result.seed, 2])))
