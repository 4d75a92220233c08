"""The fit: weigh each value, learn the priors and solve every bin, in turn, until they agree."""

from dataclasses import dataclass
from math import comb

import numpy as np

from prof_bayes.surrogate.bayesian import priors
from prof_bayes.surrogate.bayesian.design import TRUST_IN_ERRORS, Design, Solution, Spectrum
from prof_bayes.surrogate.bayesian.measurements import Measurements, masked_median
from prof_bayes.surrogate.bayesian.shared_curves import shared_curves
from prof_bayes.surrogate.bayesian.uncertainty import Uncertainty
from prof_bayes.surrogate.noise import misfit_share

ROUNDS_OF_VARIANCES = 4
ROUNDS_OF_COMBINATIONS = 3
# A bin gets a solution of its own if the common run weights would make its variance this much larger.
UNEVEN = 1.3
# A value this many standard deviations from the fit is not a fluctuation.
OUTLYING = 8.0
_WELL_FILLED = 3.0
_LARGEST_STEP = 3.0


def default_order(dimension: int) -> int:
    """As high as is cheap: the prior, not the order, keeps the fit from following noise."""
    for order, most_terms in ((6, 130), (5, 130), (4, 130), (3, 460)):
        if comb(dimension + order, order) <= most_terms:
            return order
    return 2


@dataclass(frozen=True, eq=False)
class Fit:
    """`coefficients` (bins, monomials) give each bin's value, or its logarithm where `logarithmic`.

    `misses` (runs, bins) are each value less its prediction from the other runs, and `pulls` are those
    over their expected size; both are NaN where a run lacks a bin. `rejected` marks outlying values.
    """

    coefficients: np.ndarray
    logarithmic: np.ndarray
    uncertainty: Uncertainty
    misses: np.ndarray
    pulls: np.ndarray
    rejected: np.ndarray


def choose_logarithms(measured: Measurements, spectrum: Spectrum) -> np.ndarray:
    """(bins): where a histogram's well-filled bins predict left-out runs better as logarithms than as values."""
    values = measured.values
    clear = (values > _WELL_FILLED * np.sqrt(measured.stated)) & measured.known
    tested = clear.sum(axis=0) >= 0.9 * measured.known.sum(axis=0).clip(1)
    values, clear = values[:, tested], clear[:, tested]
    values = np.where(clear, values, masked_median(values, clear))
    unit = np.sqrt(masked_median(measured.variances(measured.values, False)[:, tested], clear))
    weights = spectrum.design.weights

    def left_out_misses(table: np.ndarray) -> np.ndarray:
        centred = table - weights @ table / len(table)
        solution = spectrum.solve(centred)
        leverage = weights[:, None] * spectrum.variance(spectrum.design.at_runs, solution.signal)
        return (centred - spectrum.at_runs @ solution.amplitudes) / np.maximum(1 - leverage, 1e-9)

    typical = masked_median(values, clear)
    as_values = left_out_misses(values / unit) * unit / values
    as_logarithms = left_out_misses(np.log(values) * typical / unit) * unit / typical
    gain = np.zeros(len(tested))
    squares = [(weights @ (clear * misses**2)) + 1e-30 for misses in (as_values, as_logarithms)]
    gain[tested] = np.log(squares[0] / squares[1])
    # Without evidence either way, a count is better off as a logarithm: it cannot turn negative.
    return measured.countable & (np.bincount(measured.histogram, gain)[measured.histogram] >= 0)


