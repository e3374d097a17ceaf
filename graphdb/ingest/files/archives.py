"""The members of zip and tar archives, as streams. Nothing is written to disk."""

import lzma
import re
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Literal, Self

from graphdb.errors import DumpError
from graphdb.ingest.streams import Allowance, Stream, as_file, chunks_of

Members = Iterator[tuple[str, Stream]]

# What zipfile and tarfile raise for bad content. RuntimeError is for methods that they lack.
_DAMAGE = (
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, struct.error),
    *(EOFError, OSError, ValueError, OverflowError, RuntimeError, IndexError),
)
_ZIP_NAME_LENGTH = slice(26, 28)
_ZIP_NAME_OFFSET = 30
_ZIP_ENCRYPTED = 1
_TENSOR_FILE = re.compile(rb".*(?:/data\.pkl|\.npy)", re.DOTALL)


def is_zip(head: bytes) -> bool:
    return head.startswith(b"PK\x03\x04")


def is_tar(head: bytes) -> bool:
    return head.startswith((b"ustar\x00", b"ustar  \x00"), 257)


def is_checkpoint(head: bytes) -> bool:
    """Whether a zip is PyTorch's or NumPy's. PyTorch pads each member's header with a field "FB"."""
    name_end = _ZIP_NAME_OFFSET + int.from_bytes(head[_ZIP_NAME_LENGTH], "little")
    return head.startswith(b"FB", name_end) or bool(_TENSOR_FILE.fullmatch(head, _ZIP_NAME_OFFSET, name_end))


def zip_members(file: IO[bytes]) -> Members:
    with _reading("zip"), zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            if not member.filename.endswith("/"):
                yield member.filename, Stream(_zip_chunks(archive, member), member.file_size)


def _zip_chunks(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    if member.flag_bits & _ZIP_ENCRYPTED:
        raise DumpError("the member is encrypted: unpack the archive first")
    with _reading("zip"), archive.open(member) as file:
        yield from chunks_of(file)


def tar_members(file: IO[bytes]) -> Members:
    return _tar_members(file, None)


def streamed_tar_members(stream: Stream, allowance: Allowance) -> Members:
    """There is no seeking past a member here, so all of them count against `allowance`."""
    chunks = allowance.metered(stream)
    yield from _tar_members(as_file(chunks), allowance)
    for _ in chunks:  # a compressor's checksum comes after the archive's end
        pass


def _tar_members(file: IO[bytes], allowance: Allowance | None) -> Members:
    mode: Literal["r|", "r:"] = "r|" if allowance else "r:"
    with _reading("tar"), tarfile.open(None, mode, file, tarinfo=_Header, encoding="utf-8") as archive:
        for member in archive:
            if allowance:
                allowance.check(member.size)
            if not member.isdir():
                yield member.name.removeprefix("./"), Stream(_tar_chunks(archive, member), member.size)


def _tar_chunks(archive: tarfile.TarFile, member: tarfile.TarInfo) -> Iterator[bytes]:
    with _reading("tar"):
        if member.isfile() and (file := archive.extractfile(member)):  # links are not followed
            yield from chunks_of(file)


class _Header(tarfile.TarInfo):
    """tarfile takes a damaged or missing header for the archive's end, and so drops members in silence."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            header = super().fromtarfile(archive)
        except tarfile.EOFHeaderError:  # type: ignore[attr-defined]
            raise
        except tarfile.HeaderError as error:
            raise tarfile.ReadError(error) from error
        if header.size < 0:  # it would lead back to an earlier header, without end
            raise tarfile.ReadError("negative size")
        return header


@contextmanager
def _reading(kind: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise DumpError(f"the {kind} archive is damaged or cut short: {error}") from error
