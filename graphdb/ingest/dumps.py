"""From an open file, through any layers of compression and archives, to the neutral graphs of its dumps."""

import hashlib
import io
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import PurePosixPath
from typing import IO, NamedTuple

from graphdb.errors import DumpError
from graphdb.ingest.files import unpack
from graphdb.ingest.files.archives import Archive, Member, Tar, Zip, open_beside
from graphdb.ingest.files.find import without_compression
from graphdb.ingest.files.profiles import profile_in_archive
from graphdb.ingest.files.siblings import Siblings
from graphdb.ingest.files.streams import Allowance, FileBytes, Spool, TooLarge, head_of
from graphdb.ingest.options import DEFAULT_MAX_BYTES, IngestOptions
from graphdb.ingest.readers.base import BinaryReader, Source, TextReader, ZipReader
from graphdb.ingest.registry import load_format, readers_of
from graphdb.ingest.source import no_sibling
from graphdb.ingest.text.clean import clean
from graphdb.ingest.text.notebook import is_notebook, outputs_and_sources
from graphdb.ingest.text.split import pass_over, split_dumps
from graphdb.ir import Model

MAX_LAYERS = 8
LARGEST_READ_WHOLE = 16 * 1024**2  # where a reader could seek instead: up to here, that saves nothing
_SHORTEST_DUMP = len("graph{}")

# A text beyond the limit is refused if a dump starts within this much of it, and is otherwise no dump.
_OVERSIZED_SAMPLE = 1024**2


class Dumps(NamedTuple):
    """What a file, or one member of an archive, held. With neither models nor an error it is no dump."""

    name: str | None  # "inner.zip!dump.txt" within nested archives; None outside any
    models: list[Model]
    error: DumpError | None = None
    digest: str | None = None  # of the members that a ZipReader read, which stands for the zip's own
    profile: tuple[str, bytes] | None = None  # the name and content of one beside it in its archive


class _Layer(NamedTuple):
    """A file on the way in: the outermost one, what it expands to, or a member of it."""

    name: str | None
    file: IO[bytes]
    source: Source
    size: int | None  # if it is known without unpacking the file
    seeks_cheaply: bool
    depth: int


def read_dumps(file: IO[bytes], options: IngestOptions, source: Source | None = None) -> Iterator[Dumps]:
    """Read a seekable file. Bad content never raises: it comes back as the error of the file or member."""
    size = file.seek(0, io.SEEK_END)
    return _Reading(options).visit(_Layer(None, file, source or source_of("", options), size, True, depth=0))


def source_of(path: str, options: IngestOptions, siblings: Siblings | None = None) -> Source:
    name = without_compression(PurePosixPath(path).name)
    return Source(name, options.reader, options.binding, siblings.read if siblings else no_sibling)


