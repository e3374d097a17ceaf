"""A model as pictures need it. The last few are kept, since opening a module draws the same model again."""

import json
import threading
from collections.abc import Iterator, Sequence
from functools import cached_property

from graphdb.report.draw.outlines import Summary
from graphdb.report.draw.parts import Group, Place
from graphdb.report.draw.selection import Selection, select_all
from graphdb.report.draw.side_work import SideWork, find_side_work
from graphdb.report.graph import Node, load_nodes
from graphdb.report.subject import Subject

_MODELS_KEPT = 3
_kept: dict[str, "Loaded"] = {}  # the last used last
_lock = threading.Lock()


class Loaded:
    """It holds nothing of the database, and threads may share it."""

    def __init__(self, subject: Subject) -> None:
        self.places = _places(subject, load_nodes(subject))
        """Every node, in the order in which they run."""

    @cached_property
    def everything(self) -> Selection:
        return select_all(self.places)

    @cached_property
    def side_work(self) -> SideWork:
        return find_side_work(list(self.places))

    @cached_property
    def summary(self) -> Summary:
        return Summary(self.everything, self.side_work)


def load(subject: Subject) -> Loaded:
    # Ids repeat among databases, so the key has all that tells one reading of a dump from another.
    written = subject.rows(
        """SELECT CAST(ingested_at AS VARCHAR), (SELECT min(node_id) FROM node WHERE model_id = $model)
        FROM model WHERE model_id = $model"""
    )
    key = json.dumps([subject.model, written])
    with _lock:
        loaded = _kept.get(key)
    loaded = loaded or Loaded(subject)
    with _lock:
        _kept.pop(key, None)
        _kept[key] = loaded
        if len(_kept) > _MODELS_KEPT:
            del _kept[next(iter(_kept))]
    return loaded


def _places(subject: Subject, nodes: Sequence[Node]) -> dict[Node, Place]:
    """A nested graph is a group inside those of its owner."""
    chains: dict[int | None, Place] = {None: ()}
    for scope_id, parent_id, name, module, path, fingerprint in subject.rows(
        """SELECT scope_id, parent_id, name, module, path, fingerprint FROM scope
        WHERE model_id = $model ORDER BY depth"""
    ):
        chains[scope_id] = (*chains[parent_id], Group("scope", path, name, module, path, fingerprint))
    titles = dict(subject.rows("SELECT graph_id, name FROM graph WHERE model_id = $model"))
    places: dict[Node, Place] = {}
    waiting: list[tuple[Node, Place, bool]] = list(_reversed([node for node in nodes if not node.nested], ()))
    while waiting:
        node, around, is_entered = waiting.pop()
        place = chains[node.scope_id]
        if around:
            place = (*around, *(scope for scope in place if scope not in around))
        if is_entered or not node.bodies:
            places[node] = place
            continue
        waiting.append((node, around, True))  # an owner comes after its bodies, whose results it takes
        for body in filter(None, reversed(node.bodies)):
            title = titles[body[0].graph_id] or "body"
            group = Group("graph", f"graph {body[0].number}", title, f"in {node.kind}")
            waiting += _reversed(body, (*place, group))
    return places


def _reversed(graph: Sequence[Node], around: Place) -> Iterator[tuple[Node, Place, bool]]:
    """The nodes of one graph from its outputs, through its steps, to its inputs and stored values."""

    def turn(node: Node) -> tuple[bool, int]:
        return node.kind == "Output", -1 if node.step is None else node.step

    return ((node, around, False) for node in reversed(sorted(graph, key=turn)))  # noqa: C413
