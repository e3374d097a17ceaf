"""A piece of SQL that carries the facts which the compiler needs about it, so that no one reads its text.

    sql("({} // {})", a, b, can_fail=True)

A fragment has the facts of all its parts. A part that is a plain `str` has none. It is text of the
compiler's own, such as an operator or the name of a type, and never a value from the query.
"""

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from string import Formatter
from typing import NoReturn, Self


class Placeholder(str):
    """The text `$p1`, with the value that is bound to it."""

    value: object

    def __new__(cls, name: str, value: object) -> Self:
        placeholder = super().__new__(cls, f"${name}")
        placeholder.value = value
        return placeholder


@dataclass(frozen=True, slots=True)
class Sql:
    """Two fragments are equal if their texts are."""

    text: str
    # The same text, with each placeholder as a piece of its own.
    pieces: tuple[str, ...] = field(compare=False)
    # The FROM items outside the fragment whose columns it reads.
    aliases: frozenset[str] = field(default=frozenset(), compare=False)
    has_subquery: bool = field(default=False, compare=False)
    # Whether each evaluation gives another value.
    is_volatile: bool = field(default=False, compare=False)
    # Whether it raises an error for some rows: one of ours, or a division by zero.
    can_fail: bool = field(default=False, compare=False)
    # How many lambdas stand one inside the other.
    lambda_depth: int = field(default=0, compare=False)
    # The highest n among its lambda parameters v1, v2 and so on.
    last_local: int = field(default=0, compare=False)
    # The sizes and costs that it reads, which may be unknown. `figures.py` makes and reads these.
    figures: frozenset[Hashable] = field(default=frozenset(), compare=False)
    # For a condition in parentheses, the same without them if it can stand so beside AND.
    bare: "Sql | None" = field(default=None, compare=False)

    def __str__(self) -> NoReturn:
        raise TypeError("A fragment would lose its facts in a string. Compose it with sql().")

    def parameters(self) -> dict[str, object]:
        """The values to bind, by name."""
        return {piece[1:]: piece.value for piece in self.pieces if isinstance(piece, Placeholder)}

    def with_literals(self) -> str:
        """The text with each value written in place of its placeholder."""
        return "".join(_literal(p.value) if isinstance(p, Placeholder) else p for p in self.pieces)

    def indented(self) -> "Sql":
        """With every line but the first indented."""
        pieces = tuple(piece.replace("\n", "\n  ") if "\n" in piece else piece for piece in self.pieces)
        return replace(self, text="".join(pieces), pieces=pieces, bare=None)


Part = Sql | str | int


def sql(template: str, *parts: Part, can_fail: bool = False, is_volatile: bool = False) -> Sql:
    """Fill a template as `str.format` does. The keywords state what the template itself does."""
    filled = (parts[piece] if isinstance(piece, int) else piece for piece in _split(template))
    return _concatenate(filled, can_fail=can_fail, is_volatile=is_volatile)


def repeats_a_part(template: str) -> bool:
    indexes = [piece for piece in _split(template) if isinstance(piece, int)]
    return len(indexes) > len(set(indexes))


def join(separator: str, parts: Iterable[Part]) -> Sql:
    return _concatenate([piece for part in parts for piece in (separator, part)][1:])


def call(function: str, *arguments: Part) -> Sql:
    return sql("{}({})", function, join(", ", arguments))


def condition(template: str, *parts: Part) -> Sql:
    """A test in parentheses, which WHERE leaves out. Its loosest operator must not be OR."""
    bare = sql(template, *parts)
    return replace(sql("({})", bare), bare=bare)


def any_of(conditions: Iterable[Part]) -> Sql:
    return sql("({})", join(" OR ", conditions))


def when_not_null(subject: Sql, result: Part) -> Sql:
    """`result`, or null where `subject` is."""
    return sql("CASE WHEN {} IS NOT NULL THEN {} END", subject, result)


def struct(fields: Mapping[str, Part]) -> Sql:
    return sql("{{{}}}", join(", ", (sql("{}: {}", name, value) for name, value in fields.items())))


def numbered_struct(fields: Iterable[Sql]) -> Sql:
    """A struct with the fields f0, f1 and so on."""
    return struct({f"f{index}": value for index, value in enumerate(fields)})


def column(alias: str, name: str = "") -> Sql:
    """A column of a FROM item. Without `name`, the column that is called like the item itself."""
    text = f"{alias}.{name}" if name else alias
    return Sql(text, (text,), frozenset([alias]))


def placeholder(name: str, value: object) -> Sql:
    return sql("{}", Placeholder(name, value))


def fail(message: str) -> Sql:
    """An expression that stops the query with a message of ours."""
    return sql("error('graphdb: {}')", message, can_fail=True)


def new_local(*neighbours: Sql) -> Sql:
    """A name for a lambda's parameter that hides none of those in `neighbours`."""
    number = 1 + max((neighbour.last_local for neighbour in neighbours), default=0)
    return replace(sql("v{}", number), last_local=number)


def lambda_(parameters: Sql | str, body: Part) -> Sql:
    whole = sql("lambda {}: {}", parameters, body)
    bound = parameters.aliases if isinstance(parameters, Sql) else frozenset()
    return replace(whole, aliases=whole.aliases - bound, lambda_depth=whole.lambda_depth + 1)


def subquery(query: Sql) -> Sql:
    """A query in parentheses, on lines of its own."""
    return replace(sql("(\n  {}\n)", query.indented()), has_subquery=True)


def _concatenate(parts: Iterable[Part], *, can_fail: bool = False, is_volatile: bool = False) -> Sql:
    pieces: list[str] = []
    aliases: frozenset[str] = frozenset()
    figures: frozenset[Hashable] = frozenset()
    has_subquery, lambda_depth, last_local = False, 0, 0
    for part in parts:
        if not isinstance(part, Sql):
            pieces.append(part if isinstance(part, str) else str(part))
            continue
        pieces += part.pieces
        aliases |= part.aliases
        figures |= part.figures
        has_subquery |= part.has_subquery
        is_volatile |= part.is_volatile
        can_fail |= part.can_fail
        lambda_depth = max(lambda_depth, part.lambda_depth)
        last_local = max(last_local, part.last_local)
    text = "".join(pieces)
    return Sql(
        text, tuple(pieces), aliases, has_subquery, is_volatile, can_fail, lambda_depth, last_local, figures
    )


@lru_cache(maxsize=1024)
def _split(template: str) -> tuple[str | int, ...]:
    """The texts of a template, and for each field between them the index of its part."""
    pieces: list[str | int] = []
    fields = 0
    for text, index, _, _ in Formatter().parse(template):
        if text:
            pieces.append(text)
        if index is not None:
            pieces.append(int(index) if index else fields)
            fields += 1
    return tuple(pieces)


def _literal(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, str):
        return _string_literal(value)
    text = repr(value)
    if isinstance(value, float) and not math.isfinite(value):
        return f"CAST('{text}' AS DOUBLE)"
    if isinstance(value, float) and "e" not in text:
        text += "e0"  # without an exponent it would be a DECIMAL
    return f"({text})" if text.startswith("-") else text


def _string_literal(text: str) -> str:
    """Control characters are spelled with chr(), so that the SQL is safe to print."""
    pieces = [
        char.replace("'", "''") if char.isprintable() else f"' || chr({ord(char)}) || '" for char in text
    ]
    quoted = f"'{''.join(pieces)}'"
    return quoted if text.isprintable() else f"({quoted})"


NULL_SQL, TRUE, FALSE = sql("NULL"), sql("true"), sql("false")
