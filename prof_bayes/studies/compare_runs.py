"""Which generator makes a tune's fresh runs, and where they are kept."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from prof_bayes.errors import FilePath
from prof_bayes.generate.command import Command
from prof_bayes.generate.executors import Workers
from prof_bayes.generate.ledger import digest
from prof_bayes.generate.registry import Recipe, recipe_of
from prof_bayes.generate.store import Request, RunStore
from prof_bayes.model.generator import Generator
from prof_bayes.model.problem import Problem
from prof_bayes.studies.compare_tunes import Tune, model_of
from prof_bayes.studies.recipes import recipe_of_problem

PURPOSE = "compare"
_LONGEST_LABEL = 40
_DIGEST_LENGTH = 6


def _label(name: str) -> str:
    """What can stand for a name in a directory's, on any file system and in any shell."""
    return re.sub(r"[^A-Za-z0-9_.+-]+", "_", name)[:_LONGEST_LABEL].strip("_.+-") or "tune"


def replica_requests(
    store: RunStore, name: str, point: Mapping[str, float], events: int, replicas: int
) -> list[Request]:
    """A tune's runs, called `NAME-DIGEST-rN`. Those that the store has for this point and size keep their names."""
    # Six digits, so that rounding in a minimiser does not keep a repeated command from finding its runs.
    rounded = {key: float(f"{value:.6g}") for key, value in point.items()}
    earlier = {
        request.labels.get("replica"): request
        for request in store.planned()
        if request.point == rounded and request.events == events
    }
    unnamed = [Request.replica(rounded, events, index) for index in range(replicas)]
    return [
        earlier.get(index) or replace(request, name=f"{_label(name)}-{request.name}")
        for index, request in enumerate(unnamed)
    ]


def tune_stores(
    tunes: Mapping[str, Tune],
    common: Problem,
    directory: FilePath,
    given: RunStore | None = None,
    *,
    analyses: Sequence[Sequence[str]] = (),
    seed: int = 0,
    workers: Workers | None = None,
) -> dict[str, RunStore]:
    """By name, a store for each tune whose generator is known. Tunes of one generator share one, not yet open.

    `given` has the common problem's parameters, and takes each such tune unless that is of another kind of generator.
    A tune that knows no generator takes the one that has its parameters, if there is just one. `analyses`, a list
    for each card, replace the generators' own. A stored command is never run.
    """
    given_recipe = None if given is None else recipe_of(given.generator)
    known = [recipe for recipe in (recipe_of_problem(common), *(tune.recipe for tune in tunes.values())) if recipe]
    shared: dict[Path, RunStore] = {}
    stores: dict[str, RunStore] = {}
    for name, tune in tunes.items():
        other_kind = tune.recipe and given_recipe and tune.recipe.kind != given_recipe.kind
        takes_given = given is not None and model_of(tune, tunes, common) is common and not other_kind
        if given is not None and takes_given and len(tune.point) == len(common.space.names):
            stores[name] = given
            continue
        if takes_given and given_recipe:
            recipes = [given_recipe]
        else:
            recipes = [_for_analyses(recipe, analyses) for recipe in _stored_recipes(tune, known)]
        generators = [
            _with_all_parameters(recipe, tune).build(allow_command=recipe is given_recipe) for recipe in recipes
        ]
        distinct = {Path(directory, _directory_name(generator)): generator for generator in generators}
        if len(distinct) == 1:
            ((path, generator),) = distinct.items()
            stores[name] = shared.setdefault(path, RunStore(path, generator, PURPOSE, seed=seed, workers=workers))
    return stores


def _stored_recipes(tune: Tune, known: Sequence[Recipe]) -> list[Recipe]:
    """The tune's own, or else those that have the most of its parameters and no other. Never a command."""
    covered = [tune.recipe] if tune.recipe else [recipe for recipe in known if tune.covers(recipe.names)]
    most = max((len(recipe.names) for recipe in covered), default=0)
    return [recipe for recipe in covered if len(recipe.names) == most and recipe.kind != Command.kind]


def _for_analyses(recipe: Recipe, analyses: Sequence[Sequence[str]]) -> Recipe:
    if not analyses:
        return recipe
    return recipe.with_analyses(analyses if len(recipe.cards) > 1 else [name for own in analyses for name in own])


def _with_all_parameters(recipe: Recipe, tune: Tune) -> Recipe:
    """The generator then places those that its cards lack, or refuses them."""
    return replace(recipe, names=tuple(dict.fromkeys([*recipe.names, *tune.point])))


def _directory_name(generator: Generator) -> str:
    settings = generator.settings()
    return f"runs-{_label(settings['generator'])}-{digest(settings)[:_DIGEST_LENGTH]}"
