"""From samples in the unit cube, the smooth density that walls and constraints cut to give them.

A Gaussian with the samples' own mean and covariance would be narrowed by the walls once already, and then again when
it is used within them. Maximum likelihood instead finds the Gaussian that has those moments *after* the cut.
"""

from collections.abc import Callable

import numpy as np

from prof_bayes.model.gaussians import GaussianSum
from prof_bayes.sampling.clustering import fit_mixture
from prof_bayes.sampling.mixture import Mixture
from prof_bayes.sampling.proposal import Proposal
from prof_bayes.sampling.warp import Warp
from prof_bayes.sampling.weights import covariance_root, log_sum, moments, normalised

Allowed = Callable[[np.ndarray], np.ndarray]

_REFERENCE_POINTS = 30_000
_NEAR_WALL = 3.5  # standard deviations from the mean
# In units of the samples' own. A flat or exponential marginal has none, and noise must not make it negative.
_LEAST_PRECISION = 0.01
_NEWTON_STEPS = 30
_WORTHWHILE_GAIN = 0.03  # in ln(density) per sample, for several Gaussians in place of one


def _matched(features: np.ndarray, log_weights: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The θ for which points weighted by exp(log_weights + features @ θ) have the `wanted` mean features."""

    def cost(theta: np.ndarray) -> float:
        return float(log_sum(log_weights + features @ theta) - wanted @ theta)

    theta = np.zeros(len(wanted))
    for _ in range(_NEWTON_STEPS):
        mean, covariance = moments(features, normalised(log_weights + features @ theta))
        step = np.linalg.solve(covariance + 1e-9 * np.eye(len(theta)), wanted - mean)
        if step @ (wanted - mean) < 1e-5:
            break
        theta = min((theta + share * step for share in (1, 0.5, 0.2, 0.05, 0)), key=cost)
    return theta


def _white_gaussian(white: np.ndarray, log_weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The precision and centre of the Gaussian that has mean 0 and covariance 1 on the region that `white` covers.

    `log_weights` make those points uniform on it.
    """
    dimension = white.shape[1]
    first, second = np.triu_indices(dimension)
    products = white[:, first] * white[:, second]
    features = np.hstack([white, products])
    wanted = np.concatenate([np.zeros(dimension), first == second])
    theta = _matched(features, log_weights - np.square(white).sum(axis=1) / 2, wanted)
    quadratic = np.zeros((dimension, dimension))
    quadratic[first, second] = theta[dimension:]
    sizes, axes = np.linalg.eigh(np.eye(dimension) - quadratic - quadratic.T)
    precision = axes * np.maximum(sizes, _LEAST_PRECISION) @ axes.T
    force = _matched(white, log_weights - (white @ precision * white).sum(axis=1) / 2, np.zeros(dimension))
    return precision, np.linalg.solve(precision, force)


def _uncut_gaussian(
    u: np.ndarray, counts: np.ndarray, allowed: Allowed | None, rng: np.random.Generator
) -> tuple[float, np.ndarray, np.ndarray]:
    """A term of a GaussianSum, normalised on the allowed part of the cube: its ln height, slopes and offsets."""
    dimension = u.shape[1]
    mean, covariance = moments(u, counts)
    near = (np.minimum(mean, 1 - mean) < _NEAR_WALL * np.sqrt(covariance.diagonal())) | (allowed is not None)
    # With the cut axes first, whitening leaves the others as Gaussians that the cut does not touch.
    order = np.argsort(~near, kind="stable")
    root = covariance_root(covariance[np.ix_(order, order)])
    slopes = np.linalg.inv(root).T[np.argsort(order)]
    offsets = mean @ slopes
    cut = int(near.sum())
    log_mass = np.log(root.diagonal()[cut:]).sum() + (dimension - cut) / 2 * np.log(2 * np.pi)
    if cut:
        warp = Warp.fit(u[:, near], counts, np.zeros(len(u), dtype=int))
        centre, spread = moments(warp.forward(u[:, near])[0], counts)
        cover = Proposal(warp, Mixture(np.ones(1), centre[None], (1 + 2 / (cut + 2)) * spread[None]))
        points = cover.draw(_REFERENCE_POINTS, rng)
        points = points[((points >= 0) & (points <= 1)).all(axis=1) & (allowed is None or allowed(points))]
        log_weights = -cover.log_density(points) - np.log(_REFERENCE_POINTS)
        white = points @ slopes[near, :cut] - offsets[:cut]
        precision, white_centre = _white_gaussian(white, log_weights)
        factor = np.linalg.cholesky(precision)
        log_mass += log_sum(log_weights - np.square((white - white_centre) @ factor).sum(axis=1) / 2)
        slopes[:, :cut] = slopes[:, :cut] @ factor
        offsets[:cut] = (offsets[:cut] + white_centre) @ factor
    return float(-log_mass), slopes, offsets


def uncut_density(u: np.ndarray, ess: float, allowed: Allowed | None, rng: np.random.Generator) -> GaussianSum:
    """For samples (samples, dimension) worth `ess` independent ones, which all obey `allowed`, if that is given.

    It is one Gaussian, unless several fit clearly better, as they do for two peaks or a curved valley.
    """
    counts = np.full(len(u), min(ess / len(u), 1))

    def fitted(memberships: np.ndarray) -> GaussianSum:
        terms = [_uncut_gaussian(u, counts * membership, allowed, rng) for membership in memberships]
        log_heights, slopes, offsets = map(np.array, zip(*terms, strict=True))
        return GaussianSum(log_heights + np.log(memberships.mean(axis=1)), slopes, offsets)

    one = fitted(np.ones((1, len(u))))
    clusters = fit_mixture(u, counts, np.ones((1, len(u))))
    if len(clusters) == 1:
        return one
    several = fitted(normalised(clusters.log_terms(u)))
    further_parameters = (len(clusters) - 1) * (u.shape[1] + 1) * (u.shape[1] + 2) / 2
    gain = np.mean(several.log_density(u) - one.log_density(u)) - further_parameters / counts.sum()
    return several if gain > _WORTHWHILE_GAIN else one
