"""problem.npz: a whole Problem, so that a result needs none of its input files."""

from dataclasses import asdict
from pathlib import Path

from prof_bayes.model.arrays import Arrays, flatten, members
from prof_bayes.model.bins import Bins
from prof_bayes.model.constraints import Constraint
from prof_bayes.model.earlier import EarlierTune
from prof_bayes.model.gaussians import GaussianSum
from prof_bayes.model.notice import notices_from_json, notices_json
from prof_bayes.model.observations import Observations
from prof_bayes.model.prior import Prior
from prof_bayes.model.problem import Problem
from prof_bayes.model.space import ParameterSpace
from prof_bayes.model.spec import ErrorModel
from prof_bayes.storage.archive import archive_bytes, open_archive
from prof_bayes.storage.surrogates import surrogate_arrays, surrogate_from_arrays

_EARLIER_TEXTS = ("names", "constraints", "histograms", "shared")


def _earlier_arrays(earlier: EarlierTune | None) -> Arrays:
    if earlier is None:
        return {}
    density = {} if earlier.density is None else flatten(earlier.density, "earlier.density")
    return flatten(earlier, "earlier") | {"earlier.density": None} | density


def _earlier_from(arrays: Arrays) -> EarlierTune | None:
    if not (found := members(arrays, "earlier")):
        return None
    found |= {key: tuple(found[key].tolist()) for key in _EARLIER_TEXTS}
    density = members(arrays, "earlier.density")
    return EarlierTune(**found, density=GaussianSum(**density) if density else None)


def problem_bytes(problem: Problem) -> bytes:
    space = problem.space
    surrogate, arrays = surrogate_arrays(problem.surrogate)
    record = {
        "surrogate": surrogate,
        "priors": {name: asdict(prior) for name, prior in space.priors.items()},
        "constraints": [constraint.expression for constraint in space.constraints],
        "limited": space.limited,
        "errors": asdict(problem.errors),
        **{key: getattr(problem, key) for key in ("left_out", "sources", "weight_lines")},
        **notices_json(problem.warnings),
    }
    measured = flatten(problem.measured, "measured") | flatten(problem.measured.bins, "measured.bins")
    arrays |= _earlier_arrays(space.earlier)
    return archive_bytes(record, arrays | measured | {"measured.bins": None, "ranges": [space.low, space.high]})


def read_problem(path: Path) -> Problem:
    with open_archive(path) as (record, arrays):
        surrogate = surrogate_from_arrays(record["surrogate"], arrays)
        priors = {name: Prior(prior["kind"], tuple(prior["numbers"])) for name, prior in record["priors"].items()}
        constraints = tuple(Constraint(text, surrogate.names) for text in record["constraints"])
        low, high = arrays["ranges"]
        return Problem(
            ParameterSpace(
                surrogate.names, low, high, priors, constraints, tuple(record["limited"]), _earlier_from(arrays)
            ),
            Observations(Bins(**members(arrays, "measured.bins")), **members(arrays, "measured")),
            surrogate,
            errors=ErrorModel(**record["errors"]),
            left_out=record["left_out"],
            warnings=notices_from_json(record),
            sources=record["sources"],
            weight_lines=tuple(record["weight_lines"]),
        )