class _Reading:
    def __init__(self, options: IngestOptions) -> None:
        self._options = options
        self._dump_bytes = Allowance(options.byte_limit)
        # What is only passed over, such as weights in a .tar.gz, has a limit of its own, against bombs.
        self._spool_limit = max(options.byte_limit, DEFAULT_MAX_BYTES)
        self._spooled_bytes = Allowance(self._spool_limit)

    def visit(self, layer: _Layer) -> Iterator[Dumps]:
        try:
            yield from self._open(layer)
        except DumpError as error:
            yield Dumps(layer.name, [], error)

    def _open(self, layer: _Layer) -> Iterator[Dumps]:
        if layer.depth > MAX_LAYERS:
            raise DumpError(f"archives and compression are nested more than {MAX_LAYERS} deep")
        head = head_of(layer.file)
        # Binary readers come before archives, since a TFLite file may have a zip at its end.
        binary_readers = readers_of(BinaryReader, self._options.reader)
        if inner := unpack.decompressed(layer.file, head):
            expanded = layer._replace(file=inner, size=None, seeks_cheaply=False, depth=layer.depth + 1)
            yield from self._open(expanded)
        elif reader := next((reader for reader in binary_readers if reader.recognise(head)), None):
            yield Dumps(layer.name, list(self._read_binary(layer, reader)))
        elif unpack.is_checkpoint(head):
            yield Dumps(layer.name, [])
        elif archive_type := unpack.archive_type(layer.file, head, on_disk=layer.depth == 0):
            layer.file.seek(0)
            with ExitStack() as stack:
                file = layer.file
                if not layer.seeks_cheaply:
                    file = stack.enter_context(io.BufferedReader(Spool(file, self._spooled_bytes)))
                yield from self._read_archive(layer, archive_type(file))
        else:
            may_hold_text = len(head) >= _SHORTEST_DUMP and not unpack.is_binary(head)
            yield Dumps(layer.name, self._read_text(layer) if may_hold_text else [])

    def _content(self, layer: _Layer) -> bytes:
        self._dump_bytes.check(layer.size or 0)
        layer.file.seek(0)
        return self._dump_bytes.read(layer.file)

    def _read_binary(self, layer: _Layer, reader: BinaryReader) -> Sequence[Model]:
        if reader.read_large and layer.seeks_cheaply and layer.size and layer.size > LARGEST_READ_WHOLE:
            return reader.read_large(FileBytes(layer.file, layer.size, self._dump_bytes), layer.source)
        return reader.read(self._content(layer), layer.source)

    def _read_text(self, layer: _Layer) -> list[Model]:
        readers = readers_of(TextReader, self._options.reader)
        try:
            content = unpack.decode(self._content(layer))
        except TooLarge as too_large:
            sample = clean(unpack.decode(head_of(layer.file, _OVERSIZED_SAMPLE)))
            try:
                if not split_dumps(sample, readers, Source()):
                    return []
            except DumpError:
                pass  # the sample cuts a dump short
            raise too_large from None
        printed, cells = outputs_and_sources(content) if is_notebook(content) else (content, "")
        models = split_dumps(clean(printed), readers, layer.source)
        try:
            models += split_dumps(clean(cells), readers, layer.source) if cells else []
        except DumpError as error:  # such as a template, from which the cell makes a graph
            pass_over("the source of the notebook's cells", error, models)
        return sorted(models, key=lambda model: load_format(model.format).is_numbered_last)

    def _read_archive(self, layer: _Layer, archive: Archive) -> Iterator[Dumps]:
        if isinstance(archive, Zip):
            for reader in readers_of(ZipReader, self._options.reader):
                if reader.recognise(archive.by_name.keys()):
                    yield self._read_saved_model(layer, archive, reader)
                    return
        is_empty = True
        for member in archive:
            is_empty = False
            if isinstance(archive, Tar) and not layer.seeks_cheaply:
                Allowance(self._spool_limit).check(member.size)  # there is no getting past it unread
            yield from self._visit_member(layer, archive, member)
        if is_empty:
            yield Dumps(layer.name, [])

    def _visit_member(self, layer: _Layer, archive: Archive, member: Member) -> Iterator[Dumps]:
        name = member.name if layer.name is None else f"{layer.name}!{member.name}"
        try:
            file = archive.open(member)
        except DumpError as error:
            yield Dumps(name, [], error)
            return
        with closing(Siblings(partial(open_beside, archive, member), self._dump_bytes)) as siblings:
            source = source_of(member.name, self._options, siblings)
            inner = _Layer(name, file, source, member.size, archive.seeks_cheaply, layer.depth + 1)
            for dumps in self.visit(inner):
                is_own = dumps.models and dumps.name == name
                yield dumps._replace(profile=profile_in_archive(source)) if is_own else dumps

    def _read_saved_model(self, layer: _Layer, archive: Zip, reader: ZipReader) -> Dumps:
        digest = hashlib.sha256()

        def read_member(name: str) -> bytes:
            member = archive.by_name[name]
            self._dump_bytes.check(member.size)
            data = self._dump_bytes.read(archive.open(member))
            digest.update(data)
            return data

        models = reader.read(archive.by_name.keys(), read_member, layer.source)
        return Dumps(layer.name, list(models), digest=digest.hexdigest())
