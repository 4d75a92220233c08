"""`samples.csv`: a header of parameter names, and one equally weighted sample a row."""

import csv
import io
from collections.abc import Sequence

import numpy as np

from prof_bayes.errors import FilePath, InputError
from prof_bayes.formats.text import read_text

_ROWS_AT_ONCE = 20_000


def samples_text(names: Sequence[str], samples: np.ndarray) -> str:
    """The file for `samples` (samples, parameters)."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(names)
    row = ",".join(["%.13g"] * len(names)) + "\n"
    for start in range(0, len(samples), _ROWS_AT_ONCE):
        block = samples[start : start + _ROWS_AT_ONCE]
        text.write(row * len(block) % tuple(block.ravel().tolist()))
    return text.getvalue()


def read_samples(path: FilePath, names: Sequence[str]) -> np.ndarray:
    """(samples, parameters). The columns must be `names`, in that order."""
    header, *rows = read_text(path).splitlines() or [""]
    if next(csv.reader([header]), []) != list(names) or len(rows) < 2:
        raise InputError(f"expected the columns {', '.join(names)}, and samples below them", path, 1)
    try:
        return np.loadtxt(rows, delimiter=",", ndmin=2).reshape(-1, len(names))
    except ValueError as error:
        raise InputError(f"is damaged: {error}", path) from None
