"""Titles, axis labels and scales from Rivet's `.plot` files, where Rivet is installed."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from prof_bayes.errors import ProfBayesError, require
from prof_bayes.formats.histograms import yoda_objects
from prof_bayes.formats.paths import analysis_of, modern, without_options
from prof_bayes.progress import log
from prof_bayes.report.tex import tidied


@dataclass(frozen=True)
class Labels:
    """The texts are TeX. `categories` name the bins of an axis of strings, which sit at 1, 2, 3, …"""

    title: str = ""
    x: str = ""
    y: str = ""
    log_x: bool = False
    log_y: bool = True
    categories: tuple[str, ...] = ()


def rivet_labels(paths: Iterable[str], discrete: Collection[str] = ()) -> dict[str, Labels] | None:
    """For each histogram that Rivet knows, or None without Rivet. Only the `discrete` ones can have categories."""
    try:
        rivet, settings_of = require("rivet"), require("rivet.plotting.plot2yaml").get_plot_configs
    except ProfBayesError:
        return None
    names = {path: modern(without_options(path)) for path in paths}
    categories = _categories([names[path] for path in discrete])
    directories, found = rivet.getAnalysisPlotPaths(), {}
    for path, name in names.items():
        if not re.fullmatch(r"/\w+/.+", name):
            continue
        try:
            settings = settings_of(name, directories)
        except (ValueError, re.error) as error:
            log.warning("warning: Rivet cannot read the labels of %s: %s", path, error)
            continue
        title, x, y = (tidied(str(settings.get(key) or "")) for key in ("Title", "XLabel", "YLabel"))
        logarithmic = bool(settings.get("LogX", False)), bool(settings.get("LogY", True))
        found[path] = Labels(title, x, y, *logarithmic, categories.get(name, ()))
    return found


def _categories(paths: Iterable[str]) -> dict[str, tuple[str, ...]]:
    by_analysis, found = defaultdict(list), {}
    for path in paths:
        by_analysis[analysis_of(path)].append(f"^/REF{re.escape(path)}$")
    for analysis, patterns in by_analysis.items():
        if file := require("rivet").findAnalysisRefFile(f"{analysis}.yoda"):
            for path, item in yoda_objects(file, patterns=patterns).items():
                if list(getattr(item, "axisConfig", list)()) == ["s"]:
                    found[path.removeprefix("/REF")] = tuple(map(str, item.xEdges()))
    return found
