"""Professor's tune: MIGRAD on its goodness of fit."""

from dataclasses import asdict

import numpy as np
from iminuit import Minuit

from prof_bayes.errors import InputError
from prof_bayes.methods.gof import GoodnessOfFit
from prof_bayes.methods.registry import SurrogateMethod
from prof_bayes.model.notice import Notice
from prof_bayes.model.problem import Problem
from prof_bayes.model.result import MinuitFit, Result
from prof_bayes.model.spec import MinuitOptions
from prof_bayes.stats.diagnostics import point_warnings
from prof_bayes.stats.modes import constrained_minimum


def goodness_of_fit(problem: Problem, options: MinuitOptions) -> GoodnessOfFit:
    weight = problem.data.weight
    return GoodnessOfFit(problem, options.gof_function, weight / weight.sum() if options.norm_weights else weight)


def _starts(problem: Problem, options: MinuitOptions) -> np.ndarray:
    """The centre of the box, and the points of a scan if one is asked for or the centre is forbidden."""
    space, rng = problem.space, np.random.default_rng(options.scan_seed)
    centre = (problem.surrogate.low + problem.surrogate.high) / 2
    starts = np.where((space.low < centre) & (centre < space.high), centre, (space.low + space.high) / 2)[None]
    if options.scan_num and space.dimension:
        from scipy.stats import qmc

        if options.scan_sampler == "uniform":
            u = rng.random((options.scan_num, space.dimension))
        elif options.scan_sampler == "latin":
            u = qmc.LatinHypercube(space.dimension, rng=rng).random(options.scan_num)
        elif options.scan_sampler == "sobol":
            u = qmc.Sobol(space.dimension, rng=rng).random_base2(options.scan_num.bit_length())
        else:
            raise InputError(f"the scan sampler is uniform, latin or sobol, not {options.scan_sampler}")
        starts = np.vstack([starts, space.from_unit(u[: options.scan_num])])
    allowed = starts[space.allowed(starts)]
    return allowed if len(allowed) else space.from_unit(space.draw(100, rng))


def minimise(problem: Problem, options: MinuitOptions) -> Minuit:
    """A prior adds -2 ln of its density to the goodness of fit."""
    space, gof = problem.space, goodness_of_fit(problem, options)

    def cost(point: np.ndarray) -> float:
        if np.isnan(point).any():  # MIGRAD's fallback goes there if nothing depends on the parameters
            return np.nan
        return gof(point) + (float(space.prior_penalty(point)) if space.priors else 0.0)

    start = min(_starts(problem, options), key=cost)
    minuit = Minuit(cost, start, name=space.names)
    minuit.errordef, minuit.strategy = Minuit.LEAST_SQUARES, options.strategy
    for index, name in enumerate(space.names):
        width = space.high[index] - space.low[index]
        if not width:
            minuit.fixed[index] = True
            continue
        minuit.errors[index] = np.clip(abs(start[index]) / 100, width / 1000, width / 10)
        if not options.allow_extrapolation or name in space.limited or name in space.priors:
            minuit.limits[index] = (space.low[index], space.high[index])
    if not space.dimension:
        return minuit
    minuit.migrad(options.max_calls, options.max_attempts)
    if np.isnan(np.array(minuit.values)).any():
        minuit.reset()
    elif not space.allowed(np.array(minuit.values)):
        # MIGRAD knows no constraints, so the minimum on their edge is found as the posterior's mode is.
        edge = constrained_minimum(space, lambda u: cost(space.from_unit(u)), space.to_unit(start))
        minuit.values = space.from_unit(edge)
    minuit.hesse()
    if options.minos and minuit.valid:
        minuit.minos()
    return minuit


def fit_minuit(problem: Problem, options: MinuitOptions | None = None) -> Result:
    options, space = options or MinuitOptions(), problem.space
    minuit, gof = minimise(problem, options), goodness_of_fit(problem, options)
    point, size = np.array(minuit.values), len(space.names)
    nudges = 1e-4 * np.diag(space.high - space.low)
    on_edge = not space.allowed(point + np.vstack([nudges, -nudges])).all()
    fit = MinuitFit(
        point=space.named(point),
        errors=space.named(np.where(space.free, np.array(minuit.errors), 0)),
        covariance=(np.zeros((size, size)) if minuit.covariance is None else np.array(minuit.covariance)).tolist(),
        gof=float(gof.by_bin(point).sum()),
        unit_gof=float(GoodnessOfFit(problem, options.gof_function, np.ones(len(problem.data))).by_bin(point).sum()),
        ndof=len(problem.data) - space.dimension,
        valid=minuit.valid or not space.dimension,
        minos={name: [error.lower, error.upper] for name, error in minuit.merrors.items()} or None,
        options=asdict(options),
    )
    warnings = point_warnings(problem, fit.point, "minuit")
    if on_edge:
        warnings.append(Notice("methods.minuit_on_constraint"))
    elif not fit.valid:
        warnings.append(Notice("methods.minuit_not_converged"))
    if options.gof_function == "chi2xsec" and not gof.shares.all():
        warnings.append(Notice("methods.bins_without_width", *problem.data.bins.names(gof.shares == 0)))
    return Result("minuit", problem, fit.point, minuit=fit, warnings=tuple(warnings))


METHOD = SurrogateMethod(lambda problem, spec: fit_minuit(problem, spec.minuit))
