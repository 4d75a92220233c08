"""Warnings about an optimisation against a live generator."""

from prof_bayes.model.bins import abridge


def runs_failed(first: str, reason: str, *, count: int) -> str:
    return f"{count} runs failed: {first}: {reason}" + (f" and {count - 1} more" if count > 1 else "")


def unconfirmed() -> str:
    return "the run at the best point failed. If the generator cannot run there, exclude it by --constraint or --limits"


def widened(*names: str) -> str:
    return f"the data pushed against the ranges of {abridge(names, 8)}, so those were widened. --limits would hold them"


def cut_short(*names: str) -> str:
    return f"the runs end before the posterior does, so its intervals are too narrow in {', '.join(names)}"
