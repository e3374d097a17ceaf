"""A model without its weights. Every model is read in this form, so reading it again gives the same rows."""

from collections import defaultdict
from collections.abc import Iterator
from math import prod

from onnx import AttributeProto, GraphProto, ModelProto, NodeProto, SparseTensorProto, TensorProto

from graphdb.ingest.readers.onnx.metadata import trim_metadata
from graphdb.ingest.readers.onnx.protos import INDEX_TYPES, MOST_SETTING_ITEMS, all_nodes, subgraphs
from graphdb.ingest.sizes.folding import FOLDS
from graphdb.ingest.sizes.known import MOST_AXES, MOST_FOLDED

_LONGEST_INDEX_LIST = 4096  # such as the sizes of a Split
_LONGEST_TEXT = 65_536  # a longer one is a compiled model, as in ONNX Runtime's EPContext
_DATA_FIELDS = (
    "raw_data",
    "float_data",
    "int32_data",
    "int64_data",
    "double_data",
    "uint64_data",
    "string_data",
    "external_data",
)
# For ops whose results are sized by the values of operands: the port of the first such operand.
_FIRST_SIZING_PORT = {
    **dict.fromkeys(("Range", "ConstantOfShape", "If"), 0),
    **dict.fromkeys(("Reshape", "Expand", "Tile", "Slice", "Split", "SplitToSequence", "Pad"), 1),
    **dict.fromkeys(("Resize", "Upsample", "CropAndResize", "CenterCropPad", "TopK", "OneHot"), 1),
    **dict.fromkeys(("BeamSearch", "WhisperBeamSearch", "GreedySearch", "Sampling"), 1),
    "GroupQueryAttention": 6,
}
_PASS_VALUES_ON = {*FOLDS, "Identity"} - {"Shape", "Size"}


def drop_weights(model: ModelProto) -> None:
    """Keep only scalars, lists of indices, and the few other numbers from which a size can follow."""
    nodes = _nodes(model)
    sizing = _sizing_names(model, nodes)
    for graph in _graphs(model, nodes):
        for tensor in graph.initializer:
            _drop_unless_setting(tensor, tensor.name in sizing)
        for sparse in graph.sparse_initializer:
            _drop_sparse(sparse)
    for node in nodes:
        for attribute in node.attribute:
            _drop_from_attribute(attribute, node, sizing)
    for function in model.functions:
        for attribute in function.attribute_proto:
            _drop_from_attribute(attribute, NodeProto(), sizing)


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


def _drop_from_attribute(attribute: AttributeProto, node: NodeProto, sizing: set[str]) -> None:
    match attribute.type:
        case AttributeProto.TENSOR:
            is_fill = node.op_type == "ConstantOfShape"
            _drop_unless_setting(attribute.t, is_fill or not sizing.isdisjoint(node.output))
        case AttributeProto.TENSORS:
            for tensor in attribute.tensors:
                _drop(tensor)
        case AttributeProto.SPARSE_TENSOR:
            _drop_sparse(attribute.sparse_tensor)
        case AttributeProto.FLOATS if node.op_type == "Constant" and not attribute.ref_attr_name:
            floats = TensorProto(data_type=TensorProto.FLOAT, dims=[len(attribute.floats)])
            floats.float_data.extend(attribute.floats)
            attribute.CopyFrom(AttributeProto(name="value", type=AttributeProto.TENSOR, t=floats))
            _drop_from_attribute(attribute, node, sizing)
        case AttributeProto.FLOATS if len(attribute.floats) > MOST_SETTING_ITEMS:
            attribute.floats[:] = [0.0] * len(attribute.floats)  # their number can tell a shape
        case AttributeProto.STRING if len(attribute.s) > _LONGEST_TEXT:
            attribute.CopyFrom(AttributeProto(name=attribute.name))


def _drop_unless_setting(tensor: TensorProto, is_sizing: bool) -> None:
    rank = len(tensor.dims)
    if tensor.data_type in INDEX_TYPES and rank == 1:
        most = _LONGEST_INDEX_LIST
    elif tensor.data_type in INDEX_TYPES or is_sizing or rank == 0:
        most = MOST_FOLDED
    else:
        most = 0
    if rank > MOST_AXES or prod(tensor.dims) > most:
        _drop(tensor)


def _drop_sparse(tensor: SparseTensorProto) -> None:
    _drop(tensor.values)
    _drop(tensor.indices)


def _drop(tensor: TensorProto) -> None:
    for field in _DATA_FIELDS:
        tensor.ClearField(field)
    tensor.data_location = TensorProto.EXTERNAL
