"""The page's section on a comparison of tunes."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from prof_bayes.errors import InputError
from prof_bayes.model.notice import Notice, notices_from_json
from prof_bayes.model.result import Result
from prof_bayes.report.overlay import corner_figure
from prof_bayes.report.page.blocks import Block, Card, Findings, Picture, Table, Words
from prof_bayes.report.page.subject import Subject, lead_name
from prof_bayes.report.page.terms import TERMS
from prof_bayes.report.style import COLUMN_WIDTH, FAINT, INK, add_legend, colour, folded, styled
from prof_bayes.report.text.comparison import comparison_tables
from prof_bayes.report.text.health import Finding, warning_findings

Record = Mapping[str, Any]

_LONG_TABLE = 25


def _draw_objectives(axes: Axes, names: list[str], values: Record, errors: Record) -> Artist:
    x, error = (np.array([table.get(name) for name in names], dtype=float) for table in (values, errors))
    if np.isfinite(x).any():
        best, width = np.nanmin(x), np.nan_to_num(error[np.nanargmin(x)])
        axes.axvspan(best - width, best + width, color=colour(0), alpha=0.15, linewidth=0)
        axes.axvline(best, color=FAINT, linewidth=0.6)
    axes.locator_params("x", nbins=5)
    axes.tick_params("y", length=0)
    axes.margins(x=0.1)
    return axes.errorbar(x, range(len(names)), xerr=np.nan_to_num(error), fmt="o", color=INK, capsize=2).lines[0]


@styled()
def objective_figure(record: Record) -> Figure:
    """Each tune's objective with its standard error, the best on top; and on held-out bins, if there are any."""
    tunes, names, held = record["tunes"], record["stability"]["as given"]["ranking"], record.get("held_out")
    figure = Figure((COLUMN_WIDTH * (2 if held else 1.3), 1 + 0.28 * len(names)), layout="constrained")
    panels = figure.subplots(1, 2 if held else 1, sharey=True, squeeze=False)[0]
    values, errors = ({name: tunes[name][key] for name in names} for key in ("objective", "objective_error"))
    entries = {"fresh runs" if record["rerun"] else "surrogate": _draw_objectives(panels[0], names, values, errors)}
    claimed = np.array([tunes[name].get("claimed") for name in names], dtype=float)
    if np.isfinite(claimed).any():
        (entries["claimed by the method"],) = panels[0].plot(
            claimed, range(len(names)), "D", color=colour(1), mfc="none"
        )
    panels[0].set_yticks(range(len(names)), [folded(name, 28) for name in names])
    panels[0].set(ylim=(len(names) - 0.4, -0.6), xlabel="objective, √(χ²/N)")
    if held:
        _draw_objectives(panels[1], names, held.get("objectives", {}), held.get("errors", {}))
        panels[1].set_xlabel(f"on {held['bins']} held-out bins")
    add_legend(figure, entries, loc="outside upper center", ncols=2)
    return figure


def _distinct_points(record: Record, reference: Result) -> dict[str, dict[str, float]]:
    """Tunes that would hide one another share a marker."""
    tunes, widths = record["tunes"], reference.widths
    groups: dict[str, list[str]] = {}
    for name in (name for name, tune in tunes.items() if set(tune["point"]) == set(widths)):
        point = tunes[name]["point"]
        same = (n for n in groups if all(abs(point[k] - tunes[n]["point"][k]) <= 0.02 * w for k, w in widths.items()))
        groups.setdefault(next(same, name), []).append(name)
    return {", ".join(names): tunes[first]["point"] for first, names in groups.items()}


def _outcome(standing: Record) -> str:
    first, *others = standing["ranking"]
    tied = [name for name in others if name in standing["best"]]
    return f"{first} ties with {', '.join(tied)}" if tied else f"{first} is best"


def _chi2_column(found: Record, names: list[str]) -> list[str]:
    entries = [found["tunes"].get(name) for name in names]
    marks = [" ✓" if name in found["best"] else "" for name in names]
    return [
        f"{e['chi2']:,.0f}{mark}" if e and e["chi2"] is not None else "" for e, mark in zip(entries, marks, strict=True)
    ]


