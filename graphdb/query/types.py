"""The types of the query language, and how each is held in SQL."""

from collections.abc import Iterable
from typing import NamedTuple

from graphdb.query.mistake import Mistake


class Type(NamedTuple):
    """A static type.

    - A map is JSON. Its `fields` are known, or None. In a `strict` one, a key that is not known is an error.
      With an `item`, every key holds that type.
    - `any` is JSON too, and JSON's null is always turned into SQL's.
    - A node or relationship is the id of a row. `members` names the tables that it may come from;
      with more than one, the id is tagged with which it is.
    - A path is a struct of the two lists in `fields`.
    """

    kind: str
    item: "Type | None" = None
    fields: "tuple[tuple[str, Type], ...] | None" = None
    members: frozenset[str] = frozenset()
    strict: bool = False

    @property
    def of(self) -> "Type":
        """The type of a list's items."""
        return self.item or NULL

    @property
    def sql(self) -> str:
        if self.kind == "list":
            return f"{self.of.sql}[]"
        return SQL_TYPES[self.kind]

    @property
    def is_number(self) -> bool:
        return self.kind in ("integer", "float")

    @property
    def is_element(self) -> bool:
        return bool(self.members)

    @property
    def holds_elements(self) -> bool:
        """Whether it holds nodes or relationships at any depth. Their ids must never pass for numbers."""
        inner = [self.item] if self.item else [field for _, field in self.fields or ()]
        return self.is_element or any(part.holds_elements for part in inner)

    @property
    def holds_json(self) -> bool:
        return self.kind in ("any", "map") or (self.item is not None and self.item.holds_json)

    def __str__(self) -> str:
        if self.kind == "node" and len(self.members) == 1:
            return f"a {min(self.members)}"
        irregular = {"null": "null", "any": "a value of any type", "integer": "an integer"}
        return irregular.get(self.kind, f"a {self.kind}")


SQL_TYPES = {
    "null": "INTEGER",
    "boolean": "BOOLEAN",
    "integer": "BIGINT",
    "float": "DOUBLE",
    "string": "VARCHAR",
    "any": "JSON",
    "map": "JSON",
    "node": "BIGINT",
    "relationship": "BIGINT",
    "path": "STRUCT(nodes BIGINT[], relationships BIGINT[])",
}

NULL = Type("null")
BOOLEAN = Type("boolean")
INTEGER = Type("integer")
FLOAT = Type("float")
STRING = Type("string")
ANY = Type("any")
MAP = Type("map")
# A path of which the query wants only the length is held as that length.
PATH_LENGTH = Type("path")


def list_of(item: Type) -> Type:
    return Type("list", item)


def node_of(*tables: str) -> Type:
    return Type("node", members=frozenset(tables))


def relationship_of(*rel_tables: str) -> Type:
    return Type("relationship", members=frozenset(rel_tables))


def path_of(nodes: Type, relationships: Type) -> Type:
    return Type("path", fields=(("nodes", nodes), ("relationships", relationships)))


def from_sql(name: str) -> Type:
    """The type of a column or attribute that is declared as `name`."""
    if name.endswith("[]"):
        return list_of(from_sql(name[:-2]))
    by_name = {"BIGINT": INTEGER, "INTEGER": INTEGER, "DOUBLE": FLOAT, "BOOLEAN": BOOLEAN, "JSON": MAP}
    return by_name.get(name, STRING)


def common(types: Iterable[Type]) -> Type:
    """The narrowest type that holds a value of each of `types` unchanged: 1 and 2.5 meet in `any`."""
    result = NULL
    for other in types:
        result = _common(result, other)
    return result


def _common(a: Type, b: Type) -> Type:
    if a == NULL:
        return b
    if b in (a, NULL):
        return a
    if a.kind == b.kind == "list":
        return list_of(_common(a.of, b.of))
    if a.kind == b.kind and a.is_element:
        return a._replace(members=a.members | b.members)
    if a.kind == b.kind and a.fields is not None and b.fields is not None:
        return _common_fields(a, b)
    if a.holds_elements or b.holds_elements:
        raise Mistake(f"One list or column cannot hold both {a} and {b}. Use their properties, or a map.")
    return MAP if a.kind == b.kind else ANY


def _common_fields(a: Type, b: Type) -> Type:
    left, right = dict(a.fields or ()), dict(b.fields or ())
    fields = {key: _common(left.get(key, NULL), right.get(key, NULL)) for key in left | right}
    for key, field in (*left.items(), *right.items()):
        # A map's JSON is never rewritten, so the ids in it cannot be tagged.
        if a.kind == "map" and field.holds_elements and field != fields[key]:
            raise Mistake(f"These maps hold different things under the key '{key}'.")
    return Type(a.kind, fields=tuple(fields.items()))
