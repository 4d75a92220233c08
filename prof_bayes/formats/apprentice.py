"""Apprentice's files: approximations (`approx.json`) and reference data (`data.json`)."""

from functools import cache
from math import comb
from typing import Any

import numpy as np

from prof_bayes.errors import FilePath, InputError
from prof_bayes.formats.coefficients import Coefficients, SurrogateFile, coefficient_count
from prof_bayes.formats.text import read_json
from prof_bayes.model.bins import Bins, split_label
from prof_bayes.model.histogram import Histogram

_MALFORMED = (KeyError, TypeError, ValueError, IndexError, AttributeError, ZeroDivisionError, OverflowError)


def _read_object(path: FilePath) -> dict[str, Any]:
    content = read_json(path)
    if not (isinstance(content, dict) and any(not key.startswith("__") for key in content)):
        raise InputError("expected a JSON object with an entry for each bin", path)
    return content


def read_data_json(path: FilePath) -> dict[str, Histogram]:
    """The file gives no edges, and may skip bins: both are NaN."""
    found: dict[str, dict[int, tuple[float, float]]] = {}
    for label, entry in _read_object(path).items():
        histogram, number = split_label(label, path)
        try:
            value, error = np.array(entry, dtype=float).reshape(2)
        except _MALFORMED:
            raise InputError(f"{label}: expected [value, error], found {str(entry)[:60]}", path) from None
        found.setdefault(histogram.removeprefix("/REF"), {})[number] = (value, abs(error))
    histograms = {}
    for name, entries in found.items():
        table = np.full((max(entries) + 1, 3), np.nan)
        table[list(entries), :2] = list(entries.values())
        values, errors, edges = table.T
        histograms[name] = Histogram(edges, edges, values, errors, errors)
    return histograms


def read_approximations(path: FilePath, errors_path: FilePath | None = None) -> SurrogateFile:
    """`errors_path` holds the MC errors, in the same layout (`app-build --errs`)."""
    content = _read_object(path)
    labels = [key for key in content if not key.startswith("__")]
    names, low, high = _parameters(content[labels[0]], labels[0], path)
    rows = []
    for index, label in enumerate(labels):
        try:
            xmin, xmax = (_edge(content, label, index, key) for key in ("xmin", "xmax"))
        except _MALFORMED:
            raise InputError(f"{label}: its edges are not numbers", path) from None
        rows.append((*split_label(label, path), xmin, xmax))
    bins, order = Bins.sort(rows)
    labels = [labels[index] for index in order]
    values = [_coefficients(content[label], label, names, path) for label in labels]
    errors: list[Coefficients | None] = [None] * len(labels)
    if errors_path is not None:
        found = _read_object(errors_path)
        if not found.keys() & set(labels):
            raise InputError(f"shares no bin with {path}", errors_path)
        # A bin that lacks its error is unusable, not exact: NaN has it left out and listed.
        lacking = Coefficients(values[0].origin, values[0].scale, np.array([np.nan]))
        errors = [_coefficients(found[k], k, names, errors_path) if k in found else lacking for k in labels]
    header = {"NumInputs": str(content[labels[0]].get("trainingsize", ""))}
    return SurrogateFile(names, low, high, bins, values, errors, header)


def _edge(content: dict[str, Any], label: str, index: int, key: str) -> float:
    edge = content[label].get(key)
    if edge is None and f"__{key}" in content:
        edge = content[f"__{key}"][index]
    return np.nan if edge is None else float(edge)


def _parameters(entry: Any, label: str, path: FilePath) -> tuple[tuple[str, ...], np.ndarray, np.ndarray]:
    """The names, minima and maxima in one entry's scaler."""
    try:
        scaler = entry["scaler"]
        low, high = np.array([scaler["Xmin"], scaler["Xmax"]], dtype=float).reshape(2, -1)
        names = tuple(map(str, scaler.get("pnames") or (f"PARAM{i}" for i in range(len(low)))))
        if not (len(set(names)) == len(names) == len(low) and (low < high).all()):
            raise ValueError
    except _MALFORMED:
        raise InputError(f"{label}: expected an approximation with a sound scaler", path) from None
    return names, low, high


def _coefficients(entry: Any, label: str, names: tuple[str, ...], path: FilePath) -> Coefficients:
    """One entry. Apprentice's u = scaleTerm (p - Xmin) + a is (p - origin) / scale here."""

    def table(key: str, order_key: str) -> np.ndarray:
        order = int(entry[order_key])
        count = coefficient_count(len(names), order, path)
        return np.array(entry[key], dtype=float).reshape(count)[_professor_order(len(names), order)]

    try:
        scaler = entry["scaler"]
        if scaler.get("pnames") and tuple(scaler["pnames"]) != names:
            raise InputError(f"{label}: its parameters are not {', '.join(names)}, in that order", path)
        scale = tuple(1 / float(term) for term in scaler["scaleTerm"])
        ends = zip(scaler["Xmin"], scaler["a"], scale, names, strict=True)
        origin = tuple(float(low) - float(start) * step for low, start, step, _ in ends)
        denominator = table("qcoeff", "n") if entry.get("qcoeff") is not None else None
        return Coefficients(origin, scale, table("pcoeff", "m"), denominator)
    except _MALFORMED as error:
        raise InputError(f"{label}: is not an Apprentice approximation ({error!r})", path) from None


@cache
def _professor_order(dimension: int, order: int) -> np.ndarray:
    """Within each degree, Apprentice's monomials run the other way."""
    stops = [0] + [comb(dimension + degree, degree) for degree in range(order + 1)]
    return np.concatenate([np.arange(a, b)[::-1] for a, b in zip(stops, stops[1:], strict=False)])
