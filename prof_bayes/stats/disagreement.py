"""τ: how much more the observables disagree about the tune than their errors allow."""

import numpy as np

from prof_bayes.stats.groups import at_least_enough, group_numbers, join_repeats, members
from prof_bayes.stats.linearisation import Linearisation

# Fewer groups than this cannot be compared whole.
_FEWEST_GROUPS = 3


def disagreement(fit: Linearisation, data_spread: np.ndarray, fit_rows: np.ndarray) -> float:
    """τ ≥ 1, by which the covariance from the data's and the model's errors must grow.

    Those errors give the pulls along `fit.axes` the covariance `data_spread` `data_spread`ᵀ, where it is
    (directions, bins). The surrogate's errors in the whitened bins have the covariance `fit_rows`ᵀ `fit_rows`.
    Whole groups show errors that their bins share; where they are few, stretches of them are tried too.
    """
    problem = fit.likelihood.problem
    whole = join_repeats(group_numbers(problem.data.bins, problem.errors.group_by), fit_rows, fit.axes)
    cut = at_least_enough(whole, problem.data.bins)
    groupings = [whole] if len(np.unique(whole)) >= _FEWEST_GROUPS else []
    if len(np.unique(cut)) > len(np.unique(whole)):
        groupings.append(cut)
    return max([1.0, *(_excess(fit, members(groups), data_spread, fit_rows) for groups in groupings)])


def _excess(fit: Linearisation, groups: list[np.ndarray], data_spread: np.ndarray, fit_rows: np.ndarray) -> float:
    """The groups' squared pulls, less what the surrogate's error explains, over what the other errors do."""
    axes = fit.axes
    unabsorbed_rows = fit_rows - fit_rows @ axes.T @ axes
    seen = sum(np.square(axes[:, rows] @ fit.residuals[rows]).sum() for rows in groups)
    from_fit = sum(np.square(unabsorbed_rows[:, rows] @ axes[:, rows].T).sum() for rows in groups)
    # A group's pull is its own error a, less its share P of everyone's, which the tune has followed: a − P Σa.
    share = np.array([axes[:, rows] @ axes[:, rows].T for rows in groups])
    own = np.array([data_spread[:, rows] @ data_spread[:, rows].T for rows in groups])
    covariances = own - share @ own - own @ share + share @ own.sum(axis=0) @ share
    expected = np.trace(covariances.sum(axis=0))
    if not expected > 1e-6 * np.trace(own.sum(axis=0)):
        return 1.0
    # An estimate from ν degrees of freedom needs 1 + 3/ν to give Student's 95% interval.
    freedom = max(expected**2 / np.square(covariances).sum(), 1)
    return float((seen - from_fit) / expected * (1 + 3 / freedom))
