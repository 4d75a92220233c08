"""From run directories to a validated surrogate."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path

import numpy as np

from prof_bayes import __version__
from prof_bayes.errors import FilePath, InputError
from prof_bayes.formats.limits import read_limits
from prof_bayes.formats.outputs import refuse_overwrite
from prof_bayes.formats.runs import read_runs
from prof_bayes.formats.text import read_text
from prof_bayes.formats.weights import read_weights
from prof_bayes.model.bins import abridge
from prof_bayes.model.runs import Runs
from prof_bayes.model.spec import FitOptions
from prof_bayes.model.surrogate import Surrogate
from prof_bayes.progress import log
from prof_bayes.storage.surrogates import companions, refuse_other_files, write_surrogate
from prof_bayes.studies.pairing import select_observations
from prof_bayes.studies.references import References
from prof_bayes.surrogate.fitting import filtered
from prof_bayes.surrogate.registry import fit_runs
from prof_bayes.surrogate.validation import judged_against


def load_runs(
    source: FilePath | Sequence[FilePath],
    *,
    weights: FilePath | None = None,
    limits: FilePath | None = None,
    combination: tuple[FilePath, int] | None = None,
    params_name: str = "params.dat",
    fill: Mapping[str, float] | None = None,
    jobs: int = 1,
) -> Runs:
    """As prof2-ipol selects them: histograms by the weights' paths, runs strictly inside the limits,
    and runs named on one line (from 0) of a `combination` file.

    Several sources are pooled, and `fill` gives the value that a parameter had in those that lack it.
    """
    patterns = None if weights is None else [rule.pattern for rule in read_weights(weights)]
    runs = read_runs(source, params_name=params_name, patterns=patterns, fill=fill, jobs=jobs)
    if combination is not None:
        path, number = combination
        lines = read_text(path).splitlines()
        if not 0 <= number < len(lines):
            raise InputError(f"has no line {number}: there are {len(lines)}, counted from 0", path)
        if absent := sorted(set(lines[number].split()) - set(runs.run_names)):
            log.warning("warning: %s:%d: not among the sound runs: %s", path, number + 1, abridge(absent))
        runs = runs.select(np.isin(runs.run_names, lines[number].split()), "run not in the combination")
    if limits is not None:
        keep = np.ones(len(runs), dtype=bool)
        for name, (low, high) in read_limits(limits, runs.names).items():
            column = runs.points[:, runs.names.index(name)]
            keep &= ((low < column) & (column < high)) | (low == high)
        runs = runs.select(keep, "run outside the limits")
    return runs


def build_surrogate(
    runs: Runs, options: FitOptions | None = None, *, references: FilePath | References | None = None, seed: int = 0
) -> Surrogate:
    """Choose what `options` leave open, fit and validate. With `references`, also against the data."""
    options = options or FitOptions()
    surrogate = fit_runs(runs, options, seed)
    if references is None:
        return surrogate
    found = References.of(references).histograms(surrogate.bins.histograms)
    measured = select_observations(surrogate.bins, found, rules=[]).measured  # with no rules, nothing is fitted
    return judged_against(surrogate, filtered(runs, options.median_filter), measured)


def save_surrogate(
    surrogate: Surrogate,
    runs: Runs,
    path: FilePath,
    *,
    source: FilePath = "",
    summary: str = "",
    params_name: str | None = None,
) -> None:
    """An ipol file that Professor reads, with its noise record and validation beside it."""
    refuse_overwrite([Path(path), *companions(path)], [source])
    refuse_other_files(path)
    header = {
        "Summary": summary,
        "DataDir": str(source),
        "Date": f"{datetime.now():%Y-%m-%d %H:%M:%S}",
        "WrittenBy": f"prof2-bayes {__version__}",
        "Fit": surrogate.validation["fit"] if surrogate.validation else "least-squares",
        "NumInputs": str(len(runs)),
        "Runs": " ".join(runs.run_names),
    }
    if params_name is not None:
        header["ParamsFile"] = params_name
    write_surrogate(path, surrogate, header)
