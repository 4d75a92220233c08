"""What a comparison finds. These records are also the content of comparison.json, which docs/comparing.md explains."""

from typing import Any, Literal, NotRequired, TypedDict

from prof_bayes.model.goodness import Goodness, GroupFit
from prof_bayes.model.notice import NoticeDetail, NoticesJson


class Pair(TypedDict):
    """The first tune's objective less the second's. `better` is None for a tie."""

    tunes: list[str]
    difference: float
    error: float
    significance: float
    p_value: float
    better: str | None
    tie: bool
    pulls: NotRequired[dict[str, float]]


class Standing(TypedDict):
    """`ranking` runs from best to worst, and `best` are those that tie with the first."""

    objectives: dict[str, float]
    errors: dict[str, float]
    ranking: list[str]
    best: list[str]


class HeldOutStanding(Standing):
    bins: int
    pairs: list[Pair]
    tunes: dict[str, Goodness]


class Chi2(TypedDict):
    """One tune's χ² in one run. `ratio` is to the baseline tune's, if there is one."""

    chi2: float
    error: float
    ratio: NotRequired[float]
    ratio_error: NotRequired[float]
    against_baseline: NotRequired[Literal["better", "tie", "worse"]]


class Chi2Table(TypedDict):
    """On one set of bins, with `added_percent` of the data added to the errors. `best` tie with the first."""

    bins: int
    added_percent: float
    tunes: dict[str, Chi2]
    ranking: list[str]
    best: list[str]


class PredictedHistogram(TypedDict):
    """Lists over the judged bins, whose numbers are `bins`. `values` and their MC `errors` are by tune."""

    held_out: bool
    bins: list[int]
    xmin: list[float]
    xmax: list[float]
    data: list[float]
    data_errors: list[float]
    values: dict[str, list[float]]
    errors: dict[str, list[float]]


class NotJudged(TypedDict):
    not_judged: str


class TuneEntry(TypedDict, total=False):
    """One tune. `claimed` is what its own surrogate expects of a fresh run, and `gap` the objective less that."""

    method: str
    point: dict[str, float]
    errors: dict[str, float]
    events: int | None
    seconds: float | None
    objective: float | None
    objective_error: float | None
    at_bound: list[str]
    outside: list[str]
    fixed: dict[str, float]
    differences: list[str]
    difference_details: list[NoticeDetail]
    generator: str | None
    runs: list[str]
    replicas: list[float]
    claimed: float
    gap: float
    credible_level: float
    mean_p_value: float
    analyses: dict[str, GroupFit]
    observables: dict[str, GroupFit]


class ModelEntry(Goodness, total=False):
    """One model. Its evidences, and their ratios to the best model's, are at T/2, T and 2T.

    `chi2` is at its peak under the common errors, which decide the evidence, and the goodness has the stated ones.
    `model_error` and `temperature` are what it learns by itself. `log_ratio_error` holds the sampler's and the
    surrogates' errors, and `log_ratio_scatter` says how far the ratio at T depends on the choice of observables.
    """

    point: dict[str, float]
    chi2: float
    model_error: float
    temperature: float
    log_ratio_scatter: float
    log_z: dict[str, float]
    log_z_error: dict[str, float]
    log_ratio: dict[str, float]
    log_ratio_error: dict[str, float]
    ties_with_best: bool


class Evidence(TypedDict):
    temperature: float
    bins: int
    best: str
    preferred: str | None
    models: dict[str, ModelEntry]


class Inputs(TypedDict):
    digest: str
    bins: int
    observables: int
    left_out: dict[str, list[str]]


class Comparison(NoticesJson):
    """`posterior` names the tune in whose posterior the points are placed."""

    format: int
    seed: int
    rerun: bool
    objective: dict[str, Any]
    inputs: Inputs
    tunes: dict[str, TuneEntry]
    pairs: list[Pair]
    posterior: str | None
    baseline: str | None
    chi2: dict[str, Chi2Table]
    predictions: dict[str, PredictedHistogram]
    stability: dict[str, Standing | NotJudged]
    replicas: NotRequired[int]
    events_per_replica: NotRequired[int]
    held_out: NotRequired[HeldOutStanding]
    evidence: NotRequired[Evidence]
    command: NotRequired[str]
