"""The data that a comparison tests tunes on: held out of the problem, or known to the fresh runs alone."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from prof_bayes.errors import InputError
from prof_bayes.formats.weights import matching_paths
from prof_bayes.model.bins import abridge
from prof_bayes.model.generator import Generator
from prof_bayes.model.observations import Observations
from prof_bayes.model.problem import HELD_OUT, Problem
from prof_bayes.studies.compare_scores import Prediction
from prof_bayes.studies.pairing import select_observations
from prof_bayes.studies.references import References

_NAMED_ANALYSIS = re.compile(r"/\w+(?=/|$)")


def held_out_of(problem: Problem) -> Observations | None:
    """The problem's held-out bins that have an error, with equal weights."""
    measured = problem.measured
    rows = problem.held_out & (measured.error > 0)
    return replace(measured.select(rows), weight=np.ones(rows.sum())) if rows.any() else None


def check_patterns(patterns: Sequence[str], problem: Problem, generators: Collection[Generator]) -> None:
    """Refuse, before any run is made, patterns that the runs could not serve."""
    for pattern in patterns:
        if fitted := matching_paths(pattern, problem.data.bins.histograms):
            raise InputError(f"--hold-out {pattern} matches {abridge(fitted, 2)}, which the tunes have fitted")
        if not generators:
            raise InputError(f"--hold-out {pattern} matches no histogram that can be held out without fresh runs")
        named = _NAMED_ANALYSIS.match(pattern)
        for generator in generators:
            analyses = [f"/{name}/" for card in generator.settings().get("analyses", []) for name in card]
            if named and analyses and not matching_paths(named[0], analyses):
                raise InputError(f"--hold-out {pattern} matches none of the generator's analyses: add it to -a")


def held_out_in_runs(
    patterns: Sequence[str], problem: Problem, predictions: Iterable[Prediction]
) -> tuple[Observations, dict[str, list[str]]]:
    """The data for the runs' histograms that `patterns` or the problem hold out, and what is left out by reason."""
    first, *others = predictions
    held = set(problem.left_out.get(HELD_OUT, []))
    matches = {pattern: matching_paths(pattern, first.bins.histograms) for pattern in patterns}
    references = References(problem.spec.references).histograms(held.union(*matches.values()))
    for pattern, paths in matches.items():
        if not paths:
            raise InputError(f"--hold-out {pattern} matches no histogram of the fresh runs, which are kept")
        if references.keys().isdisjoint(paths):
            raise InputError(f"--hold-out {pattern} has no reference data: give -R for Rivet's. The runs are kept")
        held.update(paths)

    bins = first.bins.select(np.isin(first.bins.paths, list(held)))
    predicted = np.logical_and.reduce([prediction.has(bins) for prediction in (first, *others)])
    values = np.vstack([prediction.values[:, prediction.bins.rows_of(bins)] for prediction in (first, *others)])
    found = select_observations(bins, references, predicted=predicted, predictions=values, drop_exact_data=True)
    left_out = {f"{HELD_OUT}, and {reason}": names for reason, names in found.left_out.items()}
    return found.measured.select(found.measured.weight > 0), {HELD_OUT: sorted(held), **left_out}
