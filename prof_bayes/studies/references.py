"""Reference data that several steps of one job need."""

from collections.abc import Collection

from prof_bayes.errors import FilePath
from prof_bayes.formats.references import read_references
from prof_bayes.model.histogram import Histogram


class References:
    """Reads each histogram once. A `source` of None means Rivet's own."""

    def __init__(self, source: FilePath | None):
        self.source = source
        self._asked: set[str] = set()
        self._found: dict[str, Histogram] = {}

    @classmethod
    def of(cls, given: FilePath | References | None) -> References:
        return given if isinstance(given, References) else cls(given)

    def histograms(self, paths: Collection[str]) -> dict[str, Histogram]:
        """The measurement for each of `paths` that has one."""
        if new := [path for path in paths if path not in self._asked]:
            self._found |= read_references(self.source, new)
            self._asked.update(new)
        return {path: self._found[path] for path in paths if path in self._found}
