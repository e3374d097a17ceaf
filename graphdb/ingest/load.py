"""From an open file to the neutral graphs of the dumps in it."""

from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from graphdb.errors import DumpError
from graphdb.ingest.decode import decode, is_binary
from graphdb.ingest.files.unpack import unpack
from graphdb.ingest.readers.base import BinaryReader, Source, TextReader
from graphdb.ingest.registry import readers_of
from graphdb.ingest.streams import Allowance, Stream, TooLarge
from graphdb.ingest.text.clean import clean
from graphdb.ingest.text.split import split_dumps
from graphdb.ir import Model

DEFAULT_MAX_BYTES = 2 * 1024**3

# A text beyond the limit is refused if a dump starts within this much of it, and is otherwise no dump.
_OVERSIZED_SAMPLE = 1024**2


class Member(NamedTuple):
    """What one file, or one member of an archive, held. With neither models nor an error it is no dump."""

    name: str | None  # within the archive; None for a file that is no archive
    models: list[Model]
    error: DumpError | None = None


def load(
    file: BinaryIO, wanted_format: str | None = None, max_bytes: int = DEFAULT_MAX_BYTES
) -> Iterator[Member]:
    """Read a seekable file. Bad content never raises: it comes back as a member's error."""
    allowance = Allowance(max_bytes)
    # What is only passed over, such as weights in a .tar.gz, has a limit of its own, against bombs.
    for name, content in unpack(file, Allowance(max(max_bytes, DEFAULT_MAX_BYTES))):
        if isinstance(content, DumpError):
            yield Member(name, [], content)
        else:
            yield _member(name, content, wanted_format, allowance)


def _member(name: str | None, stream: Stream, wanted_format: str | None, allowance: Allowance) -> Member:
    try:
        return Member(name, _models(stream, wanted_format, allowance))
    except DumpError as error:
        return Member(name, [], error)


def _models(stream: Stream, wanted_format: str | None, allowance: Allowance) -> list[Model]:
    head = stream.peek()
    source = Source(wanted_format=wanted_format)
    for reader in readers_of(BinaryReader, wanted_format):
        if reader.recognise(head):
            return list(reader.read(stream.read(allowance), source))
    if is_binary(head):
        return []
    sample = stream.peek(_OVERSIZED_SAMPLE)
    try:
        text = clean(decode(stream.read(allowance)))
    except TooLarge:
        if _starts_dump(sample, wanted_format):
            raise
        return []
    return list(split_dumps(text, readers_of(TextReader, wanted_format), source))


def _starts_dump(sample: bytes, wanted_format: str | None) -> bool:
    try:
        return any(split_dumps(clean(decode(sample)), readers_of(TextReader, wanted_format), Source()))
    except DumpError:  # the sample cuts it short
        return True
