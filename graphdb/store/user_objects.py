"""What users have added to an older file, and keeping it when our tables and views change under it.

Their tables, indexes, macros and schemas need no care. Their comments, views and names do.
"""

import re
from typing import NamedTuple

import duckdb

from graphdb.schema import ddl
from graphdb.schema.ddl import ITSELF, quoted

_HERE = "database_name = current_database() AND NOT internal"
_RELATIONS = f"""
    SELECT schema_name, table_name, 'table', sql, comment FROM duckdb_tables() WHERE {_HERE}
    UNION ALL SELECT schema_name, view_name, 'view', sql, comment FROM duckdb_views() WHERE {_HERE}"""
_COLUMN_COMMENTS = f"""
    SELECT schema_name, table_name, column_name, comment FROM duckdb_columns()
    WHERE {_HERE} AND comment IS NOT NULL"""

ColumnTypes = dict[str, str]


class Relation(NamedTuple):
    """A table or view in the database, ours or a user's."""

    schema: str
    name: str
    sort: str  # table or view
    definition: str
    comment: str | None

    @property
    def sql(self) -> str:
        return quoted(self.schema, self.name)

    def is_in(self, schema: ddl.Comments) -> bool:
        return self.schema == "main" and self.name in schema

    def is_users_view(self, released: ddl.Comments) -> bool:
        return self.sort == "view" and not self.is_in(released)


def relations(connection: duckdb.DuckDBPyConnection) -> list[Relation]:
    return list(map(Relation._make, connection.execute(_RELATIONS).fetchall()))


def columns_of(connection: duckdb.DuckDBPyConnection, relation: str) -> ColumnTypes | None:
    """None for a view that does not work."""
    try:
        rows = connection.sql(f"FROM {relation}")
    except duckdb.Error:
        return None
    return dict(zip(rows.columns, map(str, rows.types), strict=True))


def taken_names(connection: duckdb.DuckDBPyConnection, released: ddl.Comments) -> list[str]:
    """The tables, views and `table.column`s that are declared today, and were a user's in the file first."""
    present = {each.name.lower(): each for each in relations(connection) if each.schema == "main"}
    taken = [name for name in ddl.RELATIONS if name in present and name not in released]
    for name, relation in ddl.RELATIONS.items():
        new_columns = [c.name for c in relation.columns if name in released and c.name not in released[name]]
        if new_columns and name in present and present[name].sort == "table":
            held = {column.lower() for column in columns_of(connection, quoted(name)) or ()}
            taken += [f"{name}.{column}" for column in new_columns if column in held]
    return taken


def user_comments(connection: duckdb.DuckDBPyConnection, released: ddl.Comments) -> list[str]:
    """Statements that restore the comments which users wrote on our tables and on any view."""
    present = relations(connection)
    affected = {(each.schema, each.name) for each in present if each.sort == "view" or each.is_in(released)}
    comments = [(each.schema, each.name, ITSELF, each.comment) for each in present if each.comment]
    comments += connection.execute(_COLUMN_COMMENTS).fetchall()
    return [
        ddl.comment_on(name, column, comment, schema)
        for schema, name, column, comment in comments
        if (schema, name) in affected and comment != released.get(name, {}).get(column)
    ]


def working_relations(connection: duckdb.DuckDBPyConnection) -> dict[Relation, ColumnTypes]:
    """Every table and every view that works, with its columns."""
    return {each: columns for each in relations(connection) if (columns := columns_of(connection, each.sql))}


def keep_views(
    connection: duckdb.DuckDBPyConnection, before: dict[Relation, ColumnTypes], released: ddl.Comments
) -> list[Relation]:
    """Make users' views work as `before` columns were added. Return those that still do not."""
    views = [each for each in before if each.is_users_view(released)]
    while True:  # in rounds, since a view works only once those that it reads do
        broken = [view for view in views if not _keep_view(connection, view, before)]
        if broken == views:
            return broken
        views = broken


def _keep_view(
    connection: duckdb.DuckDBPyConnection, view: Relation, before: dict[Relation, ColumnTypes]
) -> bool:
    """A view that has gained columns is defined again, since DuckDB 1.x refuses one whose stored columns
    are out of date. One that the new columns break, such as a UNION over `SELECT *`, gets only the old ones.
    """
    if columns_of(connection, view.sql) == before[view]:
        return True
    head, query = _split(view.definition)
    for attempt in (query, _with_old_columns(view, query, before)):
        try:
            connection.execute(f"CREATE OR REPLACE {head} AS {attempt}")
        except duckdb.Error:
            continue
        if before[view].items() <= (columns_of(connection, view.sql) or {}).items():
            return True
    return False


def _split(definition: str) -> tuple[str, str]:
    """`CREATE VIEW v AS SELECT 1;` gives `VIEW v` and `SELECT 1`. A quoted name may hold ` AS `."""
    parts = re.fullmatch(r'CREATE ((?:"[^"]*"|[^"])*?) AS (.*);\s*', definition, re.DOTALL)
    assert parts, definition
    return parts[1], parts[2]


def _with_old_columns(view: Relation, query: str, before: dict[Relation, ColumnTypes]) -> str:
    """The query, with each relation that it names hidden by a WITH query of the same name."""
    stand_ins = []
    for relation, columns in before.items():
        if relation.schema != "main" or relation == view:
            continue
        alias = quoted(relation.name)
        name = re.escape(relation.name)
        # WITH hides only a plain name. Quoted text is matched first, so that it stays as it is.
        mention = rf"""('[^']*')|(?<![\w."])(?:main\.)?("{name}"|{name})(?![\w"])"""
        if any(found[2] for found in re.finditer(mention, query, re.IGNORECASE)):
            query = re.sub(mention, lambda found: found[1] or found[2], query, flags=re.IGNORECASE)
            stand_ins.append(f"{alias} AS (SELECT {', '.join(map(quoted, columns))} FROM {relation.sql})")
    return f"WITH {', '.join(stand_ins)} SELECT * FROM ({query})"
