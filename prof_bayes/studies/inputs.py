"""From a user's files to a Problem."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from prof_bayes.errors import FilePath, InputError
from prof_bayes.formats.limits import read_limits
from prof_bayes.formats.priors import read_priors
from prof_bayes.formats.references import reference_files
from prof_bayes.formats.runs import is_runs, read_runs
from prof_bayes.formats.weights import matching_paths, read_weights, weights_file
from prof_bayes.model.bins import Bins, abridge
from prof_bayes.model.notice import Notice, as_notices
from prof_bayes.model.problem import Problem, Target
from prof_bayes.model.runs import Runs
from prof_bayes.model.space import ParameterSpace
from prof_bayes.model.spec import ErrorModel, FitOptions, SurrogateSpec, TargetSpec, TuneSpec
from prof_bayes.model.surrogate import Surrogate
from prof_bayes.progress import log
from prof_bayes.storage.surrogates import read_surrogate
from prof_bayes.studies.ipol import build_surrogate, load_runs
from prof_bayes.studies.pairing import select_observations
from prof_bayes.studies.references import References
from prof_bayes.studies.stages import is_result, load_earlier, prior_files, stage_warnings
from prof_bayes.surrogate.bayesian.surrogate import BayesianSurrogate
from prof_bayes.surrogate.fitting import fit_least_squares
from prof_bayes.surrogate.polynomial_surrogate import PolynomialSurrogate, as_polynomial

Sources = FilePath | Sequence[FilePath]
_PROBE_REACH = 0.4  # of each range, from its centre
_Files = Mapping[str, Sequence[FilePath | None]]


def load_surrogate(
    sources: Sources,
    *,
    errors_file: FilePath | None = None,
    runs: FilePath | None = None,
    limit_errors: bool = False,
    fit: FitOptions | None = None,
    params_name: str | None = None,
    fill: Mapping[str, float] | None = None,
    references: FilePath | None = None,
    seed: int = 0,
    jobs: int = 1,
) -> Surrogate:
    """Ipol files, Apprentice's approximations (with `errors_file`), or runs to pool and fit.

    `runs` are those behind the files: they measure the noise, and with `limit_errors` cap the MC errors.
    """
    paths = [sources] if isinstance(sources, str | os.PathLike) else list(sources)
    spec = SurrogateSpec(
        tuple(paths), errors_file, runs, params_name, limit_errors, fit or FitOptions(), dict(fill or {})
    )
    return surrogate_of(
        TuneSpec(seed=seed, surrogate=spec, jobs=jobs), None if references is None else References(references)
    )


def surrogate_of(tune: TuneSpec, references: References | None = None) -> Surrogate:
    """The surrogate that a spec describes. One that is fitted here is validated against `references`."""
    spec = tune.surrogate
    if spec.errors_file is not None and (len(spec.sources) > 1 or is_runs(spec.sources[0])):
        raise InputError("-e goes with one file of Apprentice's approximations")
    files = {path: read_surrogate(path, spec.errors_file) for path in spec.sources if not is_runs(path)}
    recorded = (header["ParamsFile"] for _, header in files.values() if "ParamsFile" in header)
    params_name = spec.params_name or next(recorded, "params.dat")
    behind = None if spec.runs is None else read_runs(spec.runs, params_name=params_name, jobs=tune.jobs)
    parts = [
        found if spec.runs is None or behind is None else _with_noise(found, header, behind, spec.runs)
        for found, header in files.values()
    ]
    if grids := [path for path in spec.sources if path not in files]:
        runs = load_runs(grids, params_name=params_name, fill=spec.fill, jobs=tune.jobs)
        fitted = build_surrogate(runs, spec.fit, references=references, seed=tune.seed)
        parts.insert(list(spec.sources).index(grids[0]), fitted)
        behind = behind or runs
    elif spec.fill:
        raise InputError("--fill gives runs a parameter that they lack, and goes with runs only")
    surrogate = parts[0]
    if len(parts) > 1:
        plain = [part.with_plain_noise() if isinstance(part, BayesianSurrogate) else part for part in parts]
        surrogate = PolynomialSurrogate.join([as_polynomial(part, "joining several boxes") for part in plain])
    if spec.limit_errors:
        if behind is None:
            raise InputError("--limit-errs needs the runs: give them with -r")
        rows = behind.bins.rows_of(surrogate.bins)
        largest = np.nan_to_num(np.fmax.reduce(behind.errors, axis=0), nan=np.inf)
        cap = np.where(rows >= 0, largest[rows], np.inf)
        capped = replace(as_polynomial(surrogate, "--limit-errs"), error_cap=cap)
        surrogate = replace(surrogate, ipol=capped) if isinstance(surrogate, BayesianSurrogate) else capped
    sources: _Files = {"surrogate": spec.sources, "errors": [spec.errors_file], "runs": [spec.runs]}
    return replace(surrogate, sources=_absolute(sources), spec=spec)


def _with_noise(surrogate: Surrogate, header: Mapping[str, str], runs: Runs, where: FilePath) -> Surrogate:
    """Measure the noise on those runs that went into the file."""
    if set(runs.names) != set(surrogate.names):
        raise InputError(f"these runs vary {', '.join(runs.names)}, not {', '.join(surrogate.names)}", where)
    if not isinstance(surrogate, PolynomialSurrogate):  # the model beside the file knows its error already
        return surrogate
    (patch,) = surrogate.patches
    runs = replace(runs, names=surrogate.names, points=runs.points[:, [runs.names.index(n) for n in surrogate.names]])
    slack = 1e-3 * (patch.high - patch.low)
    keep = ((patch.low - slack <= runs.points) & (runs.points <= patch.high + slack)).all(axis=1)
    named = np.isin(runs.run_names, header.get("Runs", "").split())
    runs = runs.select(keep & named if named.any() else keep)
    refit = fit_least_squares(runs, patch.value.order)
    rows, noise = refit.bins.rows_of(surrogate.bins), refit.patches[0].noise
    if (rows < 0).mean() > 0.5:
        lacking = abridge(surrogate.bins.names(rows < 0), 2)
        raise InputError(f"these are not the runs behind the surrogate: they lack {lacking}", where)
    if noise is None:
        return surrogate
    residuals = np.where(rows >= 0, noise.residuals[:, rows], 0)
    noise = replace(noise, residuals=residuals, pulls=header.get("Fit") != "shrunk")
    return replace(surrogate, patches=(replace(patch, noise=noise),), events=surrogate.events or refit.events)


def _absolute(files: _Files) -> dict[str, list[str]]:
    found = {role: [os.path.abspath(path) for path in paths if path is not None] for role, paths in files.items()}
    return {role: paths for role, paths in found.items() if paths}


def load_space(
    box: Mapping[str, tuple[float, float]],
    limits: FilePath | None = None,
    priors: FilePath | None = None,
    constraints: Sequence[str] = (),
) -> ParameterSpace:
    ranges = {} if limits is None else read_limits(limits, box)
    earlier = None
    if priors is not None and is_result(priors):
        earlier = load_earlier(priors, box)
        priors = None
    densities = {} if priors is None else read_priors(priors, box)
    for path, entries in ((limits, ranges), (priors, densities)):
        if path is not None and not entries:
            log.warning("warning: %s names no parameter, and has no effect", path)
    return ParameterSpace.build(box, ranges, densities, constraints, earlier)


def load_problem(
    surrogate: Surrogate | Sources,
    references: FilePath | None,
    *,
    weights: FilePath | None = None,
    limits: FilePath | None = None,
    priors: FilePath | None = None,
    constraints: Sequence[str] = (),
    errors: ErrorModel | None = None,
    filter_errors: bool = False,
    hold_out: Sequence[str] = (),
) -> Problem:
    """`surrogate` may be whatever `load_surrogate` takes. `references` of None are Rivet's own.

    `filter_errors` leaves out bins whose data have no error; `hold_out` are patterns of histograms not to fit.
    """
    spec = target_spec(references, weights, limits, priors, constraints, errors, filter_errors, hold_out)
    measurements = References(references)
    if not isinstance(surrogate, Surrogate):
        sources = (surrogate,) if isinstance(surrogate, str | os.PathLike) else tuple(surrogate)
        surrogate = surrogate_of(TuneSpec(surrogate=SurrogateSpec(sources)), measurements)
    return problem_of(spec, surrogate, measurements)


def target_spec(
    references: FilePath | None,
    weights: FilePath | None,
    limits: FilePath | None,
    priors: FilePath | None,
    constraints: Sequence[str],
    errors: ErrorModel | None,
    filter_errors: bool,
    hold_out: Sequence[str],
) -> TargetSpec:
    """From the keywords of the Python API, where one constraint may come as a bare string."""
    expressions = (constraints,) if isinstance(constraints, str) else tuple(constraints)
    return TargetSpec(
        references, weights, limits, priors, expressions, errors or ErrorModel(), filter_errors, tuple(hold_out)
    )


def problem_of(spec: TargetSpec, surrogate: Surrogate, references: References | None = None) -> Problem:
    """The Problem that a spec describes, within the surrogate's box."""
    box = dict(zip(surrogate.names, zip(*surrogate.box, strict=True), strict=True))
    return TargetFiles(spec, box, references).for_surrogate(surrogate)


