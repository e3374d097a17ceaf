"""The groups in which each node stands."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from graphdb.report.draw.parts import Group, Place
from graphdb.report.graph import Node
from graphdb.report.subject import Subject

_SMALL_CALL = 8  # ops


def load_places(subject: Subject, nodes: Sequence[Node]) -> dict[Node, Place]:
    """A nested graph is a group inside those of its owner."""
    chains: dict[int | None, Place] = {None: ()}
    for scope_id, parent_id, name, module, path, fingerprint in subject.rows(
        """SELECT scope_id, parent_id, name, module, path, fingerprint FROM scope
        WHERE model_id = $model ORDER BY depth"""
    ):
        chains[scope_id] = (*chains[parent_id], Group("scope", path, name, module, path, fingerprint))
    titles = dict(subject.rows("SELECT graph_id, name FROM graph WHERE model_id = $model"))
    places: dict[Node, Place] = {}
    waiting: list[tuple[Node, Place, bool]] = list(_reversed([node for node in nodes if not node.nested], ()))
    while waiting:
        node, around, is_entered = waiting.pop()
        place = chains[node.scope_id]
        if around:
            place = (*around, *(scope for scope in place if scope not in around))
        if is_entered or not node.bodies:
            places[node] = place
            continue
        waiting.append((node, around, True))  # an owner comes after its bodies, whose results it takes
        for body in filter(None, reversed(node.bodies)):
            title = titles[body[0].graph_id] or "body"
            group = Group("graph", f"graph {body[0].number}", title, f"in {node.kind}")
            waiting += _reversed(body, (*place, group))
    return places


def _reversed(graph: Sequence[Node], around: Place) -> Iterator[tuple[Node, Place, bool]]:
    """The nodes of one graph from its outputs, through its steps, to its inputs and stored values."""

    def turn(node: Node) -> tuple[bool, int]:
        return node.kind == "Output", node.number if node.computes else -1

    return ((node, around, False) for node in reversed(sorted(graph, key=turn)))  # noqa: C413


def is_kernel(node: Node) -> bool:
    """Whether people think of it as one op, though it has a body: a fusion, or a small call."""
    if node.kind != "Call":
        return node.kind == "Fusion"
    ops = [inner for body in node.bodies for inner in body if inner.step is not None]
    return len(ops) <= _SMALL_CALL and not any(op.bodies for op in ops)


def with_owners(places: dict[Node, Place], is_wanted: Callable[[Node], bool]) -> dict[Node, Place]:
    """Put each wanted op in one group with its nested graphs. That group stands for an only graph."""
    owners = {
        node: Group("owner", f"owner {node.number}", _owner_name(node, places), node.kind)
        for node in places
        if node.bodies and is_wanted(node)
    }
    if not owners:
        return places
    instead: dict[Group, Place] = {}
    for node, owner in owners.items():
        for graph in _graphs_of(node, places):
            instead[graph] = (owner, graph) if len(node.bodies) > 1 else (owner,)

    @cache
    def moved(place: Place) -> Place:
        return tuple(each for group in place for each in instead.get(group, [group]))

    return {
        node: (*moved(place), owners[node]) if node in owners else moved(place)
        for node, place in places.items()
    }


def _graphs_of(owner: Node, places: dict[Node, Place]) -> Iterator[Group]:
    for body in owner.bodies:
        place = next((places[inner] for inner in body if inner in places), ())
        yield from [group for group in place if group.kind == "graph"][-1:]


def _owner_name(owner: Node, places: dict[Node, Place]) -> str:
    """Where the op's name is a mere number, that of its graph."""
    if owner.name and not owner.name.isdigit():
        return owner.name
    return next((graph.name for graph in _graphs_of(owner, places)), "")


def with_phases(places: dict[Node, Place]) -> dict[Node, Place]:
    """In a training step, a module is drawn once for each phase.

    An op of no phase joins the one before, unless the dump does not mark its forward pass.
    """
    phases = {node.phase for node in places if not node.nested} - {None}
    if len(phases) < 2:
        return places

    @cache
    def in_phase(group: Group, phase: str) -> Group:
        return replace(group, key=f"{phase} {group.key}") if group.kind == "scope" else group

    @cache
    def outermost(phase: str) -> Group:
        return Group("phase", f"{phase} phase", phase)

    @cache
    def moved(place: Place, phase: str) -> Place:
        return outermost(phase), *(in_phase(group, phase) for group in place)

    phase: str | None = next(node.phase for node in places if node.phase)
    phased: dict[Node, Place] = {}
    waiting = []  # the nodes of nested graphs, for their owner
    for node, place in places.items():
        if node.family == "Boundary" and not node.nested:
            phased[node] = place
            continue
        waiting.append(node)
        if not node.nested:
            phase = node.phase or (phase if "forward" in phases else None)
            for each in waiting:
                phased[each] = moved(places[each], phase) if phase else places[each]
            waiting.clear()
    return phased | {node: places[node] for node in waiting}


def with_strays_placed(places: dict[Node, Place], ignored: set[Node]) -> dict[Node, Place]:
    """Draw an op without a scope, as quantizers and optimizers add them, in the module that it interrupts."""
    placed: dict[Node, Place] = {}
    strays: list[Node] = []
    before: Place = ()
    for node, place in places.items():
        if node.step is None or node.nested or node in ignored:
            continue
        if not place:
            strays.append(node)
            continue
        if strays:
            placed |= dict.fromkeys(strays, tuple(group for group in before if group in place))
        before, strays = place, []
    return places | placed
