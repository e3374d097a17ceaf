"""The database as one request sees it. Only this module of the explorer touches the store."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple, TypeVar, cast

from cachetools import LRUCache, cached

from graphdb.database import Database, Dims, Shapes, StrPath
from graphdb.query.tracing import Behind, rows_behind
from graphdb.report.subject import Subject, subject_of
from graphdb.store.engine import reporting
from graphdb.store.selection import model_id, select_models
from graphdb.store.store import ConfinedStore, Store

Record = dict[str, Any]
Sizes = dict[str, int | list[int]]  # a number for each symbol and a list for each input, as in attrs.bound
Work = TypeVar("Work", bound=Callable[..., Any])


def remembered(most: int) -> Callable[[Work], Work]:
    """Keep the last answers of a function of a `Visit` or `Model`. They must hold no file open."""

    def key(source: Visit | Model, *arguments: object) -> Hashable:
        return source.identity, repr(arguments)

    def decorate(work: Work) -> Work:
        return cast(Work, cached(LRUCache(most), key, condition=threading.Condition())(work))

    return decorate


class Host:
    """The database that is being explored. Its file is open only during visits."""

    def __init__(self, database: Database) -> None:
        self._store = database._store
        self._store.release()
        self._identity = object()
        self._opening_or_closing = threading.Lock()  # at once, the closing would drop the opening's lock

    def version(self) -> str:
        return self._store.version()

    @contextmanager
    def visit(self, stop: Stop) -> Iterator[Visit]:
        with self._opening_or_closing:
            visit = Visit(self._store, self._identity, stop)
            self._store.release()
        try:
            with reporting("read the database"):
                yield visit
        finally:
            with self._opening_or_closing:
                for store in stop.stores:
                    store.close()


class Stop(threading.Event):
    """Stops the work of one request: its statements, and whatever watches the event."""

    def __init__(self) -> None:
        super().__init__()
        self.stores: list[ConfinedStore] = []

    def set(self) -> None:
        super().set()
        for store in self.stores:
            store.interrupt()


class Visit(Database):
    """One commit of a database, on which SQL reads no file and a model's name is never a path."""

    def __init__(self, store: Store, origin: Hashable, stop: Stop) -> None:
        confined = ConfinedStore(store)
        stop.stores.append(confined)
        self._store, self.stop = confined, stop
        self.version = confined.version()
        self.identity = origin, self.version

    def records(self, sql: str, **values: Any) -> list[Record]:
        """The rows of a statement of our own, by column. It need not use all of `values`."""
        with self._store.cursor() as cursor:
            rows = cursor.execute(
                sql, {name: v for name, v in values.items() if f"${name}" in sql}
            ).fetchall()
            columns = [column[0] for column in cursor.description or ()]
        return [dict(zip(columns, row, strict=True)) for row in rows]

    def at(self, sizes: Sizes | None, *models: str) -> Visit:
        """These models at other sizes, or without any sizes this very visit."""
        if not sizes:
            return self
        return Visit(self._bound(sizes, models), (self.identity, repr(sizes), models), self.stop)

    def model(self, name: str, sizes: Sizes | None = None) -> Model:
        with self._store.cursor() as cursor:
            id_ = model_id(cursor, name)
        if sizes:
            return self.at(sizes, name).model(name)
        [first] = self.records(
            """SELECT (SELECT coalesce(min(node_id), 0) FROM node WHERE model_id = $model) AS node,
                   (SELECT coalesce(min(tensor_id), 0) FROM tensor WHERE model_id = $model) AS tensor""",
            model=id_,
        )
        return Model(self, name, id_, first["node"], first["tensor"])

    def rows_behind(self, text: str, params: Record, models: str | None, row: Record) -> Behind:
        """The matches from which a query made one of its rows."""
        with self._store.cursor() as cursor:
            model_ids = select_models(cursor, [models] if models else [])
        return rows_behind(self._store, text, params, model_ids, row)

    @remembered(4)
    def _bound(self, sizes: Sizes, models: Sequence[str]) -> Store:
        dims = {name: size for name, size in sizes.items() if isinstance(size, int)}
        shapes = {name: shape for name, shape in sizes.items() if isinstance(shape, list)}
        return self._at(dims, shapes, models or None)._store

    @contextmanager
    def _subjects(self, models: Sequence[StrPath], dims: Dims, shapes: Shapes) -> Iterator[list[Subject]]:
        assert not dims, "sizes are given with at()"
        assert not shapes, "sizes are given with at()"
        with ExitStack() as stack:
            yield [stack.enter_context(subject_of(self._store, os.fspath(name))) for name in models]


class Model(NamedTuple):
    """The page counts a model's nodes and tensors from 0. Unlike ids, those numbers last in a URL."""

    db: Visit
    name: str
    id: int
    first_node: int
    first_tensor: int

    @property
    def identity(self) -> Hashable:
        return self.db.identity, self.id

    def records(self, sql: str, **values: Any) -> list[Record]:
        """As `Visit.records`, with `$model`, `$first_node` and `$first_tensor`."""
        own = {"model": self.id, "first_node": self.first_node, "first_tensor": self.first_tensor}
        return self.db.records(sql, **own, **values)
