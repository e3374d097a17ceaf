"""From a file to the plain files within it, through any layers of compression and archives."""

import io
from collections.abc import Iterator
from typing import IO, NamedTuple

from graphdb.errors import DumpError
from graphdb.ingest.compression import decompressed
from graphdb.ingest.files import archives
from graphdb.ingest.streams import Allowance, Stream, chunks_of

MAX_LAYERS = 8


class Part(NamedTuple):
    """A plain file, which must be read before the next is asked for, or why it could not be reached."""

    name: str | None  # "inner.zip!dump.txt" within nested archives; None outside any
    content: Stream | DumpError


def unpack(file: IO[bytes], allowance: Allowance) -> Iterator[Part]:
    """`allowance` is for what has to be unpacked only to get at the parts."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    return _parts(None, Stream(chunks_of(file), size), file, allowance, 0)


def _parts(
    name: str | None, stream: Stream, file: IO[bytes] | None, allowance: Allowance, layers: int
) -> Iterator[Part]:
    """`file` holds the same bytes as `stream`, if they are at hand in a form that can seek."""
    try:
        if layers > MAX_LAYERS:
            raise DumpError(f"archives and compression are nested more than {MAX_LAYERS} deep")
        if (inner := decompressed(stream)) is not None:
            yield from _parts(name, inner, None, allowance, layers + 1)
            return
        empty = True
        for member, inner in _members(stream, file, allowance):
            empty = False
            yield from _parts(
                member if name is None else f"{name}!{member}", inner, None, allowance, layers + 1
            )
        if empty:
            yield Part(name, stream)
    except DumpError as error:
        yield Part(name, error)


def _members(stream: Stream, file: IO[bytes] | None, allowance: Allowance) -> archives.Members:
    head = stream.peek()
    if archives.is_zip(head) and not archives.is_checkpoint(head):
        return archives.zip_members(file or io.BytesIO(stream.read(allowance)))
    if not archives.is_tar(head):
        return iter(())
    if file is None:
        return archives.streamed_tar_members(stream, allowance)
    file.seek(0)
    return archives.tar_members(file)
