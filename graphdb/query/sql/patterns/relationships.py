"""Single relationships and lists of them, treated alike, so that a match uses none twice.

    MATCH (a)-[r]->(b)<-[s]-(c) RETURN c.name

becomes

    SELECT c_1.name ... FROM flow AS flow_1 JOIN flow AS flow_2 ... WHERE flow_1.flow_id <> flow_2.flow_id
"""

from collections.abc import Sequence

from graphdb.query import types
from graphdb.query.sql.fragment import Sql, join, sql
from graphdb.query.sql.values import Value, convert, unify


def as_list(value: Value) -> Value:
    """A list as it is, and a node or relationship as a list of one."""
    return Value(sql("[{}]", value.sql), types.list_of(value.type)) if value.type.is_element else value


def disjoint(a: Value, b: Value) -> Sql:
    """The condition that two relationships, or lists of them, have none in common."""
    if a.type.is_element and b.type.is_element:
        operands, _ = unify([a, b])
        return sql("{} <> {}", *operands)
    operands, _ = unify([as_list(a), as_list(b)])
    return sql("NOT list_has_any({}, {})", *operands)


def one_list(values: Sequence[Value], item_type: types.Type) -> Value:
    """All the relationships in `values`, in a list whose items can be compared with an `item_type`."""
    lists = [as_list(value) for value in values]
    type_ = types.common([types.list_of(item_type), *(value.type for value in lists)])
    return Value(sql("({})", join(" || ", (convert(value, type_) for value in lists))), type_)
