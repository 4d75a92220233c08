"""Polynomials and ratios of polynomials, for many bins and many points at once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import combinations_with_replacement
from math import comb, factorial
from typing import Self

import numpy as np

from prof_bayes.formats.coefficients import MAX_ORDER, Coefficients


@cache
def exponents(dimension: int, order: int) -> np.ndarray:
    """(monomials, dimension), in Professor's order: 1, a, b, a², ab, b², ..."""
    terms = [t for d in range(order + 1) for t in combinations_with_replacement(range(dimension), d)]
    return np.array([np.bincount(np.array(term, dtype=int), minlength=dimension) for term in terms])


@cache
def order_of(dimension: int, count: int) -> int:
    return next(order for order in range(MAX_ORDER + 1) if comb(dimension + order, order) == count)


@cache
def _recipe(dimension: int, order: int) -> list[tuple[slice, np.ndarray, np.ndarray]]:
    """For each degree: its rows, and for each row the lower monomial and the variable that make it."""
    powers = exponents(dimension, order)
    row = {tuple(power): index for index, power in enumerate(powers.tolist())}
    steps = []
    for degree in range(1, order + 1):
        rows = slice(comb(dimension + degree - 1, degree - 1), comb(dimension + degree, degree))
        variable = (powers[rows] > 0).argmax(axis=1)
        lower = powers[rows] - np.eye(dimension, dtype=int)[variable]
        steps.append((rows, np.array([row[tuple(power)] for power in lower.tolist()]), variable))
    return steps


def monomials(u: np.ndarray, order: int) -> np.ndarray:
    """(..., dimension) -> (..., monomials)."""
    dimension = u.shape[-1]
    columns = np.ascontiguousarray(u.reshape(-1, dimension).T)
    table = np.empty((comb(dimension + order, order), columns.shape[1]))
    table[0] = 1
    for rows, lower, variable in _recipe(dimension, order):
        np.multiply(table.take(lower, 0), columns.take(variable, 0), out=table[rows])
    return table.T.reshape(*u.shape[:-1], len(table))


def substitution(tables: Sequence[np.ndarray], order: int) -> np.ndarray:
    """The change of basis in several variables, from each variable's (order + 1, order + 1) table."""
    powers = exponents(len(tables), order)
    matrix = np.ones((len(powers), len(powers)))
    for table, power in zip(tables, powers.T, strict=True):
        matrix *= table[np.ix_(power, power)]
    return matrix


@cache
def legendre_basis(dimension: int, order: int) -> np.ndarray:
    """Rows of monomial coefficients, of polynomials that are orthonormal over the unit box."""
    degrees = range(order + 1)
    table = [[(-1) ** (n + k) * comb(n, k) * comb(n + k, k) * (2 * n + 1) ** 0.5 for k in degrees] for n in degrees]
    return substitution([np.array(table)] * dimension, order)


@cache
def legendre_expansion(dimension: int, order: int) -> np.ndarray:
    """The inverse of `legendre_basis`: each monomial's coefficients in that basis."""
    table = np.zeros((order + 1, order + 1))
    for k, n in zip(*np.tril_indices(order + 1), strict=True):
        table[k, n] = (2 * n + 1) ** 0.5 * factorial(k) ** 2 / factorial(k - n) / factorial(k + n + 1)
    return substitution([table] * dimension, order)


@dataclass(frozen=True, eq=False)
class Response:
    """Each bin's polynomial in u = (p - origin) / scale, divided by a second one if it is rational."""

    origin: np.ndarray
    scale: np.ndarray
    numerator: np.ndarray
    denominator: np.ndarray | None = None

    @classmethod
    def stack(cls, entries: Sequence[Coefficients | None], like: Coefficients) -> Self:
        """One table from bins whose orders and boxes may differ, in the variables of `like`. None is zero."""
        present = [entry for entry in entries if entry is not None]
        numerator = np.zeros((len(entries), max((len(e.numerator) for e in present), default=1)))
        widths = [len(e.denominator) for e in present if e.denominator is not None]
        denominator = np.tile(np.eye(1, max(widths)), (len(entries), 1)) if widths else None
        by_box = defaultdict(list)
        for row, entry in enumerate(entries):
            if entry is not None:
                by_box[entry.origin, entry.scale].append(row)
                numerator[row, : len(entry.numerator)] = entry.numerator
                if denominator is not None and entry.denominator is not None:
                    denominator[row, : len(entry.denominator)] = entry.denominator
        stacked = cls(np.array(like.origin), np.array(like.scale), numerator, denominator)
        for (origin, scale), rows in by_box.items():
            if (origin, scale) != (like.origin, like.scale):
                own = replace(stacked.select(np.array(rows)), origin=np.array(origin), scale=np.array(scale))
                moved = own.rebased(stacked.origin, stacked.scale)
                numerator[rows] = moved.numerator
                if denominator is not None:
                    denominator[rows] = moved.denominator
        return stacked

    @cached_property
    def order(self) -> int:
        widest = max(table.shape[1] for table in (self.numerator, self.denominator) if table is not None)
        return order_of(len(self.origin), widest)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """(..., parameters) -> (..., bins)."""
        terms = monomials((points - self.origin) / self.scale, self.order)
        if self.denominator is None:
            return terms @ self.numerator.T
        top, bottom = (terms[..., : t.shape[1]] @ t.T for t in (self.numerator, self.denominator))
        with np.errstate(divide="ignore", invalid="ignore"):
            return top / bottom

    def select(self, rows: np.ndarray | slice) -> Self:
        denominator = None if self.denominator is None else self.denominator[rows]
        return replace(self, numerator=self.numerator[rows], denominator=denominator)

    def finite(self) -> np.ndarray:
        """Which bins have numbers for all their coefficients."""
        tables = [table for table in (self.numerator, self.denominator) if table is not None]
        return np.logical_and.reduce([np.isfinite(table).all(axis=1) for table in tables])

    def rebased(self, origin: np.ndarray, scale: np.ndarray) -> Self:
        """The same functions, in other variables."""

        def moved(table: np.ndarray) -> np.ndarray:
            order = order_of(len(origin), table.shape[1])
            degrees = range(order + 1)
            binomials = [
                np.array([[comb(n, k) * a**k * b ** max(n - k, 0) for k in degrees] for n in degrees])
                for a, b in zip(scale / self.scale, (origin - self.origin) / self.scale, strict=True)
            ]
            return table @ substitution(binomials, order)

        if np.array_equal(origin, self.origin) and np.array_equal(scale, self.scale):
            return self
        denominator = None if self.denominator is None else moved(self.denominator)
        return type(self)(origin, scale, moved(self.numerator), denominator)
