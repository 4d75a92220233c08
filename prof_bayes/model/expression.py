"""Arithmetic that users type, in constraints, cards and ranges. It is interpreted, never executed."""

import ast
import re
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from prof_bayes.errors import InputError, unknown_name

MAX_LENGTH = 500

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide, ast.Pow: np.power,
    ast.FloorDiv: np.floor_divide, ast.Mod: np.mod, ast.USub: np.negative, ast.UAdd: np.positive,
}  # fmt: skip
# Spelt as in Python and as in SymPy, which reads Professor's templates.
_OF_ONE_VALUE: dict[str, Callable[..., Any]] = {
    "abs": np.abs, "Abs": np.abs, "sqrt": np.sqrt, "exp": np.exp, "log": np.log, "ln": np.log, "log10": np.log10,
    "sin": np.sin, "cos": np.cos, "tan": np.tan, "asin": np.arcsin, "acos": np.arccos, "atan": np.arctan,
    "sinh": np.sinh, "cosh": np.cosh, "tanh": np.tanh, "asinh": np.arcsinh, "acosh": np.arccosh, "atanh": np.arctanh,
    "floor": np.floor, "ceiling": np.ceil, "ceil": np.ceil, "round": np.rint, "int": np.trunc,
}  # fmt: skip
_OF_TWO_VALUES: dict[str, Callable[..., Any]] = {
    "min": np.minimum, "Min": np.minimum, "max": np.maximum, "Max": np.maximum, "pow": np.power,
    "log": lambda value, base: np.log(value) / np.log(base),
}  # fmt: skip
_CONSTANTS = {"pi": np.pi, "E": np.e}


def name_pattern(names: Collection[str]) -> str:
    """A regular expression for any of the names, where it is not part of a longer word or a number."""
    longest_first = "|".join(re.escape(name) for name in sorted(names, key=len, reverse=True))
    return rf"(?<![\w.])(?:{longest_first or '(?!)'})(?!\w)"


class Expression:
    """A formula in the named parameters. Calling it on points (..., parameters) gives its values (...).

    `used` are the names that it holds. A value outside a function's domain is NaN, without a warning.
    """

    def __init__(self, text: str, names: Sequence[str]):
        if len(text) > MAX_LENGTH:
            raise InputError(f"may have {MAX_LENGTH} characters at most")
        self.names = tuple(names)
        self.used = tuple(dict.fromkeys(re.findall(name_pattern(names), text)))
        # Names such as StringZ:aLund or PMAS(6,1) are not Python, so each gets a stand-in.
        self._columns = {f"_p{self.names.index(name)}": self.names.index(name) for name in self.used}
        source = re.sub(name_pattern(names), lambda match: f" _p{self.names.index(match[0])} ", text)
        try:
            self._tree = ast.parse(source.replace("^", "**").replace("−", "-").strip(), mode="eval").body
        except SyntaxError, ValueError:
            raise InputError(f"cannot be read; the parameters are {', '.join(names)}") from None
        self(np.ones(len(names)))  # meets whatever is not arithmetic now, and not at first use

    def __call__(self, points: np.ndarray) -> np.ndarray:
        points = np.asarray(points, dtype=float)
        with np.errstate(all="ignore"):
            return np.broadcast_to(self._value(self._tree, points), points.shape[:-1])

    def _value(self, node: ast.expr, points: np.ndarray) -> Any:
        match node:
            case ast.Constant(value=int() | float() as number):
                return np.float64(str(number + 0))  # through text, so that a huge integer becomes inf
            case ast.Name(id=name) if name in self._columns:
                return points[..., self._columns[name]]
            case ast.Name(id=name) if name in _CONSTANTS:
                return _CONSTANTS[name]
            case ast.Name(id=name):
                raise InputError(unknown_name("parameter", name, self.names))
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](self._value(left, points), self._value(right, points))
            case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](self._value(operand, points))
            case ast.Call(ast.Name(id=name), [argument], []) if name in _OF_ONE_VALUE:
                return _OF_ONE_VALUE[name](self._value(argument, points))
            case ast.Call(ast.Name(id=name), [first, second], []) if name in _OF_TWO_VALUES:
                return _OF_TWO_VALUES[name](self._value(first, points), self._value(second, points))
        raise InputError("may hold only parameters, numbers, + - * / ** and functions such as sqrt, exp, log and max")
