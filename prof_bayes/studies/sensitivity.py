"""Which observables fix each parameter, and which parameters move each observable."""

from dataclasses import dataclass
from itertools import chain, zip_longest

import numpy as np

from prof_bayes.model.result import Result
from prof_bayes.stats.diagnostics import linearised_at
from prof_bayes.stats.modes import UNIFORM_PRECISION, jacobian

# An observable with less than this share of a parameter's precision is not said to fix it.
_LEAST_SHARE = 0.005


@dataclass(frozen=True, eq=False)
class Sensitivity:
    """The free `parameters` against the fitted `observables`, at the tune. Tables are (observables, parameters).

    `share` is the part of a parameter's precision that it owes to an observable, and `prior_share` (parameters,)
    the part that it owes to ranges and priors. Together they sum to 1 for each parameter.
    `widening` is a parameter's σ without the observable, over its σ with it.
    `effect` is the rms move of the observable's bins, in their σ, as the parameter crosses its range.
    """

    parameters: tuple[str, ...]
    observables: tuple[str, ...]
    share: np.ndarray
    prior_share: np.ndarray
    widening: np.ndarray
    effect: np.ndarray

    def fixing(self, name: str, most: int = 5) -> list[tuple[str, float]]:
        """The observables with the largest share in a parameter, and those shares."""
        shares = self.share[:, self.parameters.index(name)]
        rows = np.argsort(-shares, kind="stable")[:most]
        return [(self.observables[row], float(shares[row])) for row in rows if shares[row] >= _LEAST_SHARE]

    def moving(self, path: str, most: int = 5) -> list[tuple[str, float]]:
        """The parameters with the largest effect on an observable, and those effects."""
        effects = self.effect[self.observables.index(path)]
        columns = np.argsort(-effects, kind="stable")[:most]
        return [(self.parameters[column], float(effects[column])) for column in columns if effects[column] > 0]

    def telling(self, most: int) -> list[str]:
        """Each parameter's first observable, then each one's second, and so on. Larger shares go first."""
        rankings = [self.fixing(name, most) for name in self.parameters]
        rounds = (sorted(filter(None, row), key=lambda entry: -entry[1]) for row in zip_longest(*rankings))
        return list(dict.fromkeys(path for path, _ in chain.from_iterable(rounds)))[:most]


def sensitivity(result: Result) -> Sensitivity | None:
    """From the fit's slopes at the result's point, with bins weighed as in the posterior. None if nothing is free.

    The parameters' covariance is C = (Σ_g H_g / T + P)⁻¹, with H_g an observable's curvature and P the priors'.
    So C = Σ_g C H_g C / T + C P C, and a share is one term's part of the diagonal. It is also −∂ln C_ii / ∂ln w_g,
    the gain from raising the observable's weight: with correlated parameters, an observable can fix one that does
    not move it, by pinning down its partner.
    """
    problem = result.problem
    space = problem.space
    if not space.dimension:
        return None
    fit = linearised_at(problem, space.vector(result.point))
    histograms = problem.data.bins.histograms
    curvatures = fit.information("histogram")
    bin_counts = np.array([rows.stop - rows.start for rows in histograms.values()])
    mean_squares = curvatures.diagonal(0, 1, 2) / bin_counts[:, None]
    effect = np.sqrt(mean_squares)

    information = curvatures / (result.posterior.temperature if result.posterior else 1.0)
    total = information.sum(axis=0)
    _, prior_slopes = jacobian(space.prior_residuals, fit.u)
    # The last term keeps an exact degeneracy invertible, however precise the data.
    prior = prior_slopes @ prior_slopes.T + np.diag(UNIFORM_PRECISION + 1e-12 * np.diag(total))
    precision = total + prior
    covariance = np.linalg.inv(precision)
    variance = np.diag(covariance)
    without = np.linalg.inv(precision - information).diagonal(0, 1, 2)
    return Sensitivity(
        parameters=tuple(space.free_names),
        observables=tuple(histograms),
        share=np.maximum((covariance @ information @ covariance).diagonal(0, 1, 2), 0) / variance,
        prior_share=np.diag(covariance @ prior @ covariance) / variance,
        widening=np.sqrt(np.maximum(without / variance, 1)),
        effect=effect,
    )
