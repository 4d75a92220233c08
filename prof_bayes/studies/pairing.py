"""Pair predicted bins with references and weights, and list what cannot be fitted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from prof_bayes.formats.weights import WeightRule, apply_weights, matching_paths
from prof_bayes.model.bins import Bins
from prof_bayes.model.histogram import Histogram
from prof_bayes.model.notice import Notice
from prof_bayes.model.observations import Observations, source_table
from prof_bayes.studies.pairing_checks import never_filled, out_of_order, refuse_other_edges, refuse_other_units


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
    predictions: np.ndarray | None = None,
    exact: np.ndarray | None = None,
    theory_error: bool = False,
    drop_exact_data: bool = False,
) -> Selection:
    """Pair a prediction's bins with the references, by bin number. Other edges or units in a fitted bin are errors.

    The masks (bins,) `predicted` and `exact` say where there is a finite prediction, and where it can have no error.
    `predictions` (points, bins) are its values at some points across the ranges.
    Bins whose data have no error go with `drop_exact_data`, or if one of them is also `exact`:
    that is where prof2-tune stops, and asks for --filter.
    """
    data, known = _look_up(bins, references)
    warnings: list[str] = []
    if rules is not None:
        weight, norm, idle = apply_weights(rules, _with_missing_edges(bins, data.bins))
        data = replace(data, weight=weight, norm=norm)
        warnings += [Notice("inputs.idle_weight", line.path, line.text, line=line.number) for line in idle]

    left_out = {}
    fitted = np.ones(len(bins), dtype=bool)

    def leave_out(reason: str, rows: np.ndarray) -> None:
        if (rows & fitted).any():
            left_out[reason] = bins.names(rows & fitted)
            fitted[rows] = False

    held = [path for pattern in hold_out for path in matching_paths(pattern, bins.histograms)]
    measured = np.isfinite(data.value) & np.isfinite(data.error)
    predicted = np.ones(len(bins), dtype=bool) if predicted is None else predicted
    leave_out("held out", np.isin(bins.paths, held))
    leave_out("not in the weights file", np.isnan(data.weight))
    leave_out("zero weight", data.weight <= 0)
    leave_out("no reference", ~known)
    leave_out("NaN in the reference", ~measured)
    leave_out("NaN in the prediction", ~predicted)
    if predictions is not None:
        leave_out("predicted as zero throughout", never_filled(bins, predictions))
    errorless = (data.error == 0) & ((data.value == 0) | (not theory_error))
    if drop_exact_data or (exact is not None and (fitted & exact & errorless).any()):
        leave_out("no error", data.error == 0)
    in_use = sorted(set(bins.paths[fitted].tolist()))
    if unpredicted := _unpredicted(bins, {path: references[path] for path in in_use}):
        left_out["no prediction"] = unpredicted

    refuse_other_edges(bins, data.bins, fitted)
    if predictions is not None:
        refuse_other_units(data, predictions, fitted & (data.norm == ""))
    if (bare := fitted & (data.error == 0)).any() and not theory_error:
        warnings.append(Notice("inputs.no_data_error", *bins.names(bare)))
    if jumbled := sorted(out_of_order(bins).intersection(in_use)):
        warnings.append(Notice("inputs.bins_out_of_order", *jumbled))

    data = replace(
        data,
        bins=_with_missing_edges(bins, data.bins),
        weight=np.where(fitted, data.weight, 0),
        norm=np.where(fitted, data.norm, ""),
    )
    return Selection(data.select(measured & predicted), left_out, warnings)


def _look_up(bins: Bins, references: Mapping[str, Histogram]) -> tuple[Observations, np.ndarray]:
    """The measurement of each bin, on the reference's edges and with weight 1, and a mask of those that have one."""
    references = {path: references[path] for path in bins.histograms if path in references}
    columns = max([1, *(h.systematics.shape[1] for h in references.values() if h.systematics is not None)])
    table = np.full((5, len(bins)), np.nan)
    systematics = np.zeros((len(bins), columns))
    total_only = np.zeros(len(bins), dtype=bool)
    known = np.zeros(len(bins), dtype=bool)
    for path, reference in references.items():
        span = bins.histograms[path]
        rows = span.start + np.flatnonzero(bins.numbers[span] < len(reference.value))
        numbers = bins.numbers[rows]
        own = np.array([reference.value, reference.error, reference.error_down, reference.xmin, reference.xmax])
        table[:, rows] = own[:, numbers]
        shifts = reference.error[:, None] if reference.systematics is None else reference.systematics
        systematics[rows, : shifts.shape[1]] = shifts[numbers]
        total_only[rows] = reference.systematics is None
        known[rows] = True
    value, error, error_down, xmin, xmax = table
    cells = {path: reference.cells for path, reference in references.items() if reference.cells is not None}
    data = Observations(
        Bins(bins.paths, bins.numbers, xmin, xmax).with_cells(cells),
        value,
        error,
        error_down,
        systematics,
        total_only,
        weight=np.ones(len(bins)),
        norm=np.full(len(bins), "", dtype="U5"),
        source_table=source_table({path: reference.sources for path, reference in references.items()}),
    )
    return data, known


def _with_missing_edges(bins: Bins, measured: Bins) -> Bins:
    """Apprentice's files may give no edges, and an ipol file gives no cells: the references' are the next best."""
    xmin = np.where(np.isnan(bins.xmin), measured.xmin, bins.xmin)
    xmax = np.where(np.isnan(bins.xmax), measured.xmax, bins.xmax)
    return replace(bins, xmin=xmin, xmax=xmax).with_cells_of(measured)


def _unpredicted(bins: Bins, references: Mapping[str, Histogram]) -> list[str]:
    """The measured bins of these histograms that are not among `bins`."""
    labels = []
    for path, reference in references.items():
        lacking = np.isfinite(reference.value)
        numbers = bins.numbers[bins.histograms[path]]
        lacking[numbers[numbers < len(lacking)]] = False
        labels += [f"{path}#{number}" for number in np.flatnonzero(lacking)]
    return labels
