"""From a live generator and a user's files to an optimised point, with a posterior round it."""

from collections.abc import Sequence
from dataclasses import replace

from prof_bayes.errors import FilePath
from prof_bayes.formats.limits import Ranges
from prof_bayes.generate.executors import Workers
from prof_bayes.methods.registry import Live
from prof_bayes.model.generator import Generator
from prof_bayes.model.result import Result
from prof_bayes.model.spec import ErrorModel, SearchOptions, TuneSpec
from prof_bayes.studies.inputs import TargetFiles, target_spec
from prof_bayes.studies.tune import run_method


def optimize(
    generator: Generator,
    ranges: Ranges,
    references: FilePath | None,
    runs_directory: FilePath,
    options: SearchOptions,
    *,
    workers: Workers | None = None,
    weights: FilePath | None = None,
    limits: FilePath | None = None,
    priors: FilePath | None = None,
    constraints: Sequence[str] = (),
    errors: ErrorModel | None = None,
    filter_errors: bool = False,
    hold_out: Sequence[str] = (),
) -> Result:
    """Search from `ranges`, keeping the runs in `runs_directory`, where the same call resumes.

    The other arguments are `load_problem`'s. A range that the data push against is widened as far as `limits`, or else
    as far as the generator's own. If `priors` is a result, the generator must take its parameters too.
    """
    target = target_spec(references, weights, limits, priors, constraints, errors, filter_errors, hold_out)
    spec = TuneSpec("bayesopt", options.seed, target, search=replace(options, ranges=dict(ranges)))
    return run_method(TargetFiles(target, ranges), spec, Live(generator, runs_directory, workers or Workers()))
