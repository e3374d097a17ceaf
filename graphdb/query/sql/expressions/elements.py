"""Reading nodes and relationships: their properties, their labels, and all of them as a result."""

from collections.abc import Callable

from graphdb.errors import did_you_mean
from graphdb.query import types
from graphdb.query.mistake import Mistake
from graphdb.query.parsing import syntax
from graphdb.query.plan.labels import find_label, find_relationship, possible_kinds
from graphdb.query.sql.env import Env
from graphdb.query.sql.expressions.constants import map_value
from graphdb.query.sql.expressions.operators import logic
from graphdb.query.sql.figures import read_column
from graphdb.query.sql.fragment import (
    FALSE,
    TRUE,
    call,
    condition,
    join,
    lambda_,
    sql,
    when_not_null,
)
from graphdb.query.sql.rows import RowRef, of_kinds
from graphdb.query.sql.select import Select
from graphdb.query.sql.values import (
    NULL,
    Value,
    boolean,
    coalesce,
    id_in,
    table_of,
    wrong_type,
)
from graphdb.query.words import (
    BYTE_COUNTS,
    ELEMENT_TABLES,
    LABELS,
    OP,
    PROPERTIES,
    REL_TABLES,
    RELATIONSHIP_TYPE,
    Property,
)
from graphdb.schema.attributes import ATTRIBUTES


def from_row(env: Env, element: Value, body: Callable[[str, RowRef], Value | None]) -> Value:
    """`body(member, row)` for the row behind an element. `body` gives None for a member that has no answer.

    An element that is only an id gets a subquery for each table that it can come from.
    """
    if element.row is not None:
        return body(min(element.type.members), element.row) or NULL
    found = []
    for member in sorted(element.type.members):
        select = Select(env.statement, env.select)
        row = RowRef.scan(select, table_of(member), table_of(member))
        select.where(sql("{} = {}", row.id, id_in(element, member)))
        if (value := body(member, row)) is not None:
            select.export(value.sql, "value")
            found.append(value.held_in(select.as_subquery()))
    if len(found) < 2:
        return found[0] if found else NULL
    return coalesce(found)


def properties_of(member: str) -> dict[str, Property]:
    return REL_TABLES[member].properties if member in REL_TABLES else PROPERTIES[member]


def element_property(env: Env, element: Value, key: str, *, is_named: bool = True) -> Value:
    known = [name for member in element.type.members for name in properties_of(member)]
    if key not in known:
        raise Mistake(_no_such_property(element.type, key, known))
    return from_row(
        env, element, lambda member, row: _read(row, properties_of(member).get(key), is_named=is_named)
    )


def _read(row: RowRef, wanted: Property | None, *, is_named: bool) -> Value | None:
    if wanted is None:
        return None
    row = row.owner(wanted.via) if wanted.via else row
    stored = read_column(row, wanted.column, is_named=is_named)
    if wanted.column == "ingested_at":
        stored = sql("replace(CAST({} AS VARCHAR), ' ', 'T')", stored)
    return Value(
        stored, wanted.type, column=(row.table, wanted.column), is_bytes=wanted.column in BYTE_COUNTS
    )


def _no_such_property(type_: types.Type, key: str, known: list[str]) -> str:
    member = min(type_.members)
    subject = (
        f"The relationship {REL_TABLES[member].type}" if member in REL_TABLES else str(type_).capitalize()
    )
    cause = f"{subject} has no property '{key}'."
    if key in ("id", "labels") or (key == "type" and member in REL_TABLES):
        return f"{cause} Use the function {key}()."
    if key in ("type", "op_type", "label") and member == "node":
        return f"{cause} Did you mean 'kind', or 'op' for the dump's own word?"
    if key in ATTRIBUTES.get(member, ()):
        return f"{cause} Did you mean 'attrs.{key}'?"
    if member == "node" and key == "module":
        return f"{cause} Its scope has: MATCH (n)-[:IN_SCOPE]->(s) RETURN s.module"
    if member == "node" and key in PROPERTIES["tensor"]:
        return f"{cause} Its tensors have: MATCH (n)-[:PRODUCES]->(t) RETURN t.{key}"
    if member == "tensor" and key in PROPERTIES["node"]:
        return f"{cause} Its producer has: MATCH (n)-[:PRODUCES]->(t) RETURN n.{key}"
    return cause + (did_you_mean(key, known) or f" It has {', '.join(dict.fromkeys(known))}.")


