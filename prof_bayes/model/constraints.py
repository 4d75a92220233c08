"""Inequalities between parameters, such as `m_g > m_s / 2`. They are interpreted, never executed."""

import ast
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from prof_bayes.errors import InputError, unknown_name

MAX_LENGTH = 500

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide, ast.Pow: np.power,
    ast.USub: np.negative, ast.UAdd: np.positive,
}  # fmt: skip
_COMPARISONS = {ast.Lt: -1, ast.LtE: -1, ast.Gt: 1, ast.GtE: 1}
_FUNCTIONS = {"abs": np.abs, "sqrt": np.sqrt, "exp": np.exp, "log": np.log}


class Constraint:
    """An inequality on the named parameters. Calling it on points (..., parameters) says which obey it."""

    def __init__(self, expression: str, names: Sequence[str]):
        self.expression, self.names = expression, tuple(names)
        if len(expression) > MAX_LENGTH:
            raise InputError(f"a constraint may have {MAX_LENGTH} characters at most")
        # Names such as StringZ:aLund or PMAS(6,1) are not Python, so each gets a stand-in.
        longest_first = "|".join(re.escape(name) for name in sorted(names, key=len, reverse=True))
        source = re.sub(rf"(?<![\w.])(?:{longest_first})(?!\w)", lambda m: f" _p{self.names.index(m[0])} ", expression)
        try:
            tree = ast.parse(source.replace("^", "**").strip(), mode="eval").body
        except (SyntaxError, ValueError):
            raise self._error(f"cannot be read; the parameters are {', '.join(names)}") from None
        if not isinstance(tree, ast.Compare) or any(type(op) not in _COMPARISONS for op in tree.ops):
            raise self._error("must be an inequality, with <, <=, > or >=")
        self._tree = tree
        self(np.ones(len(names)))

    def __call__(self, points: np.ndarray) -> np.ndarray:
        margins = self.margins(points)
        strict = [isinstance(op, ast.Lt | ast.Gt) for op in self._tree.ops]
        return np.where(strict, margins > 0, margins >= 0).all(axis=-1)

    def margins(self, points: np.ndarray) -> np.ndarray:
        """(..., inequalities): by how much each holds, for minimisers."""
        points = np.asarray(points, dtype=float)
        margins = np.empty((*points.shape[:-1], len(self._tree.ops)))
        with np.errstate(all="ignore"):
            sides = [self._value(side, points) for side in (self._tree.left, *self._tree.comparators)]
            for index, op in enumerate(self._tree.ops):
                margins[..., index] = _COMPARISONS[type(op)] * (sides[index] - sides[index + 1])
        return margins

    def _value(self, node: ast.expr, points: np.ndarray) -> Any:
        match node:
            case ast.Constant(value=int() | float() as number):
                return np.float64(str(number + 0))
            case ast.Name(id=name):
                stand_ins = [f"_p{index}" for index in range(len(self.names))]
                if name not in stand_ins:
                    raise self._error(unknown_name("parameter", name, self.names))
                return points[..., stand_ins.index(name)]
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](self._value(left, points), self._value(right, points))
            case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](self._value(operand, points))
            case ast.Call(ast.Name(id=name), [argument], []) if name in _FUNCTIONS:
                return _FUNCTIONS[name](self._value(argument, points))
        raise self._error(f"may hold only parameters, numbers, + - * / ** and {', '.join(_FUNCTIONS)}")

    def _error(self, message: str) -> InputError:
        return InputError(f"constraint {self.expression!r}: {message}")
