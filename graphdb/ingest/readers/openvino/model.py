"""Reading a network at a binding, from its files or from what the database keeps of them."""

import json
from collections.abc import Callable

from graphdb.ingest.readers.base import Source
from graphdb.ingest.readers.openvino.constants import Constants, read_constants
from graphdb.ingest.readers.openvino.document import Document, parse_document
from graphdb.ingest.readers.openvino.inputs import PAST, bind, hold_states
from graphdb.ingest.readers.openvino.network import all_nodes, read_network
from graphdb.ingest.text.text import Text
from graphdb.ir import Binding, Model, Node


def read_model(document: Document, source: Source) -> Model:
    return _model(document, source.binding, lambda nodes: read_constants(nodes, source))


def rebind(weightless: bytes, source: Source) -> Model:
    kept = json.loads(weightless)
    lines_before = "\n" * (kept["line"] - 1)
    document = parse_document(Text(lines_before + kept["xml"]), len(lines_before))
    return _model(document, source.binding, lambda nodes: Constants(**kept["constants"]))


def _model(document: Document, binding: Binding, constants_of: Callable[[list[Node]], Constants]) -> Model:
    network = read_network(document)
    model = network.model
    if model.attrs.get("optimized"):
        return model  # without the layers' settings, no size can be worked out
    inputs, shapes = bind(model.graph, binding)
    if inputs.is_dynamic:
        hold_states(model.graph)
    constants = constants_of(all_nodes(model.graph) if inputs.is_dynamic else [])
    model.sizes = inputs.report(lambda: _weightless(document, constants))
    if inputs.is_dynamic and inputs.bound:
        from graphdb.ingest.readers.openvino.sizing import give_sizes  # which loads numpy

        give_sizes(network, constants, shapes, inputs.values.get(PAST))
    return model


def _weightless(document: Document, constants: Constants) -> bytes:
    kept = {"line": document.line, "xml": document.xml, "constants": constants._asdict()}
    return json.dumps(kept).encode()
