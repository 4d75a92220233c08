"""Finding other programs, and asking them short questions. No shell is ever involved."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from prof_bayes.errors import ProfBayesError

_QUOTED_LINES, _QUOTED_CHARACTERS, _SEARCHED_CHARACTERS = 3, 400, 10_000


class ProgramError(ProfBayesError):
    """A program crashed or ran out of time."""


def search_path() -> str:
    """The PATH, and then this interpreter's environment, which need not be activated."""
    return os.pathsep.join([os.environ.get("PATH", os.defpath), str(Path(sys.executable).parent)])


def find_program(name: str, package: str | None = None) -> str:
    """The program's absolute path, or an error that names the conda-forge `package` which has it."""
    if found := shutil.which(name, path=search_path()):
        return os.path.abspath(found)
    advice = f". Activate its environment, or run: conda install -c conda-forge {package}" if package else ""
    raise ProfBayesError(f"cannot find the program {name}{advice}")


def ask(*words: str) -> str:
    """What a short-lived program prints."""
    answer = subprocess.run(
        words, capture_output=True, text=True, errors="replace", env=os.environ | {"PATH": search_path()}
    )
    if answer.returncode:
        raise ProgramError(f"{Path(words[0]).name} failed: {last_lines(answer.stderr or answer.stdout)}")
    return answer.stdout.strip()


def last_lines(text: str) -> str:
    """The end of a failed program's output, on one line."""
    lines = [line.strip() for line in text[-_SEARCHED_CHARACTERS:].splitlines()]
    telling = [line for line in lines if line and not line.startswith("WARNING")]
    return " | ".join(telling[-_QUOTED_LINES:])[-_QUOTED_CHARACTERS:]
