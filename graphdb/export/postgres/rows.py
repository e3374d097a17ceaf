"""Sending a table's rows with COPY, a batch at a time."""

import pyarrow as pa
from pyarrow import csv

from graphdb.export.chosen import ChosenModels
from graphdb.export.postgres.server import Connection
from graphdb.schema.tables import SqlType, Table

# DuckDB expressions that give a value as PostgreSQL takes it. Its text cannot hold NUL, which becomes ␀.
# In JSON, \u0000 is a NUL but \\u0000 is not, so each \\ is swapped for chr(1) during the replacement.
_FOR_POSTGRESQL: dict[SqlType, str] = {
    "VARCHAR": "replace({}, chr(0), '␀')",
    "JSON": r"replace(replace(replace(CAST({} AS VARCHAR), '\\', chr(1)), '\u0000', '␀'), chr(1), '\\')",
    "BIGINT[]": "translate(CAST({} AS VARCHAR), '[]', '{{}}')",
}
# Text is always quoted, which is how PostgreSQL tells an empty one from NULL.
_CSV = csv.WriteOptions(include_header=False, quoting_style="needed")


def send_rows(connection: Connection, chosen: ChosenModels, table: Table) -> None:
    names = [f'"{column.name}"' for column in table.columns]
    values = [
        _FOR_POSTGRESQL.get(column.type, "{}").format(name)
        for column, name in zip(table.columns, names, strict=True)
    ]
    with connection.cursor().copy(f"COPY {table.name} ({', '.join(names)}) FROM STDIN (FORMAT csv)") as copy:
        for batch in chosen.batches(table.name, values):
            text = pa.BufferOutputStream()
            csv.write_csv(batch, text, _CSV)
            copy.write(memoryview(text.getvalue()))
