"""From a row of an answer to what is lit for it."""

from itertools import islice

from graphdb import Error
from graphdb.ui.api.paging import Count
from graphdb.ui.api.questions import Question, answer_to
from graphdb.ui.visit import Model, Record, Visit

_MOST_LIT = 300  # nodes, and tensors. They travel in a URL.
_MOST_MODELS = 30


def matches(visit: Visit, question: Question, row: Count, version: str | None = None) -> Record:
    """For each model that the row is about, what to light in it. A sum can be about several."""
    if version not in (None, visit.db.version()) or row >= len((whole := answer_to(visit, question)).rows):
        raise Error("The database has changed since this answer. Run the query again.")
    visit, cells = question.database(visit), dict(zip(whole.columns, whole.rows[row], strict=True))
    query = None if question.language == "sql" else question.saved or question.text
    traced = visit.db.trace(cells, query, question.values(visit), models=question.models or None)
    if not traced:
        raise Error("This row names no node, tensor or model. Return one of them, or its id, with it.")
    shown = list(islice(traced, _MOST_MODELS))
    return {
        "places": [_place(visit.model(name), *ids) for name, *ids in shown],
        "more": len(list(traced)) - len(shown),
        "is_cut": bool(traced.warnings) or any(len(ids) > _MOST_LIT for _, *both in shown for ids in both),
    }


def _place(model: Model, node_ids: list[int], tensor_ids: list[int]) -> Record:
    return {
        "model": model.name,
        "nodes": [id_ - model.first_node for id_ in node_ids[:_MOST_LIT]],
        "tensors": [id_ - model.first_tensor for id_ in tensor_ids[:_MOST_LIT]],
    }
