"""One Gaussian process on the objective, through BoTorch."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from prof_bayes.errors import require

_RAW_SAMPLES, _RESTARTS, _QUASI_MC_SAMPLES = 512, 6, 64


@contextmanager
def _seeded(rng: np.random.Generator) -> Iterator[None]:
    torch = require("torch")
    # BoTorch warns whenever it adds jitter or restarts an optimiser, and then carries on soundly.
    with torch.random.fork_rng(devices=[]), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.manual_seed(int(rng.integers(1 << 31)))
        yield


class ObjectiveProcess:
    """An ARD Matérn 5/2 process on the objective over the unit cube, with its noise level inferred."""

    def __init__(self, points: np.ndarray, objectives: np.ndarray, rng: np.random.Generator):
        botorch, self._torch, self._rng = require("botorch"), require("torch"), rng
        self._points = self._torch.tensor(points)
        with _seeded(rng):
            # BoTorch maximises.
            self._model = botorch.models.SingleTaskGP(
                self._points,
                self._torch.tensor(-objectives[:, None]),
                covar_module=botorch.models.utils.gpytorch_modules.get_covar_module_with_dim_scaled_prior(
                    points.shape[1], use_rbf_kernel=False
                ),
            )
            likelihood = require("gpytorch").mlls.ExactMarginalLogLikelihood(self._model.likelihood, self._model)
            botorch.fit.fit_gpytorch_mll(likelihood)
        self._best_seen = float(-objectives.min())

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """The posterior mean."""
        with self._torch.no_grad(), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return -self._model.posterior(self._torch.tensor(points)[:, None]).mean.numpy().ravel()

    def propose(
        self,
        acquisition: str,
        count: int,
        candidates: np.ndarray,
        allowed: Callable[[np.ndarray], np.ndarray],
    ) -> np.ndarray:
        """A batch, one point after another. Where the best point breaks a constraint, the best candidate."""
        optim, torch = require("botorch.optim.optimize"), self._torch
        cube = torch.tensor(np.repeat([[0.0], [1.0]], candidates.shape[1], axis=1))
        chosen: list[Any] = []
        with _seeded(self._rng):
            for _ in range(count):
                gain = self._expected_improvement(acquisition, torch.cat(chosen) if chosen else None)
                options = {"maxiter": 50, "sample_around_best": True}
                point, _ = optim.optimize_acqf(
                    gain, cube, 1, _RESTARTS, _RAW_SAMPLES, options, retry_on_optimization_warning=False
                )
                if not allowed(point.numpy())[0]:
                    point, _ = optim.optimize_acqf_discrete(gain, 1, torch.tensor(candidates))
                    candidates = candidates[(candidates != point.numpy()).any(axis=1)]
                chosen.append(point)
        return torch.cat(chosen).numpy()

    def _expected_improvement(self, acquisition: str, pending: Any) -> Any:
        """In logarithmic form, whose gradient does not vanish far from the best point (Ament et al. 2023)."""
        logei = require("botorch.acquisition.logei")
        sampler = require("botorch.sampling").SobolQMCNormalSampler(self._torch.Size([_QUASI_MC_SAMPLES]))
        if acquisition == "ei":
            return logei.qLogExpectedImprovement(self._model, self._best_seen, sampler, X_pending=pending)
        return logei.qLogNoisyExpectedImprovement(
            self._model, self._points, sampler, X_pending=pending, prune_baseline=True
        )
