"""A surrogate in the form that scripts/surrogate.js evaluates: polynomials about the tune, in 16-bit numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import comb
from typing import TypedDict

import numpy as np

from prof_bayes.model.bins import Bins
from prof_bayes.model.result import Result
from prof_bayes.model.surrogate import Surrogate
from prof_bayes.report.page.packing import on_rows, packed
from prof_bayes.surrogate.bayesian.surrogate import BayesianSurrogate
from prof_bayes.surrogate.polynomial import Response, monomials
from prof_bayes.surrogate.polynomial_surrogate import PolynomialSurrogate

# About 27 MB of the page. Observables beyond it, those that fit best, get no sliders.
MOST_COEFFICIENTS = 10_000_000
_LARGEST_STEP = np.iinfo(np.int16).max
_MOST_STAND_IN_TERMS = 300
_POINTS_PER_TERM = 4


class PackedPolynomials(TypedDict):
    """A bin's value is `constant` + `step` × Σ `steps` × monomial, over the monomials after the first."""

    constant: str
    step: str
    steps: str


class Box(TypedDict):
    """The variables are u = (p − `origin`) / `scale`."""

    low: list[float]
    high: list[float]
    origin: list[float]
    scale: list[float]
    order: int


class Norm(TypedDict):
    """These rows of an observable are scaled so that Σ share × value = `total`."""

    rows: list[int]
    shares: list[float]
    total: float


class ObservableModel(TypedDict):
    """`polynomials` has for each box the numerator, and the denominator if there is one."""

    polynomials: list[list[PackedPolynomials]]
    norms: list[Norm]


@dataclass(frozen=True, eq=False)
class SliderModel:
    """`logarithmic` (page's bins,) marks where a polynomial gives the logarithm. `exact` is False for a stand-in."""

    boxes: list[Box]
    logarithmic: np.ndarray
    observables: dict[str, ObservableModel]
    exact: bool


def _stand_in(surrogate: Surrogate, tune: np.ndarray) -> Response:
    """For a kind that is no polynomial: the least-squares one through its value at the tune, at most a cubic."""
    dimension = len(tune)
    order = max(n for n in (1, 2, 3) if n == 1 or comb(dimension + n, n) <= _MOST_STAND_IN_TERMS)
    span = surrogate.high - surrogate.low
    count = _POINTS_PER_TERM * comb(dimension + order, order)
    points = surrogate.low + span * np.random.default_rng(0).random((count, dimension))
    scale = np.where(span > 0, span, 1.0)
    centre = surrogate.values(tune)
    terms = monomials((points - tune) / scale, order)[:, 1:]
    table = np.linalg.pinv(terms) @ (surrogate.values(points) - centre)
    return Response(tune, scale, np.column_stack([centre, table.T]))


def _pack(table: np.ndarray, rows: np.ndarray) -> PackedPolynomials:
    """Rows of coefficients (bins, monomials). A row of -1 becomes NaN."""
    others = np.nan_to_num(table[rows, 1:], posinf=0, neginf=0)
    step = np.abs(others).max(axis=1, initial=0) / _LARGEST_STEP
    steps = np.rint(others / np.where(step > 0, step, 1)[:, None])
    return {"constant": packed(on_rows(table[:, 0], rows)), "step": packed(step), "steps": packed(steps, "<i2")}


def _norms(result: Result, bins: Bins) -> dict[str, list[Norm]]:
    data = result.problem.data
    places = bins.rows_of(data.bins)
    found: dict[str, list[Norm]] = {}
    for rows, shares in data.norm_groups:
        path = str(data.bins.paths[rows[0]])
        own = places[rows] - bins.histograms[path].start
        total = float(data.value[rows] @ shares)
        found.setdefault(path, []).append({"rows": own.tolist(), "shares": shares.tolist(), "total": total})
    return found


def slider_model(result: Result, bins: Bins, wanted: Sequence[str]) -> SliderModel:
    """On the page's `bins`, for as many of the `wanted` observables as fit, in their order.

    Each polynomial is expanded about the tune, so the rounding to 16 bits vanishes there.
    """
    surrogate, tune = result.problem.surrogate, result.problem.space.vector(result.point)
    logarithmic = np.zeros(len(surrogate.bins))
    exact = True
    if isinstance(surrogate, BayesianSurrogate):
        parts = [(surrogate.low, surrogate.high, surrogate.model.response)]
        logarithmic = surrogate.model.logarithmic
    elif isinstance(surrogate, PolynomialSurrogate):
        parts = [(patch.low, patch.high, patch.value) for patch in surrogate.patches]
    else:
        parts = [(surrogate.low, surrogate.high, _stand_in(surrogate, tune))]
        exact = False

    boxes: list[Box] = []
    tables = []
    for low, high, response in parts:
        moved = response.rebased(np.clip(tune, low, high), np.where(high > low, high - low, 1.0))
        tables.append([table for table in (moved.numerator, moved.denominator) if table is not None])
        origin, scale = moved.origin.tolist(), moved.scale.tolist()
        boxes.append(Box(low=low.tolist(), high=high.tolist(), origin=origin, scale=scale, order=moved.order))

    rows = surrogate.bins.rows_of(bins)
    rows[~surrogate.finite()[rows]] = -1
    room = MOST_COEFFICIENTS // sum(table.shape[1] for own in tables for table in own)
    norms: Mapping[str, list[Norm]] = _norms(result, bins)
    observables: dict[str, ObservableModel] = {}
    for path in wanted:
        own_rows = rows[bins.histograms[path]]
        if (own_rows >= 0).any() and len(own_rows) <= room:
            room -= len(own_rows)
            polynomials = [[_pack(table, own_rows) for table in own] for own in tables]
            observables[path] = {"polynomials": polynomials, "norms": norms.get(path, [])}
    return SliderModel(boxes, logarithmic[rows], observables, exact)
