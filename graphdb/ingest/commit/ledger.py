"""What the database remembers of the files that it has read, and whether one must be read again."""

import json
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import duckdb

from graphdb.ingest.bindings import Bindable, from_record
from graphdb.ingest.files.find import InputFile, digest_of
from graphdb.ingest.options import IngestOptions, KeptProfile
from graphdb.ingest.registry import load_format
from graphdb.ir import Binding
from graphdb.schema.formats import format_entry_points

# Raise this when a change to the passes, or to what is done before any reader, gives other rows for the
# same file. Every file is then read again. A change to one reader raises the version of its `Format`.
ANALYSIS_VERSION = 2

_PROFILE_DIGESTS = (
    "SELECT model_id, list(digest ORDER BY position) AS profiles FROM graphdb_profile GROUP BY ALL"
)


class Entry(NamedTuple):
    """One model: columns of `graphdb_origin` and `model`."""

    path: str
    model_id: int
    name: str
    format: str
    source: str
    line: int | None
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
    analysis_version: int | None
    formats: str | None
    siblings: str | None
    vocabulary: str | None
    binding: str | None
    bindable: str | None
    device: str | None
    profiles: list[str]  # their digests, the latest last

    def bound(self) -> Binding:
        return bound_in([self])

    def user_tags(self) -> dict[str, str]:
        from_dump = json.loads(self.dump_tags)
        return {key: value for key, value in json.loads(self.tags).items() if from_dump.get(key) != value}

    def has_older_reader(self) -> bool:
        """A model of a plug-in that is gone stays as it is."""
        if self.format not in format_entry_points():
            return False
        is_older = self.reader_version < load_format(self.format).version
        return is_older or (self.analysis_version or 0) < ANALYSIS_VERSION

    def predates_a_format(self) -> bool:
        """Whether a format has been installed since, of which the file may hold dumps too."""
        return self.formats is not None and not format_entry_points().keys() <= set(self.formats.split())

    def is_read_alike(self, options: IngestOptions) -> bool:
        """Whether the same bytes would give the same rows, at the same binding."""
        same_options = options.reader in (None, self.reader) and options.vocabulary == self.vocabulary
        return same_options and not self.has_older_reader()


def read_ledger(
    cursor: duckdb.DuckDBPyConnection, keys: Sequence[str] | None = None
) -> dict[str, list[Entry]]:
    """The entries of the given files, or of all, by the file's key."""
    query = f"""SELECT {", ".join(Entry._fields[:-1])}, coalesce(profiles, [])
        FROM graphdb_origin JOIN model USING (model_id) LEFT JOIN ({_PROFILE_DIGESTS}) USING (model_id)"""
    if keys is not None:
        query += " WHERE path IN (SELECT unnest(?::JSON::VARCHAR[]))"
    rows = cursor.execute(f"{query} ORDER BY position, model_id", [] if keys is None else [json.dumps(keys)])
    ledger: dict[str, list[Entry]] = {}
    for entry in map(Entry._make, rows.fetchall()):
        ledger.setdefault(entry.path, []).append(entry)
    return ledger


def replaceable_models(entries: Sequence[Entry], options: IngestOptions) -> list[Entry]:
    """Those of a file's models that reading it again would replace.

    A file ingested under a new --name is kept beside what it held before: `before`, then `after`.
    Without a name, new sizes do not replace a binding that the user has stored under one.
    """
    if options.name is not None:
        matching = [entry for entry in entries if options.name in (entry.given_name, entry.stem)]
    else:
        matching = [entry for entry in entries if entry.given_name is None]
        if not matching:
            matching = [entry for entry in entries if not _is_bound_otherwise(entry, options.binding)]
    if not matching:
        return []
    latest = max(matching, key=lambda entry: entry.model_id)
    return [entry for entry in entries if entry.given_name == latest.given_name]


