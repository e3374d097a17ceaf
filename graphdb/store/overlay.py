"""Reading a file of an older revision as if it had been upgraded, without writing to it.

The file is attached hidden, and a database in memory takes its usual name. That one gets a copy of the
file's catalog, with users' schemas, macros and views, in which each table is replaced by a view of the
stored one:

    CREATE VIEW model AS SELECT *, CAST(NULL AS BIGINT) AS a_new_column FROM graphdb_file.main.model

New tables are empty, and our views are today's. This is right as long as revisions only add.
"""

from contextlib import suppress
from pathlib import Path

import duckdb

from graphdb.schema import ddl
from graphdb.schema.ddl import quoted
from graphdb.schema.tables import STORED_TABLES, Column
from graphdb.schema.views import VIEWS
from graphdb.store.engine import CATALOG, attach_to_read
from graphdb.store.revisions import released_schema
from graphdb.store.user_objects import keep_views, relations, taken_names, user_comments, working_relations

_FILE = "graphdb_file"
_UPGRADED = "graphdb_upgraded"
_LISTINGS = "graphdb_listings"
# information_schema, pg_catalog and SHOW are views of these functions.
_CATALOG_FUNCTIONS = ("tables", "views", "columns", "indexes", "constraints")
# Newest first: a table cannot be dropped before those whose foreign keys point to it.
_TABLES = """SELECT schema_name, table_name FROM duckdb_tables() WHERE database_name = current_database()
             ORDER BY table_oid DESC"""


def attach_overlay(connection: duckdb.DuckDBPyConnection, path: Path, revision: str) -> None:
    """Make the overlay the connection's default database."""
    released = released_schema(revision)
    attach_to_read(connection, path, hidden_as=_FILE)
    _copy_catalog(connection, CATALOG)
    tables = connection.execute(_TABLES).fetchall()
    added = _add_what_is_new(connection, released)
    for schema, name in tables:
        new_columns = added.get(name, ()) if schema == "main" else ()
        values = ["*", *(f"CAST(NULL AS {column.type}) AS {quoted(column.name)}" for column in new_columns)]
        table = quoted(schema, name)
        connection.execute(
            f"DROP TABLE {table}; CREATE VIEW {table} AS SELECT {', '.join(values)} FROM {_FILE}.{table}"
        )


def list_as_upgraded(connection: duckdb.DuckDBPyConnection, revision: str) -> None:
    """Make the catalog's listings show the overlay's tables as tables, with their comments and constraints.

    They are taken from an upgraded copy of the catalog. That takes time, and only users' SQL needs it.
    """
    released = released_schema(revision)
    _copy_catalog(connection, _UPGRADED)
    own_comments = user_comments(connection, released)
    taken = taken_names(connection, released)
    _add_what_is_new(connection, released)
    declared = {name: comments for name, comments in ddl.declared_comments().items() if name not in taken}
    for statement in [*ddl.write_comments(declared), *own_comments]:
        with suppress(duckdb.Error):  # on a view that could not be replaced, or does not work
            connection.execute(statement)
    connection.execute(f"ATTACH ':memory:' AS {_LISTINGS} (HIDDEN true)")
    for listing in _CATALOG_FUNCTIONS:
        connection.execute(f"""
            CREATE TABLE {_LISTINGS}.{listing} AS
            SELECT l.* REPLACE (s.database_name AS database_name, s.database_oid AS database_oid,
                                s.oid AS schema_oid)
            FROM system.main.duckdb_{listing}() l JOIN duckdb_schemas() s ON s.schema_name = l.schema_name
             AND s.database_name = replace(l.database_name, '{_UPGRADED}', '{CATALOG}')
            WHERE l.database_name <> '{CATALOG}';
            CREATE OR REPLACE MACRO {CATALOG}.main.duckdb_{listing}() AS TABLE FROM {_LISTINGS}.{listing}""")
    connection.execute(f"USE {CATALOG}; DETACH {_UPGRADED}")


def _copy_catalog(connection: duckdb.DuckDBPyConnection, name: str) -> None:
    connection.execute(
        f"ATTACH ':memory:' AS {name}; USE {name}; COPY FROM DATABASE {_FILE} TO {name} (SCHEMA)"
    )


def _add_what_is_new(
    connection: duckdb.DuckDBPyConnection, released: ddl.Comments
) -> dict[str, list[Column]]:
    """Bring a copy of the catalog up to the declarations. Return the columns that were added, by table.

    Where a user took a name before we did, it stays theirs.
    """
    taken = taken_names(connection, released)
    has_user_views = any(each.is_users_view(released) for each in relations(connection))
    before = working_relations(connection) if has_user_views else {}
    added: dict[str, list[Column]] = {}
    for name, table in STORED_TABLES.items():
        if name in released:
            added[name] = [
                column
                for column in table.columns
                if column.name not in released[name] and f"{name}.{column.name}" not in taken
            ]
            for column in added[name]:
                connection.execute(f"ALTER TABLE {name} ADD COLUMN {quoted(column.name)} {column.type}")
        elif name not in taken:
            connection.execute(ddl.create_table(table))
    for name, view in VIEWS.items():
        if name not in taken:
            with suppress(duckdb.BinderException):  # it reads a table whose name a user took
                connection.execute(ddl.create_view(view))
    for broken in keep_views(connection, before, released):
        with suppress(duckdb.Error):  # as it is in the file, where it reads the old tables
            connection.execute(f"CREATE OR REPLACE VIEW {broken.sql} AS FROM {_FILE}.{broken.sql}")
    return added
