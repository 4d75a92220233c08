"""The first screen: the tune to quote, whether to trust it, how it compares with the default, and what to do next."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from prof_bayes.model.bins import abridge
from prof_bayes.model.result import Posterior, Result
from prof_bayes.report.page.blocks import Block, Card, Findings, Overview, Parameter, Table, Words
from prof_bayes.report.page.comparison import verdict_card
from prof_bayes.report.page.rivals import Fits, fits_of_runs, rival_at
from prof_bayes.report.page.subject import Point, Subject
from prof_bayes.report.text.health import Finding, headline, result_warnings, trust_findings
from prof_bayes.report.text.tables import cell, counted, region_text, rounded
from prof_bayes.report.text.verdict import verdict
from prof_bayes.stats.cut_off import cutting_bounds
from prof_bayes.studies.compare_scores import ADDED_PERCENT
from prof_bayes.studies.real_runs import SURROGATE, at_tune


def _uncertainties(result: Result) -> tuple[str, list[str]]:
    """The heading and the cells of the column beside the values."""
    widths, posterior = result.widths, result.whole_posterior
    if posterior is None:
        fixed = set(result.point) - set(result.problem.space.free_names)
        errors = {name: f"± {rounded(width, width)}" if width else "" for name, width in widths.items()}
        return "fit error", ["fixed" if name in fixed else errors[name] for name in result.point]
    regions = posterior.intervals()
    return "68% interval", [region_text(regions[n], widths[n]) if widths[n] else "fixed" for n in result.point]


def _cut_sides(bounds: Sequence[float], ends: tuple[float, float]) -> str:
    if len(bounds) == 1:
        return "below" if bounds[0] == ends[0] else "above"
    return "both"


def _outside_an_interval(point: Point, posterior: Posterior) -> bool:
    regions = posterior.intervals()
    return any(not any(low <= point[name] <= high for low, high in own) for name, own in regions.items())


def _quote_card(subject: Subject) -> Card:
    result = subject.lead
    names, widths = list(result.point), result.widths
    ranges = result.problem.space.ranges
    heading, uncertainties = _uncertainties(result)
    columns: list[tuple[str, list[Any]]] = [
        ("parameter", [Parameter(name) for name in names]),
        ("value", [rounded(result.point[name], widths[name]) for name in names]),
        (heading, uncertainties),
    ]
    for label, point in list(subject.other_points.items())[:1]:
        columns.append((label, [cell(point.get(name), ".4g") for name in names]))
    if result.has_own_point:
        text = "The values are the method's best point"
    else:
        text = "The values are the posterior's mode" if result.posterior else "The values are Minuit's minimum"
    text += ", which point.dat has with all digits. Use them together, since they are correlated."
    if carried := [name for name in names if name not in ranges]:
        text += f" From the earlier tune, and not varied in these runs: {abridge(carried, 8)}."
    if cut := result.posterior and cutting_bounds(result.posterior):
        columns.append(("cut off", [_cut_sides(cut[name], ranges[name]) if name in cut else "" for name in names]))
        text += " Where it is cut off, that side of an interval is set by the range and not by the data."
    if result.posterior is not None and _outside_an_interval(result.point, result.posterior):
        text += " Each interval is of one parameter alone, so it need not hold the joint value."
    table = Table.of_columns(columns)
    title = "The tune to quote" + (f": {subject.lead_name}" if len(subject.results) > 1 else "")
    return Card("quote", title, [table, Words(text, "small")])


def _shared(ours: Fits, theirs: Fits) -> np.ndarray:
    """(3, observables): both χ² and the number of bins, where both were judged on the same bins."""
    rows = [
        (entry["chi2"], theirs[path]["chi2"], entry["bins"])
        for path, entry in ours.items()
        if path in theirs and theirs[path]["bins"] == entry["bins"]
    ]
    table = np.array(rows, dtype=float).reshape(-1, 3)
    return table[np.isfinite(table).all(axis=1)].T


def _change_text(own: np.ndarray, other: np.ndarray) -> str:
    change = own.sum() / other.sum() - 1
    return f"{abs(change):.0%} {'lower' if change < 0 else 'higher'}"


def _against(name: str, source: str, stated: tuple[Fits, Fits], widened: tuple[Fits, Fits]) -> Finding:
    """Each pair is the tune's and the other's. With errors `widened`, a few precise bins no longer decide."""
    own, other, bins = _shared(*stated)
    if not other.sum() > 0:
        return Finding("note", f"The tune and {name} share no observable to be compared on.")
    wide_own, wide_other, _ = _shared(*widened)
    return Finding(
        "good" if own.sum() < other.sum() and wide_own.sum() < wide_other.sum() else "note",
        f"{source}, the tune's χ² is {_change_text(own, other)} than that of {name}: {own.sum():,.0f} against "
        f"{other.sum():,.0f} for {bins.sum():,.0f} bins, and lower in {(own < other).sum()} of {len(own)} observables. "
        f"With {ADDED_PERCENT:g}% of the data added to the errors, it is {_change_text(wide_own, wide_other)}.",
    )


def _runs_at_tune(subject: Subject) -> list[str]:
    return [name for name, runs in subject.runs.items() if at_tune(runs, subject.lead)]


def _default_findings(subject: Subject) -> Iterator[Finding]:
    lead = subject.lead
    errors = replace(lead.problem.errors, theory_error=np.hypot(lead.problem.errors.theory_error, ADDED_PERCENT))
    widened = replace(lead, problem=replace(lead.problem, errors=errors))
    fits, wide_fits = subject.run_fits, fits_of_runs(widened, subject.runs)
    checks = [name for name in _runs_at_tune(subject) if name in fits]
    ours, source = (checks[0], "In real runs") if checks else (SURROGATE, "By the surrogate against a real run")
    for name in (name for name in subject.runs if name in fits and name not in checks):
        yield _against(name, source, (fits[ours], fits[name]), (wide_fits[ours], wide_fits[name]))
    for rival in subject.default_rivals:
        stated = subject.judged[subject.lead_name]["observables"], rival.fits
        own, other = (
            rival_at(rival.name, point, widened) for point in (lead.point, subject.default_points[rival.name])
        )
        yield _against(rival.name, "By the surrogate", stated, (own.fits, other.fits))
        if rival.beyond:
            text = f"{rival.name} lies outside the sampled box in {abridge(rival.beyond)}, so its χ² is extrapolated."
            yield Finding("warning", text)
        if rival.unused:
            yield Finding("note", f"{rival.name} also sets {abridge(rival.unused)}, which the runs did not vary.")


def _default_card(subject: Subject) -> Card:
    found = list(_default_findings(subject))
    if not found:
        found = [Finding("note", "No default is known. Give its values with --default FILE, or its run with --run.")]
    return Card("default", "How does it compare with the default?", [Findings(found)])


def _next_steps(subject: Subject) -> Iterator[str]:
    result = subject.lead
    if found := verdict(result):
        yield from found.steps
    if result.posterior is None and result.problem.space.dimension:
        yield "For intervals that can be quoted, tune with a sampler."
    rerun = subject.comparison is not None and subject.comparison["rerun"]
    confirmed = "history" in result.details and result.details.get("objective") is not None
    if not (rerun or confirmed or _runs_at_tune(subject)):
        yield "Check the tune in the generator: make a run at point.dat, and give it to report as --run tune=DIR."
    yield "For production, prof2-bayes predict writes the eigentunes and fills your cards."


def summary_blocks(subject: Subject) -> list[Block]:
    """A comparison's verdict takes the place of the default's."""
    if not subject.results:
        assert subject.comparison is not None
        return [Overview([verdict_card(subject.comparison)], [])]
    result, judged = subject.lead, subject.judged[subject.lead_name]
    trust, warnings = trust_findings(result, judged), result_warnings(result)
    if warnings:
        trust.append(Finding("note", f"Below: {counted(len(warnings), 'warning')}."))
    cards = [Card("trust", "Can it be trusted?", [Findings(trust)])]
    left = [_quote_card(subject)]
    if subject.comparison is not None:
        left.insert(0, verdict_card(subject.comparison, subject.lead_name))
    if subject.comparison is None or subject.defaults or subject.runs:
        cards.append(_default_card(subject))
    cards.append(Card("next", "What next?", [Findings([Finding("step", step) for step in _next_steps(subject)])]))
    if warnings:
        cards.append(Card("warnings", "Warnings", [Findings(warnings)]))
    return [Words(headline(result)), Overview(left, cards)]
