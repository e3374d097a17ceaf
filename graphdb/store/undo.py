"""Undoing a checkpoint that was killed half way.

DuckDB writes new data to new blocks, but rewrites its blocks of metadata where they are. If a kill cuts one
such write short, the block's checksum is wrong and the file no longer opens. So those blocks are saved
before a checkpoint in place, and put back if the file's headers show that it never finished.
"""

import fcntl
import os
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

import duckdb

from graphdb.store.files import copy_permissions, sync

_HEADER_BYTES = 3 * 4096  # the file's three headers, which the blocks follow
_EXTENT = struct.Struct("<QQ")  # offset and length, before the bytes that belong there
_METADATA_BLOCKS = """SELECT block_id, block_size FROM pragma_metadata_info(), pragma_database_size()
                      WHERE database_name = current_database()"""


def undo_file(path: Path) -> Path:
    return path.with_name(f"{path.name}.undo")


@contextmanager
def undoable(connection: duckdb.DuckDBPyConnection, path: Path) -> Iterator[Callable[[], None]]:
    """Yields the function to call before each statement that may checkpoint. Closes the connection."""
    try:
        # Closing any handle on a file drops this process's locks on it, so this outlasts the connection.
        with path.open("rb") as file, closing(connection):
            yield partial(_save, connection, file, path)
    except BaseException:
        roll_back(path)
        raise
    undo_file(path).unlink()


def _save(connection: duckdb.DuckDBPyConnection, file: BinaryIO, path: Path) -> None:
    blocks = connection.execute(_METADATA_BLOCKS).fetchall()
    extents = [(0, _HEADER_BYTES), *((_HEADER_BYTES + block * size, size) for block, size in blocks)]
    saved = ((offset, os.pread(file.fileno(), length, offset)) for offset, length in extents)
    undo = undo_file(path)
    undo.touch(0o600)
    undo.write_bytes(zlib.compress(b"".join(_EXTENT.pack(at, len(data)) + data for at, data in saved), 1))
    copy_permissions(path, undo)
    sync(undo)


def roll_back(path: Path) -> None:
    """Repair what an interrupted commit left, if anything. The caller holds the write lock."""
    undo = undo_file(path)
    if not undo.exists():
        return
    # An undo file that is not whole was still being written, so its checkpoint had not begun.
    with suppress(zlib.error, FileNotFoundError), path.open("r+b") as file:
        (_, headers), *blocks = _extents(zlib.decompress(undo.read_bytes()))
        try:
            fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError:  # another program has opened the file for writing, so its blocks are sound
            blocks = []
        if file.read(_HEADER_BYTES) == headers:
            for offset, data in blocks:
                if os.pread(file.fileno(), len(data), offset) != data:
                    os.pwrite(file.fileno(), data, offset)
            os.fsync(file.fileno())
    undo.unlink()


def _extents(saved: bytes) -> Iterator[tuple[int, bytes]]:
    position = 0
    while position < len(saved):
        offset, length = _EXTENT.unpack_from(saved, position)
        position += _EXTENT.size + length
        yield offset, saved[position - length : position]
