"""The work on one file, from its bytes to Arrow rows. It runs in this process, a worker or a cluster."""

import gc
import traceback
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from graphdb.analysis.analyse import analyse
from graphdb.collector import collector_paused
from graphdb.errors import DumpError
from graphdb.ingest.files.find import InputFile, as_text, digest_of
from graphdb.ingest.load import DEFAULT_MAX_BYTES, Member, load
from graphdb.ingest.options import IngestOptions
from graphdb.ingest.rows import model_rows
from graphdb.ingest.summary import DumpWarning
from graphdb.ir import Model
from graphdb.schema.tables import MODEL, NOTE, Table
from graphdb.store.append import ModelRows, pack

_WARNINGS_SHOWN = 10  # for one model; the note table has them all


class ReadModel(NamedTuple):
    row: dict[str, Any]  # of the model table, which the writer completes
    packed: ModelRows  # of the other tables
    warnings: list[DumpWarning]


class ReadMember(NamedTuple):
    """The dumps of a file, or of one member of an archive."""

    name: str | None
    source: str
    models: list[ReadModel]


@dataclass
class Outcome:
    members: dict[str, ReadMember] = field(default_factory=dict)  # by source; in a tar the last one counts
    failures: list[DumpError] = field(default_factory=list)
    skipped: int = 0
    digest: str = ""

    @property
    def models(self) -> list[ReadModel]:
        return [model for member in self.members.values() for model in member.models]


def failed(file: InputFile, cause: str, line: int | None = None) -> Outcome:
    return Outcome(failures=[DumpError(cause, line, file.source)])


def read_file(file: InputFile, options: IngestOptions) -> Outcome:
    """Whatever goes wrong comes back as a failure of this file, or of one member if it is an archive."""
    gc.collect(0)  # the last file's graphs, while they are in the cache; the very last need never be freed
    try:
        before = _state(file)
        with file.open() as stream:
            outcome = _read_members(stream, file.source, options)
            if outcome.members:
                outcome.digest = digest_of(stream)
        if outcome.members and _state(file) != before:
            raise DumpError("the file changed while it was being read")
    except Exception as error:
        return Outcome(failures=[_failure(error, file.source)])
    return outcome


def _state(file: InputFile) -> tuple[int, int] | None:
    if file.content is not None:
        return None
    status = file.path.stat()
    return status.st_size, status.st_mtime_ns


def _read_members(stream: BinaryIO, source: str, options: IngestOptions) -> Outcome:
    outcome = Outcome()
    members = load(stream, options.reader, options.max_bytes or DEFAULT_MAX_BYTES)
    while True:
        with collector_paused():
            if (member := next(members, None)) is None:
                return outcome
            _add_member(outcome, member, source, options.strict)
            del member  # so that the collector frees the graphs when it next runs, and need not trace them


def _add_member(outcome: Outcome, member: Member, source: str, strict: bool) -> None:
    name = None if member.name is None else as_text(member.name)
    source = source if name is None else f"{source}!{name}"
    try:
        if member.error is not None:
            raise member.error
        models = [_convert(model, source, strict) for model in member.models]
    except Exception as error:
        if name is None:
            raise
        outcome.failures.append(_failure(error, source))
        return
    if models:
        outcome.members[source] = ReadMember(name, source, models)
    else:
        outcome.skipped += 1


def _convert(model: Model, source: str, strict: bool) -> ReadModel:
    rows = model_rows(analyse(model))
    notes = (_by_name(NOTE, row) for row in rows.get(NOTE.name, ()))
    warnings = [DumpWarning(source, n["line"], n["message"]) for n in notes if n["severity"] == "warning"]
    if strict and warnings:
        others = f", and {len(warnings) - 1:,} more" if len(warnings) > 1 else ""
        raise DumpError(f"{warnings[0].cause} (a warning{others}; refused by --strict)", warnings[0].line)
    if (hidden := len(warnings) - _WARNINGS_SHOWN) > 0:
        warnings[_WARNINGS_SHOWN:] = [DumpWarning(source, None, f"{hidden:,} more are in the note table")]
    [row] = own_rows = rows.pop(MODEL.name)
    pack(MODEL.name, own_rows)  # a value that does not fit must fail this file, not the writer
    packed = {table: pack(table, table_rows) for table, table_rows in rows.items() if table_rows}
    return ReadModel(_by_name(MODEL, row), packed, warnings)


def _by_name(table: Table, row: tuple[Any, ...]) -> dict[str, Any]:
    return {column.name: value for column, value in zip(table.columns, row, strict=True)}


def _failure(error: Exception, source: str) -> DumpError:
    if isinstance(error, DumpError):
        return DumpError(error.cause, error.line, source)
    if isinstance(error, OSError) and error.strerror:
        return DumpError(error.strerror, source=source)
    if isinstance(error, MemoryError):
        return DumpError("there is not enough memory to read it", source=source)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    fault = f"{type(error).__name__}: {str(error)[:200]}, at {Path(frame.filename).name}:{frame.lineno}"
    return DumpError(f"a bug in graphdb, please report it with this file ({fault})", source=source)
