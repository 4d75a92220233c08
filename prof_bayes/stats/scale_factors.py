"""Enlarge the errors of the histograms that the generator misses, so that none of them can steer the tune."""

import numpy as np

from prof_bayes.stats.linearisation import Linearisation

# Chance takes the χ² of n bins this many of its standard deviations, √(2n), above n.
CHANCE = 3.0
# A smaller histogram counts as one of this many bins. Its pull would else be bounded so low that a parameter which
# only it measures, as a particle's multiplicity does, is left to the large histograms that barely feel it.
FEWEST_BINS = 20
_MOST_ROUNDS = 20
_SETTLED = 1e-3
# Where few histograms fix a parameter, the cost can be flat between their corners. This share of its curvature stays.
_LEAST_CURVATURE = 0.25


def scale_factors(fit: Linearisation) -> tuple[np.ndarray, np.ndarray]:
    """S ≥ 1 (histograms,), which multiplies σ, and the residuals (bins,) that the fit then leaves, in the old σ.

    S⁴ is a histogram's χ² over the most that chance would give. This is Huber's estimator, with a histogram as one
    observation: beyond chance its cost grows as √χ², so its pull stays the same however badly it is missed. That
    cost is convex, and brings no false peak. The usual S² = χ²/n would make the pull fall away, and give up on it.
    """
    bins = fit.likelihood.problem.data.bins
    weights = fit.likelihood.whiten.v
    counts = bins.per_histogram(np.add, np.ones(len(bins))).clip(min=FEWEST_BINS)
    allowed = counts + CHANCE * np.sqrt(2 * counts)
    factors = np.ones(len(counts))
    residuals = fit.residuals
    for _ in range(_MOST_ROUNDS):
        chi2 = bins.per_histogram(np.add, np.square(residuals) / weights)
        before, factors = factors, np.maximum(chi2 / allowed, 1) ** 0.25
        if np.allclose(factors, before, rtol=_SETTLED):
            break
        # The linear fit, repeated with the enlarged errors.
        weighed_axes = fit.axes / bins.per_bin(factors) ** 2
        step = np.linalg.solve(weighed_axes @ fit.axes.T, weighed_axes @ fit.residuals)
        residuals = fit.residuals - step @ fit.axes
    return factors, residuals


def lever(fit: Linearisation, scaled_share: np.ndarray) -> np.ndarray:
    """(directions, directions): how much further a pull along `fit.axes` moves the tune than if S were held.

    A scaled histogram does not resist a move along its own residuals, since its errors grow with them. That takes
    its part from the curvature. `scaled_share` (bins,) is the part of each variance that grows in this way.
    """
    bins = fit.likelihood.problem.data.bins
    squares = np.square(fit.residuals)
    chi2 = np.maximum(bins.per_histogram(np.add, squares), 1e-300)
    shares = bins.per_histogram(np.add, scaled_share * squares) / chi2
    directions = bins.per_histogram(np.add, fit.axes * fit.residuals) / np.sqrt(chi2)
    curvature = np.eye(len(directions)) - (directions * shares) @ directions.T
    sizes, axes = np.linalg.eigh(curvature)
    return (axes / np.maximum(sizes, _LEAST_CURVATURE)) @ axes.T
