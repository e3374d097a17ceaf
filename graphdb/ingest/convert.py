"""The work on one file, from its bytes to Arrow rows. It runs in this process, a worker or a cluster."""

import io
import re
import traceback
import zlib
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from graphdb.analysis.analyse import analyse
from graphdb.analysis.objects import Analysis
from graphdb.analysis.vocabulary import Dialect, Vocabulary, parse_own_ops
from graphdb.errors import DumpError, Error
from graphdb.ingest.bindings import Bindable, as_record
from graphdb.ingest.dumps import Dumps, read_dumps, source_of
from graphdb.ingest.files.find import InputFile, as_text, digest_of
from graphdb.ingest.files.siblings import OpenBeside, SiblingRead, Siblings, open_in
from graphdb.ingest.files.streams import Allowance
from graphdb.ingest.options import IngestOptions
from graphdb.ingest.profiles.assign import kept_profiles, owner_of, with_latest
from graphdb.ingest.profiles.attach import attach
from graphdb.ingest.profiles.files import read_profile
from graphdb.ingest.profiles.matching import OtherModel, known_inputs
from graphdb.ingest.profiles.profile import Profile
from graphdb.ingest.profiles.tables import execution_graph_timings
from graphdb.ingest.registry import load_format, vocabulary_files
from graphdb.ingest.rows import model_row, table_columns
from graphdb.ingest.source import Answer, Source
from graphdb.ingest.summary import DumpWarning
from graphdb.ir import Binding, Model
from graphdb.schema.tables import MODEL, NODE, PROFILE, WEIGHTLESS
from graphdb.store.append import ModelRows, pack, pack_row

_WARNINGS_SHOWN = 10  # for one model; the note table has them all


class ConvertedModel(NamedTuple):
    row: dict[str, Any]  # of the model table, which the writer completes
    packed: ModelRows  # of the other tables
    warnings: list[DumpWarning]
    bindable: Bindable
    bound: Binding
    profiles: list[str]  # their digests


class ConvertedMember(NamedTuple):
    """The dumps of a file, or of one member of an archive."""

    name: str | None
    source: str
    models: list[ConvertedModel]


@dataclass
class Outcome:
    members: dict[str, ConvertedMember] = field(default_factory=dict)  # by source; a tar's last one counts
    failures: list[DumpError] = field(default_factory=list)
    skipped: int = 0
    digest: str = ""
    siblings: list[SiblingRead] = field(default_factory=list)
    # What the readers asked about the file's place. None if the outcome holds for this path alone.
    answers: list[Answer] | None = None

    @property
    def models(self) -> list[ConvertedModel]:
        return [model for member in self.members.values() for model in member.models]


def failed(file: InputFile, cause: str) -> Outcome:
    return Outcome(failures=[DumpError(cause, source=file.source)])


def convert_file(file: InputFile, options: IngestOptions, open_beside: OpenBeside | None = None) -> Outcome:
    """Whatever goes wrong comes back as a failure of this file, or of one member if it is an archive."""
    siblings = siblings_of(file, options, open_beside)
    source = source_of(file.path.name, options, None if file.is_pipe else siblings)
    try:
        conversion, before = _Conversion(file.source, options), size_and_time(file)
        outcome = conversion.outcome
        with file.open() as stream, closing(siblings):
            for dumps in read_dumps(stream, options, source):
                conversion.add(dumps)
            if outcome.members and options.needs_digest and not outcome.digest:
                outcome.digest = digest_of(stream)
        if outcome.members and size_and_time(file) != before:
            raise DumpError("the file changed while it was being read")
        conversion.check_profile()
    except Exception as error:
        return Outcome(failures=[as_failure(error, file.source)])
    outcome.siblings = siblings.reads
    if not outcome.failures and not conversion.has_met_profile:  # both name their source
        outcome.answers = source.answers
    return outcome


def siblings_of(file: InputFile, options: IngestOptions, open_beside: OpenBeside | None = None) -> Siblings:
    return Siblings(open_beside or partial(open_in, file.path.parent), Allowance(options.byte_limit))


def size_and_time(file: InputFile) -> tuple[int, int] | None:
    if file.content is not None:
        return None
    status = file.path.stat()
    return status.st_size, status.st_mtime_ns


