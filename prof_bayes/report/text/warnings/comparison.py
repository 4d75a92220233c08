"""Warnings about a comparison of tunes."""

from prof_bayes.model.bins import abridge


def not_rerun() -> str:
    return "nothing was re-run: these objectives are the surrogate's, which favours the tunes fitted to it"


def no_generator(tune: str) -> str:
    return (
        f"{tune} was not re-run: no one generator is known for its parameters (a stored command is never run unasked)"
    )


def not_in_surrogate(tune: str, *names: str) -> str:
    return f"{tune} also sets {abridge(names)}, which the surrogate does not vary: only fresh runs show their effect"


def of_tune(tune: str, warning: str) -> str:
    return f"{tune}: {warning}"
