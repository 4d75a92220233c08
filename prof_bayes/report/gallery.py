"""The observables of one or more results: a row of the table and a plot for each."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from prof_bayes.model.observations import Observations
from prof_bayes.model.result import Result
from prof_bayes.report.blocks import Block, Gallery, Observable, Words
from prof_bayes.report.labels import Labels, rivet_labels
from prof_bayes.report.observables import Curve, observable_sketch
from prof_bayes.report.style import colour
from prof_bayes.report.text.tables import cell
from prof_bayes.studies.bands import bin_bands, parameter_samples

_SAMPLES = 8000


def _data(path: str, results: Mapping[str, Result]) -> Observations | None:
    """Of the first result that fits the histogram, or else of the first that has data for it."""
    problems = [result.problem for result in results.values()]
    for problem in sorted(problems, key=lambda problem: path not in problem.data.bins.histograms):
        if rows := problem.measured.bins.histograms.get(path):
            data = problem.measured.select(rows)
            return replace(data, bins=problem.drawable(data.bins))
    return None


def _columns(path: str, results: Mapping[str, Result], judged: Mapping[str, Any]) -> dict[str, str]:
    columns: dict[str, str] = {}
    for label, result in results.items():
        entry, data = judged[label]["observables"].get(path, {}), result.problem.data
        per_bin = cell(entry["chi2"] / entry["bins"] if entry.get("chi2") is not None else None, ".2f")
        if len(results) > 1:
            columns |= {f"χ² / bin, {label}": per_bin, f"p-value, {label}": cell(entry.get("p_value"), ".2g")}
            continue
        columns = {
            "fitted bins": str(entry.get("bins", 0)),
            "weight": cell(data.weight[data.bins.histograms[path]].mean() if entry else None, ".3g"),
            "χ²": cell(entry.get("chi2"), ".1f"),
            "χ² / bin": per_bin,
            "p-value": cell(entry.get("p_value"), ".2g"),
            "shift without it / σ": cell(entry.get("pull"), ".2f"),
        }
    return columns


def observable_blocks(results: Mapping[str, Result], judged: Mapping[str, Any], seed: int = 0) -> list[Block]:
    """`judged` has each result's `diagnose`."""
    bands = {
        label: bin_bands(result, parameter_samples(result, _SAMPLES, seed), normalised=True)
        for label, result in results.items()
    }
    paths = sorted({path for own in bands.values() for path in own.bins.histograms})
    discrete = {path for own in bands.values() for path in np.unique(own.bins.paths[own.bins.xmin == own.bins.xmax])}
    labels, observables, alone = rivet_labels(paths, sorted(discrete)), [], len(results) == 1
    for path in paths:
        curves = {
            ("tune" if own.points == 1 else "tune, 68% and 95%") if alone else label: Curve.of(own, path, colour(index))
            for index, (label, own) in enumerate(bands.items())
            if path in own.bins.histograms
        }
        named = (labels or {}).get(path, Labels())
        sketch = observable_sketch(path, curves, _data(path, results), named, path in discrete)
        observables.append(Observable(path, named.title, list(_columns(path, results, judged).values()), sketch))
    text = (
        f"Lines are the surrogate at the tune, and bands its central {'68% and 95%' if alone else '68%'} over the "
        "parameters' uncertainty. χ² and p-values use the stated errors, without weights. Click a heading to sort "
        "the table and the plots, or a name to see its plot."
    )
    if labels is None:
        text += " Rivet is not installed, so the plots have no titles or axis labels."
    return [Words(text), Gallery(["observable", "title", *_columns(paths[0], results, judged)], observables)]
