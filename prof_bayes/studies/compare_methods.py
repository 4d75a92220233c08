"""Run several methods on one Problem."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from prof_bayes.errors import InputError
from prof_bayes.methods.registry import METHODS, Live, SurrogateMethod
from prof_bayes.model.problem import OpenTarget, Problem
from prof_bayes.model.result import Result
from prof_bayes.model.spec import TuneSpec
from prof_bayes.progress import log
from prof_bayes.studies.inputs import load_space
from prof_bayes.studies.tune import run_method


def run_methods(
    problem: Problem,
    methods: Sequence[str],
    spec: TuneSpec | None = None,
    live: Live | None = None,
    ranges: Mapping[str, tuple[float, float]] | None = None,
) -> dict[str, Result]:
    """Each method's Result, with the options of `spec`. Methods that call a generator need `live`,
    and search `ranges` if those are given."""
    spec = spec or TuneSpec()
    targets: dict[str, OpenTarget] = {}
    for name in methods:
        method = METHODS[name]
        targets[name] = problem
        if isinstance(method, SurrogateMethod):
            method.check(spec)
        elif live is None:
            raise InputError(f"the method `{name}` needs a --generator")
        elif ranges is not None:
            own = problem.spec
            targets[name] = replace(problem, space=load_space(ranges, own.limits, own.priors, own.constraints))
    results = {}
    for name, target in targets.items():
        log.info("Tuning with %s", name)
        own_runs = live and replace(live, directory=Path(live.directory, f"{name}-runs"))
        results[name] = run_method(target, replace(spec, method=name), own_runs)
    return results
