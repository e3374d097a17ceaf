"""Merging what was read into the database: which models are new, which replace others, and their names.

It is decided inside the transaction, since another ingest may have landed since the files were read.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import NamedTuple

import duckdb

from graphdb.errors import DumpError
from graphdb.ingest.commit.ledger import Entry, at_stake, read_ledger
from graphdb.ingest.commit.naming import Names, model_name, wishes_for
from graphdb.ingest.convert import Outcome, ReadMember, ReadModel
from graphdb.ingest.files.find import InputFile, as_text
from graphdb.ingest.options import IngestOptions
from graphdb.ingest.summary import IngestSummary
from graphdb.ingest.version import READER_VERSION
from graphdb.schema.tables import MODEL, ORIGIN
from graphdb.store.append import ModelRows, append_models, pack
from graphdb.store.remove import delete_models


class ReadFile(NamedTuple):
    file: InputFile
    outcome: Outcome
    folders: int  # how many parent folders tell it from the other files of this run


def merge(
    connection: duckdb.DuckDBPyConnection, files: Sequence[ReadFile], options: IngestOptions
) -> IngestSummary:
    """Write the files' models, and tell what became of them."""
    ledger = read_ledger(connection, [read.file.key for read in files])
    changes = _Changes(options, _names_in_use(connection))
    for read in files:
        try:
            changes.add_file(read, at_stake(ledger.get(read.file.key, ()), options.name))
        except DumpError as error:
            changes.summary.failures.append(error)
    delete_models(connection, changes.outdated)
    append_models(connection, changes.models)
    for values in changes.confirmed:
        connection.execute(
            "UPDATE graphdb_origin SET file_models = ?, size = ?, stamp = ? WHERE model_id = ?", values
        )
    return changes.summary


def _names_in_use(connection: duckdb.DuckDBPyConnection) -> Names:
    rows = connection.execute(
        "SELECT name, stem, source FROM model LEFT JOIN graphdb_origin USING (model_id)"
    )
    return Names({name: source for *names, source in rows.fetchall() for name in names if name})


class _Changes:
    """What one transaction is to do."""

    def __init__(self, options: IngestOptions, names: Names) -> None:
        self.summary = IngestSummary()
        self.models: list[ModelRows] = []
        self.outdated: list[int] = []
        self.confirmed: list[tuple[object, ...]] = []  # models that were read again, and found the same
        self._options = options
        self._names = names
        self._now = datetime.now(UTC).replace(tzinfo=None)

    def add_file(self, read: ReadFile, entries: Sequence[Entry]) -> None:
        file, outcome, _ = read
        given = entries[0].given_name if entries else self._options.name
        stems = self._stems(read, entries, given)
        old = {(entry.source, entry.position): entry for entry in entries}
        origin = {
            "model_id": 0,
            "path": file.key,
            "given_name": given,
            "file_models": None if outcome.failures else len(outcome.models),
            "size": file.size,
            "stamp": file.stamp,
        }
        for member in outcome.members.values():
            for position, model in enumerate(member.models):
                entry = old.pop((member.source, position), None)
                if entry and entry.digest == outcome.digest and entry.read_alike(self._options):
                    self.summary.unchanged.append(entry.name)
                    self.confirmed.append((origin["file_models"], file.size, file.stamp, entry.model_id))
                    continue
                stem = stems[member.source]
                name = self._replace(entry) if entry else self._add(stem, position, member)
                # A dump that is new in a known file gets the tags that the user gave the file.
                kept_tags = (entry or entries[0]).user_tags() if entries else {}
                row = {"name": name, "source": member.source, "digest": outcome.digest}
                self._write(model, row, {**origin, "stem": stem, "position": position}, kept_tags)
        self._remove(old.values(), outcome.failures)

    def _remove(self, entries: Iterable[Entry], failures: Sequence[DumpError]) -> None:
        """Remove the models that their file no longer holds, but not those of a member that failed."""
        broken = tuple(f"{failure.source}!" for failure in failures)
        for entry in entries:
            if not f"{entry.source}!".startswith(broken):
                self.outdated.append(entry.model_id)
                self.summary.removed.append(entry.name)

    def _stems(self, read: ReadFile, entries: Sequence[Entry], given: str | None) -> dict[str, str]:
        """For each source, the name of its models less their number. One that has a stem keeps it."""
        stems = {entry.source: entry.stem for entry in entries}
        members = read.outcome.members
        if given is not None and not entries and not self._names.is_free(given):
            cause = f"the name '{given}' is taken. Choose another, or remove that model first"
            raise DumpError(cause, source=read.file.source)
        path = PurePosixPath(as_text(read.file.path))
        wishes = wishes_for(path, read.folders, [member.name for member in members.values()], given)
        for source, wish in zip(members, wishes, strict=True):
            if source not in stems:
                stems[source] = self._names.take_stem(wish, source)
        return stems

    def _replace(self, entry: Entry) -> str:
        self.outdated.append(entry.model_id)
        self.summary.replaced.append(entry.name)
        return entry.name

    def _add(self, stem: str, position: int, member: ReadMember) -> str:
        name = model_name(stem, position, len(member.models))
        if name != stem:
            name = self._names.take(name, member.source)
        self.summary.added.append(name)
        return name

    def _write(
        self, model: ReadModel, row: dict[str, str], origin: dict[str, object], kept_tags: Mapping[str, str]
    ) -> None:
        dump_tags = model.row["tags"]
        tags = json.dumps({**json.loads(dump_tags), **kept_tags, **self._options.tags}, ensure_ascii=False)
        own = {**model.row, **row, "tags": tags, "ingested_at": self._now, "reader_version": READER_VERSION}
        origin |= {"reader": self._options.reader, "dump_tags": dump_tags}
        self.models.append(
            {MODEL.name: pack(MODEL.name, [own]), ORIGIN.name: pack(ORIGIN.name, [origin]), **model.packed}
        )
        self.summary.warnings += model.warnings
