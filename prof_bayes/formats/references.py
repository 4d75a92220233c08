"""Reference data: a directory or file of histograms, Apprentice's `data.json`, or Rivet's own."""

from collections.abc import Collection
from functools import cache
from pathlib import Path

from prof_bayes.errors import FilePath, InputError
from prof_bayes.formats.apprentice import read_data_json
from prof_bayes.formats.histograms import SUFFIXES, histogram_files, merge, read_histograms
from prof_bayes.formats.paths import analysis_of, is_observable, modern, without_options
from prof_bayes.formats.rivet_python import ask_python_of
from prof_bayes.formats.yoda_files import EmptyFileError
from prof_bayes.model.histogram import Histogram


def reference_files(source: FilePath | None, paths: Collection[str]) -> list[Path]:
    """The files in `source`; with None, Rivet's for the analyses of `paths`."""
    if source is None:
        names = sorted({modern(analysis_of(path)) for path in paths})
        return [Path(file) for file in ask_python_of("rivet", "reference_files", names)]
    if not Path(source).is_dir():
        return [Path(source)]
    if files := histogram_files(source):
        return files
    raise InputError(f"holds no file ending in {', '.join(SUFFIXES)}", source)


def read_references(source: FilePath | None, paths: Collection[str]) -> dict[str, Histogram]:
    """The measurement for each of `paths` that has one, whatever its analysis options or Spires name."""
    found = _read_candidates(source, paths)

    @cache
    def renamed() -> dict[str, Histogram]:
        return {modern(name): histogram for name, histogram in found.items()}

    # Aliases need Rivet, so ask only about an analysis that is here under another name.
    analyses = {analysis_of(name) for name in found}
    papers = {name.rpartition("_")[0] for name in analyses - {analysis_of(path) for path in paths}}
    references = {}
    for path in paths:
        histogram = found.get(path) or found.get(without_options(path))
        analysis = analysis_of(path)
        if histogram is None and analysis not in analyses and analysis.rpartition("_")[0] in papers:
            histogram = renamed().get(modern(without_options(path)))
        if histogram is not None:
            references[path] = histogram
    return references


def _read_candidates(source: FilePath | None, paths: Collection[str]) -> dict[str, Histogram]:
    """The measurements whose path ends as one of `paths` does. An empty file among others holds none."""
    files = reference_files(source, paths)
    if str(source).lower().endswith(".json"):
        return read_data_json(files[0])
    basenames = {path.rpartition("/")[2] for path in paths}

    def wanted(name: str) -> bool:
        return name.rpartition("/")[2] in basenames and is_observable(name)

    found: dict[str, Histogram] = {}
    for file in files:
        try:
            merge(found, read_histograms(file, wanted, breakdown=True).items(), file)
        except EmptyFileError:
            if source is not None and len(files) == 1:
                raise
    return found
