"""Sizes as exporters print them: `batch`, `2*s0`, `TruncToInt(0.7*ToFloat(height))`. Nothing is executed."""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import lru_cache
from typing import Any

from graphdb.ingest.sizes import formulas
from graphdb.ingest.sizes.formulas import Formula, Size

_LONGEST_TEXT = 10_000
_MOST_BITS = 256  # of any number on the way

# `batch-size` is one name: a printed difference has spaces around its minus.
_NAME = re.compile(r"[^\W\d][\w.]*+(?:-[^\W\d][\w.]*+)*+")
_TOKENS = re.compile(r"(?:[A-Za-z_]\w*+|\d++(?:\.\d*+)?+(?:e[-+]?\d++)?+(?!\w)|[-+*/%(), ])++", re.ASCII)


def _power(base: Any, exponent: Any) -> Any:
    if abs(exponent) > _MOST_BITS:
        raise OverflowError
    return base**exponent


def _exact_quotient(dividend: Any, divisor: Any) -> Any:
    return Fraction(dividend) / divisor if isinstance(dividend, int) else dividend / divisor


# By the name of the operator's class in `ast`, or of the function as sympy and PyTorch print it.
_OPERATIONS: dict[str, Callable[..., Any]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mult": operator.mul,
    "Div": _exact_quotient,
    "USub": operator.neg,
    "UAdd Identity": operator.pos,
    "FloorDiv CleanDiv": operator.floordiv,
    "CeilDiv": lambda dividend, divisor: -(-dividend // divisor),
    "IntTrueDiv FloatTrueDiv": operator.truediv,
    "Mod PythonMod": operator.mod,
    "ModularIndexing": lambda index, divisor, modulus: index // divisor % modulus,
    "Pow PowByNatural FloatPow": _power,
    "Min min": min,
    "Max max": max,
    "Abs abs": abs,
    "floor FloorToInt": math.floor,
    "ceil ceiling CeilToInt": math.ceil,
    "trunc int TruncToInt": math.trunc,
    "round RoundToInt": round,
    "float ToFloat": float,
    "sqrt OpaqueUnaryFn_sqrt": math.sqrt,
    "log2 OpaqueUnaryFn_log2": math.log2,
}
_ON_NUMBERS = {name: function for names, function in _OPERATIONS.items() for name in names.split()}
_ON_FORMULAS: dict[str, Callable[..., Size]] = {
    "Add": formulas.add,
    "Sub": formulas.subtract,
    "Mult": formulas.multiply,
    "Div": formulas.divide,
    "FloorDiv": formulas.divide,
    "USub": lambda size: formulas.multiply(size, -1),
}


def evaluate(text: str, values: Mapping[str, int]) -> int | None:
    """The integer that `text` comes to. None if a symbol has no value, or the text is not understood."""
    size = substitute(text, values)
    return size if isinstance(size, int) else None


def substitute(text: str, values: Mapping[str, int]) -> Size:
    """As `evaluate`, but a polynomial in the symbols that have no value is returned as such."""
    if text in values:
        return values[text]
    if (tree := _parse(text)) is None:
        return formulas.symbol(text)
    try:
        result = _value(tree, values)
        if result is None or isinstance(result, Formula):
            return result
        return int(result) if result == int(result) else None
    except (ArithmeticError, ValueError, TypeError, RecursionError):
        return None


@lru_cache(maxsize=4096)
def symbols_in(text: str) -> tuple[str, ...]:
    """A text that is no expression, such as `batch size`, is a symbol as a whole."""
    if (tree := _parse(text)) is None:
        return (text,)
    functions = {node.func for node in ast.walk(tree) if isinstance(node, ast.Call)}
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name) and node not in functions]
    return tuple(dict.fromkeys(node.id for node in sorted(names, key=lambda node: node.col_offset)))


@lru_cache(maxsize=4096)
def _parse(text: str) -> ast.expr | None:
    if len(text) > _LONGEST_TEXT or _NAME.fullmatch(text) or not _TOKENS.fullmatch(text):
        return None
    try:
        return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _value(node: ast.expr, values: Mapping[str, int]) -> Any:
    match node:
        case ast.Constant(value=int() | float() as number):
            return _bounded(number)
        case ast.Name(id=name):
            return values[name] if name in values else formulas.symbol(name)
        case ast.BinOp(left=left, op=op, right=right):
            return _apply(type(op).__name__, [_value(left, values), _value(right, values)])
        case ast.UnaryOp(op=op, operand=operand):
            return _apply(type(op).__name__, [_value(operand, values)])
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
            return _apply(name, [_value(argument, values) for argument in arguments])
    return None


def _apply(name: str, arguments: list[Any]) -> Any:
    if name not in _ON_NUMBERS or None in arguments:
        return None
    if not any(isinstance(argument, Formula) for argument in arguments):
        return _bounded(_ON_NUMBERS[name](*arguments))
    if name in _ON_FORMULAS and all(isinstance(argument, int | Formula) for argument in arguments):
        return _ON_FORMULAS[name](*arguments)
    return None


def _bounded(number: Any) -> Any:
    if isinstance(number, int | Fraction) and max(map(abs, number.as_integer_ratio())) >> _MOST_BITS:
        raise OverflowError
    return number
