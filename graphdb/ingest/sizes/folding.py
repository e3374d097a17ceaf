"""The values of small tensors, through which a graph computes its shapes. An element may be unknown."""

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from graphdb.ingest.sizes import formulas
from graphdb.ingest.sizes.formulas import Formula
from graphdb.ingest.sizes.known import MOST_FOLDED, Call, Known, Untold
from graphdb.ingest.sizes.ranges import sliced
from graphdb.ingest.sizes.rules.indexing import slices
from graphdb.ingest.sizes.rules.layout import fill_of, permutation, selected_sizes

# Gives the elements of the result, whose shape it is told, as an array or a flat sequence.
_Fold = Callable[[Call, tuple[Any, ...]], Any]

_INTEGER_RANGES = {
    **{f"int{bits}": range(-(2 ** (bits - 1)), 2 ** (bits - 1)) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": range(2**bits) for bits in (8, 16, 32, 64)},
}
_FLOATS: dict[str | None, Any] = {"float16": np.float16, "float32": np.float32, "float64": np.float64}
FOLDED_DTYPES = {"bool", *_INTEGER_RANGES, *_FLOATS}


def with_values(call: Call, results: list[Known]) -> list[Known]:
    """The results with their values. A result's size is known first, so no large one is ever computed."""
    result = results[0]
    has_values = call.op in ("Shape", "Size") or any(o and o.values is not None for o in call.operands)
    if not has_values or call.op not in FOLDS or result.dtype not in FOLDED_DTYPES:
        return results
    if any(known.elements is None or known.elements > MOST_FOLDED for known in results):
        return results
    try:
        with np.errstate(all="ignore"):
            folded = FOLDS[call.op](call, result.shape or ())
            arrays = folded if call.op == "Split" else [folded]
            return [_holding(known, array) for known, array in zip(results, arrays, strict=True)]
    except Untold:
        return results


def _holding(known: Known, elements: Any) -> Known:
    flat = elements.flat if isinstance(elements, np.ndarray) else elements
    values = tuple([_converted(element, known.dtype) for element in flat])
    if len(values) != known.elements or (values and values.count(None) == len(values)):
        return known
    return known._replace(values=values)


def _converted(element: Any, dtype: str | None) -> Any:
    """None for an integer that would wrap around."""
    if element is None or isinstance(element, Formula):
        return element if dtype in ("int32", "int64") else None
    if dtype == "bool":
        return bool(element)
    if dtype in _FLOATS:
        return float(_FLOATS[dtype](element))
    if isinstance(element, float) and not math.isfinite(element):
        return None
    return int(element) if int(element) in _INTEGER_RANGES[dtype or ""] else None


def _flat(known: Known) -> tuple[Any, ...]:
    if known.values is not None:
        return known.values
    if known.elements is None or known.elements > MOST_FOLDED:
        raise Untold
    return (None,) * known.elements


def _array(call: Call, port: int = 0) -> Any:
    known = call.operand(port)
    return np.array(_flat(known), dtype=object).reshape(known.shape)


def _on_elements(
    on_numbers: Callable[..., Any], on_formulas: Callable[..., Any] | None = None
) -> Callable[..., Any]:
    def apply(*elements: Any) -> Any:
        if all(isinstance(element, int | float) for element in elements):
            try:
                return on_numbers(*elements)
            except (ArithmeticError, ValueError):
                return None
        if on_formulas is None or any(isinstance(element, float) for element in elements):
            return None
        return on_formulas(*elements)

    return apply


def _elementwise(function: Callable[..., Any]) -> _Fold:
    def fold(call: Call, shape: tuple[Any, ...]) -> Any:
        operands = [call.operand(port) for port in range(len(call.operands))]
        if all(operand.shape == shape for operand in operands):
            return map(function, *map(_flat, operands))
        return map(
            function, *(np.broadcast_to(_array(call, port), shape).flat for port in range(len(operands)))
        )

    return fold


def _each(on_numbers: Callable[..., Any], on_formulas: Callable[..., Any] | None = None) -> _Fold:
    return _elementwise(_on_elements(on_numbers, on_formulas))


def _over_operands(function: Callable[..., Any]) -> _Fold:
    return _elementwise(lambda *elements: reduce(function, elements))


def _over_all(function: Callable[..., Any]) -> _Fold:
    """A reduction. Only one to a single element is folded."""
    return lambda call, shape: [reduce(function, _flat(call.operand(0)))] if call.operand(0).elements else []


def _quotient(dividend: Any, divisor: Any) -> Any:
    if isinstance(dividend, float):
        return dividend / divisor
    rounded = abs(dividend) // abs(divisor)  # towards zero
    return rounded if (dividend < 0) == (divisor < 0) else -rounded


def _remainder(call: Call, shape: tuple[Any, ...]) -> Any:
    if call.integer("fmod", 0):
        return _each(lambda a, b: math.fmod(a, b) if isinstance(a, float) else a - b * _quotient(a, b))(
            call, shape
        )
    return _each(operator.mod)(call, shape)


def _is_less(left: Any, right: Any) -> bool | None:
    if formulas.at_least(right, formulas.add(left, 1)):
        return True
    return False if formulas.at_least(left, right) else None


def _is_equal(left: Any, right: Any) -> bool | None:
    if left is not None and left == right:
        return True
    return False if _is_less(left, right) or _is_less(right, left) else None


def _where(condition: Any, if_true: Any, if_false: Any) -> Any:
    if condition is None:
        return if_true if if_true == if_false else None
    return if_true if condition else if_false


def _clip(call: Call, shape: tuple[Any, ...]) -> Any:
    values = _flat(call.operand(0))
    for name, port, limit in (("min", 1, _LARGER), ("max", 2, _SMALLER)):
        if name in call.attributes or call.has(port):
            bound = call.attributes.get(name, call.operand(port).scalar)
            values = tuple(limit(value, bound) for value in values)
    return values


def _gather(call: Call, shape: tuple[Any, ...]) -> Any:
    return np.take(_array(call), call.integers(None, 1), axis=call.integer("axis", 0))


def _slice(call: Call, shape: tuple[Any, ...]) -> Any:
    array = _array(call)
    for axis, (start, end, step) in slices(call).items():
        if not (isinstance(start, int) and isinstance(end, int) and isinstance(step, int)):
            raise Untold
        array = array.take(list(sliced(array.shape[axis], start, end, step)), axis)
    return array


def _concat(call: Call, shape: tuple[Any, ...]) -> Any:
    if len(shape) == 1:
        return [element for port in range(len(call.operands)) for element in _flat(call.operand(port))]
    return np.concatenate([_array(call, port) for port in range(len(call.operands))], call.integer("axis", 1))


def _split(call: Call, shape: tuple[Any, ...]) -> Any:
    axis = call.integer("axis", 0)
    parts = call.integers("split", 1) or (shape[axis],) * call.results
    return np.split(_array(call), np.cumsum(parts[:-1], dtype=int), axis)


def _range(call: Call, shape: tuple[Any, ...]) -> Any:
    start, step = call.operand(0).scalar, call.operand(2).scalar
    return [_ADD(start, _MULTIPLY(index, step)) for index in range(shape[0])]


def _scatter(call: Call, shape: tuple[Any, ...]) -> Any:
    """Only into a list, as when an exporter writes `shape[1] = size`."""
    if len(shape) != 1 or call.attributes.get("reduction", "none") != "none":
        raise Untold
    values = list(_flat(call.operand(0)))
    for index, update in zip(call.integers(None, 1), _flat(call.operand(2)), strict=True):
        values[index] = update
    return values


_ADD, _MULTIPLY = _on_elements(operator.add, formulas.add), _on_elements(operator.mul, formulas.multiply)
_LARGER, _SMALLER = _on_elements(max, formulas.larger), _on_elements(min, formulas.smaller)

_TABLE: dict[str, _Fold] = {
    "Shape": lambda call, shape: selected_sizes(call),
    "Size": lambda call, shape: [formulas.product(call.shape())],
    "ConstantOfShape": lambda call, shape: [fill_of(call).scalar] * math.prod(shape),
    "Range": _range,
    "Cast CastLike Reshape Flatten Squeeze Unsqueeze": lambda call, shape: _flat(call.operand(0)),
    "Transpose": lambda call, shape: _array(call).transpose(permutation(call)),
    "Expand": lambda call, shape: np.broadcast_to(_array(call), shape),
    "Tile": lambda call, shape: np.tile(_array(call), call.integers(None, 1)) if all(shape) else [],
    "Gather": _gather,
    "Slice": _slice,
    "Concat": _concat,
    "Split": _split,
    "ScatterND ScatterElements": _scatter,
    "Add Sum": _over_operands(_ADD),
    "Mul": _over_operands(_MULTIPLY),
    "Max": _over_operands(_LARGER),
    "Min": _over_operands(_SMALLER),
    "Sub": _each(operator.sub, formulas.subtract),
    "Div": _each(_quotient, formulas.divide),
    "Mod": _remainder,
    "Pow": _each(math.pow),
    "Neg": _each(operator.neg, lambda size: formulas.multiply(size, -1)),
    "Abs": _each(abs, lambda size: size if formulas.at_least(size, 0) else None),
    "Sign": _each(lambda number: (number > 0) - (number < 0)),
    "Relu": _elementwise(lambda element: _LARGER(element, 0)),
    "Reciprocal": _each(lambda number: 1 / number),
    "Sqrt": _each(math.sqrt),
    "Floor": _each(math.floor),
    "Ceil": _each(math.ceil),
    "Round": _each(round),
    "Clip": _clip,
    "Equal": _each(operator.eq, _is_equal),
    "Less": _each(operator.lt, _is_less),
    "Greater": _each(operator.gt, lambda left, right: _is_less(right, left)),
    "LessOrEqual": _each(operator.le, lambda left, right: _is_less(left, formulas.add(right, 1))),
    "GreaterOrEqual": _each(operator.ge, lambda left, right: _is_less(right, formulas.add(left, 1))),
    "Not": _each(operator.not_),
    "And": _each(operator.and_, lambda *truths: False if False in truths else None),
    "Or": _each(operator.or_, lambda *truths: True if True in truths else None),
    "Xor": _each(operator.xor),
    "Where": _elementwise(_where),
    "ReduceSum": _over_all(_ADD),
    "ReduceProd": _over_all(_MULTIPLY),
    "ReduceMax": _over_all(_LARGER),
    "ReduceMin": _over_all(_SMALLER),
}
FOLDS = {op: fold for ops, fold in _TABLE.items() for op in ops.split()}
