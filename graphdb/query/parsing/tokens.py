"""Decides what a token is where LALR's one token of lookahead cannot.

`(a)` may open a pattern or an expression, `[x IN` a comprehension or a list, and any keyword may be a name.
"""

from collections.abc import Container, Sequence

from lark import Token

CLOSERS = {"(": ")", "[": "]", "{": "}"}
# These are names only where nothing else could be meant, so that a missing expression is reported as such.
RESERVED = {"MATCH", "RETURN", "WITH", "WHERE", "UNWIND", "UNION", "AND", "OR", "XOR", "AS", "THEN", "ELSE"}
BEFORE_A_NAME = {".", ":", "|", "&", "!", "AS"}


class Tokens:
    """The tokens of one query, with their brackets paired."""

    def __init__(self, tokens: Sequence[Token]) -> None:
        self._tokens = tokens
        self._closer: dict[int, int] = {}
        self._opener_around: list[int | None] = []
        self._has_comma: set[int] = set()
        self._comprehensions: set[int] = set()
        opened: list[int] = []
        for index, token in enumerate(tokens):
            self._opener_around.append(opened[-1] if opened else None)
            if token in CLOSERS:
                opened.append(index)
            elif opened and token in CLOSERS.values():
                self._closer[opened.pop()] = index
            elif opened and token == ",":
                self._has_comma.add(opened[-1])

    def type_of(self, index: int, expected: Container[str]) -> str:
        """The type of a token, given the types that the parser can take there."""
        token = self._tokens[index]
        if token == "(" and "_PATTERN_LPAR" in expected and self._opens_pattern(index):
            return "_PATTERN_LPAR"
        if token == "[" and "_LIST_LSQB" in expected:
            return self._bracket_type(index)
        if token == "|" and "_BAR" in expected and not self._joins_labels(index, expected):
            return "_BAR"
        return self._word_type(index, expected) if token.isidentifier() else token.type

    def _text(self, index: int) -> str:
        return self._tokens[index].upper() if 0 <= index < len(self._tokens) else ""

    def _initials(self, start: int, count: int) -> str:
        """The first character of each of `count` tokens."""
        return "".join(self._text(index)[:1] for index in range(start, start + count))

    def _is_name(self, index: int) -> bool:
        return self._text(index).isidentifier() or self._text(index).startswith("`")

    def _opens_pattern(self, index: int) -> bool:
        """Whether the `(` at `index` starts a node that an arrow or a group follows."""
        inside = index + 2 if self._is_name(index + 1) else index + 1
        if index not in self._closer or self._text(inside) not in (")", ":", "{", "WHERE"):
            return False
        after = self._closer[index] + 1
        if self._initials(after, 2) == "((":
            return True
        if self._text(after) == "<":
            after += 1
        if self._initials(after, 2) == "-[":
            closer = self._closer.get(after + 1)
            return closer is not None and self._text(closer + 1) == "-"
        return self._initials(after, 3) in ("--(", "-->", "--+", "--*", "--{")

    def _bracket_type(self, index: int) -> str:
        """Tells a list from a list comprehension and from a pattern comprehension."""
        if index in self._has_comma:
            return "LSQB"
        named = self._is_name(index + 1)
        first = index + (3 if named and self._text(index + 2) == "=" else 1)
        if named and self._text(index + 2) == "IN" and self._text(index + 1) not in ("TRUE", "FALSE", "NULL"):
            self._comprehensions.add(index)
            return "_LIST_LSQB"
        if self._text(first) == "(" and self._opens_pattern(first):
            self._comprehensions.add(index)
            return "_PATTERN_LSQB"
        return "LSQB"

    def _joins_labels(self, index: int, expected: Container[str]) -> bool:
        """Tells the `|` of `[n IN l WHERE n:Conv|Relu]` from that of `[n IN l WHERE n:Conv | n.name]`."""
        if self._opener_around[index] not in self._comprehensions:
            return True
        if "VBAR" not in expected or not self._follows_label(index):
            return False
        if self._text(index + 1) in ("!", ":"):
            return True
        following = self._tokens[index + 1] if self._is_name(index + 1) else ""
        return (
            following[:1].isupper() and following != "CASE" and self._text(index + 2) not in (".", "(", "{")
        )

    def _follows_label(self, index: int) -> bool:
        return self._is_name(index - 1) and self._text(index - 2) in (":", "|", "&", "!")

    def _word_type(self, index: int, expected: Container[str]) -> str:
        """Tells a keyword from a name that is spelled like one."""
        word, following, own = self._text(index), self._text(index + 1), self._tokens[index].type
        if "QUANTIFIER" in expected:
            if word in ("ALL", "ANY", "NONE", "SINGLE") and (following, self._text(index + 3)) == ("(", "IN"):
                return "QUANTIFIER"
            if word in ("EXISTS", "COUNT", "COLLECT") and following == "{":
                return "SUBQUERY"
            if word == "REDUCE" and following == "(":
                self._comprehensions.add(index + 1)
                return "_REDUCE"
        if "NAME" not in expected:
            return own
        if following in (".", ":"):
            return "NAME"
        if own in expected or (word in RESERVED and self._text(index - 1) not in BEFORE_A_NAME):
            return own
        return "NAME"
