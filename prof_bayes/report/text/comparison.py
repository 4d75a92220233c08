"""A comparison as titled tables, for the terminal and the page."""

from collections.abc import Iterator, Mapping
from math import isfinite
from typing import Any, NamedTuple

from prof_bayes.model.bins import abridge
from prof_bayes.report.text.tables import cell, left_out_text, rounded, table, with_error

Record = Mapping[str, Any]


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def _known(value: float | None) -> bool:
    return value is not None and isfinite(value)


def _measured(value: float | None, error: float | None) -> str:
    return "" if value is None else with_error(value, error) if _known(error) and error else f"{value:.4f}"


def _verdict(pair: Record) -> str:
    if pair["tie"]:
        return "same point" if pair["difference"] == 0 else "tie"
    return f"{pair['better']} is " + ("better" if _known(pair["p_value"]) else "lower (no error known)")


def ranking_table(record: Record) -> Table:
    tunes, standing, held = record["tunes"], record["stability"]["as given"], record.get("held_out", {})
    order = [*standing["ranking"], *(name for name in tunes if name not in standing["ranking"])]
    against = {frozenset(pair["tunes"]): pair for pair in record["pairs"]}

    def row(name: str) -> dict[str, str]:
        tune, pair = tunes[name], against.get(frozenset([name, order[0]]))
        verdict = "best" if name == order[0] else "" if pair is None else "tie" if pair["tie"] else "worse"
        return {
            "tune": name,
            "objective": _measured(tune["objective"], tune["objective_error"]),
            "against the best": verdict
            + (f" ({pair['significance']:.1f}σ)" if pair and _known(pair["significance"]) else ""),
            "claimed": cell(tune.get("claimed"), ".3f"),
            "held out": _measured(held.get("objectives", {}).get(name), held.get("errors", {}).get(name)),
            "credible level": cell(tune.get("credible_level"), ".0%"),
            "at a bound": abridge(tune["at_bound"], 3),
            "outside the ranges": abridge(tune.get("outside", []), 3),
            "events": cell(tune["events"], ","),
            "seconds": cell(tune["seconds"], ".1f"),
        }

    rows = [row(name) for name in order]
    header = [key for key in rows[0] if any(cells[key] for cells in rows)]
    source = "the surrogate; nothing was re-run"
    if record["rerun"]:
        source = f"{record['replicas']} fresh runs of {record['events_per_replica']:,} events each"
    title = f"Objective √(χ²/N) on {record['inputs']['bins']} bins, from {source}"
    return Table(title, header, [[cells[key] for key in header] for cells in rows])


def chi2_tables(record: Record) -> list[Table]:
    """For the fitted bins and for the held-out ones. Release 0.1.0 did not record them."""
    baseline = record.get("baseline")

    def cells(found: Record, name: str) -> list[str]:
        entry = found["tunes"][name]
        verdict = "best" if name == found["ranking"][0] else "tie" if name in found["best"] else "worse"
        if entry.get("against_baseline") == "better":
            verdict += f", beats {baseline}"
        chi2 = with_error(entry["chi2"], entry["error"]) if _known(entry["error"]) else f"{entry['chi2']:.1f}"
        ratio = "1" if name == baseline else _measured(entry.get("ratio"), entry.get("ratio_error"))
        return [chi2, *([ratio] if baseline else []), verdict]

    tables = []
    for key, words in (("fitted", "fitted"), ("held_out", "held-out")):
        if key in record.get("chi2", {}):
            plain, widened = record["chi2"][key], record["chi2"][f"{key}_5_percent"]
            others = [*([f"over {baseline}'s"] if baseline else []), "verdict"]
            header = ["tune", "χ²", *others, f"χ² with {widened['added_percent']:g}% added", *others]
            rows = [[name, *cells(plain, name), *cells(widened, name)] for name in plain["ranking"]]
            tables.append(Table(f"χ² on the {plain['bins']} {words} bins", header, rows))
    return tables


def _points(record: Record) -> Table:
    tunes = record["tunes"]
    names = dict.fromkeys(name for tune in tunes.values() for name in tune["point"])
    rows = [
        [n, *(with_error(t["point"][n], t["errors"].get(n)) if n in t["point"] else "" for t in tunes.values())]
        for n in names
    ]
    return Table("Points, with each method's own errors", ["parameter", *tunes], rows)


def _pairs(record: Record) -> Table:
    def largest(pulls: Mapping[str, float]) -> str:
        return ", ".join(f"{n} {pulls[n]:+.1f}σ" for n in sorted(pulls, key=lambda n: -abs(pulls[n]))[:2])

    rows = [
        [
            " − ".join(p["tunes"]),
            _measured(p["difference"], p["error"]),
            cell(p["p_value"], ".2g"),
            _verdict(p),
            largest(p["pulls"]),
        ]
        for p in record["pairs"]
    ]
    return Table("Each pair", ["tunes", "difference", "p-value", "verdict", "largest pulls"], rows)


