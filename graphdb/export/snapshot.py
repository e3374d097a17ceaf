"""Exporting to a fresh DuckDB file: a graphdb database without the gaps that removed models leave."""

from pathlib import Path

import duckdb

from graphdb.errors import DatabaseError, Error
from graphdb.export.chosen import ChosenModels
from graphdb.export.drafts import drafting_in
from graphdb.export.summary import ExportSummary
from graphdb.schema.tables import STORED_TABLES
from graphdb.store.create import create_schema
from graphdb.store.engine import InUse, attach, attach_to_read, new_instance
from graphdb.store.files import replacing
from graphdb.store.lock import write_lock
from graphdb.store.publish import check_writable
from graphdb.store.seal import is_sealed, seal


def export_snapshot(chosen: ChosenModels, file: Path) -> ExportSummary:
    """Readers that have the old file open keep it until they connect again. On Windows they must go."""
    names = chosen.names()
    check_writable(file)
    with write_lock(file), new_instance() as holder:
        exists = _hold_snapshot(holder, file)
        with (
            drafting_in(file.with_name(f".{file.name}.export")) as drafts,
            replacing(file, drafts / file.name, may_exist=exists, let_go=holder.close),
        ):
            _write(chosen, drafts / file.name)
    return ExportSummary(str(file), names)


def _hold_snapshot(connection: duckdb.DuckDBPyConnection, file: Path) -> bool:
    """Whether the file exists. If so it must be an untouched snapshot, and is held against writers."""
    exists = file.exists()
    if exists and not _is_untouched_snapshot(connection, file):
        raise Error(
            f"{file} is not a snapshot as graphdb exported it, so it will not be replaced. "
            "Name another file, or remove that one."
        )
    if (log := file.with_name(f"{file.name}.wal")).exists():
        raise Error(f"{log} holds unfinished writes, which would damage a new {file.name}. Move it away.")
    return exists


def _is_untouched_snapshot(connection: duckdb.DuckDBPyConnection, file: Path) -> bool:
    if not file.is_file():
        return False
    try:
        attach_to_read(connection, file, holding_lock=True)
    except InUse:
        raise
    except DatabaseError:
        return False
    return is_sealed(connection)


def _write(chosen: ChosenModels, draft: Path) -> None:
    """In one transaction and with one checkpoint, so that the file has no unused blocks."""
    with new_instance() as connection:
        attach(connection, draft, read_only=False)
        connection.begin()
        create_schema(connection)
        for table in STORED_TABLES:
            connection.register("exported_rows", chosen.batches(table))
            connection.execute(f"INSERT INTO {table} BY NAME SELECT * FROM exported_rows")
            connection.unregister("exported_rows")
        seal(connection)
        connection.commit()
        connection.execute("CHECKPOINT")  # closing would do it too, but would hide a failure
