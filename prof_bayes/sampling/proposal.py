"""A normalised stand-in for the posterior, which both samplers draw from and then correct."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from prof_bayes.sampling.clustering import fit_mixture
from prof_bayes.sampling.density import UNIFORM_PRECISION, Density, Peak
from prof_bayes.sampling.mixture import Mixture
from prof_bayes.sampling.warp import Warp
from prof_bayes.sampling.weights import normalised

_PEAKS_SHARE = 0.12
_LEAST_PEAK_SHARE = 0.3


def _gaussian_at(peak: Peak, power: float) -> tuple[np.ndarray, np.ndarray]:
    """The centre and covariance of a peak of likelihood^power, moved off the walls that it leans on."""
    variances, axes = np.linalg.eigh(peak.covariance)
    variances = np.maximum(variances, 1e-15 * variances[-1])
    covariance = axes / (power / variances + (1 - power) * UNIFORM_PRECISION) @ axes.T
    margin = np.minimum(np.sqrt(covariance.diagonal()), 0.5)
    shift = np.clip(peak.u, margin, 1 - margin) - peak.u
    near = np.flatnonzero(shift)
    # The other coordinates follow by their correlations, but all by no more than the margins could explain.
    pull = np.linalg.lstsq(covariance[np.ix_(near, near)], shift[near], rcond=None)[0]
    length = np.sqrt(max(pull @ shift[near], len(near), 1) / max(len(near), 1))
    return peak.u + covariance[:, near] @ pull / length, covariance


def _peak_mixture(density: Density, power: float, warp: Warp) -> Mixture:
    """One component for each known peak, in warped coordinates, with about its share of the mass."""
    centres, covariances = map(np.array, zip(*(_gaussian_at(peak, power) for peak in density.peaks), strict=True))
    tops = np.array([peak.u for peak in density.peaks])
    log_masses = power * density.log_likelihood(tops) + density.log_prior(tops) + np.linalg.slogdet(covariances)[1] / 2
    widths = np.sqrt(covariances.diagonal(0, 1, 2))
    above, below = warp.forward(centres + widths / 2)[0], warp.forward(centres - widths / 2)[0]
    slopes = (above - below) / widths
    shares = normalised(np.nan_to_num(log_masses, neginf=-1e300)) + _LEAST_PEAK_SHARE / len(tops)
    return Mixture(shares, (above + below) / 2, covariances * slopes[:, :, None] * slopes[:, None, :])


@dataclass(frozen=True, eq=False)
class Proposal:
    """A mixture in warped coordinates. Its first `fitted` components come from points, the rest from known peaks."""

    warp: Warp
    mixture: Mixture
    fitted: int = 0

    @classmethod
    def from_peaks(cls, density: Density) -> Self:
        """Laplace's approximation."""
        return cls(Warp(), _peak_mixture(density, 1.0, Warp()))

    @classmethod
    def fit(
        cls,
        density: Density,
        u: np.ndarray,
        counts: np.ndarray,
        power: float,
        start: Proposal,
        grow: bool,
    ) -> Self:
        """To points of prior × likelihood^power, each worth `counts` independent ones.

        The known peaks keep a small share, so that one that the points have lost can be found again.
        """
        memberships = np.ones((1, len(u)))
        if start.fitted > 1:
            memberships = normalised(start.mixture.log_terms(start.warp.forward(u)[0])[: start.fitted])
        warp = Warp.fit(u, counts, memberships.argmax(axis=0))
        found = fit_mixture(warp.forward(u)[0], counts, memberships, grow)
        if not density.peaks:
            return cls(warp, found, len(found))
        peaks = _peak_mixture(density, power, warp)
        joined = Mixture(
            np.concatenate([(1 - _PEAKS_SHARE) * found.shares, _PEAKS_SHARE * peaks.shares]),
            np.concatenate([found.centres, peaks.centres]),
            np.concatenate([found.covariances, peaks.covariances]),
        )
        return cls(warp, joined, len(found))

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """(count, dimension), independent. Some may lie outside the cube."""
        return self.warp.backward(self.mixture.draw(count, rng))

    def step(self, u: np.ndarray, strides: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A move of each point that is in detailed balance with this distribution."""
        return self.warp.backward(self.mixture.step(self.warp.forward(u)[0], strides, rng))

    def log_density(self, u: np.ndarray) -> np.ndarray:
        """(points,), normalised over all space."""
        z, log_slope = self.warp.forward(u)
        return self.mixture.log_density(z) + log_slope
