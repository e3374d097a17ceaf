"""What a format provides."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from graphdb.ingest.source import Source
from graphdb.ingest.text.reader import Found, TextReader
from graphdb.ir import Model

__all__ = ["BinaryReader", "Format", "Found", "Sliceable", "Source", "TextReader", "ZipReader"]


class Sliceable(Protocol):
    """Bytes, or a file of which only the slices are read."""

    def __len__(self) -> int: ...

    def __getitem__(self, span: slice, /) -> bytes: ...


class BinaryReader(NamedTuple):
    """Reads the dumps of a whole file. `recognise` gets only the file's first bytes."""

    recognise: Callable[[bytes], bool]
    read: Callable[[bytes, Source], Sequence[Model]]
    # Takes the place of `read` for a large file in which it can seek past the weights.
    read_large: Callable[[Sliceable, Source], Sequence[Model]] | None = None


class ZipReader(NamedTuple):
    """Reads a zip that is itself a saved model. Both functions get the names of its members.

    `read` also gets a function that reads one member. The others are never opened.
    """

    recognise: Callable[[Collection[str]], bool]
    read: Callable[[Collection[str], Callable[[str], bytes], Source], Sequence[Model]]


class Format(NamedTuple):
    """What an entry point of the group `graphdb.readers` refers to. The entry point has the format's name."""

    name: str
    version: int  # raise it when the same file would give other rows, and those files are read again
    readers: Sequence[TextReader | BinaryReader | ZipReader]
    vocabulary: Path | None = None  # a TOML file that says what the format's ops mean
    # Reads `DynamicSizes.weightless` at the sizes of `Source.binding`. None if sizes cannot be bound.
    rebind: Callable[[bytes, Source], Model] | None = None
    # For dumps that stand between those of another format in its logs, and must not shift their numbers.
    is_numbered_last: bool = False
