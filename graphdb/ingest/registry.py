"""Loading the installed formats, which are found through the entry-point group `graphdb.readers`."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from graphdb.errors import Error, did_you_mean
from graphdb.ingest.readers.base import BinaryReader, Format, TextReader, ZipReader
from graphdb.schema.formats import GROUP, format_entry_points

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

Reader = TypeVar("Reader", TextReader, BinaryReader, ZipReader)


@cache
def load_format(name: str) -> Format:
    known = format_entry_points()
    if name not in known:
        raise Error(f"There is no format '{name}'.{did_you_mean(name, known)} Known: {', '.join(known)}.")
    try:
        declared = known[name].load()
    except Exception as error:
        raise _broken(known[name], f"{type(error).__name__}: {error}") from error
    if not isinstance(declared, Format) or declared.name != name:
        raise _broken(known[name], f"it is not a Format named '{name}'")
    return declared


def load_formats(wanted_format: str | None = None) -> list[Format]:
    return [load_format(name) for name in ([wanted_format] if wanted_format else format_entry_points())]


def readers_of(sort: type[Reader], wanted_format: str | None) -> list[Reader]:
    """The readers of one format, or of all. Formats that share a parser share a reader, listed once."""
    readers = (reader for declared in load_formats(wanted_format) for reader in declared.readers)
    return list(dict.fromkeys(reader for reader in readers if isinstance(reader, sort)))


def vocabulary_file(name: str) -> Path | None:
    """None for a format that has none, or that is no longer installed."""
    return load_format(name).vocabulary if name in format_entry_points() else None


def vocabulary_files() -> list[Path]:
    return [declared.vocabulary for declared in load_formats() if declared.vocabulary]


def formats_without_binding(names: Iterable[str]) -> set[str]:
    return {name for name in names if name in format_entry_points() and load_format(name).rebind is None}


def _broken(entry: EntryPoint, cause: str) -> Error:
    package = entry.dist.name if entry.dist else "graphdb"
    return Error(
        f"The format '{entry.name}' of the package {package} cannot be loaded from {entry.value} "
        f"(entry point in {GROUP}): {cause}. Update or uninstall that package."
    )
