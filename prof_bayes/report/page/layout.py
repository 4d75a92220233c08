"""The sections of a page, in their order."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from prof_bayes.model.bins import Bins
from prof_bayes.model.result import Result
from prof_bayes.report.figures.diagnostic_plots import convergence_figure
from prof_bayes.report.labels import Labels
from prof_bayes.report.overlay import corner_figure
from prof_bayes.report.page import sections
from prof_bayes.report.page.blocks import Block, Findings, Picture, Table, Terms, Words
from prof_bayes.report.page.comparison import comparison_blocks
from prof_bayes.report.page.gallery import observable_blocks, sensitivity_blocks
from prof_bayes.report.page.subject import Subject
from prof_bayes.report.page.summary import summary_blocks
from prof_bayes.report.page.terms import TERMS
from prof_bayes.report.style import file_stems
from prof_bayes.report.text.health import Finding
from prof_bayes.report.text.tables import with_error

Builder = Callable[[Subject, str], Iterable[Block]]


def _for_each(build: Builder, subject: Subject, names: Iterable[str] | None = None) -> Iterator[Block]:
    """With several results, each has a heading, and its name in its figures' names."""
    chosen = list(subject.results if names is None else names)
    for name, stem in zip(chosen, file_stems(chosen), strict=True):
        own = list(build(subject, name))
        if own and len(chosen) > 1:
            yield Words(name, "heading")
            own = [replace(b, name=f"{b.name}_{stem}") if isinstance(b, Picture) else b for b in own]
        yield from own


def _side_by_side(results: Mapping[str, Result]) -> Iterator[Block]:
    if len(results) == 1:
        return
    names = dict.fromkeys(name for result in results.values() for name in result.point)
    columns = [(result.point, result.widths) for result in results.values()]
    rows = [[n, *(with_error(point[n], widths[n]) if n in point else "" for point, widths in columns)] for n in names]
    yield Table(["parameter", *results], rows)
    if len({result.problem.data.digest() for result in results.values()}) > 1:
        text = "These results differ in their bins, data or weights. A plot shows the data of the first that fits it."
        yield Findings([Finding("note", text)])


def _parameter_blocks(subject: Subject) -> Iterator[Block]:
    if any(result.problem.space.dimension for result in subject.results.values()):
        caption = (
            "Each parameter, and each pair. A region is the smallest that holds its share of the posterior. "
            "A thick red edge marks where a range cuts the posterior off."
        )
        # A comparison has a figure of its own for its points.
        points = subject.other_points if subject.comparison is None else {}
        yield Picture("corner", corner_figure(subject.results, points, subject.labels), caption)


def _convergence_blocks(subject: Subject) -> Iterator[Block]:
    if searches := {name: result for name, result in subject.results.items() if result.details.get("history")}:
        caption = "After each stage of the search: the model's best point, and the objective it expects there."
        yield Picture("convergence", convergence_figure(searches, subject.labels), caption)


def _distinct_surrogates(results: Mapping[str, Result]) -> list[str]:
    """Results often share one, which is then shown once."""
    distinct = {repr(result.problem.surrogate.validation) for result in results.values()}
    return list(results) if len(distinct) > 1 else list(results)[:1]


def page_sections(
    subject: Subject, bins: Bins | None, labels: Mapping[str, Labels] | None
) -> dict[str, Sequence[Block]]:
    """By title, without the empty ones. `bins` are the page's, if it has any, and `labels` Rivet's."""
    found: dict[str, Iterable[Block]] = {"Summary": summary_blocks(subject), "Comparison": comparison_blocks(subject)}
    if subject.results and bins is not None:
        found |= {
            "Result": [*_side_by_side(subject.results), *_for_each(sections.result_blocks, subject)],
            "Parameters": _parameter_blocks(subject),
            "Sensitivity": sensitivity_blocks(subject, labels),
            "Convergence": _convergence_blocks(subject),
            "Observables": observable_blocks(subject, bins, labels),
            "Influence": _for_each(sections.influence_blocks, subject),
            "Sampler": _for_each(sections.sampler_blocks, subject),
            "Surrogate": _for_each(sections.surrogate_blocks, subject, _distinct_surrogates(subject.results)),
            "Scans": sections.scan_blocks(subject),
            "Inputs": _for_each(sections.input_blocks, subject),
        }
    elif bins is not None:
        found["Observables"] = observable_blocks(subject, bins, labels)
    found["Terms"] = [Terms(TERMS)]
    return {title: listed for title, blocks in found.items() if (listed := list(blocks))}
