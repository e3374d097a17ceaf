"""Finding tied weights, which torch.export lists under each of their names while it reads only the last."""

import re
from collections import Counter

from graphdb.ingest.readers.scanning import excerpt
from graphdb.ir import Model, Node, TensorType, Value

_EMBEDDING = re.compile(r"(?:^|\.)embedding(?:_byte|_4bit)?(?:\.|$)")
_NUMBER = re.compile(r"[0-9]+")
_NAME_SEPARATOR = re.compile(r"[._]")


def tie_weights(model: Model) -> None:
    """Take a weight that nothing reads for another name of one with its type, and leave a note.

    That other one is an embedding's table, or a later weight that is read often enough for both.
    """
    nodes = model.graph.nodes
    weights: dict[str, Value] = {}
    for value in (node.outputs[0] for node in nodes if node.kind == "Parameter"):
        if value.stored_as and value.type.shape is not None:
            weights.setdefault(value.stored_as, value)
    reads = Counter(use.value.stored_as for node in nodes for use in node.inputs)
    tables = _embedding_tables(nodes, weights)
    # By type and the end of the name, the nearest later weight that has a read to spare.
    shared: dict[tuple[TensorType, str], Value] = {}
    ties = []
    for name, weight in reversed(weights.items()):
        keys = [(weight.type, ending) for ending in _endings(name)]
        if reads[name] > 1:
            shared.update(dict.fromkeys(keys, weight))
        elif not reads[name]:
            spare = (shared[key] for key in keys if key in shared and reads[shared[key].stored_as] > 1)
            if other := tables.get(weight.type) or next(spare, None):
                reads[other.stored_as] -= 1
                ties.append((weight, other))
    for weight, other in reversed(ties):
        weight.alias_of = other
        model.inform(
            weight.producer.line,
            "tied-weight",
            f"Nothing reads '{excerpt(weight.stored_as or '')}'. It is taken for another name of "
            f"'{excerpt(other.stored_as or '')}', which has its shape, and the two count once.",
        )


def _endings(name: str) -> list[str]:
    """What the names of a shared module's weight have in common: all but numbers, or else the last word."""
    return [_NUMBER.sub("", name), _NAME_SEPARATOR.split(name)[-1]]


def _embedding_tables(nodes: list[Node], weights: dict[str, Value]) -> dict[TensorType, Value]:
    tables = {}
    for node in nodes:
        if node.op and _EMBEDDING.search(node.op):
            for use in node.inputs:
                table = weights.get(use.value.stored_as or "")
                if table and (use.port in (0, 1) or use.keyword == "weight"):
                    tables[table.type] = table
    return tables
