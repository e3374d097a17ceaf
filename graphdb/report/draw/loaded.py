"""A model as pictures need it. The last few are kept, since opening a module draws the same model again."""

import json
import threading
from functools import cached_property

from graphdb.report.draw.outlines import Summary
from graphdb.report.draw.places import load_places
from graphdb.report.draw.selection import Selection, select_all
from graphdb.report.draw.side_work import SideWork, find_side_work
from graphdb.report.graph import load_nodes
from graphdb.report.subject import Subject

_MODELS_KEPT = 3
_kept: dict[str, "Loaded"] = {}  # the last used last
_lock = threading.Lock()


class Loaded:
    """It holds nothing of the database, and threads may share it."""

    def __init__(self, subject: Subject) -> None:
        self.places = load_places(subject, load_nodes(subject))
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
