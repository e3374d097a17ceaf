"""Typed SQL expressions, and the conversions between their types."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from graphdb.query import types
from graphdb.query.mistake import Mistake
from graphdb.query.sql.fragment import NULL_SQL, Sql, call, lambda_, new_local, sql, struct, when_not_null
from graphdb.query.sql.rows import RowRef
from graphdb.query.sql.select import Select
from graphdb.query.types import Type
from graphdb.query.words import ELEMENT_TABLES, REL_TABLES

# An id that may come from several tables is held as id * TAG_BASE + the tag of its table.
TAGS = {member: tag for group in (ELEMENT_TABLES, REL_TABLES) for tag, member in enumerate(group)}
TAG_BASE = len(REL_TABLES)

# An operand of up to this many characters is written twice rather than named.
SHORT = 80


class Value(NamedTuple):
    """An expression. Its `sql` can be an operand as it stands: it is in parentheses if it needs them."""

    sql: Sql
    type: Type
    # What the compiler knows beyond the type, all of it optional.
    constant: bool | int | float | str | None = None
    items: "tuple[Value, ...] | None" = None  # of a list that is written out
    filter: Sql | None = None  # simpler SQL that is true exactly where `sql` is, but may be false for null
    row: RowRef | None = None  # of a node or relationship
    pointer: tuple[Sql, str] | None = None  # the JSON column and the path in it that this was read from
    column: tuple[str, str] | None = None  # the table and column that this was read from
    is_bytes: bool = False
    as_rows: Sql | None = None  # of a list that is the same in every row: a subquery of its items
    # Of a label or a relationship's type, or a list of them: all that it can be.
    words: frozenset[str] = frozenset()
    has_no_nulls: bool = False  # of a list

    @property
    def condition(self) -> Sql:
        """The SQL for WHERE and WHEN, which treat false and null alike."""
        return self.filter or self.sql

    @property
    def is_constant(self) -> bool:
        if self.items is not None:
            return all(item.is_constant for item in self.items)
        return self.constant is not None or self.sql == NULL_SQL

    def held_in(self, holder: Sql) -> "Value":
        """The same value, read from a column or a lambda's parameter."""
        return Value(
            holder,
            self.type,
            column=self.column,
            is_bytes=self.is_bytes,
            as_rows=self.as_rows,
            words=self.words,
        )


NULL = Value(NULL_SQL, types.NULL)


def null(type_: Type) -> Value:
    return Value(sql("CAST(NULL AS {})", type_.sql), type_)


def boolean(test: Sql, filter_: Sql | None = None) -> Value:
    return Value(test, types.BOOLEAN, filter=filter_)


def let(values: Sequence[Value], body: Callable[..., Value]) -> Value:
    """`body(*values)`, for a body that writes its operands more than once or inside a lambda.

    Long operands are evaluated once and named, or nested expressions would double in size at every level.
    """
    if all(_can_be_repeated(value.sql) for value in values):
        return body(*values)
    name = new_local(*(value.sql for value in values))
    fields, operands = {}, list(values)
    for index, value in enumerate(values):
        if value.constant is None:
            fields[f"f{index}"] = value.sql
            operands[index] = value.held_in(sql("{}.f{}", name, index))
    result = body(*operands)
    return Value(sql("list_transform([{}], {})[1]", struct(fields), lambda_(name, result.sql)), result.type)


def _can_be_repeated(operand: Sql) -> bool:
    return len(operand.text) <= SHORT and not operand.has_subquery and not operand.is_volatile


def each(source: Value, body: Callable[[Value], Value], *others: Value) -> Value:
    """The list of `body(item)` for the items of `source`. The body may also read `others`."""
    name = new_local(source.sql, *(other.sql for other in others))
    result = body(Value(name, source.type.of))
    return Value(call("list_transform", source.sql, lambda_(name, result.sql)), types.list_of(result.type))


def convert(value: Value, target: Type) -> Sql:
    """The SQL of `value` as `target`, a type that `types.common` found for it."""
    source = value.type
    if source == target or (source.kind == "map" and target.kind in ("map", "any")):
        return value.sql
    if source == types.NULL:
        return null(target).sql
    if target == types.ANY:
        return call("to_json", value.sql)
    if source.is_element:
        if len(source.members) > 1:  # it has its tag already
            return value.sql
        return sql("({} * {} + {})", value.sql, TAG_BASE, TAGS[min(source.members)])
    if source.kind == "path":
        return let([value], lambda path: _convert_path(path, target)).sql
    if source.of == types.NULL:
        return sql("CAST({} AS {})", value.sql, target.sql)
    return each(value, lambda item: Value(convert(item, target.of), target.of)).sql


def _convert_path(path: Value, target: Type) -> Value:
    lists = {key: convert(path_part(path, key), part) for key, part in target.fields or ()}
    return Value(when_not_null(path.sql, struct(lists)), target)


def path_part(path: Value, key: str) -> Value:
    """The nodes or the relationships of a path."""
    part = sql("struct_extract({}, '{}')", path.sql, key)
    return Value(part, dict(path.type.fields or ())[key], has_no_nulls=True)


def unify(values: Sequence[Value]) -> tuple[list[Sql], Type]:
    """The SQL of `values` in one type, and that type."""
    target = types.common(value.type for value in values)
    return [convert(value, target) for value in values], target


def coalesce(values: Sequence[Value]) -> Value:
    parts, type_ = unify(values)
    return Value(call("coalesce", *parts), type_, is_bytes=all_bytes(values))


def all_bytes(values: Sequence[Value]) -> bool:
    """Whether a choice among `values`, or their sum, counts bytes. Constants go with either answer."""
    varying = [value for value in values if not value.is_constant]
    return bool(varying) and all(value.is_bytes for value in varying)


def id_in(element: Value, member: str) -> Sql:
    """The plain id of a node or relationship, or NULL if it does not come from `member`."""
    if element.type.members == {member}:
        return element.sql
    return sql("CASE WHEN {0} % {1} = {2} THEN {0} // {1} END", element.sql, TAG_BASE, TAGS[member])


def untag(value: int, type_: Type) -> tuple[str, int]:
    """The member that a node or relationship of a result comes from, and its plain id."""
    if len(type_.members) == 1:
        return min(type_.members), value
    id_, tag = divmod(value, TAG_BASE)
    return next(member for member in type_.members if TAGS[member] == tag), id_


def table_of(member: str) -> str:
    return REL_TABLES[member].table if member in REL_TABLES else member


def node_value(row: RowRef) -> Value:
    return Value(row.id, types.node_of(row.table), row=row)


def with_row(value: Value, select: Select, hint: str, origin: RowRef | None = None) -> Value:
    """Let a node or relationship that is only an id join its row in `select`. `origin` is its earlier row."""
    if len(value.type.members) != 1:
        return value
    row = RowRef(
        select, table_of(min(value.type.members)), value.sql, hint, origin.models if origin else None
    )
    row.nullable = origin is None or origin.nullable
    row.kinds = origin.kinds if origin else None
    return value._replace(row=row)


def wrong_type(what: str, wanted: str, found: Type) -> Mistake:
    return Mistake(f"{what} needs {wanted}, not {found}.")
