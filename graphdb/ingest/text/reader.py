"""What the reader of a text format provides."""

import re
from collections.abc import Callable
from typing import NamedTuple

from graphdb.ingest.source import Source
from graphdb.ingest.text.text import Text
from graphdb.ir import Model


class Found(NamedTuple):
    model: Model
    end: int  # the offset in the text just past the dump


class TextReader(NamedTuple):
    """Reads dumps that stand anywhere in a text.

    `start` matches within one line, since a prefix may still stand before the next.
    `read` gets the offset at which `start` matched. It returns None if a closer look shows no dump there,
    and raises DumpError for a broken one.

    `quoted_as` names a form of which logs quote fragments, as compilers do in their errors. A broken one
    is passed over with a warning if the text holds a whole dump of a reader that has no such name.
    """

    start: re.Pattern[str]
    read: Callable[[Text, int, Source], Found | None]
    quoted_as: str | None = None
