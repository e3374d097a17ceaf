"""Reaching into values: `x.key`, `x[i]` and `x[i..j]`."""

from graphdb.completeness.figures import axis_gap
from graphdb.errors import did_you_mean
from graphdb.query import types
from graphdb.query.mistake import Mistake
from graphdb.query.sql.env import Env
from graphdb.query.sql.expressions.constants import key_sql
from graphdb.query.sql.expressions.dynamic import LIST, dispatch, from_json, lookup, mismatch, narrow
from graphdb.query.sql.expressions.elements import all_properties, element_property, properties_of
from graphdb.query.sql.figures import needing_only
from graphdb.query.sql.fragment import Sql, call, sql
from graphdb.query.sql.values import NULL, Value, let, wrong_type
from graphdb.query.types import ANY, INTEGER, MAP, STRING
from graphdb.query.words import BYTE_COUNTS, ELEMENT_TABLES, TAG_MAP
from graphdb.schema.kinds import FAMILY_OF


def get_property(env: Env, subject: Value, key: str) -> Value:
    if subject.type == types.NULL:
        return NULL
    if subject.type.is_element:
        return element_property(env, subject, key)
    if subject.type.kind not in ("map", "any"):
        advice = {
            "list": f" To read it from each item, write [x IN list | x.{key}].",
            "path": " Use length(p), nodes(p) or relationships(p).",
        }.get(subject.type.kind, "")
        raise Mistake(f"{str(subject.type).capitalize()} has no property '{key}'.{advice}")
    fields = {key: subject.type.item or ANY} if subject.type.fields is None else dict(subject.type.fields)
    if key not in fields and subject.type.strict:
        advice = did_you_mean(key, fields) or f" There are {', '.join(fields)}."
        raise Mistake(f"There is no shared attribute '{key}'.{advice} The dump's own are in attrs.raw.{key}.")
    if fields.get(key, types.NULL) == types.NULL:
        return NULL
    json, path = subject.pointer or (subject.sql, "")
    path += "/" + key.replace("~", "~0").replace("/", "~1")  # a JSON Pointer
    value = from_json(sql("({} -> {})", json, key_sql(env.statement, path)), fields[key])
    if subject.type.strict:
        value = value._replace(column=("attrs", key), is_bytes=key in BYTE_COUNTS)
    elif subject.type == TAG_MAP:
        value = value._replace(column=("tags", key))
    return value._replace(pointer=(json, path))


def all_entries(env: Env, subject: Value) -> dict[str, Value]:
    """What `subject {.*}` has."""
    if subject.type.is_element:
        keys = (key for member in sorted(subject.type.members) for key in properties_of(member))
        return {key: element_property(env, subject, key, is_named=False) for key in keys}
    if subject.type.kind != "map" or subject.type.fields is None or subject.type.strict:
        raise wrong_type(
            ".* beside other keys", "a node, a relationship or a map that is written out", subject.type
        )
    return {key: get_property(env, subject, key) for key, _ in subject.type.fields}


def get_item(env: Env, subject: Value, index: Value) -> Value:
    if types.NULL in (subject.type, index.type):
        return NULL
    if subject.type.kind == "list":
        return _list_item(subject, _whole_number(index))
    if not (subject.type.kind in ("map", "any") or subject.type.is_element):
        raise _not_a_list(subject, "indexed")
    if isinstance(index.constant, str):
        return get_property(env, subject, index.constant)
    if subject.type.is_element:
        subject = all_properties(env, subject)
    if subject.type.holds_elements:
        raise Mistake("This map holds nodes, so its key must be written out.")
    if subject.type == ANY and index.type == INTEGER:
        return _list_item(narrow(subject, LIST), index)
    if index.type == ANY:
        return let([subject, index], lambda json, key: _dynamic_item(env, json, key))
    if index.type != STRING:
        raise wrong_type("The key of a map", "to be a string", index.type)
    value = lookup(narrow(subject, MAP), index)
    return from_json(value.sql, STRING)._replace(column=("tags", "")) if subject.type == TAG_MAP else value


def get_slice(subject: Value, start: Value | None, stop: Value | None) -> Value:
    if any(value is not None and value.type == types.NULL for value in (subject, start, stop)):
        return NULL
    subject = narrow(subject, LIST)
    if subject.type.kind != "list":
        raise _not_a_list(subject, "sliced")
    first = "1" if start is None else _duckdb_index(_whole_number(start), "{} + 1", "{}")
    last = "-1" if stop is None else _duckdb_index(_whole_number(stop), "{}", "{} - 1")
    return Value(call("list_slice", subject.sql, first, last), subject.type)


def _not_a_list(subject: Value, verb: str) -> Mistake:
    advice = " For part of a string, use substring()." if subject.type == STRING else ""
    return Mistake(f"{str(subject.type).capitalize()} cannot be {verb}.{advice}")


def _dynamic_item(env: Env, subject: Value, key: Value) -> Value:
    choices = (STRING, INTEGER) if subject.type == ANY else (STRING,)
    return dispatch(key, choices, lambda typed: get_item(env, subject, typed), mismatch("[ ]", "a key"))


def _whole_number(index: Value) -> Value:
    index = narrow(index, INTEGER, mismatch("A place in a list", "an integer"))
    if index.type != INTEGER:
        raise wrong_type("A place in a list", "an integer", index.type)
    return index


def _duckdb_index(index: Value, from_front: str, from_back: str) -> Sql:
    """Fill the template that fits the sign of `index`. DuckDB counts from 1 at the front, -1 at the back."""
    if isinstance(index.constant, int):
        return sql(from_back if index.constant < 0 else from_front, index.sql)

    def by_sign(named: Value) -> Value:
        back, front = sql(from_back, named.sql), sql(from_front, named.sql)
        return Value(sql("CASE WHEN {} < 0 THEN {} ELSE {} END", named.sql, back, front), INTEGER)

    return let([index], by_sign).sql


def _list_item(subject: Value, index: Value) -> Value:
    words, number = subject.words, index.constant
    if isinstance(number, int):
        subject = needing_only(subject, axis_gap(number if number < 0 else number + 1))
        words = words_at(words, number)
    item = call("list_extract", subject.sql, _duckdb_index(index, "{} + 1", "{}"))
    return Value(item, subject.type.of, words=words)


def words_at(labels: frozenset[str], index: int) -> frozenset[str]:
    """Of what labels() can list, what can stand at an index. The kind comes first, and the table last."""
    tables = {table.title() for table in ELEMENT_TABLES}
    if index == 0:
        return labels & ({*FAMILY_OF, *tables} - {"Node"})
    return labels & tables if index == -1 else labels
