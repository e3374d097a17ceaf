"""The way into the query language: run a query, explain it, or list its parameters."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import duckdb

from graphdb.errors import QueryError
from graphdb.query import syntax
from graphdb.query.catalog import Catalog
from graphdb.query.clauses.query import Compiled, compile_query
from graphdb.query.glossary import glossary
from graphdb.query.matches import Elements, returning_everything
from graphdb.query.mistake import TOO_COMPLEX, Mistake
from graphdb.query.parsing.parser import parse
from graphdb.query.sql import Statement
from graphdb.store.result import Result, execute

__all__ = ["Elements", "explain_query", "find_elements", "glossary", "parameter_names", "run_query"]

# A column's name may hold anything, so those are matched too, in order to be skipped.
PLACEHOLDER = re.compile(r'AS "(?:[^"]|"")*"|\$(p\d+)')


def run_query(
    cursor: duckdb.DuckDBPyConnection,
    text: str,
    params: Mapping[str, Any],
    model_ids: Sequence[int] | None,
    timeout: float | None,
    memo: dict[Any, Any] | None = None,
) -> Result:
    """Answer a query over the models in `model_ids`, or over all. The result takes the cursor over."""
    try:
        statement, compiled = _compile(Catalog(cursor, {} if memo is None else memo), text, params, model_ids)
    except BaseException:
        cursor.close()
        raise
    values = {name: statement.values[name] for name in PLACEHOLDER.findall(compiled.sql) if name}
    result = execute(cursor, compiled.sql, values, timeout, generated=True)
    result.columns, result.byte_columns = compiled.columns, compiled.byte_columns
    return result


def find_elements(
    cursor: duckdb.DuckDBPyConnection,
    text: str,
    params: Mapping[str, Any],
    model_ids: Sequence[int] | None,
    timeout: float | None = None,
) -> Iterator[Elements]:
    """For each row of a query, the nodes and tensors that it holds. This takes the cursor over.

    The query may lack RETURN. Its rows then hold its variables and the unnamed nodes of its patterns.
    """
    with cursor:
        statement = Statement(
            Catalog(cursor, {}), params, None if model_ids is None else frozenset(model_ids)
        )
        with _located(text):
            query = returning_everything(parse(text, needs_return=False))
            compiled = compile_query(statement, query, as_ids=True)
        values = {name: statement.values[name] for name in PLACEHOLDER.findall(compiled.sql) if name}
        for row in execute(cursor, compiled.sql, values, timeout, generated=True):
            elements = Elements(set(), set())
            for value, type_ in zip(row, compiled.types, strict=True):
                elements.add(value, type_)
            yield elements


def explain_query(
    cursor: duckdb.DuckDBPyConnection, text: str, params: Mapping[str, Any], model_ids: Sequence[int] | None
) -> str:
    """The SQL of a query with its values written in, ready for any DuckDB client."""
    statement, compiled = _compile(Catalog(cursor, {}), text, params, model_ids)
    legend = "".join(f"-- model_id {id_} is {name!r}\n" for name, id_ in statement.catalog.model_ids.items())
    return legend + PLACEHOLDER.sub(
        lambda m: _literal(statement.values[m[1]]) if m[1] else m[0], compiled.sql
    )


def parameter_names(text: str) -> list[str]:
    """The names of the `$parameters` that a query uses, in the order of their first use."""
    with _located(text):
        used = sorted(node for node in syntax.walk(parse(text)) if isinstance(node, syntax.Parameter))
    return list(dict.fromkeys(parameter.name for parameter in used))


def _compile(
    catalog: Catalog, text: str, params: Mapping[str, Any], model_ids: Sequence[int] | None
) -> tuple[Statement, Compiled]:
    statement = Statement(catalog, params, None if model_ids is None else frozenset(model_ids))
    with _located(text):
        return statement, compile_query(statement, parse(text))


@contextmanager
def _located(text: str) -> Iterator[None]:
    try:
        yield
    except Mistake as mistake:
        raise mistake.locate(text) from None
    except RecursionError:
        raise QueryError(TOO_COMPLEX) from None


def _literal(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, str):
        return _string_literal(value)
    text = repr(value)
    if isinstance(value, float) and not math.isfinite(value):
        return f"CAST('{text}' AS DOUBLE)"
    if isinstance(value, float) and "e" not in text:
        text += "e0"  # without an exponent it would be a DECIMAL
    return f"({text})" if text.startswith("-") else text


def _string_literal(text: str) -> str:
    """Control characters are spelled with chr(), so that the SQL is safe to print."""
    pieces = [
        char.replace("'", "''") if char.isprintable() else f"' || chr({ord(char)}) || '" for char in text
    ]
    quoted = f"'{''.join(pieces)}'"
    return quoted if text.isprintable() else f"({quoted})"
