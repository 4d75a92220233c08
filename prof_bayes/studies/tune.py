"""One method, run on one Target, with all that its Result should hold."""

import time
from dataclasses import replace

from prof_bayes.errors import InputError
from prof_bayes.generate.registry import recipe_of
from prof_bayes.methods.registry import METHODS, Live, LiveMethod, SurrogateMethod
from prof_bayes.model.problem import OpenTarget, Problem
from prof_bayes.model.result import Result
from prof_bayes.model.spec import MinuitOptions, SamplerOptions, TuneSpec
from prof_bayes.stats.diagnostics import diagnose
from prof_bayes.stats.matrices import within_precision
from prof_bayes.studies.recipes import GENERATOR, recipe_of_problem
from prof_bayes.studies.stages import with_carried

SAMPLERS = ("nested", "mcmc", "none")


def tune(
    problem: Problem,
    sampler: str = "nested",
    *,
    seed: int = 0,
    minuit: MinuitOptions | None = None,
    live_points: int | None = None,
    chains: int | None = None,
    steps: int | None = None,
) -> Result:
    """`live_points` is for the sampler `nested`, `chains` and `steps` for `mcmc`; `none` stops after Minuit."""
    sizes = SamplerOptions(live_points, chains, steps)
    spec = TuneSpec(sampler_method(sampler, sizes), seed, minuit=minuit or MinuitOptions(), sampler=sizes)
    return run_method(problem, spec)


def sampler_method(sampler: str, sizes: SamplerOptions) -> str:
    """The method that `--sampler` means, once the sizes are known to belong to it."""
    if sampler not in SAMPLERS:
        raise InputError(f"the sampler is one of {', '.join(SAMPLERS)}, not {sampler}")
    if ((sizes.chains or sizes.steps) and sampler != "mcmc") or (sizes.live_points and sampler != "nested"):
        raise InputError("--chains and --steps go with --sampler mcmc, and --live-points with --sampler nested")
    return "minuit" if sampler == "none" else sampler


@within_precision()
def run_method(target: OpenTarget, spec: TuneSpec, live: Live | None = None) -> Result:
    """Run `spec.method`, and add its cost, the inputs' warnings, the goodness of fit and the spec."""
    started = time.perf_counter()
    method = METHODS[spec.method]
    if isinstance(method, SurrogateMethod) and isinstance(target, Problem):
        spec = replace(spec, surrogate=target.surrogate.spec)
        result = method.run(target, spec)
    elif isinstance(method, LiveMethod) and live is not None:
        result = method.run(target, live, spec)
    else:
        needed = "--generator" if isinstance(method, LiveMethod) else "surrogate"
        raise InputError(f"the method `{spec.method}` needs a {needed}")
    problem = result.problem
    recipe = recipe_of(live.generator) if live and isinstance(method, LiveMethod) else recipe_of_problem(problem)
    generator = {} if recipe is None else {GENERATOR: recipe.to_json()}
    result = replace(
        result,
        seed=spec.seed,
        spec=replace(spec, target=problem.spec),
        events=result.events or problem.surrogate.events,
        seconds=result.seconds or time.perf_counter() - started,
        warnings=(*problem.warnings, *result.warnings),
        details={**diagnose(problem, result.point, result.widths), **generator, **result.details},
    )
    return with_carried(result)
