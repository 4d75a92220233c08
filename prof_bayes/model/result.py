"""What every method returns."""

from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from prof_bayes import FORMAT, __version__
from prof_bayes.model.notice import Notice, notices_json
from prof_bayes.model.problem import Problem
from prof_bayes.model.regions import Marginal
from prof_bayes.model.space import ParameterSpace
from prof_bayes.model.spec import TuneSpec

LEVELS = {"interval68": 0.682689, "interval95": 0.95}


@dataclass(frozen=True)
class MinuitFit:
    """The minimum of Professor's goodness of fit. `covariance` covers all parameters, with zeros if fixed."""

    point: dict[str, float]
    errors: dict[str, float]
    covariance: list[list[float]]
    gof: float
    unit_gof: float
    ndof: int
    valid: bool
    minos: dict[str, list[float]] | None = None
    options: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class ErrorBudget:
    """Where a calibrated posterior's width comes from.

    `model_error` is the share of a bin's value by which the generator misses it, and `disagreement` the factor τ
    by which the observables' scatter enlarges the covariance. `runs_share` is the part of each parameter's
    variance that the surrogate's error causes, and `misfit_share` the part of that error which more events would
    not reduce. `wider_ranges` would hold the parameters that the data push out of the sampled box.
    `scale_factors` multiply the errors of the histograms that the generator misses by more than chance allows.
    """

    model_error: float = 0.0
    disagreement: float = 1.0
    runs_share: dict[str, float] = field(default_factory=dict)
    misfit_share: float = 0.0
    wider_ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    scale_factors: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Posterior:
    """`samples` (samples, parameters) have equal weights, and include the fixed parameters.

    `calibrated` says that both the temperature and the runs' noise, from `noise_source`, went into them.
    """

    space: ParameterSpace
    samples: np.ndarray
    mode: dict[str, float]
    temperature: float
    ess: float
    log_z: float | None = None
    log_z_error: float | None = None
    r_hat: float | None = None
    calibrated: bool = False
    noise_source: str | None = None
    diagnostics: dict[str, Any] = field(default_factory=dict)
    budget: ErrorBudget | None = None

    @cached_property
    def marginals(self) -> dict[str, Marginal]:
        """Of the free parameters."""
        space = self.space
        return {
            space.names[index]: Marginal(self.samples[:, index], space.low[index], space.high[index], self.ess)
            for index in np.flatnonzero(space.free)
        }

    @property
    def mean(self) -> dict[str, float]:
        return self.space.named(np.where(self.space.free, self.samples.mean(axis=0), self.space.low))

    @property
    def std(self) -> dict[str, float]:
        return self.space.named(np.where(self.space.free, self.samples.std(axis=0), 0))

    @property
    def covariance(self) -> np.ndarray:
        """Of the free parameters."""
        return np.atleast_2d(np.cov(self.samples[:, self.space.free].T))

    def intervals(self, level: float = LEVELS["interval68"]) -> dict[str, list[list[float]]]:
        """Each parameter's smallest region with that probability, as one or more [low, high]."""
        return {
            name: self.marginals[name].region(level) if name in self.marginals else [[value, value]]
            for name, value in self.mode.items()
        }

    def summary(self) -> dict[str, Any]:
        own = ("mode", "temperature", "ess", "log_z", "log_z_error", "r_hat", "calibrated", "noise_source")
        return {
            "mean": self.mean,
            "std": self.std,
            "marginal_mode": self.mode | {name: marginal.mode for name, marginal in self.marginals.items()},
            **{key: self.intervals(level) for key, level in LEVELS.items()},
            **{key: getattr(self, key) for key in (*own, "diagnostics") if getattr(self, key) is not None},
            **({"budget": asdict(self.budget)} if self.budget else {}),
        }


@dataclass(frozen=True, eq=False)
class Result:
    """`point` is the method's answer. `details` holds what else goes into `summary.json`, by its key there.

    After an earlier stage, `point` also has the parameters that are carried along from it. `carried_samples` are
    theirs, a row for each of the posterior's.
    """

    method: str
    problem: Problem
    point: dict[str, float]
    seed: int = 0
    minuit: MinuitFit | None = None
    posterior: Posterior | None = None
    events: int | None = None
    seconds: float | None = None
    warnings: tuple[Notice, ...] = ()
    details: dict[str, Any] = field(default_factory=dict)
    spec: TuneSpec | None = None
    carried_samples: np.ndarray | None = None

    @cached_property
    def whole_posterior(self) -> Posterior | None:
        """The posterior of this tune's parameters, and then of the carried ones."""
        if self.posterior is None or self.carried_samples is None:
            return self.posterior
        space = self.problem.space
        samples = np.hstack([self.posterior.samples, self.carried_samples])
        return replace(self.posterior, space=space.whole, samples=samples, mode=space.whole_point(self.posterior.mode))

    @property
    def has_own_point(self) -> bool:
        """Whether `point` is neither Minuit's nor the posterior's mode."""
        own = {name: self.point[name] for name in self.problem.space.names}
        return own not in (self.minuit and self.minuit.point, self.posterior and self.posterior.mode)

    @property
    def widths(self) -> dict[str, float]:
        """Each parameter's σ: the posterior's, else Minuit's or Professor's, else 0."""
        if self.whole_posterior is not None:
            return self.whole_posterior.std
        errors = self.minuit.errors if self.minuit else self.details.get("professor", {}).get("errors", {})
        return {name: errors.get(name) or 0.0 for name in self.point}

    def summary(self) -> dict[str, Any]:
        problem = self.problem
        minuit = None if self.minuit is None else {k: v for k, v in asdict(self.minuit).items() if v is not None}
        summary = {
            "format": FORMAT,
            "version": __version__,
            "method": self.method,
            "seed": self.seed,
            "point": self.point,
            "inputs": {
                "digest": problem.data.digest(),
                "bins": len(problem.data),
                "observables": len(problem.data.bins.histograms),
                "left_out": problem.left_out,
                "files": problem.sources,
                "errors": asdict(problem.errors),
            },
            "spec": self.spec and self.spec.to_json(),
            "minuit": minuit,
            "posterior": None if self.whole_posterior is None else self.whole_posterior.summary(),
            "carried": [name for name in self.point if name not in problem.space.names] or None,
            "events": self.events,
            "seconds": self.seconds,
            **notices_json(self.warnings),
            **self.details,
        }
        return {key: value for key, value in summary.items() if value is not None}