class _Conversion:
    def __init__(self, source: str, options: IngestOptions) -> None:
        self.outcome = Outcome()
        self.has_met_profile = bool(options.profile or options.kept_profiles)
        self._source = source
        self._options = options
        self._refusals: list[str] = []  # of the profile that the user named
        self._has_taken_profile = False

    def add(self, dumps: Dumps) -> None:
        name = None if dumps.name is None else as_text(dumps.name)
        source = self._source if name is None else f"{self._source}!{name}"
        try:
            if dumps.error is not None:
                raise dumps.error
            models = self._convert(dumps, source) if dumps.models else []
        except Exception as error:
            if name is None:
                raise
            self.outcome.failures.append(as_failure(error, source))
            return
        if not models:
            self.outcome.skipped += 1
            return
        if dumps.profile or any(PROFILE.name in model.packed for model in models):
            self.has_met_profile = True
        self.outcome.members[source] = ConvertedMember(name, source, models)
        if name is None and dumps.digest:
            self.outcome.digest = dumps.digest

    def check_profile(self) -> None:
        if self._refusals and not self._has_taken_profile:
            raise DumpError(self._refusals[0])

    def _convert(self, dumps: Dumps, source: str) -> list[ConvertedModel]:
        options = self._options
        analyses = [analyse_model(model, options) for model in dumps.models]
        profiles = kept_profiles(analyses, options.kept_profiles.get(source, ()))
        is_named = options.profile is not None and not options.is_profile_found
        try:
            new = self._new_profile(dumps, source, is_named)
            # One that is found beside the dump and is stored already must not displace a later one.
            if new and (is_named or all(new.digest != kept.digest for own in profiles for kept in own)):
                # Sizes that an earlier run stored yield to a profile that is named, or that follows another.
                yields = options.is_binding_kept and (is_named or any(profiles))
                given = Binding() if yields else options.binding
                place, sized = owner_of(new, analyses, given, partial(_rebind, options))
                analyses[place] = sized
                profiles[place] = with_latest(profiles[place], new._replace(inputs=known_inputs(sized)))
                self._has_taken_profile = True
        except (OtherModel, DumpError) as reason:
            if is_named:
                self._refusals.append(str(reason))
            else:
                analyses[0].model.warn(None, "unused-profile", str(reason))
        return [
            as_rows(analysis, source, options, own) for analysis, own in zip(analyses, profiles, strict=True)
        ]

    def _new_profile(self, dumps: Dumps, source: str, is_named: bool) -> Profile | None:
        path, limit = self._options.profile, self._options.byte_limit
        if path is not None and (is_named or dumps.name is None):
            sent = self._options.profile_content
            try:
                with path.open("rb") if sent is None else io.BytesIO(sent) as file:
                    return read_profile(Allowance(limit).read(file), as_text(path), limit)
            except OSError as error:
                raise DumpError(f"cannot read the profile {as_text(path)}: {error.strerror}") from error
        if dumps.profile is None:
            return None
        name, content = dumps.profile
        return read_profile(content, re.sub(r"[^/!]*$", "", source) + as_text(name), limit)


def analyse_model(model: Model, options: IngestOptions) -> Analysis:
    if model.sizes and model.sizes.bound:
        model.attrs["bound"] = as_record(model.sizes.bound)
    return analyse(model, Vocabulary(load_format(model.format).vocabulary, _own_ops(options.vocabulary)))


def _rebind(options: IngestOptions, analysis: Analysis, binding: Binding) -> Analysis:
    sizes, rebind = analysis.model.sizes, load_format(analysis.model.format).rebind
    if sizes is None or sizes.weightless is None or rebind is None:
        return analysis
    return analyse_model(rebind(sizes.weightless, Source(binding=binding)), options)


def as_rows(
    analysis: Analysis, source: str, options: IngestOptions, profiles: Sequence[Profile] = ()
) -> ConvertedModel:
    model, sizes = analysis.model, analysis.model.sizes
    own_times = execution_graph_timings(model) if model.attrs.get("optimized") else None
    in_dump = [Profile(PurePath(source).name, source, "", own_times)] if own_times else []
    times = attach(analysis, [*in_dump, *profiles], stored=profiles) if in_dump or profiles else None
    warnings = _warnings(model, source, options.strict)
    row = model_row(analysis) | {"reader_version": load_format(model.format).version}
    tables = table_columns(analysis)
    if times:
        row |= times.totals
        tables |= times.tables
        tables[NODE.name]["time_us"] = times.by_node
    if sizes and sizes.weightless is not None:
        tables[WEIGHTLESS.name] = {"model_id": [0], "form": [zlib.compress(sizes.weightless)]}
    pack_row(MODEL.name, row)  # a value that does not fit must fail this file, not the writer
    return ConvertedModel(
        row,
        {table: pack(table, columns) for table, columns in tables.items()},
        warnings,
        Bindable(dict.fromkeys(sizes.symbols), dict.fromkeys(sizes.inputs)) if sizes else Bindable(),
        sizes.bound if sizes else Binding(),
        [profile.digest for profile in profiles],
    )


@lru_cache(maxsize=16)
def _own_ops(text: str | None) -> Dialect | None:
    return None if text is None else parse_own_ops(text, "the stored vocabulary", vocabulary_files())


def _warnings(model: Model, source: str, strict: bool) -> list[DumpWarning]:
    warnings = [DumpWarning(source, n.line, n.message) for n in model.notes if n.severity == "warning"]
    if strict and warnings:
        others = f", and {len(warnings) - 1:,} more" if len(warnings) > 1 else ""
        raise DumpError(f"{warnings[0].cause} (a warning{others}; refused by --strict)", warnings[0].line)
    if (hidden := len(warnings) - _WARNINGS_SHOWN) > 0:
        warnings[_WARNINGS_SHOWN:] = [DumpWarning(source, None, f"{hidden:,} more are in the note table")]
    return warnings


def as_failure(error: Exception, source: str) -> DumpError:
    if isinstance(error, DumpError):
        return DumpError(error.cause, error.line, source)
    if isinstance(error, Error):  # such as a plug-in whose vocabulary is not installed
        return DumpError(str(error), source=source)
    if isinstance(error, OSError) and error.strerror:
        return DumpError(error.strerror, source=source)
    if isinstance(error, MemoryError):
        return DumpError("there is not enough memory to read it", source=source)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    fault = f"{type(error).__name__}: {str(error)[:200]}, at {Path(frame.filename).name}:{frame.lineno}"
    return DumpError(f"a bug in graphdb, please report it with this file ({fault})", source=source)
