"""Least squares: one polynomial for every bin at once."""

import numpy as np

from prof_bayes.surrogate.polynomial import legendre_basis, monomials


class Design:
    """Runs at points `u` (runs, parameters) of the unit box, in a `basis` that is orthonormal over those runs."""

    def __init__(self, u: np.ndarray, order: int):
        self.order = order
        # Legendre polynomials keep the normal equations well conditioned.
        legendre = legendre_basis(u.shape[1], order)
        terms = monomials(u, order)
        columns = terms @ legendre.T
        sizes, axes = np.linalg.eigh(columns.T @ columns)
        seen = sizes > 1e-13 * sizes.max()
        self.determined = bool(seen.all())
        self.basis = (axes[:, seen] / np.sqrt(sizes[seen])).T @ legendre
        self.at_runs = terms @ self.basis.T

    @property
    def spare(self) -> int:
        """The runs left over to measure the noise."""
        return len(self.at_runs) - len(self.basis)

    def completed(self, values: np.ndarray) -> np.ndarray:
        """`values` (runs, bins) with each NaN replaced by the fit to that bin's other runs, which leaves the
        fit as it is. A bin whose other runs do not determine the polynomial keeps its NaNs."""
        missing = np.isnan(values)
        filled = np.nan_to_num(values)
        for column in np.flatnonzero(missing.any(axis=0)):
            gaps = missing[:, column]
            rows = self.at_runs[gaps]
            system = np.eye(len(rows)) - rows @ rows.T
            if len(rows) <= self.spare and np.linalg.svd(system, compute_uv=False)[-1] > 1e-9:
                filled[gaps, column] = np.linalg.solve(system, rows @ (filled[:, column] @ self.at_runs))
            else:
                filled[gaps, column] = np.nan
        return filled

    def coefficients(self, values: np.ndarray) -> np.ndarray:
        """(runs, bins) -> (bins, monomials). The mean is taken out first, so a constant bin stays exactly one."""
        mean = values.mean(axis=0)
        table = (values - mean).T @ self.at_runs @ self.basis
        table[:, 0] += mean
        return table

    def residuals(self, values: np.ndarray) -> np.ndarray:
        """(runs, bins), scaled so that their sum of squares is one run's variance."""
        centred = values - values.mean(axis=0)
        return (centred - self.at_runs @ (self.at_runs.T @ centred)) / np.sqrt(max(self.spare, 1))
