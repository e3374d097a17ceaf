"""The conditions that an exported program puts on its sizes, and whether they hold. Nothing is executed."""

import ast
import operator
import re
from collections.abc import Callable, Mapping

from graphdb.ingest.readers.fx.program import Guard
from graphdb.ingest.readers.scanning import split_commas
from graphdb.ingest.sizes.expressions import evaluate

LONGEST_CONDITION = 10_000
# Export traces as if no size were 0 or 1, and so states 2 as a lower bound, but it accepts both when it runs.
_ASSUMED_MINIMUM = 2

# `s0: VR[2, int_oo]`, and before PyTorch 2.4 `s0: ValueRanges(lower=2, upper=oo, ...)` or `RangeConstraint`.
_RANGE = re.compile(r"([^:]++): \w++[\[(](?:\w++=)?([^,]++), (?:\w++=)?([^],)]++)")
_BOUND = re.compile(r"-?[0-9]{1,19}")

# By the name of the operator's class in `ast`, which for two of them is sympy's function too.
_COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    "Eq": operator.eq,
    "NotEq": operator.ne,
    "Ne": operator.ne,
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
}


def printed_ranges(text: str) -> list[Guard]:
    """The guards of an ExportedProgram's `Range constraints`."""
    guards = []
    for match in filter(None, map(_RANGE.match, split_commas(text.strip("{}")))):
        lowest, highest = (int(bound) if _BOUND.fullmatch(bound) else None for bound in match.groups()[1:])
        guards += range_guards(match[1], lowest, highest)
    return guards


def range_guards(size: str, lowest: int | None, highest: int | None) -> list[Guard]:
    conditions = []
    if lowest is not None and lowest > _ASSUMED_MINIMUM:
        conditions.append(f"{size} >= {lowest}")
    if highest is not None:
        conditions.append(f"{size} <= {highest}")
    return [Guard(condition, f"the range constraint {condition}") for condition in conditions]


def holds(condition: str, values: Mapping[str, int]) -> bool | None:
    """None if a symbol has no value, or the condition is not understood."""
    if len(condition) > LONGEST_CONDITION:
        return None
    try:
        return _holds(ast.parse(condition.strip(), mode="eval").body, values)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _holds(node: ast.expr, values: Mapping[str, int]) -> bool | None:
    match node:
        case ast.Compare(left=left, ops=ops, comparators=others):
            pairs = zip(ops, [left, *others], others, strict=False)
            return _all([_compare(type(op).__name__, a, b, values) for op, a, b in pairs])
        case ast.Call(func=ast.Name(id="Eq" | "Ne" as name), args=[left, right]):
            return _compare(name, left, right, values)
        case ast.BoolOp(op=ast.And(), values=parts) | ast.Call(func=ast.Name(id="And"), args=parts):
            return _all([_holds(part, values) for part in parts])
        case ast.BoolOp(op=ast.Or(), values=parts) | ast.Call(func=ast.Name(id="Or"), args=parts):
            return _not(_all([_not(_holds(part, values)) for part in parts]))
        case ast.BinOp(left=left, op=ast.BitAnd() | ast.BitOr() as op, right=right):
            connective = ast.And() if isinstance(op, ast.BitAnd) else ast.Or()
            return _holds(ast.BoolOp(connective, [left, right]), values)
        case ast.UnaryOp(op=ast.Not() | ast.Invert(), operand=part):
            return _not(_holds(part, values))
    return None


def _compare(name: str, left: ast.expr, right: ast.expr, values: Mapping[str, int]) -> bool | None:
    first, second = evaluate(ast.unparse(left), values), evaluate(ast.unparse(right), values)
    if first is None or second is None or name not in _COMPARISONS:
        return None
    return _COMPARISONS[name](first, second)


def _all(truths: list[bool | None]) -> bool | None:
    if False in truths:
        return False
    return None if None in truths else True


def _not(truth: bool | None) -> bool | None:
    return None if truth is None else not truth
