"""Finding tied embeddings, which torch.export lists under each of their names while it reads only one."""

import re

from graphdb.ingest.readers.scanning import excerpt
from graphdb.ir import Model, Node, TensorType, Value

_EMBEDDING = re.compile(r"(?:^|\.)embedding(?:_byte|_4bit)?(?:\.|$)")


def tie_embeddings(model: Model) -> None:
    """Take a weight that nothing reads for another name of an embedding's table that has the same type."""
    nodes = model.graph.nodes
    weights: dict[str | None, Value] = {}
    for node in nodes:
        if node.kind == "Parameter":
            weights.setdefault(node.outputs[0].stored_as, node.outputs[0])
    read = {use.value.stored_as for node in nodes for use in node.inputs}
    tables: dict[TensorType, Value] = {}
    for node in filter(_is_embedding, nodes):
        for use in node.inputs:
            table = weights.get(use.value.stored_as)
            if table and table.type.elements and (use.port in (0, 1) or use.keyword == "weight"):
                tables[table.type] = table
    for name, weight in weights.items():
        if name not in read and weight.type in tables:
            weight.alias_of = table = tables[weight.type]
            model.inform(
                weight.producer.line,
                "tied-weight",
                f"Nothing reads '{excerpt(name or '')}'. It is taken to be tied to the embedding "
                f"'{excerpt(table.stored_as or '')}', which has its shape, and the two count once.",
            )


def _is_embedding(node: Node) -> bool:
    return node.op is not None and _EMBEDDING.search(node.op) is not None
