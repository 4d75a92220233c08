"""Warnings about how the predictions, references and weights go together."""

from prof_bayes.model.bins import abridge


def idle_weight(file: str, text: str, *, line: int) -> str:
    return f"{file}:{line}: matches no bin: {text}"


def no_data_error(*bins: str) -> str:
    return f"the data have no error in {abridge(bins, 2)}, so the MC error alone counts: --filter leaves them out"


def bins_out_of_order(*histograms: str) -> str:
    return f"bins are out of order in x, so their numbers may be wrong, in {abridge(histograms, 2)}"
