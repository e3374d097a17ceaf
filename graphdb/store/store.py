"""A database, in a file or in memory: cursors to read it, and transactions to write it."""

import stat
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary, WeakMethod, WeakValueDictionary

import duckdb

from graphdb import system
from graphdb.errors import DatabaseError
from graphdb.schema import ddl
from graphdb.store import overlay, publish
from graphdb.store.engine import (
    CATALOG,
    attach_to_read,
    detach,
    lift_memory_limit,
    limit_memory,
    new_instance,
    reporting,
)
from graphdb.store.lock import is_write_locked
from graphdb.store.revisions import latest_revision, revision_of

# A locked configuration also stops the table functions that write logs and profiles.
# The last two settings that it allows can only ever be tightened.
_LOCK_SETTINGS = """
    SET allowed_configs = ['schema', 'max_execution_time', 'memory_limit', 'max_temp_directory_size',
                           'enable_external_access', 'disabled_filesystems'];
    SET lock_configuration = true"""
# The first alone would leave the database's own file readable as a blob.
_SHUT_FILES_OUT = "SET enable_external_access = false; SET disabled_filesystems = 'LocalFileSystem'"
# Where a reader is in a commit's way, a store keeps its file this long. A commit waits longer.
_KEEP_SECONDS = 1.0


class _FileState(NamedTuple):
    path: Path
    inode: int
    size: int
    modified: int


class _OpenDatabase:
    """One state of a file, held read-only, or a database in memory. It closes when no longer referenced."""

    def __init__(self, file: _FileState | None) -> None:
        self.file = file
        self.older_revision: str | None = None
        self.memo: dict[Any, Any] = {}
        self.connection = new_instance()
        self._listed = self._confined = self._limited = False
        self._memory_limit: str | None = None
        self._preparing = threading.Lock()
        try:
            self._open()
        except BaseException:
            self.connection.close()
            raise

    def _open(self) -> None:
        if self.file is None:
            schema = ";".join(ddl.create_relations())
            self.connection.execute(f"ATTACH ':memory:' AS {CATALOG}; USE {CATALOG}; {schema}")
        else:
            publish.recover(self.file.path)
            attach_to_read(self.connection, self.file.path)
            revision = revision_of(self.connection, self.file.path)
            if revision != latest_revision():
                self.older_revision = revision
                detach(self.connection)
                overlay.attach_overlay(self.connection, self.file.path, revision)
        self.connection.execute(_LOCK_SETTINGS)

    def prepare_listings(self) -> None:
        with self._preparing:
            if self.older_revision and not self._listed:
                with self.connection.cursor() as cursor:
                    overlay.list_as_upgraded(cursor, self.older_revision)
                self._listed = True

    def limit_memory(self, size: str | None) -> None:
        with self._preparing:
            if not self._limited or size != self._memory_limit:
                with self.connection.cursor() as cursor:
                    limit_memory(cursor, size)
                self._limited, self._memory_limit = True, size

    @contextmanager
    def without_memory_limit(self) -> Iterator[None]:
        """For writing tables in memory. The next limit makes room for them."""
        with self._preparing, self.connection.cursor() as cursor:
            lift_memory_limit(cursor)
        try:
            yield
        finally:
            self._limited = False

    def confine(self) -> None:
        with self._preparing:
            if not self._confined:
                with self.connection.cursor() as cursor:
                    cursor.execute(_SHUT_FILES_OUT)
                self._confined = True


# Stores on one file share one of these: closing a second would drop the process's lock for both.
_open_files: WeakValueDictionary[_FileState, _OpenDatabase] = WeakValueDictionary()


def _open_database(file: _FileState | None) -> _OpenDatabase:
    if file is None:
        return _OpenDatabase(None)
    return _open_files.get(file) or _open_files.setdefault(file, _OpenDatabase(file))


