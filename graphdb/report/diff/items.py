"""What a diff compares: the nodes, with weights and constants folded into the ops that read them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from graphdb.analysis.vocabulary import Vocabulary
from graphdb.report.diff.layouts import channels_first, result_layouts
from graphdb.report.graph import Node, Tensor, Use
from graphdb.schema.attributes import ATTRIBUTES
from graphdb.schema.kinds import COMMUTATIVE_KINDS

# The shared attributes that tell what an op computes, and those among them that only one format can compare.
_SHARED = [key for key in ATTRIBUTES["node"] if key not in ("source", "opset", "layout", "origins", "cause")]
_OF_ONE_FORMAT = ("target", "domain")

ANY_SLOT = "operand"


class Operand(NamedTuple):
    """An operand that another item computes."""

    slot: str
    source: "Item"
    port: int  # which of the source's results


class Stored(NamedTuple):
    """An operand that is a weight or a constant."""

    node: Node
    tensor: Tensor | None
    operand: str
    value: Any  # in the few cases where the dump prints it

    @property
    def description(self) -> str:
        return f"{self.tensor and (self.tensor.shape, self.tensor.dtype, self.tensor.bytes)} {self.value}"


@dataclass(eq=False, slots=True)
class Item:
    node: Node
    kind: str
    op: str | None
    listed: bool
    """Whether it gets a row when it is added or removed."""
    facts: dict[str, Any]
    """A fact that is missing is unknown."""
    settings: dict[str, Any]
    """A setting that is missing is not set."""
    stored: dict[str, list[Stored]] = field(default_factory=dict, repr=False)
    links: list[Operand] = field(default_factory=list, repr=False)


def items_of(nodes: Sequence[Node], *, same_format: bool, vocabulary: Vocabulary) -> list[Item]:
    """Across formats, only what takes a step is compared, and only in the words that all formats share."""
    read = {use.source for node in nodes for use in node.uses}
    layouts = {} if same_format else result_layouts(nodes)
    items = {}
    for node in nodes:
        is_boundary = node.family == "Boundary"
        folded = node.family == "Plumbing" or (node.family == "Stored" and (node in read or not node.results))
        if not folded and (same_format or is_boundary or node.computes):
            facts = _facts(node, same_format)
            items[node] = Item(
                node,
                f"Nested {node.kind}" if is_boundary and node.nested else _kind(node, same_format),
                node.op if same_format else None,
                not is_boundary or (same_format and not node.nested),
                channels_first(node, facts, layouts[node]) if node in layouts else facts,
                _settings(node, vocabulary) if same_format else {},
            )
    for item in items.values():
        _add_operands(item, items, same_format)
    return list(items.values())


def _add_operands(item: Item, items: dict[Node, Item], same_format: bool) -> None:
    node = item.node
    for use in _own_uses(node):
        source, port = items.get(use.source), use.tensor.port if use.tensor else 0
        if same_format and source:
            item.links.append(Operand(_slot(node, use), source, port))
        elif same_format:
            _store(item, use)
        elif source and use.tensor:
            slot = ANY_SLOT if node.kind in COMMUTATIVE_KINDS else f"operand {len(item.links)}"
            item.links.append(Operand(slot, source, port))
    for place, body in enumerate(node.bodies):
        item.links += (Operand(f"body {place}", items[inner], 0) for inner in body if inner.kind == "Output")


def _own_uses(node: Node) -> Iterator[Use]:
    """What a node only hands to its bodies is compared there."""
    handed_on = set()
    if node.kind in ("Call", "Fusion"):
        handed_on = {use.source for body in node.bodies for inner in body for use in inner.uses}
    for use in node.uses:
        if not node.bodies or (use.port is not None and use.source not in handed_on):
            yield use


def _store(item: Item, use: Use) -> None:
    """A list of numbers is one operand, whether the dump builds it or prints it whole."""
    value = use.source.attrs.get("raw", {}).get("value")
    if use.tensor is None and use.position is not None:
        [whole] = item.stored.setdefault(f"operand {use.port}", [Stored(use.source, None, use.operand, [])])
        whole.value.extend([None] * (use.position + 1 - len(whole.value)))
        whole.value[use.position] = value
    else:
        stored = Stored(use.source, use.tensor, use.operand, value)
        item.stored.setdefault(_slot(item.node, use), []).append(stored)


def _kind(node: Node, same_format: bool) -> str:
    if node.kind == "BiasAdd" and same_format:  # it is one by its neighbours, which an edit may change
        return "Add"
    return f"Other {node.op}" if node.kind == "Other" else node.kind


def _slot(node: Node, use: Use) -> str:
    if use.port is None or node.kind in COMMUTATIVE_KINDS:
        return ANY_SLOT
    return f"operand {use.port}" if use.position is None else f"operand {use.port}[{use.position}]"


def _facts(node: Node, same_format: bool) -> dict[str, Any]:
    facts = {key: node.attrs[key] for key in _SHARED if key in node.attrs} if node.attrs else {}
    if not same_format:
        facts = {key: value for key, value in facts.items() if key not in _OF_ONE_FORMAT}
    for tensor in node.results:
        if tensor.role == "workspace":
            if same_format and tensor.bytes is not None:
                facts["workspace"] = facts.get("workspace", 0) + tensor.bytes
        elif same_format or tensor.port == 0:  # formats differ in what else an op returns
            of = f"result {tensor.port} " if tensor.port else ""
            facts[f"{of}shape"], facts[f"{of}dtype"] = tensor.shape, tensor.dtype
            if same_format and tensor.shape is None:
                facts[f"{of}bytes"] = tensor.bytes
    return {key: value for key, value in facts.items() if value is not None}


def _settings(node: Node, vocabulary: Vocabulary) -> dict[str, Any]:
    """The dump's own attributes, less those that only name the node or write a default out.

    Those of an input or a weight only repeat its shape and dtype.
    """
    raw = node.attrs.get("raw")
    if not raw or node.kind == "Input" or node.family == "Stored":
        return {}
    settings = {key: value for key, value in raw.items() if key not in vocabulary.incidental}
    if node.op is None:
        return settings
    domain = raw.get("domain")
    entry = vocabulary.finder(None)(node.op, domain if isinstance(domain, str) else None)
    return {key: value for key, value in settings.items() if not entry.is_default(key, value)}
