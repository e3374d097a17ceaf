"""From a row of an answer to the nodes and tensors that it is about."""

from collections.abc import Iterator
from typing import Any

from graphdb.errors import Error
from graphdb.ui.api.paging import Count, as_record
from graphdb.ui.api.questions import Question, answer_to
from graphdb.ui.visit import Record, Visit

_MOST_LIT = 300  # nodes, and tensors. They travel in a URL.
_MOST_MODELS = 30
_TABLE_OF_COLUMN = {
    "node_id": "node",
    "src_id": "node",
    "dst_id": "node",
    "tensor_id": "tensor",
    "scope_id": "scope",
    "model_id": "model",
}

Ids = dict[str, set[int]]  # by table


def matches(db: Visit, question: Question, row: Count, version: str | None = None) -> Record:
    """For each model that the row is about, what to light in it. A sum can be about several."""
    if version not in (None, db.version) or row >= len((whole := answer_to(db, question)).rows):
        raise Error("The database has changed since this answer. Run the query again.")
    db, cells = question.database(db), as_record(whole.columns, whole.rows[row])
    behind, is_cut = [cells], False
    if question.language == "query":
        behind, is_cut = db.rows_behind(*question.statement(db), question.models or None, cells)
    ids = _ids_in(behind)
    if not (ids["node"] or ids["tensor"] or ids["scope"]):
        _add_by_name(db, ids, [text for text in _leaves(cells) if isinstance(text, str)], question.models)
    places = _places(db, ids)
    if not places:
        raise Error("This row names no node, tensor or model. Return one of them, or its id, with it.")
    is_cut |= any(len(place[key]) > _MOST_LIT for place in places for key in ("nodes", "tensors"))
    for place in places:
        place |= {key: place[key][:_MOST_LIT] for key in ("nodes", "tensors")}
    return {"places": places[:_MOST_MODELS], "more": len(places[_MOST_MODELS:]), "is_cut": is_cut}


def _leaves(value: Any) -> Iterator[Any]:
    """The value, and all that is in its lists and maps."""
    yield value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)


def _ids_in(rows: list[Record]) -> Ids:
    ids: Ids = {table: set() for table in _TABLE_OF_COLUMN.values()}
    for record in (value for value in _leaves(rows) if isinstance(value, dict)):
        for column, table in _TABLE_OF_COLUMN.items():
            is_producer = column == "node_id" and "tensor_id" in record
            if type(id_ := record.get(column)) is int and abs(id_) < 2**63 and not is_producer:
                ids[table].add(id_)
    return ids


def _add_by_name(db: Visit, ids: Ids, texts: list[str], chosen_model: str) -> None:
    """A row without ids may still hold the names of a model, and of nodes or else tensors or modules."""
    if not ids["model"]:
        named = db.records("SELECT model_id FROM model WHERE name IN $names", names=[*texts, chosen_model])
        ids["model"] = {row["model_id"] for row in named}
    within = "AND model_id IN $models" if ids["model"] else ""
    for table, column in (("node", "name"), ("tensor", "name"), ("scope", "path")):
        named = db.records(
            f"SELECT {table}_id AS id FROM {table} WHERE {column} IN CAST($texts AS VARCHAR[]) {within}",
            texts=texts,
            models=list(ids["model"]),
        )
        if named:
            ids[table] = {row["id"] for row in named}
            return


def _places(db: Visit, ids: Ids) -> list[Record]:
    """A module stands for its ops, and a model for itself, only if the row has nothing finer."""
    has_finer = bool(ids["node"] or ids["tensor"])
    return db.records(
        """WITH RECURSIVE inside (scope_id) AS (
            SELECT unnest(CAST($scopes AS BIGINT[]))
            UNION SELECT s.scope_id FROM scope s JOIN inside i ON s.parent_id = i.scope_id
        ), lit AS (
            SELECT model_id, node_id, NULL AS tensor_id FROM node
            WHERE node_id IN (SELECT unnest(CAST($nodes AS BIGINT[])))
               OR (step IS NOT NULL AND scope_id IN (FROM inside))
            UNION ALL
            SELECT model_id, NULL, tensor_id FROM tensor
            WHERE tensor_id IN (SELECT unnest(CAST($tensors AS BIGINT[])))
            UNION ALL
            SELECT unnest(CAST($models AS BIGINT[])), NULL, NULL
        ), numbered AS (
            SELECT model_id,
                node_id - (SELECT min(node_id) FROM node n WHERE n.model_id = lit.model_id) AS node,
                tensor_id - (SELECT min(tensor_id) FROM tensor t WHERE t.model_id = lit.model_id) AS tensor
            FROM lit
        )
        SELECT name AS model,
            coalesce(list(node ORDER BY node) FILTER (node IS NOT NULL), []) AS nodes,
            coalesce(list(tensor ORDER BY tensor) FILTER (tensor IS NOT NULL), []) AS tensors
        FROM numbered JOIN model USING (model_id) GROUP BY name ORDER BY name""",
        nodes=list(ids["node"]),
        tensors=list(ids["tensor"]),
        scopes=[] if has_finer else list(ids["scope"]),
        models=[] if has_finer or ids["scope"] else list(ids["model"]),
    )