class _Fitter:
    """The state between rounds. `level` (runs, bins) is the present fit at the runs, on each bin's own scale.

    A logarithm is fitted by iterated least squares on ln μ + (y − μ)/μ, which takes empty bins as they are.
    """

    def __init__(self, measured: Measurements, design: Design, logarithmic: np.ndarray):
        self.measured = measured
        self.design = design
        self.logarithmic = logarithmic
        self.used = measured.known.copy()
        self.groups = np.zeros(len(logarithmic), dtype=int)
        self.coefficients = np.zeros((len(design.basis), len(logarithmic)))
        self.constant, self.signal, self.noise = np.ones((3, len(logarithmic)))
        start = measured.values + logarithmic * measured.coarseness * measured.one_event / 2
        positive = np.maximum(start, 1e-300)
        self.level = np.where(logarithmic, np.log(positive), start)
        middle = np.nan_to_num(masked_median(self.level, self.used))
        self.level = np.where(self.used, self.level, middle)
        self.weigh()
        # Until there is a fit, a value that weighs little is replaced by a typical one.
        trust = np.minimum(4 * self.weights / design.weights[:, None], 1)
        self.evened = (middle + trust * (self.level - middle)) / self.unit

    def weigh(self) -> None:
        """Weights and residuals about the present fit, in units of `unit`, the error of a run of weight 1."""
        fitted = np.where(self.logarithmic, np.exp(self.level.clip(-300, 300)), self.level)
        self.slope = np.where(self.logarithmic, fitted, 1.0)
        precision = self.used * self.slope**2 / self.measured.variances(fitted, self.logarithmic)
        self.unit = 1 / np.sqrt(np.maximum(precision.mean(axis=0), 1e-300))
        self.weights = precision * self.unit**2
        self.residuals = (self.measured.values - fitted) / (self.slope * self.unit)
        relative = self.weights / self.design.weights[:, None]
        self.uneven = self.design.weights @ (1 / np.maximum(relative, 1e-9)) > UNEVEN * len(relative)
        # The fit plus residuals of even size: what a bin would hold if it weighed the runs as the design does.
        self.evened = self.level / self.unit + self.residuals * np.sqrt(relative)

    def centred(self) -> np.ndarray:
        return self.evened - self.design.weights @ self.evened / len(self.evened)

    def solve(self, spectra: dict[int, Spectrum]) -> dict[int, Solution]:
        """Fit every bin under its group's prior, and weigh the values anew."""
        centred, solutions = self.centred(), {}
        self.constant = (self.evened[0] - centred[0]) * self.unit
        for group, spectrum in spectra.items():
            members = self.groups == group
            solution = solutions[group] = spectrum.solve(centred[:, members])
            self.signal[members] = solution.signal
            self.noise[members] = solution.noise
            self.coefficients[:, members] = spectrum.directions @ solution.amplitudes * self.unit[members]
            uneven = members & self.uneven
            values = self.level[:, uneven] / self.unit[uneven] + self.residuals[:, uneven]
            own = spectrum.solve_uneven(values, self.weights[:, uneven], self.signal[uneven]) * self.unit[uneven]
            self.constant[uneven] = own[0]
            self.coefficients[:, uneven] = spectrum.directions @ own[1:]
        level = self.constant + self.design.at_runs @ self.coefficients
        # Newton's steps overshoot in the logarithm of a bin that is mostly empty.
        self.level = np.where(self.logarithmic, np.minimum(level, self.level + _LARGEST_STEP), level)
        self.weigh()
        return solutions

    def regroup(self, spectra: dict[int, Spectrum]) -> dict[int, Spectrum]:
        """Move each bin to the prior that suits it and its histogram best. Gives those still in use."""
        if len(spectra) > 1:
            centred = self.centred()
            evidence = np.array([spectrum.solve(centred).log_evidence for spectrum in spectra.values()])
            evidence += priors.histogram_means(evidence, self.measured.histogram)
            self.groups = np.array(list(spectra))[evidence.argmax(axis=0)]
        return {group: spectra[group] for group in np.unique(self.groups).tolist()}

    def reject_outliers(self) -> None:
        """Leave out each bin's worst value, if neither its own error nor the others' scatter can explain it."""
        pulls = np.abs(self.residuals) * np.sqrt(self.weights)
        scatter = np.maximum(1.5 * np.nan_to_num(masked_median(pulls, self.used)), 1)
        beyond_own_error = np.square(self.residuals * self.slope * self.unit) > OUTLYING**2 * self.measured.stated
        # Precise runs also stand out where the polynomial misses a corner, but by less than the bin's response.
        gross = np.abs(self.residuals * self.unit) > np.subtract(*np.quantile(self.level, [0.75, 0.25], axis=0))
        worst = (pulls > OUTLYING * scatter) & (pulls == pulls.max(axis=0))
        outlying = worst & beyond_own_error & gross & ~self.measured.sparse
        if outlying.any():
            self.used &= ~outlying
            self.weigh()

    def restore_shared_curves(self) -> None:
        noise = self.unit * np.sqrt(self.noise)
        residuals = (self.evened * self.unit - self.level) / noise
        self.coefficients += shared_curves(self.design, self.coefficients / noise, residuals) * noise

    def uncertainty(self, variances: np.ndarray) -> Uncertainty:
        # The runs that lack a bin added no scatter to its noise.
        noise = self.noise * (len(self.used) - 1 + TRUST_IN_ERRORS) / (self.used.sum(axis=0) - 1 + TRUST_IN_ERRORS)
        noise_variance = noise * self.unit**2
        return Uncertainty(
            u=self.design.u,
            run_weights=self.design.weights,
            order=self.design.order,
            priors=variances,
            group=self.groups,
            signal=self.signal.copy(),
            noise=noise_variance,
            misfit=misfit_share(noise) * noise_variance,
            uneven=self.uneven,
            weights=self.weights[:, self.uneven].astype(np.float32),
        )


