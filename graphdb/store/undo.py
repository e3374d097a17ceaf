"""Undoing a checkpoint that was killed half way.

DuckDB writes new data to new blocks, but rewrites its blocks of metadata where they are. If a kill cuts one
such write short, the block's checksum is wrong and the file no longer opens. So those blocks are saved
before a commit in place, and put back if the file's headers show that it never finished.
"""

import os
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import duckdb

from graphdb import system
from graphdb.store.files import finish_draft, remove

_HEADER_BYTES = 3 * 4096  # the file's three headers, which the blocks follow
_EXTENT = struct.Struct("<QQ")  # offset and length, before the bytes that belong there
_METADATA_BLOCKS = """SELECT block_id, block_size FROM pragma_metadata_info(), pragma_database_size()
                      WHERE database_name = current_database()"""


def undo_file(path: Path) -> Path:
    return path.with_name(f"{path.name}.undo")


def save_metadata(connection: duckdb.DuckDBPyConnection, path: Path) -> None:
    """Write the undo file, which is good for one checkpoint.

    The connection has the file read-only: on Windows nothing can read it while DuckDB has it for writing.
    """
    blocks = connection.execute(_METADATA_BLOCKS).fetchall()
    extents = [(0, _HEADER_BYTES), *((_HEADER_BYTES + block * size, size) for block, size in blocks)]
    with path.open("rb") as file:
        saved = [(offset, _read(file, offset, length)) for offset, length in extents]
    undo = undo_file(path)
    undo.touch(0o600)
    undo.write_bytes(zlib.compress(b"".join(_EXTENT.pack(at, len(data)) + data for at, data in saved), 1))
    finish_draft(undo, path)


def roll_back(path: Path) -> None:
    """Repair what an interrupted commit left, if anything. The caller holds the write lock."""
    undo = undo_file(path)
    if not undo.exists():
        return
    # An undo file that is not whole was still being written, so its checkpoint had not begun.
    with suppress(zlib.error, FileNotFoundError):
        extents = list(_extents(zlib.decompress(undo.read_bytes())))
        # First only read, since on Windows any reader of the file is in the way of more.
        with system.when_closed(path, lambda: path.open("rb")) as file:
            is_changed = bool(_changed_blocks(file, extents))
        if is_changed:
            with system.when_closed(path, lambda: path.open("r+b")) as file:
                for offset, data in _changed_blocks(file, extents):
                    file.seek(offset)
                    file.write(data)
                file.flush()
                os.fsync(file.fileno())
    remove(undo)


def _changed_blocks(file: BinaryIO, extents: list[tuple[int, bytes]]) -> list[tuple[int, bytes]]:
    """None count once a checkpoint has finished, or another program has opened the file for writing."""
    (_, headers), *blocks = extents
    if not system.keep_writers_out(file) or _read(file, 0, _HEADER_BYTES) != headers:
        return []
    return [(offset, data) for offset, data in blocks if _read(file, offset, len(data)) != data]


def _read(file: BinaryIO, offset: int, length: int) -> bytes:
    file.seek(offset)
    return file.read(length)


def _extents(saved: bytes) -> Iterator[tuple[int, bytes]]:
    position = 0
    while position < len(saved):
        offset, length = _EXTENT.unpack_from(saved, position)
        position += _EXTENT.size + length
        yield offset, saved[position - length : position]
