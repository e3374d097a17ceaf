"""Typed SQL expressions, and the conversions between their types."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from graphdb.query import types
from graphdb.query.mistake import Mistake
from graphdb.query.rows import Row
from graphdb.query.sql import Select, has_subquery, is_volatile
from graphdb.query.types import Type
from graphdb.query.vocabulary import ELEMENT_TABLES, LINKS

# An id that may come from several tables or links is held as id * TAG_BASE + tag.
TAGS = {member: tag for group in (ELEMENT_TABLES, LINKS) for tag, member in enumerate(group)}
TAG_BASE = len(LINKS)

# An operand up to this long is written twice rather than named.
SHORT = 80


class Value(NamedTuple):
    """An expression. Its `sql` can be an operand as it stands: it is in parentheses if it needs them."""

    sql: str
    type: Type
    # What the compiler knows beyond the type, all of it optional.
    constant: bool | int | float | str | None = None
    items: "tuple[Value, ...] | None" = None  # of a list that is written out
    truth: str | None = None  # simpler SQL that is true exactly where `sql` is, for WHERE
    row: Row | None = None  # of a node or relationship
    pointer: tuple[str, str] | None = None  # the JSON column and the path in it that this was read from
    column: tuple[str, str] | None = None  # the table and column that this was read from
    is_bytes: bool = False

    @property
    def condition(self) -> str:
        return self.truth or self.sql

    @property
    def is_constant(self) -> bool:
        if self.items is not None:
            return all(item.is_constant for item in self.items)
        return self.constant is not None or self.sql == "NULL"

    def held_in(self, sql: str) -> "Value":
        """The same value, read from a column or a lambda's parameter."""
        return Value(sql, self.type, column=self.column, is_bytes=self.is_bytes)


NULL = Value("NULL", types.NULL)


def null(type_: Type) -> Value:
    return Value(f"CAST(NULL AS {type_.sql})", type_)


def boolean(sql: str, truth: str | None = None) -> Value:
    return Value(sql, types.BOOLEAN, truth=truth)


def fresh(*values: Value) -> str:
    """A name for a lambda's parameter that hides nothing in `values`."""
    taken = re.findall(r"\bv(\d+)\b", " ".join(value.sql for value in values))
    return f"v{max(map(int, taken), default=0) + 1}"


def let(values: Sequence[Value], body: Callable[..., Value]) -> Value:
    """`body(*values)`, for a body that writes its operands more than once or inside a lambda.

    Long operands are evaluated once and named, or nested expressions would double in size at every level.
    """
    if all(len(v.sql) <= SHORT and not has_subquery(v.sql) and not is_volatile(v.sql) for v in values):
        return body(*values)
    name = fresh(*values)
    named = [v if v.constant is not None else v.held_in(f"{name}.f{i}") for i, v in enumerate(values)]
    fields = ", ".join(f"f{i}: {value.sql}" for i, value in enumerate(values) if value.constant is None)
    result = body(*named)
    return Value(f"list_transform([{{{fields}}}], lambda {name}: {result.sql})[1]", result.type)


def each(source: Value, body: Callable[[Value], Value], *others: Value) -> Value:
    """The list of `body(item)` for the items of `source`. The body may also read `others`."""
    name = fresh(source, *others)
    result = body(Value(name, source.type.of))
    return Value(f"list_transform({source.sql}, lambda {name}: {result.sql})", types.list_of(result.type))


def convert(value: Value, target: Type) -> str:
    """The SQL of `value` as `target`, a type that `types.common` found for it."""
    source = value.type
    if source == target or (source.kind == "map" and target.kind in ("map", "any")):
        return value.sql
    if source == types.NULL:
        return null(target).sql
    if target == types.ANY:
        return f"to_json({value.sql})"
    if source.is_element:
        tagged = len(source.members) > 1
        return value.sql if tagged else f"({value.sql} * {TAG_BASE} + {TAGS[min(source.members)]})"
    if source.kind == "path":
        return let([value], lambda path: _convert_path(path, target)).sql
    if source.of == types.NULL:
        return f"CAST({value.sql} AS {target.sql})"
    return each(value, lambda item: Value(convert(item, target.of), target.of)).sql


def _convert_path(path: Value, target: Type) -> Value:
    lists = ", ".join(f"{key}: {convert(path_part(path, key), part)}" for key, part in target.fields or ())
    return Value(f"CASE WHEN {path.sql} IS NOT NULL THEN {{{lists}}} END", target)


def path_part(path: Value, key: str) -> Value:
    """The nodes or the relationships of a path."""
    return Value(f"struct_extract({path.sql}, '{key}')", dict(path.type.fields or ())[key])


def alike(values: Sequence[Value]) -> tuple[list[str], Type]:
    """The SQL of `values` in one type, and that type."""
    target = types.common(value.type for value in values)
    return [convert(value, target) for value in values], target


def all_bytes(values: Sequence[Value]) -> bool:
    """Whether a choice among `values`, or their sum, counts bytes. Constants go with either answer."""
    varying = [value for value in values if not value.is_constant]
    return bool(varying) and all(value.is_bytes for value in varying)


def id_in(element: Value, member: str) -> str:
    """The plain id of a node or relationship, or NULL if it does not come from `member`."""
    if element.type.members == {member}:
        return element.sql
    return f"CASE WHEN {element.sql} % {TAG_BASE} = {TAGS[member]} THEN {element.sql} // {TAG_BASE} END"


def untag(value: int, type_: Type) -> tuple[str, int]:
    """The member that a node or relationship of a result comes from, and its plain id."""
    if len(type_.members) == 1:
        return min(type_.members), value
    id_, tag = divmod(value, TAG_BASE)
    return next(member for member in type_.members if TAGS[member] == tag), id_


def table_of(member: str) -> str:
    return LINKS[member].table if member in LINKS else member


def with_row(value: Value, select: Select, hint: str, origin: Row | None = None) -> Value:
    """Let a node or relationship that is only an id join its row in `select`. `origin` is its earlier row."""
    if len(value.type.members) != 1:
        return value
    row = Row(select, table_of(min(value.type.members)), value.sql, hint, origin.models if origin else None)
    row.nullable = origin is None or origin.nullable
    return value._replace(row=row)


def wrong_type(what: str, wanted: str, value: Value) -> Mistake:
    return Mistake(f"{what} needs {wanted}, not {value.type}.")
