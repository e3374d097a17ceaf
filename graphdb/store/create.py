"""Giving a new file its schema, straight from the declarations."""

import duckdb

from graphdb.schema import ddl
from graphdb.store.revisions import latest_revision

_ALEMBIC_TABLE = "CREATE TABLE alembic_version (version_num VARCHAR, PRIMARY KEY (version_num))"


def create_schema(connection: duckdb.DuckDBPyConnection) -> None:
    """The same tables, views and comments as an older file has after its upgrade."""
    statements = [*ddl.create_relations(), *ddl.write_comments(ddl.declared_comments()), _ALEMBIC_TABLE]
    connection.execute(";".join(statements))
    connection.execute("INSERT INTO alembic_version VALUES (?)", [latest_revision()])
