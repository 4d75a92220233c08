"""What is known of a fitted surrogate's quality. It is stored as JSON, so these are typed dictionaries."""

from typing import TypedDict


class Candidate(TypedDict):
    """An order that cross-validation tried. Its left-out residual is relative to the best one's."""

    order: int
    fit: str
    relative_residual: float


class ObservableQuality(TypedDict):
    """Left-out runs' rms residual: over their errors (`pull`), and over their values."""

    pull: float
    residual: float


class Effect(TypedDict):
    """How far a parameter moves the bins across its range, in run errors: overall, and where most."""

    swing: float
    observables: dict[str, float]


class Validation(TypedDict):
    """`pull` is the median over bins of left-out runs' residuals over their errors, and `scatter` is that of the
    runs about the fit. The entries on the data are None or NaN where no references were given."""

    fit: str
    order: int
    runs: int
    candidates: list[Candidate]
    pull: float
    scatter: float
    run_error_over_data_error: float
    observables: dict[str, ObservableQuality]
    sensitivity: dict[str, Effect]
    outside_envelope: list[str] | None
    bins_outside_envelope: int | None
    outlying_runs: dict[str, float]
    advice: list[str]
