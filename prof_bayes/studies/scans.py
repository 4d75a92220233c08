"""One-parameter scans of the real generator, set against the surrogate and the error of its fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from prof_bayes.errors import FilePath, InputError
from prof_bayes.formats.runs import read_runs
from prof_bayes.formats.text import read_json
from prof_bayes.model.bins import abridge
from prof_bayes.model.surrogate import Surrogate
from prof_bayes.progress import log
from prof_bayes.studies.bands import find_bin

_SHOWN_BINS = 3


@dataclass(frozen=True, eq=False)
class Scan:
    """The runs that vary the parameter `name`. `values` and `errors` are (runs, the surrogate's bins).

    `shown` are the rows of the bins to draw.
    """

    name: str
    surrogate: Surrogate
    points: np.ndarray
    values: np.ndarray
    errors: np.ndarray
    shown: list[int]

    @property
    def column(self) -> int:
        return self.surrogate.names.index(self.name)

    @property
    def pulls(self) -> np.ndarray:
        """Of each run and bin that has an error: the miss over the errors of the run and the fit together."""
        sigma = np.hypot(self.errors, fit_error(self.surrogate, self.points))
        misses = self.values - self.surrogate.values(self.points)
        known = np.isfinite(misses) & (self.errors > 0)
        return misses[known] / sigma[known]


def fit_error(surrogate: Surrogate, points: np.ndarray) -> np.ndarray:
    """(points, bins): the fit's standard error, or 0 where that is not known."""
    found = (surrogate.fit_error(point) for point in points)
    return np.array([np.zeros(len(surrogate.bins)) if error is None else error.size for error in found])


def _most_sensitive(surrogate: Surrogate, points: np.ndarray, errors: np.ndarray) -> list[int]:
    """The bins that move most for their errors, from different histograms where there are enough."""
    error = errors.mean(axis=0)
    swing = np.nan_to_num(np.ptp(surrogate.values(points), axis=0) / np.where(error > 0, error, np.inf))
    best = [rows.start + int(swing[rows].argmax()) for rows in surrogate.bins.histograms.values()]
    candidates = best if len(best) >= _SHOWN_BINS else range(len(swing))
    return sorted(candidates, key=lambda row: -swing[row])[:_SHOWN_BINS]


def load_scans(directory: FilePath, surrogate: Surrogate, bins: Sequence[str] = (), jobs: int = 1) -> list[Scan]:
    """From the run directories that `run --scan` made. `bins` are drawn in place of the most sensitive ones."""
    records = {file.parent: read_json(file) for file in sorted(Path(directory).glob("[!.]*/run.json"))}
    scanned = {run: record["scan"] for run, record in records.items() if isinstance(record, dict) and "scan" in record}
    if not scanned:
        raise InputError("holds no run of a scan: make some with `prof2-bayes run --scan`", directory)
    if len(scanned) < len(records):
        log.warning("warning: not part of a scan: %s", abridge(run.name for run in records if run not in scanned))
    runs = read_runs(list(scanned), jobs=jobs)
    for reason, names in runs.left_out.items():
        log.warning("warning: left out of the scans, %s: %s", reason, abridge(names))
    if not set(scanned.values()) <= set(surrogate.names) or set(runs.names) != set(surrogate.names):
        raise InputError(f"these scans vary {', '.join(runs.names)}, not {', '.join(surrogate.names)}", directory)
    rows = runs.bins.rows_of(surrogate.bins)
    shared = (rows >= 0) & surrogate.finite()
    if not shared.any():
        raise InputError("these scans have none of the surrogate's histograms", directory)
    surrogate, rows = surrogate.select(shared), rows[shared]
    chosen, scans = [find_bin(surrogate.bins, label) for label in bins], []
    for name in surrogate.names:
        own = runs.select(np.isin(runs.run_names, [run.name for run in scanned if scanned[run] == name]))
        if len(own):
            points = own.points[:, [runs.names.index(other) for other in surrogate.names]]
            if np.ptp(np.delete(points, surrogate.names.index(name), axis=1), axis=0).any():
                raise InputError(f"the scan of {name} varies other parameters too", directory)
            values, errors = own.values[:, rows], own.errors[:, rows]
            shown = chosen or _most_sensitive(surrogate, points, errors)
            scans.append(Scan(name, surrogate, points, values, errors, shown))
    return scans
