"""The failures that a user can mend. The command line prints them without a traceback."""

import difflib
import importlib
import os
import shlex
import sys
from collections.abc import Iterable
from types import ModuleType

FilePath = str | os.PathLike[str]

_ON_PYPI = {"yaml": "PyYAML"}


class ProfBayesError(Exception):
    """A job could not be done, for a reason that the message gives."""


class InputError(ProfBayesError):
    """Bad input, with its file and line where they are known."""

    def __init__(self, message: str, path: FilePath | None = None, line: int | None = None):
        self.path, self.line = path, line
        place = "".join(f"{part}:" for part in (path, line) if part is not None)
        super().__init__(f"{place} {message}".lstrip())


def require(module: str) -> ModuleType:
    """Import an optional library, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        how = f"{shlex.quote(sys.executable)} -m pip install {_ON_PYPI.get(package, package)}"
        raise ProfBayesError(f"this needs the Python module {package} ({error}). Run: {how}") from error


def unknown_name(kind: str, name: str, known: Iterable[str]) -> str:
    """The message for a name that is not among `known`, with the likeliest one."""
    by_lower = {candidate.lower(): candidate for candidate in known}
    close = difflib.get_close_matches(name.lower(), by_lower, n=1, cutoff=0.5)
    hint = f"did you mean {by_lower[close[0]]}?" if close else f"there are {', '.join(by_lower.values())}"
    return f"no {kind} is called {name}: {hint}"
