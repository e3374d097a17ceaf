"""Sparing the work on a file that has the bytes of an earlier one, as the dumps of several ranks have."""

import hashlib
import io
import pickle
import tempfile
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from typing import NamedTuple

from graphdb.errors import DumpError
from graphdb.ingest.convert import ConvertedMember, Outcome, siblings_of, size_and_time
from graphdb.ingest.dumps import source_of
from graphdb.ingest.files.find import InputFile, digest_of
from graphdb.ingest.files.siblings import SiblingRead
from graphdb.ingest.files.streams import head_of
from graphdb.ingest.files.unpack import is_binary, is_checkpoint
from graphdb.ingest.options import IngestOptions
from graphdb.ingest.readers.base import BinaryReader
from graphdb.ingest.registry import readers_of

Task = tuple[InputFile, IngestOptions]  # a known file keeps some options of its own

# A larger file is mostly weights, which take longer to hash than to pass over.
_LARGEST_COMPARED = 256 * 1024**2
_LARGEST_OTHER = 16 * 1024**2  # of binary files that may be archives, or only weights
_KEPT_IN_MEMORY = 32 * 1024**2  # of the outcomes whose copies are still to come; the rest is on disk


class _Spared(NamedTuple):
    offset: int  # of the original's outcome among those that are kept
    original: str  # its source
    siblings: list[SiblingRead]  # the copy's own


class Copies:
    """Tasks are known by their places in the sequence. An original comes before its copies."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        self._tasks = tasks
        self._when_compared: dict[int, tuple[int, int] | None] = {}
        self._copies_of: dict[int, list[int]] = defaultdict(list)
        self._spared: dict[int, _Spared] = {}
        self._kept = tempfile.SpooledTemporaryFile(_KEPT_IN_MEMORY)  # noqa: SIM115 - see `close`
        for group in self._equal_files():
            # Under one name, copies are alike even where the name tells something.
            first_named: dict[str, int] = {}
            for place in group:
                namesake = first_named.setdefault(tasks[place][0].path.name, place)
                if place != group[0]:
                    self._copies_of[group[0] if namesake == place else namesake].append(place)
        copies = {place for places in self._copies_of.values() for place in places}
        self.originals = [place for place in range(len(tasks)) if place not in copies]

    def close(self) -> None:
        with suppress(OSError):  # it flushes what a full disk has refused
            self._kept.close()

    def share(self, original: int, outcome: Outcome) -> list[int]:
        """Keep a file's outcome for its copies. Returns those that have to be converted after all."""
        copies = self._copies_of.pop(original, [])
        if not copies or outcome.answers is None:
            return copies
        file, options = self._tasks[original]
        try:
            if size_and_time(file) != self._when_compared[original]:
                return copies
            offset = self._kept.seek(0, io.SEEK_END)
            self._kept.write(pickle.dumps(outcome, pickle.HIGHEST_PROTOCOL))
            self._kept.flush()
        except OSError:
            return copies
        for place in copies:
            copy, own_options = self._tasks[place]
            with closing(siblings_of(copy, options)) as siblings, suppress(DumpError):
                source = source_of(copy.path.name, options, siblings)
                if own_options == options and source.agrees_with(outcome.answers):
                    self._spared[place] = _Spared(offset, file.source, siblings.reads)
        return [place for place in copies if place not in self._spared]

    def outcome_of(self, copy: int) -> Outcome:
        """What converting it would have given."""
        spared, source = self._spared.pop(copy), self._tasks[copy][0].source
        self._kept.seek(spared.offset)
        outcome: Outcome = pickle.load(self._kept)
        members = [
            _moved(member, source + member.source.removeprefix(spared.original))
            for member in outcome.members.values()
        ]
        return replace(outcome, members={m.source: m for m in members}, siblings=spared.siblings)

    def _equal_files(self) -> list[list[int]]:
        """Only files of one size are opened, and only those that also start alike are hashed."""
        files = [file for file, _ in self._tasks]

        def start(place: int) -> Hashable:
            with files[place].open() as stream:
                head = head_of(stream)
            return hashlib.sha256(head).digest() if _is_worth_hashing(head, *self._tasks[place]) else place

        def digest(place: int) -> str:
            self._when_compared[place] = size_and_time(files[place])
            with files[place].open() as stream:
                return digest_of(stream)

        groups = [[p for p, file in enumerate(files) if not file.is_pipe and file.size <= _LARGEST_COMPARED]]
        for mark in (lambda place: files[place].size, start, digest):
            groups = [part for group in groups for part in _alike(group, mark)]
        return groups


def _is_worth_hashing(head: bytes, file: InputFile, options: IngestOptions) -> bool:
    """Ranks save equal checkpoints too, which are skipped by their first bytes on every run."""
    if not is_binary(head) or any(
        reader.recognise(head) for reader in readers_of(BinaryReader, options.reader)
    ):
        return True
    return file.size <= _LARGEST_OTHER and not is_checkpoint(head)


def _alike(places: list[int], mark: Callable[[int], Hashable]) -> list[list[int]]:
    """The groups of two or more with the same mark."""
    groups = defaultdict(list)
    for place in places:
        with suppress(Exception):  # converting the file will report it
            groups[mark(place)].append(place)
    return [group for group in groups.values() if len(group) > 1]


def _moved(member: ConvertedMember, source: str) -> ConvertedMember:
    models = [
        model._replace(warnings=[warning._replace(source=source) for warning in model.warnings])
        for model in member.models
    ]
    return ConvertedMember(member.name, source, models)
