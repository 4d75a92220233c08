"""Things that users choose by name, and can add to."""

import pkgutil
from collections.abc import Mapping

from prof_bayes.errors import InputError, unknown_name


class Registry[Entry]:
    """Our own entries are given as `module:name`, so that a command imports only those that it uses."""

    def __init__(self, noun: str, built_in: Mapping[str, str]):
        self._noun = noun
        self._entries: dict[str, Entry | str] = dict(built_in)

    def add(self, name: str, entry: Entry) -> None:
        if name in self._entries:
            raise InputError(f"a {self._noun} is called {name} already")
        self._entries[name] = entry

    def get(self, name: str) -> Entry | None:
        return self[name] if name in self._entries else None

    def __getitem__(self, name: str) -> Entry:
        if name not in self._entries:
            raise InputError(unknown_name(self._noun, name, self._entries))
        entry = self._entries[name]
        return pkgutil.resolve_name(entry) if isinstance(entry, str) else entry
