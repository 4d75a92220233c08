"""Predictions as YODA scatters. They are plain text, so writing them needs no YODA."""

import numpy as np

from prof_bayes.model.bins import EDGE_ROUNDING, Bins

_COORDINATES = "xyzw"
_BAND = "ErrorBand: 1\nErrorBars: 0\n"


def _scatter(path: str, edges: np.ndarray, heights: np.ndarray, annotations: str = "") -> str:
    """`edges` is (points, axes, 2), and `heights` (points, 3) has each value with its errors down and up."""
    lower = edges[..., 0]
    upper = edges[..., 1]
    # An open bin has its point at its finite edge.
    centre = np.where(np.isinf(upper), lower, np.where(np.isinf(lower), upper, lower / 2 + upper / 2))
    positions = np.stack([centre, centre - lower, upper - centre], axis=-1).reshape(len(edges), -1)
    numbers = np.column_stack([positions, heights])
    points = ("\t".join(["%.9e"] * numbers.shape[1]) + "\n") * len(numbers) % tuple(numbers.ravel().tolist())
    dimension = edges.shape[1] + 1
    titles = "\t".join(f"{letter}val\t{letter}err-\t{letter}err+" for letter in _COORDINATES[:dimension])
    kind = f"YODA_SCATTER{dimension}D_V2"
    return (
        f"BEGIN {kind} {path}\n{annotations}Path: {path}\nType: Scatter{dimension}D\n---\n"
        f"# {titles}\n{points}END {kind}\n\n"
    )


def _own_axes(bins: Bins, rows: slice) -> np.ndarray:
    """One histogram's edges (bins, axes, 2). If some of its cells are unknown, its bins stay in a row."""
    edges = bins.edges[rows]
    axes = int((~np.isnan(edges[..., 0])).all(axis=0).sum())
    return edges[:, :axes] if axes > 1 else np.column_stack([bins.xmin[rows], bins.xmax[rows]])[:, None]


def scatters_text(bins: Bins, value: np.ndarray, down: np.ndarray, up: np.ndarray) -> str:
    """One scatter per histogram, with one point per bin: a Scatter2D, or a Scatter3D for two axes."""
    heights = np.column_stack([value, down, up])
    return "".join(_scatter(path, _own_axes(bins, rows), heights[rows]) for path, rows in bins.histograms.items())


def band_text(bins: Bins, value: np.ndarray, low: np.ndarray, high: np.ndarray) -> str:
    """Scatters that rivet-mkhtml shades from `low` to `high`, all (bins,)."""
    heights = np.column_stack([value, value - low, high - value])
    blocks = []
    for path, rows in bins.histograms.items():
        edges = _own_axes(bins, rows)
        if edges.shape[1] == 1:
            blocks.append(_scatter(path, *_as_drawn(edges[:, 0], bins.numbers[rows], heights[rows]), _BAND))
        else:
            blocks.append(_scatter(path, edges, heights[rows]))
    return "".join(blocks)


def _as_drawn(edges: np.ndarray, numbers: np.ndarray, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The edges (points, 1, 2) and heights (points, 3) of one axis, as rivet-mkhtml draws its reference.

    It draws a discrete axis with bins of width 1, and a masked or missing bin as a point of NaN. So do we:
    otherwise it would match our points to the reference's by equality of floats, and lose most of them.
    """
    discrete = edges[:, 0] == edges[:, 1]
    table = np.column_stack([edges + np.outer(discrete, [-0.5, 0.5]), heights])
    points = [table[0]]
    for row in range(1, len(table)):
        start = table[row - 1, 1]
        stop = table[row, 0]
        masked = not discrete[row] and stop - start > EDGE_ROUNDING * max(abs(start), abs(stop))
        missing = max(numbers[row] - numbers[row - 1] - 1, int(masked))
        between = np.linspace(start, stop, missing + 1)
        points += [np.array([a, b, np.nan, 0, 0]) for a, b in zip(between, between[1:], strict=False)]
        points.append(table[row])
    drawn = np.array(points)
    return drawn[:, None, :2], drawn[:, 2:]