def _is_bound_otherwise(entry: Entry, binding: Binding) -> bool:
    asked = bindable_in([entry]).part_of(binding)
    return bool(asked and entry.bound() and asked != entry.bound())


def bindable_in(entries: Sequence[Entry]) -> Bindable:
    names = Bindable()
    for entry in entries:
        names.add(Bindable.from_json(entry.bindable))
    return names


def bound_in(entries: Sequence[Entry]) -> Binding:
    records = [json.loads(entry.binding) for entry in entries if entry.binding]
    return from_record({name: size for record in records for name, size in record.items()})


def options_for(file: InputFile, entries: Sequence[Entry], options: IngestOptions) -> IngestOptions:
    """A known file keeps its vocabulary and its binding, unless the user gives it others.

    It keeps its --reader only until it is rewritten, since it may then hold another format.
    """
    if not entries:
        return options
    first = entries[0]
    if options.vocabulary is None and first.vocabulary is not None:
        options = replace(options, vocabulary=first.vocabulary)
    if (kept := bound_in(entries)) and not bindable_in(entries).part_of(options.binding):
        options = replace(options, binding=kept, is_binding_kept=True)
    if options.reader is None and first.reader in format_entry_points() and has_same_bytes(file, entries):
        options = replace(options, reader=first.reader)
    return options


def read_kept_profiles(
    cursor: duckdb.DuckDBPyConnection, entries: Sequence[Entry]
) -> dict[str, list[KeptProfile]]:
    """By the source of their model."""
    kept: dict[str, list[KeptProfile]] = defaultdict(list)
    for entry in entries:
        if entry.profiles:
            forms = "SELECT form FROM graphdb_profile WHERE model_id = ? ORDER BY position"
            rows = cursor.execute(forms, [entry.model_id]).fetchall()
            kept[entry.source] += [KeptProfile(entry.position, form) for (form,) in rows]
    return kept


def is_unchanged(file: InputFile, entries: Sequence[Entry], options: IngestOptions) -> bool:
    """Whether the database has all of the file's models, as they would be read now."""
    if not entries or bindable_in(entries).part_of(options.binding) != bound_in(entries):
        return False
    for entry in entries:
        if entry.file_models != len(entries):
            return False
        if not entry.is_read_alike(options) or entry.predates_a_format():
            return False
    return (
        has_same_bytes(file, entries)
        and _has_same_siblings(file, entries[0], options)
        and _has_profile(entries, options)
    )


def _has_profile(entries: Sequence[Entry], options: IngestOptions) -> bool:
    """One that the user names must be a model's latest. One beside the dump need only be stored."""
    if options.profile is None:
        return True
    try:
        with options.profile.open("rb") as file:
            digest = digest_of(file)
    except OSError:
        return False
    return any(digest in (e.profiles if options.is_profile_found else e.profiles[-1:]) for e in entries)


def has_same_bytes(file: InputFile, entries: Sequence[Entry]) -> bool:
    if any(entry.size != file.size for entry in entries):
        return False
    if file.stamp is not None and all(entry.stamp == file.stamp for entry in entries):
        return True
    try:
        with file.open() as stream:
            if entries[0].source == file.source and zipfile.is_zipfile(stream):
                return False  # a saved model, which is quicker to read than to hash with its weights
            return {entry.digest for entry in entries} == {digest_of(stream)}
    except OSError:
        return False  # reading it will report the cause


def _has_same_siblings(file: InputFile, entry: Entry, options: IngestOptions) -> bool:
    if entry.siblings is None:
        return True
    from graphdb.ingest.files.siblings import SiblingRead, are_unchanged

    reads = [SiblingRead(*read) for read in json.loads(entry.siblings)]
    return are_unchanged(file.path.parent, reads, options.byte_limit)


def models_with_warnings(cursor: duckdb.DuckDBPyConnection) -> set[int]:
    rows = cursor.execute("SELECT DISTINCT model_id FROM note WHERE severity = 'warning'").fetchall()
    return {model_id for (model_id,) in rows}
