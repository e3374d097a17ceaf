"""A model's nodes and what they read, loaded from the tables for the reports that walk them."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from graphdb.report.subject import Subject


class Tensor(NamedTuple):
    id: int
    port: int
    role: str
    dtype: str | None
    shape: list[int | None] | None
    bytes: int | None
    dims: list[str | None] | None = None


class Use(NamedTuple):
    """One value that a node reads. `tensor` is None for a plain number, a list of them or a module."""

    source: "Node"
    tensor: Tensor | None
    port: int | None
    position: int | None = None
    operand: str = "data"


@dataclass(eq=False, slots=True)
class Node:
    id: int
    graph_id: int
    scope_id: int | None
    name: str | None
    op: str | None
    kind: str
    family: str
    step: int | None
    attrs: dict[str, Any]
    phase: str | None = None
    number: int = 0  # its place among the model's nodes, which unlike its id outlasts another reading
    nested: bool = False
    results: list[Tensor] = field(default_factory=list, repr=False)
    uses: list[Use] = field(default_factory=list, repr=False)
    bodies: "list[list[Node]]" = field(default_factory=list, repr=False)

    @property
    def computes(self) -> bool:
        """A compiler may let ops write side by side, so that their Concat is implied and takes no step."""
        return self.step is not None or (self.kind == "Concat" and self.op is None)


def load_nodes(subject: Subject) -> list[Node]:
    """All nodes, nested ones too. Uses see through plumbing, which itself uses nothing."""
    rows = subject.rows(
        """SELECT node_id, graph_id, scope_id, name, op, kind, family, step, phase, attrs
        FROM node WHERE model_id = $model ORDER BY node_id"""
    )
    attrs = json.loads(f"[{','.join(row[-1] or '{}' for row in rows)}]")  # twice as fast as one by one
    nodes = {}
    for number, (*columns, phase, _) in enumerate(rows):
        columns += attrs[number], phase, number
        nodes[columns[0]] = Node(*columns)
    _add_bodies(subject, nodes)
    _add_tensors(subject, nodes)
    _add_plain_values(subject, nodes)
    return list(nodes.values())


def _add_bodies(subject: Subject, nodes: dict[int, Node]) -> None:
    members = defaultdict(list)
    for node in nodes.values():
        members[node.graph_id].append(node)
    for graph_id, owner_id in subject.rows(
        "SELECT graph_id, owner_id FROM graph WHERE model_id = $model AND depth > 0 ORDER BY graph_id"
    ):
        nodes[owner_id].bodies.append(members[graph_id])
        for node in members[graph_id]:
            node.nested = True


def _add_tensors(subject: Subject, nodes: dict[int, Node]) -> None:
    tensors = {}
    for node_id, *columns in subject.rows(
        """SELECT node_id, tensor_id, port, role, dtype, shape, bytes, CAST(attrs -> 'dims' AS VARCHAR[])
        FROM tensor WHERE model_id = $model ORDER BY port, tensor_id"""
    ):
        tensor = tensors[columns[0]] = Tensor(*columns)
        nodes[node_id].results.append(tensor)
    for src_id, dst_id, tensor_id, port, position, operand in subject.rows(
        """SELECT src_id, dst_id, tensor_id, dst_port, position, operand FROM flow
        WHERE model_id = $model ORDER BY dst_port, position, flow_id"""
    ):
        nodes[dst_id].uses.append(Use(nodes[src_id], tensors[tensor_id], port, position, operand))


def _add_plain_values(subject: Subject, nodes: dict[int, Node]) -> None:
    """`flow` has only tensors. A list of numbers is opened one level, as its items are settings."""
    edges = defaultdict(list)
    for src_id, dst_id, port in subject.rows(
        """SELECT src_id, dst_id, dst_port FROM edge
        WHERE model_id = $model AND tensor_id IS NULL AND kind = 'data' ORDER BY dst_port, edge_id"""
    ):
        edges[nodes[dst_id]].append((nodes[src_id], port))
    for node, operands in edges.items():
        if node.family == "Plumbing":
            continue
        for source, port in operands:
            items = edges.get(source, []) if source.kind == "Pack" else [(source, None)]
            node.uses += (Use(item, None, port, place) for item, place in items if item.family != "Plumbing")
