"""The errors that graphdb raises on purpose. Their messages are written for the user."""

from collections.abc import Collection, Iterable


class Error(Exception):
    """The base of every graphdb error."""


class DatabaseError(Error):
    """The database file cannot be opened or written."""


class DumpError(Error):
    """A file is no dump, or is a broken one."""

    def __init__(self, cause: str, line: int | None = None, source: str | None = None) -> None:
        super().__init__(cause, line, source)
        self.cause = cause
        self.line = line
        self.source = source

    def __str__(self) -> str:
        if self.source is None:
            return self.cause if self.line is None else f"line {self.line}: {self.cause}"
        place = self.source if self.line is None else f"{self.source}:{self.line}"
        return f"{place}: {self.cause}"


class QueryError(Error):
    """A query cannot be answered. `line` and `column` count from 1, or are None if no place is at fault."""

    def __init__(
        self, cause: str, line: int | None = None, column: int | None = None, excerpt: str | None = None
    ) -> None:
        super().__init__(cause, line, column, excerpt)
        self.cause = cause
        self.line = line
        self.column = column
        self.excerpt = excerpt

    def __str__(self) -> str:
        place = "" if self.line is None else f"line {self.line}, column {self.column}: "
        return place + self.cause + ("" if self.excerpt is None else f"\n{self.excerpt}")


class IncompleteError(QueryError):
    """With `strict=True`, an answer had `warnings`: it could not see all that it needed, or never matches."""

    def __init__(self, warnings: list[str]) -> None:
        super().__init__("\n".join(warnings))
        self.args = (warnings,)
        self.warnings = warnings


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Return ` Did you mean 'x'?` for the known word nearest to `word`, or nothing if none is near."""
    from difflib import get_close_matches

    spellings = {candidate.lower(): candidate for candidate in known}
    nearest = get_close_matches(word.lower(), spellings, n=1)
    return f" Did you mean '{spellings[nearest[0]]}'?" if nearest else ""


def did_you_mean_path(path: str, known: Collection[str]) -> str:
    """As `did_you_mean`, but the first known path that ends in `path` comes before any that looks like it."""
    longer = next((candidate for candidate in known if candidate.endswith(f"/{path}")), None)
    return f" Did you mean '{longer}'?" if longer else did_you_mean(path, known)


def missing_extra(extra: str, purpose: str) -> Error:
    """The error for a feature whose optional dependencies are not installed."""
    return Error(f"{purpose} needs the '{extra}' extra. Install it with: pip install 'nn-graphdb[{extra}]'")
