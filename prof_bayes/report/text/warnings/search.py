"""Warnings about an optimisation against a live generator."""

from prof_bayes.model.bins import abridge


def runs_failed(first: str, reason: str, *, count: int) -> str:
    return f"{count} runs failed: {first}: {reason}" + (f" and {count - 1} more" if count > 1 else "")


def gaps_filled(*bins: str, runs: int) -> str:
    return f"{runs} runs had no numbers for {abridge(bins)}, so the nearest run's stood in"


def cut_short(*names: str) -> str:
    return f"the runs end before the posterior does, so its intervals are too narrow in {', '.join(names)}"
