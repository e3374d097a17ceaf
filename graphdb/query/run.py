"""The way into the query language: run a query, explain it, or list its parameters."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple, Self

import duckdb

from graphdb.completeness.warnings import suspects, warnings_for
from graphdb.errors import QueryError
from graphdb.query.catalog import Catalog
from graphdb.query.elements import Elements, returning_everything
from graphdb.query.glossary import glossary
from graphdb.query.mistake import TOO_COMPLEX, Mistake
from graphdb.query.parsing import syntax
from graphdb.query.parsing.parser import parse
from graphdb.query.plan.rewrites import simplified
from graphdb.query.plan.sampling import Sample, Sampling, sampling
from graphdb.query.sql.clauses.query import Compiled, compile_query
from graphdb.query.sql.figures import readings
from graphdb.query.sql.statement import Statement
from graphdb.store.execution import Deadline
from graphdb.store.memo import Lookups, Memo
from graphdb.store.result import Result, execute

__all__ = ["Elements", "explain_query", "find_elements", "glossary", "parameter_names", "run_query"]

_SAMPLE_SECONDS = 4.0  # of CPU time, for all the samples of a query


class _Prepared(NamedTuple):
    """All that is needed to run a query. It holds on to nothing of the compiler's, which has a cursor."""

    sql: str
    values: dict[str, object]
    columns: list[str]
    byte_columns: frozenset[str]
    warnings: Sequence[str]

    @classmethod
    def of(cls, compiled: Compiled, warnings: Sequence[str] = ()) -> Self:
        sql = compiled.sql
        return cls(sql.text, sql.parameters(), list(compiled.columns), compiled.byte_columns, warnings)

    def execute(self, cursor: duckdb.DuckDBPyConnection, timeout: float | None) -> Result:
        result = execute(cursor, self.sql, self.values, timeout, generated=True)
        result.columns, result.byte_columns = list(self.columns), self.byte_columns
        result.warnings += self.warnings
        return result


def run_query(
    cursor: duckdb.DuckDBPyConnection,
    text: str,
    params: Mapping[str, Any],
    model_ids: Sequence[int] | None,
    timeout: float | None,
    memo: Memo | None = None,
) -> Result:
    """Answer a query over the models in `model_ids`, or over all. The result takes the cursor over."""
    lookups = Lookups(cursor, memo)
    prepare = partial(_prepare, lookups, text, params, model_ids, timeout)
    try:
        # With a timeout, the warnings can depend on the clock.
        key = _as_json([params, model_ids]) if timeout is None else None
        prepared = lookups.remembered(("query", text, key), prepare) if key else prepare()
    except BaseException:
        cursor.close()
        raise
    return prepared.execute(cursor, timeout)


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
        with _located(text):
            query = simplified(returning_everything(parse(text, needs_return=False)))
            compiled = compile_query(_statement(Lookups(cursor), params, model_ids), query, as_ids=True)
        for row in _Prepared.of(compiled).execute(cursor, timeout):
            elements = Elements(set(), set())
            for value, type_ in zip(row, compiled.columns.values(), strict=True):
                elements.add(value, type_)
            yield elements


def explain_query(
    cursor: duckdb.DuckDBPyConnection, text: str, params: Mapping[str, Any], model_ids: Sequence[int] | None
) -> str:
    """The SQL of a query with its values written in, ready for any DuckDB client."""
    statement = _statement(Lookups(cursor), params, model_ids)
    with _located(text):
        compiled = compile_query(statement, simplified(parse(text)))
    legend = "".join(f"-- model_id {id_} is {name!r}\n" for name, id_ in statement.catalog.model_ids.items())
    return legend + compiled.sql.with_literals()


def parameter_names(text: str) -> list[str]:
    """The names of the `$parameters` that a query uses, in the order of their first use."""
    with _located(text):
        used = sorted(node for node in syntax.walk(parse(text)) if isinstance(node, syntax.Parameter))
    return list(dict.fromkeys(parameter.name for parameter in used))


def _prepare(
    lookups: Lookups,
    text: str,
    params: Mapping[str, Any],
    model_ids: Sequence[int] | None,
    timeout: float | None,
) -> _Prepared:
    new_statement = partial(_statement, lookups, params, model_ids)
    with _located(text):
        query, statement = simplified(parse(text)), new_statement()
        compiled = compile_query(statement, query)
        warnings = list(dict.fromkeys(caution.as_warning(text) for caution in statement.cautions))
        may_warn = any(suspects(lookups, each.figure, each.models) for each in readings(compiled.sql))
        probing = compile_query(new_statement(is_probing=True), query) if may_warn else None
        if sample := _sample_that_suffices(sampling(query, params), new_statement, lookups, timeout):
            # Without a filter on figures, only the rows of the sample can lack one.
            is_unfiltered = probing and probing.sql == compiled.sql
            compiled = compile_query(new_statement(sample=sample), query)
            probing = compiled if is_unfiltered else probing
        if probing:
            warnings += warnings_for(lookups, readings(probing.sql), timeout)
    return _Prepared.of(compiled, warnings)


def _statement(
    lookups: Lookups, params: Mapping[str, Any], model_ids: Sequence[int] | None, **options: Any
) -> Statement:
    return Statement(Catalog(lookups), params, None if model_ids is None else frozenset(model_ids), **options)


def _sample_that_suffices(
    wanted: Sampling | None, new_statement: Callable[..., Statement], lookups: Lookups, timeout: float | None
) -> Sample | None:
    """The first sample that has enough rows, as far as that can be told quickly."""
    if wanted is None:
        return None
    deadline = Deadline(timeout, _SAMPLE_SECONDS)
    for sample in wanted.samples:
        rows = compile_query(new_statement(sample=sample), wanted.opening, as_ids=True).sql
        counted = lookups.attempt(f"SELECT count(*) FROM ({rows.text})", rows.parameters(), deadline)
        if counted is None:
            return None
        if counted == [(wanted.rows,)]:
            return sample
    return None


def _as_json(value: object) -> str | None:
    try:
        return json.dumps(value)
    except (TypeError, ValueError, RecursionError):
        return None


@contextmanager
def _located(text: str) -> Iterator[None]:
    """Turn the compiler's mistakes into errors that show their place in `text`."""
    try:
        yield
    except Mistake as mistake:
        raise mistake.locate(text) from None
    except RecursionError:
        raise QueryError(TOO_COMPLEX) from None
