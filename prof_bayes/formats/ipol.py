"""Professor's ipol file, in the `binned 3` layout of versions 2.3 and later."""

import re
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from prof_bayes.errors import FilePath, InputError
from prof_bayes.formats.coefficients import Coefficients, SurrogateFile, coefficient_count
from prof_bayes.formats.text import parse_number, read_text
from prof_bayes.model.bins import Bins, split_label

_Numbered = Iterator[tuple[int, str]]
# Earlier versions order the monomials differently.
_FIRST_VERSION = [2, 3]
_COMMENT = re.compile(r"(^|\s)#.*")


def read_ipol(path: FilePath) -> SurrogateFile:
    """A header up to `---`, then for each bin `path#n xmin xmax`, a `val:` line and perhaps an `err:` line."""
    lines = enumerate(read_text(path).splitlines(), 1)
    header, places = _read_header(lines, path)
    dimension = _whole(header["Dimension"], path, places["Dimension"])
    coefficient_count(dimension, 0, path, places["Dimension"])
    names = tuple(header.get("ParamNames", "").split()) or tuple(f"A{i:03}" for i in range(dimension))
    low, high = (_numbers(header[key].split(), path, places[key]) for key in ("MinParamVals", "MaxParamVals"))
    if not len(set(names)) == len(names) == len(low) == len(high) == dimension:
        message = f"expected {dimension} different names, minima and maxima"
        raise InputError(message, path, places.get("ParamNames"))
    if not (np.isfinite(np.append(low, high)).all() and (low <= high).all()):
        raise InputError("MinParamVals must lie below MaxParamVals", path, places["MinParamVals"])

    rows, polynomials = _read_bins(lines, dimension, path)
    if (low == high).any():  # Professor writes the header to six decimals, and the bins' boxes to six digits
        first = polynomials[0]["val"]
        ends = np.cumsum([first.origin, first.scale], axis=0)
        low, high = np.where(low == high, ends, np.array([low, high]))
    bins, order = Bins.sort(rows)
    values = [polynomials[i]["val"] for i in order]
    errors = [polynomials[i].get("err") for i in order]
    return SurrogateFile(names, low, high, bins, values, errors, header)


def _read_header(lines: _Numbered, path: FilePath) -> tuple[dict[str, str], dict[str, int]]:
    """Each key's value, and its line number."""
    header = {}
    places = {}
    for number, raw in lines:
        text = _COMMENT.sub("", raw).strip()
        if text == "---":
            break
        key, colon, value = (part.strip() for part in text.partition(":"))
        if text and not colon:
            raise InputError(f"is not an ipol file: expected `Key: value`, found {text[:40]!r}", path, number)
        header[key] = value
        places[key] = number
    else:
        raise InputError("is not a whole ipol file: no --- ends its header", path)
    for key in ("DataFormat", "Dimension", "MinParamVals", "MaxParamVals"):
        if key not in header:
            raise InputError(f"the header has no {key}", path)
    version = [int(part) for part in re.findall(r"\d{1,9}", header.get("ProfVersion", "2.3"))[:2]]
    if version < _FIRST_VERSION or header["DataFormat"].split() != ["binned", "3"]:
        culprit = "ProfVersion" if version < _FIRST_VERSION else "DataFormat"
        message = f"{culprit} {header[culprit]} orders coefficients differently: rebuild with `prof2-bayes ipol`"
        raise InputError(message, path, places[culprit])
    return header, places


