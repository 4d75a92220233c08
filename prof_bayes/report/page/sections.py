"""The sections of the page that tell of one result at a time."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import asdict

import numpy as np

from prof_bayes.formats.paths import analysis_of
from prof_bayes.model.bins import abridge
from prof_bayes.model.observations import Observations
from prof_bayes.report.figures import diagnostic_plots
from prof_bayes.report.figures.scan_plots import scan_figure
from prof_bayes.report.page.blocks import Block, Findings, Picture, Table, Words
from prof_bayes.report.page.subject import Subject
from prof_bayes.report.style import file_stems
from prof_bayes.report.text.health import Finding, detail_findings, headline, result_warnings, trust_findings
from prof_bayes.report.text.tables import cell, parameter_rows, posterior_text
from prof_bayes.studies.scans import fit_error


def result_blocks(subject: Subject, label: str) -> Iterator[Block]:
    """What the first screen says of the lead is not said again."""
    result, judged = subject.results[label], subject.judged[label]
    found = detail_findings(result, judged)
    if label != subject.lead_name:
        yield Words(headline(result))
        found = result_warnings(result) + trust_findings(result, judged) + found
    yield Table(*parameter_rows(result))
    yield Findings(found)


def influence_blocks(subject: Subject, label: str) -> Iterator[Block]:
    result, judged = subject.results[label], subject.judged[label]
    groups = [judged[key] for key in ("analyses", "observables") if len(judged[key]) > 1]
    if groups and any(entry.get("pull") for entry in judged["observables"].values()):
        caption = (
            "How far each parameter would move if one analysis or observable were left out, in units of "
            f"{'its posterior width' if result.posterior else 'the Minuit error'}. These pull hardest. "
            "The shifts are linear estimates, within the ranges."
        )
        yield Picture("influence", diagnostic_plots.influence_figure(groups, result.widths, subject.labels), caption)
    rows = [
        [name, entry["bins"], cell(entry["chi2"], ".1f"), cell(entry["p_value"], ".2g"), cell(entry.get("pull"), ".2f")]
        for name, entry in judged["analyses"].items()
    ]
    header = ["analysis", "bins", "χ²", "p-value", "shift without it / σ"]
    # Without its only analysis there is no tune, and so no shift.
    yield Table(header, rows) if len(rows) > 1 else Table(header[:-1], [row[:-1] for row in rows])


def sampler_blocks(subject: Subject, label: str) -> Iterator[Block]:
    result = subject.results[label]
    if result.posterior is None:
        return
    found = result.posterior.diagnostics
    yield Words(f"{posterior_text(result.posterior)}.")
    if "log_volume" in found:
        caption = (
            f"Nested sampling with {found['live_points']:,} live points and {found['likelihood_calls']:,} likelihood "
            "calls. Both curves should level off before they end."
        )
        yield Picture("sampler", diagnostic_plots.nested_figure(found), caption)
    if "traces" in found:
        rates = " and ".join(f"{rate:.0%} of {kind}s" for kind, rate in found["acceptance"].items())
        caption = (
            f"The first few of {found['chains']} chains, of {found['steps']:,} steps each, which accepted {rates}. "
            "They should overlap and not drift."
        )
        yield Picture("sampler", diagnostic_plots.trace_figure(found, subject.labels), caption)
        rows = [[name, cell(r_hat, ".4f"), cell(found["ess"][name], ".0f")] for name, r_hat in found["r_hat"].items()]
        rows.append(["all at once", cell(found["r_hat_multivariate"], ".4f"), ""])
        yield Table(["parameter", "R-hat", "effective samples"], rows)


def surrogate_blocks(subject: Subject, label: str) -> Iterator[Block]:
    result = subject.results[label]
    if not (found := result.problem.surrogate.validation):
        yield Words("The surrogate came without validation. To get it, tune from the runs or use prof2-bayes ipol.")
        return
    yield Words(f"A polynomial of order {found['order']} ({found['fit']} fit), from {found['runs']} runs.")
    notes = [Finding("note", advice) for advice in found["advice"]]
    if outlying := found["outlying_runs"]:
        notes.append(Finding("warning", f"These runs are predicted much worse than the rest: {abridge(outlying, 20)}."))
    if outside := found["outside_envelope"]:
        notes.append(
            Finding("note", f"The data lie outside the runs' envelope in {found['bins_outside_envelope']} bins.")
        )
    yield Findings(notes)
    caption = (
        "How much each parameter moves the bins, and how well left-out runs are predicted: 1 is the best possible."
    )
    yield Picture("surrogate", diagnostic_plots.validation_figure(found, subject.labels), caption)
    if rows := [[c["order"], c["fit"], cell(c["relative_residual"], ".3f")] for c in found["candidates"]]:
        yield Table(["order", "fit", "left-out residual / the best"], rows, "Fits that were tried", folded=True)
    rows = [[path, cell(e["pull"], ".2f"), cell(e["residual"], ".2%")] for path, e in found["observables"].items()]
    yield Table(["observable", "rms pull", "residual"], rows, "Left-out runs, by observable", folded=True)
    if outside:
        yield Table(["bin"], [[name] for name in outside], "Data outside the runs' envelope", folded=True)


def scan_blocks(subject: Subject) -> Iterator[Block]:
    scans = subject.scans
    if not scans:
        return
    known = all(fit_error(scan.surrogate, scan.points).any(axis=1).all() for scan in scans)
    yield Words(
        "Real runs along one parameter at a time, against the surrogate. A pull is a run's miss over its own error"
        + (" and the fit's together." if known else ". This surrogate does not tell the error of its fit.")
    )
    rows = []
    for scan in scans:
        pulls = scan.pulls if len(scan.pulls) else np.array([np.nan])
        within = np.mean(np.abs(pulls) < 2) if np.isfinite(pulls).all() else None
        rows.append([scan.name, len(scan.points), cell(np.sqrt(np.mean(pulls**2)), ".2f"), cell(within, ".1%")])
    yield Table(["parameter", "runs", "rms pull", "within 2σ"], rows)
    for scan, stem in zip(scans, file_stems(scan.name for scan in scans), strict=True):
        yield Picture(f"scan_{stem}", scan_figure(scan, subject.labels), f"The scan of {scan.name}.")


def input_blocks(subject: Subject, label: str) -> Iterator[Block]:
    result = subject.results[label]
    problem, space = result.problem, result.problem.space
    if command := result.details.get("command"):
        yield Words(command, "code")
    rows: list[list[object]] = [[role, file] for role, files in problem.sources.items() for file in files]
    rows += [["digest of the bins, data and weights", problem.data.digest()], ["seed", result.seed]]
    rows += [[key.replace("_", " "), value] for key, value in asdict(problem.errors).items()]
    rows += [["constraint", constraint.expression] for constraint in space.constraints]
    if versions := result.details.get("versions"):
        rows.append(["made with", versions_text(versions)])
    yield Table(["input", "value"], rows)
    rows = []
    for index, name in enumerate(space.names):
        prior = space.priors.get(name)
        kind = " ".join([prior.kind, *(f"{number:g}" for number in prior.numbers)]) if prior else "uniform"
        if prior is not None and prior.is_earlier:
            kind = "the earlier tune's posterior"
        ends = (space.low, space.high, problem.surrogate.low, problem.surrogate.high)
        rows.append([name, kind if space.free[index] else "fixed", *(f"{end[index]:g}" for end in ends)])
    yield Table(["parameter", "prior", "from", "to", "runs from", "runs to"], rows)
    if problem.weight_lines:
        yield Table(["line"], [[line] for line in problem.weight_lines], "The weights file", folded=True)
    if rows := [[name, reason] for reason, names in problem.left_out.items() for name in names]:
        yield Table(["what", "why"], rows, "Left out of the fit", folded=True)
    yield from _error_source_blocks(problem.data)


def _error_source_blocks(data: Observations) -> Iterator[Block]:
    """An analysis uses the same labels in many histograms, so each of its labels gets one row."""
    histograms = defaultdict(list)
    for path, sources in data.error_sources.items():
        for source in sources:
            histograms[analysis_of(path), source.label, source.kind.value].append(path)
    if not histograms:
        yield Words("No breakdown of the data's errors into sources is recorded in this result.", "small")
        return
    rows = [[*key, len(paths)] for key, paths in histograms.items()]
    title = "How the sources of the data's errors were classed"
    yield Table(["analysis", "label", "counts as", "histograms"], rows, title, folded=True)
    text = (
        "The class matters only with --correlation: an independent source differs from bin to bin, a correlated one "
        "moves a histogram's bins together, and a total restates other sources and is not added to them."
    )
    yield Words(text, "small")


def versions_text(versions: Mapping[str, str]) -> str:
    return ", ".join(f"{name} {version}" for name, version in versions.items())