class Store:
    """The database at `path`, or a temporary one. Nothing is opened until it is needed."""

    def __init__(self, path: Path | None, memory_limit: str | None = None) -> None:
        self.memory_limit = memory_limit
        self.path = None if path is None else path.expanduser().resolve()
        self._database: _OpenDatabase | None = None
        self._cursors: WeakKeyDictionary[duckdb.DuckDBPyConnection, dict[Any, Any]] = WeakKeyDictionary()
        self._closed = False
        self._opening = threading.Lock()
        self._writing = threading.Lock()

    def cursor(self, *, with_listings: bool = False) -> duckdb.DuckDBPyConnection:
        """A fresh read-only cursor on the latest commit, with today's schema whatever the file's revision.

        A file that does not exist yet reads as empty. SQL that may read information_schema or the like
        needs `with_listings`.
        """
        database = self._latest()
        with reporting("limit the memory of queries"):
            database.limit_memory(self.memory_limit)
        if with_listings:
            with reporting(f"open {self.path}"):
                database.prepare_listings()
        cursor = database.connection.cursor().execute(f"USE {CATALOG}")
        if database.file is None or database.older_revision:  # what is in memory is not attached read-only
            cursor.execute("BEGIN TRANSACTION READ ONLY")
        self._cursors[cursor] = {} if database.file is None else database.memo
        return cursor

    def memo(self, cursor: duckdb.DuckDBPyConnection) -> dict[Any, Any]:
        """A cache for what was looked up with `cursor`, shared by all cursors that see the same rows."""
        return self._cursors[cursor]

    def version(self) -> str:
        """A text that changes with each commit to the file, which it does not open."""
        file = self._file_state()
        return "" if file is None else f"{file.inode}-{file.size}-{file.modified}"

    def own_files(self) -> list[Path]:
        """The file and those that may stand beside it. Opening it by other means would drop our lock."""
        return [] if self.path is None else [self.path, *publish.side_files(self.path)]

    def prepare_to_write(self) -> None:
        """Refuse a file that cannot be written, upgrade an older one, and clear up after a killed writer."""
        if self.path is None:
            return
        publish.check_writable(self.path)
        has_leftovers = any(file.exists() for file in publish.side_files(self.path))
        if self._file_state() is None:
            if has_leftovers:
                publish.abandon_creation(self.path)
        elif self._latest().older_revision or has_leftovers:
            with self.transaction():
                pass

    def upgrade(self) -> bool:
        """Bring an older file to the latest revision. Return whether it was older."""
        if not self._latest().older_revision:
            return False
        self.prepare_to_write()
        return True

    @contextmanager
    def transaction(self) -> Iterator[duckdb.DuckDBPyConnection]:
        """A connection whose writes all land when the block ends, or none if it raises. Keep it short."""
        if self.path is not None:
            self.release()
            with publish.committing(self.path) as connection:
                yield connection
            return
        database = self._latest()
        with (
            self._writing,
            reporting("write the database"),
            database.without_memory_limit(),
            database.connection.cursor() as connection,
        ):
            connection.execute(f"USE {CATALOG}; BEGIN")
            yield connection
            connection.commit()

    def release(self) -> None:
        """Let go of the file until it is next needed. Cursors that are still open keep it open."""
        if self.path is not None:
            with self._opening:
                self._database = None

    def close(self) -> None:
        """Let go for good, closing any open cursors. A temporary database is discarded."""
        self._closed = True
        for cursor in list(self._cursors):
            cursor.close()
        self._database = None

    def _latest(self) -> _OpenDatabase:
        if self._closed:
            raise DatabaseError("The database is closed.")
        with self._opening, reporting(f"open {self.path or 'the database'}"):
            while True:  # a commit may land while we wait to attach, so look again afterwards
                file = self._file_state()
                if self._database is not None and self._database.file == file:
                    return self._database
                self._database = None  # first, since closing it later would drop the new one's lock
                if file and not system.REPLACES_OPEN_FILES:
                    self._make_way_for_commits(file.path)
                self._database = _open_database(file)

    def _make_way_for_commits(self, path: Path) -> None:
        """Let a commit that is waiting go first, and let go of the file soon for the next."""
        if is_write_locked(path):
            time.sleep(5 * system.PAUSE)
        release = WeakMethod(self.release)
        timer = threading.Timer(_KEEP_SECONDS, lambda: (method := release()) and method())
        timer.daemon = True
        timer.start()

    def _file_state(self) -> _FileState | None:
        if self.path is None:
            return None
        with reporting(f"open {self.path}"), suppress(FileNotFoundError):
            status = self.path.stat()
            if not stat.S_ISREG(status.st_mode):
                raise DatabaseError(f"{self.path} is not a graphdb database: it is no file.")
            return _FileState(self.path, status.st_ino, status.st_size, status.st_mtime_ns)
        return None


class ConfinedStore(Store):
    """One commit of `host`, with cursors of its own on which SQL can reach no file.

    DuckDB confines a whole instance, so the same holds for this process's other stores on that commit.
    """

    def __init__(self, host: Store) -> None:
        super().__init__(host.path, host.memory_limit)
        self._database = host._latest()
        self._database.limit_memory(self.memory_limit)
        self._database.confine()

    def interrupt(self) -> None:
        """From another thread, stop the statements that are running."""
        for reference in self._cursors.keyrefs():
            if (cursor := reference()) is not None:
                with suppress(duckdb.Error):
                    cursor.interrupt()

    def _latest(self) -> _OpenDatabase:
        if self._database is None:
            raise DatabaseError("The database is closed.")
        return self._database

    def _file_state(self) -> _FileState | None:
        return self._latest().file
