"""The numbers from which the browser draws each observable. All arrays run over the bins of all the results."""

from collections.abc import Iterator, Mapping
from typing import NotRequired, TypedDict

import numpy as np

from prof_bayes.model.bins import Bins
from prof_bayes.model.result import Result
from prof_bayes.report.labels import Labels
from prof_bayes.report.page.packing import on_rows, packed
from prof_bayes.report.page.sliders import Box, ObservableModel, slider_model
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
    """Its bins are `start` up to `stop`. `movers` are parameters, and how many σ each moves it."""

    path: str
    start: int
    stop: int
    title: str
    x: str
    y: str
    logX: bool
    logY: bool
    categories: list[str]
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


def page_bins(results: Mapping[str, Result]) -> Bins:
    """Every bin that some result predicts, with edges to draw it by."""
    each = [r.problem.drawable(r.problem.surrogate.bins.select(r.problem.surrogate.finite())) for r in results.values()]
    if len(each) == 1:
        return each[0]
    edges: dict[tuple[str, int], tuple[float, float]] = {}
    for bins in each:
        for path, number, low, high in zip(bins.paths.tolist(), bins.numbers, bins.xmin, bins.xmax, strict=True):
            edges.setdefault((path, number), (low, high))
    return Bins.sort([(*key, *own) for key, own in edges.items()])[0]


def _measurements(subject: Subject, bins: Bins) -> dict[str, np.ndarray]:
    """A histogram's data are those of the lead or the first other result that fits it, or else that has any."""
    problems = [subject.lead.problem, *(r.problem for r in subject.results.values() if r is not subject.lead)]
    owners: dict[str, int] = {}
    for kind in ("data", "measured"):
        for index, problem in enumerate(problems):
            owners = dict.fromkeys(getattr(problem, kind).bins.histograms, index) | owners
    owner = bins.per_bin(np.array([owners.get(path, -1) for path in bins.histograms]))
    columns = {key: np.full(len(bins), np.nan) for key in ("value", "error", "weight")}
    for index, problem in enumerate(problems):
        rows = problem.measured.bins.rows_of(bins)
        for key, column in columns.items():
            column[owner == index] = on_rows(getattr(problem.measured, key), rows)[owner == index]
    return columns


def _curve(name: str, index: int, rows: np.ndarray, value: np.ndarray, *bands: tuple[np.ndarray, np.ndarray]) -> Curve:
    return {
        "name": printable(name),
        "colour": colour(index),
        "dashed": False,
        "value": packed(on_rows(value, rows)),
        "bands": [[packed(on_rows(edge, rows)) for edge in band] for band in bands],
    }


def _curves(subject: Subject, bins: Bins) -> Iterator[Curve]:
    """The results, of which a lone one has its 95% band too; then the rivals."""
    alone = len(subject.results) == 1
    for index, (name, result) in enumerate(subject.results.items()):
        own = bin_bands(result, parameter_samples(result, _BAND_SAMPLES, subject.seed), normalised=True)
        bands = [(own.low95, own.high95)] * alone + [(own.low68, own.high68)]
        if alone and subject.comparison is None:
            name = "tune, 68% and 95%" if own.points > 1 else "tune"
        yield _curve(name, index, own.bins.rows_of(bins), own.best, *(bands if own.points > 1 else ()))
    for index, rival in enumerate(subject.rivals, len(subject.results)):
        bands = [] if rival.low is None or rival.high is None else [(rival.low, rival.high)]
        curve = _curve(rival.label, index, rival.bins.rows_of(bins), rival.value, *bands)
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


def plot_data(subject: Subject, bins: Bins, labels: Mapping[str, Labels]) -> PlotData:
    """`bins` are the `page_bins`, and `labels` Rivet's for their histograms."""
    lead = subject.lead
    judged = subject.judged[subject.lead_name]["observables"]
    worst_first = sorted(bins.histograms, key=lambda path: judged.get(path, {}).get("p_value", 1) or 0)
    model = slider_model(lead, bins, worst_first)
    observables = []
    for path, rows in bins.histograms.items():
        own = labels.get(path, Labels())
        entry: Observable = {
            "path": path,
            "start": rows.start,
            "stop": rows.stop,
            "title": own.title,
            "x": own.x,
            "y": own.y,
            "logX": own.log_x,
            "logY": own.log_y,
            "categories": list(own.categories),
            "movers": subject.movers.get(path, []),
        }
        if path in model.observables:
            entry["model"] = model.observables[path]
        observables.append(entry)
    columns = {"number": bins.numbers, "xmin": bins.xmin, "xmax": bins.xmax, "logarithmic": model.logarithmic}
    points = [("the tune", lead.point), *subject.other_points.items()]
    points += [
        (name, r.point) for name, r in subject.results.items() if r is not lead and r.point.keys() == lead.point.keys()
    ]
    return {
        "bins": {key: packed(column) for key, column in (columns | _measurements(subject, bins)).items()},
        "curves": list(_curves(subject, bins)),
        "observables": observables,
        "sliders": list(_sliders(subject)),
        "points": [(printable(name), lead.problem.space.vector(point).tolist()) for name, point in points],
        "boxes": model.boxes,
        "exact": model.exact,
    }
