"""From a user's files to a Problem."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from prof_bayes.errors import FilePath, InputError
from prof_bayes.formats.limits import read_limits
from prof_bayes.formats.priors import read_priors
from prof_bayes.formats.references import read_references, reference_files
from prof_bayes.formats.runs import is_runs, read_runs
from prof_bayes.formats.weights import matching_paths, read_weights, weights_file
from prof_bayes.model.bins import abridge
from prof_bayes.model.notice import as_notices
from prof_bayes.model.problem import ErrorModel, Problem
from prof_bayes.model.runs import Runs
from prof_bayes.model.space import ParameterSpace
from prof_bayes.progress import log
from prof_bayes.studies.ipol import build_surrogate
from prof_bayes.studies.pairing import select_observations
from prof_bayes.surrogate.fitting import FitOptions, fit_surrogate
from prof_bayes.surrogate.storage import read_surrogate
from prof_bayes.surrogate.surrogate import Surrogate

Sources = FilePath | Sequence[FilePath]
_Files = Mapping[str, Sequence[FilePath | None]]


def load_surrogate(
    sources: Sources,
    *,
    errors_file: FilePath | None = None,
    runs: FilePath | None = None,
    limit_errors: bool = False,
    fit: FitOptions | None = None,
    references: FilePath | None = None,
    seed: int = 0,
    jobs: int = 1,
) -> Surrogate:
    """Ipol files, Apprentice's approximations (with `errors_file`), or runs to fit.

    `runs` are those behind the files: they measure the noise, and with `limit_errors` cap the MC errors.
    """
    paths = [sources] if isinstance(sources, str | os.PathLike) else list(sources)
    if errors_file is not None and (len(paths) > 1 or is_runs(paths[0])):
        raise InputError("-e goes with one file of Apprentice's approximations")
    behind = None if runs is None else read_runs(runs, jobs=jobs)
    parts = []
    for path in paths:
        if is_runs(path):
            found = read_runs(path, jobs=jobs)
            parts.append(build_surrogate(found, fit, references=references, seed=seed))
            behind = behind or found
            continue
        surrogate, header = read_surrogate(path, errors_file)
        parts.append(surrogate if runs is None or behind is None else _with_noise(surrogate, header, behind, runs))
    surrogate = Surrogate.join(parts)
    if limit_errors:
        if behind is None:
            raise InputError("--limit-errs needs the runs: give them with -r")
        rows = behind.bins.rows_of(surrogate.bins)
        largest = np.nan_to_num(np.fmax.reduce(behind.errors, axis=0), nan=np.inf)
        surrogate = replace(surrogate, error_cap=np.where(rows >= 0, largest[rows], np.inf))
    files: _Files = {"surrogate": paths, "errors": [errors_file], "runs": [runs]}
    return replace(surrogate, sources=_absolute(files))


def _with_noise(surrogate: Surrogate, header: Mapping[str, str], runs: Runs, where: FilePath) -> Surrogate:
    """Measure the noise on those runs that went into the file."""
    if set(runs.names) != set(surrogate.names):
        raise InputError(f"these runs vary {', '.join(runs.names)}, not {', '.join(surrogate.names)}", where)
    (patch,) = surrogate.patches
    runs = replace(runs, names=surrogate.names, points=runs.points[:, [runs.names.index(n) for n in surrogate.names]])
    slack = 1e-3 * (patch.high - patch.low)
    keep = ((patch.low - slack <= runs.points) & (runs.points <= patch.high + slack)).all(axis=1)
    named = np.isin(runs.run_names, header.get("Runs", "").split())
    runs = runs.select(keep & named if named.any() else keep)
    refit = fit_surrogate(runs, patch.value.order, "least-squares")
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
    densities = {} if priors is None else read_priors(priors, box)
    for path, entries in ((limits, ranges), (priors, densities)):
        if path is not None and not entries:
            log.warning("warning: %s names no parameter, and has no effect", path)
    return ParameterSpace.build(box, ranges, densities, [constraints] if isinstance(constraints, str) else constraints)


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
    errors, rules = errors or ErrorModel(), None if weights is None else read_weights(weights)
    if not isinstance(surrogate, Surrogate):
        surrogate = load_surrogate(surrogate, references=references)
    box = dict(zip(surrogate.names, zip(surrogate.low, surrogate.high, strict=True), strict=True))
    space, histograms = load_space(box, limits, priors, constraints), surrogate.bins.histograms
    for pattern in hold_out:
        if not matching_paths(pattern, histograms):
            raise InputError(f"--hold-out {pattern} matches no histogram")
    selection = select_observations(
        surrogate.bins,
        read_references(references, histograms),
        rules,
        hold_out=hold_out,
        predicted=surrogate.finite(),
        exact=_can_be_exact(surrogate, space) | errors.data_errors_only,
        theory_error=bool(errors.theory_error),
        drop_exact_data=filter_errors,
    )
    files: _Files = {
        "references": reference_files(references, histograms),
        "weights": [None if weights is None else weights_file(weights)],
        "limits": [limits],
        "priors": [priors],
    }
    return Problem(
        space,
        selection.measured,
        surrogate,
        errors,
        surrogate.left_out | selection.left_out,
        as_notices(selection.warnings),
        surrogate.sources | _absolute(files),
        tuple(rule.line.text for rule in rules or ()),
    )


def _can_be_exact(surrogate: Surrogate, space: ParameterSpace) -> np.ndarray:
    """The bins whose MC error is zero at the centre of the ranges, or far out along an axis."""
    steps = np.vstack([np.zeros(space.dimension), np.eye(space.dimension), -np.eye(space.dimension)])
    return (surrogate.errors(space.from_unit(0.5 + 0.4 * steps)) == 0).any(axis=0)
