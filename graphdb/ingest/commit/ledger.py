"""What the database remembers of the files that it has read."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import duckdb

from graphdb.ingest.files.find import InputFile, digest_of
from graphdb.ingest.options import IngestOptions
from graphdb.ingest.version import READER_VERSION


class Entry(NamedTuple):
    """One model: columns of `graphdb_origin` and `model`."""

    path: str
    model_id: int
    name: str
    source: str
    digest: str
    reader_version: int
    tags: str
    given_name: str | None
    stem: str
    position: int
    file_models: int | None
    size: int
    stamp: str | None
    reader: str | None
    dump_tags: str

    def read_alike(self, options: IngestOptions) -> bool:
        """Whether reading the same bytes again would give the same rows."""
        return self.reader_version >= READER_VERSION and options.reader in (None, self.reader)

    def user_tags(self) -> dict[str, str]:
        from_dump = json.loads(self.dump_tags)
        return {key: value for key, value in json.loads(self.tags).items() if from_dump.get(key) != value}


def read_ledger(
    cursor: duckdb.DuckDBPyConnection, keys: Sequence[str] | None = None
) -> dict[str, list[Entry]]:
    """The entries of the given files, or of all, by the file's key."""
    query = f"SELECT {', '.join(Entry._fields)} FROM graphdb_origin JOIN model USING (model_id)"
    if keys is not None:
        query += " WHERE path IN (SELECT unnest(?::JSON::VARCHAR[]))"
    rows = cursor.execute(f"{query} ORDER BY position, model_id", [] if keys is None else [json.dumps(keys)])
    ledger: dict[str, list[Entry]] = {}
    for entry in map(Entry._make, rows.fetchall()):
        ledger.setdefault(entry.path, []).append(entry)
    return ledger


def at_stake(entries: Sequence[Entry], name: str | None) -> list[Entry]:
    """Those of a file's models that reading it again stands to replace.

    A file ingested under a new --name is kept beside what it held before: `before`, then `after`.
    """
    if name is None:
        matching = [entry for entry in entries if entry.given_name is None] or entries
    else:
        matching = [entry for entry in entries if name in (entry.given_name, entry.stem)]
    if not matching:
        return []
    latest = max(matching, key=lambda entry: entry.model_id)
    return [entry for entry in entries if entry.given_name == latest.given_name]


def is_unchanged(file: InputFile, entries: Sequence[Entry], options: IngestOptions) -> bool:
    """Whether the database has all of the file's models, as they would be read now."""
    if not entries or not all(
        entry.file_models == len(entries) and entry.size == file.size and entry.read_alike(options)
        for entry in entries
    ):
        return False
    if file.stamp is not None and all(entry.stamp == file.stamp for entry in entries):
        return True
    try:
        with file.open() as stream:
            return {entry.digest for entry in entries} == {digest_of(stream)}
    except OSError:
        return False  # reading it will report the cause


def models_with_warnings(cursor: duckdb.DuckDBPyConnection) -> set[int]:
    rows = cursor.execute("SELECT DISTINCT model_id FROM note WHERE severity = 'warning'").fetchall()
    return {model_id for (model_id,) in rows}
