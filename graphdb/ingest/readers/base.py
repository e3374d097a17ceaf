"""What a format provides, and what its readers are given."""

import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from graphdb.ingest.text.text import Text
from graphdb.ir import Binding, Model


def no_sibling(name: str, offset: int = 0, size: int | None = None) -> bytes | None:
    return None


class ReadSibling(Protocol):
    def __call__(self, name: str, offset: int = 0, size: int | None = None) -> bytes | None:
        """The bytes of a file in the dump's folder, also within an archive. None if there is no such file.

        Whatever is asked for counts as part of the dump: if it changes or appears, the dump is read again.
        """


class Source(NamedTuple):
    """Where a dump comes from, and what the user asked for."""

    name: str = ""  # of the file or archive member, without its folders and a suffix such as .gz
    wanted_format: str | None = None
    binding: Binding = Binding()
    sibling: ReadSibling = no_sibling


class Found(NamedTuple):
    model: Model
    end: int  # the offset in the text just past the dump


class TextReader(NamedTuple):
    """Reads dumps that stand anywhere in a text.

    `start` matches within one line, since a prefix may still stand before the next.
    `read` gets the offset at which `start` matched. It returns None if a closer look shows no dump there,
    and raises DumpError for a broken one.
    """

    start: re.Pattern[str]
    read: Callable[[Text, int, Source], Found | None]


class BinaryReader(NamedTuple):
    """Reads the dumps of a whole file. `recognise` gets only the file's first bytes."""

    recognise: Callable[[bytes], bool]
    read: Callable[[bytes, Source], Sequence[Model]]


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
