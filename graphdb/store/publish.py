"""Committing to a database file that others may be reading.

DuckDB lets either one writer or many readers have a file. So a commit goes to a draft: a copy that is
then renamed over the file, while its readers keep the old one. Only a large file that is free is written in
place, which saves the copy but turns away whoever tries to open it meanwhile.

Windows cannot replace a file that is open. There a commit waits for the readers to go, and is made in place.
"""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import duckdb

from graphdb import system
from graphdb.store.create import create_schema
from graphdb.store.engine import InUse, attach, attach_to_read, detach, new_instance, reporting
from graphdb.store.files import remove, replacing
from graphdb.store.lock import is_write_locked, lock_file, write_lock
from graphdb.store.revisions import latest_revision, revision_of
from graphdb.store.undo import roll_back, save_metadata, undo_file

LARGE_BYTES = 32 * 1024**2
_ATTEMPTS = 20
_LOG_SUFFIXES = (".wal", ".wal.checkpoint", ".wal.recovery")  # DuckDB's write-ahead logs


@contextmanager
def committing(path: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    """A transaction on the file, which is created or upgraded with it. All of it happens, or nothing."""
    with reporting(f"write {path}"), write_lock(path), new_instance() as connection:
        _discard_draft(path)
        roll_back(path)
        with _open_for_writing(connection, path) as file:
            connection.begin()
            yield connection
            connection.commit()
            if _has_log(file):  # a large commit checkpoints by itself, and an undo file covers no second one
                connection.execute("CHECKPOINT")  # closing would do it too, but would hide a failure


def check_writable(path: Path) -> None:
    """Refuse a file that this user may not write, or may not create."""
    with reporting(f"write {path}"):
        target = path if path.exists() else path.parent
        target.stat()  # raises if the folder is missing
        if not os.access(target, os.W_OK):  # a rename would get round the file's permissions
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))


def side_files(path: Path) -> list[Path]:
    """The files that may stand beside the database during a commit, and after one that was killed."""
    draft = _draft_of(path)
    return [lock_file(path), undo_file(path), draft, *_logs_of(draft), *_logs_of(path)]


def recover(path: Path) -> None:
    """Before reading: undo a commit in place that was killed, if this user may."""
    if undo_file(path).exists() and not is_write_locked(path):
        with suppress(OSError), write_lock(path):
            roll_back(path)


def abandon_creation(path: Path) -> None:
    """Remove what a killed writer left of a database that it never got to create."""
    with reporting(f"write {path}"), write_lock(path):
        _discard_draft(path)
        roll_back(path)


@contextmanager
def _open_for_writing(connection: duckdb.DuckDBPyConnection, path: Path) -> Iterator[Path]:
    """Attach the file or a draft of it, and yield which. A draft replaces the file when the block ends."""
    if not path.exists():
        for orphan in _logs_of(path):  # of a database that was deleted
            remove(orphan)
        with _draft(path) as draft, closing(connection):
            attach(connection, draft, read_only=False)
            connection.begin()
            create_schema(connection)
            connection.commit()
            yield draft
        return
    for _ in range(_ATTEMPTS):
        attach_to_read(connection, path, holding_lock=True)  # first, since opening to write may change a file
        is_current = revision_of(connection, path) == latest_revision()
        with _in_place(connection, path) as is_attached:
            if is_attached and is_current:  # an upgrade takes several transactions, so it goes to a draft
                yield path
                return
        with new_instance() as reader:
            attach_to_read(reader, path, holding_lock=True)  # keeps other programs from writing the file
            if not _has_log(path):
                with _draft(path, reader) as draft, closing(connection):
                    if not is_current:
                        from graphdb.store.upgrade import upgrade

                        upgrade(draft, path)
                    attach(connection, draft, read_only=False)
                    yield draft
                return
            # A killed writer left a log, and a file and its log cannot be replaced in one step. So replace
            # the file by an exact copy: that fits the same log, and has no readers on the next attempt.
            with _draft(path, reader):
                pass
    raise InUse(f"{path} must recover from an interrupted write. Close its readers and try again.")


@contextmanager
def _in_place(connection: duckdb.DuckDBPyConnection, path: Path) -> Iterator[bool]:
    """Go from reading the file to writing it, if that is best and it is free. Yield whether it was."""
    if not _is_better_in_place(path):
        detach(connection)
        yield False
        return
    is_attached = False
    try:
        save_metadata(connection, path)
        detach(connection)
        system.wait_until_closed(path)
        with suppress(InUse):
            attach(connection, path, read_only=False)
            is_attached = True
        yield is_attached
        if is_attached:
            detach(connection)
    except BaseException:
        connection.close()
        if is_attached:
            roll_back(path)
        remove(undo_file(path))
        raise
    remove(undo_file(path))


def _is_better_in_place(path: Path) -> bool:
    status = path.stat()
    if status.st_nlink > 1:
        return False  # a log lies beside one name only, so a write through another would lose its commit
    is_anothers = not system.is_ours(status)  # a copy could not keep the owner
    return status.st_size >= LARGE_BYTES or is_anothers or _has_log(path) or not system.REPLACES_OPEN_FILES


@contextmanager
def _draft(path: Path, reader: duckdb.DuckDBPyConnection | None = None) -> Iterator[Path]:
    """Where to build the file's successor, starting from a copy if there is a file, which `reader` holds."""
    draft = _draft_of(path)
    with ExitStack() as cleanup, ExitStack() as holding:
        cleanup.callback(_discard_draft, path)
        if reader:
            holding.callback(reader.close)
            # Closing any handle on a file drops this process's locks on it, so this stays open to the end.
            original = holding.enter_context(path.open("rb"))
            draft.touch(0o600)
            with draft.open("wb") as copy:
                shutil.copyfileobj(original, copy, 1 << 20)
        with replacing(path, draft, may_exist=bool(reader), let_go=holding.close):
            yield draft


def _discard_draft(path: Path) -> None:
    draft = _draft_of(path)
    for file in (*_logs_of(draft), draft):
        remove(file)


def _draft_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.draft")


def _has_log(path: Path) -> bool:
    return any(log.exists() for log in _logs_of(path))


def _logs_of(path: Path) -> list[Path]:
    return [path.with_name(path.name + suffix) for suffix in _LOG_SUFFIXES]
