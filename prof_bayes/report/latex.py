"""The tables of a paper, as `tabular` environments that need no LaTeX package."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from pylatexenc.latexencode import unicode_to_latex

from prof_bayes.errors import FilePath
from prof_bayes.formats.labels import NO_LABELS, ParameterLabels
from prof_bayes.formats.tex import split_math
from prof_bayes.model.goodness import GroupFit
from prof_bayes.model.result import Result
from prof_bayes.report.style import printable
from prof_bayes.report.text.tables import region_text, rounded
from prof_bayes.stats.cut_off import cutting_bounds
from prof_bayes.studies.real_runs import RealRuns, compared_goodness, run_points

Row = Sequence[str] | None  # None is a rule

# The letters that LaTeX's default fonts have. Others are written as their code points.
_KNOWN = re.compile(r"[ -~À-ÏÑ-Ýßà-ïñ-ýÿČčĆćŁłŃńŘřŚśŠšŹ-žŐőŰűΓΔΘΛΞΠΣΦΨΩα-ξπρσ-ω°±µ–—→≤≥]")
# In those fonts these would print as other signs, or join with the next.
_SPELT = {"|": r"\textbar{}", '"': r"\texttt{\char34}", "-": "-{}", "`": "`{}", "[": "{[}", "*": "{*}"}
_NOTHING = "--"


def escaped(text: str) -> str:
    """Any text, so that LaTeX prints it as it is."""
    return "".join(_escaped_letter(letter) for letter in printable(text))


def _escaped_letter(letter: str) -> str:
    if not _KNOWN.fullmatch(letter):
        return f"(U+{ord(letter):04X})"
    return _SPELT.get(letter) or unicode_to_latex(letter)


def _label(tex: str) -> str:
    """A label from a labels file: its text escaped, and its mathematics kept, which the reader has checked."""
    parts = split_math(tex)
    parts[::2] = [escaped(part.replace(r"\$", "$")) for part in parts[::2]]
    parts[1::2] = [re.sub(r"\\text\{([^{}]*)\}|[^ -~]|(?<!\\)[%#&]", _as_text, part) for part in parts[1::2]]
    return "$".join(parts)


def _as_text(match: re.Match[str]) -> str:
    """matplotlib takes these as they stand, and LaTeX would not."""
    return rf"\textrm{{{escaped(match[0] if match[1] is None else match[1])}}}"


def _math(numbers: str) -> str:
    """Numbers and intervals as the terminal gives them."""
    numbers = re.sub(r"e([-+]\d+)", lambda match: rf"\times10^{{{int(match[1])}}}", numbers)
    return " or ".join(f"${part}$" for part in numbers.split(" or "))


def _tabular(comment: str, header: Sequence[str], rows: Sequence[Row], notes: Sequence[str] = ()) -> str:
    lines = [f"% {line}" for line in comment.splitlines()]
    lines.append(rf"\begin{{tabular}}{{l{'c' * (len(header) - 1)}}}")
    lines += [r"\hline" if row is None else " & ".join(row) + r" \\" for row in (None, header, None, *rows, None)]
    lines += [rf"\multicolumn{{{len(header)}}}{{l}}{{\footnotesize {note}}} \\" for note in notes]
    return "\n".join([*lines, r"\end{tabular}", ""])


def _result_columns(result: Result) -> dict[str, dict[str, str]]:
    """The value to quote and its uncertainty, each by parameter, under their headings."""
    widths = result.widths
    free = result.problem.space.whole.free_names
    values = {name: _math(rounded(value, widths[name])) for name, value in result.point.items()}
    spreads = dict.fromkeys(result.point, "fixed")
    if result.whole_posterior is None:
        spreads |= {n: _math(rf"\pm{rounded(widths[n], widths[n])}") if widths[n] else _NOTHING for n in free}
        return {"Tune": values, "Minuit's error" if any(widths.values()) else "Error": spreads}
    regions = result.whole_posterior.intervals()
    cut = cutting_bounds(result.whole_posterior)
    spreads |= {n: _math(region_text(regions[n], widths[n])) + r"\rlap{$^\dagger$}" * (n in cut) for n in free}
    return {"Tune": values, r"68\% region": spreads}


def _outside_a_region(result: Result) -> bool:
    regions = result.whole_posterior.intervals() if result.whole_posterior else {}
    return any(not any(low <= result.point[name] <= high for low, high in own) for name, own in regions.items())


def parameters_table(
    results: Mapping[str, Result], runs: Mapping[str, RealRuns] | None = None, labels: ParameterLabels = NO_LABELS
) -> str:
    """Each result's point with its smallest 68% region. A lone result has its ranges, and rival runs their points."""
    first = next(iter(results.values()))
    names = list(dict.fromkeys(name for result in results.values() for name in result.point))
    columns: list[tuple[str, Mapping[str, str]]] = []
    for label, result in results.items():
        (tune, values), spread = _result_columns(result).items()
        columns += [(escaped(label) if len(results) > 1 else tune, values), spread]
    if len(results) == 1:
        space = first.problem.space.whole
        ends = zip(space.names, space.low, space.high, strict=True)
        ranges = {name: _math(region_text([[low, high]], (high - low) / 10)) for name, low, high in ends if low < high}
        columns.append(("Range", ranges))
    for label, point in run_points(runs or {}, first).items():
        columns.append((escaped(label), {name: _math(f"{value:.5g}") for name, value in point.items()}))
    rows = [
        [_label(labels[name].text) if name in labels else escaped(name)]
        + [cells.get(name, _NOTHING) for _, cells in columns]
        for name in names
    ]
    cut = any(result.whole_posterior and cutting_bounds(result.whole_posterior) for result in results.values())
    notes = [r"$^\dagger$ The parameter's range cuts its posterior off."] * cut
    if any(_outside_a_region(result) for result in results.values()):
        notes.append("The tune is a joint point, so it can lie outside a parameter's region.")
    comment = "The tune, and each parameter's smallest region that holds 68.3% of its posterior."
    return _tabular(comment, ["Parameter", *(heading for heading, _ in columns)], rows, notes)


