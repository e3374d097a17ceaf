"""No relationship is used twice in one MATCH. These functions tell which hops could break that rule."""

from collections.abc import Sequence

from graphdb.query.plan.graph import Hop, Vertex
from graphdb.query.words import DATA_RELATIONSHIPS


def may_coincide(a: Hop, b: Hop) -> bool:
    """Whether two hops could match the same relationship."""
    if not a.type.members & b.type.members:
        return False
    if a.repeat or b.repeat or a.is_undirected or b.is_undirected:
        return True
    return all(x.kinds & y.kinds for x, y in zip(a.source_and_target, b.source_and_target, strict=True))


def one_way_types(*hops: Hop) -> set[str]:
    """The relationship types that run the same way as the repeats among `hops`.

    There are none if those repeats can turn back, and so return to a node without a cycle in the model.
    """
    if any(hop.is_undirected for hop in hops):
        return set()
    taken = {name for hop in hops if hop.repeat for name in hop.type_names}
    if taken <= {*DATA_RELATIONSHIPS, "EDGE"}:
        return {*DATA_RELATIONSHIPS, *taken}
    return taken if len(taken) == 1 else set()


def junction(walk: Hop, other: Hop, hops: Sequence[Hop]) -> Vertex | None:
    """If one of two hops lies wholly before the other among `hops`, the vertex at which the first ends.

    The two can then share a relationship only on a cycle through that vertex.
    """
    along = one_way_types(walk, other)
    if not along:
        return None
    arrows = [hop.source_and_target for hop in hops if not hop.is_undirected and hop.type_names <= along]
    for first, second in ((walk, other), (other, walk)):
        (_, end), (start, _) = first.source_and_target, second.source_and_target
        if start in _downstream(end, arrows):
            return end
    return None


def meets_only_on_arrival(walk: Hop, other: Hop, end: Vertex) -> bool:
    """Whether the single hop `other` can only be the last hop of a plain `*` towards `end`, cycles aside.

    That is so in `(a)-[*]->(end)<--(b)`, where both arrows point at `end`, and if both leave it.
    """
    is_plain = walk.repeat is not None and (walk.repeat.least, walk.repeat.most) == (1, None)
    if not is_plain or other.repeat or not one_way_types(walk, other):
        return False
    return (end, end) in zip(walk.source_and_target, other.source_and_target, strict=True)


def _downstream(start: Vertex, arrows: Sequence[tuple[Vertex, Vertex]]) -> set[Vertex]:
    reached = {start}
    while more := {target for source, target in arrows if source in reached} - reached:
        reached |= more
    return reached
