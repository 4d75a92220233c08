"""The numbers from which the browser draws each observable. All arrays run over the bins of all the results."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NotRequired, TypedDict

import numpy as np

from prof_bayes.formats.tex import split_math
from prof_bayes.model.bins import Bins
from prof_bayes.report.figures.bin_axis import bin_axis
from prof_bayes.report.labels import Labels, plain_text, rivet_labels
from prof_bayes.report.page.packing import on_rows, packed
from prof_bayes.report.page.sliders import Box, ObservableModel, SliderModel, slider_model
from prof_bayes.report.page.subject import Subject
from prof_bayes.report.style import colour, printable
from prof_bayes.studies.bands import bin_bands, parameter_samples

# Enough for a band's edge to within 3% of its width, which no plot shows.
_BAND_SAMPLES = 2000


class Curve(TypedDict):
    """`bands` are pairs of a low and a high edge, the widest first."""

    name: str
    colour: str
    dashed: bool
    value: str
    bands: list[list[str]]


class Observable(TypedDict):
    """Its bins are `start` up to `stop`. `ticks` name places on x, and `movers` are parameters with their effects."""

    path: str
    start: int
    stop: int
    title: str
    x: str
    y: str
    logX: bool
    logY: bool
    ticks: list[tuple[float, str]]
    movers: list[tuple[str, float]]
    model: NotRequired[ObservableModel]


class Slider(TypedDict):
    name: str
    symbol: str
    low: float
    high: float


class PlotData(TypedDict):
    """`bins` has the packed columns. `points` are those that the sliders can jump to, the tune first."""

    bins: dict[str, str]
    curves: list[Curve]
    observables: list[Observable]
    sliders: list[Slider]
    points: list[tuple[str, list[float]]]
    boxes: list[Box]
    exact: bool


def page_bins(subject: Subject) -> Bins | None:
    """Every bin that some result or a comparison predicts, with edges to draw it by."""
    problems = [result.problem for result in subject.results.values()]
    each = [problem.drawable(problem.surrogate.bins.select(problem.surrogate.finite())) for problem in problems]
    if subject.contest is not None:
        each.append(subject.contest.bins)
    if len(each) <= 1:
        return next(iter(each), None)
    edges: dict[tuple[str, int], tuple[float, float]] = {}
    for bins in each:
        for path, number, low, high in zip(bins.paths.tolist(), bins.numbers, bins.xmin, bins.xmax, strict=True):
            edges.setdefault((path, number), (low, high))
    return Bins.sort([(*key, *own) for key, own in edges.items()])[0].with_cells_of(each[0])


def _with_plain_words(tex: str) -> str:
    """The browser typesets what stands between dollars, and takes the rest as it is."""
    parts = split_math(tex)
    parts[::2] = [plain_text(part).replace("$", r"\$") if "\\" in part or "~" in part else part for part in parts[::2]]
    return "$".join(parts)


def page_labels(bins: Bins) -> dict[str, Labels] | None:
    """Rivet's for each histogram that it knows, or None without Rivet."""
    found = rivet_labels(bins.histograms, np.unique(bins.paths[bins.xmin == bins.xmax]).tolist())
    if found is None:
        return None
    for path, own in found.items():
        title, x, y, z = map(_with_plain_words, (own.title, own.x, own.y, own.z))
        found[path] = replace(own, title=title, x=x, y=y, z=z)
    return found


def _measurements(subject: Subject, bins: Bins) -> dict[str, np.ndarray]:
    """A histogram's data are the comparison's, or those of the first result that fits it, or else that has any."""
    sources = []
    if (contest := subject.contest) is not None:
        sources.append((contest.bins, contest.bins, [contest.value, contest.error, ~contest.held_out]))
    problems = [result.problem for result in subject.results.values()]
    for claims in ([problem.data for problem in problems], [problem.measured for problem in problems]):
        for claimed, problem in zip(claims, problems, strict=True):
            data = problem.measured
            sources.append((claimed.bins, data.bins, [data.value, data.error, data.weight > 0]))
    table = np.full((3, len(bins)), np.nan)
    unclaimed = np.ones(len(bins.histograms), dtype=bool)
    for claimed_bins, own_bins, columns in sources:
        claim = unclaimed & [path in claimed_bins.histograms for path in bins.histograms]
        if claim.any():
            unclaimed &= ~claim
            chosen, rows = bins.per_bin(claim), own_bins.rows_of(bins)
            table[:, chosen] = [on_rows(column, rows[chosen]) for column in columns]
    return dict(zip(("value", "error", "fitted"), table, strict=True))


def _curve(name: str, index: int, rows: np.ndarray, value: np.ndarray, *bands: Iterable[np.ndarray]) -> Curve:
    return {
        "name": printable(name),
        "colour": colour(index),
        "dashed": False,
        "value": packed(on_rows(value, rows)),
        "bands": [[packed(on_rows(edge, rows)) for edge in band] for band in bands],
    }