def _read_bins(
    lines: _Numbered, dimension: int, path: FilePath
) -> tuple[list[tuple[str, int, float, float]], list[dict[str, Coefficients]]]:
    """Each bin's (path, number, xmin, xmax), and its polynomials by `val` or `err`, in the file's order."""
    rows: list[tuple[str, int, float, float]] = []
    polynomials: list[dict[str, Coefficients]] = []
    places: dict[str, int] = {}
    for number, raw in lines:
        words = (_COMMENT.sub("", raw) if "#" in raw else raw).split()
        if not words:
            continue
        kind = words[0].removesuffix(":")
        if kind in ("val", "err") and polynomials and kind not in polynomials[-1]:
            polynomials[-1][kind] = _polynomial(words[1:], dimension, path, number, len(rows))
        elif words[0].startswith("/") and len(words) == 3:
            if places.setdefault(words[0], number) != number:
                raise InputError(f"{words[0]} is given twice", path, number)
            xmin, xmax = _numbers(words[1:], path, number)
            rows.append((*split_label(words[0], path, number), xmin, xmax))
            polynomials.append({})
        else:
            raise InputError(f"expected a bin, then one val: and one err:, found {raw[:40]!r}", path, number)
    if not rows:
        raise InputError("holds no bins; were there too few runs for its order?", path)
    for (label, number), found in zip(places.items(), polynomials, strict=True):
        if "val" not in found:
            raise InputError(f"{label} has no val: line; is the file truncated?", path, number)
    if len(rows) > 1 and "err" not in polynomials[-1] and all("err" in found for found in polynomials[:-1]):
        raise InputError("only the last bin has no err: line; is the file truncated?", path, number)
    return rows, polynomials


def _polynomial(words: list[str], dimension: int, path: FilePath, line: int, bins: int) -> Coefficients:
    """From the dimension, the order, the coefficients, and the minima and maxima that scale the parameters."""
    if len(words) < 2 or _whole(words[0], path, line) != dimension:
        raise InputError(f"expected the dimension, {dimension}, and an order", path, line)
    count = coefficient_count(dimension, _whole(words[1], path, line), path, line, bins)
    if len(words) != 2 + count + 2 * dimension:
        expected = f"expected {count} coefficients and {2 * dimension} limits"
        raise InputError(f"{expected}, found {len(words) - 2} numbers; is the file truncated?", path, line)
    try:
        origin, scale = _box(tuple(words[2 + count :]))
    except InputError as error:
        raise InputError(str(error), path, line) from None
    return Coefficients(origin, scale, _numbers(words[2 : 2 + count], path, line))


@lru_cache(maxsize=64)
def _box(words: tuple[str, ...]) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """The origin and scale in minima and maxima. Most lines repeat the same ones, hence the cache."""
    low, high = np.reshape([parse_number(word) for word in words], (2, -1))
    if not (np.isfinite([low, high]).all() and (low < high).all()):
        raise InputError("a parameter's minimum is not below its maximum")
    return tuple(low), tuple(high - low)


def _numbers(words: list[str], path: FilePath, line: int) -> np.ndarray:
    try:
        return np.array(words, dtype=float)
    except ValueError:
        return np.array([parse_number(word, path, line) for word in words])


def _whole(word: str, path: FilePath, line: int) -> int:
    if not (word.isdecimal() and len(word) < 10):
        raise InputError(f"expected a whole number, found {word[:40]!r}", path, line)
    return int(word)


def ipol_text(
    header: dict[str, str],
    names: tuple[str, ...],
    box: tuple[np.ndarray, np.ndarray],
    bins: Bins,
    polynomials: dict[str, tuple[int, np.ndarray]],
) -> str:
    """`polynomials` gives the order and the (bins, coefficients) table of `val`, and perhaps of `err`."""
    minima, maxima = (" ".join(map(repr, end.tolist())) for end in box)
    fields = {
        **header,
        "ProfVersion": "2.5.1",
        "DataFormat": "binned 3",
        "ParamNames": " ".join(names),
        "Dimension": str(len(names)),
        "MinParamVals": minima,
        "MaxParamVals": maxima,
        "DoParamScaling": "1",
    }
    lines = [f"{key}: {' '.join(value.split())}" for key, value in fields.items()] + ["---"]
    layouts = [
        (f"  {kind}: {len(names)} {order}{' %.9g' * table.shape[1]}  {minima} {maxima}", table)
        for kind, (order, table) in polynomials.items()
    ]
    for row, label in enumerate(bins.labels):
        lines.append(f"{label} {bins.xmin[row]:.7g} {bins.xmax[row]:.7g}")
        lines += [layout % tuple(table[row].tolist()) for layout, table in layouts]
    return "\n".join(lines) + "\n"
