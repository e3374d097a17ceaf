"""A file's text as the readers get it: decoded and cleaned, with the file's own line numbers."""


class Text:
    """Line n of `content` is line n of the file, less what a log, a quote or a web page put before it."""

    def __init__(self, content: str, prefixes: dict[int, str] | None = None) -> None:
        self.content = content
        self._prefixes = prefixes or {}
        self._offset = 0
        self._line = 1

    def line_at(self, offset: int) -> int:
        """The line, from 1, that holds `offset`. It costs the distance from the previous call's offset."""
        if offset >= self._offset:
            self._line += self.content.count("\n", self._offset, offset)
        else:
            self._line -= self.content.count("\n", offset, self._offset)
        self._offset = offset
        return self._line

    def prefix(self, line: int) -> str:
        """What was taken off the front of a line, such as a logger's time, rank and channel."""
        return self._prefixes.get(line, "")

    def stripped(self, content: str, taken: dict[int, str]) -> "Text":
        """The text that is left once `taken` has come off these lines too."""
        return Text(
            content, self._prefixes | {line: self.prefix(line) + more for line, more in taken.items()}
        )
