"""Finding the dumps in a text that may hold several, and other output around them."""

import sys
from collections.abc import Iterator, Sequence

from graphdb.errors import DumpError
from graphdb.ingest.source import Source
from graphdb.ingest.text.margins import find_margin
from graphdb.ingest.text.reader import TextReader
from graphdb.ingest.text.text import Text
from graphdb.ir import Model

MAX_MARGINS = 100  # each costs a pass over the text
_NOWHERE = sys.maxsize
_STRETCH = 128 * 1024
_LONGEST_START = 64 * 1024  # comments may stand between `digraph` and its brace


def split_dumps(text: Text, readers: Sequence[TextReader], source: Source) -> list[Model]:
    """Read each dump in `text`, in order."""
    models, unquoted, fragments = [], [], {}
    for reader, result in _read_each(text, readers, source):
        if isinstance(result, DumpError):
            fragments[f"a broken dump of {reader.quoted_as}, with any more of that form after it,"] = result
        else:
            models.append(result)
            if reader.quoted_as is None:
                unquoted.append(result)
    for what, error in fragments.items():
        pass_over(what, error, unquoted)
    return models


def pass_over(what: str, error: DumpError, others: Sequence[Model]) -> None:
    """Turn an error into a warning of the file's other dumps, or raise it if there are none."""
    if not others:
        raise error
    others[0].warn(error.line, "unread-dump", f"{what} is passed over: {error.cause}")


def _read_each(
    text: Text, readers: Sequence[TextReader], source: Source
) -> Iterator[tuple[TextReader, Model | DumpError]]:
    """After an error, no more of that form is read: a function of a cut module could pass for whole."""
    starts = {reader: _next_start(reader, text, 0) for reader in readers}
    read_to = margins = 0
    while (offset := min(starts.values(), default=_NOWHERE)) != _NOWHERE:
        reader = min(starts, key=starts.__getitem__)
        if not reader.start.match(text.content, offset):
            starts[reader] = _next_start(reader, text, offset)
            continue
        if margin := find_margin(text.content, offset, readers):
            if (margins := margins + 1) > MAX_MARGINS:
                cause = f"the dumps stand behind more than {MAX_MARGINS} different prefixes: split the file"
                raise DumpError(cause, text.line_at(offset))
            if (stripped := margin.strip(text, read_to)) is not text:
                text = stripped
                starts = {reader: _next_start(reader, text, read_to) for reader in readers}
                continue
        try:
            found = reader.read(text, offset, source)
        except DumpError as error:
            if reader.quoted_as is None:
                raise
            yield reader, error
            readers = [other for other in readers if other.quoted_as != reader.quoted_as]
            starts = {other: starts[other] for other in readers}
            continue
        if found:
            yield reader, found.model
            read_to = found.end
            for other in readers:
                if starts[other] < read_to:
                    starts[other] = _next_start(other, text, read_to)
        else:
            starts[reader] = _next_start(reader, text, offset + 1)


def _next_start(reader: TextReader, text: Text, offset: int) -> int:
    """Where the reader's `start` next matches, or the end of the stretch in which it does not.

    Searching by stretches spares the other readers a pass over a dump that one of them has read.
    """
    content = text.content
    end = _line_end(content, offset + _STRETCH)
    if match := reader.start.search(content, offset, _line_end(content, end + _LONGEST_START)):
        return min(match.start(), end)
    return end if end < len(content) else _NOWHERE


def _line_end(content: str, offset: int) -> int:
    """A very long line is cut, so that many starts within it do not each look for its end."""
    limit = min(offset + _LONGEST_START, len(content))
    return content.find("\n", offset, limit) + 1 or limit
