"""Appending models in bulk, through Arrow."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import duckdb
import pyarrow as pa

from graphdb.schema.tables import NEXT_ID, STORED_TABLES, TABLES
from graphdb.store.arrays import arrow_type, as_array

_SCHEMAS = {
    table.name: pa.schema([(column.name, arrow_type(column.type)) for column in table.columns])
    for table in STORED_TABLES.values()
}
_RUNS = pa.run_end_encoded(pa.int64(), pa.int64())


class PackedRows(NamedTuple):
    """An Arrow batch as one message, which passes between processes far faster than its many buffers."""

    length: int
    message: bytes


# One model's rows by table, with ids that count from 0 within the model.
ModelRows = dict[str, PackedRows]
_FirstIds = Mapping[str, int]  # the id that a model's first row gets in the database, by table


def pack(table: str, columns: Mapping[str, Sequence[Any]]) -> PackedRows:
    """Rows of a table, given as the values of each column by its name. A column that is left out is NULL."""
    schema = _SCHEMAS[table]
    if unknown := columns.keys() - schema.names:
        raise KeyError(f"The table {table} has no column {min(unknown)}.")
    length = max(map(len, columns.values()), default=0)
    arrays = [
        as_array(columns[c.name], c.type) if c.name in columns else pa.nulls(length, arrow_type(c.type))
        for c in STORED_TABLES[table].columns
    ]
    return PackedRows(length, pa.record_batch(arrays, schema=schema).serialize().to_pybytes())


def pack_row(table: str, row: Mapping[str, Any]) -> PackedRows:
    return pack(table, {column: [value] for column, value in row.items()})


def append_models(connection: duckdb.DuckDBPyConnection, models: Sequence[ModelRows]) -> None:
    """Give the rows their ids in the database, and insert them in order, with one statement a table."""
    next_ids = {name: 0 for name, table in TABLES.items() if table.key}
    next_ids |= dict(connection.execute(f"SELECT table_name, id FROM {NEXT_ID.name}").fetchall())
    by_table: dict[str, list[tuple[PackedRows, _FirstIds]]] = {}
    for model in models:
        first_ids = dict(next_ids)
        for name, rows in model.items():
            by_table.setdefault(name, []).append((rows, first_ids))
            if name in next_ids:
                next_ids[name] += rows.length
    connection.execute(f"DELETE FROM {NEXT_ID.name}")
    counters: dict[str, list[Any]] = {"table_name": list(next_ids), "id": list(next_ids.values())}
    by_table[NEXT_ID.name] = [(pack(NEXT_ID.name, counters), {})]
    for name, parts in by_table.items():
        _insert(connection, name, parts)


def _insert(
    connection: duckdb.DuckDBPyConnection, table: str, parts: Sequence[tuple[PackedRows, _FirstIds]]
) -> None:
    columns, schema = STORED_TABLES[table].columns, _SCHEMAS[table]
    batches = [pa.ipc.read_record_batch(rows.message, schema) for rows, _ in parts]
    new_rows = pa.Table.from_batches(batches).combine_chunks()  # many small chunks slow DuckDB down
    ends = as_array(list(accumulate(rows.length for rows, _ in parts)), "BIGINT")
    for owner in {column.ids_of for column in columns if column.ids_of}:
        firsts = as_array([first_ids[owner] for _, first_ids in parts], "BIGINT")
        runs = pa.RunEndEncodedArray.from_buffers(_RUNS, len(new_rows), [None], children=[ends, firsts])
        new_rows = new_rows.append_column(f"first_{owner}", runs)
    values = (f"{c.name} + first_{c.ids_of} AS {c.name}" if c.ids_of else c.name for c in columns)
    connection.register("new_rows", new_rows)
    connection.execute(f"INSERT INTO {table} BY NAME SELECT {', '.join(values)} FROM new_rows")
    connection.unregister("new_rows")
