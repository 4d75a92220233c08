"""Predictions as YODA scatters. They are plain text, so writing them needs no YODA."""

import numpy as np

from prof_bayes.formats.bins import Bins


def scatters_text(bins: Bins, value: np.ndarray, down: np.ndarray, up: np.ndarray, band: bool = False) -> str:
    """One Scatter2D per histogram. With `band`, rivet-mkhtml shades the errors."""
    half = (bins.xmax - bins.xmin) / 2
    table = np.column_stack([bins.xmin + half, half, half, value, down, up])
    style = "ErrorBand: 1\nErrorBars: 0\n" if band else ""
    row = "\t".join(["%.9e"] * 6) + "\n"
    blocks = []
    for path, rows in bins.histograms.items():
        points = row * (rows.stop - rows.start) % tuple(table[rows].ravel().tolist())
        blocks.append(
            f"BEGIN YODA_SCATTER2D_V2 {path}\n{style}Path: {path}\nType: Scatter2D\n---\n"
            f"# xval\txerr-\txerr+\tyval\tyerr-\tyerr+\n{points}END YODA_SCATTER2D_V2\n\n"
        )
    return "".join(blocks)
