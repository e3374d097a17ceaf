"""Undoing what black and ruff do to FX's code: parting statements at `;`, and wrapping long ones."""

import re

from graphdb.ingest.readers.scanning import open_brackets, split_commas

_FREES = re.compile(r"(?:\(?\w++\)? = )++\(?None\)?(?:\s*+#.*)?")
_CHANGE = re.compile(r"(\w++)(?: [-+*/%@&|^<>]{1,2}= |\[.*\] = )")
_GROUPED_ANNOTATION = re.compile(r"""^(\w++): \(("[^"]*+"|[\w.]++)\)""")
_GROUPED_VALUE = re.compile(r"""(\(?\w++\)?(?:: (?:"[^"]*+"|[^="]++))? ?[-+*/%@&|^<>]{0,2}= )\((.*)\)""")
_UNPACKING = re.compile(r"\(?(\w++(?:, \w++)*+),?\)? = \(?(.*)")


def only_frees(line: str) -> bool:
    """Whether the line is `x = y = None`, which is no node."""
    return "None" in line and ";" not in line and _FREES.fullmatch(line) is not None


def changed_in_place(line: str) -> str | None:
    """The `x` of `x += y` or `x[i] = y`, if the node's name is not on the line too."""
    change = _CHANGE.match(line)
    return change[1] if change and ";" not in line else None


def without_grouping(statement: str) -> str:
    """`y: "f32[2]" = a + b` for `y: ("f32[2]") = (a + b)`."""
    if ";" in statement:  # no formatter has touched it
        return statement
    statement = _GROUPED_ANNOTATION.sub(r"\1: \2", statement)
    grouped = _GROUPED_VALUE.fullmatch(statement)
    if grouped and _is_one_group(grouped[2]):
        return grouped[1] + grouped[2]
    return statement


def as_unpacking(statement: str) -> str:
    """FX's `a, b, = f(x)` for `(a, b) = f(x)` and the like."""
    unpacking = _UNPACKING.fullmatch(statement)
    is_tuple = unpacking and "," in statement[: unpacking.start(2)]
    return f"{unpacking[1]}, = {unpacking[2]}" if unpacking and is_tuple else statement


def _is_one_group(inside: str) -> bool:
    """Whether brackets around `inside` only group it. They do not in `(a, b)` or `(-2) ** (n)`."""
    first_closed = inside[: inside.find(")") + 1]
    return len(split_commas(inside)) == 1 and open_brackets(first_closed) >= 0
