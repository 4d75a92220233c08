"""Symmetric matrices whose parameters differ in scale by many orders, and may be singular."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from prof_bayes.errors import ProfBayesError

_ROUNDING = 1e-13


def _spectrum(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Eigenvalues and vectors with the diagonal scaled to 1, so that one wide range hides no other; and that scale."""
    scale = np.sqrt(np.abs(np.diagonal(matrix, axis1=-2, axis2=-1)))
    scale = np.where(scale > _ROUNDING * scale.max(axis=-1, keepdims=True), scale, np.inf)[..., None]
    sizes, axes = np.linalg.eigh(matrix / scale / scale.swapaxes(-1, -2))
    return np.where(sizes > _ROUNDING, sizes, 0)[..., None, :], axes, scale


def positive_root(matrix: np.ndarray) -> np.ndarray:
    """R with R Rᵀ = the positive part of the matrix."""
    sizes, axes, scale = _spectrum(matrix)
    return np.nan_to_num(scale, posinf=0) * axes * np.sqrt(sizes)


def inverse_root(matrix: np.ndarray) -> np.ndarray:
    """R with R Rᵀ = a pseudo-inverse. A direction that the matrix does not see at all is a column of zeros."""
    sizes, axes, scale = _spectrum(matrix)
    return axes / scale / np.sqrt(np.where(sizes > 0, sizes, np.inf))


def pseudo_inverse(matrix: np.ndarray) -> np.ndarray:
    root = inverse_root(matrix)
    return root @ root.swapaxes(-1, -2)


@contextmanager
def within_precision() -> Iterator[None]:
    """Names the cause where linear algebra gives up."""
    try:
        yield
    except np.linalg.LinAlgError as error:
        raise ProfBayesError(
            f"the fit is beyond floating-point precision ({error}): look for a bin with a tiny error or a huge "
            "value, an extreme weight, or limits far outside the sampled box"
        ) from None
