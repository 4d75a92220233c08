"""Whether samples agree, and how many independent ones they are worth. Chains are (steps, chains, dimension)."""

import numpy as np


def _halves(chains: np.ndarray) -> np.ndarray:
    """Each half as a chain of its own, which also shows drift."""
    half = len(chains) // 2
    return np.concatenate([chains[:half], chains[half : 2 * half]], axis=1)


def r_hat(chains: np.ndarray) -> tuple[np.ndarray, float]:
    """Gelman and Rubin's for each parameter, and Brooks and Gelman's for the worst direction."""
    split = _halves(chains)
    steps, count, dimension = split.shape
    means = split.mean(axis=0)
    deviations = (split - means).reshape(-1, dimension)
    within = deviations.T @ deviations / (count * (steps - 1))
    between = np.atleast_2d(np.cov(means.T))
    scale = np.sqrt(np.diag(within))
    if not scale.all() or np.linalg.eigvalsh(within / np.outer(scale, scale))[0] < 1e-14:
        return np.full(dimension, np.inf), np.inf
    ratios = np.append(
        np.diag(between) / np.diag(within), np.linalg.eigvals(np.linalg.solve(within, between)).real.max()
    )
    found = np.sqrt((steps - 1) / steps + (count + 1) / count * ratios)
    return found[:-1], float(found[-1])


def effective_samples(chains: np.ndarray) -> np.ndarray:
    """For each parameter, from the autocorrelation summed while its pairs of lags stay positive (Geyer 1992)."""
    steps, count, _ = chains.shape
    found = []
    for series in chains.transpose(2, 1, 0):
        # About the mean of all chains, so that chains that disagree count as correlated.
        spectrum = np.fft.rfft(series - series.mean(), 1 << (2 * steps).bit_length())
        covariance = np.fft.irfft((spectrum.real**2 + spectrum.imag**2).mean(axis=0))[: steps // 2 * 2]
        pairs = covariance.reshape(-1, 2).sum(axis=1) / (covariance[0] or 1)
        time = 2 * pairs[np.logical_and.accumulate(pairs > 0)].sum() - 1
        found.append(steps * count / max(time, 1))
    return np.array(found)


def effective_samples_of_families(samples: np.ndarray, family: np.ndarray) -> np.ndarray:
    """For each column of (samples, dimension): its variance over that of its mean.

    Samples of one `family` may be correlated in any way, but families are independent. So the variance of the sum
    is the sum of the squares of each family's total deviation (Chan and Lai).
    """
    deviations = samples - samples.mean(axis=0)
    sum_variance = np.array([np.square(np.bincount(family, column)).sum() for column in deviations.T])
    largest_family = np.bincount(family).max() / len(samples)
    # A family that holds most of the samples also sets their mean, which hides its deviation.
    unbiased = (1 - largest_family) ** 2
    return np.maximum(unbiased * len(samples) * np.square(deviations).sum(axis=0) / (sum_variance + 1e-300), 1)
