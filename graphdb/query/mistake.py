"""A fault at one place in a query, and how it is shown."""

from graphdb.display import printable
from graphdb.errors import QueryError

EXCERPT_WIDTH = 100
TOO_COMPLEX = "The query is nested too deeply, or too complex. Split it up with WITH."


class Mistake(Exception):
    """Raised by every stage of the compiler. `at` is an offset in the query text.

    Code that sees only values leaves `at` out, and the expression that called it fills it in.
    """

    def __init__(self, cause: str, at: int | None = None) -> None:
        super().__init__(cause, at)
        self.cause = cause
        self.at = at

    def as_warning(self, text: str) -> str:
        """One line, with the place and the cause."""
        error = self.locate(text)
        return str(QueryError(error.cause, error.line, error.column))

    def locate(self, text: str) -> QueryError:
        """The error for the user: the cause, and the line of `text` with a caret under the place."""
        if self.at is None:
            return QueryError(printable(self.cause))
        line_start = text.rfind("\n", 0, self.at) + 1
        column = self.at - line_start
        line = text[line_start:].partition("\n")[0].rstrip("\r").replace("\t", " ")
        first = max(0, min(column - EXCERPT_WIDTH // 2, len(line) - EXCERPT_WIDTH))
        before = ("..." if first else "") + printable(line[first:column])
        after = printable(line[column : first + EXCERPT_WIDTH])
        more = "..." if len(line) > first + EXCERPT_WIDTH else ""
        excerpt = f"  {before}{after}{more}\n  {' ' * len(before)}^"
        return QueryError(printable(self.cause), text.count("\n", 0, self.at) + 1, column + 1, excerpt)
