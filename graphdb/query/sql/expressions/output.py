"""Values as a result shows them: a node or relationship as the map of its properties."""

from graphdb.query.sql.env import Env
from graphdb.query.sql.expressions.access import get_property
from graphdb.query.sql.expressions.constants import map_value
from graphdb.query.sql.expressions.elements import all_properties
from graphdb.query.sql.expressions.loops import map_list
from graphdb.query.sql.fragment import when_not_null
from graphdb.query.sql.values import Value, path_part


def expand_elements(env: Env, value: Value) -> Value:
    """`value` with every id in it replaced by what it stands for."""
    if not value.type.holds_elements:
        return value
    if value.type.is_element:
        return all_properties(env, value, with_type=True)
    if value.type.kind == "list":
        return map_list(env, value, "item", expand_elements)
    is_path = value.type.kind == "path"
    entries = {
        key: expand_elements(env, path_part(value, key) if is_path else get_property(env, value, key))
        for key, _ in value.type.fields or ()
    }
    whole = map_value(env.statement, entries)
    return Value(when_not_null(value.sql, whole.sql), whole.type)
