"""A model without its weights. Every model is read in this form, so reading it again gives the same rows."""

import re
from collections import defaultdict
from collections.abc import Iterator
from math import prod

from onnx import AttributeProto, GraphProto, ModelProto, NodeProto, TensorProto, helper

from graphdb.ingest.readers.base import Source
from graphdb.ingest.readers.onnx.metadata import trim_metadata
from graphdb.ingest.readers.onnx.protos import (
    INDEX_TYPES,
    MOST_SETTING_ITEMS,
    all_nodes,
    stored_type,
    subgraphs,
    text,
)
from graphdb.ingest.sizes.folding import FOLDS
from graphdb.ingest.sizes.known import MOST_AXES, MOST_FOLDED

_LONGEST_INDEX_LIST = 4096  # such as the sizes of a Split
LONGEST_TEXT = 65_536  # a longer one is a compiled model, as in ONNX Runtime's EPContext
NUMBER_FIELDS = ("raw_data", "float_data", "int32_data", "int64_data", "double_data", "uint64_data")
_DATA_FIELDS = (*NUMBER_FIELDS, "string_data", "external_data")
# For ops whose results are sized by the values of operands: the port of the first such operand.
_FIRST_SIZING_PORT = {
    **dict.fromkeys(("Range", "ConstantOfShape", "If"), 0),
    **dict.fromkeys(("Reshape", "Expand", "Tile", "Slice", "Split", "SplitToSequence", "Pad"), 1),
    **dict.fromkeys(("Resize", "Upsample", "CropAndResize", "CenterCropPad", "TopK", "OneHot"), 1),
    **dict.fromkeys(("BeamSearch", "WhisperBeamSearch", "GreedySearch", "Sampling"), 1),
    **dict.fromkeys(
        ("Squeeze", "Unsqueeze", "Gather", "ReduceSum", "ReduceMean", "ReduceMax", "ReduceL2"), 1
    ),
    **dict.fromkeys(("ReduceMin", "ReduceProd", "SequenceAt", "STFT", "DFT", "Col2Im", "AffineGrid"), 1),
    "GroupQueryAttention": 6,
}
_PASS_VALUES_ON = {*FOLDS, "Identity"} - {"Shape", "Size"}


def drop_weights(model: ModelProto, source: Source) -> None:
    """Keep only scalars, lists of indices, and the few other numbers from which a size can follow."""
    nodes = _nodes(model)
    sizing = _sizing_names(model, nodes)
    for graph in _graphs(model, nodes):
        for tensor in graph.initializer:
            _trim_tensor(tensor, tensor.name in sizing, source)
        for sparse in graph.sparse_initializer:
            _drop(sparse.values, sparse.indices)
    for node in nodes:
        is_sizing = node.op_type == "ConstantOfShape" or not sizing.isdisjoint(node.output)
        for attribute in node.attribute:
            if node.op_type == "Constant" and attribute.floats:
                floats = helper.make_tensor("", TensorProto.FLOAT, [len(attribute.floats)], attribute.floats)
                attribute.CopyFrom(helper.make_attribute("value", floats))
            _trim_attribute(attribute, is_sizing, source)
    for function in model.functions:
        for attribute in function.attribute_proto:
            _trim_attribute(attribute, False, source)


def serialize_lean(model: ModelProto) -> bytes:
    """Without the notes that no row shows, which are most of a model that has no weights."""
    nodes = _nodes(model)
    for node in nodes:
        node.ClearField("doc_string")
        trim_metadata(node)
    for graph in _graphs(model, nodes):
        for part in (graph, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
            part.ClearField("doc_string")
            part.ClearField("metadata_props")
    for field in ("doc_string", "metadata_props", "training_info"):
        model.ClearField(field)
    return model.SerializeToString()


def _nodes(model: ModelProto) -> list[NodeProto]:
    in_functions = (node for function in model.functions for node in function.node)
    return list(all_nodes([*model.graph.node, *in_functions]))


def _graphs(model: ModelProto, nodes: list[NodeProto]) -> Iterator[GraphProto]:
    yield model.graph
    for node in nodes:
        for attribute in node.attribute:
            yield from subgraphs(attribute)


def _sizing_names(model: ModelProto, nodes: list[NodeProto]) -> set[str]:
    """The tensors whose values can reach a size. Those of one name in different graphs count as one."""
    functions = {function.name: function for function in model.functions}
    made_from: dict[str, list[str]] = defaultdict(list)
    pending: list[str] = []
    for node in nodes:
        op = node.op_type
        if op in _FIRST_SIZING_PORT:
            pending += node.input[_FIRST_SIZING_PORT[op] :]
        if op in functions:
            function = functions[op]
            for inner, outer in zip(function.input, node.input, strict=False):
                made_from[inner].append(outer)
            for outer, inner in zip(node.output, function.output, strict=False):
                made_from[outer].append(inner)
        elif op in _PASS_VALUES_ON:
            for output in node.output:
                made_from[output] += node.input[:MOST_FOLDED]
    sizing = set()
    while pending:
        sizing.add(name := pending.pop())
        pending += made_from.pop(name, ())
    return sizing


def _trim_attribute(attribute: AttributeProto, is_sizing: bool, source: Source) -> None:
    match attribute.type:
        case AttributeProto.TENSOR:
            _trim_tensor(attribute.t, is_sizing, source)
        case AttributeProto.TENSORS:
            _drop(*attribute.tensors)
        case AttributeProto.SPARSE_TENSOR:
            _drop(attribute.sparse_tensor.values, attribute.sparse_tensor.indices)
        case AttributeProto.FLOATS if len(attribute.floats) > MOST_SETTING_ITEMS:
            attribute.floats[:] = [0.0] * len(attribute.floats)  # how many there are can tell a cost
        case AttributeProto.STRING if len(attribute.s) > LONGEST_TEXT:
            attribute.ClearField("s")
            attribute.ClearField("type")


def _trim_tensor(tensor: TensorProto, is_sizing: bool, source: Source) -> None:
    rank, is_indices = len(tensor.dims), tensor.data_type in INDEX_TYPES
    if is_indices and rank == 1:
        most = _LONGEST_INDEX_LIST
    else:
        most = MOST_FOLDED if is_indices or is_sizing or rank == 0 else 0
    if rank > MOST_AXES or prod(tensor.dims) > most:
        _drop(tensor)
    elif tensor.data_location == TensorProto.EXTERNAL and is_sizing and prod(tensor.dims) <= MOST_FOLDED:
        _fetch(tensor, source)


def _fetch(tensor: TensorProto, source: Source) -> None:
    """A model that was saved with `size_threshold=0` has even its shapes in the file of its weights."""
    place = {entry.key: text(entry.value) for entry in tensor.external_data}
    size, offset = stored_type(tensor).type.bytes, place.get("offset", "0")
    if size is None or not place.get("location") or not re.fullmatch("[0-9]{1,18}", offset):
        return
    data = source.sibling(place["location"], int(offset), size)
    if data is not None and len(data) == size:
        tensor.raw_data, tensor.data_location = data, TensorProto.DEFAULT
        tensor.ClearField("external_data")


def _drop(*tensors: TensorProto) -> None:
    for tensor in tensors:
        for field in _DATA_FIELDS:
            tensor.ClearField(field)
        tensor.data_location = TensorProto.EXTERNAL
