"""What the page can ask. Each call is a function of a `Visit` and the request's arguments, and gives JSON."""

from collections.abc import Callable
from typing import Any

from graphdb.ui.api.diff import diff, diff_picture
from graphdb.ui.api.matches import matches
from graphdb.ui.api.memory import live, timeline
from graphdb.ui.api.models import models, overview, readings
from graphdb.ui.api.nodes import node, search
from graphdb.ui.api.pictures import picture
from graphdb.ui.api.questions import answer, csv, saved_queries, words

CALLS: tuple[Callable[..., Any], ...] = (
    *(models, overview, readings),
    *(picture, node, search),
    *(answer, csv, matches, saved_queries, words),
    *(timeline, live),
    *(diff, diff_picture),
)
