"""Warnings about a comparison of tunes."""


def not_rerun() -> str:
    return "nothing was re-run: these objectives are the surrogate's, which favours the tunes fitted to it"


def other_parameters(tune: str) -> str:
    return f"{tune} has other parameters than the generator, and was not re-run"


def of_tune(tune: str, warning: str) -> str:
    return f"{tune}: {warning}"
