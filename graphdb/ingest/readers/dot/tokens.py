"""The words of the DOT language, as Graphviz's own scanner divides them."""

import re

from graphdb.errors import DumpError
from graphdb.ingest.readers.dot.tree import Html
from graphdb.ingest.readers.scanning import excerpt
from graphdb.ingest.text.text import Text
from graphdb.ir import Note

KEYWORDS = ("digraph", "edge", "graph", "node", "strict", "subgraph")

# A letter, a digit, an underscore or anything beyond ASCII. It is negated because that compiles faster.
LETTER = r"[^\x00-/:-@\[-^`{-\x7f]"
NAME = rf"(?![0-9]){LETTER}++"
NUMERAL = r"-?(?:[0-9]++(?:\.[0-9]*+)?+|\.[0-9]++)"

_TOKEN = re.compile(
    rf"""(?: \s++ | //[^\n]*+ | \#[^\n]*+ | /\*.*?\*/ )*+
    (?: (?P<name>{NAME}) | (?P<numeral>{NUMERAL}) | (?P<quoted>"(?:[^"\\]++|\\.)*+")
      | (?P<mark>->|--|/\*|.) | (?P<end>\Z) )""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_RUN_ON = re.compile(rf"{LETTER}|\.")
_ESCAPE = re.compile(r'\\(?:(")|[ \t]*+\n)|(\\\\)')
_ANGLE = re.compile("[<>]")
_UNCLOSED = {'"': "string", "/*": "comment"}


class CutShort(DumpError):
    """The text ends inside a graph."""


class BadSyntax(DumpError):
    """A token stands where the grammar does not allow it."""


def unquote(word: str) -> str:
    """The string that a name, numeral or quoted string stands for. A label's escapes stay as they are."""
    if word[0] != '"':
        return word
    return _ESCAPE.sub(r"\1\2", word[1:-1]) if "\\" in word else word[1:-1]


class Scanner:
    """Holds one token. Its `kind` is "id", "string", "end", a keyword in lower case, or a mark itself."""

    def __init__(self, text: Text, offset: int) -> None:
        self.text = text
        self.notes: list[Note] = []
        self.kind = self.value = ""
        self.start = self.end = offset
        self.advance()

    @property
    def line(self) -> int:
        return self.text.line_at(self.start)

    def jump(self, offset: int) -> None:
        self.end = offset
        self.advance()

    def advance(self) -> None:
        match = _TOKEN.match(self.text.content, self.end)
        assert match is not None
        assert match.lastgroup is not None
        group, word = match.lastgroup, match[match.lastgroup]
        if group == "end":
            self.kind, self.start = "end", max(self.end - 1, 0)  # the last line that holds anything
            return
        self.start, self.end = match.span(group)
        self.kind, self.value = "id", word
        if group == "name":
            if word.lower() in KEYWORDS:
                self.kind = word.lower()
        elif group == "quoted":
            self.kind, self.value = "string", unquote(word)
        elif group == "numeral":
            if _RUN_ON.match(self.text.content, self.end):
                message = f"The number {excerpt(word)} runs into the next word. They are read as two."
                self.notes.append(Note(self.line, "warning", "ambiguous-syntax", message))
        elif word == "<":
            self._scan_html()
        elif word in _UNCLOSED:
            raise self._unclosed(_UNCLOSED[word])
        else:
            self.kind = word

    def accept(self, *kinds: str) -> bool:
        """Pass the token if it is of one of these kinds."""
        found = self.kind in kinds
        if found:
            self.advance()
        return found

    def expect(self, kind: str) -> None:
        if not self.accept(kind):
            raise self.unexpected(f"'{kind}'")

    def identifier(self, expected: str) -> str:
        """Pass a name, a numeral, or strings joined by plus signs."""
        parts = [self.value]
        if self.accept("id"):
            return parts[0]
        if not self.accept("string"):
            raise self.unexpected(expected)
        while self.accept("+"):
            parts.append(self.value)
            if not self.accept("string"):
                raise self.unexpected("a string after '+'")
        return parts[0] if len(parts) == 1 else "".join(parts)

    def unexpected(self, expected: str) -> DumpError:
        if self.kind == "end":
            return CutShort("the DOT graph is cut short: it has no closing brace", self.line)
        if self.kind in ("digraph", "strict"):
            return DumpError("the DOT graph is cut short: another begins before its closing brace", self.line)
        return BadSyntax(f"broken DOT graph: expected {expected}, found {excerpt(self.value)!r}", self.line)

    def _scan_html(self) -> None:
        depth = 0
        for angle in _ANGLE.finditer(self.text.content, self.start):
            depth += 1 if angle[0] == "<" else -1
            if depth == 0:
                self.kind, self.end = "string", angle.end()
                self.value = Html(self.text.content[self.start + 1 : angle.start()])
                return
        raise self._unclosed("HTML string")

    def _unclosed(self, what: str) -> DumpError:
        return CutShort(f"the DOT graph is cut short: the {what} that starts here never ends", self.line)
