"""From a row of an answer back to the matches that gave it, even if the row holds only names and sums."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from graphdb.query.catalog import Catalog
from graphdb.query.elements import returning_everything
from graphdb.query.parsing import syntax
from graphdb.query.parsing.parser import parse
from graphdb.query.sql.clauses.query import compile_query
from graphdb.query.sql.statement import Statement
from graphdb.store.memo import Lookups
from graphdb.store.result import execute
from graphdb.store.store import Store

_MOST_MATCHES = 5000


class Behind(NamedTuple):
    matches: list[dict[str, Any]]
    """For each match its variables, and the unnamed nodes of its patterns."""
    is_cut: bool


def rows_behind(
    store: Store,
    text: str,
    params: Mapping[str, Any],
    model_ids: Sequence[int] | None,
    row: Mapping[str, Any],
) -> Behind:
    """What reaches the query's RETURN and has the values of `row`: one match, or all those of a group."""
    query, is_cut = parse(text), False
    matches: list[dict[str, Any]] = []
    cells = {f" cell {name}": value for name, value in row.items()}  # names that no query has
    models = None if model_ids is None else frozenset(model_ids)
    for clauses in query.parts:
        with store.cursor() as cursor:
            statement = Statement(Catalog(Lookups(cursor)), {**params, **cells}, models)
            compiled = compile_query(statement, _narrowed(query._replace(parts=(clauses,)), row))
            result = execute(cursor, compiled.sql.text, compiled.sql.parameters(), generated=True)
            found = [dict(zip(compiled.columns, each, strict=True)) for each in result]
        is_cut |= len(found) == _MOST_MATCHES
        # Floats, lists and maps are compared here, since to the language [1, null] does not equal itself.
        matches += (each for each in found if all(each.get(key, v) == v for key, v in cells.items()))
    return Behind(matches, is_cut)


def _narrowed(query: syntax.Query, row: Mapping[str, Any]) -> syntax.Query:
    """`... RETURN a, count(*)` becomes `... WITH * WHERE a = $cell RETURN *, a AS cell LIMIT many`."""
    [(*before, last)] = query.parts
    assert isinstance(last, syntax.Projection)
    at = last.at
    expressions: dict[str, syntax.Expression] = {name: syntax.Variable(at, name) for name in row}
    expressions |= {item.name: item.expression for item in last.items}
    keys = {name: each for name, each in expressions.items() if not syntax.aggregates_in(each)}
    tests: list[syntax.Expression] = [syntax.Literal(at, True)]
    for name, expression in keys.items():
        if row[name] is None:
            tests.append(syntax.Unary(at, "IS NULL", expression))
        elif isinstance(row[name], str | int):
            tests.append(syntax.Binary(at, "=", expression, syntax.Parameter(at, f" cell {name}")))
    narrowing = syntax.Projection(at, "WITH", (), star=True, where=syntax.Logic(at, "AND", tuple(tests)))
    [(*named, everything)] = returning_everything(query._replace(parts=((*before, narrowing),))).parts
    assert isinstance(everything, syntax.Projection)
    items = [syntax.Item(at, expression, f" cell {name}", True) for name, expression in keys.items()]
    items.append(syntax.Item(at, syntax.Literal(at, 1), " found", True))  # there may be nothing else
    returning = everything._replace(items=tuple(items), limit=syntax.Literal(at, _MOST_MATCHES))
    return query._replace(parts=((*named, returning),))
