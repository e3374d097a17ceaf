"""Removing models."""

from collections.abc import Collection, Sequence

import duckdb

from graphdb.schema.tables import STORED_TABLES
from graphdb.store.selection import select_models
from graphdb.store.store import Store


def remove_models(store: Store, globs: Sequence[str]) -> list[str]:
    """Remove the models that match, and return their names. If a glob matches none, none is removed."""
    if not globs:
        return []
    with store.cursor() as cursor:
        select_models(cursor, globs)  # a wrong name fails here, before anything is written
    store.prepare_to_write()
    with store.transaction() as connection:
        return delete_models(connection, select_models(connection, globs) or ())


def delete_models(connection: duckdb.DuckDBPyConnection, ids: Collection[int]) -> list[str]:
    """Delete every row of these models, and return their names."""
    if not ids:
        return []
    # The ids are written in, so that DuckDB skips the row groups of other models.
    chosen = f"model_id IN ({', '.join(map(str, ids))})"
    names = connection.execute(f"SELECT name FROM model WHERE {chosen} ORDER BY model_id").fetchall()
    for table in STORED_TABLES.values():
        if any(column.name == "model_id" for column in table.columns):
            connection.execute(f"DELETE FROM {table.name} WHERE {chosen}")
    return [name for (name,) in names]
