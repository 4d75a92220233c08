"""Which generator makes a tune's fresh runs, and where they are kept."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from prof_bayes.errors import FilePath
from prof_bayes.generate.command import Command
from prof_bayes.generate.executors import Workers
from prof_bayes.generate.ledger import digest
from prof_bayes.generate.registry import recipe_of
from prof_bayes.generate.store import Request, RunStore
from prof_bayes.model.problem import Problem
from prof_bayes.studies.compare_tunes import Tune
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
    given_recipe = given and recipe_of(given.generator)
    known = [recipe for recipe in (recipe_of_problem(common), *(tune.recipe for tune in tunes.values())) if recipe]
    opened: dict[Path, RunStore] = {}
    stores: dict[str, RunStore] = {}
    for name, tune in tunes.items():
        other_kind = tune.recipe and given_recipe and tune.recipe.kind != given_recipe.kind
        if given is not None and set(tune.point) == set(common.space.names) and not other_kind:
            stores[name] = given
            continue
        candidates = {}
        for recipe in [tune.recipe] if tune.recipe else known:
            if set(recipe.names) == set(tune.point) and recipe.kind != Command.kind:
                groups = analyses if len(recipe.cards) > 1 else [[each for group in analyses for each in group]]
                generator = (recipe.with_analyses(groups) if analyses else recipe).build()
                own = f"runs-{_label(recipe.kind)}-{digest(generator.settings())[:_DIGEST_LENGTH]}"
                candidates[Path(directory, own)] = generator
        if len(candidates) == 1:
            ((path, generator),) = candidates.items()
            stores[name] = opened.setdefault(path, RunStore(path, generator, PURPOSE, seed=seed, workers=workers))
    return stores
