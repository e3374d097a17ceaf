"""The database as one request sees it."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar, cast

from cachetools import LRUCache, cached

from graphdb import Database, Result, Sandbox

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


def as_records(result: Result) -> list[Record]:
    return [dict(zip(result.columns, row, strict=True)) for row in result]


class Stop(threading.Event):
    """Stops the work of one request: its statements, and whatever watches the event."""

    def __init__(self) -> None:
        super().__init__()
        self.sandboxes: list[Sandbox] = []

    def set(self) -> None:
        super().set()
        for sandbox in self.sandboxes:
            sandbox.interrupt()


@contextmanager
def visiting(database: Database, stop: Stop) -> Iterator[Visit]:
    """The database's file is open only during visits."""
    try:
        yield Visit(database, database, stop)
    finally:
        for sandbox in stop.sandboxes:
            sandbox.close()


class Visit:
    """`identity` is equal for visits that see the same rows. `origin` tells their databases apart."""

    def __init__(self, database: Database, origin: Hashable, stop: Stop) -> None:
        self.db, self.stop = Sandbox(database), stop
        stop.sandboxes.append(self.db)
        self.identity = origin, self.db.version()

    def records(self, sql: str, **values: Any) -> list[Record]:
        """The rows of a statement of our own, by column. It need not use all of `values`."""
        used = {name: value for name, value in values.items() if f"${name}" in sql}
        return as_records(self.db.sql(sql, used, warn=False))

    def only(self, models: Sequence[str], sizes: Sizes) -> Visit:
        """Some models alone, or else all, at other sizes if any are given."""
        return Visit(self._copy(models, sizes), (self.identity, repr(sizes), *models), self.stop)

    def at(self, sizes: Sizes | None, *models: str) -> Visit:
        """These models at other sizes, or without any sizes this very visit."""
        return self.only(models, sizes) if sizes else self

    def model(self, name: str, sizes: Sizes | None = None) -> Model:
        model = Model(self, name, *self._first_ids(name))
        return self.at(sizes, name).model(name) if sizes else model

    @remembered(64)
    def _first_ids(self, name: str) -> tuple[int, int, int]:
        found = self.records("SELECT model_id FROM model WHERE name = $name", name=name)
        if not found:
            self.db.show(name)  # refuses it, and names the nearest
        [first] = self.records(
            """SELECT (SELECT coalesce(min(node_id), 0) FROM node WHERE model_id = $model_id) AS node,
                   (SELECT coalesce(min(tensor_id), 0) FROM tensor WHERE model_id = $model_id) AS tensor""",
            **found[0],
        )
        return found[0]["model_id"], first["node"], first["tensor"]

    @remembered(4)
    def _copy(self, models: Sequence[str], sizes: Sizes) -> Database:
        dims = {name: size for name, size in sizes.items() if isinstance(size, int)}
        shapes = {name: shape for name, shape in sizes.items() if isinstance(shape, list)}
        return self.db.at(models or None, dims=dims, shapes=shapes)


class Model(NamedTuple):
    """The page counts a model's nodes and tensors from 0. Unlike ids, those numbers last in a URL."""

    visit: Visit
    name: str
    id: int
    first_node: int
    first_tensor: int

    @property
    def identity(self) -> Hashable:
        return self.visit.identity, self.id

    def records(self, sql: str, **values: Any) -> list[Record]:
        """As `Visit.records`, with `$model`, `$first_node` and `$first_tensor`."""
        own = {"model": self.id, "first_node": self.first_node, "first_tensor": self.first_tensor}
        return self.visit.records(sql, **own, **values)
