"""Where the best fit lies on a wall of the ranges, and the data would take it further."""

from dataclasses import dataclass

import numpy as np

from prof_bayes.stats.linearisation import Linearisation
from prof_bayes.stats.modes import UNIFORM_PRECISION

# A push of this many σ is allowed for in the other parameters, and one of the second size is worth new runs.
_NOTICED = 1.0
_WORTH_RUNS = 2.0
# The extrapolation is linear, so it is taken generously.
_GENEROUS = 1.3
# A push counts as this many σ at most.
_HARDEST = 3.0


@dataclass(frozen=True, eq=False)
class Walls:
    """`covariance` is that of the pulls, with the walls allowed for. `wider_ranges` would hold what is pushed out."""

    covariance: np.ndarray
    wider_ranges: dict[str, tuple[float, float]]


def allow_for_walls(fit: Linearisation, covariance: np.ndarray) -> Walls:
    """`covariance` (directions, directions) is that of the pulls along `fit.axes`.

    A parameter held at the edge of the sampled box makes the others compensate. The move that they would
    make on its release becomes part of their error. A limit that the user set is taken as true.
    """
    space = fit.likelihood.problem.space
    moves, held = fit.moves, fit.held
    if not held.any():
        return Walls(covariance, {})

    weighed_moves = np.linalg.solve(covariance, moves)
    precision = moves.T @ weighed_moves + UNIFORM_PRECISION * np.eye(len(fit.u))
    released = ~(held & np.isin(space.free_names, space.limited))
    spread = np.linalg.inv(precision[np.ix_(released, released)])
    step, sigma = np.zeros((2, len(fit.u)))
    step[released] = -spread @ (fit.along @ weighed_moves)[released]
    sigma[released] = np.sqrt(np.diag(spread))
    outwards = np.where(fit.u > 0.5, 1, -1)
    push = held * step * outwards

    # The residual that a wall leaves is no error, so it must not move the others through their correlation with it.
    within = fit.within_walls
    across = np.eye(len(within)) - within
    covariance = within @ covariance @ within + across @ covariance @ across
    for index in np.flatnonzero(push > _NOTICED * sigma):
        others = np.linalg.solve(precision[np.ix_(~held, ~held)], precision[~held, index]) * step[index]
        shift = _GENEROUS * moves[:, ~held] @ others
        covariance = covariance + np.outer(shift, shift)
    if (push > _NOTICED * sigma).any():
        # The others are now free to roam, and would go wherever the response's curvature eases a hard push.
        left = across @ fit.along
        surplus = 1 / _HARDEST**2 - 1 / (left @ np.linalg.solve(covariance, left))
        covariance = covariance + max(surplus, 0) * np.outer(left, left)

    reach = space.from_unit(fit.u + step * _GENEROUS + _WORTH_RUNS * sigma * outwards)[space.free]
    wider = {}
    for index in np.flatnonzero(push > _WORTH_RUNS * sigma):
        low, high = space.ranges[space.free_names[index]]
        wider[space.free_names[index]] = (min(low, float(reach[index])), max(high, float(reach[index])))
    return Walls(covariance, wider)
