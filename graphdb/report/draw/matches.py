"""The nodes and tensors of a model that a query returns."""

from collections.abc import Mapping
from typing import Any

from graphdb.errors import Error
from graphdb.query.run import Elements, find_elements
from graphdb.report.subject import Subject

_MOST_ROWS = 100_000


def find_matches(subject: Subject, text: str, params: Mapping[str, Any]) -> Elements:
    found, rows = Elements(set(), set()), 0
    matches = find_elements(subject.store.cursor(), text, params, [subject.model["model_id"]])
    for rows, match in enumerate(matches, 1):
        if rows > _MOST_ROWS:
            raise Error(f"The query returns more than {_MOST_ROWS:,} rows. Narrow it, or add a LIMIT.")
        found.nodes.update(match.nodes)
        found.tensors.update(match.tensors)
    if not rows:
        raise Error(f"The query matches nothing in {subject.model['name']}, so there is nothing to draw.")
    if not (found.nodes or found.tensors):
        raise Error("The query must return nodes, tensors or paths: write RETURN n, not RETURN n.name.")
    return found
