"""The sections on observables: the table above their plots, and which of them fix each parameter."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from prof_bayes.model.bins import Bins
from prof_bayes.report.figures.diagnostic_plots import p_value_figure
from prof_bayes.report.figures.sensitivity import sensitivity_figure
from prof_bayes.report.labels import Labels
from prof_bayes.report.page.blocks import (
    Block,
    Effects,
    Gallery,
    Parameter,
    Picture,
    PlotLink,
    Share,
    Table,
    Tex,
    Words,
)
from prof_bayes.report.page.rivals import Fits
from prof_bayes.report.page.subject import Subject
from prof_bayes.report.text.tables import cell

Column = tuple[str, list[Any]]

_FIXERS = ("most", "second", "third")
_MOVERS_IN_TABLE = 2


def _title(path: str, labels: Mapping[str, Labels] | None) -> str:
    return (labels or {}).get(path, Labels()).title


def _per_bin(paths: list[str], fits: Fits) -> list[str]:
    entries = [fits.get(path) for path in paths]
    return [cell(e["chi2"] / e["bins"] if e and e["chi2"] is not None else None, ".2f") for e in entries]


def _lone_columns(subject: Subject, paths: list[str]) -> Iterator[Column]:
    fits, data = subject.judged[subject.lead_name]["observables"], subject.lead.problem.data
    entries = [fits.get(path, {}) for path in paths]
    yield "fitted bins", [entry.get("bins", 0) for entry in entries]
    if np.ptp(data.weight) > 0:
        spans = [data.bins.histograms.get(path) for path in paths]
        yield "weight", [cell(data.weight[span].mean() if span else None, ".3g") for span in spans]
    yield "χ²", [cell(entry.get("chi2"), ".1f") for entry in entries]
    yield "p-value", [cell(entry.get("p_value"), ".2g") for entry in entries]
    # Without its only observable there is no tune, and so no shift.
    if len(fits) > 1:
        yield "shift without it / σ", [cell(entry.get("pull"), ".2f") for entry in entries]
    yield "χ² / bin", _per_bin(paths, fits)


def _fit_columns(subject: Subject, paths: list[str]) -> Iterator[Column]:
    if (contest := subject.contest) is not None:
        uses = {
            path: "held out" if contest.held_out[rows.start] else "fitted"
            for path, rows in contest.bins.histograms.items()
        }
        yield "use", [uses.get(path, "") for path in paths]
    elif len(subject.results) == 1:
        yield from _lone_columns(subject, paths)
    else:
        for name, judged in subject.judged.items():
            yield f"χ² / bin, {name}", _per_bin(paths, judged["observables"])
            yield (
                f"p-value, {name}",
                [cell(judged["observables"].get(path, {}).get("p_value"), ".2g") for path in paths],
            )
    for rival in subject.rivals:
        if rival.fits:
            yield f"χ² / bin, {rival.label}", _per_bin(paths, rival.fits)


def observable_blocks(subject: Subject, bins: Bins, labels: Mapping[str, Labels] | None) -> Iterator[Block]:
    """`bins` are the page's, and `labels` Rivet's for their histograms, or None without Rivet."""
    paths = list(bins.histograms)
    columns: list[Column] = [("observable", [PlotLink(path) for path in paths])]
    if any(_title(path, labels) for path in paths):
        columns.append(("title", [Tex(_title(path, labels)) for path in paths]))
    columns += _fit_columns(subject, paths)
    if subject.movers:
        movers = [subject.movers.get(path, [])[:_MOVERS_IN_TABLE] for path in paths]
        columns.append(("moved by", [Effects([(name, f"{size:.1f}σ") for name, size in own]) for own in movers]))
    text = (
        "Click a heading to sort the table and the plots. Click a name or a plot to enlarge it, save it, and move "
        "the parameters with sliders. Lines are the surrogate's unless marked as runs, and bands hold the "
        "uncertainty of the parameters and of the surrogate. χ² and p-values use the stated errors, without weights."
    )
    if subject.runs:
        text += " The runs' χ² all take the largest of their MC errors, so compare them with each other only."
    if labels is None:
        text += " Rivet is not on the PATH, so the plots lack its titles and axis labels."
    yield Words(text)
    yield Gallery(Table.of_columns(columns), has_pdf=bool(subject.results))
    if subject.results:
        spread = p_value_figure({name: own["observables"] for name, own in subject.judged.items()})
        yield Picture("p-values", spread, "A generator that described the data would spread the p-values evenly.")


def sensitivity_blocks(subject: Subject, labels: Mapping[str, Labels] | None) -> Iterator[Block]:
    """A row for each parameter, which stays readable however many there are, and then the figure."""
    found = subject.sensitivity
    if found is None:
        return
    whose = f" in {subject.lead_name}" if len(subject.results) > 1 else ""
    yield Words(
        f"The observables that fix each parameter{whose}, with their shares of its precision. Where the range and "
        "prior have a large share, the data say little. For the parameters that move an observable, see the last "
        "column under Observables, or open its plot."
    )
    rows = []
    for name, prior_share in zip(found.parameters, found.prior_share, strict=True):
        fixers = found.fixing(name, len(_FIXERS))
        cells = [Share(PlotLink(path, _title(path, labels)), share) for path, share in fixers]
        rest = max(1 - prior_share - sum(share for _, share in fixers), 0)
        blanks = [""] * (len(_FIXERS) - len(cells))
        rows.append([Parameter(name), *cells, *blanks, cell(rest, ".0%"), cell(prior_share, ".0%")])
    yield Table(["parameter", *_FIXERS, "all others", "range and prior"], rows)
    caption = "The most telling observables: how much each fixes each parameter, and how far each parameter moves it."
    yield Picture("sensitivity", sensitivity_figure(found, subject.labels), caption)
