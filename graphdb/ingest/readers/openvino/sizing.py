"""Giving a dynamic network the sizes of a binding."""

from collections.abc import Mapping

from graphdb.errors import DumpError
from graphdb.ingest.readers.openvino.constants import Constants, values_of
from graphdb.ingest.readers.openvino.inputs import PAST, empty_axes
from graphdb.ingest.readers.openvino.network import Network, all_nodes
from graphdb.ingest.readers.openvino.walk import Contradiction, Walk
from graphdb.ingest.sizes.known import Known
from graphdb.ir import Node, TensorType

_ABOUT_FIRST_CALL = (
    "the sizes are those of the first call, when the model's state is empty. "
    f"Add --dim {PAST}=N for a call at which its cache has the length N, or --dim {PAST}=0 for the first."
)


def give_sizes(
    network: Network, constants: Constants, shapes: Mapping[Node, tuple[int, ...]], past: int | None
) -> None:
    """Write them into the values' types. Raises DumpError if the model cannot run at these sizes."""
    model, nodes = network.model, all_nodes(network.model.graph)
    values, fault = values_of(nodes, constants), constants.fault
    if values and (line := _line_of_misfit(network, values)) and not _line_of_misfit(network, {}):
        values, fault = {}, f"has values that do not fit the layer on line {line}"
    inputs = {node: Known(shape=node.outputs[0].type.shape) for node in _parameters(model.graph.nodes)}
    inputs |= {node: Known(shape=shape) for node, shape in shapes.items()}
    try:
        walk = Walk(network, values, past or 0)
        walk.run(inputs)
    except Contradiction as error:
        model.warn(error.line, "contradicted-shapes", f"{error.cause}. The sizes that it states are ignored.")
        walk = Walk(network, values, past or 0, uses_stated=False)
        walk.run(inputs)
    if past is None and any(empty_axes(node) and node not in shapes for node in model.graph.nodes):
        model.warn(None, "first-call", _ABOUT_FIRST_CALL)
    for value, known in walk.found.items():
        if (shape := known.type.shape) != value.type.shape:
            value.type = TensorType(value.type.dtype, shape, _open_bounds(value.type, shape))
    for graph, runs in walk.runs.items():
        graph.runs = runs
    if fault:
        _note_unread(network, f"{constants.file} {fault}", nodes)


def _parameters(nodes: list[Node]) -> list[Node]:
    return [node for node in nodes if node.op == "Parameter" and node.outputs]


def _line_of_misfit(network: Network, values: Mapping[Node, Known]) -> int | None:
    """OpenVINO found the stated sizes from the true constants and no binding, so those must give them."""
    try:
        Walk(network, values, past=None).run({})
    except DumpError as error:
        return error.line
    return None


def _open_bounds(type: TensorType, shape: tuple[int | None, ...] | None) -> tuple[str | None, ...] | None:
    if not type.dims or shape is None or len(shape) != len(type.dims):
        return None
    bounds = tuple(text if size is None else None for text, size in zip(type.dims, shape, strict=True))
    return bounds if any(bounds) else None


def _note_unread(network: Network, cause: str, nodes: list[Node]) -> None:
    model = network.model
    unsized = sum(value.type.elements is None for node in nodes for value in node.outputs)
    if unsized:
        message = (
            f"{cause}, so the constants that shapes need are not known. Tensors without a size: {unsized:,}."
        )
        model.warn(None, "no-constants", message)
    else:
        model.inform(None, "no-constants", f"{cause}. The XML alone gave every size.")
