"""The runs as a regression sees them, and one prior's posterior for all bins that share it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prof_bayes.surrogate.polynomial import exponents, legendre_basis, monomials

# A bin's prior variance over its noise, tried from "no signal" to "no noise".
SIGNAL_TO_NOISE = np.exp(np.arange(-7.0, 30.0, 0.6))
# The stated errors count as this many runs when a bin's noise is estimated.
TRUST_IN_ERRORS = 10
_NUMBERS_AT_ONCE = 1 << 22


@dataclass(frozen=True, eq=False)
class Design:
    """Runs at points `u` (runs, parameters) of the unit box. Their `weights` have mean 1 and grow with their size."""

    u: np.ndarray
    weights: np.ndarray
    order: int

    @property
    def exponents(self) -> np.ndarray:
        """(terms, parameters), without the constant."""
        return exponents(self.u.shape[1], self.order)[1:]

    @cached_property
    def basis(self) -> np.ndarray:
        """(terms, monomials): Legendre polynomials less their mean over the runs, so the constant stands apart."""
        basis = legendre_basis(self.u.shape[1], self.order)[1:].copy()
        basis[:, 0] -= basis @ np.average(monomials(self.u, self.order), axis=0, weights=self.weights)
        return basis

    def terms(self, u: np.ndarray) -> np.ndarray:
        """(..., parameters) -> (..., terms)."""
        return monomials(u, self.order) @ self.basis.T

    @cached_property
    def at_runs(self) -> np.ndarray:
        """(runs, terms)."""
        return self.terms(self.u)


@dataclass(frozen=True, eq=False)
class Solution:
    """Bins fitted under one prior. All is in units of a bin's stated error in a run of weight 1.

    `amplitudes` (seen, bins) are the posterior means along `Spectrum.directions`. A bin's prior variance
    is `signal` × `noise`, where `noise` is its runs' variance. `log_evidence` is the marginal likelihood.
    """

    amplitudes: np.ndarray
    signal: np.ndarray
    noise: np.ndarray
    log_evidence: np.ndarray


class Spectrum:
    """A prior on the coefficients, c = `root` × (independent normals), in the basis where the runs decouple it.

    `directions` (terms, seen) are the combinations that the runs see, and `strengths` how well. One
    decomposition then serves every bin, whatever its signal-to-noise ratio.
    """

    def __init__(self, design: Design, root: np.ndarray):
        self.design = design
        self.root = root
        table = np.sqrt(design.weights)[:, None] * (design.at_runs @ root)
        few_runs = len(table) < table.shape[1]
        strengths, axes = np.linalg.eigh(table @ table.T if few_runs else table.T @ table)
        seen = strengths > 1e-14 * strengths.max(initial=0)
        self.strengths = strengths[seen]
        self.axes = table.T @ axes[:, seen] / np.sqrt(self.strengths) if few_runs else axes[:, seen]
        self.directions = root @ self.axes
        self.at_runs = design.at_runs @ self.directions

    def shrinkage(self, signal: np.ndarray) -> np.ndarray:
        """(seen, bins): the share of each direction's least-squares estimate that the posterior keeps."""
        ratio = self.strengths[:, None] * signal
        return ratio / (1 + ratio)

    def solve(self, values: np.ndarray) -> Solution:
        """Fit centred `values` (runs, bins), each bin with the signal and noise of highest marginal likelihood."""
        weights = self.design.weights
        strengths = self.strengths[:, None]
        estimates = (self.at_runs.T * weights) @ values / strengths
        unexplained = weights @ np.square(values - self.at_runs @ estimates)
        signals = SIGNAL_TO_NOISE * len(weights) / max(self.strengths.sum(), 1e-300)
        inflation = 1 + strengths * signals
        squares = unexplained + (1 / inflation).T @ (strengths * estimates**2) + TRUST_IN_ERRORS
        freedom = len(weights) - 1 + TRUST_IN_ERRORS
        log_evidence = -0.5 * (np.log(inflation).sum(axis=0)[:, None] + freedom * np.log(squares))
        best = log_evidence.argmax(axis=0), np.arange(values.shape[1])
        signal = signals[best[0]]
        return Solution(self.shrinkage(signal) * estimates, signal, squares[best] / freedom, log_evidence[best])

    def variance(self, terms: np.ndarray, signal: np.ndarray) -> np.ndarray:
        """The posterior variance over the noise, (points, bins), of bins that weigh the runs as the design does."""
        along = np.square(terms @ self.directions) @ (self.shrinkage(signal) / self.strengths[:, None])
        return 1 / len(self.design.weights) + along + self._unseen_variance(terms) * signal

    def solve_uneven(self, values: np.ndarray, weights: np.ndarray, signal: np.ndarray) -> np.ndarray:
        """The constant and the amplitudes, (1 + seen, bins), of bins with `weights` (runs, bins) of their own."""
        forces = (weights * values).T @ self._with_constant(self.at_runs)
        found = np.empty_like(forces)
        for bins, precision in self._precisions(weights, signal):
            found[bins] = np.linalg.solve(precision, forces[bins, :, None])[..., 0]
        return found.T / self._scales[:, None]

    def variance_uneven(self, terms: np.ndarray, weights: np.ndarray, signal: np.ndarray) -> np.ndarray:
        """As `variance`, for bins with `weights` (runs, bins) of their own."""
        rows = self._with_constant(terms @ self.directions).T
        found = np.empty((len(terms), len(signal)))
        for bins, precision in self._precisions(weights, signal):
            solved: np.ndarray = np.linalg.solve(precision, rows[None])
            found[:, bins] = np.einsum("tp,btp->pb", rows, solved)
        return found + self._unseen_variance(terms) * signal

    def unseen(self, terms: np.ndarray) -> np.ndarray:
        """(points, some): the root of the prior covariance in the directions of which the runs say nothing."""
        if len(self.strengths) == len(self.root):
            return np.zeros((len(terms), 0))
        whitened = terms @ self.root
        return whitened - whitened @ self.axes @ self.axes.T

    def _unseen_variance(self, terms: np.ndarray) -> np.ndarray:
        return np.square(self.unseen(terms)).sum(axis=1, keepdims=True)

    @cached_property
    def _scales(self) -> np.ndarray:
        return np.sqrt(np.append(len(self.design.weights), self.strengths))

    def _with_constant(self, along: np.ndarray) -> np.ndarray:
        """Columns of equal length, since the strengths span many orders of magnitude."""
        return np.column_stack([np.ones(len(along)), along]) / self._scales

    def _precisions(self, weights: np.ndarray, signal: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """Posterior precision matrices, for a few bins at a time."""
        columns = self._with_constant(self.at_runs)
        diagonal = np.arange(columns.shape[1])
        step = max(1, _NUMBERS_AT_ONCE // columns.size)
        for start in range(0, len(signal), step):
            bins = slice(start, start + step)
            precision = (weights[:, bins].T[:, None, :] * columns.T) @ columns
            precision[:, diagonal[1:], diagonal[1:]] += 1 / (signal[bins, None] * self.strengths)
            precision[:, diagonal, diagonal] += 1e-12
            yield bins, precision
