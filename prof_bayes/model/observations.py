"""The measurements that a tune is judged on, with their weights."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np

from prof_bayes.formats.bins import Bins, abridge
from prof_bayes.formats.histograms import Histogram
from prof_bayes.formats.weights import WeightRule, apply_weights, matching_paths


@dataclass(frozen=True, eq=False)
class Observations:
    """One entry per bin. `error` is the mean of down and up; a bin of weight 0 is known but not fitted.

    `systematics` (bins, sources) holds correlated shifts; a column means one source within a histogram.
    """

    bins: Bins
    value: np.ndarray
    error: np.ndarray
    error_down: np.ndarray
    systematics: np.ndarray
    total_only: np.ndarray
    weight: np.ndarray
    norm: np.ndarray

    def __len__(self) -> int:
        return len(self.bins)

    def select(self, rows: np.ndarray | slice) -> Self:
        return type(self)(self.bins.select(rows), *(getattr(self, f.name)[rows] for f in fields(self)[1:]))

    def digest(self) -> str:
        """Identifies the bins, data and weights, to the six digits that survive any file."""
        numbers = zip(self.bins.labels, self.value, self.error, self.weight, self.norm, strict=True)
        return hashlib.sha256("".join("%s %.6g %.6g %.6g %s\n" % row for row in numbers).encode()).hexdigest()  # noqa: UP031

    @cached_property
    def _norm_groups(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The rows that share a normalisation, and how much each counts in it."""
        groups = []
        for span in self.bins.histograms.values():
            for norm in sorted(set(self.norm[span].tolist()) - {""}):
                rows = span.start + np.flatnonzero(self.norm[span] == norm)
                widths = (self.bins.xmax - self.bins.xmin)[rows]
                # A discrete axis has no widths, and its area is its sum.
                by_area = norm == "normA" and (widths > 0).all()
                share = widths if by_area else np.eye(1, len(rows))[0] if norm == "norm1" else np.ones(len(rows))
                groups.append((rows, share))
        return groups

    @property
    def normalised(self) -> bool:
        return bool(self._norm_groups)

    def norm_factors(self, values: np.ndarray) -> np.ndarray | float:
        """What multiplies predictions (..., bins), and their errors, under the weights file's norms."""
        if not self.normalised:
            return 1.0
        factors = np.ones_like(values)
        with np.errstate(divide="ignore", invalid="ignore"):
            for rows, share in self._norm_groups:
                factors[..., rows] = (self.value[rows] @ share / (values[..., rows] @ share))[..., None]
        return factors


@dataclass(frozen=True, eq=False)
class Selection:
    """Every bin that has a measurement, what is not fitted by reason, and what the user should hear of."""

    measured: Observations
    left_out: dict[str, list[str]]
    warnings: list[str]


def select_observations(
    bins: Bins,
    references: Mapping[str, Histogram],
    rules: Sequence[WeightRule] | None = None,
    *,
    hold_out: Sequence[str] = (),
    predicted: np.ndarray | None = None,
    exact: np.ndarray | None = None,
    theory_error: bool = False,
    drop_exact_data: bool = False,
) -> Selection:
    """Pair a prediction's bins with the references, by bin number.

    `predicted` says which bins have a finite prediction, and `exact` where it can have no error.
    Bins whose data have no error go with `drop_exact_data`, or if one of them is also `exact`:
    that is where prof2-tune stops, and asks for --filter.
    """
    table = np.full((5, len(bins)), np.nan)
    sources = max((h.systematics.shape[1] for h in references.values() if h.systematics is not None), default=1)
    systematics, total_only = np.zeros((len(bins), max(sources, 1))), np.zeros(len(bins), dtype=bool)
    known, unpredicted = np.zeros(len(bins), dtype=bool), []
    for path, span in bins.histograms.items():
        if (reference := references.get(path)) is None:
            continue
        rows = span.start + np.flatnonzero(bins.numbers[span] < len(reference.value))
        numbers = bins.numbers[rows]
        columns = (reference.value, reference.error, reference.error_down, reference.xmin, reference.xmax)
        table[:, rows], known[rows] = np.array(columns)[:, numbers], True
        shifts = reference.error[:, None] if reference.systematics is None else reference.systematics
        systematics[rows, : shifts.shape[1]], total_only[rows] = shifts[numbers], reference.systematics is None
        unpredicted += [f"{path}#{n}" for n in np.setdiff1d(np.flatnonzero(np.isfinite(reference.value)), numbers)]
    value, error, error_down, xmin, xmax = table
    slack = 1e-4 * np.maximum(np.abs(xmin), np.abs(xmax))
    apart = (xmin < xmax) & (bins.xmin < bins.xmax) & ((xmin + slack >= bins.xmax) | (xmax - slack <= bins.xmin))
    # Apprentice's files may give no edges; the references' are the next best.
    edges = (np.where(np.isnan(own), theirs, own) for own, theirs in ((bins.xmin, xmin), (bins.xmax, xmax)))
    bins = Bins(bins.paths, bins.numbers, *edges)

    weight, norm, warnings = np.ones(len(bins)), np.full(len(bins), "", dtype="U5"), []
    if rules is not None:
        weight, norm, idle = apply_weights(rules, bins)
        warnings += [f"{line.path}:{line.number}: matches no bin: {line.text}" for line in idle]
    held = [path for pattern in hold_out for path in matching_paths(pattern, bins.histograms)]
    left_out, fitted = {}, np.ones(len(bins), dtype=bool)

    def leave_out(reason: str, rows: np.ndarray) -> None:
        if (rows & fitted).any():
            left_out[reason] = bins.names(rows & fitted)
            fitted[rows] = False

    measured = known & np.isfinite(value) & np.isfinite(error)
    predicted = np.ones(len(bins), dtype=bool) if predicted is None else predicted
    leave_out("held out", np.isin(bins.paths, held))
    leave_out("not in the weights file", np.isnan(weight))
    leave_out("zero weight", weight <= 0)
    leave_out("no reference", ~known)
    leave_out("NaN in the reference", ~measured)
    leave_out("NaN in the prediction", ~predicted)
    errorless = (error == 0) & ((value == 0) | (not theory_error))
    if drop_exact_data or (exact is not None and (fitted & exact & errorless).any()):
        leave_out("no error", error == 0)
    if (bare := fitted & (error == 0)).any() and not theory_error:
        listed = abridge(bins.names(bare), 2)
        warnings.append(f"the data have no error in {listed}, so the MC error alone counts: --filter leaves them out")
    in_use = set(bins.paths[fitted].tolist())
    if missing := [label for label in unpredicted if label.rpartition("#")[0] in in_use]:
        left_out["no prediction"] = missing
    if (apart & fitted).any():
        shifted = abridge(bins.names(apart & fitted))
        warnings.append(f"bins are paired by number, but these do not overlap their reference in x: {shifted}")
    backwards = (np.diff(bins.xmin) < 0) & (np.diff(bins.xmax) < 0) & (bins.paths[1:] == bins.paths[:-1])
    if jumbled := sorted(set(bins.paths[1:][backwards].tolist()) & in_use):
        warnings.append(f"bins are out of order in x, so their numbers may be wrong, in {abridge(jumbled, 2)}")
    weight, norm = np.where(fitted, weight, 0), np.where(fitted, norm, "")
    everything = Observations(bins, value, error, error_down, systematics, total_only, weight, norm)
    return Selection(everything.select(measured & predicted), left_out, warnings)
