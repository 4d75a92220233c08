"""Blocks, data, scripts and libraries, joined into one HTML text."""

import base64
from collections.abc import Mapping, Sequence
from importlib.resources import files

import jinja2

from prof_bayes.formats.labels import ParameterLabels
from prof_bayes.report.page.blocks import Block
from prof_bayes.report.page.plot_data import PlotData
from prof_bayes.report.page.sections import versions_text
from prof_bayes.report.style import printable, svg_bytes
from prof_bayes.studies.versions import loaded_versions

# Each with its licence, which must travel with every copy. vendor/README.md gives their versions.
_LIBRARIES = {"d3.min.js": "d3.LICENSE", "plot.umd.min.js": "plot.LICENSE", "temml.min.js": "temml.LICENSE"}
_SCRIPTS = ("text.js", "tables.js", "viewer.js")
_PLOT_SCRIPTS = ("data.js", "surrogate.js", "scales.js", "plot.js", "saving.js", "gallery.js", "explorer.js")


def _read(directory: str, name: str) -> str:
    return (files("prof_bayes.report.page") / directory / name).read_text(encoding="utf-8")


def page_html(
    title: str, sections: Mapping[str, Sequence[Block]], data: PlotData | None, labels: ParameterLabels
) -> str:
    """The whole page. `data` is None where there are no observables to draw."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("prof_bayes.report.page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.globals["symbols"] = {name: label.text for name, label in labels.items()}
    environment.filters["printable"] = printable
    environment.filters["svg_base64"] = lambda figure: base64.b64encode(svg_bytes(figure)).decode()
    libraries = [f"/*\n{_read('vendor', licence)}*/\n{_read('vendor', name)}" for name, licence in _LIBRARIES.items()]
    scripts = [_read("scripts", name) for name in (*_SCRIPTS, *(_PLOT_SCRIPTS if data else ()))]
    return environment.get_template("page.html").render(
        title=title,
        sections=sections,
        data=data,
        libraries=libraries,
        script="\n".join(scripts),
        versions=versions_text(loaded_versions()),
    )
