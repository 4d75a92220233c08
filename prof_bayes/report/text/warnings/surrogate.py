"""Warnings about a surrogate and its runs."""

from prof_bayes.model.bins import abridge


def outlying_runs(*runs: str) -> str:
    return f"these runs are predicted much worse than the rest, so check them: {abridge(runs, 10)}"
