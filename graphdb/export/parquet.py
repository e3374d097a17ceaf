"""Exporting to a folder with a Parquet file for each table and view."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from graphdb.errors import Error
from graphdb.export.chosen import ChosenModels
from graphdb.export.drafts import drafting_in
from graphdb.export.summary import ExportSummary
from graphdb.schema.tables import TABLES, Table
from graphdb.schema.views import VIEWS, View
from graphdb.store.files import finish_draft
from graphdb.store.lock import write_lock
from graphdb.system import sync, when_closed

_FILES = {f"{name}.parquet": relation for name, relation in (TABLES | VIEWS).items()}
# Spark and Hive pass over names that start with a dot.
_DRAFTS = ".graphdb-export"
# The key in a file's footer that marks it as ours. A program that rewrites the file drops it.
_MARK = "graphdb.export"


def export_parquet(chosen: ChosenModels, folder: Path) -> ExportSummary:
    """The folder itself stays, with whatever else users keep in it: it may be a mount point."""
    names, parts = chosen.names(), chosen.parts()
    _check_ours(folder)
    with _creating(folder), write_lock(folder / _DRAFTS), drafting_in(folder / _DRAFTS) as drafts:
        for file, relation in _FILES.items():
            _write(chosen, parts, relation, drafts / file)
            finish_draft(drafts / file, folder / file)
        _check_ours(folder)
        # Every old file is moved away first, so that not even a kill leaves files of two exports together.
        outgoing = [(folder / file, drafts / f"{file}.old") for file in _FILES if (folder / file).exists()]
        _rename_all([*outgoing, *((drafts / file, folder / file) for file in _FILES)])
        sync(folder)
    return ExportSummary(str(folder), names)


def _check_ours(folder: Path) -> None:
    if not folder.exists():
        return
    if not folder.is_dir():
        raise Error(f"{folder} is a file. Name a folder for Parquet, or a file that ends in .duckdb.")
    present = {path.name for path in folder.iterdir()}
    for file in sorted(present & _FILES.keys()):
        if not _is_ours(folder / file):
            raise Error(f"graphdb did not write {folder / file}, so it will not replace it. Move it away.")
    in_use = any(not name.startswith((".", "lost+found")) for name in present)
    if in_use and present.isdisjoint({*_FILES, _DRAFTS}):
        raise Error(f"{folder} holds other files, and no export of graphdb's. Name a new or empty folder.")


def _is_ours(file: Path) -> bool:
    if file.is_symlink() or not file.is_file():
        return False
    with file.open("rb") as stream:
        try:
            return _MARK.encode() in (pq.read_metadata(stream).metadata or {})
        except (pa.ArrowException, OSError):
            return False


@contextmanager
def _creating(folder: Path) -> Iterator[None]:
    """Make the folder and its parents, and remove them again if they are left empty."""
    missing = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    finally:
        for path in missing:
            with suppress(OSError):
                path.rmdir()


def _write(chosen: ChosenModels, parts: Sequence[ChosenModels], relation: Table | View, file: Path) -> None:
    comments = {column.name: column.comment for column in relation.columns}
    schema = pa.schema(
        pa.field(field.name, _portable(field.type), metadata={"comment": comments[field.name]})
        for field in chosen._replace(model_ids=()).batches(relation.name).schema
    ).with_metadata({"comment": relation.comment})
    # Snappy is the codec that every reader has.
    with file.open("wb") as stream, pq.ParquetWriter(stream, schema, compression="snappy") as writer:
        for part in parts:
            for batch in part.batches(relation.name):
                writer.write_batch(batch.cast(schema))
        writer.add_key_value_metadata({_MARK: relation.name})


def _portable(type_: pa.DataType) -> pa.DataType:
    """Times are marked as UTC: one without a zone would be taken for local time, or refused."""
    return pa.timestamp("us", "UTC") if pa.types.is_timestamp(type_) else type_


def _rename_all(moves: Sequence[tuple[Path, Path]]) -> None:
    """Make every move, or undo those that were made."""
    with ExitStack() as undo:
        for old, new in moves:
            undo.callback(_move_back, old, new)  # first, since Ctrl-C can come between any two lines
            when_closed(old, partial(old.rename, new))
        undo.pop_all()


def _move_back(old: Path, new: Path) -> None:
    if not old.exists():
        new.rename(old)
