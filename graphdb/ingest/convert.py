"""The work on one file, from its bytes to Arrow rows. It runs in this process, a worker or a cluster."""

import traceback
import zlib
from contextlib import closing
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from graphdb.analysis.analyse import analyse
from graphdb.analysis.vocabulary import Dialect, Vocabulary, parse_own_ops
from graphdb.errors import DumpError
from graphdb.ingest.bindings import Bindable, as_record
from graphdb.ingest.dumps import Dumps, read_dumps
from graphdb.ingest.files.find import InputFile, as_text, digest_of
from graphdb.ingest.files.siblings import OpenBeside, SiblingRead, Siblings, open_in
from graphdb.ingest.files.streams import Allowance
from graphdb.ingest.options import IngestOptions
from graphdb.ingest.registry import load_format, vocabulary_files
from graphdb.ingest.rows import model_row, table_columns
from graphdb.ingest.summary import DumpWarning
from graphdb.ir import Binding, Model
from graphdb.schema.tables import MODEL, WEIGHTLESS
from graphdb.store.append import ModelRows, pack, pack_row

_WARNINGS_SHOWN = 10  # for one model; the note table has them all


class ConvertedModel(NamedTuple):
    row: dict[str, Any]  # of the model table, which the writer completes
    packed: ModelRows  # of the other tables
    warnings: list[DumpWarning]
    bindable: Bindable
    bound: Binding


class ConvertedMember(NamedTuple):
    """The dumps of a file, or of one member of an archive."""

    name: str | None
    source: str
    models: list[ConvertedModel]


@dataclass
class Outcome:
    members: dict[str, ConvertedMember] = field(default_factory=dict)  # by source; a tar's last one counts
    failures: list[DumpError] = field(default_factory=list)
    skipped: int = 0
    digest: str = ""
    siblings: list[SiblingRead] = field(default_factory=list)

    @property
    def models(self) -> list[ConvertedModel]:
        return [model for member in self.members.values() for model in member.models]


def failed(file: InputFile, cause: str) -> Outcome:
    return Outcome(failures=[DumpError(cause, source=file.source)])


def convert_file(file: InputFile, options: IngestOptions, open_beside: OpenBeside | None = None) -> Outcome:
    """Whatever goes wrong comes back as a failure of this file, or of one member if it is an archive."""
    outcome = Outcome()
    siblings = Siblings(open_beside or partial(open_in, file.path.parent), Allowance(options.byte_limit))
    try:
        before = _size_and_time(file)
        with file.open() as stream, closing(siblings):
            for dumps in read_dumps(stream, options, file.path.name, None if file.is_pipe else siblings):
                _add(outcome, dumps, file.source, options)
            if outcome.members and not outcome.digest:
                outcome.digest = digest_of(stream)
        if outcome.members and _size_and_time(file) != before:
            raise DumpError("the file changed while it was being read")
    except Exception as error:
        return Outcome(failures=[as_failure(error, file.source)])
    outcome.siblings = siblings.reads
    return outcome


def _size_and_time(file: InputFile) -> tuple[int, int] | None:
    if file.content is not None:
        return None
    status = file.path.stat()
    return status.st_size, status.st_mtime_ns


def _add(outcome: Outcome, dumps: Dumps, source: str, options: IngestOptions) -> None:
    name = None if dumps.name is None else as_text(dumps.name)
    source = source if name is None else f"{source}!{name}"
    try:
        if dumps.error is not None:
            raise dumps.error
        models = [convert_model(model, source, options) for model in dumps.models]
    except Exception as error:
        if name is None:
            raise
        outcome.failures.append(as_failure(error, source))
        return
    if not models:
        outcome.skipped += 1
        return
    outcome.members[source] = ConvertedMember(name, source, models)
    if name is None and dumps.digest:
        outcome.digest = dumps.digest


def convert_model(model: Model, source: str, options: IngestOptions) -> ConvertedModel:
    declared, sizes = load_format(model.format), model.sizes
    if sizes and sizes.bound:
        model.attrs["bound"] = as_record(sizes.bound)
    analysis = analyse(model, Vocabulary(declared.vocabulary, _own_ops(options.vocabulary)))
    warnings = _warnings(model, source, options.strict)
    row = model_row(analysis) | {"reader_version": declared.version}
    pack_row(MODEL.name, row)  # a value that does not fit must fail this file, not the writer
    packed = {table: pack(table, columns) for table, columns in table_columns(analysis).items()}
    if sizes is None:
        return ConvertedModel(row, packed, warnings, Bindable(), Binding())
    if sizes.weightless is not None:
        packed[WEIGHTLESS.name] = pack_row(
            WEIGHTLESS.name, {"model_id": 0, "form": zlib.compress(sizes.weightless)}
        )
    bindable = Bindable(dict.fromkeys(sizes.symbols), dict.fromkeys(sizes.inputs))
    return ConvertedModel(row, packed, warnings, bindable, sizes.bound)


@lru_cache(maxsize=16)
def _own_ops(text: str | None) -> Dialect | None:
    return None if text is None else parse_own_ops(text, "the stored vocabulary", vocabulary_files())


def _warnings(model: Model, source: str, strict: bool) -> list[DumpWarning]:
    warnings = [DumpWarning(source, n.line, n.message) for n in model.notes if n.severity == "warning"]
    if strict and warnings:
        others = f", and {len(warnings) - 1:,} more" if len(warnings) > 1 else ""
        raise DumpError(f"{warnings[0].cause} (a warning{others}; refused by --strict)", warnings[0].line)
    if (hidden := len(warnings) - _WARNINGS_SHOWN) > 0:
        warnings[_WARNINGS_SHOWN:] = [DumpWarning(source, None, f"{hidden:,} more are in the note table")]
    return warnings


def as_failure(error: Exception, source: str) -> DumpError:
    if isinstance(error, DumpError):
        return DumpError(error.cause, error.line, source)
    if isinstance(error, OSError) and error.strerror:
        return DumpError(error.strerror, source=source)
    if isinstance(error, MemoryError):
        return DumpError("there is not enough memory to read it", source=source)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    fault = f"{type(error).__name__}: {str(error)[:200]}, at {Path(frame.filename).name}:{frame.lineno}"
    return DumpError(f"a bug in graphdb, please report it with this file ({fault})", source=source)
