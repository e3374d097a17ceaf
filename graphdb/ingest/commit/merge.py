"""Merging what was read into the database: which models are new, which replace others, and their names.

It is decided inside the transaction, since another ingest may have landed since the files were read.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import PurePath
from typing import Any, NamedTuple

import duckdb

from graphdb.errors import DumpError
from graphdb.ingest.bindings import as_record
from graphdb.ingest.commit.ledger import ANALYSIS_VERSION, Entry, bound_in, read_ledger, replaceable_models
from graphdb.ingest.commit.naming import Names, name_candidates
from graphdb.ingest.commit.pairing import pair
from graphdb.ingest.convert import ConvertedMember, ConvertedModel, Outcome
from graphdb.ingest.files.find import InputFile, as_text
from graphdb.ingest.options import IngestOptions
from graphdb.ingest.registry import load_format
from graphdb.ingest.summary import IngestSummary
from graphdb.schema.formats import format_entry_points
from graphdb.schema.tables import MODEL, ORIGIN
from graphdb.store.append import ModelRows, append_models, pack_row
from graphdb.store.remove import delete_models

# What may differ in the origin of a model that was read again and found the same.
_REFRESHED = ("file_models", "size", "stamp", "formats", "position", "device")


class ConvertedFile(NamedTuple):
    file: InputFile
    options: IngestOptions  # with which it was read
    outcome: Outcome
    folders: int  # how many parent folders tell it from the other files of this run


class StoredNames:
    """The names in a database, from commit to commit. Reading a million takes longer than a commit."""

    def __init__(self) -> None:
        self._names = Names(())
        self._count = 0
        self._newest = -1

    def current(self, connection: duckdb.DuckDBPyConnection) -> Names:
        """Ids only grow, so unless a model was removed, only those with new ids need to be read."""
        [(left,)] = connection.execute(
            f"SELECT count(*) FROM model WHERE model_id <= {self._newest}"
        ).fetchall()
        if left != self._count:
            self._names, self._count, self._newest = Names(()), 0, -1
        rows = connection.execute(
            f"""SELECT name, stem, source FROM model LEFT JOIN {ORIGIN.name} USING (model_id)
            WHERE model_id > {self._newest}"""
        ).fetchall()
        self._names.add(rows)
        self._count += len(rows)
        [(self._newest,)] = connection.execute("SELECT coalesce(max(model_id), -1) FROM model").fetchall()
        return self._names


def merge(
    connection: duckdb.DuckDBPyConnection,
    files: Sequence[ConvertedFile],
    options: IngestOptions,
    names: Names,
) -> IngestSummary:
    """Write the files' models, and tell what became of them."""
    ledger = read_ledger(connection, [converted.file.key for converted in files])
    changes = _Changes(names)
    for converted in files:
        try:
            changes.add_file(converted, replaceable_models(ledger.get(converted.file.key, ()), options))
        except DumpError as error:
            changes.summary.failures.append(error)
    delete_models(connection, changes.outdated)
    append_models(connection, changes.models)
    _refresh_origins(connection, changes.confirmed)
    return changes.summary


def _refresh_origins(connection: duckdb.DuckDBPyConnection, origins: Sequence[dict[str, Any]]) -> None:
    if not origins:
        return
    settings = ", ".join(f"{column} = fresh ->> '{column}'" for column in _REFRESHED)
    connection.execute(
        f"""UPDATE {ORIGIN.name} SET {settings} FROM unnest(?::JSON::JSON[]) AS origins (fresh)
        WHERE model_id = (fresh ->> 'model_id')::BIGINT""",
        [json.dumps(origins)],
    )


