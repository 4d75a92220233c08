"""One self-contained HTML page on one or more results, and its figures as PDF."""

import base64
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2

from prof_bayes.errors import FilePath, InputError
from prof_bayes.formats.outputs import staged_output
from prof_bayes.model.result import Result
from prof_bayes.progress import progress
from prof_bayes.report import sections
from prof_bayes.report.blocks import Block, Findings, Gallery, Picture, Table, Words
from prof_bayes.report.comparison_page import comparison_blocks
from prof_bayes.report.figures.diagnostic_plots import convergence_figure, p_value_figure
from prof_bayes.report.gallery import observable_blocks
from prof_bayes.report.overlay import corner_figure
from prof_bayes.report.sketch import save_sketches
from prof_bayes.report.style import file_stems, printable, save_figure, svg_bytes
from prof_bayes.report.tex import pieces_of
from prof_bayes.report.text.tables import with_error
from prof_bayes.stats.diagnostics import diagnose
from prof_bayes.studies.scans import Scan
from prof_bayes.studies.versions import loaded_versions

PAGE, FIGURES = "report.html", "figures"

Builder = Callable[[Result, Mapping[str, Any]], Iterable[Block]]


def _judged(result: Result) -> Mapping[str, Any]:
    if "observables" in result.details:
        return result.details
    return diagnose(result.problem, result.point, result.widths)


def _for_each(build: Builder, results: Mapping[str, Result], judged: Mapping[str, Any]) -> list[Block]:
    """With several results, each has a heading, and its name in its figures' names."""
    blocks: list[Block] = []
    for (label, result), stem in zip(results.items(), file_stems(results), strict=True):
        own = list(build(result, judged[label]))
        if own and len(results) > 1:
            own = [replace(b, name=f"{b.name}_{stem}") if isinstance(b, Picture) else b for b in own]
            own.insert(0, Words(label, "heading"))
        blocks += own
    return blocks


def _side_by_side(results: Mapping[str, Result]) -> list[Block]:
    if len(results) == 1:
        return []
    names = dict.fromkeys(name for result in results.values() for name in result.point)
    columns = [(result.point, result.widths) for result in results.values()]
    rows = [[n, *(with_error(point[n], widths[n]) if n in point else "" for point, widths in columns)] for n in names]
    blocks: list[Block] = [Table(["parameter", *results], rows)]
    if len({result.problem.data.digest() for result in results.values()}) > 1:
        text = "These results differ in their bins, data or weights. A plot shows the data of the first that fits it."
        blocks.append(Findings([("note", text)]))
    return blocks


def _surrogates(results: Mapping[str, Result]) -> Mapping[str, Result]:
    """Results often share one, which is then shown once."""
    distinct = {repr(result.problem.surrogate.validation) for result in results.values()}
    return results if len(distinct) > 1 else dict(list(results.items())[:1])


def _sections(
    results: Mapping[str, Result], comparison: Mapping[str, Any] | None, scans: Sequence[Scan], seed: int
) -> dict[str, Sequence[Block]]:
    judged = {label: _judged(result) for label, result in results.items()}
    found: dict[str, Sequence[Block]] = {}
    if comparison is not None:
        found["Comparison"] = comparison_blocks(comparison, results)
    if not results:
        return found
    found["Result"] = [*_side_by_side(results), *_for_each(sections.result_blocks, results, judged)]
    if any(result.problem.space.dimension for result in results.values()):
        caption = "Each parameter, and each pair. A region is the smallest that holds its share of the posterior."
        if len(results) == 1 and next(iter(results.values())).posterior is not None:
            caption += " A title gives the mean and standard deviation."
        found["Parameters"] = [Picture("corner", corner_figure(results), caption)]
    if searches := {label: result for label, result in results.items() if result.details.get("history")}:
        caption = "After each stage of the search: the model's best point, and the objective it expects there."
        found["Convergence"] = [Picture("convergence", convergence_figure(searches), caption)]
    spread = p_value_figure({label: own["observables"] for label, own in judged.items()})
    caption = "A generator that described the data would spread the p-values evenly."
    found["Observables"] = [*observable_blocks(results, judged, seed), Picture("p-values", spread, caption)]
    found["Influence"] = _for_each(sections.influence_blocks, results, judged)
    found["Sampler"] = _for_each(sections.sampler_blocks, results, judged)
    found["Surrogate"] = _for_each(sections.surrogate_blocks, _surrogates(results), judged)
    found["Scans"] = list(sections.scan_blocks(scans))
    found["Inputs"] = _for_each(sections.input_blocks, results, judged)
    return {title: blocks for title, blocks in found.items() if blocks}


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("prof_bayes.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "printable": printable,
        "pieces": pieces_of,
        "svg_base64": lambda figure: base64.b64encode(svg_bytes(figure)).decode(),
    }
    return environment.get_template("page.html")


def write_report(
    results: Mapping[str, Result],
    directory: FilePath,
    comparison: Mapping[str, Any] | None = None,
    *,
    scans: Sequence[Scan] = (),
    seed: int = 0,
) -> Path:
    """Write report.html and figures/*.pdf into a directory that `staged_output` gave, or any other.

    The results are overlaid under their names. `comparison` is the content of a comparison.json.
    """
    if not results and comparison is None:
        raise InputError("a report needs a result")
    found, figures = _sections(results, comparison, scans, seed), Path(directory, FIGURES)
    for block in (block for blocks in found.values() for block in blocks):
        if isinstance(block, Picture):
            save_figure(block.figure, figures / f"{block.name}.pdf")
        elif isinstance(block, Gallery):
            sketches = progress([observable.sketch for observable in block.observables], "drawing observables")
            save_sketches(sketches, figures / "observables.pdf")
    title = "Comparison of tunes" if comparison is not None else ", ".join(filter(None, results)) or "Tune"
    page = Path(directory, PAGE)
    page.parent.mkdir(parents=True, exist_ok=True)
    versions = sections.versions_text(loaded_versions())
    page.write_text(_template().render(title=title, sections=found, versions=versions), encoding="utf-8")
    return page


def save_report(
    results: Mapping[str, Result],
    directory: FilePath,
    comparison: Mapping[str, Any] | None = None,
    *,
    scans: Sequence[Scan] = (),
    seed: int = 0,
) -> Path:
    """As `write_report`, but replacing the directory's earlier report whole or not at all."""
    inputs = [file for result in results.values() for file in result.problem.input_files]
    with staged_output(directory, "report", inputs) as stage:
        write_report(results, stage, comparison, scans=scans, seed=seed)
    return Path(directory, PAGE)
