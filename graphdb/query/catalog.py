"""The few things that the compiler asks the database, to point at a mistake or to plan a walk."""

from collections.abc import Sequence
from typing import Any

import duckdb

from graphdb.query.mistake import Mistake
from graphdb.query.models import Models, in_models
from graphdb.store.execution import Row, stoppably
from graphdb.store.selection import MODEL_NAMED, no_such_model

_MEMO_SIZE = 1000

# From the highest id on a cycle, its `top`, a link leads back, and the rest of the way stays below the top.
_NODES_ON_CYCLES = """
WITH RECURSIVE links AS MATERIALIZED ({links}),
ahead(top_id, node_id, model_id) AS (
  SELECT src_id, dst_id, model_id FROM links WHERE dst_id <= src_id
  UNION SELECT top_id, dst_id, ahead.model_id FROM ahead JOIN links ON src_id = node_id WHERE dst_id <= top_id
), around(top_id, node_id, model_id) AS (
  SELECT * FROM ahead WHERE node_id = top_id
  UNION SELECT ahead.* FROM around JOIN links ON dst_id = around.node_id
  JOIN ahead ON ahead.top_id = around.top_id AND ahead.node_id = src_id
)
SELECT model_id, list(DISTINCT node_id ORDER BY node_id) FROM around GROUP BY model_id ORDER BY model_id"""


class Catalog:
    """`memo` keeps the answers for later queries, and so must not outlast a change to the database."""

    def __init__(self, cursor: duckdb.DuckDBPyConnection, memo: dict[Any, Any]) -> None:
        self._cursor, self._memo = cursor, memo
        self.model_ids: dict[str, int] = {}

    def model_id(self, name: str) -> int:
        """The id of the model called `name`, which is then kept in `model_ids`."""
        if name not in self.model_ids:
            found = self._ask(MODEL_NAMED, name)
            if not found:
                raise Mistake(
                    no_such_model(name, [known for (known,) in self._ask("SELECT name FROM model")])
                )
            self.model_ids[name] = found[0][0]
        return self.model_ids[name]

    def has_model(self, name: str) -> bool:
        return bool(self._ask(MODEL_NAMED, name))

    def kind_counts(self, models: Models) -> dict[str, int]:
        """How many nodes of each kind there are in `models`."""
        return dict(self._ask(f"SELECT kind, count(*) FROM node WHERE {_among(models)} GROUP BY kind"))

    def nodes_on_cycles(self, tables: Sequence[str], models: Models) -> dict[int, list[int]]:
        """For each of `models` in which the links of `tables` form a cycle, the nodes that lie on one."""
        # Nodes are numbered in their order of execution, so few models have a link that leads back.
        backward = self._ask(
            f"SELECT DISTINCT model_id FROM ({_links(tables, models)}) WHERE dst_id <= src_id"
        )
        suspects = frozenset(model_id for (model_id,) in backward)
        return dict(self._ask(_NODES_ON_CYCLES.format(links=_links(tables, suspects)))) if suspects else {}

    def check_regex(self, pattern: str) -> None:
        try:
            self._ask("SELECT regexp_full_match('', ?)", pattern)
        except duckdb.InvalidInputException as error:
            reason = str(error).partition("Error: ")[2].partition("\n")[0]
            if "perl operator" in reason:
                reason = "lookahead and lookbehind are not supported"
            raise Mistake(f"This is not a valid regular expression: {reason}.") from None

    def _ask(self, sql: str, *values: str) -> list[Row]:
        rows: list[Row] | None = self._memo.get((sql, values))
        if rows is None:
            rows = stoppably(self._cursor, lambda: self._cursor.execute(sql, values).fetchall())
            if len(self._memo) >= _MEMO_SIZE:
                self._memo.clear()
            self._memo[sql, values] = rows
        return rows


def _among(models: Models) -> str:
    return "true" if models is None else in_models("model_id", models)


def _links(tables: Sequence[str], models: Models) -> str:
    return " UNION ALL ".join(
        f"SELECT model_id, src_id, dst_id FROM {table} WHERE {_among(models)}" for table in tables
    )
