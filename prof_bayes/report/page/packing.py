"""Arrays of numbers as text in a page, which scripts/data.js reads."""

import base64

import numpy as np


def packed(numbers: np.ndarray, dtype: str = "<f8") -> str:
    """Base64 of the numbers in row order, as little-endian doubles unless told otherwise."""
    return base64.b64encode(np.asarray(numbers, dtype=dtype).tobytes()).decode()


def on_rows(numbers: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """numbers[rows], and NaN where a row is -1."""
    return np.where(rows >= 0, numbers[rows], np.nan)
