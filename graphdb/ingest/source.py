"""What a reader is told beside the dump itself."""

from typing import NamedTuple, Protocol

from graphdb.ir import Binding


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
