"""Undo the shrinkage that all bins share.

A parameter that acts through some curve gives every bin the same small higher terms, in proportion to its
response. Each bin alone cannot see them and shrinks them away, and the bins' biases add up in a tune. The
sum of the bins' residuals, weighted by that response, shows them clearly.
"""

import numpy as np

from prof_bayes.surrogate.bayesian.design import Design


def shared_curves(design: Design, coefficients: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """What to add to `coefficients` (terms, bins). They and `residuals` (runs, bins) are in units of the noise."""
    powers = design.exponents
    own_terms = [np.flatnonzero(column == powers.sum(axis=1)) for column in powers.T]
    responses = np.array([np.linalg.svd(coefficients[own], full_matrices=False)[2][0] for own in own_terms])
    # Parameters whose responses are alike are told apart only as far as that is stable.
    overlaps = responses @ responses.T + 0.1 * np.eye(len(responses))
    root_weights = np.sqrt(design.weights)[:, None]
    sums = root_weights * residuals @ np.linalg.solve(overlaps / 1.1, responses).T
    correction = np.zeros_like(coefficients)
    spare = len(residuals) - design.order - 1
    for own, response, series in zip(own_terms, responses, sums.T, strict=True) if spare > 2 else ():
        columns = root_weights * design.at_runs[:, own]
        curve = np.linalg.lstsq(columns, series)[0]
        explained = np.square(columns @ curve).sum()
        # The series' own scatter is the noise, since bins share events. The curve is kept as far as it exceeds that.
        noise = (series @ series - explained) / spare
        correction[own] = np.outer(curve, response) * max(1 - len(own) * noise / max(explained, 1e-300), 0)
    return correction
