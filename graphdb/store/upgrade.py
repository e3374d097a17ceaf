"""Bringing a file to the latest revision. Only this module imports Alembic."""

import logging
from pathlib import Path

import duckdb
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from graphdb.errors import DatabaseError
from graphdb.schema import ddl
from graphdb.schema.views import VIEWS
from graphdb.store import revisions
from graphdb.store.engine import STORAGE_FORMAT, attach, detach, first_line, new_instance
from graphdb.store.seal import is_sealed, seal
from graphdb.store.user_objects import keep_views, relations, taken_names, user_comments, working_relations


def upgrade(draft: Path, database: Path) -> None:
    """Upgrade `draft`, a copy of `database` that is thrown away if this fails.

    The revisions change the tables. Our views and comments are made afresh from the declarations.
    """
    with new_instance() as connection:
        attach(connection, draft, read_only=False)
        released = revisions.released_schema(revisions.revision_of(connection, database))
        if taken := taken_names(connection, released):
            raise DatabaseError(
                f"Cannot upgrade {database}: this release needs the name {taken[0]}, which you have used. "
                "Rename yours with DuckDB, and try again."
            )
        was_sealed = is_sealed(connection)
        comments = user_comments(connection, released)
        before = working_relations(connection)
        for relation in relations(connection):
            if relation.sort == "view" and relation.is_in(released):
                connection.execute(f"DROP VIEW {relation.sql}")
        _checkpoint_and_detach(connection)

        _run_revisions(draft, database)

        attach(connection, draft, read_only=False)
        connection.execute(";".join(map(ddl.create_view, VIEWS.values())))
        if broken := keep_views(connection, before, released):
            raise DatabaseError(
                f"Cannot upgrade {database}: new columns would break your view {broken[0].name}. "
                "List its columns in place of *, each with its table, and try again."
            )
        connection.execute(";".join([*ddl.write_comments(ddl.declared_comments()), *comments]))
        if was_sealed:
            seal(connection)
        _checkpoint_and_detach(connection)


def _run_revisions(draft: Path, database: Path) -> None:
    config = Config()
    config.set_main_option("script_location", str(revisions.MIGRATIONS).replace("%", "%%"))
    engine = sa.create_engine(
        sa.URL.create("duckdb", database=str(draft)),
        connect_args={"config": dict(STORAGE_FORMAT)},
        poolclass=sa.NullPool,
        pool_logging_name="graphdb",
    )
    # The pool would log a traceback for a Ctrl-C, besides raising it.
    logging.getLogger("sqlalchemy.pool.impl.NullPool.graphdb").disabled = True
    try:
        with engine.connect() as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
    except sa.exc.DBAPIError as error:
        raise DatabaseError(f"Cannot upgrade {database}: {first_line(error.orig)}") from error


def _checkpoint_and_detach(connection: duckdb.DuckDBPyConnection) -> None:
    connection.execute("CHECKPOINT")  # detaching would do it too, but would hide a failure
    detach(connection)
