"""A fit near one point, as a linear problem: who pulls on the tune, and which way."""

from functools import cached_property

import numpy as np

from prof_bayes.stats.groups import group_numbers, members
from prof_bayes.stats.likelihood import Likelihood
from prof_bayes.stats.matrices import inverse_root, pseudo_inverse
from prof_bayes.stats.modes import UNIFORM_PRECISION, jacobian

# Leaving out all but a tenth of a group keeps the shift finite where it alone fixes a parameter.
_LEFT_OUT = 0.9
# A parameter's variance grows by this much without the histogram that is its sole source.
_SOLE_SOURCE = 10
_ON_WALL = 1e-6


class Linearisation:
    """At `u`, in the unit cube of the free parameters, and in whitened units.

    `slopes` J is (free, bins) and `curvature` is H = JJᵀ. The rows of `axes` = `root`ᵀ J are orthonormal:
    they are the directions in which the parameters can move the prediction. The residuals are split into
    `along` (directions,) those axes, and the `residuals` ρ (bins,) that no parameter can absorb.
    """

    def __init__(self, likelihood: Likelihood, u: np.ndarray):
        self.likelihood = likelihood
        self.u = u
        space = likelihood.problem.space
        residuals, self.slopes = jacobian(lambda v: likelihood.residuals.by_bin(space.from_unit(v)), u)
        self.curvature = self.slopes @ self.slopes.T
        root = inverse_root(self.curvature)
        self.root = root[:, root.any(axis=0)]
        self.axes = self.root.T @ self.slopes
        self.along = self.axes @ residuals
        self.residuals = residuals - self.along @ self.axes

    def groups(self, by: str) -> list[np.ndarray]:
        """The rows of each `histogram` or `analysis`, in the order of their names."""
        return members(group_numbers(self.likelihood.problem.data.bins, by))

    def information(self, by: str) -> np.ndarray:
        """(groups, free, free): each group's part of H."""
        return np.array([self.slopes[:, rows] @ self.slopes[:, rows].T for rows in self.groups(by)])

    def shifts(self, by: str) -> np.ndarray:
        """(groups, free): how the best fit moves on leaving out each group, as far as the ranges let it."""
        inner = ~self.held
        forces = np.array([self.slopes[:, rows] @ self.residuals[rows] for rows in self.groups(by)]) * inner
        curvatures = (self.curvature - _LEFT_OUT * self.information(by)) * np.outer(inner, inner)
        shifts = (pseudo_inverse(curvatures) @ forces[..., None])[..., 0]
        return np.clip(shifts, np.minimum(-self.u, 0), np.maximum(1 - self.u, 0))

    @cached_property
    def moves(self) -> np.ndarray:
        """(directions, free): how each parameter moves the prediction along the axes."""
        return self.axes @ self.slopes.T

    @cached_property
    def held(self) -> np.ndarray:
        """A mask of the parameters that lie on a wall, and would go on through it."""
        gradient = self.along @ self.moves
        return ((np.abs(self.u) < _ON_WALL) & (gradient > 0)) | ((np.abs(1 - self.u) < _ON_WALL) & (gradient < 0))

    @cached_property
    def within_walls(self) -> np.ndarray:
        """(directions, directions): the projection on the moves of the parameters that no wall holds."""
        inner = np.linalg.qr(self.moves[:, ~self.held])[0]
        return inner @ inner.T

    @cached_property
    def sole_sources(self) -> dict[str, str]:
        """Parameters that one histogram fixes nearly alone, so that no other can check it."""
        problem = self.likelihood.problem
        paths = list(problem.data.bins.histograms)
        floor = UNIFORM_PRECISION * np.eye(len(self.u)) + 1e-12 * np.diag(np.diag(self.curvature))
        without = np.linalg.inv(self.curvature - self.information("histogram") + floor).diagonal(0, 1, 2)
        growth = without / np.diag(np.linalg.inv(self.curvature + floor))
        return {
            name: paths[column.argmax()]
            for name, column in zip(problem.space.free_names, growth.T, strict=True)
            if column.max() > _SOLE_SOURCE
        }
