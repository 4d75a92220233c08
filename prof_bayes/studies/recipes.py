"""The generator behind a problem or a result, so that its points can be run again."""

from collections.abc import Collection
from pathlib import Path

from prof_bayes.errors import FilePath
from prof_bayes.formats.text import read_json
from prof_bayes.generate.registry import Recipe, stored_recipe
from prof_bayes.model.problem import Problem
from prof_bayes.model.result import Result

GENERATOR = "generator"  # a key of `Result.details`, and so of summary.json


def recipe_of_problem(problem: Problem) -> Recipe | None:
    """That of the first run directory behind the surrogate that records a generator of all the parameters."""
    for source in (*problem.sources.get("surrogate", []), *problem.sources.get("runs", [])):
        recipe = stored_recipe(source)
        if recipe is not None and set(recipe.names) == set(problem.space.names):
            return recipe
    return None


def recipe_of_result(result: Result) -> Recipe | None:
    """The one that the result carries, or else that of its runs."""
    carried = result.details.get(GENERATOR)
    return Recipe.from_json(carried) if carried else recipe_of_problem(result.problem)


def recipe_beside(file: FilePath, names: Collection[str]) -> Recipe | None:
    """For a file such as `point.dat` in a result's directory: the generator that it carries, if `names` suit it."""
    path = Path(file).parent / "summary.json"
    summary = read_json(path) if path.is_file() else None
    if not isinstance(summary, dict) or GENERATOR not in summary:
        return None
    recipe = Recipe.from_json(summary[GENERATOR], path)
    return recipe if set(recipe.names) <= set(names) else None
