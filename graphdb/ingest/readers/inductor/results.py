"""The types of what library kernels return.

The code never states their dtypes, and older releases leave out some shapes. A generated kernel that reads
such a result tells its dtype. Otherwise it is known only for the ops below.
"""

import re
from typing import NamedTuple

from graphdb.ir import TensorType, Value


class _Result(NamedTuple):
    dtype: str | None = None  # None for that of the first operand
    shape_of: int | None = None  # the operand whose shape it has


_SAME, _INDICES = _Result(), _Result("int64")
_GRADIENTS = [_Result(shape_of=1), _Result(shape_of=2)]
# By the name of an op without its namespace and overload, its results in order. The first match counts.
_RESULTS = {
    r"\w*_attention\w*_backward": [*_GRADIENTS, _Result(shape_of=3), _SAME],
    r"convolution_backward": [*_GRADIENTS, _SAME],
    r"sort|topk|kthvalue|mode|cummax|cummin|max_pool[23]d_with_indices|adaptive_max_pool[23]d": [
        _SAME,
        _INDICES,
    ],
    r"\w*_attention\w*|_?convolution\w*|_linear_pointwise|_mkl_linear|b?mm|addmm|baddbmm|\w*pool[23]d\w*"
    r"|_?upsample_\w+|grid_sampler_[23]d\w*|embedding_dense_backward|all_\w+|reduce_scatter_\w+": [_SAME],
}
_ATTENTION = re.compile(r"_scaled_dot_product_\w*attention(?:_for_cpu)?")
_LONGEST_NAME = 100


def implied_type(value: Value) -> TensorType:
    """The operands must have their types by now."""
    node = value.producer
    name = [*(node.op or "").split("."), ""][1][:_LONGEST_NAME]
    operands = {use.port: use.value.type for use in node.inputs}
    if (first := operands.get(0)) is None:
        return TensorType()
    if _ATTENTION.fullmatch(name):
        return _attention_result(value.port, first, operands.get(2, TensorType()))
    results = next((results for ops, results in _RESULTS.items() if re.fullmatch(ops, name)), [])
    if value.port >= len(results):
        return TensorType()
    dtype, shape_of = results[value.port]
    like = TensorType() if shape_of is None else operands.get(shape_of, TensorType())
    return TensorType(dtype or first.dtype, like.shape, device=first.device)


def _attention_result(port: int, query: TensorType, value: TensorType) -> TensorType:
    if port == 0 and query.shape and value.shape:
        return TensorType(query.dtype, (*query.shape[:-1], value.shape[-1]), device=query.device)
    if port == 1 and query.dtype:  # the logsumexp, which some kernels pad
        return TensorType("float64" if query.dtype == "float64" else "float32", device=query.device)
    return TensorType()


def random_state_bytes(value: Value) -> int | None:
    """An attention also returns its seed and offset: 64-bit integers, signed or not by the release."""
    is_state = value.port > 1 and value.type.shape in ((), (2,))
    if is_state and _ATTENTION.search((value.producer.op or "")[:_LONGEST_NAME]):
        return 8 * (value.type.elements or 1)
    return None
