"""Checks the form of a pattern, which the grammar leaves loose so that the errors can be specific."""

from collections.abc import Sequence

from lark import Token

from graphdb.query.mistake import Mistake
from graphdb.query.parsing import syntax as s

MAX_DIGITS = 9
NOT_A_BOUND = "A number of hops is a whole number of at most nine digits."


def pattern(at: int, pieces: Sequence[s.NodePattern | s.RelationshipPattern]) -> s.Pattern:
    """Pair nodes with relationships. Beside a repeated group, a node may be left out."""
    nodes: list[s.NodePattern] = []
    hops: list[s.RelationshipPattern] = []
    for piece in pieces:
        after_node = len(nodes) > len(hops)
        if isinstance(piece, s.NodePattern):
            if after_node:
                raise Mistake("Two nodes need an arrow or a comma between them.", piece.at)
            nodes.append(piece)
            continue
        if not after_node:
            if piece.ends is None or (hops and hops[-1].ends is None):
                raise Mistake("An arrow needs a node at each end, even an empty one: ().", piece.at)
            nodes.append(s.NodePattern(piece.at))
        hops.append(piece)
    if len(nodes) == len(hops):
        if hops[-1].ends is None:
            raise Mistake("An arrow needs a node at each end, even an empty one: ().", hops[-1].at)
        nodes.append(s.NodePattern(hops[-1].at))
    return s.Pattern(at, tuple(nodes), tuple(hops))


def group(inner: s.Pattern, where: s.Expression | None, times: s.Repeat | None) -> s.RelationshipPattern:
    """A group such as `(()-->(:Layout))*`, as one repeated hop."""
    if times is None:
        raise Mistake("A pattern in parentheses needs *, + or {m,n} after it.", inner.at)
    if len(inner.relationships) != 1 or inner.relationships[0].repeat:
        raise Mistake("A repeated group holds exactly one hop, as in (()-->(:Layout))*.", inner.at)
    hop = inner.relationships[0]
    conditions = (*s.conjuncts(hop.where), *s.conjuncts(where))
    both = s.Logic(inner.at, "AND", conditions) if conditions else None
    return hop._replace(repeat=times, where=both, ends=(inner.nodes[0], inner.nodes[1]))


def shortest(inner: s.Pattern, which: str) -> s.Pattern:
    """The pattern inside `shortestPath( )`."""
    if len(inner.relationships) != 1:
        raise Mistake("A shortest path is between two nodes, as in shortestPath((a)-[*]->(b)).", inner.at)
    hop = inner.relationships[0]
    return inner._replace(
        relationships=(hop._replace(repeat=hop.repeat or s.Repeat(hop.at, 1, 1)),), shortest=which
    )


def bound(token: Token) -> int:
    """The m or n of `*m..n` or `{m,n}`."""
    if not (token.isdecimal() and len(token) <= MAX_DIGITS):
        raise Mistake(NOT_A_BOUND, token.start_pos)
    return int(token)