def all_properties(env: Env, element: Value, *, with_type: bool = False) -> Value:
    """The map of an element's properties. `with_type` adds a relationship's type and the ids of its ends."""

    def as_map(member: str, row: RowRef) -> Value:
        entries = {}
        if with_type and member in REL_TABLES:
            rel = REL_TABLES[member]
            ends = {"start": row.column(rel.source_id), "end": row.column(rel.target_id)}
            entries["type"] = Value(sql("'{}'", rel.type), types.STRING)
            entries |= {key: Value(id_, types.INTEGER) for key, id_ in ends.items()}
        entries |= {
            key: _read(row, wanted, is_named=False) or NULL for key, wanted in properties_of(member).items()
        }
        return _unless_missing(row, map_value(env.statement, entries))

    return from_row(env, element, as_map)


def _unless_missing(row: RowRef, value: Value) -> Value:
    """`value`, or null where the row is missing."""
    if not row.nullable:
        return value
    return Value(when_not_null(row.id, value.sql), value.type)


def has_labels(env: Env, element: Value, labels: syntax.Labels) -> Value:
    if element.type == types.NULL:
        return NULL
    if not element.type.is_element:
        raise wrong_type("A label", "a node or a relationship", element.type)

    return from_row(env, element, lambda member, row: _unless_missing(row, _label_test(member, row, labels)))


def _label_test(member: str, row: RowRef, labels: syntax.Labels) -> Value:
    if isinstance(labels, syntax.LabelLogic):
        return logic(labels.operator, [_label_test(member, row, operand) for operand in labels.operands])
    if member not in ELEMENT_TABLES:
        return boolean(TRUE if REL_TABLES[member].type == find_relationship(labels) else FALSE)
    label = find_label(labels)
    if label.table != member or label.column is None:
        return boolean(TRUE if label.table == member else FALSE)
    if label is OP:
        return boolean(row.at_hand("is_op") or condition("{} IS NOT NULL", row.column("step")))
    if kind := row.at_hand("kind"):
        return boolean(of_kinds(kind, possible_kinds(labels)))
    return boolean(condition("{} = '{}'", row.column(label.column), label.name))


def labels_of(env: Env, element: Value) -> Value:
    """Every label that a node has, the most specific first."""

    def listed(member: str, row: RowRef) -> Value:
        labels = sql("['{}']", member.title())
        if member == "node":
            kind, family, step = map(row.column, ("kind", "family", "step"))
            words = sql("[{0}, nullif({1}, {0}), {2}, 'Node']", kind, family, when_not_null(step, "'Op'"))
            labels = call("list_filter", words, lambda_("word", "word IS NOT NULL"))
        return _unless_missing(row, Value(labels, types.list_of(types.STRING)))

    return from_row(env, element, listed)


def possible_labels(members: frozenset[str]) -> frozenset[str]:
    """What labels() can list for a row of one of these tables, or of any table."""
    return frozenset(label.name for label in LABELS.values() if not members or label.table in members)


def possible_types(members: frozenset[str]) -> frozenset[str]:
    return frozenset(REL_TABLES[member].type for member in members or REL_TABLES)


def type_of(env: Env, relationship: Value) -> Value:
    branches = (
        sql("WHEN {} IS NOT NULL THEN '{}'", id_in(relationship, member), REL_TABLES[member].type)
        for member in sorted(relationship.type.members)
    )
    return Value(sql("CASE {} END", join(" ", branches)), types.STRING, column=RELATIONSHIP_TYPE)


def end_of(env: Env, relationship: Value, *, start: bool) -> Value:
    def end(member: str, row: RowRef) -> Value:
        rel = REL_TABLES[member]
        table, column = (rel.source, rel.source_id) if start else (rel.target, rel.target_id)
        return Value(row.column(column), types.node_of(table))

    return from_row(env, relationship, end)


def id_of(env: Env, element: Value) -> Value:
    ids = [id_in(element, member) for member in sorted(element.type.members)]
    return Value(ids[0] if len(ids) == 1 else call("coalesce", *ids), types.INTEGER)
