"""Fit a mixture to weighted points, with as many components as they can support."""

import numpy as np

from prof_bayes.sampling.mixture import Mixture
from prof_bayes.sampling.weights import covariance_root, log_sum, moments

MAX_COMPONENTS = 64
_ITERATIONS = 3
_PRICE = 0.04  # in ln(density) per point
_NEGLIGIBLE_MEMBERSHIP = 0.01


def least_points(dimension: int) -> float:
    """How many independent points give a component a usable covariance."""
    return dimension**2 / 4 + 3 * dimension + 8


def _fitted(points: np.ndarray, counts: np.ndarray, memberships: np.ndarray) -> Mixture:
    """The moments of each component's members. Components with too few are dropped."""
    sizes = memberships @ counts
    kept = (sizes >= least_points(points.shape[1]) / 2) | (sizes == sizes.max())
    centres, covariances = [], []
    for membership in memberships[kept]:
        members = np.flatnonzero(membership > _NEGLIGIBLE_MEMBERSHIP)
        centre, covariance = moments(points[members], (counts * membership)[members])
        centres.append(centre)
        covariances.append(covariance)
    return Mixture(sizes[kept], np.array(centres), np.array(covariances))


def _refined(
    points: np.ndarray, counts: np.ndarray, memberships: np.ndarray, iterations: int
) -> tuple[Mixture, np.ndarray, float]:
    """Expectation-maximisation. Gives the mixture, the new memberships, and Akaike's score of the fit."""
    for _ in range(iterations):
        mixture = _fitted(points, counts, memberships)
        terms = mixture.log_terms(points)
        log_density = log_sum(terms)
        memberships = np.exp(terms - log_density)
    dimension = points.shape[1]
    parameters = len(mixture) * (dimension + 1) * (dimension + 2) / 2
    return mixture, memberships, float(counts @ log_density - parameters)


def _halved(points: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Which points lie on one side of the cut that leaves the two smallest ellipsoids.

    It is tried across the longest axis, which a valley bends along, and across the directions of least and
    greatest kurtosis, which show two peaks and a tail.
    """
    centre, covariance = moments(points, counts)
    offsets = points - centre
    white = offsets @ np.linalg.inv(covariance_root(covariance)).T
    kurtosis = (white.T * (counts * np.square(white).sum(axis=1))) @ white
    along_longest = offsets @ np.linalg.eigh(covariance)[1][:, -1]
    along_flattest, along_sharpest = (white @ np.linalg.eigh(kurtosis)[1][:, [0, -1]]).T

    def cost(side: np.ndarray) -> float:
        total = 0.0
        for half in (side, ~side):
            size = counts[half].sum()
            if size < least_points(points.shape[1]) / 2:
                return np.inf
            log_volume = np.log(covariance_root(moments(white[half], counts[half])[1]).diagonal()).sum()
            total += size * (log_volume - np.log(size))
        return total

    return min((along > 0 for along in (along_longest, along_flattest, along_sharpest)), key=cost)


def _split(points: np.ndarray, counts: np.ndarray, memberships: np.ndarray) -> np.ndarray:
    """Memberships with each component cut in two, if it has the points for that."""
    sizes = memberships @ counts
    largest = np.argsort(-sizes)[: MAX_COMPONENTS - len(sizes)]
    rows = list(memberships)
    for index in largest[sizes[largest] >= 2 * least_points(points.shape[1])]:
        members = np.flatnonzero(rows[index] > _NEGLIGIBLE_MEMBERSHIP)
        side = np.zeros(len(points), dtype=bool)
        side[members] = _halved(points[members], (counts * rows[index])[members])
        rows.append(rows[index] * side)
        rows[index] = rows[index] * ~side
    return np.array(rows)


def fit_mixture(points: np.ndarray, counts: np.ndarray, memberships: np.ndarray, grow: bool = True) -> Mixture:
    """`counts` (points,) say how many independent points each is worth.

    `memberships` (components, points) start the fit from an earlier one. If it may `grow`, the components are
    halved for as long as that improves Akaike's score.
    """
    mixture, memberships, score = _refined(points, counts, memberships, 1 if len(memberships) == 1 else 2)
    while grow:
        split = _split(points, counts, memberships)
        if len(split) == len(memberships):
            break
        finer, memberships, finer_score = _refined(points, counts, split, _ITERATIONS)
        # Every draw pays for each component, so the more there are, the more new ones must gain.
        price = _PRICE * counts.sum() * np.log(len(finer)) * max(np.log(len(finer) / len(mixture)), 0)
        if finer_score <= score + price:
            break
        grow = len(finer) > len(mixture)
        mixture, score = finer, finer_score
    return mixture