class _Changes:
    """What one transaction is to do."""

    def __init__(self, names: Names) -> None:
        self.summary = IngestSummary()
        self.models: list[ModelRows] = []
        self.outdated: list[int] = []
        self.confirmed: list[dict[str, Any]] = []  # the origins of models that were found the same
        self._names = names
        self._now = datetime.now(UTC).replace(tzinfo=None)

    def add_file(self, converted: ConvertedFile, entries: Sequence[Entry]) -> None:
        _, options, outcome, _ = converted
        if sum(len(entry.profiles) for entry in entries) > sum(map(len, options.kept_profiles.values())):
            cause = "another run attached a profile to it in the meantime. Ingest it again"
            raise DumpError(cause, source=converted.file.source)
        given = entries[0].given_name if entries else options.name
        stems = self._stems(converted, entries, given)
        of_file = _origin_of_file(converted) | {"given_name": given}
        # One graph of a log can take its sizes from the inputs of another.
        is_bound_alike = as_record(bound_in(entries)) == {
            name: size for model in outcome.models for name, size in as_record(model.bound).items()
        }
        of_source = defaultdict(list)
        for entry in entries:
            of_source[entry.source].append(entry)
        unpaired = {entry.model_id: entry for entry in entries}
        for member in outcome.members.values():
            paired = pair(member.models, of_source[member.source], options)
            for position, model in enumerate(member.models):
                origin = of_file | {"stem": stems[member.source], "position": position}
                if old := paired.get(position):
                    del unpaired[old.model_id]
                if (
                    old
                    and is_bound_alike
                    and old.profiles == model.profiles
                    and _is_same(old, converted, origin)
                ):
                    self.summary.unchanged.append(old.name)
                    self.confirmed.append({"model_id": old.model_id} | {c: origin[c] for c in _REFRESHED})
                    continue
                name = self._replace(old) if old else self._add(stems[member.source], position, member)
                # A dump that is new in a known file gets the tags that the user gave the file.
                kept_tags = (old or entries[0]).user_tags() if entries else {}
                row = {"name": name, "source": member.source, "digest": outcome.digest}
                self._write(model, row, origin, {**kept_tags, **options.tags})
        self._remove(unpaired.values(), outcome.failures)

    def _remove(self, entries: Iterable[Entry], failures: Sequence[DumpError]) -> None:
        """Remove the models that their file no longer holds.

        Those of a member that failed stay, and so do those of a plug-in that is not installed to find them.
        """
        broken = tuple(f"{failure.source}!" for failure in failures)
        for entry in entries:
            if not f"{entry.source}!".startswith(broken) and entry.format in format_entry_points():
                self.outdated.append(entry.model_id)
                self.summary.removed.append(entry.name)

    def _stems(self, converted: ConvertedFile, entries: Sequence[Entry], given: str | None) -> dict[str, str]:
        """For each source, the name of its models less their number. One that has a stem keeps it."""
        stems = {entry.source: entry.stem for entry in entries}
        members = converted.outcome.members
        if given is not None and not entries and not self._names.is_free(given):
            cause = f"the name '{given}' is taken. Choose another, or remove that model first"
            raise DumpError(cause, source=converted.file.source)
        path = PurePath(as_text(converted.file.path))
        candidates = name_candidates(path, converted.folders, [m.name for m in members.values()], given)
        for source, candidate in zip(members, candidates, strict=True):
            if source not in stems:
                stems[source] = self._names.take_stem(candidate, source)
        return stems

    def _replace(self, entry: Entry) -> str:
        self.outdated.append(entry.model_id)
        self.summary.replaced.append(entry.name)
        return entry.name

    def _add(self, stem: str, position: int, member: ConvertedMember) -> str:
        if position == 0 and _first_needs_no_number(member) and not self._names.is_model(stem):
            name = stem
        else:
            name = self._names.take_numbered(stem, position + 1, member.source)
        self.summary.added.append(name)
        return name

    def _write(
        self, model: ConvertedModel, row: dict[str, str], origin: dict[str, Any], user_tags: Mapping[str, str]
    ) -> None:
        tags = json.dumps({**json.loads(model.row["tags"]), **user_tags}, ensure_ascii=False)
        own = model.row | row | {"tags": tags, "ingested_at": self._now}
        origin = origin | {
            "dump_tags": model.row["tags"],
            "binding": json.dumps(as_record(model.bound)) if model.bound else None,
            "bindable": model.bindable.to_json(),
        }
        packed = {MODEL.name: pack_row(MODEL.name, own), ORIGIN.name: pack_row(ORIGIN.name, origin)}
        self.models.append(packed | model.packed)
        self.summary.warnings += model.warnings


def _first_needs_no_number(member: ConvertedMember) -> bool:
    """Whether it is the only dump, or the only one before those that are numbered last."""
    first, *others = (load_format(model.row["format"]).is_numbered_last for model in member.models)
    return not others or (all(others) and not first)


def _origin_of_file(converted: ConvertedFile) -> dict[str, Any]:
    file, options, outcome, _ = converted
    is_binary_dump = file.source in outcome.members and outcome.models[0].row["line"] is None
    return {
        "model_id": 0,
        "path": file.key,
        "file_models": None if outcome.failures else len(outcome.models),
        "size": file.size,
        "stamp": file.stamp,
        "device": file.device,
        "reader": options.reader,
        "analysis_version": ANALYSIS_VERSION,
        "formats": None if options.reader or is_binary_dump else " ".join(format_entry_points()),
        "siblings": json.dumps(outcome.siblings) if outcome.siblings else None,
        "vocabulary": options.vocabulary,
    }


def _is_same(entry: Entry, converted: ConvertedFile, origin: Mapping[str, Any]) -> bool:
    same_bytes = entry.digest == converted.outcome.digest and entry.siblings == origin["siblings"]
    return same_bytes and entry.is_read_alike(converted.options)
