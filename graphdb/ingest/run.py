"""An ingest from end to end: find the files, pass over the unchanged ones, read and commit the others."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path, PurePosixPath

from graphdb.errors import DumpError, Error
from graphdb.ingest.commit.ledger import Entry, at_stake, is_unchanged, models_with_warnings, read_ledger
from graphdb.ingest.commit.naming import folders_needed
from graphdb.ingest.files.find import Finder, InputFile
from graphdb.ingest.options import IngestOptions
from graphdb.ingest.summary import IngestSummary, Progress
from graphdb.schema.formats import format_entry_points
from graphdb.store.remove import delete_models
from graphdb.store.store import Store

Ledger = Mapping[str, Sequence[Entry]]


def ingest(
    store: Store,
    paths: Sequence[str],
    options: IngestOptions,
    progress: Callable[[Progress], None] | None = None,
) -> IngestSummary:
    """Load the dumps at `paths`.

    A file that cannot be loaded is a failure in the summary. A path that does not exist raises DumpError
    before anything is read or changed.
    """
    finder = Finder(options, store.own_files())
    files = finder.find(paths)
    if options.name is not None and len(files) > 1:
        raise Error(f"A name can be given to one file only, and there are {len(files):,}.")
    store.prepare_to_write()
    with store.cursor() as cursor:
        ledger = read_ledger(cursor, None if options.prune else [file.key for file in files])
        refused = models_with_warnings(cursor) if options.strict else set()
    store.release()

    summary = IngestSummary(failures=finder.failures)
    if options.prune:
        summary.removed = _prune(store, ledger, finder, files)
    known = {file.key: at_stake(ledger.get(file.key, ()), options.name) for file in files}
    stale = []
    for file in files:
        entries = known[file.key]
        if is_unchanged(file, entries, options) and refused.isdisjoint(e.model_id for e in entries):
            summary.unchanged += [entry.name for entry in entries]
        else:
            stale.append(file)
    if stale:
        _read_and_write(store, files, stale, known, options, summary, progress or (lambda _: None))
    if options.tags and summary.unchanged:
        _add_tags(store, summary.unchanged, options.tags)
    return summary


def _read_and_write(
    store: Store,
    files: Sequence[InputFile],
    stale: Sequence[InputFile],
    known: Ledger,
    options: IngestOptions,
    summary: IngestSummary,
    progress: Callable[[Progress], None],
) -> None:
    # Imported here, since a run that finds nothing changed needs neither the readers nor Arrow.
    from graphdb.ingest.commit.merge import ReadFile
    from graphdb.ingest.commit.writer import Writer
    from graphdb.ingest.workers.dispatch import read_files

    folders = folders_needed(PurePosixPath(file.source) for file in files)
    writer = Writer(store, options, summary)
    done = len(files) - len(stale)
    progress(Progress(done, len(files), len(summary.failures)))
    with closing(read_files(stale, options)) as outcomes:
        for file, outcome in zip(stale, outcomes, strict=True):
            summary.failures += outcome.failures
            if outcome.members or outcome.failures:
                summary.skipped += outcome.skipped
            elif file.named or known[file.key]:
                summary.failures.append(_no_dump(file, options))
            else:
                summary.skipped += 1
            writer.add(ReadFile(file, outcome, folders[PurePosixPath(file.source)]))
            done += 1
            progress(Progress(done, len(files), len(summary.failures)))
    writer.flush()


def _no_dump(file: InputFile, options: IngestOptions) -> DumpError:
    formats = options.reader or ", ".join(format_entry_points())
    if file.size == 0:
        return DumpError("no dump found: it is empty", source=file.source)
    return DumpError(f"no dump found (looked for {formats})", source=file.source)


def _prune(store: Store, ledger: Ledger, finder: Finder, files: Sequence[InputFile]) -> list[str]:
    """Remove the models whose files were in the places searched, and are gone."""
    missing = ledger.keys() - {file.key for file in files}
    gone = [key for key in missing if finder.covers(Path(key)) and _is_gone(Path(key))]
    if not gone:
        return []
    with store.transaction() as connection:
        entries = read_ledger(connection, gone).values()
        return delete_models(connection, [entry.model_id for of_file in entries for entry in of_file])


def _is_gone(path: Path) -> bool:
    try:
        path.stat()
    except OSError as error:  # a file that we may not look at is not gone
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def _add_tags(store: Store, names: Sequence[str], tags: Mapping[str, str]) -> None:
    """Tag models that were not read again. If they have the tags already, the file is left alone."""
    lacking = "name IN (SELECT unnest($names::JSON::VARCHAR[])) AND NOT json_contains(tags, $tags::JSON)"
    values = {"names": json.dumps(names), "tags": json.dumps(dict(tags), ensure_ascii=False)}
    with store.cursor() as cursor:
        if not cursor.execute(f"SELECT 1 FROM model WHERE {lacking} LIMIT 1", values).fetchall():
            return
    with store.transaction() as connection:
        connection.execute(
            "UPDATE model SET tags = json_merge_patch(tags, $tags::JSON), "
            f"ingested_at = make_timestamp(epoch_us(now())) WHERE {lacking}",
            values,
        )
