"""Every word that a query can use, as rows: for `graphdb schema` and for the shell's completion."""

from collections.abc import Iterator

import duckdb

from graphdb.query.sql.expressions.aggregates import AGGREGATES
from graphdb.query.sql.expressions.functions import FUNCTIONS
from graphdb.query.words import ELEMENT_TABLES, LABELS, PROPERTIES, REL_TABLES, RELATIONSHIPS
from graphdb.schema.attributes import ATTRIBUTES
from graphdb.schema.kinds import FAMILY_OF
from graphdb.schema.tables import TABLES
from graphdb.schema.views import VIEWS
from graphdb.store.result import Result

COLUMNS = ("section", "name", "of", "type", "rows", "description")

_Entry = tuple[str, str, str | None, str | None, int | None, str | None]

# The JSON objects whose keys are listed: table, column, and the path within it.
_KEYED = (
    *((table, "attrs", path) for table in ATTRIBUTES for path in ("", ".raw")),
    ("model", "tags", ""),
)


def glossary(cursor: duckdb.DuckDBPyConnection) -> Result:
    sections = (_labels(cursor), _relationships(), _properties(), _keys(cursor), _functions(), _tables())
    return Result(COLUMNS, [row for section in sections for row in section])


def _labels(cursor: duckdb.DuckDBPyConnection) -> Iterator[_Entry]:
    counts = {"Op": 0}
    for kind, family, nodes, steps in cursor.execute(
        "SELECT kind, family, count(*), count(step) FROM node GROUP BY ALL"
    ).fetchall():
        counts |= {family: counts.get(family, 0) + nodes, kind: nodes, "Op": counts["Op"] + steps}
    for table in ELEMENT_TABLES:
        [(counts[table.title()],)] = cursor.execute(f"SELECT count(*) FROM {table}").fetchall()
    for label in LABELS.values():
        rows = counts.get(label.name, 0)
        if label.column == "kind":
            yield "kind", label.name, FAMILY_OF[label.name], None, rows, None
        else:
            section = "family" if label.column == "family" else "label"
            yield section, label.name, None, None, rows, label.comment


def _relationships() -> Iterator[_Entry]:
    for name, comment in RELATIONSHIPS.items():
        rels = [rel for rel in REL_TABLES.values() if rel.type == name]
        ends = f"{'|'.join(rel.source for rel in rels)} -> {rels[0].target}"
        yield "relationship", name, ends, None, None, comment


def _properties() -> Iterator[_Entry]:
    for table, properties in PROPERTIES.items():
        types = {column.name: column.type for column in TABLES[table].columns}
        for name, described in properties.items():
            yield "property", name, table, types.get(name, "VARCHAR"), None, described.comment


def _keys(cursor: duckdb.DuckDBPyConnection) -> Iterator[_Entry]:
    for table, column, path in _KEYED:
        keys = f"SELECT unnest(json_keys(json_extract({column}, '${path}'))) AS key FROM {table}"
        for key, rows in cursor.execute(
            f"SELECT key, count(*) FROM ({keys}) GROUP BY key ORDER BY key"
        ).fetchall():
            name = key if key.isidentifier() else f"`{key.replace('`', '``')}`"
            if path or column == "tags":
                yield "key", f"{column}{path}.{name}", table, None, rows, None
            elif shared := ATTRIBUTES[table].get(key):
                yield "key", f"{column}.{name}", table, shared.type, rows, shared.comment


def _functions() -> Iterator[_Entry]:
    for function in (*FUNCTIONS.values(), *AGGREGATES.values()):
        yield "function", function.name, function.parameters, None, None, function.comment


def _tables() -> Iterator[_Entry]:
    for section, declared in (("table", TABLES), ("view", VIEWS)):
        for name, relation in declared.items():
            yield section, name, None, None, None, relation.comment
