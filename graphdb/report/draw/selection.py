"""Which nodes a picture shows, and the frames in which each of them stands."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from graphdb.display import counted
from graphdb.errors import Error
from graphdb.query.run import Elements
from graphdb.report.draw.parts import Group, Place
from graphdb.report.graph import Node
from graphdb.report.scope_paths import find_path

_MOST_NEIGHBOURS = 8


class Selection(NamedTuple):
    places: dict[Node, Place]
    """The nodes to draw, each with the groups around it from the outermost in."""
    outside: set[Node]
    """Those that are drawn only as neighbours."""
    matches: Elements
    omissions: list[str]


def select_all(places: dict[Node, Place]) -> Selection:
    drawn = {node: place for node, place in places.items() if _is_drawn(node)}
    return Selection(drawn, set(), Elements(set(), set()), [])


def select_scope(places: dict[Node, Place], model: str, path: str) -> Selection:
    """The nodes in a scope, and those outside that they read or feed."""
    scope = _find_scope(model, places, path)
    inside = {
        node: place[place.index(scope) + 1 :]
        for node, place in places.items()
        if scope in place and _is_drawn(node)
    }
    if not inside:
        raise Error(f"The scope '{scope.path}' has no ops, only weights or constants.")
    outside, omissions = _neighbours(places, set(inside))
    shown = {node: inside.get(node, ()) for node in places if node in inside or node in outside}
    return Selection(shown, outside, Elements(set(), set()), omissions)


def select_matches(places: dict[Node, Place], matches: Elements) -> Selection:
    """The matched nodes with their neighbours, and the producer and readers of each matched tensor."""
    matched = {node for node in places if node.id in matches.nodes}
    outside, omissions = _neighbours(places, matched)
    for node in places if matches.tensors else ():
        if any(
            tensor and tensor.id in matches.tensors
            for tensor in (*node.results, *(u.tensor for u in node.uses))
        ):
            outside.add(node)
    shown = {node: place for node, place in places.items() if node in matched or node in outside}
    return Selection(shown, outside - matched, matches, omissions)


def _is_drawn(node: Node) -> bool:
    """Weights, constants, plumbing and arithmetic on plain numbers are not."""
    if node.kind == "Input":
        return any(tensor.role not in ("weight", "constant") for tensor in node.results)
    if node.kind == "Output":  # the results of a nested graph are drawn as going to its owner
        return not node.nested and any(use.tensor for use in node.uses)
    return node.computes or bool(node.bodies)


def _is_shown_beside(neighbour: Node, node: Node) -> bool:
    """A matched node that works on weights has hidden neighbours only, so those are shown."""
    return _is_drawn(neighbour) or not _is_drawn(node)


def _neighbours(nodes: Collection[Node], inside: set[Node]) -> tuple[set[Node], list[str]]:
    readers: dict[Node, dict[Node, None]] = defaultdict(dict)
    found: set[Node] = set()
    for node in nodes:
        for use in node.uses:
            if use.source in inside and node not in inside and _is_shown_beside(node, use.source):
                readers[use.source][node] = None
    for node in inside:
        sources = dict.fromkeys(use.source for use in node.uses if _is_shown_beside(use.source, node))
        found.update(sources, list(readers[node])[:_MOST_NEIGHBOURS])
    left_out = {reader for group in readers.values() for reader in group} - found
    omission = f"Left out: {counted(len(left_out), 'more reader')} of results that are read in many places."
    return found - inside, [omission] if left_out else []


def _find_scope(model: str, places: dict[Node, Place], path: str) -> Group:
    scopes = {group.path: group for place in places.values() for group in place if group.path is not None}
    if not scopes:
        raise Error(f"{model} has no scopes. Choose a part of it with a match.")
    return scopes[find_path(model, path, scopes)]
