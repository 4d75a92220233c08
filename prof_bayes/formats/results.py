"""Professor's `results.txt`, in the form that its own readers parse, and finished tunes of other tools."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from prof_bayes.errors import FilePath, InputError
from prof_bayes.formats.params import parse_params
from prof_bayes.formats.text import Line, parse_number, read_lines, read_text


@dataclass(frozen=True)
class FinishedTune:
    """A point, with Minuit's errors, the weights' lines and the goodness of fit if its file has them."""

    point: dict[str, float]
    errors: dict[str, float]
    weight_lines: tuple[Line, ...]
    gof: float | None = None


def _section(title: str, lines: Iterable[str]) -> list[str]:
    return ["#", f"# {title}", "#", *(f"# {line}" for line in lines)]


def results_text(
    point: Mapping[str, float],
    limits: Mapping[str, tuple[float, float]],
    fixed: Sequence[str],
    figures: Mapping[str, float],
    errors: Mapping[str, float],
    minos: Mapping[str, Sequence[float]] | None,
    covariance: Sequence[Sequence[float]],
    sources: Mapping[str, str],
    contributions: Mapping[str, float],
    weight_lines: Sequence[str],
) -> str:
    """Readers take the first comment with "GOF" in it, and all that follows the weights' title: hence the order."""
    padded = {name: name.ljust(max(map(len, point))) for name in point}
    cells = [
        ["---" if {row, column} & set(fixed) else f"{value:e}" for column, value in zip(point, values, strict=True)]
        for row, values in zip(point, covariance, strict=True)
    ]
    lines = [
        "# Limits:",
        *(f"#\t{padded[name]}\t{low:.9g} {high:.9g}" for name, (low, high) in limits.items()),
        "#",
        "# Fixed:",
        *(f"#\t{padded[name]}\t{point[name]:.9g}" for name in fixed),
        *_section("Minimisation result:", (f"{key} {value:.12g}" for key, value in figures.items())),
        *(f"{padded[name]}\t{value:.10g}" for name, value in point.items()),
        *_section("MIGRAD errors:", (f"{padded[name]}\t{error:e}" for name, error in errors.items())),
        *(_section("MINOS errors:", (f"{padded[n]}\t{a:e}\t{b:e}" for n, (a, b) in minos.items())) if minos else ()),
        *_section("Covariance matrix:", (f"{n}\t{' '.join(r)}" for n, r in zip(padded.values(), cells, strict=True))),
        *_section("Inputs:", (f"{key}: {' '.join(value.splitlines())}" for key, value in sources.items())),
        *_section("Mean contribution:", (f"{path}\t{value:f}" for path, value in contributions.items())),
        *_section("Weights used", weight_lines),
    ]
    return "\n".join(lines) + "\n"


def read_finished_tune(path: FilePath) -> FinishedTune:
    """Professor's `results.txt` (whose covariance table may be uncommented), Apprentice's minimum, or a point."""
    sections: dict[str, list[Line]] = {}
    current: list[Line] = []
    end = None  # The line at which the first section starts, and so the point ends.
    gof = None
    for number, raw in enumerate(read_text(path).splitlines(), 1):
        text = raw.strip().removeprefix("#").strip()
        if text in ("MIGRAD errors:", "MINOS errors:", "Covariance matrix:", "Weights used", "Mean contribution:"):
            current = sections.setdefault(text, [])
            end = end or number
        elif gof is None and raw.lstrip().startswith("#") and text.startswith("GOF "):
            gof = parse_number(text.split()[1], path, number)
        elif text:
            current.append(Line(text, path, number))
    point = parse_params(line for line in read_lines(path) if end is None or line.number < end)
    if not point:
        raise InputError("holds no parameters", path)
    errors = {
        line.words[0]: parse_number(line.words[-1].replace("nan", "inf"), path, line.number)
        for line in sections.get("MIGRAD errors:", [])
    }
    return FinishedTune(point, errors, tuple(sections.get("Weights used", [])), gof)
