"""The error of the fit, at any point."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from prof_bayes.surrogate.bayesian.design import Design, Spectrum


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """Each bin's posterior variance, on the scale on which it was fitted (its value or its logarithm).

    It is that under the diagonal priors. The combinations learned after those improve the fit, but come
    from the same runs, so a variance that took them as given would be too small.

    `u` (runs, parameters), `run_weights` and `order` are the design, and `priors` (groups, terms) the prior
    variances. By bin: `group`; `signal`, the prior's scale over the noise; `noise`, the variance of a run of
    weight 1; `misfit`, a variance that more runs would not reduce. `weights` (runs, bins) are those of the
    `uneven` bins alone, which weigh the runs in their own way.
    """

    u: np.ndarray
    run_weights: np.ndarray
    order: int
    priors: np.ndarray
    group: np.ndarray
    signal: np.ndarray
    noise: np.ndarray
    misfit: np.ndarray
    uneven: np.ndarray
    weights: np.ndarray

    @cached_property
    def design(self) -> Design:
        return Design(self.u, self.run_weights, int(self.order))

    @cached_property
    def _spectra(self) -> dict[int, Spectrum]:
        """Filled as needed, and shared with every selection of bins."""
        return {}

    def _groups(self) -> list[tuple[np.ndarray, Spectrum]]:
        present = np.unique(self.group).tolist()
        for group in set(present) - self._spectra.keys():
            self._spectra[group] = Spectrum(self.design, np.diag(np.sqrt(self.priors[group])))
        return [(self.group == group, self._spectra[group]) for group in present]

    def select(self, rows: np.ndarray | slice) -> Self:
        """For some of the bins."""
        columns = (np.cumsum(self.uneven) - 1)[rows][self.uneven[rows]]
        by_bin = {key: getattr(self, key)[rows] for key in ("group", "signal", "noise", "misfit", "uneven")}
        selected = replace(self, weights=self.weights[:, columns], **by_bin)
        vars(selected).update(design=self.design, _spectra=self._spectra)
        return selected

    def leverage(self, u: np.ndarray) -> np.ndarray:
        """(points, parameters) -> (points, bins): the fit's variance over that of a run of weight 1."""
        terms = self.design.terms(u)
        found = np.empty((len(u), len(self.group)))
        for members, spectrum in self._groups():
            even, uneven = members & ~self.uneven, members & self.uneven
            found[:, even] = spectrum.variance(terms, self.signal[even])
            weights = self.weights[:, members[self.uneven]].astype(float)
            found[:, uneven] = spectrum.variance_uneven(terms, weights, self.signal[uneven])
        return found

    def variance(self, u: np.ndarray) -> np.ndarray:
        """(points, parameters) -> (points, bins)."""
        return self.leverage(u) * self.noise + self.misfit

    def covariance(self, u: np.ndarray, scales: np.ndarray) -> np.ndarray:
        """(points, points): Σ over bins of scale² × the covariance of the bin's errors at two points.

        Only the sum's shape is wanted, so the uneven bins count as even ones, and misfit is left out.
        """
        terms = self.design.terms(u)
        sizes = np.square(scales) * self.noise
        total = np.full((len(u), len(u)), sizes.sum() / len(self.u))
        for members, spectrum in self._groups():
            signal = self.signal[members]
            along = terms @ spectrum.directions
            total += along * (spectrum.shrinkage(signal) @ sizes[members] / spectrum.strengths) @ along.T
            unseen = spectrum.unseen(terms)
            total += (signal @ sizes[members]) * unseen @ unseen.T
        return total
