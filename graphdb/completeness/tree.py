"""DuckDB's own syntax tree of a SELECT, as the JSON of `json_serialize_sql`.

It has the form of the storage version that graphdb sets, v1.0.0, whichever release of DuckDB runs.
"""

import json
from collections.abc import Iterator
from typing import Any

from graphdb.store.memo import Lookups

Tree = dict[str, Any]


def parse(lookups: Lookups, text: str) -> Tree | None:
    """None for a statement that DuckDB cannot serialize, such as a PIVOT without IN."""
    [(serialized,)] = lookups.rows("SELECT json_serialize_sql(?, skip_null := true)", [text])
    parsed = json.loads(serialized)
    return None if parsed["error"] else dict(parsed["statements"][0]["node"])


def render(lookups: Lookups, query: Tree) -> str | None:
    serialized = json.dumps({"error": False, "statements": [{"node": query}]})
    rows = lookups.attempt("SELECT json_deserialize_sql($tree::JSON)", {"tree": serialized})
    return str(rows[0][0]) if rows else None


def children(tree: Any) -> list[Any]:
    items = tree.values() if isinstance(tree, dict) else tree
    return [item for item in items if isinstance(item, dict | list)]


def walk(tree: Any, *, into_subqueries: bool = True) -> Iterator[Tree]:
    """Every object in a tree or a list of trees."""
    pending = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            yield node
            if is_subquery(node) and not into_subqueries:
                pending.append(node.get("child", []))
                continue
        pending += children(node)


def is_subquery(node: Tree) -> bool:
    return node.get("class") == "SUBQUERY"


def column_path(node: Any) -> list[str]:
    """For a reference to a column its names in lower case, as in ['n', 'macs']. Else nothing."""
    if isinstance(node, dict) and node.get("class") == "COLUMN_REF":
        return [name.lower() for name in node["column_names"]]
    return []


def operands(node: Tree) -> list[Tree]:
    """Of an operator or a function."""
    return list(node.get("children", []))


def conjuncts(condition: Tree | None) -> list[Tree]:
    if condition is None:
        return []
    if condition["type"] == "CONJUNCTION_AND":
        return [part for child in condition["children"] for part in conjuncts(child)]
    return [condition]


def constant(node: Tree) -> Any:
    """The value of a literal, or None for any other expression."""
    return node["value"].get("value") if node.get("class") == "CONSTANT" else None


def all_of(conditions: list[Tree]) -> Tree:
    value = {"type": {"id": "BOOLEAN"}, "is_null": False, "value": True}
    true = {"class": "CONSTANT", "type": "VALUE_CONSTANT", "value": value}
    return {"class": "CONJUNCTION", "type": "CONJUNCTION_AND", "children": [true, *conditions]}
