"""The models to export, read from one state of the database."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import duckdb
import pyarrow as pa

from graphdb.errors import Error
from graphdb.schema.ddl import RELATIONS, quoted
from graphdb.schema.tables import TABLES
from graphdb.schema.views import VIEWS
from graphdb.store.seal import fingerprint_of

BATCH_ROWS = 65_536
PART_NODES = 200_000


class ModelVersion(NamedTuple):
    model_id: int
    name: str
    # A hash of its row in `model`, which has its id and its time of writing. So equal fingerprints mean
    # equal rows in every table, even if the database has been rebuilt in between.
    fingerprint: str


class ChosenModels(NamedTuple):
    """Some models of a database. The cursor keeps the state that it was opened on, whatever is committed."""

    cursor: duckdb.DuckDBPyConnection
    model_ids: Collection[int] | None  # None for all

    def models(self) -> list[ModelVersion]:
        rows = self.cursor.execute(f"SELECT * FROM model {self._where()} ORDER BY model_id").fetchall()
        if self.model_ids is not None and len(rows) != len(self.model_ids):
            raise Error("A chosen model was replaced or removed just as the export began. Run it again.")
        return [ModelVersion(row[0], row[1], fingerprint_of(row)) for row in rows]

    def names(self) -> list[str]:
        return [model.name for model in self.models()]

    def batches(self, name: str, values: Sequence[str] = ()) -> pa.RecordBatchReader:
        """The models' rows of a table or view, a batch at a time. Read them all before the next call.

        A row has the declared columns, without any that a user added, or else the SQL expressions `values`.
        """
        values = values or [quoted(column.name) for column in RELATIONS[name].columns]
        query = f"SELECT {', '.join(values)} FROM {self._rows_of(name)}"
        return self.cursor.sql(query).to_arrow_reader(BATCH_ROWS)

    def parts(self) -> list["ChosenModels"]:
        """The same models in groups, so that a view's joins need not hold more than one group in memory."""
        groups = self.cursor.execute(f"""
            SELECT list(model_id) FROM (
                SELECT model_id, sum(count(*)) OVER (ORDER BY model_id) // {PART_NODES} AS part
                FROM model LEFT JOIN node USING (model_id) {self._where()} GROUP BY model_id
            ) GROUP BY part ORDER BY part""").fetchall()
        if self.model_ids is None:  # a range is a cheaper filter than a list
            return [self._replace(model_ids=range(min(ids), max(ids) + 1)) for (ids,) in groups]
        return [self._replace(model_ids=ids) for (ids,) in groups]

    def _rows_of(self, name: str) -> str:
        if name not in VIEWS:
            return self._narrowed(name)
        # A filter on a view does not reach all of its tables, so each is narrowed under its own name.
        tables = (f"{table} AS NOT MATERIALIZED (FROM {self._narrowed(table)})" for table in TABLES)
        return f"(WITH {', '.join(tables)} FROM ({VIEWS[name].sql()}))"

    def _narrowed(self, table: str) -> str:
        if any(column.name == "model_id" for column in RELATIONS[table].columns):
            return f"main.{table} {self._where()}"
        return f"main.{table}"

    def _where(self) -> str:
        if self.model_ids is None:
            return ""
        if isinstance(self.model_ids, range):
            return f"WHERE model_id BETWEEN {self.model_ids[0]} AND {self.model_ids[-1]}"
        # The ids are written in, so that DuckDB skips the row groups of other models.
        return f"WHERE model_id IN ({', '.join(map(str, self.model_ids)) or 'NULL'})"
