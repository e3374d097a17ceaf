"""Small questions to the database, each asked once."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import duckdb

from graphdb.store.execution import NO_DEADLINE, Deadline, Row, stoppably

Memo = dict[Hashable, Any]
T = TypeVar("T")

_MEMO_SIZE = 1000
# DuckDB takes 20 microseconds to plan each item of a list, and next to nothing for the same in a string.
_SHORT_LIST = 50


class Lookups:
    """`memo` keeps the answers for later statements, and so must not outlast a change to the database."""

    def __init__(self, cursor: duckdb.DuckDBPyConnection, memo: Memo | None = None) -> None:
        self.cursor = cursor
        self._memo = {} if memo is None else memo

    def rows(
        self, sql: str, values: Mapping[str, Any] | Sequence[Any] = (), deadline: Deadline = NO_DEADLINE
    ) -> list[Row]:
        def ask() -> list[Row]:
            return stoppably(self.cursor, lambda: self.cursor.execute(sql, values).fetchall(), deadline)

        return self.remembered((sql, repr(values)), ask)

    def remembered(self, key: Hashable, work: Callable[[], T]) -> T:
        """What `work` gave for this key before, or else what it gives now."""
        answer: T | None = self._memo.get(key)
        if answer is None:
            answer = work()
            if len(self._memo) >= _MEMO_SIZE:
                self._memo.clear()
            self._memo[key] = answer
        return answer

    def attempt(
        self, sql: str, values: Mapping[str, Any], deadline: Deadline = NO_DEADLINE
    ) -> list[Row] | None:
        """As `rows`, but None if the statement fails or is not done by the deadline."""
        if deadline.seconds_left() <= 0:
            return None
        try:
            return self.rows(sql, values, deadline)
        except duckdb.Error:
            with suppress(duckdb.TransactionException):  # the failure spoils a transaction, if there is one
                self.cursor.execute("ROLLBACK").execute("BEGIN TRANSACTION READ ONLY")
            return None


def among(model_ids: frozenset[int] | None, column: str = "model_id") -> str:
    """The condition that a row belongs to one of these models. None stands for all."""
    if model_ids is None:
        return "true"
    listed = ", ".join(map(str, sorted(model_ids)))
    if len(model_ids) > _SHORT_LIST:
        return f"{column} IN (SELECT unnest(CAST('[{listed}]' AS BIGINT[])))"
    return f"{column} IN ({listed})" if model_ids else "false"
