"""Rivet's and YODA's Python modules are built for another Python than ours, so they are asked in their own."""

import json
import os
import re
import shutil
import tempfile
from functools import cache
from pathlib import Path
from typing import Any, Literal

from prof_bayes.errors import ProfBayesError
from prof_bayes.programs import ask, find_program, search_path

type Package = Literal["rivet", "yoda"]

_ANSWERS = Path(__file__).with_name("rivet_answers.py")


def python_for(package: Package) -> str:
    """The interpreter that the package on the PATH was built for."""
    return _interpreter(find_program(f"{package}-config", package))


@cache
def _interpreter(config: str) -> str:
    modules = ask(config, "--pythonpath")  # such as PREFIX/lib/python3.12/site-packages
    version = re.search(r"/(python3\.\d+)/\w+-packages", modules)
    name = version[1] if version else "python3"
    python = shutil.which(name, path=os.pathsep.join([os.path.dirname(config), search_path()]))
    if python is None:
        raise ProfBayesError(f"cannot find {name}, which the modules in {modules} were built for: put it on the PATH")
    return python


def ask_python_of(package: Package, question: str, *arguments: Any) -> Any:
    """What the function `question` of rivet_answers.py returns. Arguments and answer travel as JSON."""
    with tempfile.TemporaryDirectory() as scratch:
        # A file, as Rivet prints its own messages to the standard output.
        exchange = Path(scratch, "exchange.json")
        exchange.write_text(json.dumps(arguments))
        ask(python_for(package), str(_ANSWERS), question, str(exchange))
        return json.loads(exchange.read_bytes())
