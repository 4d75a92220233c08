"""New points for nested sampling: many walkers stepped together in the prior above a likelihood threshold."""

import numpy as np

from prof_bayes.methods.proposals import Mixture, fitted
from prof_bayes.stats.approximation import Approximation


class Walkers:
    """Likelihoods are relative to `reference`, the highest known: a χ² of 1e9 would drown the evidence sums."""

    def __init__(self, approximation: Approximation, rng: np.random.Generator):
        self._likelihood, self._modes, self.rng = approximation.likelihood, approximation.modes, rng
        peaks = self._likelihood.log_shape(np.array([mode.u for mode in self._modes]))
        self.reference = float(peaks.max())
        self._peaks = peaks - self.reference
        self._dimension = len(self._modes[0].u)
        self._stride = 1 / np.sqrt(self._dimension)
        self.calls = 0

    def log_likelihood(self, u: np.ndarray) -> np.ndarray:
        self.calls += len(u)
        return self._likelihood.log_shape(u) - self.reference

    def _jumps(self, live: np.ndarray, threshold: float) -> Mixture:
        """Shaped like the live points, and like each known peak's contour, however few of them are in it."""
        contours = [
            (mode.u, mode.covariance * 2 * (peak - threshold) / (self._dimension + 2))
            for mode, peak in zip(self._modes, self._peaks, strict=True)
            if peak > threshold
        ]
        share = 0.1 if len(self._modes) == 1 else 2 / max(len(contours), 1)
        return Mixture([fitted(live), *((share, centre, shape) for centre, shape in contours)], degrees=50)

    def walk(
        self, live: np.ndarray, live_logl: np.ndarray, threshold: float, count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """`count` points and their likelihoods, started from `live`, which all lie above the threshold."""
        # Proposals shaped by a walker's own start would bias the volumes, so each half takes the other's shape.
        order = self.rng.permutation(len(live))
        halves = order[::2], order[1::2]
        walked = []
        for own, other, size in zip(halves, halves[::-1], (count // 2, count - count // 2), strict=True):
            starts = np.resize(own, size)
            walked.append(self._moved(live[starts], live_logl[starts], live[other], threshold))
        u, logl = (np.concatenate(parts) for parts in zip(*walked, strict=True))
        shuffled = self.rng.permutation(count)
        return u[shuffled], logl[shuffled]

    def _moved(
        self, u: np.ndarray, logl: np.ndarray, live: np.ndarray, threshold: float
    ) -> tuple[np.ndarray, np.ndarray]:
        rng, log_prior, jumps, count = self.rng, self._likelihood.log_prior, self._jumps(live, threshold), len(u)

        def try_moves(proposed: np.ndarray, log_ratio: np.ndarray | float) -> np.ndarray:
            fair = np.flatnonzero(-rng.standard_exponential(count) < log_ratio + log_prior(proposed) - log_prior(u))
            new_logl = self.log_likelihood(proposed[fair])
            moved = fair[new_logl > threshold]
            u[moved], logl[moved] = proposed[moved], new_logl[new_logl > threshold]
            return moved

        # A jump forgets the start at once; short steps need about as many moves as there are dimensions.
        forgotten = 0.0
        for _ in range(10 * self._dimension + 20):
            proposed = jumps.draw(count, rng)
            forgotten += len(try_moves(proposed, jumps.log_density(u) - jumps.log_density(proposed))) / count
            first, second = rng.integers(len(live), size=(2, count))
            lengths = self._stride * rng.uniform(0.2, 1.8, (count, 1))
            accepted = len(try_moves(u + lengths * (live[first] - live[second]), 0.0)) / count
            forgotten += accepted * min(self._stride**2, 0.5)
            self._stride = min(self._stride * np.exp(accepted - 0.35), 2.0)
            if forgotten > 3 + self._dimension / 7:  # with fewer, ln Z drifts upwards in many dimensions
                break
        return u, logl
