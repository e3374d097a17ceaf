"""Going through ONNX's messages, and their tensors and attributes as plain values."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any

import onnx
from onnx import AttributeProto, GraphProto, NodeProto, SparseTensorProto, TensorProto

from graphdb.ingest.sizes.known import Known
from graphdb.ingest.sizes.standard import dtypes

# Longer lists and tensors are data, not settings.
MOST_SETTING_ITEMS = 64
INDEX_TYPES = (TensorProto.INT64, TensorProto.BOOL)


def text(value: str | bytes) -> str:
    """Protobuf hands back bytes for a string that is not UTF-8."""
    return value if isinstance(value, str) else value.decode(errors="replace")


def domain_of(proto: NodeProto | onnx.OperatorSetIdProto) -> str:
    """The default domain has two spellings."""
    return "" if proto.domain == "ai.onnx" else text(proto.domain)


def subgraphs(attribute: AttributeProto) -> Iterable[GraphProto]:
    return (attribute.g,) if attribute.type == AttributeProto.GRAPH else attribute.graphs


def all_nodes(nodes: Iterable[NodeProto]) -> Iterator[NodeProto]:
    """`nodes`, and those of the graphs in their attributes."""
    pending = list(nodes)
    while pending:
        node = pending.pop()
        yield node
        for attribute in node.attribute:
            for graph in subgraphs(attribute):
                pending += graph.node


def execution_order(nodes: list[NodeProto]) -> Iterable[int]:
    """The file's, unless it has a node before one whose result that node takes."""
    producers = {
        name: index for index, node in reversed(list(enumerate(nodes))) for name in node.output if name
    }
    if all(producers.get(name, -1) < index for index, node in enumerate(nodes) for name in node.input):
        return range(len(nodes))
    needs = {
        index: [producers[name] for inner in all_nodes([node]) for name in inner.input if name in producers]
        for index, node in enumerate(nodes)
    }
    try:
        return list(TopologicalSorter(needs).static_order())
    except CycleError:
        return range(len(nodes))


def stored_tensors(graph: GraphProto) -> Iterator[tuple[str, Known]]:
    """The initializers, by name."""
    for tensor in graph.initializer:
        yield tensor.name, _dense(tensor)
    for sparse in graph.sparse_initializer:
        yield sparse.values.name, _sparse(sparse)


def stored_type(tensor: TensorProto) -> Known:
    return Known(dtypes().get(tensor.data_type), _shape(tensor.dims))


def _dense(tensor: TensorProto) -> Known:
    """With its values, unless `drop_weights` has taken them or they lie in another file."""
    known = stored_type(tensor)
    if tensor.data_location == TensorProto.EXTERNAL or known.elements is None:
        return known
    try:
        values = tuple(onnx.numpy_helper.to_array(tensor).ravel().tolist())
    except (ValueError, TypeError, KeyError, IndexError):
        return known
    is_numbers = not values or isinstance(values[0], int | float)
    return known._replace(values=values) if is_numbers else known


def _sparse(tensor: SparseTensorProto) -> Known:
    return Known(dtypes().get(tensor.values.data_type), _shape(tensor.dims))


def _shape(dims: Iterable[int]) -> tuple[int | None, ...]:
    return tuple([size if size >= 0 else None for size in dims])


@dataclass(frozen=True, eq=False)
class Attributes:
    values: Mapping[str, Any]  # all but graphs and types. A tensor is a Known.
    has_graphs: bool


class AttributeReader:
    """Nodes whose attributes are equal get the same object, since walking a proto is slow."""

    def __init__(self) -> None:
        self._by_bytes: dict[tuple[bytes, ...], Attributes] = {}

    def of(self, node: NodeProto) -> Attributes:
        listed = list(node.attribute)
        if any(map(subgraphs, listed)):  # too large for a key
            return Attributes(_attribute_values(listed), has_graphs=True)
        key = tuple([attribute.SerializeToString() for attribute in listed])
        if key not in self._by_bytes:
            self._by_bytes[key] = Attributes(_attribute_values(listed), has_graphs=False)
        return self._by_bytes[key]


def _attribute_values(attributes: Iterable[AttributeProto]) -> dict[str, Any]:
    values = {text(attribute.name): _attribute_value(attribute) for attribute in attributes}
    return {name: value for name, value in values.items() if value is not None}


def _attribute_value(attribute: AttributeProto) -> Any:
    match attribute.type:
        case AttributeProto.INT:
            return attribute.i
        case AttributeProto.INTS:
            return list(attribute.ints)
        case AttributeProto.TENSOR:
            return _dense(attribute.t)
        case AttributeProto.FLOAT:
            return attribute.f
        case AttributeProto.FLOATS:
            return list(attribute.floats)
        case AttributeProto.STRING:
            return text(attribute.s)
        case AttributeProto.STRINGS:
            return [text(item) for item in attribute.strings]
        case AttributeProto.SPARSE_TENSOR:
            return _sparse(attribute.sparse_tensor)
    return None


def as_setting(value: Any) -> Any:
    """An attribute or a stored tensor as the tables show it. None for whatever could be a weight."""
    if isinstance(value, Known):
        if value.values is not None and value.shape == ():
            return as_setting(value.scalar)
        is_index_list = value.dtype in ("int64", "bool") and len(value.shape or ()) == 1
        return as_setting(list(value.values)) if is_index_list and value.values is not None else None
    if isinstance(value, list):
        return [as_setting(item) for item in value] if len(value) <= MOST_SETTING_ITEMS else None
    if isinstance(value, float):
        return float(f"{value:.7g}")  # 1e-05, not the 9.999999747378752e-06 that a float32 widens to
    return value