def _curves(subject: Subject, bins: Bins) -> Iterator[Curve]:
    """The results, of which a lone one has its 95% band too; then the rivals.

    A comparison's own predictions stand for all its tunes, and only the lead keeps its band.
    """
    results, rivals = list(subject.results.items()), subject.rivals
    if subject.contest is not None and results:
        results = results[:1]
        rivals = [rival for rival in rivals if rival.is_run or rival.name != subject.lead_name]
    alone = len(results) == 1 and subject.comparison is None
    for index, (name, result) in enumerate(results):
        own = bin_bands(result, parameter_samples(result, _BAND_SAMPLES, subject.seed), normalised=True)
        bands = [(own.low95, own.high95)] * alone + [(own.low68, own.high68)] if own.points > 1 else []
        label = "tune" if alone else name
        if bands:
            label += ", 68% and 95%" if alone else ", 68%"
        yield _curve(label, index, own.bins.rows_of(bins), own.best, *bands)
    for index, rival in enumerate(rivals, len(results)):
        curve = _curve(
            rival.label, index, rival.bins.rows_of(bins), rival.value, *([] if rival.band is None else [rival.band])
        )
        curve["dashed"] = not rival.is_run
        yield curve


def _sliders(subject: Subject) -> Iterator[Slider]:
    """Over the sampled box, and as far beyond it as the tune lies."""
    result = subject.lead
    surrogate = result.problem.surrogate
    for name, low, high in zip(surrogate.names, surrogate.low.tolist(), surrogate.high.tolist(), strict=True):
        symbol = subject.labels[name].text if name in subject.labels else ""
        value = result.point[name]
        yield {"name": name, "symbol": symbol, "low": min(low, value), "high": max(high, value)}


def _jumps(subject: Subject) -> list[tuple[str, list[float]]]:
    lead = subject.lead
    points = {name: own.point for name, own in subject.results.items() if subject.covers(own.point)}
    del points[subject.lead_name]
    named = [("the tune", lead.point), *(subject.other_points | points).items()]
    return [(printable(name), lead.problem.space.vector(point).tolist()) for name, point in named]


def _model(subject: Subject, bins: Bins) -> SliderModel:
    """The observables that fit worst are the first to get sliders."""
    if not subject.results:
        return SliderModel([], np.zeros(len(bins)), {}, exact=True)
    fits = subject.judged[subject.lead_name]["observables"]
    worst_first = sorted(bins.histograms, key=lambda path: fits.get(path, {}).get("p_value", 1) or 0)
    return slider_model(subject.lead, bins, worst_first)


def _axis_texts(bins: Bins, labels: Labels, places: Mapping[float, str]) -> tuple[str, str, list[tuple[float, str]]]:
    """One histogram's x label, y label and named ticks. Rivet's .plot files leave some axes without a label."""
    if np.isfinite(bins.edges[:, 1]).any():
        across = f"slices of {labels.y or 'the second axis'}, each along {labels.x or 'the first'}"
        return across, labels.z or "value", list(places.items())
    ticks = [
        (number + 1.0, labels.categories[number]) for number in bins.numbers.tolist() if number < len(labels.categories)
    ]
    if not ticks and (bins.xmin == bins.xmax).all():
        ticks = [(place, f"{place:g}") for place in bins.xmin.tolist()]
    if len(bins) == 1 and not labels.x:
        return "a single value", labels.y or "value", [(float(bins.xmin[0] + bins.xmax[0]) / 2, "")]
    return labels.x or "$x$", labels.y or "value", ticks


def plot_data(subject: Subject, bins: Bins, labels: Mapping[str, Labels]) -> PlotData:
    """`bins` are the `page_bins`, and `labels` Rivet's for their histograms."""
    model = _model(subject, bins)
    left, right = np.empty((2, len(bins)))
    observables = []
    for path, rows in bins.histograms.items():
        own_bins, own = bins.select(rows), labels.get(path, Labels())
        axis = bin_axis(own_bins, Labels())
        left[rows], right[rows] = axis.left, axis.right
        x, y, ticks = _axis_texts(own_bins, own, axis.ticks)
        entry: Observable = {
            "path": path,
            "start": rows.start,
            "stop": rows.stop,
            "title": own.title,
            "x": x,
            "y": y,
            "logX": own.log_x,
            "logY": own.log_y,
            "ticks": [(place, text) for place, text in ticks if np.isfinite(place)],
            "movers": subject.movers.get(path, []),
        }
        if path in model.observables:
            entry["model"] = model.observables[path]
        observables.append(entry)
    columns = {"number": bins.numbers, "left": left, "right": right, "logarithmic": model.logarithmic}
    return {
        "bins": {key: packed(column) for key, column in (columns | _measurements(subject, bins)).items()},
        "curves": list(_curves(subject, bins)),
        "observables": observables,
        "sliders": list(_sliders(subject)) if subject.results else [],
        "points": _jumps(subject) if subject.results else [],
        "boxes": model.boxes,
        "exact": model.exact,
    }
