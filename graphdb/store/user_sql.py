"""Running a user's SQL, which may read anything and change nothing.

The cursor cannot write the database, change a setting or load an extension on its own. What it could
still do, such as COPY to a file, is refused here.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import duckdb

from graphdb.errors import QueryError
from graphdb.store.result import Result, execute
from graphdb.store.store import Store

_READ_ONLY = "Only SQL that reads is allowed here"
_QUERY_START = re.compile(r"select|from|with|values|table|(un)?pivot\w*|desc(ribe)?|show|summarize")
# Table functions that act, or that run SQL which this module would not see.
_ACTING_FUNCTION = re.compile(
    r"query|json_execute_serialized_sql|(force_)?checkpoint|truncate_duckdb_logs"
    r"|(en|dis)able_(logging|profiling)|(add|remove)_grammar_extension"
    r"|(create|destroy|register|deregister)_external_resource(_type)?"
)
_CALL = re.compile(r"(?<!\bwith )(?<!\bas )\b(\w+) \(")  # but not `WITH t (a)` or `AS t (a)`
_WRITING_CTE = re.compile(r"\b(?:as|materialized) (?:\( )+(copy|insert|update|delete|merge|truncate)\b")
_EXPLAIN = re.compile(r"^explain (analy[sz]e )?(\( (analy[sz]e|format)\b[^()]*\) )?")


def run_sql(
    store: Store, text: str, params: Mapping[str, Any] | Sequence[Any] | None, timeout: float | None
) -> Result:
    """Answer one read-only statement."""
    cursor = store.cursor(with_listings=True)
    try:
        _check(cursor, text)
        return execute(cursor, text, params, timeout)
    except BaseException:
        cursor.close()
        raise


def _check(cursor: duckdb.DuckDBPyConnection, text: str) -> None:
    try:
        text.encode()
        count = len(cursor.extract_statements(text))
    except (duckdb.Error, UnicodeEncodeError) as error:
        raise QueryError(str(error)) from error
    if count != 1:
        raise QueryError(f"Expected one SQL statement, found {count}.")
    # DuckDB's own statement type will not do: a COPY inside WITH is a SELECT to it, and a PIVOT is not.
    outline = _EXPLAIN.sub("", " ".join(_words(text)).strip("; "))
    first = outline.lstrip("( ").partition(" ")[0]
    if not _QUERY_START.fullmatch(first):
        raise QueryError(f"{_READ_ONLY}, not {first.upper()}.")
    if writing := _WRITING_CTE.search(outline):
        raise QueryError(f"{_READ_ONLY}, not {writing[1].upper()}.")
    for function in _CALL.findall(outline):
        if _ACTING_FUNCTION.fullmatch(function):
            raise QueryError(f"{_READ_ONLY}, not the function {function}().")


def _words(text: str) -> list[str]:
    """The tokens in lower case, without comments and quotes. Quoted text stays one word."""
    encoded = text.encode()  # DuckDB counts bytes
    tokens = duckdb.tokenize(text)
    ends = [start for start, _ in tokens[1:]] + [len(encoded)]
    return [
        word if sort == duckdb.token_type.operator else re.sub(r"\W", "", word)
        for (start, sort), end in zip(tokens, ends, strict=True)
        if sort != duckdb.token_type.comment and (word := encoded[start:end].decode().strip().lower())
    ]