def fit_bins(u: np.ndarray, measured: Measurements, order: int) -> Fit:
    """Fit `measured` at the points `u` (runs, parameters) of the unit box."""
    design = Design(u, measured.run_weights, order)
    dimension = u.shape[1]

    def diagonal(variances: np.ndarray) -> Spectrum:
        return Spectrum(design, np.diag(np.sqrt(variances)))

    neutral = diagonal(priors.first_variances(design, np.full(dimension, 1 / dimension)))
    fitter = _Fitter(measured, design, choose_logarithms(measured, neutral))
    fitter.solve({0: neutral})

    shares = priors.response_shares(fitter.coefficients[:dimension] / fitter.unit, len(u))
    fitter.groups = priors.first_groups(shares, measured.histogram)
    group_shares = [priors.tempered_shares(shares[:, fitter.groups == group]) for group in np.unique(fitter.groups)]
    variances = np.array([priors.first_variances(design, each) for each in group_shares])
    spectra = {group: diagonal(each) for group, each in enumerate(variances)}
    solutions = fitter.solve(spectra)
    for step in range(ROUNDS_OF_VARIANCES):
        fitter.reject_outliers()
        for group, spectrum in spectra.items():
            variances[group] = priors.learned_variances(spectrum, solutions[group])
        spectra = {group: diagonal(variances[group]) for group in spectra}
        spectra = fitter.regroup(spectra) if step % 2 == 0 else spectra
        solutions = fitter.solve(spectra)

    uncertainty = fitter.uncertainty(variances)
    # A linear fit's miss of a left-out run is its residual over 1 − leverage.
    weights = np.where(fitter.uneven, fitter.weights, design.weights[:, None])
    kept = np.maximum(1 - weights * uncertainty.leverage(u), 1e-3)
    residuals = np.where(fitter.used, fitter.residuals * fitter.unit, np.nan)
    misses = residuals * fitter.slope / kept
    pulls = residuals / fitter.unit * np.sqrt(fitter.weights / kept)

    for _ in range(ROUNDS_OF_COMBINATIONS):
        spectra = {group: Spectrum(design, priors.learned_root(spectra[group], solutions[group])) for group in spectra}
        solutions = fitter.solve(spectra)
    fitter.restore_shared_curves()
    coefficients = fitter.coefficients.T @ design.basis
    coefficients[:, 0] += fitter.constant
    return Fit(coefficients, fitter.logarithmic, uncertainty, misses, pulls, measured.known & ~fitter.used)
