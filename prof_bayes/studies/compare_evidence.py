"""Which model the data prefer: evidences on the same bins, with common errors and a common temperature."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from prof_bayes.generate.registry import Recipe
from prof_bayes.methods.nested import sample_nested
from prof_bayes.methods.registry import METHODS, LiveMethod, SurrogateMethod
from prof_bayes.model.problem import Problem
from prof_bayes.stats.approximation import approximate
from prof_bayes.stats.diagnostics import goodness
from prof_bayes.stats.likelihood import Likelihood
from prof_bayes.studies.compare_records import Evidence, ModelEntry
from prof_bayes.studies.compare_tunes import Tune, same_surrogate, space_differences
from prof_bayes.studies.recipes import recipe_of_problem

FACTORS = {"T/2": 0.5, "T": 1.0, "2T": 2.0}


@dataclass(frozen=True, eq=False)
class _Peak:
    """A model's −χ²/2 at its mode, by `observables`, and how each row of its surrogate's error `moves` the sum."""

    observables: np.ndarray
    moves: np.ndarray

    @classmethod
    def of(cls, likelihood: Likelihood, point: np.ndarray) -> _Peak:
        problem = likelihood.problem
        residuals = likelihood.residuals.by_bin(point)
        observables = -problem.data.bins.per_histogram(np.add, residuals**2) / 2
        error = problem.model.fit_error(point)
        if error is None:
            return cls(observables, np.zeros(0))
        size = error.size * problem.data.norm_factors(problem.model.values(point))
        return cls(observables, likelihood.whiten(error.pattern * size) @ residuals)

    def surrogates_error(self, other: _Peak, shared: bool) -> float:
        """Of the difference in −χ²/2. Models on one surrogate have `shared` errors, which largely cancel."""
        if shared and self.moves.shape == other.moves.shape:
            return float(np.linalg.norm(self.moves - other.moves))
        return float(np.linalg.norm(np.concatenate([self.moves, other.moves])))

    def scatter(self, other: _Peak) -> float:
        """Of that difference, had other observables been drawn from the same lot (Vuong, 1989)."""
        return float(np.sqrt(len(self.observables)) * np.std(self.observables - other.observables))


def distinct_models(tunes: Mapping[str, Tune], common: Problem, given: bool) -> dict[str, Problem]:
    """The different models among the tunes and, if it was `given`, the common problem."""
    models: list[tuple[str, Problem, Recipe | None]] = []
    searches = []
    results = {name: tune.result for name, tune in tunes.items() if tune.result}
    # A model goes by the name of its first tune that has a posterior.
    for name, result in sorted(results.items(), key=lambda item: item[1].posterior is None):
        match METHODS.get(result.method):
            case LiveMethod():
                searches.append((name, result.problem, tunes[name].recipe))
            case SurrogateMethod(own_view=False):
                models.append((name, result.problem, tunes[name].recipe))
    if given:
        models.append(("the common problem", common, recipe_of_problem(common)))
    # Every search has a surrogate and a window of its own, so those do not make it another model.
    for name, searched, recipe in searches:
        rivals = [known for _, model, known in models if set(model.space.names) == set(searched.space.names)]
        if all(recipe and known and not recipe.same_events(known) for known in rivals):
            models.append((name, searched, recipe))

    found: dict[str, Problem] = {}
    for name, model, _ in models:
        if not model.space.dimension or (model.surrogate.bins.rows_of(common.data.bins) < 0).any():
            continue
        candidate = replace(common, space=model.space, surrogate=model.surrogate)
        if not any(
            same_surrogate(candidate, known) and not space_differences(candidate, known) for known in found.values()
        ):
            found[name] = candidate
    return found


def compare_models(models: Mapping[str, Problem], common: Problem, seed: int = 0) -> Evidence:
    """Each model brings its parameters and surrogate; `common` gives the data, weights and error model.

    Every bin takes the largest σ of any model. With its own, a model would be excused by its poor MC statistics,
    or by the larger model error that it has learned from missing the data.
    """
    problems = {
        name: replace(common, space=model.space, surrogate=model.surrogate, measured=common.data)
        for name, model in models.items()
    }
    fits = {name: approximate(problem, seed) for name, problem in problems.items()}
    sigma = np.max([fit.likelihood.whiten.sigma for fit in fits.values()], axis=0)
    temperature = max(fit.likelihood.temperature for fit in fits.values())
    mc_error = np.max([problems[name].model.for_professor.errors(fit.point) for name, fit in fits.items()], axis=0)
    found: dict[str, ModelEntry] = {}
    peaks: dict[str, _Peak] = {}
    for name, problem in problems.items():
        own = fits[name]
        found[name] = {
            "point": problem.space.named(own.point),
            "model_error": own.budget.model_error if own.budget else 0.0,
            "temperature": own.likelihood.temperature,
            "log_z": {},
            "log_z_error": {},
            **goodness(problem.data, problem.model.values(own.point), mc_error, common.errors),
        }
        for label, factor in FACTORS.items():
            tempered = approximate(problem, seed, sigma=sigma, temperature=factor * temperature)
            posterior = sample_nested(problem, seed, approximation=tempered).posterior
            assert posterior is not None and posterior.log_z is not None and posterior.log_z_error is not None
            found[name]["log_z"][label] = posterior.log_z
            found[name]["log_z_error"][label] = posterior.log_z_error
            if factor == 1:
                peaks[name] = _Peak.of(tempered.likelihood, tempered.point)
                found[name]["chi2"] = float(-2 * peaks[name].observables.sum())

    best = max(found, key=lambda name: found[name]["log_z"]["T"])
    for name, entry in found.items():
        from_surrogates = peaks[name].surrogates_error(peaks[best], same_surrogate(problems[name], problems[best]))
        entry["log_ratio"] = {}
        entry["log_ratio_error"] = {}
        for label, factor in FACTORS.items():
            parts = [entry["log_z_error"][label], found[best]["log_z_error"][label]]
            parts.append(from_surrogates / (factor * temperature))
            entry["log_ratio"][label] = entry["log_z"][label] - found[best]["log_z"][label]
            entry["log_ratio_error"][label] = 0.0 if name == best else float(np.linalg.norm(parts))
        entry["log_ratio_scatter"] = peaks[name].scatter(peaks[best]) / temperature
        # A ratio below e is not worth a mention, however well it is measured.
        entry["ties_with_best"] = -entry["log_ratio"]["T"] < max(1, 2 * entry["log_ratio_error"]["T"])
    preferred = best if sum(entry["ties_with_best"] for entry in found.values()) == 1 else None
    return {"temperature": temperature, "bins": len(sigma), "best": best, "preferred": preferred, "models": found}
