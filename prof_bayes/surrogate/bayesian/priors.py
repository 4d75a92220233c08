"""What bins learn from each other: which terms matter, and in what combinations.

One bin's runs cannot fix hundreds of coefficients. But bins that respond to the same parameters
can share a prior, and together they measure it (empirical Bayes).
"""

import numpy as np

from prof_bayes.surrogate.bayesian.design import Design, Solution, Spectrum

MAX_GROUPS = 12
BINS_PER_GROUP = 80
# Before anything is learned, each degree has this share of the variance of the one below.
DEGREE_FALLOFF = 0.1
# How many bins' worth of evidence it takes to move a prior halfway.
_INERTIA_OF_VARIANCES = 1.0
_INERTIA_OF_COMBINATIONS = 10.0
# Standard deviations that noise does not reach in one of some hundred terms.
_CLEAR = 4.0
_LEAST_VARIANCE = 1e-10


def first_variances(design: Design, shares: np.ndarray) -> np.ndarray:
    """(terms): each term's prior variance, the product of its parameters' `shares` of the linear response."""
    powers = design.exponents
    variances = np.prod(shares**powers, axis=1) * DEGREE_FALLOFF ** powers.sum(axis=1)
    return np.maximum(variances / variances.max(), _LEAST_VARIANCE)


def response_shares(slopes: np.ndarray, runs: int) -> np.ndarray:
    """(parameters, bins): each parameter's share of a bin's response. Slopes that are noise share little."""
    squares = np.square(slopes)
    return squares / (squares.sum(axis=0) + 3 * len(slopes) / runs)


def tempered_shares(shares: np.ndarray) -> np.ndarray:
    """A group's mean shares, evened out: a parameter with no slope may still act through its square."""
    mean = shares.mean(axis=1) + 1e-9
    evened = (mean / mean.sum()) ** 0.7 + 0.02
    return evened / evened.sum()


def histogram_means(table: np.ndarray, histogram: np.ndarray) -> np.ndarray:
    """(rows, bins), with each bin's entry replaced by the mean over its histogram."""
    counts = np.maximum(np.bincount(histogram), 1)
    return np.array([np.bincount(histogram, row) / counts for row in table])[:, histogram]


def first_groups(shares: np.ndarray, histogram: np.ndarray) -> np.ndarray:
    """Each bin's group. The most varied group is cut in two, along its main axis, until there are enough."""
    profiles = np.sqrt(shares + histogram_means(shares, histogram) / 2)
    profiles /= np.linalg.norm(profiles, axis=0) + 1e-9
    groups = np.zeros(shares.shape[1], dtype=int)
    for new in range(1, min(MAX_GROUPS, len(groups) // BINS_PER_GROUP)):
        spreads = [profiles[:, groups == old].var(axis=1).sum() * (groups == old).sum() for old in range(new)]
        members = np.flatnonzero(groups == np.argmax(spreads))
        centred = profiles[:, members] - profiles[:, members].mean(axis=1, keepdims=True)
        side = np.linalg.eigh(centred @ centred.T)[1][:, -1] @ centred > 0
        if side.all() or not side.any():
            break
        groups[members[side]] = new
    return groups


def learned_variances(spectrum: Spectrum, solution: Solution) -> np.ndarray:
    """A diagonal prior's next variances, by MacKay's rule: the squares found over the squares expected.

    Whole degrees move first, then all terms of one parameter, then single terms: each step has less
    evidence than the one before, and a term without any follows its relatives.
    """
    variances = np.diag(spectrum.root) ** 2
    standardised = spectrum.axes @ solution.amplitudes / np.sqrt(solution.signal * solution.noise)
    found = np.square(standardised).sum(axis=1)
    measured = np.square(spectrum.axes) @ spectrum.shrinkage(solution.signal)  # how well, by term and bin
    expected = measured.sum(axis=1)
    powers = spectrum.design.exponents
    degrees = powers.sum(axis=1)
    families = [degrees == degree for degree in np.unique(degrees)]
    uses = powers.T > 0
    # The best measured parameter goes first, so that the order of their names does not matter.
    for uses_parameter in uses[np.argsort(-(uses @ found))]:
        families += [uses_parameter, uses_parameter & (degrees > 1)]
    factors = np.ones(len(variances))
    for family in families:
        inertia = 3 * _INERTIA_OF_VARIANCES
        factors[family] *= (found[family].sum() + inertia) / (expected[family] @ factors[family] + inertia)
    factors *= (found + _INERTIA_OF_VARIANCES) / (expected * factors + _INERTIA_OF_VARIANCES)
    # A term whose variance is far too small is hardly measured, and that rule would leave it there. Newton's
    # step on the marginal likelihood lifts it at once, where the bins show it clearly.
    information = np.maximum(np.square(measured).sum(axis=1), 1e-300)
    clear_surplus = found - expected - _CLEAR * np.sqrt(2 * information)
    factors = np.where(clear_surplus > 0, np.maximum(factors, 1 + clear_surplus / information), factors)
    learned = variances * factors
    return np.maximum(learned / learned.max(), _LEAST_VARIANCE)


def learned_root(spectrum: Spectrum, solution: Solution) -> np.ndarray:
    """One EM step on the full covariance: bins move together in a few ways, and noise in the others."""
    shrinkage = spectrum.shrinkage(solution.signal)
    say = shrinkage.max(axis=0)  # a bin without signal has nothing to tell
    standardised = solution.amplitudes / np.sqrt(solution.signal * solution.noise)
    surplus = (standardised * say) @ standardised.T - np.diag(shrinkage @ say)
    identity = np.eye(len(surplus))
    stretch = np.linalg.cholesky(identity + surplus / (say.sum() + _INERTIA_OF_COMBINATIONS))
    return spectrum.root + spectrum.directions @ (stretch - identity) @ spectrum.axes.T
