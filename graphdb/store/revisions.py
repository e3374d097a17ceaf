"""Telling, without Alembic, whether a file is ours, at which revision, and what that revision held."""

import json
from pathlib import Path

import duckdb

from graphdb.errors import DatabaseError
from graphdb.schema import ddl

_PACKAGE = Path(__file__).resolve().parents[1]
# The wheel carries the folder inside the package, a checkout beside it.
MIGRATIONS = _PACKAGE / "migrations" if (_PACKAGE / "migrations").is_dir() else _PACKAGE.parent / "migrations"

# Other programs use Alembic too, so it takes more than its table to know a file. No revision may drop these.
_REVISION = """SELECT version_num FROM alembic_version
WHERE NOT EXISTS (SELECT table_name FROM graphdb_next_id LIMIT 0)"""


def known_revisions() -> list[str]:
    """Oldest first. Each file's name starts with its revision's number."""
    return sorted(path.name.partition("_")[0] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def latest_revision() -> str:
    return known_revisions()[-1]


def revision_of(connection: duckdb.DuckDBPyConnection, path: Path) -> str:
    """The revision of the attached file. A newer or foreign one is refused."""
    try:
        [(revision,)] = connection.execute(_REVISION).fetchall()
    except (duckdb.CatalogException, duckdb.BinderException, ValueError):
        raise DatabaseError(f"{path} is a DuckDB file, but not a graphdb database.") from None
    if revision not in known_revisions():
        raise DatabaseError(
            f"{path} was written by a newer graphdb: its schema is at revision {revision}, "
            f"and this release knows up to {latest_revision()}. Upgrade graphdb to use it."
        )
    return str(revision)


def released_schema(revision: str) -> ddl.Comments:
    """The tables, views, columns and comments of an earlier revision. All else in such a file is a user's."""
    schema: ddl.Comments = json.loads(_record_of(revision).read_bytes())
    return schema


def record_schema() -> None:
    """Save today's declarations as the latest revision's, before work on the next one changes them."""
    _record_of(latest_revision()).write_text(json.dumps(ddl.declared_comments(), indent=2) + "\n")


def _record_of(revision: str) -> Path:
    return MIGRATIONS / "released" / f"{revision}.json"


if __name__ == "__main__":
    record_schema()
