"""Warnings about predictions from a result."""

from prof_bayes.model.bins import abridge


def empty_bins(run: str, *bins: str) -> str:
    return f"left out of χ², since the run in {run} has no numbers for them: {abridge(bins)}"


def run_elsewhere(run: str, *names: str) -> str:
    return f"the run in {run} is not at the tune: it differs in {abridge(names, 8)}"


def several_modes() -> str:
    return "the posterior has several modes, which eigentunes do not describe: use draws"


def no_band(*bins: str) -> str:
    return f"the surrogate has no numbers, and so no band, for {abridge(bins)}"


def no_spread() -> str:
    return "there is neither a posterior nor a covariance, so the bands hold no uncertainty of the parameters"


def minuit_spread() -> str:
    return "there is no posterior: the spread is that of Minuit's errors, which are usually too small"


def moved_inside(*eigentunes: str, **sigmas: float) -> str:
    moved = (f"{name} ({sigmas[name]:.2f}σ)" for name in eigentunes)
    return f"moved inside the ranges and constraints: {', '.join(moved)}"
