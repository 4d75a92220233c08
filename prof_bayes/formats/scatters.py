"""Predictions as YODA scatters. They are plain text, so writing them needs no YODA."""

import numpy as np

from prof_bayes.model.bins import Bins


def _scatter(path: str, table: np.ndarray, annotations: str = "") -> str:
    """`table` has the columns xmin, xmax, value, and the errors down and up."""
    half = (table[:, 1] - table[:, 0]) / 2
    numbers = np.column_stack([table[:, 0] + half, half, half, table[:, 2:]])
    points = ("\t".join(["%.9e"] * 6) + "\n") * len(table) % tuple(numbers.ravel().tolist())
    return (
        f"BEGIN YODA_SCATTER2D_V2 {path}\n{annotations}Path: {path}\nType: Scatter2D\n---\n"
        f"# xval\txerr-\txerr+\tyval\tyerr-\tyerr+\n{points}END YODA_SCATTER2D_V2\n\n"
    )


def scatters_text(bins: Bins, value: np.ndarray, down: np.ndarray, up: np.ndarray) -> str:
    """One Scatter2D per histogram, with one point per bin."""
    table = np.column_stack([bins.xmin, bins.xmax, value, down, up])
    return "".join(_scatter(path, table[rows]) for path, rows in bins.histograms.items())


def band_text(bins: Bins, value: np.ndarray, low: np.ndarray, high: np.ndarray) -> str:
    """Scatters that rivet-mkhtml shades from `low` to `high`.

    It draws a discrete axis with bins of width 1, and a masked or missing bin as a point of NaN. So do we:
    otherwise it would match our points to the reference's by equality of floats, and lose most of them.
    """
    pad = np.where(bins.xmin == bins.xmax, 0.5, 0)
    table = np.column_stack([bins.xmin - pad, bins.xmax + pad, value, value - low, high - value])
    blocks = []
    for path, rows in bins.histograms.items():
        points = [table[rows.start]]
        for row in range(rows.start + 1, rows.stop):
            start, stop = table[row - 1, 1], table[row, 0]
            masked = not pad[row] and stop - start > 1e-5 * max(abs(start), abs(stop))
            edges = np.linspace(start, stop, max(bins.numbers[row] - bins.numbers[row - 1], 1 + masked))
            points += [np.array([a, b, np.nan, 0, 0]) for a, b in zip(edges, edges[1:], strict=False)]
            points.append(table[row])
        blocks.append(_scatter(path, np.array(points), "ErrorBand: 1\nErrorBars: 0\n"))
    return "".join(blocks)
