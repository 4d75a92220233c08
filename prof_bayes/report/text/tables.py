"""Results as text for a terminal."""

from collections.abc import Iterable, Mapping, Sequence
from math import floor, isfinite, log10
from typing import TYPE_CHECKING, Any

from prof_bayes.model.bins import abridge
from prof_bayes.model.validation import Validation

if TYPE_CHECKING:
    from prof_bayes.model.result import Posterior, Result


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns. Control characters in users' names are shown, not sent to the terminal."""
    cells = [[text if (text := str(c)).isprintable() else repr(text) for c in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in cells)


def cell(value: float | None, style: str) -> str:
    """A number for a table, or nothing where there is none."""
    return format(value, style) if value is not None and isfinite(value) else ""


def rounded(value: float, error: float | None) -> str:
    """To the second digit of the error."""
    if not (error and isfinite(error) and error > 0):
        return f"{value:.6g}"
    place = floor(log10(error)) - 1
    if -9 <= place <= 3:
        return f"{value:.{max(-place, 0)}f}"
    return f"{value:.{max(floor(log10(abs(value) or error)) - place, 0)}e}"


def with_error(value: float, error: float | None) -> str:
    return f"{rounded(value, error)} ± {rounded(error, error)}" if error else rounded(value, None)


def region_text(intervals: Sequence[Sequence[float]], width: float) -> str:
    scale = min(width, *(high - low for low, high in intervals)) or width
    return " or ".join(f"[{rounded(low, scale)}, {rounded(high, scale)}]" for low, high in intervals)


def left_out_text(left_out: Mapping[str, Sequence[str]]) -> str:
    return "\n".join(f"left out, {reason} ({len(names)}): {abridge(names, 3)}" for reason, names in left_out.items())


def posterior_text(posterior: Posterior) -> str:
    parts = [f"T = {posterior.temperature:.3g}", f"{posterior.ess:.0f} effective samples"]
    if posterior.budget is not None:
        if factors := posterior.budget.scale_factors:
            parts.insert(0, f"scale factors up to {max(factors.values()):.1f} on {counted(len(factors), 'observable')}")
        parts.insert(0, f"model error {posterior.budget.model_error:.1%}")
    if posterior.log_z is not None:
        parts.append(f"ln Z = {with_error(posterior.log_z, posterior.log_z_error)}")
    if posterior.r_hat is not None:
        parts.append(f"R-hat = {posterior.r_hat:.4f}")
    parts.append(f"calibrated, with noise from {posterior.noise_source}" if posterior.calibrated else "not calibrated")
    return ", ".join(parts)


def parameter_rows(result: Result) -> tuple[list[str], list[list[str]]]:
    """The header and rows that set Minuit beside the posterior."""
    minuit, posterior, space = result.minuit, result.posterior, result.problem.space
    columns = {"parameter": list(space.names)}
    if result.has_own_point:
        columns[result.method] = [
            with_error(result.point[name], None if posterior else result.widths[name]) for name in space.names
        ]
    if minuit is not None:
        columns["Minuit"] = [with_error(minuit.point[name], minuit.errors[name]) for name in space.names]
    if posterior is not None:
        widths = posterior.std
        columns["posterior mode"] = [rounded(posterior.mode[name], widths[name]) for name in space.names]
        for title, regions in (("68% region", posterior.intervals()), ("95% region", posterior.intervals(0.95))):
            columns[title] = [region_text(regions[n], widths[n]) if widths[n] else "fixed" for n in space.names]
    return list(columns), [list(row) for row in zip(*columns.values(), strict=True)]


def _fit_table(title: str, entries: Mapping[str, Mapping[str, Any]], key: str, most: int = 5) -> str:
    def rank(name: str) -> float:
        return -entries[name].get("pull", 0) if key == "pull" else entries[name]["bins"] - entries[name]["chi2"]

    def row(name: str) -> list[str]:
        entry = entries[name]
        pull = f"{entry['pull']:.1f}σ" if "pull" in entry else ""
        return [name, f"{entry['chi2']:.1f} / {entry['bins']}", f"{entry['p_value']:.2g}", pull]

    return table([title, "χ² / bins", "p-value", "shift without it"], map(row, sorted(entries, key=rank)[:most]))


def goodness_text(details: Mapping[str, Any]) -> str:
    """The observables and analyses that fit worst or pull hardest."""
    parts = [_fit_table("observables that fit worst", details["observables"], "chi2")]
    if len(details["observables"]) > 5 and "pull" in next(iter(details["observables"].values())):
        parts.append(_fit_table("observables that pull hardest", details["observables"], "pull"))
    if len(details["analyses"]) > 1:
        parts.append(_fit_table("analyses", details["analyses"], "pull", most=12))
    return "\n\n".join(parts) + f"\nmean p-value of the observables: {details['mean_p_value']:.3f}"


def result_text(result: Result) -> str:
    problem = result.problem
    lines = [f"{len(problem.data)} bins in {len(problem.data.bins.histograms)} observables"]
    if validation := problem.surrogate.validation:
        lines.append(f"surrogate: {_surrogate_line(validation)}")
    if result.minuit is not None:
        lines.append(f"Minuit: GOF = {result.minuit.gof:.6g} for NDOF = {result.minuit.ndof}")
    if result.posterior is not None:
        lines.append(f"posterior: {posterior_text(result.posterior)}")
    fits = goodness_text(result.details) if "observables" in result.details else ""
    parts = [fits, left_out_text(problem.left_out), "\n".join(lines), table(*parameter_rows(result))]
    if carried := [name for name in result.point if name not in problem.space.names]:
        rows = ([name, with_error(result.point[name], result.widths[name])] for name in carried)
        parts.append(table(["carried from the earlier tune", ""], rows))
    return "\n\n".join(part for part in parts if part)


def variants_text(results: Mapping[str, Result]) -> str:
    """Several tunes of the same parameters, one to a column."""

    def column(result: Result) -> dict[str, str]:
        posterior, widths = result.posterior, result.widths
        cells = {name: with_error(value, widths[name]) for name, value in result.point.items()}
        cells |= {"bins ": str(len(result.problem.data)), "mean p-value": f"{result.details['mean_p_value']:.3f}"}
        return cells | ({"T ": f"{posterior.temperature:.3g}"} if posterior else {})

    columns = [column(result) for result in results.values()]
    lost = dict.fromkeys(line for r in results.values() for line in left_out_text(r.problem.left_out).splitlines())
    rows = ([key, *(cells.get(key, "") for cells in columns)] for key in columns[0])
    return "\n".join([*lost, table(["", *results], rows)])


def _surrogate_line(validation: Validation) -> str:
    fit = "Bayesian" if validation["fit"] == "shrunk" else validation["fit"]
    line = f"order {validation['order']}, {fit}, from {validation['runs']} runs"
    known = validation["pull"] is not None and isfinite(validation["pull"])
    return line + (f"; left-out runs miss by {validation['pull']:.2f} of their errors" if known else "")


def validation_text(validation: Validation) -> str:
    parts = []
    if candidates := validation["candidates"]:
        rows = ([c["order"], c["fit"], f"{c['relative_residual']:.3f}"] for c in candidates)
        parts.append(table(["order", "fit", "left-out residual, relative to the best"], rows))
    if judged := {path: entry for path, entry in validation["observables"].items() if isfinite(entry["pull"])}:
        worst = sorted(judged, key=lambda path: -judged[path]["pull"])[:5]
        rows = ([path, f"{judged[path]['pull']:.2f}", f"{judged[path]['residual']:.2%}"] for path in worst)
        parts.append(table(["observables predicted worst", "rms pull", "residual"], rows))
    rows = ([name, f"{s['swing']:.1f}", next(iter(s["observables"]))] for name, s in validation["sensitivity"].items())
    parts.append(table(["parameter", "effect in run errors", "strongest in"], rows))
    lines = [f"surrogate: {_surrogate_line(validation)}"]
    outlying = [f"{name} ({miss:.1f} times the usual miss)" for name, miss in validation["outlying_runs"].items()]
    lines.append(f"outlying runs: {abridge(outlying, 10) or 'none'}")
    if validation["outside_envelope"] is None:
        lines.append("data outside the runs' envelope: give -d REF to check")
    else:
        names = abridge(validation["outside_envelope"], 3)
        lines.append(f"data outside the runs' envelope: {validation['bins_outside_envelope']} bins {names}")
    return "\n\n".join([*parts, "\n".join(lines + validation["advice"])])


def closure_text(record: Mapping[str, Any]) -> str:
    def block(title: str, figures: Mapping[str, Any]) -> str:
        kinds = (figures, figures["stated"])
        entries = {name: [kind["parameters"][name] for kind in kinds] for name in figures["parameters"]}
        rows = (
            [name, *(f"{entry[key]:.0%}" for entry in pair for key in ("coverage68", "coverage95"))]
            for name, pair in [*entries.items(), ("all parameters", kinds)]
        )
        return f"{title}\n" + table(["", "calibrated 68%", "95%", "stated 68%", "95%"], rows)

    parts = [left_out_text(record["left_out"]), block(f"Left-out runs found, of {record['trials']}:", record)]
    if "halves" in record:
        parts.append(block(f"Halves of the observables agree, of {record['halves']['trials']}:", record["halves"]))
    return "\n\n".join(part for part in parts if part)
