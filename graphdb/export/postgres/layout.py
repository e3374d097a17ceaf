"""Our tables and views in a PostgreSQL schema: claiming it, creating them, and bringing them up to date.

Users build their own views on ours and grant rights on them, so nothing that can be kept is dropped.
"""

from collections.abc import Sequence
from contextlib import suppress

import psycopg
import sqlalchemy as sa
from psycopg import sql
from sqlalchemy.schema import CreateColumn, CreateTable

from graphdb.errors import Error
from graphdb.export.postgres.server import Connection
from graphdb.schema.metadata import build_metadata
from graphdb.schema.tables import TABLES, Column, Table
from graphdb.schema.views import VIEWS, SqlDialect, View
from graphdb.store.seal import fingerprint_of

POSTGRESQL = SqlDialect(
    shape_as_text="CAST('[' || array_to_string({}, ', ', 'NULL') || ']' AS VARCHAR)",
    json_as_text="CAST({} AS VARCHAR)",
    tag_rows="SELECT model_id, e.key AS tag_key, e.value AS tag_value FROM model, json_each_text(tags) e",
)

SENT_MODELS = Table(
    "graphdb_sent_model",
    "graphdb's own record of the models that it has sent, by which it tells which have changed.",
    (
        Column("model_id", "BIGINT", "The model.", required=True, ids_of="model"),
        Column("fingerprint", "VARCHAR", "Differs if any of the model's rows does.", required=True),
    ),
)
_OWN_RELATIONS = Table(
    "graphdb_relation",
    "graphdb's own record of the tables and views that it made. It touches no others.",
    (
        Column("name", "VARCHAR", "The table or view.", required=True),
        Column("fingerprint", "VARCHAR", "Differs if its definition does.", required=True),
    ),
)

_SQLALCHEMY_DIALECT = sa.URL.create("postgresql+psycopg").get_dialect()()
_RELATIONS_IN_SCHEMA = """
    SELECT relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE nspname = current_schema()"""


def enter_schema(connection: Connection, schema: str) -> None:
    """Wait for other exports to the schema, create it if need be, and make plain names refer to it."""
    if not schema.isprintable() or not 0 < len(schema.encode()) < 64 or schema == "$user":
        raise Error(f"{schema!r} cannot name a PostgreSQL schema: use 1 to 63 bytes of plain text.")
    connection.execute("SELECT pg_advisory_xact_lock(hashtext('graphdb'), hashtext(%s))", [schema])
    # IF NOT EXISTS would need the right to create schemas even where an administrator has made this one.
    if not connection.execute("SELECT 1 FROM pg_namespace WHERE nspname = %s", [schema]).fetchall():
        connection.execute(sql.SQL("CREATE SCHEMA {}").format(sql.Identifier(schema)))
    connection.execute(sql.SQL("SET LOCAL search_path TO {}, pg_temp").format(sql.Identifier(schema)))
    if connection.execute("SELECT current_schema()").fetchall() != [(schema,)]:
        raise Error(f"The role {connection.info.user} may not use the schema {schema}. Name another.")


def lay_out(connection: Connection, schema: str) -> list[Table]:
    """Make the schema match the declarations. Return the tables that are new or changed."""
    relations: list[Table | View] = [_OWN_RELATIONS, SENT_MODELS, *TABLES.values(), *VIEWS.values()]
    present = {name for (name,) in connection.execute(_RELATIONS_IN_SCHEMA)}
    ours = _own_relations(connection, schema, present)
    if taken := [each.name for each in relations if each.name in present and each.name not in ours]:
        raise Error(f"graphdb did not make {schema}.{taken[0]}, so it will not replace it. Rename it.")
    stale = [each for each in relations if each.name not in present or ours[each.name] != _fingerprint(each)]
    for relation in stale:
        if isinstance(relation, View):
            _define_view(connection, relation)
        elif relation.name in present:
            _add_columns(connection, relation)
        else:
            connection.execute(_definition(relation))
        _describe(connection, relation)
        _record(connection, relation)
    return [relation for relation in stale if isinstance(relation, Table)]


def add_indexes(connection: Connection, tables: Sequence[Table]) -> None:
    """For joins, and for deleting a model. Building them after the first load is quicker than before."""
    for table in tables:
        for column in table.columns:
            if column.name in (table.key, "model_id"):
                index = f"{'UNIQUE ' if column.name == table.key else ''}INDEX IF NOT EXISTS"
                connection.execute(
                    f"CREATE {index} {table.name}_by_{column.name} ON {table.name} ({column.name})"
                )


def _own_relations(connection: Connection, schema: str, present: set[str]) -> dict[str, str]:
    if _OWN_RELATIONS.name in present:
        return dict(connection.execute(f"SELECT name, fingerprint FROM {_OWN_RELATIONS.name}").fetchall())
    if present:
        raise Error(
            f"The schema {schema} holds {min(present)}, and no export of graphdb's. Name a new or empty one."
        )
    return {}


def _definition(relation: Table | View) -> str:
    if isinstance(relation, View):
        return f"CREATE OR REPLACE VIEW {relation.name} AS {relation.sql(POSTGRESQL)}"
    return str(CreateTable(_as_sqlalchemy(relation)).compile(dialect=_SQLALCHEMY_DIALECT))


def _as_sqlalchemy(table: Table) -> sa.Table:
    return build_metadata([table]).tables[table.name]


def _fingerprint(relation: Table | View) -> str:
    return fingerprint_of([_definition(relation), relation.comment, [c.comment for c in relation.columns]])


def _define_view(connection: Connection, view: View) -> None:
    with suppress(psycopg.errors.InvalidTableDefinition), connection.transaction():
        connection.execute(_definition(view))
        return
    # PostgreSQL replaces a view only if its columns were added at the end. Dropping it fails if users' views
    # depend on it, and the error names those.
    connection.execute(f"DROP VIEW {view.name}")
    connection.execute(_definition(view))


def _add_columns(connection: Connection, table: Table) -> None:
    if table.name in TABLES:  # its rows are sent again, and a new column may be required
        connection.execute(f"DELETE FROM {table.name}")
    for column in _as_sqlalchemy(table).columns:
        definition = CreateColumn(column).compile(dialect=_SQLALCHEMY_DIALECT)
        connection.execute(f"ALTER TABLE {table.name} ADD COLUMN IF NOT EXISTS {definition}")


def _describe(connection: Connection, relation: Table | View) -> None:
    comments = {f"{'VIEW' if isinstance(relation, View) else 'TABLE'} {relation.name}": relation.comment}
    comments |= {f'COLUMN {relation.name}."{column.name}"': column.comment for column in relation.columns}
    statement = sql.SQL("COMMENT ON {} IS {}")
    connection.execute(
        sql.SQL(";").join(statement.format(sql.SQL(of), text) for of, text in comments.items())
    )


def _record(connection: Connection, relation: Table | View) -> None:
    connection.execute(f"DELETE FROM {_OWN_RELATIONS.name} WHERE name = %s", [relation.name])
    connection.execute(
        f"INSERT INTO {_OWN_RELATIONS.name} VALUES (%s, %s)", [relation.name, _fingerprint(relation)]
    )
