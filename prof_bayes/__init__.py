"""Bayesian tuning of Monte Carlo event generators. docs/python.md describes these names."""

import importlib
from typing import Any

__version__ = "0.2.0"
FORMAT = 2  # of the files that this release stores

# Each is imported on first use, so that a command loads only the libraries that it needs.
_PUBLIC = {
    "errors": ("InputError", "ProfBayesError"),
    "model.spec": ("ErrorModel", "FitOptions", "MinuitOptions", "SearchOptions", "TuneSpec"),
    "stats.objective": ("Objective",),
    "model.problem": ("Problem", "Target"),
    "model.result": ("MinuitFit", "Posterior", "Result"),
    "studies.closure": ("closure",),
    "studies.compare": ("compare",),
    "studies.compare_methods": ("run_methods",),
    "studies.compare_tunes": ("Tune", "load_tune"),
    "studies.inputs": ("load_problem", "load_surrogate"),
    "studies.ipol": ("build_surrogate", "load_runs", "save_surrogate"),
    "studies.optimize": ("optimize",),
    "studies.predict": ("predict", "write_prediction"),
    "studies.storage": ("load_result", "save_result"),
    "studies.tune": ("tune",),
    "report.page": ("save_report",),
}
_HOMES = {name: module for module, names in _PUBLIC.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
