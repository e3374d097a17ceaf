"""The tree of what a picture can open and close: scopes, nested graphs, copies and runs of ops."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from graphdb.report.graph import Node

_NUMBERS = re.compile("[0-9]+")

Kind = Literal[
    "whole",
    "phase",  # the forward pass, the backward pass or the optimizer
    "scope",
    "graph",  # a nested graph
    "owner",  # an op together with its nested graphs
    "copies",  # neighbours that are copies of one block
    "copy",  # one of those, if it is more than one scope
    "glue",  # the lesser ops between two layers
    "run",  # neighbours that are too many to draw
    "ends",  # inputs, or outputs
    "side",  # arithmetic on shapes, masks and weights
]


@dataclass(eq=False, frozen=True, slots=True)
class Group:
    """What is known of a part before its contents are."""

    kind: Kind
    key: str  # holds no id, so it stays the same when the model is read again
    name: str = ""
    module: str | None = None
    path: str | None = None
    fingerprint: str | None = None


Place = tuple[Group, ...]  # the groups around a node, from the outermost in


@dataclass(eq=False, slots=True)
class Part:
    group: Group
    children: "list[Item]" = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)  # at any depth

    @property
    def kind(self) -> Kind:
        return self.group.kind

    @property
    def key(self) -> str:
        return self.group.key

    @property
    def unroll_key(self) -> str:
        """Of copies: opening this shows each of them, where opening `key` shows the first for all."""
        return f"each of {self.key}"


Item = Part | Node


def nodes_of(item: Item) -> Sequence[Node]:
    return item.nodes if isinstance(item, Part) else (item,)


def series_name(item: Item) -> str:
    """The name with a star for each number."""
    return _NUMBERS.sub("*", item.group.name if isinstance(item, Part) else item.name or "")


def tree_of(places: dict[Node, Place]) -> Part:
    """Children stand in the order of their first nodes."""
    whole = Part(Group("whole", ""))
    parts: dict[Place, list[Part]] = {(): [whole]}

    def parts_around(place: Place) -> list[Part]:
        for level in range(1, len(place) + 1):
            if place[:level] not in parts:
                outer, part = parts[place[: level - 1]], Part(place[level - 1])
                outer[-1].children.append(part)
                parts[place[:level]] = [*outer, part]
        return parts[place]

    for node, place in places.items():
        around = parts.get(place) or parts_around(place)
        around[-1].children.append(node)
        for part in around:
            part.nodes.append(node)
    return whole


def gathered(kind: Kind, items: Iterable[Item], name: str = "") -> Part:
    """A new part around `items`."""
    children = list(items)
    nodes = [node for item in children for node in nodes_of(item)]
    return Part(Group(kind, f"{kind} {nodes[0].number}+{len(nodes)}", name), children, nodes)


def sources_among(items: Sequence[Item]) -> list[set[int]]:
    """For each item, the positions of the earlier ones that it reads."""
    position = {node: number for number, item in enumerate(items) for node in nodes_of(item)}
    sources = []
    for number, item in enumerate(items):
        read = {position.get(use.source, number) for node in nodes_of(item) for use in node.uses}
        sources.append({source for source in read if source < number})
    return sources


def module_in(item: Item) -> Part | None:
    """The item if it is a module, or the only module of a copy."""
    if isinstance(item, Node):
        return None
    inside = item.children if item.kind == "copy" else [item]
    modules = [part for part in inside if isinstance(part, Part) and part.kind == "scope"]
    return modules[0] if len(modules) == 1 else None
