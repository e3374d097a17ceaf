"""Telling which stored model each dump of a file stands for, so that it keeps that model's name."""

from collections import defaultdict, deque
from collections.abc import Sequence

from graphdb.ingest.commit.ledger import Entry
from graphdb.ingest.convert import ConvertedModel
from graphdb.ingest.options import IngestOptions
from graphdb.schema.formats import format_entry_points


def pair(
    models: Sequence[ConvertedModel], entries: Sequence[Entry], options: IngestOptions
) -> dict[int, Entry]:
    """The entries of one source, by the place of their dumps in `models`.

    In a file that was rewritten, the second dump is the second dump again. But a newer reader may find dumps
    before and between the known ones, so then a dump is known by its format and line.
    """
    readable = [entry for entry in entries if entry.format in format_entry_points()]
    has_other_readers = len(readable) < len(entries) or any(
        entry.has_older_reader() or entry.predates_a_format() for entry in entries
    )
    if has_other_readers and all(options.reader in (None, entry.reader) for entry in entries):
        return _by_line(models, readable)
    return _by_position(models, entries)


def _by_position(models: Sequence[ConvertedModel], entries: Sequence[Entry]) -> dict[int, Entry]:
    return {entry.position: entry for entry in entries if entry.position < len(models)}


def _by_line(models: Sequence[ConvertedModel], entries: Sequence[Entry]) -> dict[int, Entry]:
    """Where a dump has moved, or its reader counts its start otherwise, the order within a format decides."""
    if _is_same_sequence(models, entries):
        return _by_position(models, entries)
    paired: dict[int, Entry] = {}
    for columns in (("format", "line"), ("format",)):
        taken = {entry.model_id for entry in paired.values()}
        waiting: dict[tuple[object, ...], deque[Entry]] = defaultdict(deque)
        for entry in entries:
            if entry.model_id not in taken:
                waiting[tuple(getattr(entry, column) for column in columns)].append(entry)
        for place, model in enumerate(models):
            if place not in paired and (alike := waiting[tuple(model.row[column] for column in columns)]):
                paired[place] = alike.popleft()
    taken = {entry.model_id for entry in paired.values()}
    return _by_position(models, [entry for entry in entries if entry.model_id not in taken]) | paired


def _is_same_sequence(models: Sequence[ConvertedModel], entries: Sequence[Entry]) -> bool:
    found = [(place, model.row["format"]) for place, model in enumerate(models)]
    return found == [(entry.position, entry.format) for entry in entries]
