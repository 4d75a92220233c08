"""What the figure of an observable shows: its data, real runs, and the surrogate where no run is at the tune."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from prof_bayes.errors import InputError, unknown_name
from prof_bayes.model.bins import Bins
from prof_bayes.model.observations import Observations
from prof_bayes.model.result import Result
from prof_bayes.report.labels import Labels, rivet_labels
from prof_bayes.studies.bands import Bands, bin_bands, parameter_samples
from prof_bayes.studies.real_runs import RealRuns, at_tune

_SAMPLES = 4000


@dataclass(frozen=True, eq=False)
class Curve:
    """Arrays (bins,), NaN where there is no number. `error` is a run's MC error, and `band` has two ends."""

    label: str
    value: np.ndarray | None = None
    error: np.ndarray | None = None
    band: tuple[np.ndarray, np.ndarray] | None = None


@dataclass(frozen=True, eq=False)
class Observable:
    """The `curves` are on the data's bins, in the same order for every observable, so that colours stay the same."""

    path: str
    labels: Labels
    data: Observations
    curves: list[Curve]


def observables(
    results: Mapping[str, Result], paths: Sequence[str], runs: Mapping[str, RealRuns]
) -> Iterator[Observable]:
    """Each with the data of the first result that fits it, or else of the first that has any."""
    owners = {path: _owner(path, results) for path in paths}
    data = {path: _data(path, results[owner]) for path, owner in owners.items()}
    known = rivet_labels(paths, [path for path, own in data.items() if (own.bins.xmin == own.bins.xmax).any()]) or {}
    tuned = {name: [run for run, own in runs.items() if at_tune(own, result)] for name, result in results.items()}
    bands = cache(lambda name: _bands(results[name], paths))
    normalised = {
        owner: {name: own.normalised(results[owner].problem) for name, own in runs.items()}
        for owner in set(owners.values())
    }
    for path, owner in owners.items():
        rows = results[owner].problem.measured.bins.histograms[path]
        real = {run: _run_curve(run, own, rows) for run, own in normalised[owner].items()}
        stand_ins = []
        for name, own_runs in tuned.items():
            if not any(np.isfinite(normalised[owner][run].values[:, rows]).any() for run in own_runs):
                curve = _surrogate_curve(name if len(results) > 1 else "tune", bands(name), data[path].bins)
                if own_runs:
                    real[own_runs[0]] = curve  # in the place, and so the colour, of the run that lacks this histogram
                else:
                    stand_ins.append(curve)
        yield Observable(path, known.get(path, Labels()), data[path], [*stand_ins, *real.values()])


def _owner(path: str, results: Mapping[str, Result]) -> str:
    measured = {name: result.problem.measured.bins.histograms for name, result in results.items()}
    if having := [name for name in results if path in measured[name]]:
        return min(having, key=lambda name: path not in results[name].problem.data.bins.histograms)
    known = [other for own in measured.values() for other in own]
    raise InputError(unknown_name("observable with data", path, known).partition(": there are")[0])


def _data(path: str, result: Result) -> Observations:
    measured = result.problem.measured
    data = measured.select(measured.bins.histograms[path])
    return replace(data, bins=result.problem.drawable(data.bins))


def _bands(result: Result, paths: Sequence[str]) -> Bands | None:
    """Of these histograms only, which is quick however many others there are."""
    problem = result.problem
    wanted = np.isin(problem.surrogate.bins.paths, paths) & problem.surrogate.finite()
    if not wanted.any():
        return None
    narrowed = replace(result, problem=replace(problem, surrogate=problem.surrogate.select(wanted)))
    return bin_bands(narrowed, parameter_samples(result, _SAMPLES), normalised=True)


def _surrogate_curve(name: str, bands: Bands | None, bins: Bins) -> Curve:
    if bands is None:
        return Curve(name)
    best, low, high = bands.bins.table_on(bins, np.array([bands.best, bands.low68, bands.high68]))
    if bands.points == 1:
        return Curve(f"{name} (surrogate)", best)
    return Curve(f"{name} (surrogate, 68%)", best, band=(low, high))


def _run_curve(name: str, runs: RealRuns, rows: slice) -> Curve:
    values = runs.values[:, rows]
    curve = Curve(name)
    if runs.centre is not None:
        curve = Curve(name, values[runs.centre], runs.errors[runs.centre, rows])
    if len(values) > 1:
        curve = replace(curve, band=(np.fmin.reduce(values), np.fmax.reduce(values)))
    return curve
