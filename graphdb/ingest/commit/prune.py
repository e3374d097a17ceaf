"""Removing the models whose files are gone, but not those of a share that is only not mounted."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from graphdb.display import counted
from graphdb.errors import DumpError
from graphdb.ingest.commit.ledger import Entry, has_same_bytes, read_ledger
from graphdb.ingest.files.find import Finder, InputFile, as_text
from graphdb.ingest.summary import IngestSummary
from graphdb.store.remove import delete_models
from graphdb.store.store import Store


def prune(
    store: Store,
    stored: Mapping[str, Sequence[Entry]],
    finder: Finder,
    files: Sequence[InputFile],
    *,
    force: bool,
) -> IngestSummary:
    """Look at the known files that the search would have found. A folder that is refused is a failure."""
    renumbered = _renumbered_devices(stored, files)
    gone_from: dict[Path, list[str]] = defaultdict(list)
    for key in sorted(stored.keys() - {file.key for file in files}):
        if finder.covers(Path(key)) and _is_gone(Path(key)):
            gone_from[next(parent for parent in Path(key).parents if not _is_gone(parent))].append(key)
    summary, gone = IngestSummary(), []
    for folder, keys in gone_from.items():
        entries = [entry for key in keys for entry in stored[key]]
        if not force and (doubt := _why_it_may_be_unmounted(folder, entries, renumbered)):
            cause = (
                f"{doubt}, as when a share is not mounted, so --prune keeps {counted(len(entries), 'model')} "
                "from it. If their files are really gone, use --force-prune"
            )
            summary.failures.append(DumpError(cause, source=as_text(folder)))
        else:
            gone += keys
    if gone:
        with store.transaction() as connection:
            model_ids = [
                entry.model_id for of_file in read_ledger(connection, gone).values() for entry in of_file
            ]
            summary.removed = delete_models(connection, model_ids)
    return summary


def _renumbered_devices(
    stored: Mapping[str, Sequence[Entry]], files: Sequence[InputFile]
) -> set[tuple[str | None, str | None]]:
    """The old and new number of each share that was mounted again, as its unchanged files show.

    A known name with other bytes shows nothing: a job may have written it into the bare mount point.
    """
    renumbered: set[tuple[str | None, str | None]] = set()
    for file in files:
        if entries := stored.get(file.key):
            old, new = entries[0].device, file.device
            if old not in (None, new) and (old, new) not in renumbered and has_same_bytes(file, entries[:1]):
                renumbered.add((old, new))
    return renumbered


def _is_gone(path: Path) -> bool:
    try:
        path.stat()
    except OSError as error:  # a file that we may not look at is not gone
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def _why_it_may_be_unmounted(
    folder: Path, entries: Sequence[Entry], renumbered: set[tuple[str | None, str | None]]
) -> str | None:
    """`folder` is the nearest that still exists around the entries' files."""
    try:
        device = str(folder.stat().st_dev)
        if folder.is_dir():
            with os.scandir(folder) as listing:
                if all(entry.name.startswith(".") for entry in listing):
                    return "the folder has become empty"
    except OSError as error:
        return f"the folder cannot be read ({error.strerror})"
    if any(e.device not in (None, device) and (e.device, device) not in renumbered for e in entries):
        return "the folder is on another device than it was"
    return None
