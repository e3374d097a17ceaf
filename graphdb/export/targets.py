"""Telling which sort of export a target asks for."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from graphdb.errors import Error, missing_extra
from graphdb.export.chosen import ChosenModels
from graphdb.export.parquet import export_parquet
from graphdb.export.snapshot import export_snapshot
from graphdb.export.summary import ExportSummary
from graphdb.store.engine import reporting
from graphdb.store.store import Store

_DEFAULT_SCHEMA = "graphdb"
_SNAPSHOT_SUFFIXES = (".duckdb", ".ddb", ".db")
# A driver's name, as in SQLAlchemy's URLs, is passed over.
_POSTGRES_SCHEME = re.compile(r"postgres(ql)?(\+\w+)?://", re.IGNORECASE)
# A mistyped URL must not become the name of a folder, password and all.
_SERVER_ADDRESS = re.compile(
    r"(?is):/|:.*@|^\W*(jdbc:)?postgres(ql)?(:|\W/)|\b(host|dbname|password|pwd)\s*="
)
_PLAINLY_LOCAL = re.compile(r"/[^/]|\.+[/\\]|~|[A-Za-z]:[/\\]|\\\\")


def export(store: Store, target: str, model_ids: Collection[int] | None, schema: str | None) -> ExportSummary:
    """Make `target` hold these models, or all if None. If that fails, it stays as it was."""
    if scheme := _POSTGRES_SCHEME.match(target):
        url = f"postgresql://{target[scheme.end() :]}"
        return _to_server(store, url, model_ids, _DEFAULT_SCHEMA if schema is None else schema)
    path = _path_of(target, store)
    if schema is not None:
        raise Error("Only an export to a postgresql:// URL takes a schema.")
    is_snapshot = path.suffix.lower() in _SNAPSHOT_SUFFIXES or target.lower().endswith(_SNAPSHOT_SUFFIXES)
    with store.cursor() as cursor, reporting(f"export to {path}"):
        return (export_snapshot if is_snapshot else export_parquet)(ChosenModels(cursor, model_ids), path)


def may_hold_password(text: str) -> bool:
    """Whether `text` looks like the address of a server, however mistyped. No message may repeat it."""
    return "://" in text or bool(_SERVER_ADDRESS.search(text) and not _PLAINLY_LOCAL.match(text))


def _to_server(store: Store, url: str, model_ids: Collection[int] | None, schema: str) -> ExportSummary:
    try:
        import psycopg  # noqa: F401
    except ImportError as error:
        raise missing_extra("postgres", "An export to PostgreSQL") from error
    from graphdb.export.postgres.mirror import export_postgres

    with store.cursor() as cursor, reporting("export to PostgreSQL"):
        return export_postgres(ChosenModels(cursor, model_ids), url, schema)


def _path_of(target: str, store: Store) -> Path:
    if may_hold_password(target):
        raise Error(
            "The target looks like an address, but not like postgresql://USER@HOST:PORT/DATABASE. "
            "Other targets must be local: start their path with ./ or / to say so."
        )
    if not target or "\0" in target:
        raise Error(f"{target!r} is no name for a folder or file.")
    path = Path(os.path.realpath(os.path.expanduser(target)))  # noqa: PTH111 (pathlib raises on ~nobody)
    with reporting(f"export to {path}"):
        if any(_same_file(path, own) for own in store.own_files()):
            raise Error(f"{path} belongs to the database that is being exported. Name another target.")
    return path


def _same_file(one: Path, other: Path) -> bool:
    return one == other or (one.exists() and other.exists() and one.samefile(other))