class TargetFiles:
    """The parameters, data and weights that a spec names, ready to be paired with a prediction's bins."""

    def __init__(self, spec: TargetSpec, box: Mapping[str, tuple[float, float]], references: References | None = None):
        self.spec = spec
        self.space = load_space(box, spec.limits, spec.priors, spec.constraints)
        self._rules = None if spec.weights is None else read_weights(spec.weights)
        self._references = references or References(spec.references)
        if spec.references is not None and not os.path.exists(spec.references):
            raise InputError("no such file or directory", spec.references)

    def for_runs(self, runs: Runs) -> Target:
        """On the bins of these runs."""
        predicted = np.isfinite(runs.values).any(axis=0)
        return Target(**self._paired(runs.bins, runs.values, predicted, (runs.errors == 0).any(axis=0), {}))

    def for_surrogate(self, surrogate: Surrogate) -> Problem:
        """On the bins of this surrogate, which is probed at the centre of the ranges and far out along each axis."""
        axes = np.eye(self.space.dimension)
        probes = self.space.from_unit(0.5 + _PROBE_REACH * np.vstack([np.zeros(len(axes)), axes, -axes]))
        exact = (surrogate.for_professor.errors(probes) == 0).any(axis=0) | self.spec.errors.data_errors_only
        found = self._paired(surrogate.bins, surrogate.values(probes), surrogate.finite(), exact, surrogate.left_out)
        found["sources"] = surrogate.sources | found["sources"]
        if surrogate.validation and (outlying := surrogate.validation["outlying_runs"]):
            found["warnings"] += (Notice("surrogate.outlying_runs", *outlying),)
        return Problem(**found, surrogate=surrogate)

    def _paired(
        self, bins: Bins, values: np.ndarray, predicted: np.ndarray, exact: np.ndarray, lost: dict[str, list[str]]
    ) -> dict[str, Any]:
        """A Target's fields. `values` are (points, bins), and `lost` was left out before."""
        spec = self.spec
        for pattern in spec.hold_out:
            if not matching_paths(pattern, bins.histograms):
                raise InputError(f"--hold-out {pattern} matches no histogram")
        selection = select_observations(
            bins,
            self._references.histograms(bins.histograms),
            self._rules,
            hold_out=spec.hold_out,
            predicted=predicted,
            predictions=values,
            exact=exact,
            theory_error=bool(spec.errors.theory_error),
            drop_exact_data=spec.filter_errors,
        )
        files: _Files = {
            "references": reference_files(spec.references, bins.histograms),
            "weights": [None if spec.weights is None else weights_file(spec.weights)],
            "limits": [spec.limits],
            "priors": prior_files(spec.priors),
        }
        return {
            "space": self.space,
            "measured": selection.measured,
            "errors": spec.errors,
            "left_out": lost | selection.left_out,
            "warnings": (*as_notices(selection.warnings), *stage_warnings(self.space, selection.measured)),
            "sources": _absolute(files),
            "weight_lines": tuple(rule.line.text for rule in self._rules or ()),
            "spec": spec,
        }
