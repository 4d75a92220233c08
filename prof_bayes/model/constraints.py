"""Inequalities between parameters, such as `m_g > m_s / 2` or `0 < a <= b`."""

import re
from collections.abc import Sequence

import numpy as np

from prof_bayes.errors import InputError
from prof_bayes.model.expression import MAX_LENGTH, Expression

_RELATION = re.compile(r"([<>]=?)")


class Constraint:
    """A chain of inequalities in the named parameters. Calling it on points (..., parameters) says which obey it."""

    def __init__(self, expression: str, names: Sequence[str]):
        self.expression = expression
        self.names = tuple(names)
        if len(expression) > MAX_LENGTH:
            raise InputError(f"a constraint may have {MAX_LENGTH} characters at most")
        chain = expression.strip()
        while _is_in_brackets(chain):
            chain = chain[1:-1].strip()
        pieces = _RELATION.split(chain)
        self._relations = pieces[1::2]
        try:
            if not self._relations:
                raise InputError("must be an inequality, with <, <=, > or >=")
            self._sides = [Expression(side, names) for side in pieces[::2]]
        except InputError as error:
            raise InputError(f"constraint {expression!r}: {error}") from None

    def __call__(self, points: np.ndarray) -> np.ndarray:
        margins = self.margins(points)
        strict = [relation in ("<", ">") for relation in self._relations]
        return np.where(strict, margins > 0, margins >= 0).all(axis=-1)

    def margins(self, points: np.ndarray) -> np.ndarray:
        """(..., inequalities): by how much each holds, for minimisers. Negative where it is broken."""
        sides = np.stack([side(points) for side in self._sides], axis=-1)
        signs = [1 if relation.startswith(">") else -1 for relation in self._relations]
        with np.errstate(all="ignore"):
            return signs * (sides[..., :-1] - sides[..., 1:])


def _is_in_brackets(text: str) -> bool:
    """True of `(a < b)`, and not of `(a) < (b)`."""
    depths = np.cumsum([(character == "(") - (character == ")") for character in text])
    return text.endswith(")") and bool((depths[:-1] > 0).all())
