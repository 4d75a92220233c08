"""Fit one polynomial to every bin at once, plainly or with the noise shrunk away."""

from functools import cached_property

import numpy as np

from prof_bayes.surrogate.polynomial import legendre_basis, monomials


class Design:
    """Runs at points `u` of the unit box, with weights, in a basis that is orthonormal over those runs."""

    def __init__(self, u: np.ndarray, order: int, weights: np.ndarray | None = None):
        self.order = order
        self.weights = np.ones(len(u)) if weights is None else weights / weights.mean()
        # Legendre polynomials keep the normal equations well conditioned.
        basis = legendre_basis(u.shape[1], order).copy()
        terms = monomials(u, order)
        basis[1:, 0] -= np.average(terms, axis=0, weights=self.weights) @ basis[1:].T
        columns = terms @ basis[1:].T * np.sqrt(self.weights)[:, None]
        sizes, axes = np.linalg.eigh(columns.T @ columns)
        seen = sizes > 1e-13 * sizes.max(initial=0)
        self.determined = bool(seen.all())
        self.basis = np.vstack([basis[:1] / np.sqrt(len(u)), (axes[:, seen] / np.sqrt(sizes[seen])).T @ basis[1:]])
        self.at_runs = terms @ self.basis.T

    @property
    def spare(self) -> int:
        """The runs left over to measure the noise."""
        return len(self.weights) - len(self.basis)

    def completed(self, values: np.ndarray) -> np.ndarray:
        """`values` with each NaN replaced by the fit to that bin's other runs, which leaves the fit as it is.

        A bin whose other runs do not determine the polynomial keeps its NaNs.
        """
        missing, filled = np.isnan(values), np.nan_to_num(values)
        for column in np.flatnonzero(missing.any(axis=0)):
            gaps = missing[:, column]
            rows = self.at_runs[gaps]
            system = np.eye(len(rows)) - rows @ rows.T * self.weights[gaps]
            if len(rows) <= self.spare and np.linalg.svd(system, compute_uv=False)[-1] > 1e-9:
                filled[gaps, column] = np.linalg.solve(system, rows @ (self.weights * filled[:, column] @ self.at_runs))
            else:
                filled[gaps, column] = np.nan
        return filled


class Regression:
    """The fit of `values` (runs, bins) on a design."""

    def __init__(self, design: Design, values: np.ndarray):
        self.design = design
        self._mean = design.weights @ values / len(values)
        self._centred = values - self._mean
        self._projections = (design.at_runs[:, 1:].T * design.weights) @ self._centred

    def coefficients(self, fit: str) -> np.ndarray:
        """(bins, monomials)."""
        return self._fitted(np.eye(self.design.basis.shape[1]), fit).T

    def predict(self, u: np.ndarray, fit: str) -> np.ndarray:
        return self._fitted(monomials(u, self.design.order), fit)

    def _fitted(self, terms: np.ndarray, fit: str) -> np.ndarray:
        rows = terms @ self.design.basis[1:].T
        if fit == "shrunk" and self.design.spare > 0 and self.design.order > 0:
            rows = rows @ self._shrinkage
        return terms[:, :1] * self._mean + rows @ self._projections

    def residuals(self) -> np.ndarray:
        """Of the plain fit, scaled so that their sum of squares is the variance of a run of weight 1."""
        plain = self._centred - self.design.at_runs[:, 1:] @ self._projections
        return plain * np.sqrt(self.design.weights / max(self.design.spare, 1))[:, None]

    @cached_property
    def _shrinkage(self) -> np.ndarray:
        """Thousands of bins respond in only a few ways, so most singular values are noise.

        This is the optimal shrinker for Frobenius loss of Gavish and Donoho (2017).
        """
        total = np.einsum("r,rb,rb->b", self.design.weights, self._centred, self._centred)
        noise = (total - np.einsum("kb,kb->b", self._projections, self._projections)) / self.design.spare
        moving = total > 0
        # The floor keeps a bin without noise from swamping the others.
        scaled = self._projections[:, moving] / np.sqrt(np.maximum(noise, 1e-10 * total / len(self._centred))[moving])
        squares, axes = np.linalg.eigh(scaled @ scaled.T)
        longer = max(scaled.shape)
        ratio, y2 = min(scaled.shape) / longer, squares / longer
        signal = y2 > (1 + np.sqrt(ratio)) ** 2
        factor = np.sqrt((y2[signal] - ratio - 1) ** 2 - 4 * ratio) / y2[signal]
        return axes[:, signal] * factor @ axes[:, signal].T
