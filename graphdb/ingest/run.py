"""An ingest from end to end: find the files, pass over the unchanged ones, convert and commit the others."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import PurePath

from graphdb.errors import DumpError, Error
from graphdb.ingest.bindings import Bindable
from graphdb.ingest.commit import ledger
from graphdb.ingest.commit.naming import folders_needed
from graphdb.ingest.commit.prune import prune
from graphdb.ingest.files.find import Finder, InputFile, as_text
from graphdb.ingest.files.profiles import profile_on_disk
from graphdb.ingest.options import IngestOptions
from graphdb.ingest.registry import formats_without_binding, load_formats
from graphdb.ingest.summary import IngestSummary, Progress, add_to
from graphdb.ingest.unread import why_no_dump
from graphdb.store.store import Store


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
    if options.profile is not None:
        if len(files) != 1:
            raise Error(
                f"A profile belongs to one file, and there are {len(files):,}. Or save it as X.profile.json."
            )
        if not options.profile.is_file():
            raise DumpError("there is no such profile", source=as_text(options.profile))
    prunes = options.prune or options.force_prune
    store.prepare_to_write()
    with store.cursor() as cursor:
        stored = ledger.read_ledger(cursor, None if prunes else [file.key for file in files])
        refused = ledger.models_with_warnings(cursor) if options.strict else set()

    run = _Run(store, files, options, IngestSummary(failures=finder.failures))
    if prunes:
        add_to(run.summary, prune(store, stored, finder, files, force=options.force_prune))
    for file in files:
        run.consider(file, ledger.replaceable_models(stored.get(file.key, ()), options), refused)
    store.release()
    run.convert_and_commit(progress or (lambda _: None))
    if options.tags and run.summary.unchanged:
        _add_tags(store, run.summary.unchanged, options.tags)
    return run.summary


class _Run:
    def __init__(
        self, store: Store, files: Sequence[InputFile], options: IngestOptions, summary: IngestSummary
    ) -> None:
        self.summary = summary
        self._store = store
        self._files = files
        self._options = options
        self._stale: list[tuple[InputFile, IngestOptions]] = []
        self._known_keys: set[str] = set()
        self._bindable = Bindable()  # in the models seen so far
        self._formats: set[str] = set()

    def consider(self, file: InputFile, entries: Sequence[ledger.Entry], refused: set[int]) -> None:
        """Count the file as unchanged, or note that it has to be read."""
        options = ledger.options_for(file, entries, self._options)
        if options.profile is None and (found := profile_on_disk(file)):
            options = replace(options, profile=found, is_profile_found=True)
        if entries:
            self._known_keys.add(file.key)
        if ledger.is_unchanged(file, entries, options) and refused.isdisjoint(e.model_id for e in entries):
            self.summary.unchanged += [entry.name for entry in entries]
            self._bindable.add(ledger.bindable_in(entries))
            self._formats.update(entry.format for entry in entries)
            return
        if any(entry.profiles for entry in entries):
            with self._store.cursor() as cursor:
                options = replace(options, kept_profiles=ledger.read_kept_profiles(cursor, entries))
        self._stale.append((file, options))

    def convert_and_commit(self, progress: Callable[[Progress], None]) -> None:
        if not self._stale:
            self._check_binding()
            return
        # Imported here, since a run that finds nothing changed needs neither the passes nor Arrow.
        from graphdb.ingest.commit.merge import ConvertedFile
        from graphdb.ingest.commit.writer import Writer
        from graphdb.ingest.workers.dispatch import convert_files

        load_formats(self._options.reader)  # a broken plug-in is one error, not a failure of every file
        summary, total = self.summary, len(self._files)
        folders = folders_needed(PurePath(file.source) for file in self._files)
        writer = Writer(self._store, self._options, summary)
        done = total - len(self._stale)
        progress(Progress(done, total, len(summary.failures)))
        with closing(convert_files(self._stale, self._options)) as outcomes:
            for (file, options), outcome in zip(self._stale, outcomes, strict=True):
                summary.failures += outcome.failures
                if outcome.members or outcome.failures:
                    summary.skipped += outcome.skipped
                elif file.named or file.key in self._known_keys:
                    summary.failures.append(DumpError(why_no_dump(file, options.reader), source=file.source))
                else:
                    summary.skipped += 1
                for model in outcome.models:
                    self._bindable.add(model.bindable)
                    self._formats.add(model.row["format"])
                converted = ConvertedFile(file, options, outcome, folders[PurePath(file.source)])
                # A mistyped --dim should change nothing, so commits wait until its name has been seen.
                writer.add(converted, may_wait=not self._bindable.has_all(self._options.binding))
                done += 1
                progress(Progress(done, total, len(summary.failures)))
        self._check_binding()
        writer.flush()

    def _check_binding(self) -> None:
        try:
            self._bindable.check(self._options.binding, formats_without_binding(self._formats))
        except Error as error:
            if not self.summary.failures:
                raise
            if self._formats:  # a file that failed may have had the name, so its failure must show too
                self.summary.failures.append(DumpError(f"among the files that loaded: {error}"))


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
