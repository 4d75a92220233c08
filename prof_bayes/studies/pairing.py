"""Pair predicted bins with references and weights, and list what cannot be fitted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from prof_bayes.formats.weights import WeightRule, apply_weights, matching_paths
from prof_bayes.model.bins import Bins, abridge
from prof_bayes.model.histogram import Histogram
from prof_bayes.model.observations import Observations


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
