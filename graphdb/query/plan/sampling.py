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
    """A walk starts from at most `starts` rows, and goes at most `hops` beyond its lower bound.

    That holds for the walks that stand before the offset `end` in the query.
    """

    starts: int
    hops: int | None
    end: int


class Sampling(NamedTuple):
    """The first of `samples` in which the query `opening` has so many `rows` can stand in for the whole."""

    opening: syntax.Query
    rows: int
    samples: list[Sample]


_STARTS_AND_HOPS = ((16, 4), (16, 16), (256, 24), (256, None))


def sampling(query: syntax.Query, parameters: Mapping[str, Any]) -> Sampling | None:
    """For a query with a repeat and then a LIMIT, if any so many rows will do there."""
    if len(query.parts) > 1:
        return None
    clauses = query.parts[0]
    for index, clause in enumerate(clauses):
        if not isinstance(clause, syntax.Projection):
            continue
        if clause.order or clause.skip or syntax.aggregates_in(clause.items):
            return None
        if clause.limit:
            rows = _row_count(clause.limit, parameters)
            if rows is None or not any(map(_has_repeat, clauses[:index])):
                return None
            opening = query._replace(parts=((*clauses[:index], *_as_last(clause)),))
            samples = [Sample(starts, hops, clause.at) for starts, hops in _STARTS_AND_HOPS]
            return Sampling(opening, rows, samples)
    return None


def _as_last(clause: syntax.Projection) -> tuple[syntax.Projection, ...]:
    """The end of a query that has the rows which the clause's LIMIT leaves."""
    if clause.word == "RETURN":
        return (clause,)
    one = syntax.Item(clause.at, syntax.Literal(clause.at, 1), "one", True)
    return clause._replace(where=None), syntax.Projection(clause.at, "RETURN", (one,))


def _row_count(limit: syntax.Expression, parameters: Mapping[str, Any]) -> int | None:
    match limit:
        case syntax.Literal(_, count):
            pass
        case syntax.Parameter(_, name):
            count = parameters[name]
        case _:
            return None
    return count if isinstance(count, int) and 0 < count <= _MOST_ROWS else None


def _has_repeat(clause: syntax.Clause) -> bool:
    if not isinstance(clause, syntax.Match) or clause.optional:
        return False
    return any(hop.repeat for pattern in clause.patterns for hop in pattern.relationships)
