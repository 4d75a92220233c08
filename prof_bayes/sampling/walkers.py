"""Many points that move together, by proposals in detailed balance with a Proposal q.

Metropolis's rule for such a move needs only the ratio of the posterior to q, at the old point and the new.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from prof_bayes.sampling.density import Density
from prof_bayes.sampling.proposal import Proposal

_WANTED_ACCEPTANCE = 0.35


@dataclass(frozen=True, eq=False)
class Points:
    """`u` (points, dimension), with ln L, ln prior and ln q at each."""

    u: np.ndarray
    log_likelihood: np.ndarray
    log_prior: np.ndarray
    log_proposal: np.ndarray

    def __len__(self) -> int:
        return len(self.u)

    def __getitem__(self, index: np.ndarray | slice) -> Self:
        return type(self)(*(column[index] for column in vars(self).values()))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def log_ratio(self, power: float = 1.0) -> np.ndarray:
        """ln(prior × likelihood^power / q)."""
        return power * self.log_likelihood + self.log_prior - self.log_proposal

    def moved_to(self, other: Self, accepted: np.ndarray) -> Self:
        """These points, but `other`'s where `accepted`."""
        return type(self)(
            np.where(accepted[:, None], other.u, self.u),
            np.where(accepted, other.log_likelihood, self.log_likelihood),
            np.where(accepted, other.log_prior, self.log_prior),
            np.where(accepted, other.log_proposal, self.log_proposal),
        )


class Mover:
    """Proposes jumps, which forget where they start, and steps, which stay near it. Counts the likelihoods."""

    def __init__(self, density: Density, proposal: Proposal, rng: np.random.Generator):
        self.density = density
        self.proposal = proposal
        self.rng = rng
        self.stride = 0.6
        self.calls = 0

    def at(self, u: np.ndarray) -> Points:
        self.calls += len(u)
        return Points(u, self.density.log_likelihood(u), self.density.log_prior(u), self.proposal.log_density(u))

    def jumps(self, count: int) -> Points:
        return self.at(self.proposal.draw(count, self.rng))

    def steps(self, points: Points) -> Points:
        """Their lengths vary, since no one length suits both the bulk and a narrow corner."""
        strides = np.minimum(self.stride * np.exp(self.rng.uniform(-1, 0.7, len(points))), 1)
        return self.at(self.proposal.step(points.u, strides, self.rng))

    def metropolis(self, points: Points, proposed: Points, power: float = 1.0) -> tuple[Points, float]:
        """The points after one move in prior × likelihood^power, and the share that moved."""
        accepted = proposed.log_ratio(power) + self.rng.standard_exponential(len(points)) > points.log_ratio(power)
        return points.moved_to(proposed, accepted), float(accepted.mean())

    def adapt_stride(self, acceptance: float) -> None:
        self.stride = float(np.clip(self.stride * np.exp(2 * (acceptance - _WANTED_ACCEPTANCE)), 1e-4, 1))