def _against_baseline(record: Record, quoted: str | None) -> Iterator[Finding]:
    """The quoted tune need not be the best, so a reader must see if the baseline beats it."""
    words = {"better": "lower", "tie": "no different", "worse": "higher"}
    for key, where in (("fitted", "fitted"), ("held_out", "held-out")):
        tables = [record.get("chi2", {}).get(name, {"tunes": {}}) for name in (key, f"{key}_5_percent")]
        plain, widened = (table["tunes"].get(quoted, {}).get("against_baseline") for table in tables)
        if plain and widened:
            yield Finding(
                "warning" if plain == widened == "worse" else "good" if plain == widened == "better" else "note",
                f"Against {record['baseline']}, {quoted}'s {where} χ² is {words[plain]}; "
                f"with {tables[1]['added_percent']:g}% added to the errors, {words[widened]}.",
            )


def check_comparison(record: Record) -> None:
    """Refuse a comparison.json that lacks something which its page needs."""
    try:
        lead_name({}, record)
        comparison_tables(record)
        notices_from_json(record)
    except KeyError as error:
        raise InputError(f"the comparison is damaged: it lacks {error}") from None


def verdict_card(record: Record, quoted: str | None = None) -> Card:
    """Which tune won, on the fitted bins and on the held-out ones, and each one's χ² there."""
    source = "In fresh runs" if record["rerun"] else "By the surrogate"
    standing, held = record["stability"]["as given"], record.get("held_out", {})
    found = [Finding("note", f"{source}, on the {record['inputs']['bins']:,} fitted bins, {_outcome(standing)}.")]
    if held.get("ranking"):
        found.append(Finding("note", f"On the {held['bins']:,} held-out bins, {_outcome(held)}."))
    found += _against_baseline(record, quoted)
    if not record["rerun"]:
        found.append(Finding("note", "Nothing was re-run, which favours the tunes fitted to this surrogate."))
    names = standing["ranking"]
    columns = {"tune": names, "objective": [f"{standing['objectives'][name]:.3f}" for name in names]}
    for key, title in (("fitted", "χ², fitted"), ("held_out", "χ², held out")):
        if key in record.get("chi2", {}):
            columns[title] = _chi2_column(record["chi2"][key], names)
    blocks: list[Findings | Table | Words] = [Findings(found), Table.of_columns(columns.items())]
    if "chi2" in record:
        blocks.append(Words("The verdicts go by the objective. ✓ marks the lowest χ², and ties with it.", "small"))
    return Card("verdict", "Which tune is best?", blocks)


def _own_warnings(subject: Subject, record: Record) -> list[Notice]:
    """Without those of its tunes, which the page gives with each result, and the one that the verdict has."""
    repeated = {Notice("comparison.of_tune", name, own) for name, r in subject.results.items() for own in r.warnings}
    repeated.add(Notice("comparison.not_rerun"))
    return [notice for notice in notices_from_json(record) if notice not in repeated]


def comparison_blocks(subject: Subject) -> Iterator[Block]:
    """Nothing, unless the subject has a comparison."""
    record, results = subject.comparison, subject.results
    if record is None:
        return
    ranking, *others = comparison_tables(record)
    yield Table(ranking.header, ranking.rows, ranking.title)
    if any("credible_level" in tune for tune in record["tunes"].values()):
        yield Words(f"Credible level, in the posterior of {record['posterior']}. {TERMS['credible level']}", "small")
    yield Findings(warning_findings(_own_warnings(subject, record)))
    caption = "Lower is better. Bars are standard errors, and the band is that of the best tune."
    yield Picture("objectives", objective_figure(record), caption)
    if (name := record["posterior"]) in results:
        figure = corner_figure({name: results[name]}, _distinct_points(record, results[name]), subject.labels)
        yield Picture("points", figure, f"Each tune's point, on the posterior of {name}.")
    for table in others:
        yield Table(table.header, table.rows, table.title, folded=len(table.rows) > _LONG_TABLE)
    if "command" in record:
        yield Words(record["command"], "code")
