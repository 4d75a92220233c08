"""The generator behind a problem or a result, so that its points can be run again."""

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
