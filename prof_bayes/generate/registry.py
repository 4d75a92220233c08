"""The kinds of generator, and the plain record from which a generator is built again."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from prof_bayes.errors import FilePath, InputError, unknown_name
from prof_bayes.formats.text import json_text, read_json, write_atomic
from prof_bayes.generate.cards import Card, CardGenerator
from prof_bayes.generate.command import Command
from prof_bayes.generate.herwig import Herwig
from prof_bayes.generate.herwig_strings import HerwigStrings
from prof_bayes.generate.pythia import Pythia8
from prof_bayes.generate.sherpa import Sherpa
from prof_bayes.model.generator import Generator

# Within a directory of runs.
_RECIPE_FILE = Path(".store", "generator.json")


_kinds: dict[str, type[CardGenerator]] = {kind.kind: kind for kind in (Pythia8, Herwig, HerwigStrings, Sherpa, Command)}


def register_generator[Kind: type[CardGenerator]](kind: Kind) -> Kind:
    """A class decorator that offers a generator, built as `kind(cards, names)`, as `--generator <its kind>`."""
    taken = _kinds.get(kind.kind, kind)
    if taken.__qualname__ != kind.__qualname__:
        raise InputError(f"there is a generator called {kind.kind} already")
    _kinds[kind.kind] = kind
    return kind


@dataclass(frozen=True)
class Recipe:
    """All that makes a generator: its kind, cards and parameters, and for `command` the words to run."""

    kind: str
    cards: tuple[Card, ...]
    names: tuple[str, ...]
    command: tuple[str, ...] = ()

    def build(self, *, allow_command: bool = False) -> Generator:
        """The generator, not yet checked.

        A record may come from anyone, so its command is run only if the user has asked for that.
        """
        if self.kind not in _kinds:
            raise InputError(unknown_name("generator", self.kind, _kinds))
        if self.kind == Command.kind:
            if not allow_command:
                raise InputError(
                    f"a stored command is never run unasked ({' '.join(self.command)}): "
                    "give it with --generator command --command"
                )
            return Command(self.command, self.cards, self.names)
        if not self.cards:
            raise InputError(f"--generator {self.kind} needs a --card")
        return _kinds[self.kind](self.cards, self.names)

    def same_events(self, other: Self) -> bool:
        """Whether they differ only in their analyses, in how the cards share the events, or in comments."""

        def settings(recipe: Recipe) -> list[list[str]]:
            return sorted([line for _, line in card.statements() if line] for card in recipe.cards)

        return (self.kind, self.command, settings(self)) == (other.kind, other.command, settings(other))

    def with_analyses(self, analyses: Sequence[str] | Sequence[Sequence[str]]) -> Self:
        """The same events for other analyses: a list of names, or for several cards one such list each."""
        names = [name for name in analyses if isinstance(name, str)]
        groups = [names] if names else list(analyses)
        if len(groups) != len(self.cards):
            raise InputError(f"each of the {len(self.cards)} cards needs one -a, but there are {len(groups)}")
        cards = (replace(card, analyses=tuple(group)) for card, group in zip(self.cards, groups, strict=True))
        return replace(self, cards=tuple(cards))

    def to_json(self) -> dict[str, Any]:
        """A card's path is kept for messages, and for the files that Herwig finds beside the card."""
        cards = [
            {
                "text": card.text,
                "path": card.path and os.fspath(card.path),
                "analyses": list(card.analyses),
                "share": card.share,
                "executable": card.executable,
            }
            for card in self.cards
        ]
        return {"kind": self.kind, "cards": cards, "parameters": list(self.names), "command": list(self.command)}

    @classmethod
    def from_json(cls, record: Mapping[str, Any], source: FilePath | None = None) -> Self:
        """The inverse of `to_json`. `source` is the file to name if the record is damaged."""
        try:
            cards = tuple(
                Card(
                    text=card["text"],
                    path=card["path"] and Path(card["path"]),
                    analyses=tuple(card["analyses"]),
                    share=float(card["share"]),
                    executable=bool(card["executable"]),
                )
                for card in record["cards"]
            )
            return cls(record["kind"], cards, tuple(record["parameters"]), tuple(record["command"]))
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"is not a whole record of a generator ({error!r})", source) from None


def recipe_of(generator: Generator) -> Recipe | None:
    """None for an object that the registry cannot build."""
    if not isinstance(generator, CardGenerator) or _kinds.get(generator.kind) is not type(generator):
        return None
    command = generator.words if isinstance(generator, Command) else ()
    return Recipe(generator.kind, generator.cards, generator.names, tuple(command))


def store_recipe(generator: Generator, runs: FilePath) -> None:
    """Have a run directory record its generator, if that has a recipe."""
    if recipe := recipe_of(generator):
        write_atomic(Path(runs, _RECIPE_FILE), json_text(recipe.to_json()))


def stored_recipe(runs: FilePath) -> Recipe | None:
    """The generator that made a run directory, if the directory records it."""
    file = Path(runs, _RECIPE_FILE)
    return Recipe.from_json(read_json(file), file) if file.is_file() else None
