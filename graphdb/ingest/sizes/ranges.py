"""How many elements a range or a slice has."""

import math
from typing import Any

from numpy import float32

from graphdb.ingest.sizes import formulas
from graphdb.ingest.sizes.formulas import Size
from graphdb.ingest.sizes.known import CannotRun
from graphdb.ir import LARGEST_BIGINT

# Exporters write "to the end" as a number at least this large.
_FAR = 2**31 - 1


def range_length(start: Any, limit: Any, step: Any) -> Size:
    if step == 0:
        raise CannotRun("the step is 0")
    if all(isinstance(number, float) for number in (start, limit, step)):
        # Runtimes subtract in single or in double precision. Where that matters, the length is not known.
        lengths = {math.ceil(span / step) for span in (limit - start, float(float32(limit - start)))}
        return max(lengths.pop(), 0) if len(lengths) == 1 else None
    if all(isinstance(number, int) for number in (start, limit, step)):
        return max(-int((start - limit) // step), 0)
    if any(isinstance(number, float) for number in (start, limit, step)):
        return None
    return formulas.larger(formulas.divide(formulas.subtract(limit, start), step), 0)


def sliced(size: int, start: int, end: int, step: int) -> range:
    """The indices that ONNX's Slice takes. Unlike Python, it starts a reversed slice at 0 at the earliest."""
    if step == 0:
        raise CannotRun("the step is 0")
    if step < 0:
        start = max(start, -size)
        if end in (_FAR, LARGEST_BIGINT):  # ONNX Runtime reads these as "to the end" in either direction
            end = -size - 1
    return range(size)[start:end:step]


def slice_length(size: Size, start: Size, end: Size, step: Size) -> Size:
    if isinstance(size, int) and isinstance(start, int) and isinstance(end, int) and isinstance(step, int):
        return len(sliced(size, start, end, step))
    if step == -1 and start == -1 and isinstance(end, int) and end <= -_FAR:
        return size
    if not formulas.at_least(step, 1):
        return None
    return range_length(_position(size, start), _position(size, end), step)


def _position(size: Size, index: Size) -> Size:
    """An index counted from the front, and moved into the axis if it lies outside."""
    if isinstance(index, int) and index >= _FAR and not isinstance(size, int):
        return size
    if isinstance(index, int) and index < 0:
        return formulas.larger(formulas.add(size, index), 0)
    return formulas.capped(index, size) if formulas.at_least(index, 0) else None
