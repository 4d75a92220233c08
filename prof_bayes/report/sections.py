"""The sections of the page that tell of one result at a time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from prof_bayes.model.bins import abridge
from prof_bayes.model.result import Result
from prof_bayes.report.blocks import Block, Findings, Picture, Table, Words
from prof_bayes.report.figures import diagnostic_plots
from prof_bayes.report.figures.scan_plots import scan_figure
from prof_bayes.report.style import file_stems
from prof_bayes.report.text.health import findings, headline
from prof_bayes.report.text.tables import cell, parameter_rows, posterior_text
from prof_bayes.studies.scans import Scan, fit_error


def result_blocks(result: Result, judged: Mapping[str, Any]) -> Iterator[Block]:
    yield Words(headline(result))
    yield Table(*parameter_rows(result))
    yield Findings(findings(result, judged))


def influence_blocks(result: Result, judged: Mapping[str, Any]) -> Iterator[Block]:
    groups = [judged[key] for key in ("analyses", "observables") if len(judged[key]) > 1]
    if groups and any(entry.get("pull") for entry in judged["observables"].values()):
        caption = (
            "How far each parameter would move if one analysis or observable were left out, in units of "
            f"{'its posterior width' if result.posterior else 'the Minuit error'}. These pull hardest."
        )
        yield Picture("influence", diagnostic_plots.influence_figure(groups, result.widths), caption)
    rows = [
        [name, entry["bins"], cell(entry["chi2"], ".1f"), cell(entry["p_value"], ".2g"), cell(entry.get("pull"), ".2f")]
        for name, entry in judged["analyses"].items()
    ]
    yield Table(["analysis", "bins", "χ²", "p-value", "shift without it / σ"], rows)


def sampler_blocks(result: Result, _: Mapping[str, Any]) -> Iterator[Block]:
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
        yield Picture("sampler", diagnostic_plots.trace_figure(found), caption)
        rows = [[name, cell(r_hat, ".4f"), cell(found["ess"][name], ".0f")] for name, r_hat in found["r_hat"].items()]
        rows.append(["all at once", cell(found["r_hat_multivariate"], ".4f"), ""])
        yield Table(["parameter", "R-hat", "effective samples"], rows)


def surrogate_blocks(result: Result, _: Mapping[str, Any]) -> Iterator[Block]:
    if not (found := result.problem.surrogate.validation):
        yield Words("The surrogate came without validation. To get it, tune from the runs or use prof2-bayes ipol.")
        return
    yield Words(f"A polynomial of order {found['order']} ({found['fit']} fit), from {found['runs']} runs.")
    notes = [("note", advice) for advice in found["advice"]]
    if outlying := found["outlying_runs"]:
        notes.append(("warning", f"These runs are predicted much worse than the rest: {abridge(outlying, 20)}."))
    if outside := found["outside_envelope"]:
        notes.append(("note", f"The data lie outside the runs' envelope in {found['bins_outside_envelope']} bins."))
    yield Findings(notes)
    caption = (
        "How much each parameter moves the bins, and how well left-out runs are predicted: 1 is the best possible."
    )
    yield Picture("surrogate", diagnostic_plots.validation_figure(found), caption)
    if rows := [[c["order"], c["fit"], cell(c["relative_residual"], ".3f")] for c in found["candidates"]]:
        yield Table(["order", "fit", "left-out residual / the best"], rows, "Fits that were tried", folded=True)
    rows = [[path, cell(e["pull"], ".2f"), cell(e["residual"], ".2%")] for path, e in found["observables"].items()]
    yield Table(["observable", "rms pull", "residual"], rows, "Left-out runs, by observable", folded=True)
    if outside:
        yield Table(["bin"], [[name] for name in outside], "Data outside the runs' envelope", folded=True)


def scan_blocks(scans: Sequence[Scan]) -> Iterator[Block]:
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
        yield Picture(f"scan_{stem}", scan_figure(scan), f"The scan of {scan.name}.")


def input_blocks(result: Result, _: Mapping[str, Any]) -> Iterator[Block]:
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
        ends = (space.low, space.high, problem.surrogate.low, problem.surrogate.high)
        rows.append([name, kind if space.free[index] else "fixed", *(f"{end[index]:g}" for end in ends)])
    yield Table(["parameter", "prior", "from", "to", "runs from", "runs to"], rows)
    if problem.weight_lines:
        yield Table(["line"], [[line] for line in problem.weight_lines], "The weights file", folded=True)
    if rows := [[name, reason] for reason, names in problem.left_out.items() for name in names]:
        yield Table(["what", "why"], rows, "Left out of the fit", folded=True)


def versions_text(versions: Mapping[str, str]) -> str:
    return ", ".join(f"{name} {version}" for name, version in versions.items())
