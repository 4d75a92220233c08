"""Which model the data prefer: evidences on the same bins, with common errors and a common temperature."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from prof_bayes.methods.nested import sample_nested
from prof_bayes.model.problem import Problem
from prof_bayes.stats.approximation import approximate
from prof_bayes.stats.diagnostics import goodness
from prof_bayes.studies.compare_records import Evidence, ModelEntry

FACTORS = {"T/2": 0.5, "T": 1.0, "2T": 2.0}


def compare_models(models: Mapping[str, Problem], common: Problem, seed: int = 0) -> Evidence:
    """Each model brings its parameters and surrogate; `common` gives the data, weights and error model.

    Every bin takes the largest σ of any model, or the one with the poorest MC statistics would win.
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
    for name, problem in problems.items():
        point = fits[name].point
        judged = goodness(problem.data, problem.model.values(point), mc_error, common.errors)
        found[name] = {"point": problem.space.named(point), "log_z": {}, "log_z_error": {}, **judged}
        for label, factor in FACTORS.items():
            tempered = approximate(problem, seed, sigma=sigma, temperature=factor * temperature)
            posterior = sample_nested(problem, seed, approximation=tempered).posterior
            assert posterior is not None and posterior.log_z is not None and posterior.log_z_error is not None
            found[name]["log_z"][label], found[name]["log_z_error"][label] = posterior.log_z, posterior.log_z_error
    best = max(found, key=lambda name: found[name]["log_z"]["T"])
    for name, entry in found.items():
        entry["log_ratio"] = {key: entry["log_z"][key] - found[best]["log_z"][key] for key in FACTORS}
        errors = {key: np.hypot(entry["log_z_error"][key], found[best]["log_z_error"][key]) for key in FACTORS}
        entry["log_ratio_error"] = {key: float(error) * (name != best) for key, error in errors.items()}
        # A ratio below e is not worth a mention, however well it is measured.
        entry["ties_with_best"] = -entry["log_ratio"]["T"] < max(1, 2 * entry["log_ratio_error"]["T"])
    preferred = best if sum(entry["ties_with_best"] for entry in found.values()) == 1 else None
    return {"temperature": temperature, "bins": len(sigma), "best": best, "preferred": preferred, "models": found}
