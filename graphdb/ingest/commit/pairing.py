"""Telling which stored model each dump of a file stands for, so that it keeps that model's name."""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence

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
    if _is_same_sequence(models, entries):
        return _by_position(models, entries)
    paired: dict[int, Entry] = {}
    for name in {entry.format for entry in entries}:
        lines = {
            place: model.row["line"] or 0 for place, model in enumerate(models) if model.row["format"] == name
        }
        paired |= _within_format(lines, [entry for entry in entries if entry.format == name])
    taken = {entry.model_id for entry in paired.values()}
    return _by_position(models, [entry for entry in entries if entry.model_id not in taken]) | paired


def _within_format(lines: Mapping[int, int], entries: Sequence[Entry]) -> dict[int, Entry]:
    """`lines` has the first line of each dump, by its place. A newer reader may count that line otherwise.

    So dumps at a known line are paired first, and the rest in order. Where there are dumps to spare, one is
    passed over if the next is nearer to the entry's line.
    """
    waiting: dict[int, deque[Entry]] = defaultdict(deque)
    for entry in entries:
        waiting[entry.line or 0].append(entry)
    paired = {place: waiting[line].popleft() for place, line in lines.items() if waiting[line]}
    places = deque(place for place in lines if place not in paired)
    unpaired = deque(entry for at_line in waiting.values() for entry in at_line)
    while places and unpaired:
        place, line = places.popleft(), unpaired[0].line or 0
        can_spare = len(places) >= len(unpaired)
        if not (can_spare and abs(lines[places[0]] - line) < abs(lines[place] - line)):
            paired[place] = unpaired.popleft()
    return paired


def _is_same_sequence(models: Sequence[ConvertedModel], entries: Sequence[Entry]) -> bool:
    found = [(place, model.row["format"]) for place, model in enumerate(models)]
    return found == [(entry.position, entry.format) for entry in entries]
