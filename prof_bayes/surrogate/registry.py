"""The kinds of surrogate, by the name that `--surrogate` and stored results use."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from prof_bayes.model.arrays import Arrays
from prof_bayes.model.bins import Bins
from prof_bayes.model.registry import Registry
from prof_bayes.model.runs import Runs
from prof_bayes.model.spec import FitOptions, SurrogateSpec
from prof_bayes.model.surrogate import Surrogate


@dataclass(frozen=True)
class SurrogateKind:
    """`fit(runs, options, seed)` makes one, and `load(names, bins, arrays)` undoes its `arrays()`."""

    fit: Callable[[Runs, FitOptions, int], Surrogate]
    load: Callable[[tuple[str, ...], Bins, Arrays], Surrogate]


SURROGATES: Registry[SurrogateKind] = Registry(
    "surrogate",
    {
        "bayesian": "prof_bayes.surrogate.bayesian.kind:BAYESIAN",
        "bayesian-with-constants": "prof_bayes.surrogate.with_constants:WITH_CONSTANTS",
        "polynomial": "prof_bayes.surrogate.fitting:POLYNOMIAL",
    },
)


def fit_runs(runs: Runs, options: FitOptions, seed: int = 0) -> Surrogate:
    """A surrogate of the kind that `options` name. It lists what the runs left out."""
    kind = options.kind or ("polynomial" if options.fit == "least-squares" else "bayesian")
    surrogate = SURROGATES[kind].fit(runs, options, seed)
    return replace(surrogate, left_out=runs.left_out | surrogate.left_out, spec=SurrogateSpec(fit=options))
