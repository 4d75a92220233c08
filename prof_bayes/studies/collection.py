"""The results that some directories hold, named for a legend."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from prof_bayes.errors import FilePath, InputError
from prof_bayes.formats.text import read_json
from prof_bayes.model.result import Result
from prof_bayes.storage.archive import check_format
from prof_bayes.storage.migrations import upgrade_comparison
from prof_bayes.studies.storage import load_result, result_directory


def load_comparison(directory: FilePath) -> dict[str, Any] | None:
    """The directory's comparison.json, if it has one."""
    path = Path(directory, "comparison.json")
    if not path.is_file():
        return None
    comparison = read_json(path)
    if not isinstance(comparison, dict) or not isinstance(comparison.get("tunes"), dict):
        raise InputError("is damaged, or not from prof2-bayes compare", path)
    check_format(comparison, path)
    upgrade_comparison(comparison)
    return comparison


def _directories(path: Path) -> list[Path]:
    if (path / "comparison.json").is_file():
        return sorted(found.parent for found in path.glob("tunes/*/summary.json"))
    if (path / "summary.json").is_file():
        return [path]
    return sorted(found.parent for found in path.glob("[!.]*/summary.json")) or [path]


def load_results(paths: Sequence[FilePath]) -> dict[str, Result]:
    """A path is a result, a directory of results, or a comparison. Names are as short as tells them apart."""
    found = [directory for path in paths for directory in _directories(result_directory(path))]
    parts = {Path(os.path.abspath(directory)).parts: directory for directory in found}
    length = 1
    while len({own[-length:] for own in parts}) < len(parts):
        length += 1
    return {str(Path(*own[-length:])): load_result(directory) for own, directory in parts.items()}
