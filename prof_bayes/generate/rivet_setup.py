"""The installed Rivet, as the Pythia and Herwig generators need it."""

import functools
import os
from collections.abc import Sequence
from pathlib import Path

from prof_bayes.errors import InputError
from prof_bayes.generate.cards import Card
from prof_bayes.generate.programs import ask, find_program


@functools.cache
def rivet_config(*flags: str) -> str:
    return ask(find_program("rivet-config", "rivet"), *flags)


def rivet_variables() -> dict[str, str]:
    """Rivet's search paths, spelt out and closed with `::`.

    Left open, Rivet works out its own directory again for each of its analyses, which takes seconds.
    """
    installed = {
        "RIVET_ANALYSIS_PATH": Path(rivet_config("--libdir"), "Rivet"),
        "RIVET_DATA_PATH": Path(rivet_config("--datadir")),
    }
    variables = {}
    plugins: list[str] = []
    for name, default in installed.items():
        given = os.environ.get(name, "")
        # Runs start in a directory of their own, and data may lie beside a user's plugins.
        own = [os.path.abspath(entry) for entry in given.split(":") if entry]
        last = [] if given.endswith("::") else [str(default), *plugins]
        if default.is_dir():
            variables[name] = ":".join([*own, *last]) + "::"
        plugins = own
    return variables


def require_analyses(cards: Sequence[Card]) -> None:
    for card in cards:
        if not card.analyses:
            raise InputError("has no Rivet analysis: name some with -a", card.path)
