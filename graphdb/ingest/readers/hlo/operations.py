"""The settings of HLO's ops and of the library routines that it calls, in our words."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from math import prod
from typing import Any

from graphdb.ingest.readers.hlo.attributes import fields_of, integer
from graphdb.ingest.readers.hlo.syntax import Instruction
from graphdb.ingest.readers.xla.collectives import group_attributes, parse_groups
from graphdb.ingest.readers.xla.dtypes import MAX_RANK
from graphdb.ingest.readers.xla.windows import (
    Axis,
    Factors,
    conv_settings,
    inner_size,
    operand_shape,
    pool_settings,
    product,
    result_shape,
)
from graphdb.ir import Layout, Node
from graphdb.ir.layout import sizes_by_axis

_WINDOW_FIELDS = {
    "size": ("size",),
    "stride": ("stride",),
    "pad": ("before", "after"),
    "lhs_dilate": ("spacing",),
    "rhs_dilate": ("dilation",),
}
_IOTA_GROUPS = re.compile(r"\[\d++,\s*+(\d{1,9})\]<=")
_MESH_AXIS = re.compile(r"'([^']*+)'(?:=(\d{1,9})|:\(\d++\)(\d{1,9}))?")
_LIBRARIES = ("__cudnn$", "__cublas$")
_FUSED_ACTIVATIONS = {
    "relu6": "Clip",
    "leakyrelu": "LeakyRelu",
    "relu": "Relu",
    "gelu": "Gelu",
    "silu": "Silu",
}
_FUSED_ACTIVATIONS |= {"elu": "Elu", "sigmoid": "Sigmoid", "tanh": "Tanh"}


def describe(node: Node, instruction: Instruction, partitions: int | None) -> None:
    """Fill what the vocabulary cannot take from `node.raw` as it stands."""
    if describer := _DESCRIBERS.get(instruction.opcode):
        describer(node, instruction)
    elif instruction.opcode.endswith(("-done", "-update")):
        node.kind = "Wait"
    elif "replica_groups" in instruction.attributes or "source_target_pairs" in instruction.attributes:
        _collective(node, instruction, partitions)


def _raw(node: Node, *path: str) -> Any:
    value: Any = node.raw
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _config(node: Node, section: str, *path: str) -> Any:
    """A field of `backend_config`, which older releases do not divide into sections."""
    found = _raw(node, "backend_config", section, *path)
    return _raw(node, "backend_config", *path) if found is None else found


def _integers(value: Any) -> list[int | None] | None:
    """The JSON of a protobuf has large integers as strings."""
    return [integer(str(item)) for item in value[:MAX_RANK]] if isinstance(value, list) else None


@lru_cache(maxsize=256)
def _window(printed: str) -> Sequence[Axis] | None:
    axes: dict[int, dict[str, int]] = {}
    for key, text in fields_of(printed).items():
        for number, item in enumerate(text.split("x")[:MAX_RANK]):
            for name, part in zip(_WINDOW_FIELDS.get(key, ()), item.split("_"), strict=False):
                if (amount := integer(part)) is None:
                    return None
                axes.setdefault(number, {})[name] = amount
    return tuple(Axis(**axis) for axis in axes.values())


def _convolution(node: Node, instruction: Instruction) -> None:
    window = _window(instruction.attributes.get("window", ""))
    layout = instruction.attributes.get("dim_labels", "?")
    if window is None:
        node.settings = {"macs": None}
        return
    shapes = Factors(operand_shape(node, 0), operand_shape(node, 1), result_shape(node))
    node.settings = conv_settings(layout, window, _raw(node, "feature_group_count") or 1, shapes)


def _reduce_window(node: Node, instruction: Instruction) -> None:
    window = _window(instruction.attributes.get("window", ""))
    node.settings = pool_settings(_raw(node, "reducer"), window or [], operand_shape(node, 0))


def _dot(node: Node, instruction: Instruction) -> None:
    contracted = _raw(node, "lhs_contracting_dims") or []
    # Where the contracted axis is the ragged one, each group has only a share of it.
    is_shared = "lhs_ragged_dims" in instruction.attributes and _raw(node, "lhs_ragged_dims") == contracted
    node.settings = {"inner_size": None if is_shared else inner_size(operand_shape(node, 0), contracted)}


def _while(node: Node, instruction: Instruction) -> None:
    count = integer(str(_raw(node, "backend_config", "known_trip_count", "n")))
    if count is not None:
        node.attrs = {"trip_count": count}


def _collective(node: Node, instruction: Instruction, partitions: int | None) -> None:
    attributes = instruction.attributes
    if pairs := attributes.get("source_target_pairs"):
        node.attrs = group_attributes(parse_groups(pairs))
        return
    text = attributes["replica_groups"]
    if "device_ids" in attributes:  # a part of a mesh, though a comma sets it apart
        text += f", device_ids={attributes['device_ids']}"
    if text.startswith("{"):
        node.attrs = group_attributes(parse_groups(text))
    else:
        iota = _IOTA_GROUPS.match(text)
        node.attrs = {"replica_groups": text, "group_size": int(iota[1]) if iota else _mesh_group_size(text)}
    # With a channel but without global ids, these groups list replicas, and all their partitions take part.
    counts_replicas = instruction.opcode.startswith(("all-reduce", "all-gather", "reduce-scatter"))
    if counts_replicas and "channel_id" in attributes and not _raw(node, "use_global_device_ids"):
        node.attrs["group_size"] = product([node.attrs.get("group_size"), partitions])
    node.attrs = {key: value for key, value in node.attrs.items() if value is not None}


def _mesh_group_size(text: str) -> int | None:
    """In `mesh['a'=2,'b'=4] {'b'}` each group has the devices along the axes in braces."""
    mesh, _, used = text.rpartition("{")
    sizes = {name: size for name, size, _ in _MESH_AXIS.findall(mesh)}
    along = [integer(part or sizes.get(name)) for name, _, part in _MESH_AXIS.findall(used)]
    return product(along[:MAX_RANK]) if sizes else None


def _custom_call(node: Node, instruction: Instruction) -> None:
    node.target = target = str(_raw(node, "custom_call_target") or "")
    if target in ("MoveToHost", "MoveToDevice"):
        node.attrs = {"cause": "memory space"}
    if not target.startswith(_LIBRARIES):
        return
    if target.startswith("__cudnn$convBackward"):
        _conv_gradient(node, instruction, of_weight=target.endswith("Filter"))
    elif target.startswith("__cudnn$conv"):
        _convolution(node, instruction)
        _fuse_activation(node, _config(node, "cudnn_conv_backend_config", "activation_mode"))
    elif target.startswith("__cudnn$fmha"):
        _attention(node, is_gradient="Backward" in target)
    elif numbers := _config(node, "gemm_backend_config", "dot_dimension_numbers"):
        contracted = (
            _integers(numbers.get("lhs_contracting_dimensions", [])) if type(numbers) is dict else None
        )
        node.settings = {"inner_size": inner_size(operand_shape(node, 0), contracted)}
        _fuse_activation(node, _config(node, "gemm_backend_config", "epilogue"))
    *results, last = node.outputs[: instruction.shape.leaves] or node.outputs
    if results and last.type.dtype in ("uint8", "int8") and len(last.type.shape or ()) == 1:
        last.role = "workspace"


def _fuse_activation(node: Node, word: Any) -> None:
    """cuBLAS writes `BIAS_GELU_AUX`, and cuDNN `kRelu`."""
    parts = str(word).removeprefix("k").lower().split("_")
    if kind := next((_FUSED_ACTIVATIONS[part] for part in parts if part in _FUSED_ACTIVATIONS), None):
        node.settings = (node.settings or {}) | {"activation": kind}


def _conv_gradient(node: Node, instruction: Instruction, of_weight: bool) -> None:
    """The window and the labels are those of the forward conv, and so is the cost."""
    _convolution(node, instruction)
    weight, gradient = (
        (result_shape(node), operand_shape(node, 1))
        if of_weight
        else (operand_shape(node, 1), operand_shape(node, 0))
    )
    layout = Layout.parse(instruction.attributes.get("dim_labels", ""))
    sizes = sizes_by_axis(layout.weight, weight, 0) if layout else {}
    for_each = [size for letter, size in sizes.items() if letter != "o"] or [None]
    node.settings = (node.settings or {}) | {"macs": product([product(gradient), *for_each])}


def _attention(node: Node, is_gradient: bool) -> None:
    """Each score takes one row of the query, and adds to one row of the result."""
    section = "cudnn_fmha_backend_config"
    scores = product(_integers(_config(node, section, "intermediate_tensor_shape", "dimensions")))
    contracted = _integers(_config(node, section, "bmm1_dot_dimension_numbers", "lhs_contracting_dimensions"))
    rows = [inner_size(operand_shape(node, 0), contracted), inner_size(result_shape(node), [3])]
    is_known = scores is not None and None not in rows and not is_gradient
    node.settings = {"macs": prod([scores or 0, sum(size or 0 for size in rows)]) if is_known else None}


_DESCRIBERS: dict[str, Callable[[Node, Instruction], None]] = {
    "convolution": _convolution,
    "reduce-window": _reduce_window,
    "dot": _dot,
    "ragged-dot": _dot,
    "scaled-dot": _dot,
    "while": _while,
    "custom-call": _custom_call,
}
