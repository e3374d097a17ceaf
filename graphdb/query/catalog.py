"""The few things that the compiler asks the database, to point at a mistake or to plan a walk."""

from collections.abc import Sequence

import duckdb

from graphdb.completeness.figures import ENDS
from graphdb.completeness.warnings import suspects
from graphdb.query.mistake import Mistake
from graphdb.store.execution import Row
from graphdb.store.memo import Lookups, among
from graphdb.store.selection import MODEL_NAMED, no_such_model

# The ids of the models that rows can belong to, or None for all.
Models = frozenset[int] | None

# Every cycle has a node with the highest id, its top. An arc leads back from the top, and the rest of the
# cycle stays below it. `ahead` follows such ways forwards, and `around` goes back along those that close.
_NODES_ON_CYCLES = """
WITH RECURSIVE arcs AS MATERIALIZED ({arcs}),
ahead(top_id, node_id, model_id) AS (
  SELECT src_id, dst_id, model_id FROM arcs WHERE dst_id <= src_id
  UNION SELECT top_id, dst_id, ahead.model_id FROM ahead JOIN arcs ON src_id = node_id WHERE dst_id <= top_id
), around(top_id, node_id, model_id) AS (
  SELECT * FROM ahead WHERE node_id = top_id
  UNION SELECT ahead.* FROM around JOIN arcs ON dst_id = around.node_id
  JOIN ahead ON ahead.top_id = around.top_id AND ahead.node_id = src_id
)
SELECT model_id, list(DISTINCT node_id ORDER BY node_id) FROM around GROUP BY model_id ORDER BY model_id"""


def both(a: Models, b: Models) -> Models:
    """The models that are in `a` and in `b`."""
    if a is None:
        return b
    return a if b is None else a & b


class Catalog:
    def __init__(self, lookups: Lookups) -> None:
        self._lookups = lookups
        self.model_ids: dict[str, int] = {}

    def model_id(self, name: str, at: int) -> int:
        """The id of the model that the query names at the offset `at`. It is then kept in `model_ids`."""
        if name not in self.model_ids:
            found = self._ask(MODEL_NAMED, name)
            if not found:
                names = [known for (known,) in self._ask("SELECT name FROM model")]
                raise Mistake(no_such_model(name, names), at)
            self.model_ids[name] = found[0][0]
        return self.model_ids[name]

    def has_model(self, name: str) -> bool:
        return bool(self._ask(MODEL_NAMED, name))

    def formats(self) -> set[str]:
        """The formats of the models in the database."""
        return {name for (name,) in self._ask("SELECT DISTINCT format FROM model WHERE format IS NOT NULL")}

    def has_flow_ends(self, models: Models) -> bool:
        """Whether every flow in `models` has the kinds of its two nodes beside it."""
        return not suspects(self._lookups, ENDS, models)

    def kind_counts(self, models: Models) -> dict[str, int]:
        """How many nodes of each kind there are in `models`."""
        return dict(self._ask(f"SELECT kind, count(*) FROM node WHERE {among(models)} GROUP BY kind"))

    def nodes_on_cycles(self, tables: Sequence[str], models: Models) -> dict[int, list[int]]:
        """For each of `models` in which the rows of `tables` form a cycle, the nodes that lie on one."""
        # Nodes are numbered in their order of execution, so few models have an arc that leads back.
        backward = self._ask(
            f"SELECT DISTINCT model_id FROM ({_arcs(tables, models)}) WHERE dst_id <= src_id"
        )
        suspects = frozenset(model_id for (model_id,) in backward)
        return dict(self._ask(_NODES_ON_CYCLES.format(arcs=_arcs(tables, suspects)))) if suspects else {}

    def check_regex(self, pattern: str) -> None:
        try:
            self._ask("SELECT regexp_full_match('', ?)", pattern)
        except duckdb.InvalidInputException as error:
            reason = str(error).partition("Error: ")[2].partition("\n")[0]
            if "perl operator" in reason:
                reason = "lookahead and lookbehind are not supported"
            raise Mistake(f"This is not a valid regular expression: {reason}.") from None

    def _ask(self, sql: str, *values: str) -> list[Row]:
        return self._lookups.rows(sql, values)


def _arcs(tables: Sequence[str], models: Models) -> str:
    return " UNION ALL ".join(
        f"SELECT model_id, src_id, dst_id FROM {table} WHERE {among(models)}" for table in tables
    )
