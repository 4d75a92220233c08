"""Titles, axis labels and scales from Rivet's `.plot` files, where Rivet is on the PATH."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache

from pylatexenc.latex2text import LatexNodes2Text

from prof_bayes.errors import ProfBayesError
from prof_bayes.formats.paths import modern, without_options
from prof_bayes.formats.rivet_python import ask_python_of
from prof_bayes.formats.tex import split_math, tex_fault
from prof_bayes.programs import ProgramError
from prof_bayes.progress import log

# Rivet expands \GeV and the like to macros that only LaTeX knows, and its files use a few more.
_PLAINER = (
    (r"\\kern-?[\d.]+ex(\{\})?|\\(xspace|large|small|normalsize|boldmath|displaystyle|limits)\b", ""),
    (r"\\text\{([MGT])\\text\{eV\}\}", r"\\text{\1eV}"),
    (r"\\(newline|\\|hspace\{[^{}]*\})", " "),
    (r"\\[dt]frac\b", r"\\frac"),
    (r"\\frac(\d)(?=\{)", r"\\frac{\1}"),
    (r"\\(textrm|mbox)\b", r"\\text"),
    (r"\\([gl]e)(?![A-Za-z])", r"\\\1q"),
)
_TO_TEXT = LatexNodes2Text(keep_comments=True)


@dataclass(frozen=True)
class Labels:
    """The texts are TeX. `categories` name the bins of an axis of strings, which sit at 1, 2, 3, …

    In a histogram of two axes, `y` labels the second axis and `z` the values.
    """

    title: str = ""
    x: str = ""
    y: str = ""
    log_x: bool = False
    log_y: bool = True
    categories: tuple[str, ...] = ()
    z: str = ""


@cache
def plain_text(tex: str) -> str:
    """A label in Unicode. Subscripts and superscripts keep their `_` and `^`."""
    return _TO_TEXT.latex_to_text(tex.replace("&", r"\&").replace(r"\\&", r"\&")).replace("\xa0", " ")


def drawable(tex: str) -> str:
    """One of Rivet's labels for matplotlib: mathematics that it cannot set is spelt out in Unicode."""
    parts = split_math(tex)
    return "".join(
        f"${part}$" if 0 < place % 2 < len(parts) - place and not tex_fault(f"${part}$") else _spelt_out(part)
        for place, part in enumerate(parts)
    )


def _spelt_out(tex: str) -> str:
    return plain_text(tex).replace("$", r"\$")


def _plainer(tex: str) -> str:
    for pattern, replacement in _PLAINER:
        tex = re.sub(pattern, replacement, tex)
    parts = split_math(tex)
    parts[::2] = [re.sub(r"\\ensuremath(\{(?:[^{}]|\{[^{}]*\})*\})", r"$\1$", part) for part in parts[::2]]
    return "$".join(parts).replace(r"\ensuremath", "").replace("$$", "").strip()


def rivet_labels(paths: Iterable[str], discrete: Collection[str] = ()) -> dict[str, Labels] | None:
    """For each histogram that Rivet knows, or None without Rivet. Only the `discrete` ones can have categories."""
    try:
        names = {path: modern(without_options(path)) for path in paths}
        names = {path: name for path, name in names.items() if re.fullmatch(r"/\w+/.+", name)}
        with_categories = [names[path] for path in discrete if path in names]
        known = ask_python_of("rivet", "plot_settings", list(names.values()), with_categories)
    except ProgramError as error:
        log.warning("warning: Rivet cannot give the labels: %s", error)
        return None
    except ProfBayesError:
        return None
    found = {}
    for path, name in names.items():
        settings = known[name]
        if "fault" in settings:
            log.warning("warning: Rivet cannot read the labels of %s: %s", path, settings["fault"])
            continue
        title, x, y, z = map(_plainer, settings["texts"])
        found[path] = Labels(title, x, y, settings["log_x"], settings["log_y"], tuple(settings["categories"]), z)
    return found
