"""Which nodes a picture shows, and the frames in which each of them stands."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from graphdb.display import counted
from graphdb.errors import Error, did_you_mean_path
from graphdb.query.run import Elements
from graphdb.report.graph import Node
from graphdb.report.subject import Subject

_MOST_NEIGHBOURS = 8


class Group(NamedTuple):
    """A scope, or a nested graph."""

    table: str
    id: int
    name: str
    module: str | None = None
    path: str | None = None


Place = tuple[Group, ...]


class Selection(NamedTuple):
    places: dict[Node, Place]
    """The nodes to draw, each with the groups around it from the outermost in."""
    outside: set[Node]
    """Those that are drawn only as neighbours."""
    matches: Elements
    omissions: list[str]


def select_all(subject: Subject, nodes: Sequence[Node]) -> Selection:
    places = {node: place for node, place in _places(subject, nodes).items() if _is_drawn(node)}
    return Selection(places, set(), Elements(set(), set()), [])


def select_scope(subject: Subject, nodes: Sequence[Node], path: str) -> Selection:
    """The nodes in a scope, and those outside that they read or feed."""
    places = _places(subject, nodes)
    scope = _find_scope(subject, places, path)
    inside = {
        node: place[place.index(scope) + 1 :]
        for node, place in places.items()
        if scope in place and _is_drawn(node)
    }
    if not inside:
        raise Error(f"The scope '{scope.path}' has no ops, only weights or constants.")
    outside, omissions = _neighbours(nodes, set(inside))
    shown = {node: inside.get(node, ()) for node in nodes if node in inside or node in outside}
    return Selection(shown, outside, Elements(set(), set()), omissions)


def select_matches(subject: Subject, nodes: Sequence[Node], matches: Elements) -> Selection:
    """The matched nodes with their neighbours, and the producer and readers of each matched tensor."""
    matched = {node for node in nodes if node.id in matches.nodes}
    outside, omissions = _neighbours(nodes, matched)
    for node in nodes:
        if any(
            tensor and tensor.id in matches.tensors
            for tensor in (*node.results, *(u.tensor for u in node.uses))
        ):
            outside.add(node)
    places = {
        node: place for node, place in _places(subject, nodes).items() if node in matched or node in outside
    }
    return Selection(places, outside - matched, matches, omissions)


def _is_drawn(node: Node) -> bool:
    """Weights, constants, plumbing and arithmetic on plain numbers are not."""
    if node.kind == "Input":
        return any(tensor.role not in ("weight", "constant") for tensor in node.results)
    if node.kind == "Output":  # the results of a nested graph are drawn as going to its owner
        return not node.nested and any(use.tensor for use in node.uses)
    return node.step is not None or bool(node.bodies)


def _neighbours(nodes: Sequence[Node], inside: set[Node]) -> tuple[set[Node], list[str]]:
    readers: dict[Node, dict[Node, None]] = defaultdict(dict)
    found: set[Node] = set()
    for node in filter(_is_drawn, nodes):
        for use in node.uses:
            if use.source in inside and node not in inside:
                readers[use.source][node] = None
    for node in inside:
        sources = dict.fromkeys(use.source for use in node.uses if _is_drawn(use.source))
        found.update(sources, list(readers[node])[:_MOST_NEIGHBOURS])
    left_out = {reader for group in readers.values() for reader in group} - found
    omission = f"Left out: {counted(len(left_out), 'more reader')} of results that are read in many places."
    return found - inside, [omission] if left_out else []


def _find_scope(subject: Subject, places: dict[Node, Place], path: str) -> Group:
    scopes = {group.path: group for place in places.values() for group in place if group.path is not None}
    if not scopes:
        raise Error(f"{subject.model['name']} has no scopes. Choose a part of it with --match.")
    # PyTorch users know layers/0/mlp as layers.0.mlp.
    dotted = {known.replace("/", "."): group for known, group in scopes.items()}
    if scope := scopes.get(path) or dotted.get(path.strip("/").replace("/", ".")):
        return scope
    advice = did_you_mean_path(path, scopes) or " `graphdb show` lists its modules."
    raise Error(f"{subject.model['name']} has no scope '{path}'.{advice}")


def _places(subject: Subject, nodes: Sequence[Node]) -> dict[Node, Place]:
    """A nested graph is a group inside those of its owner."""
    chains: dict[int | None, Place] = {None: ()}
    for scope_id, parent_id, *names in subject.rows(
        "SELECT scope_id, parent_id, name, module, path FROM scope WHERE model_id = $model ORDER BY depth"
    ):
        chains[scope_id] = (*chains[parent_id], Group("scope", scope_id, *names))
    titles = dict(subject.rows("SELECT graph_id, name FROM graph WHERE model_id = $model"))
    places = {node: chains[node.scope_id] for node in nodes}
    for owner, body in _bodies(nodes):
        group = Group("graph", body[0].graph_id, titles[body[0].graph_id] or "body", f"in {owner.kind}")
        around = (*places[owner], group)
        for node in body:
            places[node] = (*around, *(scope for scope in places[node] if scope not in around))
    return places


def _bodies(nodes: Sequence[Node]) -> Iterator[tuple[Node, list[Node]]]:
    """Outer ones first."""
    owners = [node for node in nodes if node.bodies and not node.nested]
    for owner in owners:
        for body in filter(None, owner.bodies):
            yield owner, body
            owners += (node for node in body if node.bodies)