def _stability(record: Record) -> Table:
    names = record["stability"]["as given"]["ranking"]

    def cells(standing: Record) -> list[str]:
        if "ranking" not in standing:
            return ["not judged"] * len(names)
        return [f"{standing['objectives'][name]:.3f}" + "*" * (name in standing["best"]) for name in names]

    rows = [[label, *cells(standing)] for label, standing in record["stability"].items()]
    return Table("Stability of the ranking (* best, or tied with it)", ["objective", *names], rows)


def _compensation(record: Record) -> Iterator[Table]:
    """For a tune with a parameter fixed: how the others moved, and which observables paid."""
    tunes, free = record["tunes"], record["posterior"]
    for pair in record["pairs"]:
        if free not in pair["tunes"]:
            continue
        (name,) = set(pair["tunes"]) - {free}
        if fixed := [f"{key} fixed at {value:g}" for key, value in tunes[name]["fixed"].items()]:
            sign, ours, theirs = 1 if pair["tunes"][0] == name else -1, tunes[name], tunes[free]
            rows = [
                [key, f"{theirs['point'][key]:.4g}", f"{ours['point'][key]:.4g}", f"{sign * pull:+.1f}σ"]
                for key, pull in pair["pulls"].items()
            ]
            chi2 = {
                path: (theirs["observables"][path]["chi2"], entry["chi2"])
                for path, entry in ours["observables"].items()
            }
            for path in sorted(chi2, key=lambda path: -abs(chi2[path][1] - chi2[path][0]))[:5]:
                before, after = chi2[path]
                rows.append([f"χ² of {path}", f"{before:.1f}", f"{after:.1f}", f"{after - before:+.1f}"])
            yield Table(f"What changes with {', '.join(fixed)}", ["", free, name, "change"], rows)


def _evidence(evidence: Record) -> Table:
    rows = [
        [
            name,
            *(with_error(ratio, model["log_ratio_error"][key]) for key, ratio in model["log_ratio"].items()),
            cell(model.get("log_ratio_scatter") or None, ".1f"),
            cell(model.get("model_error"), ".1%"),
            cell(model.get("chi2"), ".0f"),
            rounded(sum(entry["chi2"] for entry in model["analyses"].values()), 10),
            f"{model['mean_p_value']:.3f}",
            "preferred" if name == evidence["preferred"] else "tie" if model["ties_with_best"] else "disfavoured",
        ]
        for name, model in evidence["models"].items()
    ]
    title = f"Evidence against {evidence['best']}, with common errors and T = {evidence['temperature']:.3g}"
    ratios = ["ln ratio at T/2", "at T", "at 2T", "scatter by observable"]
    fits = ["own model error", "χ², common errors", "χ², stated errors", "mean p-value"]
    return Table(title, ["model", *ratios, *fits, "verdict"], rows)


def _observables(title: str, entries: Record) -> Table:
    judged = {name: entry["observables"] for name, entry in entries.items() if "observables" in entry}
    rows = [
        [
            path,
            str(first["bins"]),
            *(text for own in judged.values() for text in (f"{own[path]['chi2']:.1f}", f"{own[path]['p_value']:.2g}")),
        ]
        for path, first in next(iter(judged.values())).items()
    ]
    return Table(title, ["observable", "bins", *(f"{name} {what}" for name in judged for what in ("χ²", "p"))], rows)


def comparison_tables(record: Record, long: bool = True) -> list[Table]:
    """The ranking first. `long` adds those of the pairs and of the observables."""
    unlike = [[name, "; ".join(tune["differences"])] for name, tune in record["tunes"].items() if tune["differences"]]
    tables = [
        ranking_table(record),
        *(chi2_tables(record) if long else []),
        _points(record),
        *([_pairs(record)] if long else []),
        _stability(record),
        *_compensation(record),
    ]
    tables.append(Table("Inputs that differ from the common problem", ["tune", "difference"], unlike))
    tables += [_evidence(record["evidence"])] if "evidence" in record else []
    if long:
        tables.append(_observables("Each observable, by tune", record["tunes"]))
        if "tunes" in record.get("held_out", {}):
            tables.append(_observables("Each held-out observable, by tune", record["held_out"]["tunes"]))
        if "evidence" in record:
            tables.append(_observables("Each observable, by model, with stated errors", record["evidence"]["models"]))
    return [found for found in tables if found.rows]


def comparison_text(record: Record) -> str:
    """The ranking and χ² come last, where the eye lands. The pairs are left to the page."""
    ranking, *others = comparison_tables(record, long=False)
    shown = [*others, ranking, *chi2_tables(record)]
    parts = [left_out_text(record["inputs"]["left_out"]), *(f"{t.title}\n{table(t.header, t.rows)}" for t in shown)]
    return "\n\n".join(part for part in parts if part)
