"""Posteriors in the unit cube whose evidence and moments are known from closed forms or one-dimensional sums."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr
from scipy.stats import truncnorm

from prof_bayes.sampling.density import UNIFORM_PRECISION, Density

GRID = (np.arange(200_000) + 0.5) / 200_000


@dataclass
class Peak:
    u: np.ndarray
    covariance: np.ndarray


@dataclass
class Known:
    density: Density
    log_z: float
    mean: np.ndarray
    std: np.ndarray


def uniform_prior(dimension, log_likelihood, peaks=(), allowed=lambda u: True):
    def inside(u):
        return ((u >= 0) & (u <= 1)).all(axis=1) & allowed(u)

    def draw(count, rng):
        u = rng.random((20 * count, dimension))
        return u[inside(u)][:count]

    def cut(u):
        return np.where(inside(u), log_likelihood(u), -np.inf)

    return Density(dimension, cut, lambda u: np.zeros(len(u)), draw, peaks)


def gaussian(dimension, width=0.02):
    """Correlated, with axes that differ a hundredfold, far from the walls."""
    axes = np.linalg.qr(np.random.default_rng(dimension).normal(size=(dimension, dimension)))[0]
    widths = width * np.logspace(-2, 0, dimension)
    centre, covariance = np.linspace(0.4, 0.6, dimension), axes * widths**2 @ axes.T
    density = uniform_prior(
        dimension, lambda u: -np.square((u - centre) @ axes / widths).sum(axis=1) / 2, [Peak(centre, covariance)]
    )
    return Known(density, np.log(np.sqrt(2 * np.pi) * widths).sum(), centre, np.sqrt(covariance.diagonal()))


def walls(dimension):
    """Peaks on a wall, beyond one, and so wide that both walls cut them, and flat directions."""
    centre = np.resize([0.0, 1.3, 0.5, -0.1, 0.8, 0.4], dimension)
    width = np.resize([0.1, 0.1, 50.0, 0.02, 0.3, 0.05], dimension)
    top = np.clip(centre, 0, 1)
    precision = width**-2 + ((top - centre) / width**2) ** 2 + UNIFORM_PRECISION
    peak = Peak(top, np.diag(1 / precision))
    density = uniform_prior(dimension, lambda u: -np.square((u - centre) / width).sum(axis=1) / 2, [peak])
    low, high = -centre / width, (1 - centre) / width
    exact = truncnorm(low, high, centre, width)
    return Known(
        density, np.log(np.sqrt(2 * np.pi) * width * (ndtr(high) - ndtr(low))).sum(), exact.mean(), exact.std()
    )


def valley(dimension, thickness=0.001):
    """u₁ follows a parabola in u₀, which is otherwise free. Only one point of it is given as a peak."""

    def floor(x):
        return 0.1 + 3.2 * (x - 0.5) ** 2

    def log_likelihood(u):
        return -(((u[:, 1] - floor(u[:, 0])) / thickness) ** 2 + np.square((u[:, 2:] - 0.5) / 0.03).sum(axis=1)) / 2

    others = dimension - 2
    peak = Peak(np.array([0.5, 0.1, *[0.5] * others]), np.diag([1 / 12, thickness**2, *[0.03**2] * others]))
    log_z = np.log(np.sqrt(2 * np.pi) * np.array([thickness, *[0.03] * others])).sum()
    mean = np.array([0.5, floor(GRID).mean(), *[0.5] * others])
    std = np.array([GRID.std(), np.hypot(floor(GRID).std(), thickness), *[0.03] * others])
    return Known(uniform_prior(dimension, log_likelihood, [peak]), log_z, mean, std)


def peaks(dimension, shares=(0.7, 0.25, 0.05), widths=(0.002, 0.03, 0.01)):
    """Round peaks of very different widths, whose covariances are given too wide."""
    shares, widths = np.array(shares), np.array(widths)
    centres = np.array(
        [np.roll(np.resize([0.25, 0.5, 0.75], dimension + 2), -k)[:dimension] for k in range(len(shares))]
    )
    log_heights = np.log(shares) - dimension * np.log(np.sqrt(2 * np.pi) * widths)

    def log_likelihood(u):
        distances = np.square(u[:, None] - centres).sum(axis=2) / widths**2
        return np.logaddexp.reduce(log_heights - distances / 2, axis=1)

    stretch = np.diag([9.0, *[1.0] * (dimension - 1)])
    known = [Peak(centre, width**2 * stretch) for centre, width in zip(centres, widths, strict=True)]
    mean = shares @ centres
    std = np.sqrt(shares @ (np.square(centres - mean) + widths[:, None] ** 2))
    return Known(uniform_prior(dimension, log_likelihood, known), 0.0, mean, std)


def ordered(dimension):
    """No data, and the constraint u₀ < u₁ < u₂: the order statistics of three uniform numbers."""
    density = uniform_prior(dimension, lambda u: 0.0, allowed=lambda u: (u[:, 0] < u[:, 1]) & (u[:, 1] < u[:, 2]))
    mean = np.array([1 / 4, 2 / 4, 3 / 4, *[0.5] * (dimension - 3)])
    variance = np.array([3 / 80, 4 / 80, 3 / 80, *[1 / 12] * (dimension - 3)])
    return Known(density, -np.log(6), mean, np.sqrt(variance))


def ridges(pairs, thickness=0.003):
    """Only the difference of each pair is measured, so flat directions run from corner to corner."""

    def log_likelihood(u):
        return -np.square((u[:, ::2] - u[:, 1::2]) / thickness).sum(axis=1) / 2

    precision = np.kron(np.eye(pairs), [[1, -1], [-1, 1]]) / thickness**2 + UNIFORM_PRECISION * np.eye(2 * pairs)
    peak = Peak(np.full(2 * pairs, 0.9), np.linalg.inv(precision))
    marginal = np.sqrt(2 * np.pi) * thickness * (ndtr((1 - GRID) / thickness) - ndtr(-GRID / thickness))
    std = np.sqrt(np.average((GRID - 0.5) ** 2, weights=marginal))
    density = uniform_prior(2 * pairs, log_likelihood, [peak])
    return Known(density, pairs * np.log(marginal.mean()), np.full(2 * pairs, 0.5), np.full(2 * pairs, std))
