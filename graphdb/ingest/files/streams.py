"""Reading from compressed and archived files, within a limit on how much one file may unpack to."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from graphdb.errors import DumpError

HEAD_BYTES = 64 * 1024
_CHUNK_BYTES = 1024**2
_SPOOLED_IN_MEMORY = 256 * 1024**2


class TooLarge(DumpError):
    """A file unpacks to more than the limit."""


class Allowance:
    """The bytes that a file may still unpack to, over all its members."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._left = limit

    def check(self, size: int) -> None:
        if size > self._left:
            gibibytes, odd_bytes = divmod(self._limit, 1024**3)
            limit = f"{self._limit:,} bytes" if odd_bytes else f"{gibibytes} GiB"
            raise TooLarge(f"the file unpacks to more than the limit of {limit}; --max-bytes raises it")

    def take(self, size: int) -> None:
        self.check(size)
        self._left -= size

    def chunks(self, file: IO[bytes], size: int | None = None) -> Iterator[bytes]:
        """The next `size` bytes of the file, or all the rest."""
        while chunk := file.read(_CHUNK_BYTES if size is None else min(size, _CHUNK_BYTES)):
            self.take(len(chunk))
            if size is not None:
                size -= len(chunk)
            yield chunk

    def read(self, file: IO[bytes], size: int | None = None) -> bytes:
        return b"".join(self.chunks(file, size))


class FileBytes:
    """A file that is sliced as bytes are. Only the slices are read, and only they count against the limit."""

    def __init__(self, file: IO[bytes], size: int, allowance: Allowance) -> None:
        self._file = file
        self._size = size
        self._allowance = allowance

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, span: slice) -> bytes:
        start, stop, _ = span.indices(self._size)
        size = max(stop - start, 0)
        self._allowance.take(size)
        self._file.seek(start)
        return self._file.read(size)


def head_of(file: IO[bytes], size: int = HEAD_BYTES) -> bytes:
    """The first bytes of a file, which is left at its start."""
    file.seek(0)
    head = file.read(size)
    file.seek(0)
    return head


@contextmanager
def reporting_damage(packing: str) -> Iterator[None]:
    """Each codec and archive library has errors of its own for bad content, with no common base."""
    try:
        yield
    except (DumpError, MemoryError):
        raise
    except Exception as error:
        raise DumpError(f"the {packing} is damaged or cut short: {error}") from error


class Unpacked(io.RawIOBase):
    """A file that a library unpacks as it is read. It has no name, so only its content can tell its type."""

    def __init__(self, file: IO[bytes], packing: str) -> None:
        self._file = file
        self._packing = packing

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with reporting_damage(self._packing):
            data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        with reporting_damage(self._packing):
            return self._file.seek(offset, whence)


class Spool(io.RawIOBase):
    """Random access to a compressed stream, by keeping what has been read of it, if need be on disk."""

    def __init__(self, stream: IO[bytes], allowance: Allowance) -> None:
        self._stream = stream
        self._allowance = allowance
        self._kept = tempfile.SpooledTemporaryFile(_SPOOLED_IN_MEMORY)  # noqa: SIM115 - closed with this file
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._keep(self._position + len(buffer))
        self._kept.seek(self._position)
        size = self._kept.readinto(buffer)
        self._position += size
        return size

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_END:
            offset += self._keep(None)
        elif whence == io.SEEK_CUR:
            offset += self._position
        if offset < 0:
            raise OSError("negative offset")
        self._position = offset
        return offset

    def close(self) -> None:
        self._kept.close()
        super().close()

    def _keep(self, end: int | None) -> int:
        """Read the stream up to `end`, or to its own end. Return how much of it is kept."""
        kept = self._kept.seek(0, io.SEEK_END)
        lacking = None if end is None else max(end - kept, 0)
        self._allowance.check(lacking or 0)
        try:
            for chunk in self._allowance.chunks(self._stream, lacking):
                kept += self._kept.write(chunk)
        except OSError as error:
            raise DumpError(f"cannot unpack it into {tempfile.gettempdir()}: {error.strerror}") from error
        return kept
