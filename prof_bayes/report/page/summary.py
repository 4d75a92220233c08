"""The first screen: the tune to quote, whether to trust it, how it compares with the default, and what to do next."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from prof_bayes.model.bins import abridge
from prof_bayes.model.result import Posterior, Result
from prof_bayes.report.page.blocks import Block, Card, Findings, Overview, Parameter, Table, Words
from prof_bayes.report.page.comparison import verdict_card
from prof_bayes.report.page.rivals import Fits
from prof_bayes.report.page.subject import Point, Subject
from prof_bayes.report.text.health import Finding, headline, trust_findings
from prof_bayes.report.text.tables import region_text, rounded
from prof_bayes.report.text.verdict import verdict
from prof_bayes.stats.cut_off import cutting_bounds
from prof_bayes.studies.real_runs import SURROGATE, at_tune

_MOST_OTHER_COLUMNS = 2


def _uncertainties(result: Result) -> tuple[str, list[str]]:
    """The heading and the cells of the column beside the values."""
    widths, names = result.widths, result.problem.space.names
    free = result.problem.space.free_names
    if result.posterior is None:
        errors = [f"± {rounded(widths[name], widths[name])}" if widths[name] else "" for name in names]
        return "fit error", [error if name in free else "fixed" for name, error in zip(names, errors, strict=True)]
    regions = result.posterior.intervals()
    return "68% interval", [region_text(regions[name], widths[name]) if name in free else "fixed" for name in names]


def _outside_an_interval(point: Point, posterior: Posterior) -> bool:
    regions = posterior.intervals()
    return any(not any(low <= point[name] <= high for low, high in own) for name, own in regions.items())


def _quote_card(subject: Subject) -> Card:
    result = subject.lead
    names, widths = result.problem.space.names, result.widths
    heading, uncertainties = _uncertainties(result)
    columns: list[tuple[str, list[Any]]] = [
        ("parameter", [Parameter(name) for name in names]),
        ("value", [rounded(result.point[name], widths[name]) for name in names]),
        (heading, uncertainties),
    ]
    for label, point in list(subject.other_points.items())[:_MOST_OTHER_COLUMNS]:
        columns.append((label, [f"{point[name]:.4g}" for name in names]))
    if result.has_own_point:
        text = "The values are the method's best point"
    else:
        text = "The values are the posterior's mode" if result.posterior else "The values are Minuit's minimum"
    text += ", which point.dat has with all digits. Use them together, since they are correlated."
    if cut := result.posterior and cutting_bounds(result.posterior):
        columns.append(("cut off at", [" and ".join(f"{end:.3g}" for end in cut.get(name, ())) for name in names]))
        text += " Where a range cuts the posterior off, the data allow values beyond it: quote that side as a limit."
    if result.posterior is not None and _outside_an_interval(result.point, result.posterior):
        text += " Each interval is of one parameter alone, so it need not hold the joint value."
    table = Table.of_columns(columns)
    title = "The tune to quote" + (f": {subject.lead_name}" if len(subject.results) > 1 else "")
    return Card("quote", title, [table, Words(text, "small")])


def _against(ours: Fits, theirs: Fits, name: str, source: str) -> Finding:
    """On the observables where both were judged on the same bins."""
    rows = [
        (entry["chi2"], theirs[path]["chi2"], entry["bins"])
        for path, entry in ours.items()
        if path in theirs and theirs[path]["bins"] == entry["bins"]
    ]
    table = np.array(rows, dtype=float).reshape(-1, 3)
    own, other, bins = table[np.isfinite(table).all(axis=1)].T
    if not other.sum() > 0:
        return Finding("note", f"The tune and {name} share no observable to be compared on.")
    change = own.sum() / other.sum() - 1
    return Finding(
        "good" if change < 0 else "note",
        f"{source}, the tune's χ² is {abs(change):.0%} {'below' if change < 0 else 'above'} that of {name}: "
        f"{own.sum():,.0f} against {other.sum():,.0f} for {bins.sum():,.0f} bins. "
        f"It is lower in {(own < other).sum()} of {len(own)} observables.",
    )


def _runs_at_tune(subject: Subject) -> list[str]:
    return [name for name, runs in subject.runs.items() if at_tune(runs, subject.lead)]


def _default_findings(subject: Subject) -> Iterator[Finding]:
    fits = subject.run_fits
    checks = [name for name in _runs_at_tune(subject) if name in fits]
    for name in (name for name in subject.runs if name in fits and name not in checks):
        if checks:
            yield _against(fits[checks[0]], fits[name], name, "In real runs")
        else:
            yield _against(fits[SURROGATE], fits[name], f"the run {name}", "By its surrogate")
    for rival in subject.default_rivals:
        yield _against(subject.judged[subject.lead_name]["observables"], rival.fits, rival.name, "By the surrogate")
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
        return [Overview(verdict_card(subject.comparison), [])]
    result, judged = subject.lead, subject.judged[subject.lead_name]
    cards = [Card("trust", "Can it be trusted?", [Findings(trust_findings(result, judged))])]
    if subject.comparison is not None:
        cards.insert(0, verdict_card(subject.comparison))
    if subject.comparison is None or subject.defaults or subject.runs:
        cards.append(_default_card(subject))
    cards.append(Card("next", "What next?", [Findings([Finding("step", step) for step in _next_steps(subject)])]))
    return [Words(headline(result)), Overview(_quote_card(subject), cards)]
