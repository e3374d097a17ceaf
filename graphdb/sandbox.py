"""The Python API for a program that passes on the questions of others, such as a server."""

from __future__ import annotations

import os
import threading
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from graphdb.database import Database, Dims, Globs, Shapes, StrPath
from graphdb.errors import Error, QueryError
from graphdb.store.store import ConfinedStore

if TYPE_CHECKING:
    from graphdb.ingest.locate import Located
    from graphdb.query.saved import SavedQuery

# If one thread closed a file while another opened it, the process would lose its lock on that file.
_opening_or_closing = threading.Lock()


def _refuse(*arguments: Any, **options: Any) -> NoReturn:
    raise Error("A sandbox has no method that writes, or that takes the path of a file.")


class Sandbox(Database):
    """The latest commit of `database`, on which SQL reads no file and a name is never taken for a path.

    It takes over the database's hold on its file, so once it is closed no lock is left.
    """

    ingest = remove = upgrade = export = draw = fit = time = staticmethod(_refuse)

    def __init__(self, database: Database) -> None:
        with _opening_or_closing:
            self._store = confined = ConfinedStore(database._store)
            if not isinstance(database, Sandbox):
                database._store.release()
        self._interruptions = [confined.interrupt]

    def interrupt(self) -> None:
        """From another thread, make the statements that are running fail."""
        for interrupt in self._interruptions:
            interrupt()

    def close(self) -> None:
        with _opening_or_closing:
            super().close()

    def at(
        self,
        models: Globs = None,
        *,
        tags: Mapping[str, str] | None = None,
        dims: Dims = None,
        shapes: Shapes = None,
    ) -> Sandbox:
        sandbox = Sandbox(super().at(models, tags=tags, dims=dims, shapes=shapes))
        self._interruptions.append(sandbox.interrupt)
        return sandbox

    def _locate(self, models: Sequence[str], dims: Dims, shapes: Shapes) -> list[Located]:
        from graphdb.ingest.bindings import checked_binding
        from graphdb.ingest.locate import Located, at_sizes

        return at_sizes([Located(self._store, name) for name in models], checked_binding(dims, shapes))

    def _saved(self, name: StrPath) -> SavedQuery:
        from graphdb.query.saved import library_names

        if os.fspath(name) not in library_names():
            raise QueryError(f"There is no saved query named '{name}'.")
        return super()._saved(name)
