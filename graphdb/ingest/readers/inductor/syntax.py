"""Parsing the wrapper's statements, and reading the numbers, sizes and names in them."""

import ast
import re
import warnings
from math import isfinite
from typing import Any

from graphdb.errors import DumpError
from graphdb.ingest.readers.inductor.wrapper import Line
from graphdb.ir import DTYPE_BITS, LARGEST_BIGINT

Sizes = tuple[int | str, ...]  # a dynamic size is its expression

_LONGEST_STATEMENT = 1_000_000
_HUGE_NUMBER = re.compile(r"(?<!\w)[0-9]\w{400}")
_TORCH_DTYPES = {"float8_e8m0fnu": "float8_e8m0", "float4_e2m1fn_x2": "float4_e2m1_x2"}


def parse(line: Line) -> list[ast.stmt] | None:
    """None if the line is no Python."""
    if len(line.code) > _LONGEST_STATEMENT:
        raise DumpError(f"a statement is longer than {_LONGEST_STATEMENT:,} characters", line.number)
    if _HUGE_NUMBER.search(line.code):
        raise DumpError("a number has more than 400 digits", line.number)
    try:
        with warnings.catch_warnings(action="ignore"):  # of escapes in strings
            return ast.parse(line.code).body
    except (RecursionError, MemoryError):
        raise too_deep(line) from None
    except (SyntaxError, ValueError) as error:
        if "too many nested" in str(error):
            raise too_deep(line) from None
        return None


def too_deep(line: Line) -> DumpError:
    return DumpError("a statement is nested too deeply", line.number)


def dotted(node: ast.expr) -> str:
    """`torch.ops.aten.mm.default`, or "" for what is no such name."""
    match node:
        case ast.Name(id=name):
            return name
        case ast.Attribute(value=value, attr=name) if owner := dotted(value):
            return f"{owner}.{name}"
    return ""


def literal(node: ast.expr) -> Any:
    """As a JSON value. What is computed stays text."""
    match node:
        case ast.Constant(value=None | bool() | str() as value):
            return value
        case ast.Constant(value=int() as number) if number <= LARGEST_BIGINT:
            return number
        case ast.Constant(value=float() as real) if isfinite(real):
            return real
        case ast.UnaryOp(op=ast.USub(), operand=operand) if isinstance(size := literal(operand), int | float):
            return -size
        case ast.Tuple(elts=items) | ast.List(elts=items):
            return [literal(item) for item in items]
    return ast.unparse(node)


def sizes(node: ast.expr) -> Sizes | None:
    if not isinstance(node, ast.Tuple | ast.List):
        return None
    items = zip(map(literal, node.elts), node.elts, strict=True)
    return tuple(size if type(size) is int and size >= 0 else ast.unparse(item) for size, item in items)


def dtype_in(call: ast.Call) -> str | None:
    for argument in (*call.args, *(keyword.value for keyword in call.keywords)):
        module, _, name = dotted(argument).partition(".")
        if module == "torch" and (dtype := _TORCH_DTYPES.get(name, name)) in DTYPE_BITS:
            return dtype
    return None


def device_in(call: ast.Call) -> str | None:
    device = next((literal(keyword.value) for keyword in call.keywords if keyword.arg == "device"), None)
    return device if isinstance(device, str) else None
