"""Small searches that can stand in for a large one, when any few rows will do.

    MATCH p = (a:Add)-[*..100]->(b) RETURN p LIMIT 5

A walk from a few starts and over a few hops finds only paths that the whole walk would find too. If it finds
five, they are an answer.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from graphdb.query.parsing import syntax

_MOST_ROWS = 10_000


class Sample(NamedTuple):
    """A walk starts from at most `starts` rows, and goes at most `hops` beyond its lower bound."""

    starts: int
    hops: int


SAMPLES = (Sample(16, 4), Sample(16, 16), Sample(256, 24))


def rows_that_suffice(query: syntax.Query, parameters: Mapping[str, Any]) -> int | None:
    """The LIMIT of a query that has a repeat, if any so many of its rows are an answer."""
    *clauses, last = query.parts[0]
    if len(query.parts) > 1 or not isinstance(last, syntax.Projection):
        return None
    projections = [clause for clause in (*clauses, last) if isinstance(clause, syntax.Projection)]
    if any(clause.order or clause.skip or syntax.aggregates_in(clause.items) for clause in projections):
        return None
    if any(clause.limit for clause in projections[:-1]) or not any(map(_has_repeat, clauses)):
        return None
    match last.limit:
        case syntax.Literal(_, limit):
            pass
        case syntax.Parameter(_, name):
            limit = parameters[name]
        case _:
            return None
    return limit if isinstance(limit, int) and 0 < limit <= _MOST_ROWS else None


def _has_repeat(clause: syntax.Clause) -> bool:
    if not isinstance(clause, syntax.Match) or clause.optional:
        return False
    return any(hop.repeat for pattern in clause.patterns for hop in pattern.relationships)
