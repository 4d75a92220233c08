"""The parameters: their ranges, priors and constraints."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from prof_bayes.errors import InputError, unknown_name
from prof_bayes.model.constraints import Constraint
from prof_bayes.model.earlier import EarlierTune, constraints_within
from prof_bayes.model.gaussians import GaussianSum
from prof_bayes.model.prior import Prior
from prof_bayes.sampling.nested import NestedRun

MAX_DRAWS = 2_000_000
_COUNTED_DRAWS = 20_000  # that obey the constraints, to measure the share of the prior that they leave


@dataclass(frozen=True, eq=False)
class ParameterSpace:
    """A fixed parameter has low == high. `limited` names those whose range the user set.

    Methods work in the unit cube of the free parameters, which is linear in each,
    or in its logarithm under a log-uniform prior. Only normal priors have a density there,
    and the posterior of an `earlier` tune.
    """

    names: tuple[str, ...]
    low: np.ndarray
    high: np.ndarray
    priors: Mapping[str, Prior] = field(default_factory=dict)
    constraints: tuple[Constraint, ...] = ()
    limited: tuple[str, ...] = ()
    earlier: EarlierTune | None = None

    @classmethod
    def build(
        cls,
        box: Mapping[str, tuple[float, float]],
        limits: Mapping[str, tuple[float, float]] | None = None,
        priors: Mapping[str, Prior] | None = None,
        constraints: Sequence[str] = (),
        earlier: EarlierTune | None = None,
    ) -> Self:
        """`limits` replace the box's ranges, and a prior's own range narrows them.

        An `earlier` tune gives priors to the parameters that it shares, and passes on its constraints on them.
        """
        limits, priors = dict(limits or {}), dict(priors or {})
        if earlier is not None:
            priors |= earlier.priors
            inherited = constraints_within(earlier.constraints, earlier.shared)
            constraints = list(dict.fromkeys([*constraints, *(constraint.expression for constraint in inherited)]))
        for name in (limits.keys() | priors.keys()) - box.keys():
            raise InputError(unknown_name("parameter", name, box))
        for name, prior in priors.items():
            low, high = limits.get(name, box[name])
            if prior.kind != "normal" and prior.numbers:
                if prior.numbers[0] > high or prior.numbers[1] < low:
                    raise InputError(f"the prior of {name} lies outside its range, {low:g} to {high:g}")
                narrowed = max(low, prior.numbers[0]), min(high, prior.numbers[1])
                if not (prior.is_earlier and narrowed == (low, high)):
                    low, high = limits[name] = narrowed
            if prior.logarithmic and low <= 0:
                raise InputError(f"a log-uniform prior needs {name} above 0, but its range starts at {low:g}")
        names = tuple(box)
        lows, highs = np.array([limits.get(name, box[name]) for name in names], dtype=float).T
        checked = tuple(Constraint(text, names) for text in constraints)
        return cls(names, lows, highs, priors, checked, tuple(limits), earlier)

    @cached_property
    def free(self) -> np.ndarray:
        return self.low < self.high

    @cached_property
    def free_names(self) -> tuple[str, ...]:
        return tuple(name for name, free in zip(self.names, self.free, strict=True) if free)

    @property
    def dimension(self) -> int:
        return len(self.free_names)

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        return dict(zip(self.names, zip(self.low.tolist(), self.high.tolist(), strict=True), strict=True))

    def named(self, point: np.ndarray) -> dict[str, float]:
        return dict(zip(self.names, np.asarray(point, dtype=float).tolist(), strict=True))

    def vector(self, point: Mapping[str, float]) -> np.ndarray:
        for name in set(self.names) - set(point):
            raise InputError(f"the point gives no value for {name}")
        return np.array([point[name] for name in self.names], dtype=float)

    def whole_point(self, point: Mapping[str, float]) -> dict[str, float]:
        """A point of these parameters, and then those that are carried along from an earlier tune."""
        return dict(point) | (self.earlier.carried_point(dict(point)) if self.earlier else {})

    @cached_property
    def whole(self) -> ParameterSpace:
        """The ranges, axes and constraints of these parameters, and then of the carried ones."""
        if (earlier := self.earlier) is None:
            return self
        names = self.names + earlier.carried_names
        logarithmic = [name for name, prior in self.priors.items() if prior.logarithmic]
        logarithmic += [earlier.names[index] for index in earlier.carried if earlier.logarithmic[index]]
        expressions = (*(constraint.expression for constraint in self.constraints), *earlier.constraints)
        return ParameterSpace(
            names,
            np.append(self.low, earlier.low[earlier.carried]),
            np.append(self.high, earlier.high[earlier.carried]),
            dict.fromkeys(logarithmic, Prior("log-uniform")),
            constraints_within(tuple(dict.fromkeys(expressions)), names),
        )

    def _free_with(self, *kinds: str) -> np.ndarray:
        return np.flatnonzero([self.priors.get(name, Prior()).kind in kinds for name in self.free_names])

    @cached_property
    def _axes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        logarithmic, ends = self._free_with("log-uniform", "log-earlier"), np.array([self.low, self.high])[:, self.free]
        ends[:, logarithmic] = np.log(ends[:, logarithmic])
        return ends[0], ends[1] - ends[0], logarithmic

    def from_unit(self, u: np.ndarray) -> np.ndarray:
        """(..., free) -> (..., parameters)."""
        start, width, logarithmic = self._axes
        values = start + u * width
        if len(logarithmic):
            values[..., logarithmic] = np.exp(values[..., logarithmic])
        if len(start) == len(self.names):
            return values
        points = np.tile(self.low, (*u.shape[:-1], 1))
        points[..., self.free] = values
        return points

    def to_unit(self, points: np.ndarray) -> np.ndarray:
        start, width, logarithmic = self._axes
        values = np.array(points, dtype=float)[..., self.free]
        positive = np.maximum(values[..., logarithmic], 1e-300)
        values[..., logarithmic] = np.log(positive)
        return (values - start) / width

    def stretch(self, u: np.ndarray) -> np.ndarray:
        """d parameter / du at one point, for the free parameters."""
        _, width, logarithmic = self._axes
        slopes = width.copy()
        slopes[logarithmic] *= self.from_unit(u)[self.free][logarithmic]
        return slopes

    def log_stretch(self, u: np.ndarray) -> np.ndarray:
        """ln |d parameters / du|, but for a constant."""
        _, width, logarithmic = self._axes
        return u[..., logarithmic] @ width[logarithmic]

    @cached_property
    def normal(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The free parameters with a normal prior, and its mean and sigma in the unit cube."""
        start, width, _ = self._axes
        index = self._free_with("normal")
        mean, sigma = np.reshape([self.priors[self.free_names[i]].numbers for i in index], (-1, 2)).T
        return index, (mean - start[index]) / width[index], sigma / width[index]

    @cached_property
    def _joint(self) -> tuple[np.ndarray, GaussianSum] | None:
        """The free parameters whose prior is an earlier posterior, and its density in their unit cube.

        One that is fixed now enters at its value, and so moves the others.
        """
        index = self._free_with("earlier", "log-earlier")
        if self.earlier is None or self.earlier.density is None or not len(index):
            return None
        names = self.earlier.informed_names
        corner = self.earlier.on_axes(self.low[[self.names.index(name) for name in names]], self.earlier.informed)
        widths = self._axes[1][index, None] * np.equal.outer(np.array(self.free_names)[index], np.array(names))
        return index, self.earlier.density.substituted(widths, corner)

    @cached_property
    def _joint_run(self) -> NestedRun:
        """Samples and the mass of that density, which have no closed form within walls."""
        assert self._joint is not None
        return self._joint[1].sampled()

    def prior_residuals(self, u: np.ndarray) -> np.ndarray:
        """(..., free) -> (..., n), whose squares sum to `prior_chi2`."""
        index, mean, sigma = self.normal
        residuals = (u[..., index] - mean) / sigma
        if self._joint is None:
            return residuals
        index, density = self._joint
        return np.concatenate([residuals, density.residuals(u[..., index])], axis=-1)

    def prior_chi2(self, u: np.ndarray) -> np.ndarray:
        """-2 ln of the prior density in the unit cube, but for a constant."""
        return np.square(self.prior_residuals(u)).sum(axis=-1)

    def prior_penalty(self, points: np.ndarray) -> np.ndarray:
        """-2 ln of the prior density in the parameters themselves, but for a constant."""
        u = self.to_unit(points)
        return self.prior_chi2(u) + 2 * self.log_stretch(u)

    def allowed(self, points: np.ndarray) -> np.ndarray:
        holds = np.ones(points.shape[:-1], dtype=bool)
        for constraint in self.constraints:
            holds &= constraint(points)
        return holds

    def margins(self, points: np.ndarray) -> np.ndarray:
        margins = [constraint.margins(points) for constraint in self.constraints]
        return np.nan_to_num(np.concatenate(margins, axis=-1), nan=-1)

    def _draw_unconstrained(self, count: int, rng: np.random.Generator) -> np.ndarray:
        u = rng.random((count, self.dimension))
        index, mean, sigma = self.normal
        if len(index):
            from scipy.stats import truncnorm  # slow to import, and seldom needed

            u[:, index] = truncnorm.ppf(u[:, index], -mean / sigma, (1 - mean) / sigma, mean, sigma)
        if self._joint is not None:
            u[:, self._joint[0]] = rng.choice(self._joint_run.u, count)
        return u

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Points of the unit cube, from the prior with its constraints."""
        kept, tried = np.empty((0, self.dimension)), 0
        while len(kept) < count:
            if tried > MAX_DRAWS * max(1, count // 2000):
                expressions = " and ".join(constraint.expression for constraint in self.constraints)
                raise InputError(f"{expressions} leaves {len(kept) / tried:.1g} of the ranges: narrow or mend them")
            u = self._draw_unconstrained(max(count, tried // 4), rng)
            kept = np.vstack([kept, u[self.allowed(self.from_unit(u))]])
            tried += len(u)
        return kept[:count]

    def log_prior_mass(self, rng: np.random.Generator) -> tuple[float, float]:
        """ln ∫ exp(-prior_chi2 / 2) over the allowed part of the unit cube, and its standard error."""
        log_mass = variance = 0.0
        index, mean, sigma = self.normal
        if len(index):
            from scipy.stats import truncnorm

            # The normalised density at any one point gives it.
            log_density = truncnorm.logpdf(0.5, -mean / sigma, (1 - mean) / sigma, mean, sigma)
            log_mass = float(np.sum(-np.square((0.5 - mean) / sigma) / 2 - log_density))
        if self._joint is not None:
            log_mass += self._joint_run.log_z
            variance += self._joint_run.log_z_error**2
        if self.constraints:
            allowed = tried = 0
            while allowed < _COUNTED_DRAWS and (tried < MAX_DRAWS or not allowed):
                allowed += int(self.allowed(self.from_unit(self._draw_unconstrained(_COUNTED_DRAWS, rng))).sum())
                tried += _COUNTED_DRAWS
            # Draws of an earlier posterior repeat its few thousand samples.
            independent = tried if self._joint is None else min(tried, self._joint_run.ess)
            log_mass += float(np.log(allowed / tried))
            variance += (tried / allowed - 1) / independent
        return log_mass, float(np.sqrt(variance))
