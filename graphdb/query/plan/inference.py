"""Works out which table each vertex of a pattern stands for, and which relationships each hop can take."""

from collections.abc import Container, Iterable, Sequence

from graphdb.query.mistake import Mistake
from graphdb.query.parsing import syntax
from graphdb.query.plan.graph import LEFT, RIGHT, UNNAMED, Hop, Vertex
from graphdb.query.plan.labels import find_relationship
from graphdb.query.words import ELEMENT_TABLES, REL_TABLES


def infer_tables(
    vertices: Sequence[Vertex],
    hops: Sequence[Hop],
    conditions: Sequence[syntax.Expression],
    bound: Container[str],
) -> None:
    """Leave each vertex with one table. `bound` has the names of the variables from earlier clauses."""
    _apply_label_tests(vertices, conditions)
    for hop in hops:
        _apply_label_tests(hop.inner_ends, hop.conditions)
    _propagate(hops)
    _assume_nodes(vertices, hops, bound)
    for hop in hops:
        if hop.repeat and not hop.written.types:
            _choose_default_types(hop)


def _apply_label_tests(vertices: Iterable[Vertex], conditions: Iterable[syntax.Expression]) -> None:
    """A label that WHERE demands tells as much as one in the pattern."""
    by_name = {vertex.name: vertex for vertex in vertices}
    for test in conditions:
        if not (isinstance(test, syntax.HasLabels) and isinstance(test.subject, syntax.Variable)):
            continue
        if vertex := by_name.get(test.subject.name):
            vertex.narrow_to(test.labels)


def _choose_default_types(hop: Hop) -> None:
    """Between two nodes, a repeat follows FEEDS. With a tensor at an end, it goes by way of the tensors."""
    if hop.left.table == hop.right.table == "node":
        chosen = [traversal for traversal in hop.traversals if traversal.rel.type == "FEEDS"]
    else:
        chosen = [traversal for traversal in hop.traversals if traversal.rel.type != "FEEDS"]
    hop.traversals = chosen or hop.traversals


def _assume_nodes(vertices: Sequence[Vertex], hops: Sequence[Hop], bound: Container[str]) -> None:
    """Where nothing tells, a vertex is a node, unless that would lose something that the query asks for."""
    tables_before = {vertex: set(vertex.tables) for vertex in vertices}
    written_types = {
        (hop, side): _types_at(hop, side) for hop in hops if hop.written.types for side in (LEFT, RIGHT)
    }
    for vertex in vertices:
        if len(vertex.tables) == 1:
            continue
        if "node" not in vertex.tables:
            raise _ambiguous(vertex, vertex.tables)
        vertex.tables = {"node"}
        _propagate(hops)
        for (hop, side), wanted in written_types.items():
            if lost := wanted - _types_at(hop, side):
                end = hop.ends[side]
                became_a_node = end.tables == {"node"} and len(tables_before[end]) > 1
                blamed = end if became_a_node else vertex
                cause = f"Taking it for a node would leave out {' and '.join(sorted(lost))}. "
                raise _ambiguous(blamed, tables_before[blamed], cause)
    for vertex, tables in tables_before.items():
        if len(tables) > 1 and vertex.name in bound:
            raise _ambiguous(vertex, tables)


def _types_at(hop: Hop, side: int) -> set[str]:
    """The relationship types that fit one end of a hop."""
    return {each.rel.type for each in hop.traversals if each.tables[side] in hop.ends[side].tables}


def _ambiguous(vertex: Vertex, tables: set[str], cause: str = "") -> Mistake:
    name = "" if vertex.name.startswith(UNNAMED) else vertex.name
    choices = " or ".join(f"({name}:{table.title()})" for table in ELEMENT_TABLES if table in tables)
    advice = f"Write {choices}. For more than one, ask for each and join the answers with UNION."
    return Mistake(f"This stands for rows of one table, and nothing tells which. {cause}{advice}", vertex.at)


def _propagate(hops: Sequence[Hop]) -> None:
    changed = True
    while changed:
        changed = any(_narrow(hop) for hop in hops)


def _narrow(hop: Hop) -> bool:
    """Drop the traversals and tables that cannot fit each other. Returns whether a vertex has changed."""
    ends = hop.inner_ends if hop.repeat else hop.ends
    fitting = [
        traversal
        for traversal in hop.traversals
        if all(table in end.tables for table, end in zip(traversal.tables, ends, strict=False))
    ]
    left = hop.left.tables & {traversal.tables[LEFT] for traversal in fitting}
    right = hop.right.tables & {traversal.tables[RIGHT] for traversal in fitting}
    if hop.left is hop.right:
        left = right = left & right
    if not (left and right):
        raise Mistake(_why_it_cannot_fit(hop), hop.written.at)
    changed = (left, right) != (hop.left.tables, hop.right.tables)
    hop.traversals, hop.left.tables, hop.right.tables = fitting, left, right
    return changed


def _why_it_cannot_fit(hop: Hop) -> str:
    start, end = hop.source_and_target
    wanted = [find_relationship(name) for name in hop.written.types]
    cause = "An arrow without a type follows the data, from a node to a node or between a node and a tensor."
    if wanted:
        rels = [rel for rel in REL_TABLES.values() if rel.type == wanted[0]]
        sources = " or ".join(rel.source for rel in rels)
        cause = f"{wanted[0]} goes from a {sources} to a {rels[0].target}."
    if len(start.tables) > 1 and len(end.tables) > 1:
        return cause
    forwards, backwards = _types_between(start, end), _types_between(end, start)
    if set(wanted) & set(backwards):
        return f"{cause} Turn the arrow round."
    if start.table == end.table == "tensor" and not wanted:
        return f"{cause} Between two tensors stands a node: (a)-->()-->(b)."
    if forwards:
        return f"{cause} Here, use {' or '.join(forwards)}."
    if backwards:
        return f"{cause} Here, turn the arrow round and use {' or '.join(backwards)}."
    return cause


def _types_between(source: Vertex, target: Vertex) -> list[str]:
    return [
        rel.type for rel in REL_TABLES.values() if (rel.source, rel.target) == (source.table, target.table)
    ]
