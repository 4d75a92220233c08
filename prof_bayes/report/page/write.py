"""A report's files: the page, its figures and its tables."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from prof_bayes.errors import FilePath, InputError
from prof_bayes.formats.labels import NO_LABELS, ParameterLabels
from prof_bayes.formats.outputs import staged_output
from prof_bayes.model.result import Result
from prof_bayes.report.figures.observables import choose_observables, save_observables
from prof_bayes.report.latex import write_tables
from prof_bayes.report.page.blocks import Picture
from prof_bayes.report.page.comparison import check_comparison
from prof_bayes.report.page.layout import page_sections
from prof_bayes.report.page.plot_data import page_bins, page_labels, plot_data
from prof_bayes.report.page.render import page_html
from prof_bayes.report.page.subject import Point, Subject, lead_name
from prof_bayes.report.style import save_figure
from prof_bayes.studies.real_runs import RealRuns
from prof_bayes.studies.scans import Scan

PAGE, FIGURES, TABLES = "report.html", "figures", "tables"


def write_report(
    results: Mapping[str, Result],
    directory: FilePath,
    comparison: Mapping[str, Any] | None = None,
    *,
    scans: Sequence[Scan] = (),
    defaults: Mapping[str, Point] | None = None,
    runs: Mapping[str, RealRuns] | None = None,
    observables: Sequence[str] = (),
    labels: ParameterLabels = NO_LABELS,
    seed: int = 0,
) -> Path:
    """Write report.html, figures/*.pdf and tables/*.tex into a directory that `staged_output` gave, or any other.

    The results are overlaid under their names. `comparison` is the content of a comparison.json.
    `defaults` are points to compare with, and `runs` real runs, both by name.
    `observables` are patterns for the pages of figures/observables.pdf, and `labels` the parameters' symbols.
    """
    if not results and comparison is None:
        raise InputError("a report needs a result")
    if comparison is not None:
        check_comparison(comparison)
    if (lead := lead_name(results, comparison)) is not None:
        results = {lead: results[lead], **results}
    subject = Subject(results, comparison, scans, defaults or {}, runs or {}, labels, seed)
    figures = Path(directory, FIGURES)
    if results:
        chosen = choose_observables(results, observables, subject.sensitivity)
        save_observables(results, chosen, figures / "observables.pdf", subject.runs)
        write_tables(results, Path(directory, TABLES), subject.runs, labels)
    bins = page_bins(subject)
    titles = data = None
    if bins is not None:
        titles = page_labels(bins)
        data = plot_data(subject, bins, titles or {})
    sections = page_sections(subject, bins, titles)
    for blocks in sections.values():
        for block in blocks:
            if isinstance(block, Picture):
                save_figure(block.figure, figures / f"{block.name}.pdf")
    title = "Comparison of tunes" if comparison is not None else ", ".join(filter(None, results)) or "Tune"
    page = Path(directory, PAGE)
    page.parent.mkdir(parents=True, exist_ok=True)
    page.write_text(page_html(title, sections, data, labels), encoding="utf-8")
    return page


def save_report(
    results: Mapping[str, Result], directory: FilePath, comparison: Mapping[str, Any] | None = None, **options: Any
) -> Path:
    """As `write_report`, with its options, but replacing the directory's earlier report whole or not at all."""
    inputs = [file for result in results.values() for file in result.problem.input_files]
    with staged_output(directory, "report", inputs) as stage:
        write_report(results, stage, comparison, **options)
    return Path(directory, PAGE)
