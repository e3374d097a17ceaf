"""From a row of an answer to the nodes and tensors that it is about."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from graphdb.query.tracing import Behind
from graphdb.store.result import Result, execute
from graphdb.store.store import Store

_TABLE_OF_COLUMN = {
    "node_id": "node",
    "src_id": "node",
    "dst_id": "node",
    "tensor_id": "tensor",
    "scope_id": "scope",
    "model_id": "model",
}
_BY_MODEL = """
    WITH RECURSIVE inside (scope_id) AS (
        SELECT unnest(CAST($scopes AS BIGINT[]))
        UNION SELECT s.scope_id FROM scope s JOIN inside i ON s.parent_id = i.scope_id
    ), found AS (
        SELECT model_id, node_id, NULL AS tensor_id FROM node
        WHERE node_id IN (SELECT unnest(CAST($nodes AS BIGINT[])))
           OR (step IS NOT NULL AND scope_id IN (FROM inside))
        UNION ALL
        SELECT model_id, NULL, tensor_id FROM tensor
        WHERE tensor_id IN (SELECT unnest(CAST($tensors AS BIGINT[])))
        UNION ALL
        SELECT unnest(CAST($models AS BIGINT[])), NULL, NULL
    )
    SELECT name AS model,
        coalesce(list(node_id ORDER BY node_id) FILTER (node_id IS NOT NULL), []) AS node_ids,
        coalesce(list(tensor_id ORDER BY tensor_id) FILTER (tensor_id IS NOT NULL), []) AS tensor_ids
    FROM found JOIN model USING (model_id) GROUP BY name ORDER BY name"""

Ids = dict[str, set[int]]  # by table


def trace(
    store: Store, row: Mapping[str, Any], behind: Behind | None, model_ids: Sequence[int] | None
) -> Result:
    """Go by the ids in the matches `behind` the row, or without any in the row itself, or else by names.

    A module stands for its ops, and a model for itself, only if there is nothing finer.
    """
    ids = _ids_in(behind.matches if behind else dict(row))
    if not (ids["node"] or ids["tensor"] or ids["scope"]):
        _add_by_name(store, ids, [text for text in _leaves(dict(row)) if isinstance(text, str)], model_ids)
    has_finer = bool(ids["node"] or ids["tensor"])
    values = {
        "nodes": list(ids["node"]),
        "tensors": list(ids["tensor"]),
        "scopes": [] if has_finer else list(ids["scope"]),
        "models": [] if has_finer or ids["scope"] else list(ids["model"]),
    }
    result = execute(store.cursor(), _BY_MODEL, values)
    if behind and behind.is_cut:
        result.warnings.append("The row has too many matches to trace them all.")
    return result


def _leaves(value: Any) -> Iterator[Any]:
    """The value, and all that is in its lists and maps."""
    yield value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)


def _ids_in(value: Any) -> Ids:
    ids: Ids = {table: set() for table in _TABLE_OF_COLUMN.values()}
    for record in (leaf for leaf in _leaves(value) if isinstance(leaf, dict)):
        for column, table in _TABLE_OF_COLUMN.items():
            is_producer = column == "node_id" and "tensor_id" in record
            if type(id_ := record.get(column)) is int and abs(id_) < 2**63 and not is_producer:
                ids[table].add(id_)
    return ids


def _add_by_name(store: Store, ids: Ids, texts: list[str], model_ids: Sequence[int] | None) -> None:
    """A row without ids may still hold the names of a model, and of nodes or else tensors or modules."""

    def named(table: str, column: str, among: Sequence[int] | None) -> set[int]:
        sql = f"""SELECT {table}_id FROM {table} WHERE {column} IN CAST($texts AS VARCHAR[])
            AND ($models IS NULL OR model_id IN CAST($models AS BIGINT[]))"""
        return {id_ for (id_,) in execute(store.cursor(), sql, {"texts": texts, "models": among})}

    ids["model"] = ids["model"] or named("model", "name", model_ids)
    if not ids["model"] and model_ids and len(model_ids) == 1:
        ids["model"] = set(model_ids)
    for table, column in (("node", "name"), ("tensor", "name"), ("scope", "path")):
        if found := named(table, column, list(ids["model"]) or model_ids):
            ids[table] = found
            return
