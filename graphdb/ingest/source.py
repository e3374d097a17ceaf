"""What a reader is told beside the dump itself, and the record of what it has asked."""

import hashlib
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple, Protocol, TypeVar

from graphdb.ir import Binding

Told = TypeVar("Told")


def no_sibling(name: str, offset: int = 0, size: int | None = None) -> bytes | None:
    return None


class ReadSibling(Protocol):
    def __call__(self, name: str, offset: int = 0, size: int | None = None) -> bytes | None: ...


class Place(NamedTuple):
    """All that two files with equal bytes can differ in, for a reader."""

    name: str
    sibling: ReadSibling


class Answer(NamedTuple):
    question: Callable[[Place], object]
    digest: bytes | None  # None if the question raised an error


class Source:
    """Where a dump comes from, and what the user asked for.

    A copy of the file elsewhere is not parsed if its place gives the same `answers`.
    """

    wanted_format: str | None
    binding: Binding

    def __init__(
        self,
        name: str = "",
        wanted_format: str | None = None,
        binding: Binding | None = None,
        sibling: ReadSibling = no_sibling,
    ) -> None:
        self.wanted_format = wanted_format
        self.binding = binding or Binding()
        self.answers: list[Answer] = []
        self._place = Place(name, sibling)

    @property
    def name(self) -> str:
        """Of the file or archive member, without its folders and a suffix such as .gz."""
        return self.ask(_name)

    def sibling(self, name: str, offset: int = 0, size: int | None = None) -> bytes | None:
        """The bytes of a file in the dump's folder, also within an archive. None if there is no such file.

        Whatever is asked for counts as part of the dump: if it changes or appears, the dump is read again.
        """
        return self.ask(partial(_sibling, name, offset, size))

    def ask(self, question: Callable[[Place], Told]) -> Told:
        """For a reader that needs only something that follows from `name`, which other names may give too.

        `question` is a module's function, since it travels from the workers, and it returns plain data.
        """
        self.answers.append(Answer(question, None))
        told = question(self._place)
        digest = hashlib.sha256(told if isinstance(told, bytes) else repr(told).encode()).digest()
        self.answers[-1] = Answer(question, digest)
        return told

    def agrees_with(self, answers: Iterable[Answer]) -> bool:
        """Whether their questions have the same answers here."""
        for answer in answers:
            self.ask(answer.question)
            if self.answers[-1] != answer:
                return False
        return True


def _name(place: Place) -> str:
    return place.name


def _sibling(name: str, offset: int, size: int | None, place: Place) -> bytes | None:
    return place.sibling(name, offset, size)
