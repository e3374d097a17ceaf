"""DuckDB instances of our own, and attaching a database file to one.

A file is always attached to a private in-memory instance. `duckdb.connect(path)` would share a cached
instance with the user's own connections, which keeps showing a file that has since been replaced.
"""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb

from graphdb.errors import DatabaseError, Error
from graphdb.schema.ddl import literal
from graphdb.store.lock import is_write_locked
from graphdb.system import PATIENCE, PAUSE, holder_of

CATALOG = "graphdb"
# The drivers inside BI tools cannot open a later format.
STORAGE_FORMAT = {"storage_compatibility_version": "v1.0.0"}
# In DuckDB 2.0.1 it can return the wrong column when one self-join occurs twice in a statement.
_FAULTY_OPTIMIZER = "common_subplan"

# For the queries of an instance together, unless that is more than half of what DuckDB would take.
_DEFAULT_MEMORY = 4 * 2**30
_MEMORY_NOW = """SELECT parse_formatted_bytes(current_setting('memory_limit')),
    (SELECT sum(memory_usage_bytes + temporary_storage_bytes) FROM duckdb_memory()
     WHERE tag = 'IN_MEMORY_TABLE')"""

# Seconds to wait for a commit of graphdb's own.
_COMMIT_PATIENCE = 300.0


class InUse(DatabaseError):
    """Another connection has the file open, and DuckDB's lock keeps us out."""


def new_instance() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(
        config={
            **STORAGE_FORMAT,
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            # DuckDB makes this folder only when it spills, and removes it again.
            "temp_directory": str(Path(tempfile.gettempdir(), f"graphdb-{os.urandom(8).hex()}")),
        }
    )
    connection.execute("SET enable_progress_bar = false")  # DuckDB turns it on in a notebook
    with suppress(duckdb.ParserException):  # a release of DuckDB that has no such optimizer
        connection.execute(f"SET GLOBAL disabled_optimizers = {literal(_FAULTY_OPTIMIZER)}")
    return connection


def limit_memory(connection: duckdb.DuckDBPyConnection, size: str | None) -> None:
    """Let queries take `size`, such as 16GB, in memory and as much on disk. Tables in memory are extra."""
    lift_memory_limit(connection)
    [(available, tables)] = connection.execute(_MEMORY_NOW).fetchall()
    limit = min(_DEFAULT_MEMORY, available // 2) if size is None else _bytes_in(connection, size)
    connection.execute(
        f"SET memory_limit = '{limit + tables}B'; SET max_temp_directory_size = '{limit + tables}B'"
    )


def lift_memory_limit(connection: duckdb.DuckDBPyConnection) -> None:
    connection.execute("RESET memory_limit; RESET max_temp_directory_size")


def _bytes_in(connection: duckdb.DuckDBPyConnection, size: str) -> int:
    [(count,)] = connection.execute("SELECT try(parse_formatted_bytes(?))", [size]).fetchall()
    if not count:
        raise Error(f"A memory limit is a size such as 16GB or 512MiB, not '{size}'.")
    return int(count)


def attach(
    connection: duckdb.DuckDBPyConnection, path: Path, *, read_only: bool, hidden_as: str | None = None
) -> None:
    """Make the file the connection's default database, or raise InUse at once.

    With `hidden_as` it gets that name, and DuckDB's listings of tables and databases leave it out.
    """
    name = hidden_as or CATALOG
    options = ["TYPE duckdb", "READ_ONLY" if read_only else "READ_WRITE"]
    if hidden_as:
        options.append("HIDDEN true")
    try:
        connection.execute(f"ATTACH {literal(str(path))} AS {name} ({', '.join(options)}); USE {name}")
    except duckdb.ResourceInUseException as error:
        raise InUse(f"{path} is open for writing elsewhere in this program. Close it there.") from error
    except duckdb.Error as error:
        raise _refusal(path, str(error)) from error


def detach(connection: duckdb.DuckDBPyConnection) -> None:
    connection.execute(f"USE memory; DETACH {CATALOG}")


def attach_to_read(
    connection: duckdb.DuckDBPyConnection,
    path: Path,
    *,
    holding_lock: bool = False,
    hidden_as: str | None = None,
) -> None:
    """Attach read-only. Wait for a commit of graphdb's to end, and briefly for any other writer.

    A caller that is `holding_lock` says so, or it would take its own write lock for another's commit.
    """
    started = last_commit = time.monotonic()
    while True:
        try:
            return attach(connection, path, read_only=True, hidden_as=hidden_as)
        except InUse:
            now = time.monotonic()
            if not holding_lock and is_write_locked(path):
                last_commit = now
            if now - last_commit > PATIENCE or now - started > _COMMIT_PATIENCE:
                raise
            time.sleep(PAUSE)


@contextmanager
def reporting(action: str) -> Iterator[None]:
    """Turn the errors of DuckDB and the system into `Cannot <action>: <cause>`."""
    try:
        yield
    except OSError as error:
        raise DatabaseError(f"Cannot {action}: {error.strerror or error}") from error
    except duckdb.Error as error:
        if "failed: KeyboardInterrupt" in first_line(error):  # Ctrl-C while DuckDB was calling into Python
            raise KeyboardInterrupt from None
        raise DatabaseError(f"Cannot {action}: {first_line(error)}") from error
    except RuntimeError as error:
        if str(error) == "Query interrupted":  # how DuckDB passes on Ctrl-C
            raise KeyboardInterrupt from None
        raise


def first_line(error: object) -> str:
    return str(error).partition("\n")[0]


def _refusal(path: Path, message: str) -> DatabaseError:
    if holder := holder_of(path, message):
        return InUse(f"{path} is open for writing in {holder}. Close it there, or open it there read-only.")
    if "not a valid DuckDB database" in message:
        return DatabaseError(f"{path} is not a graphdb database: it is no DuckDB file.")
    return DatabaseError(f"Cannot open {path}: {first_line(message)}")
