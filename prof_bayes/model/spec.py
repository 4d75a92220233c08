"""A tune's options, each once and with its default. The flags, the Python API and `compare` all build these."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from prof_bayes.errors import FilePath, InputError

FITS = ("least-squares", "shrunk")
ERROR_MODES = ("none", "mean", "median", "symm")
OBJECTIVES = ("professor", "paper")


@dataclass(frozen=True)
class ErrorModel:
    """How residuals become a likelihood. `theory_error` is in percent of the data."""

    calibrated: bool = True
    theory_error: float = 0.0
    data_errors_only: bool = False
    correlation: float | Literal["published"] = 0.0
    weight_power: int = 2
    group_by: str = "histogram"

    def __post_init__(self) -> None:
        if not 0 <= self.theory_error <= 100:
            raise InputError(f"the theory error is a percentage from 0 to 100, not {self.theory_error}")
        if self.correlation != "published" and (isinstance(self.correlation, str) or not 0 <= self.correlation <= 1):
            raise InputError(f"the correlation is `published` or a number from 0 to 1, not {self.correlation}")
        if self.weight_power not in (1, 2) or self.group_by not in ("histogram", "analysis"):
            raise InputError("the weight power is 1 or 2, and groups are by histogram or by analysis")


@dataclass(frozen=True)
class FitOptions:
    """The `fit` is the Bayesian one (`shrunk`) unless it is `least-squares`, or another `kind` is named.

    An `order` of None is chosen from `min_order` to `max_order`: for least squares by `folds` trials, each holding
    out a share `split`.
    """

    order: int | None = None
    fit: str | None = None
    errors: str = "median"
    error_order: int | None = None
    min_order: int = 1
    max_order: int | None = None
    folds: int = 10
    split: float = 0.1
    median_filter: float | None = None
    kind: str | None = None

    def __post_init__(self) -> None:
        if self.fit not in (None, *FITS) or self.errors not in ERROR_MODES:
            raise InputError(f"the fit is one of {', '.join(FITS)}, and the errors of {', '.join(ERROR_MODES)}")
        highest = self.min_order if self.max_order is None else self.max_order
        if not (0 < self.split < 1 and self.folds >= 1 and 0 <= self.min_order <= highest):
            raise InputError("the order search needs 0 < split < 1, a trial or more, and 0 <= omin <= omax")


@dataclass(frozen=True)
class MinuitOptions:
    """The flags of prof2-tune, with its defaults."""

    gof_function: str = "chi2"
    norm_weights: bool = False
    allow_extrapolation: bool = False
    strategy: int = 2
    max_attempts: int = 10
    max_calls: int = 10_000
    scan_num: int = 0
    scan_sampler: str = "uniform"
    scan_seed: int = 0
    minos: bool = False


@dataclass(frozen=True)
class ObjectiveOptions:
    """O = √(χ²/N), where χ² weighs bins by w² (scaled to mean 1) and σ² = data² + MC².

    `professor` takes the mean of the data's errors; `paper` (arXiv:2505.11675) takes the lower one.
    A σ below `floor` (the paper: 1e-3, its default) is replaced by 1. `cut` leaves out histograms whose
    data sum to less. `theory_error` is in percent of the data.
    """

    kind: str = "professor"
    floor: float | None = None
    cut: float | None = None
    theory_error: float = 0.0
    correlation: float | str = 0.0

    def __post_init__(self) -> None:
        if self.kind not in OBJECTIVES:
            raise InputError(f"the objective is one of {', '.join(OBJECTIVES)}, not {self.kind}")


@dataclass(frozen=True)
class SearchOptions:
    """`budget` includes the confirming run of `confirm` events. `events` is the size of run for which O is meant.

    An `objective` of None seeks the default tune, the posterior's mode; `ei` and `qnei` then take Professor's O.
    `runs` is how many runs share the budget, if not as many as the search chooses. `earlier` are runs to start
    from, and `fill` the values of parameters that they lack. `ranges` are where it starts, within the limits.
    """

    budget: int
    events: int = 250_000
    acquisition: str = "bins"
    objective: ObjectiveOptions | None = None
    runs: int | None = None
    seed: int = 0
    confirm: int | None = None
    earlier: tuple[FilePath, ...] = ()
    fill: dict[str, float] = field(default_factory=dict)
    ranges: dict[str, tuple[float, float]] | None = None

    @property
    def confirming_events(self) -> int:
        """Unless given: `events`, but for the default search no more than a twentieth of the budget."""
        if self.confirm is not None:
            return self.confirm
        return min(self.events, self.budget // 20) if self.acquisition == "bins" else self.events


@dataclass(frozen=True)
class SamplerOptions:
    """`live_points` is for nested sampling, `chains` and `steps` for MCMC. The sampler chooses what is None."""

    live_points: int | None = None
    chains: int | None = None
    steps: int | None = None


@dataclass(frozen=True)
class TargetSpec:
    """Where the data, weights and priors come from. `references` of None are Rivet's own.

    `filter_errors` leaves out bins whose data have no error; `hold_out` are patterns of histograms not to fit.
    """

    references: FilePath | None = None
    weights: FilePath | None = None
    limits: FilePath | None = None
    priors: FilePath | None = None
    constraints: tuple[str, ...] = ()
    errors: ErrorModel = ErrorModel()
    filter_errors: bool = False
    hold_out: tuple[str, ...] = ()


@dataclass(frozen=True)
class SurrogateSpec:
    """`sources` are ipol files, Apprentice's approximations (with `errors_file`), or runs to `fit`.

    Several sources of runs are pooled, and `fill` gives the value that a parameter had in those that lack it.

    `runs` are those behind the files: they measure the noise, and with `limit_errors` cap the MC errors.
    `params_name` names the runs' parameter files, if not as the ipol file's header says or params.dat.
    """

    sources: tuple[FilePath, ...] = ()
    errors_file: FilePath | None = None
    runs: FilePath | None = None
    params_name: str | None = None
    limit_errors: bool = False
    fit: FitOptions = FitOptions()
    fill: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class TuneSpec:
    """All that decides a tune. `professor` is the directory of Professor's programs, if not on the PATH."""

    method: str = "nested"
    seed: int = 0
    target: TargetSpec = TargetSpec()
    surrogate: SurrogateSpec = SurrogateSpec()
    minuit: MinuitOptions = MinuitOptions()
    sampler: SamplerOptions = SamplerOptions()
    search: SearchOptions | None = None
    professor: FilePath | None = None
    jobs: int = field(default=1, compare=False)

    def to_json(self) -> dict[str, Any]:
        """Without `jobs`, which is the machine's affair."""
        return {key: value for key, value in asdict(self).items() if key != "jobs"}
