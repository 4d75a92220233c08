"""Run several methods on one Problem."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from prof_bayes.errors import FilePath, InputError, unknown_name
from prof_bayes.methods.professor import find_professor, run_professor
from prof_bayes.model.problem import Problem
from prof_bayes.model.result import Result
from prof_bayes.progress import log
from prof_bayes.studies.tune import tune

METHODS = ("professor", "minuit", "nested", "mcmc", "bayesopt")


def run_methods(
    problem: Problem,
    methods: Sequence[str],
    *,
    seed: int = 0,
    jobs: int = 1,
    professor: FilePath | None = None,
    professor_order: int | None = None,
    optimizer: Callable[[Problem], Result] | None = None,
) -> dict[str, Result]:
    """`professor` is the directory of its programs, if they are not on the PATH; `optimizer` runs `bayesopt`."""
    for method in set(methods) - set(METHODS):
        raise InputError(unknown_name("method", method, METHODS))
    if "bayesopt" in methods and optimizer is None:
        raise InputError("the method `bayesopt` needs a --generator")
    if "professor" in methods:
        find_professor(professor)
    results = {}
    for method in dict.fromkeys(methods):
        log.info("Tuning with %s", method)
        if method == "professor":
            result = run_professor(problem, professor, professor_order, jobs)
        elif method == "bayesopt" and optimizer is not None:
            result = optimizer(problem)
        else:
            result = tune(problem, "none" if method == "minuit" else method, seed=seed)
        results[method] = replace(result, seed=seed)
    return results
