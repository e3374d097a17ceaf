"""The one writer of a run: it gathers what was read, and commits it in batches."""

import time
from collections.abc import Sequence

import duckdb

from graphdb.errors import DatabaseError, DumpError
from graphdb.ingest.commit.merge import ConvertedFile, StoredNames, merge
from graphdb.ingest.options import IngestOptions
from graphdb.ingest.summary import IngestSummary, add_to
from graphdb.store.engine import first_line
from graphdb.store.store import Store

BATCH_BYTES = 64 * 1024**2
# A commit waits at least this long for more, and a few times as long as the last one took. So a kill
# loses little, and yet readers have the file most of the time.
BATCH_SECONDS = 1.0
_REST_PER_COMMIT = 5

_BAD_ROWS = (duckdb.DataError, duckdb.IntegrityError, duckdb.InvalidInputException)


class Writer:
    def __init__(self, store: Store, options: IngestOptions, summary: IngestSummary) -> None:
        self._store = store
        self._options = options
        self._summary = summary
        self._batch: list[ConvertedFile] = []
        self._bytes = 0
        self._names = StoredNames()
        self._last_took = 0.0
        self._due = time.monotonic() + BATCH_SECONDS

    def add(self, converted: ConvertedFile, *, may_wait: bool = False) -> None:
        """With `may_wait`, only a full batch is committed, however long it has been."""
        if converted.outcome.members:
            self._batch.append(converted)
            for model in converted.outcome.models:
                self._bytes += sum(len(rows.message) for rows in model.packed.values())
        if self._bytes >= BATCH_BYTES or (time.monotonic() >= self._due and not may_wait):
            self.flush()

    def flush(self) -> None:
        if not self._batch:
            return
        batch, self._batch, self._bytes = self._batch, [], 0
        started = time.monotonic()
        self._commit(batch)
        ended = time.monotonic()
        usual = min(ended - started, self._last_took)  # one slow commit, such as the first, tells little
        self._last_took = ended - started
        self._due = ended + max(BATCH_SECONDS, _REST_PER_COMMIT * usual)

    def _commit(self, batch: Sequence[ConvertedFile]) -> None:
        try:
            with self._store.transaction() as connection:
                merged = merge(connection, batch, self._options, self._names.current(connection))
        except DatabaseError as error:
            if not isinstance(error.__cause__, _BAD_ROWS):
                raise
            self._names = StoredNames()  # without those that the batch had taken
            self._isolate_bad_file(batch, first_line(error.__cause__))
        else:
            add_to(self._summary, merged)

    def _isolate_bad_file(self, batch: Sequence[ConvertedFile], fault: str) -> None:
        """Rows that the database refuses fail their own file, and no other."""
        if len(batch) == 1:
            cause = f"a bug in graphdb, please report it with this file ({fault[:200]})"
            self._summary.failures.append(DumpError(cause, source=batch[0].file.source))
            return
        self._commit(batch[: len(batch) // 2])
        self._commit(batch[len(batch) // 2 :])
