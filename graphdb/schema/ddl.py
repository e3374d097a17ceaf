"""The declarations as DuckDB statements, made without SQLAlchemy."""

from collections.abc import Iterator, Mapping

from graphdb.schema.tables import STORED_TABLES, Table
from graphdb.schema.views import VIEWS, View

RELATIONS: dict[str, Table | View] = {**STORED_TABLES, **VIEWS}

# By table or view, then by column. The comment of the table or view itself is under ITSELF.
Comments = Mapping[str, Mapping[str, str]]
ITSELF = ""


def literal(text: str) -> str:
    """`text` as an SQL string, for the statements that take no parameters."""
    return "'" + text.replace("'", "''") + "'"


def quoted(*names: str) -> str:
    """A name, or the parts of a qualified one, as SQL."""
    return ".".join('"' + name.replace('"', '""') + '"' for name in names)


def create_table(table: Table) -> str:
    columns = (f"{quoted(c.name)} {c.type}{' NOT NULL' if c.required else ''}" for c in table.columns)
    return f"CREATE TABLE {quoted(table.name)} ({', '.join(columns)})"


def create_view(view: View) -> str:
    return f"CREATE OR REPLACE VIEW {view.name} AS {view.sql()}"


def create_relations() -> Iterator[str]:
    yield from map(create_table, STORED_TABLES.values())
    yield from map(create_view, VIEWS.values())


def declared_comments() -> Comments:
    return {
        name: {ITSELF: relation.comment} | {column.name: column.comment for column in relation.columns}
        for name, relation in RELATIONS.items()
    }


def comment_on(relation: str, column: str, comment: str, schema: str = "main") -> str:
    """The statement that sets one comment. Any relation but a declared table is taken for a view."""
    if column != ITSELF:
        target = f"COLUMN {quoted(schema, relation, column)}"
    elif schema == "main" and relation in STORED_TABLES:
        target = f"TABLE {quoted(schema, relation)}"
    else:
        target = f"VIEW {quoted(schema, relation)}"
    return f"COMMENT ON {target} IS {literal(comment)}"


def write_comments(comments: Comments) -> Iterator[str]:
    for relation, by_column in comments.items():
        for column, comment in by_column.items():
            yield comment_on(relation, column, comment)
