"""What a tune is set beside: other points through its surrogate, real runs, and a comparison's tunes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from prof_bayes.errors import InputError
from prof_bayes.model.bins import Bins, abridge
from prof_bayes.model.goodness import GroupFit
from prof_bayes.model.result import Result
from prof_bayes.stats.diagnostics import goodness
from prof_bayes.studies.real_runs import RealRuns, compared_goodness

Fits = Mapping[str, GroupFit]

# Of a range. The outermost runs fall about this far short of the ends that were asked for.
_NEAR_THE_BOX = 0.01


@dataclass(frozen=True, eq=False)
class Rival:
    """`value` is (bins,), with the norms applied. `band` (2, bins) is a real run's error, or an envelope.

    `fits` has each judged observable's χ². `beyond` lists the parameters that lie outside the sampled box,
    and `unused` those that were given and that the tune does not have.
    """

    name: str
    is_run: bool
    bins: Bins
    value: np.ndarray
    fits: Fits
    band: np.ndarray | None = None
    beyond: tuple[str, ...] = ()
    unused: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        """Tells a run from the surrogate at the same point."""
        return f"{self.name} (run)" if self.is_run else self.name


def rival_at(name: str, point: Mapping[str, float], result: Result) -> Rival:
    """The result's surrogate at another point, judged as the tune itself is."""
    problem = result.problem
    surrogate, names = problem.surrogate, problem.space.names
    if missing := [key for key in names if key not in point]:
        raise InputError(f"{name} gives no value for {abridge(missing, 8)}, so it cannot be compared with the tune")
    vector = np.array([point[key] for key in names])
    values = np.where(surrogate.finite(), surrogate.values(vector), np.nan)
    fitted = surrogate.bins.rows_of(problem.data.bins)
    judged = goodness(problem.data, values[fitted], problem.model.for_professor.errors(vector), problem.errors)
    values[fitted] *= problem.data.norm_factors(values[fitted])
    slack = _NEAR_THE_BOX * (surrogate.high - surrogate.low)
    outside = (vector < surrogate.low - slack) | (vector > surrogate.high + slack)
    return Rival(
        name,
        is_run=False,
        bins=surrogate.bins,
        value=values,
        fits=judged["observables"],
        beyond=tuple(key for key, out in zip(names, outside, strict=True) if out),
        unused=tuple(key for key in point if key not in names),
    )


def fits_of_runs(result: Result, runs: Mapping[str, RealRuns]) -> dict[str, Fits]:
    """Of the runs that have a central point and of the result's surrogate, all with the same errors."""
    compared = compared_goodness(result, runs) if runs else {}
    return {name: found["observables"] for name, found in compared.items()}


def rival_of_runs(name: str, runs: RealRuns, result: Result, fits: Fits) -> Rival:
    """Runs at one point get their MC error as a band, and runs at several their envelope."""
    runs = runs.normalised(result.problem)
    value = np.full(len(runs.bins), np.nan) if runs.centre is None else runs.values[runs.centre]
    if len(runs.points) == 1:
        band = np.array([value - runs.errors[0], value + runs.errors[0]])
    else:
        band = np.array([np.fmin.reduce(runs.values), np.fmax.reduce(runs.values)])
    return Rival(name, True, runs.bins, value, fits, band)


@dataclass(frozen=True, eq=False)
class Contest:
    """What a comparison recorded of its fitted and held-out bins: the data (bins,), and each tune's prediction."""

    bins: Bins
    value: np.ndarray
    error: np.ndarray
    held_out: np.ndarray
    tunes: list[Rival]


def recorded_contest(comparison: Mapping[str, Any] | None) -> Contest | None:
    """None for a comparison of release 0.1.0, which kept no predictions."""
    if comparison is None or not (histograms := comparison.get("predictions")):
        return None
    rows = [
        (path, *row)
        for path, own in histograms.items()
        for row in zip(own["bins"], *np.array([own["xmin"], own["xmax"]], dtype=float), strict=True)
    ]
    bins, order = Bins.sort(rows)

    def joined(key: str, tune: str | None = None) -> np.ndarray:
        parts = [
            own[key] if tune is None else own[key].get(tune, [None] * len(own["bins"])) for own in histograms.values()
        ]
        return np.concatenate([np.array(part, dtype=float) for part in parts])[order]

    held_fits = comparison.get("held_out", {}).get("tunes", {})
    tunes = []
    for name in comparison["stability"]["as given"]["ranking"]:
        value, error = joined("values", name), joined("errors", name)
        fits = comparison["tunes"][name].get("observables", {}) | held_fits.get(name, {}).get("observables", {})
        band = np.array([value - error, value + error]) if comparison["rerun"] else None
        tunes.append(Rival(name, comparison["rerun"], bins, value, fits, band))
    held_out = np.isin(bins.paths, [path for path, own in histograms.items() if own["held_out"]])
    return Contest(bins, joined("data"), joined("data_errors"), held_out, tunes)