def _chi2_row(name: str, fits: Sequence[Sequence[GroupFit]]) -> list[str]:
    """`fits` has each column's parts of the row. One that lacks some of the first's bins gets no number."""
    counts = [sum(fit["bins"] for fit in own) for own in fits]
    cells = [
        f"{sum(fit['chi2'] for fit in own) / count:.2f}" if count == counts[0] else _NOTHING
        for own, count in zip(fits, counts, strict=True)
    ]
    return [name, str(counts[0]), *cells]


def chi2_table(results: Mapping[str, Result], runs: Mapping[str, RealRuns] | None = None) -> str:
    """χ² per bin of each analysis, for the surrogate at the tune and for the runs: see `compared_goodness`."""
    judged = {label: compared_goodness(result, runs or {}) for label, result in results.items()}
    columns = list(dict.fromkeys(name for own in judged.values() for name in own))
    rows: list[Row] = []
    for label, own in judged.items():
        analyses = [own[name]["analyses"] if name in own else {} for name in columns]
        if len(results) > 1:
            rows.append([rf"\multicolumn{{{len(columns) + 2}}}{{l}}{{\textit{{{escaped(label)}}}}}"])
        for name in analyses[0]:
            rows.append(_chi2_row(escaped(name), [[fits[name]] if name in fits else [] for fits in analyses]))
        rows += [None, _chi2_row("All", [list(fits.values()) for fits in analyses]), None]
    comment = "Chi-squared per fitted bin, without weights. All columns have the same errors: the data's and the MC's."
    notes = [r"$\chi^2/N_\mathrm{bins}$, with the same errors in every column."]
    return _tabular(comment, ["Analysis", r"$N_\mathrm{bins}$", *map(escaped, columns)], rows[:-1], notes)


def write_tables(
    results: Mapping[str, Result],
    directory: FilePath,
    runs: Mapping[str, RealRuns] | None = None,
    labels: ParameterLabels = NO_LABELS,
) -> list[Path]:
    """Write parameters.tex and chi2.tex, to be `\\input` in a table environment."""
    texts = {"parameters.tex": parameters_table(results, runs, labels), "chi2.tex": chi2_table(results, runs)}
    Path(directory).mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        Path(directory, name).write_text(text, encoding="utf-8")
    return [Path(directory, name) for name in texts]
