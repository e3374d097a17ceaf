"""Finding tied weights, which torch.export lists under each of their names while it reads only the last."""

import re
from collections import Counter, defaultdict

from graphdb.ingest.readers.scanning import excerpt
from graphdb.ir import Model, Node, TensorType, Value

_EMBEDDING = re.compile(r"(?:^|\.)embedding(?:_byte|_4bit)?(?:\.|$)")
_MOST_WORDS = 8
_NAME_SEPARATOR = re.compile(r"[._]")


def tie_weights(model: Model, groups: list[list[str]] | None) -> None:
    """Each of `groups` has the names of one tensor, as an archive states them. Without them, guess."""
    nodes = model.graph.nodes
    stored = {value.stored_as: value for node in nodes for value in node.outputs if value.stored_as}
    read = {use.value for node in nodes for use in node.inputs} if groups else set()
    tied = [[stored[name] for name in names if name in stored] for names in groups or ()]
    # Export reads a tensor by one name. Fake tensors have no memory, and so all seem to be the same one.
    if groups is None or any(len(read.intersection(values)) > 1 for values in tied):
        _guess_ties(model)
        return
    for values in tied:
        values.sort(key=lambda value: (value.role != "weight", value not in read))
        for value in values[1:]:
            value.alias_of = values[0]


def _guess_ties(model: Model) -> None:
    """Take a weight that nothing reads for another name of one with its type, and leave a note.

    That other one is an embedding's table, or a later weight that is read often enough for both.
    """
    nodes = model.graph.nodes
    weights: dict[str, Value] = {}
    for value in (node.outputs[0] for node in nodes if node.kind == "Parameter"):
        if value.stored_as and value.type.shape is not None:
            weights.setdefault(value.stored_as, value)
    reads = Counter(use.value.stored_as for node in nodes for use in node.inputs)
    tables = _embedding_tables(nodes, weights, reads)
    # By type and the end of the name, the later weights that are read more than once, the nearest last.
    shared: defaultdict[tuple[TensorType, str], list[Value]] = defaultdict(list)
    ties = []
    for name, weight in reversed(weights.items()):
        stacks = [shared[weight.type, ending] for ending in _endings(name)]
        if reads[name] > 1:
            for stack in stacks:
                stack.append(weight)
        elif not reads[name] and (other := tables.get(weight.type) or _with_spare_read(stacks, reads)):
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
    """What the names of a shared module's weight may have in common: their last words, the most first."""
    words = _NAME_SEPARATOR.split(name)[-_MOST_WORDS:]
    return [".".join(words[start:]) for start in range(len(words))]


def _with_spare_read(stacks: list[list[Value]], reads: Counter[str | None]) -> Value | None:
    for stack in stacks:
        while stack and reads[stack[-1].stored_as] < 2:
            stack.pop()
        if stack:
            return stack[-1]
    return None


def _embedding_tables(
    nodes: list[Node], weights: dict[str, Value], read: Counter[str | None]
) -> dict[TensorType, Value]:
    tables = {}
    for node in nodes:
        if node.op and _EMBEDDING.search(node.op):
            for use in node.inputs:
                table = weights.get(use.value.stored_as or "")
                if table and (use.port in (0, 1) or use.keyword == "weight"):
                    tables[table.type] = table
    # A head that is tied to a table may have a bias with two names too, as BERT's has.
    for table in list(tables.values()):
        name = (table.stored_as or "").removesuffix("weight") + "bias"
        if name in weights and read[name]:
            tables[weights[name].type] = weights[name]
    return tables
