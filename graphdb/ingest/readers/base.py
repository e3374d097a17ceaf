"""What a format provides, and what its readers are given."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from graphdb.ingest.text.text import Text
from graphdb.ir import Binding, Model


class Source:
    """Where a dump comes from, and what the user asked for. This class stands for a dump with no folder."""

    def __init__(
        self, name: str = "", wanted_format: str | None = None, binding: Binding | None = None
    ) -> None:
        self.name = name  # of the file or archive member, without its folders and a suffix such as .gz
        self.wanted_format = wanted_format
        self.binding = binding or Binding()

    def sibling(self, name: str, offset: int = 0, size: int | None = None) -> bytes | None:
        """The bytes of a file in the same folder or archive, or None if there is no such file.

        Whatever is asked for counts as part of the dump: if it changes or appears, the dump is read again.
        """
        return None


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


class Format(NamedTuple):
    """What an entry point of the group `graphdb.readers` refers to. The entry point has the format's name."""

    name: str
    version: int  # raise it when the same file would give other rows, and those files are read again
    readers: Sequence[TextReader | BinaryReader]
    vocabulary: Path | None = None  # a TOML file that says what the format's ops mean
    # Reads `DynamicSizes.weightless` at the sizes of `Source.binding`. None if sizes cannot be bound.
    rebind: Callable[[bytes, Source], Model] | None = None
