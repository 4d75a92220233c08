"""What only Rivet and YODA know. This is a script for their Python, which may be old and lacks this package."""

import io
import json
import re
import sys
from pathlib import Path
from typing import Any

_PLOT_TEXTS = ("Title", "XLabel", "YLabel", "ZLabel")


def aliases() -> dict[str, str]:
    """Rivet 4's name for each Spires name. Rivet 3 has no such list, and needs none."""
    import rivet

    return dict(getattr(rivet, "analysisNameAliases", dict)())


def reference_files(analyses: list[str]) -> list[str]:
    """Of those analyses that have one."""
    import rivet

    return [file for name in analyses if (file := rivet.findAnalysisRefFile(f"{name}.yoda"))]


def plot_settings(paths: list[str], discrete: list[str]) -> dict[str, dict[str, Any]]:
    """Each histogram's texts and scales, or the `fault` in its .plot file. `discrete` ones may have `categories`."""
    import rivet
    from rivet.plotting.plot2yaml import get_plot_configs

    directories = rivet.getAnalysisPlotPaths()
    categories = _categories(discrete)
    found: dict[str, dict[str, Any]] = {}
    for path in paths:
        try:
            settings = get_plot_configs(path, directories)
        except (ValueError, re.error) as error:
            found[path] = {"fault": str(error)}
            continue
        found[path] = {
            "texts": [str(settings.get(key) or "") for key in _PLOT_TEXTS],
            "log_x": bool(settings.get("LogX", False)),
            "log_y": bool(settings.get("LogY", True)),
            "categories": categories.get(path, []),
        }
    return found


def _categories(paths: list[str]) -> dict[str, list[str]]:
    """The names of the bins, for the histograms whose axis is of strings."""
    import yoda

    patterns = [f"^/REF{re.escape(path)}$" for path in paths]
    found = {}
    for analysis in {path.split("/")[1] for path in paths}:
        own = [pattern for pattern in patterns if f"/{analysis}/" in pattern]
        for file in reference_files([analysis]):
            for path, item in yoda.readYODA(file, patterns=own).items():
                if list(getattr(item, "axisConfig", list)()) == ["s"]:
                    found[path.removeprefix("/REF")] = [str(edge) for edge in item.xEdges()]
    return found


def hdf5_as_text(path: str) -> dict[str, str]:
    """The file's `text`, or its `fault`, or neither if this YODA cannot read HDF5."""
    import yoda

    if not hasattr(yoda, "readH5"):
        return {}
    text = io.StringIO()
    try:
        yoda.writeYODA(yoda.readH5(path, asdict=False), text)
    except Exception as error:  # YODA raises plain Exceptions
        return {} if "without HDF5" in str(error) else {"fault": str(error)}
    return {"text": text.getvalue()}


if __name__ == "__main__":
    question, exchange = sys.argv[1], Path(sys.argv[2])
    answer = globals()[question](*json.loads(exchange.read_bytes()))
    exchange.write_text(json.dumps(answer))
