"""The tuning methods, by the name that `--methods` and results use."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from prof_bayes.errors import FilePath
from prof_bayes.model.generator import Generator
from prof_bayes.model.problem import OpenTarget, Problem
from prof_bayes.model.registry import Registry
from prof_bayes.model.result import Result
from prof_bayes.model.spec import TuneSpec

if TYPE_CHECKING:
    from prof_bayes.generate.executors import Workers


@dataclass(frozen=True)
class Live:
    """A generator to call, the directory that keeps its runs, and the workers that make them."""

    generator: Generator
    directory: FilePath
    workers: Workers


@dataclass(frozen=True)
class SurrogateMethod:
    """From a Problem to a Result. `check` raises, before any method starts, if this one could not run.

    `own_view` says that the result's Problem is only the method's own view of the given one, and no other model.
    """

    run: Callable[[Problem, TuneSpec], Result]
    check: Callable[[TuneSpec], object] = lambda spec: None
    own_view: bool = False


@dataclass(frozen=True)
class LiveMethod:
    """From a Target and a generator to a Result, whose Problem has a surrogate of the method's own runs."""

    run: Callable[[OpenTarget, Live, TuneSpec], Result]


METHODS: Registry[SurrogateMethod | LiveMethod] = Registry(
    "method",
    {
        "professor": "prof_bayes.methods.professor:METHOD",
        "minuit": "prof_bayes.methods.minuit:METHOD",
        "nested": "prof_bayes.methods.nested:METHOD",
        "mcmc": "prof_bayes.methods.mcmc:METHOD",
        "bayesopt": "prof_bayes.methods.search.method:METHOD",
    },
)
