"""The Python API. Each method imports its machinery when called, so that a query loads only its own."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack, overload

from graphdb.errors import Error, IncompleteError
from graphdb.store.result import Result
from graphdb.store.selection import select_models
from graphdb.store.store import Store

if TYPE_CHECKING:
    from graphdb.export.summary import ExportSummary
    from graphdb.ingest.locate import Located
    from graphdb.ingest.summary import IngestSummary, Progress
    from graphdb.query.saved import SavedQuery
    from graphdb.report.diff import Diff
    from graphdb.report.draw.picture import Picture
    from graphdb.report.memory import Memory
    from graphdb.report.overview import Overview
    from graphdb.report.subject import Subject
    from graphdb.report.timing import Timing

StrPath = str | os.PathLike[str]
Globs = str | Sequence[str] | None  # names of models, or globs of them; None for all
Dims = Mapping[str, int] | None  # sizes of dynamic dimensions, by symbol
Shapes = Mapping[str, Sequence[int]] | None  # by the name of an input


class _DrawOptions(TypedDict, total=False):
    match: str | None
    params: Mapping[str, Any] | None
    scope: str | None
    depth: int | None
    dims: Dims
    shapes: Shapes


def connect(path: StrPath | None = None, *, memory_limit: str | None = None) -> Database:
    """Open the database at `path`, or without one, or for ":memory:", a temporary database.

    A path that does not exist yet is an empty database; the first `ingest` creates the file.
    `memory_limit`, such as "16GB", bounds each question. It defaults to GRAPHDB_MEMORY_LIMIT.
    """
    return Database(path, memory_limit=memory_limit)


class Database:
    """A graphdb database. Get one from `graphdb.connect`."""

    def __init__(self, path: StrPath | None = None, *, memory_limit: str | None = None) -> None:
        file = None if path is None or path == ":memory:" else Path(path)
        self._store = Store(file, memory_limit or os.environ.get("GRAPHDB_MEMORY_LIMIT") or None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the file. A temporary database is discarded."""
        self._store.close()

    def ingest(
        self,
        paths: StrPath | Iterable[StrPath],
        *,
        reader: str | None = None,
        name: str | None = None,
        tags: Mapping[str, str] | None = None,
        include: str | Sequence[str] = (),
        exclude: str | Sequence[str] = (),
        jobs: int | None = None,
        strict: bool = False,
        prune: bool = False,
        max_bytes: int | None = None,
        scheduler: str | None = None,
        progress: Callable[[Progress], None] | None = None,
        vocabulary: StrPath | None = None,
        dims: Dims = None,
        shapes: Shapes = None,
        profile: StrPath | None = None,
        force_prune: bool = False,
    ) -> IngestSummary:
        """Load the dumps in files, folders and globs. The keywords are the options of `graphdb ingest`."""
        from graphdb.ingest.bindings import checked_binding
        from graphdb.ingest.options import IngestOptions, read_vocabulary
        from graphdb.ingest.run import ingest

        options = IngestOptions(
            reader=reader,
            name=name,
            tags=dict(tags or {}),
            include=_many(include),
            exclude=_many(exclude),
            jobs=jobs,
            strict=strict,
            prune=prune,
            force_prune=force_prune,
            max_bytes=max_bytes,
            scheduler=scheduler,
            vocabulary=None if vocabulary is None else read_vocabulary(Path(vocabulary)),
            binding=checked_binding(dims, shapes),
            profile=None if profile is None else Path(profile).expanduser().absolute(),
        )
        return ingest(self._store, _many(paths), options, progress)

    def remove(self, models: str | Iterable[str]) -> list[str]:
        """Remove models by name or glob, all or none, and return their names."""
        from graphdb.store.remove import remove_models

        return remove_models(self._store, _many(models))

    def upgrade(self) -> bool:
        """Bring a file of an older release up to this one's schema, and return whether it was older."""
        return self._store.upgrade()

    def version(self) -> str:
        """A text that changes with each commit to the database's file. Asking does not open that file."""
        return self._store.version()

    def at(
        self,
        models: Globs = None,
        *,
        tags: Mapping[str, str] | None = None,
        dims: Dims = None,
        shapes: Shapes = None,
    ) -> Database:
        """A temporary database of the chosen models at other sizes, for many questions at the cost of one."""
        from graphdb.ingest.bindings import checked_binding
        from graphdb.ingest.rebind import check_names, rebound

        binding, model_ids = checked_binding(dims, shapes), self._ids(models, tags)
        check_names([(self._store, model_ids)], binding)
        temporary = Database()
        temporary._store = rebound(self._store, model_ids, binding)
        temporary._store.memory_limit = self._store.memory_limit
        return temporary

    def query(
        self,
        text: str,
        params: Mapping[str, Any] | None = None,
        *,
        models: Globs = None,
        tags: Mapping[str, str] | None = None,
        timeout: float | None = None,
        dims: Dims = None,
        shapes: Shapes = None,
        strict: bool = False,
    ) -> Result:
        """Answer a query, over all models or those that match a glob in `models` and have all `tags`.

        Here and below, `dims` and `shapes` ask dynamic models at those sizes, and change nothing stored.
        With `strict`, an answer that would have warnings raises `IncompleteError`.
        """
        from graphdb.query.run import run_query

        if dims or shapes:
            bound = self.at(models, tags=tags, dims=dims, shapes=shapes)
            return bound.query(text, params, timeout=timeout, strict=strict)
        cursor = self._store.cursor()
        model_ids = select_models(cursor, _globs(models), tags)
        result = run_query(cursor, text, params or {}, model_ids, timeout, self._store.memo(cursor))
        return _checked(result, strict)

    def explain(
        self,
        text: str | SavedQuery,
        params: Mapping[str, Any] | None = None,
        *,
        models: Globs = None,
        tags: Mapping[str, str] | None = None,
    ) -> str:
        """The SQL that `query` would run, with the values written in."""
        from graphdb.query.run import explain_query

        if not isinstance(text, str):
            params = text.checked(params or {}, partial(self.query, models=models, tags=tags))
            text = text.text
        with self._store.cursor() as cursor:
            return explain_query(cursor, text, params or {}, select_models(cursor, _globs(models), tags))

    def run(
        self,
        name: StrPath | SavedQuery,
        params: Mapping[str, Any] | None = None,
        *,
        models: Globs = None,
        tags: Mapping[str, str] | None = None,
        timeout: float | None = None,
        dims: Dims = None,
        shapes: Shapes = None,
        strict: bool = False,
    ) -> Result:
        """Answer a saved query: one of `saved_queries()`, or a file of your own."""
        saved = self._saved(name) if isinstance(name, str | os.PathLike) else name
        if dims or shapes:
            bound = self.at(models, tags=tags, dims=dims, shapes=shapes)
            return bound.run(saved, params, timeout=timeout, strict=strict)
        ask = partial(self.query, models=models, tags=tags, timeout=timeout)
        result = ask(saved.text, saved.checked(params or {}, ask))
        result.warnings += saved.warnings(ask)
        return _checked(result, strict)

    def saved_queries(self, *, full: bool = False) -> Result:
        """The queries that come with graphdb, with their parameters. `full` adds what a form needs."""
        from graphdb.query.saved import list_queries

        return list_queries(full=full)

    def trace(
        self,
        row: Mapping[str, Any],
        query: str | None = None,
        params: Mapping[str, Any] | None = None,
        *,
        models: Globs = None,
        tags: Mapping[str, str] | None = None,
    ) -> Result:
        """model, node_ids, tensor_ids: what a row is about. `query` is the text or name that gave it."""
        from graphdb.query.saved import library_names
        from graphdb.query.tracing import rows_behind
        from graphdb.report.trace import trace

        if query in library_names():
            saved = self._saved(query)
            query, params = (
                saved.text,
                saved.checked(params or {}, partial(self.query, models=models, tags=tags)),
            )
        model_ids = self._ids(models, tags)
        behind = None if query is None else rows_behind(self._store, query, params or {}, model_ids, row)
        return trace(self._store, row, behind, model_ids)

    def schema(self) -> Result:
        """The words that queries can use, with the attribute keys and tags that occur in this database."""
        from graphdb.query.run import glossary

        with self._store.cursor() as cursor:
            return glossary(cursor)

    def sql(
        self,
        text: str,
        params: Mapping[str, Any] | Sequence[Any] | None = None,
        *,
        timeout: float | None = None,
        dims: Dims = None,
        shapes: Shapes = None,
        strict: bool = False,
        warn: bool = True,
    ) -> Result:
        """Answer one read-only SQL statement. `warn=False` spares it the search for warnings."""
        from graphdb.completeness.user_sql import sql_warnings
        from graphdb.store.memo import Lookups
        from graphdb.store.user_sql import run_sql

        if dims or shapes:
            bound = self.at(dims=dims, shapes=shapes)
            return bound.sql(text, params, timeout=timeout, strict=strict, warn=warn)
        result = run_sql(self._store, text, params, timeout)
        if not (warn or strict):
            return result
        with self._store.cursor() as cursor:
            result.warnings += sql_warnings(Lookups(cursor, self._store.memo(cursor)), text, params, timeout)
        return _checked(result, strict)

    def models(
        self,
        models: Globs = None,
        *,
        tags: Mapping[str, str] | None = None,
        dims: Dims = None,
        shapes: Shapes = None,
    ) -> Result:
        """The models and their totals, by name."""
        from graphdb.report.listing import list_models

        if dims or shapes:
            return self.at(models, tags=tags, dims=dims, shapes=shapes).models()
        cursor = self._store.cursor()
        return list_models(cursor, select_models(cursor, _globs(models), tags))

    def show(self, model: StrPath, *, dims: Dims = None, shapes: Shapes = None) -> Overview:
        """The totals, ops, modules and notes of a model. Here and below, a model is a name or a dump file."""
        from graphdb.report.overview import overview

        with self._subjects([model], dims, shapes) as [subject]:
            return overview(subject)

    def memory(self, model: StrPath, *, dims: Dims = None, shapes: Shapes = None) -> Memory:
        """The memory peak of a model, and the tensors that make it up."""
        from graphdb.report.memory import memory

        with self._subjects([model], dims, shapes) as [subject]:
            return memory(subject)

    def fit(
        self,
        model: StrPath,
        *,
        dims: Mapping[str, int | str | Iterable[int]] | None = None,
        shapes: Shapes = None,
        budget: int | str | None = None,
        largest: str | None = None,
        plot: StrPath | None = None,
    ) -> Result:
        """The memory that a model needs, with a row for each combination of `dims`."""
        from graphdb.ingest.bindings import checked_binding, checked_sweep
        from graphdb.ingest.locate import at_sizes, locate
        from graphdb.report import fit
        from graphdb.report.subject import subject_of

        sweep, limit = checked_sweep(dims), None if budget is None else fit.parse_budget(budget)
        located = locate(self._store, os.fspath(model))

        def model_at(sizes: Mapping[str, int]) -> AbstractContextManager[Subject]:
            [bound] = at_sizes([located], checked_binding(sizes, shapes))
            return subject_of(*bound)

        result = fit.fit(model_at, sweep, limit, largest)
        if plot is not None:
            fit.plot(located.name, result, limit, Path(plot))
        return result

    def time(
        self, model: StrPath, *, profile: StrPath | None = None, dims: Dims = None, shapes: Shapes = None
    ) -> Timing:
        """Measured times by op, kind and module. `profile` is a file, or for a stored model a name."""
        from graphdb.ingest.bindings import checked_binding
        from graphdb.ingest.locate import locate_profiled
        from graphdb.report.subject import subject_of
        from graphdb.report.timing import timing

        given = None if profile is None else os.fspath(profile)
        located, name = locate_profiled(self._store, os.fspath(model), given, checked_binding(dims, shapes))
        with subject_of(*located) as subject:
            return timing(subject, name)

    def diff(
        self,
        before: StrPath,
        after: StrPath,
        *,
        dims: Dims = None,
        shapes: Shapes = None,
        scope: str | Sequence[str] = (),
    ) -> Diff:
        """The nodes that were added, removed or changed, matched by structure.

        `scope` narrows both models to one module, or each to its own. The two models may be the same.
        """
        from graphdb.ingest.registry import vocabulary_file
        from graphdb.report.diff import diff

        paths = _many(scope)
        if len(paths) > 2:
            raise Error("Give at most two scopes, one for each side.")
        with self._subjects([before] if after == before else [before, after], dims, shapes) as subjects:
            return diff(subjects[0], subjects[-1], vocabulary_file, (paths[0], paths[-1]) if paths else None)

    def picture(
        self,
        model: StrPath,
        *,
        match: str | None = None,
        params: Mapping[str, Any] | None = None,
        scope: str | None = None,
        depth: int | None = None,
        dims: Dims = None,
        shapes: Shapes = None,
        opened: Iterable[str] = (),
        closed: Iterable[str] = (),
        focus: tuple[Iterable[int], Iterable[int]] | None = None,
        reveal: Iterable[int] = (),
    ) -> Picture:
        """What `draw` would show, as frames, boxes and arrows with the ids of their nodes and tensors.

        `opened` and `closed` are keys of its boxes and frames. `focus` is the ids of nodes and of tensors,
        to draw as a match. `reveal` is the ids of nodes that must have boxes of their own.
        """
        from graphdb.report.draw import View, picture_of

        view = View(match, params, scope, depth, _many(opened), _many(closed), focus, reveal)
        with self._subjects([model], dims, shapes) as [subject]:
            return picture_of(subject, view, for_layout=depth is None)

    @overload
    def draw(self, model: StrPath, to: None = None, **options: Unpack[_DrawOptions]) -> Picture: ...
    @overload
    def draw(self, model: StrPath, to: StrPath, **options: Unpack[_DrawOptions]) -> list[str]: ...
    def draw(
        self,
        model: StrPath,
        to: StrPath | None = None,
        *,
        match: str | None = None,
        params: Mapping[str, Any] | None = None,
        scope: str | None = None,
        depth: int | None = None,
        dims: Dims = None,
        shapes: Shapes = None,
    ) -> Picture | list[str]:
        """Draw a model, one scope of it, or what a query matches. Return what the picture leaves out.

        Without `to`, return the picture, which displays itself in a notebook.
        """
        from graphdb.report.draw import View, draw, picture_of

        view = View(match, params, scope, depth)
        with self._subjects([model], dims, shapes) as [subject]:
            return picture_of(subject, view, for_layout=True) if to is None else draw(subject, view, Path(to))

    def export(
        self,
        target: StrPath,
        *,
        models: Globs = None,
        tags: Mapping[str, str] | None = None,
        schema: str | None = None,
    ) -> ExportSummary:
        """Copy models to a folder of Parquet, a .duckdb snapshot, or a `schema` at a postgresql:// URL."""
        from graphdb.export.targets import export

        return export(self._store, os.fspath(target), self._ids(models, tags), schema)

    @contextmanager
    def _subjects(self, models: Sequence[StrPath], dims: Dims, shapes: Shapes) -> Iterator[list[Subject]]:
        from graphdb.report.subject import subject_of

        located = self._locate(_many(models), dims, shapes)
        with ExitStack() as stack:
            yield [stack.enter_context(subject_of(*model)) for model in located]

    # A sandbox replaces these two, which may take a name for a path.

    def _locate(self, models: Sequence[str], dims: Dims, shapes: Shapes) -> list[Located]:
        from graphdb.ingest.bindings import checked_binding
        from graphdb.ingest.locate import locate_all

        return locate_all(self._store, models, checked_binding(dims, shapes))

    def _saved(self, name: StrPath) -> SavedQuery:
        from graphdb.query.saved import find_query

        return find_query(os.fspath(name))

    def _ids(self, models: Globs, tags: Mapping[str, str] | None) -> list[int] | None:
        with self._store.cursor() as cursor:
            return select_models(cursor, _globs(models), tags)


def _checked(result: Result, strict: bool) -> Result:
    if strict and result.warnings:
        raise IncompleteError(result.warnings)
    return result


def _globs(models: Globs) -> tuple[str, ...]:
    if models is None:
        return ()
    if not (globs := _many(models)):  # a computed list that comes out empty must not mean every model
        raise Error("The list of models is empty. For all models, pass None.")
    return globs


def _many(items: StrPath | Iterable[StrPath]) -> tuple[str, ...]:
    if isinstance(items, str | os.PathLike):
        return (os.fspath(items),)
    return tuple(os.fspath(item) for item in items)
