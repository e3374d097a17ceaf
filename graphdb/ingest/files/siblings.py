"""The files beside a dump that its reader asks for, and telling later whether they have changed."""

import hashlib
from collections.abc import Callable
from pathlib import Path, PurePath
from typing import IO, NamedTuple

from graphdb.errors import DumpError
from graphdb.ingest.files.find import COMPRESSION_SUFFIXES
from graphdb.ingest.files.streams import Allowance, head_of
from graphdb.ingest.files.unpack import decompressed

# Opens the file of this name in a dump's folder, or gives None if there is none.
OpenBeside = Callable[[str], IO[bytes] | None]


class SiblingRead(NamedTuple):
    name: str
    offset: int
    size: int | None
    digest: str | None  # of the bytes that were given; None if there was no such file


class Siblings:
    """Reads from one folder, on disk or in an archive, and records in `reads` what was asked."""

    def __init__(self, open_beside: OpenBeside, allowance: Allowance) -> None:
        self.reads: list[SiblingRead] = []
        self._open_beside = open_beside
        self._allowance = allowance
        self._files: dict[str, IO[bytes] | None] = {}

    def read(self, name: str, offset: int = 0, size: int | None = None) -> bytes | None:
        """A sibling that is missing may be there in compressed form, as after `gzip *`."""
        if PurePath(name).name != name or "\0" in name or name == "..":
            return None  # a dump does not get to name files outside its folder
        try:
            data = self._read(name, offset, size)
        except (OSError, DumpError) as error:
            cause = error.cause if isinstance(error, DumpError) else error.strerror
            raise DumpError(f"cannot read {name} beside it: {cause}") from error
        digest = None if data is None else hashlib.sha256(data).hexdigest()
        self.reads.append(SiblingRead(name, offset, size, digest))
        return data

    def close(self) -> None:
        for file in filter(None, self._files.values()):
            file.close()

    def _read(self, name: str, offset: int, size: int | None) -> bytes | None:
        if name not in self._files:
            self._files[name] = self._open_beside(name) or self._open_compressed(name)
        if (file := self._files[name]) is None:
            return None
        if not 0 <= offset < 2**62 or (size is not None and size < 0):
            return b""
        file.seek(offset)
        return self._allowance.read(file, size)

    def _open_compressed(self, name: str) -> IO[bytes] | None:
        for suffix in COMPRESSION_SUFFIXES:
            if file := self._open_beside(name + suffix):
                self._files[name + suffix] = file
                return decompressed(file, head_of(file))
        return None


def open_in(folder: Path, name: str) -> IO[bytes] | None:
    path = folder / name
    return path.open("rb") if path.is_file() else None


def are_unchanged(folder: Path, reads: list[SiblingRead], max_bytes: int) -> bool:
    siblings = Siblings(lambda name: open_in(folder, name), Allowance(max_bytes))
    try:
        for read in reads:
            siblings.read(read.name, read.offset, read.size)
    except DumpError:
        return False  # reading the dump will report the cause
    finally:
        siblings.close()
    return siblings.reads == reads
