"""The lines of TorchScript IR, taken apart. Indentation is never relied on: pasting loses it."""

import re
from functools import lru_cache
from typing import NamedTuple

HEAD_END = re.compile(r"\)\s*+[:{]\s*+$")
COMMENT = re.compile(r"(?:#|(?<=[\s,:])//).*")
BLOCK = re.compile(r"(block[0-9]++)\s*+\((.*)")
BLOCK_RETURN = re.compile(r"->\s*+\(([^()]*+)\)")
RETURN = re.compile(r"return\s*+(?:\(([^()]*+)\)|(%[\w.]++)\s*+$)")
SUBGRAPH = re.compile(r"with\s++(\S++)\s*+=\s*+(graph\(.*)")

_FILLER = re.compile(r"#|//|\};?$|-++ stage [0-9]++ -++$")
_TIGHT_EQUALS = re.compile(r"=\s*+(?=\^|\w++::)")
_TIGHT_COLON = re.compile(r"(?<!:):(?!:)")
# The attributes end at the first `](` outside a string.
_ATTRIBUTES = r"""(?:\[((?:[^]"]++|"(?:[^"\\]++|\\.)*+"|\](?!\s?\())*+)\])?\s?"""
_OPERANDS = r"\((\s*+(?:%[^()]*+)?)\)(.*)"
_CALL = re.compile(rf"([\w:.]++){_ATTRIBUTES}(){_OPERANDS}")
_PYTHON_CALL = re.compile(rf"(\^[^][()]*+){_ATTRIBUTES}\((.*?)\){_OPERANDS}")
_BEFORE_SCOPE = re.compile(r"(?:, uses = \[[^;]*+)?;?\s*+(?:(?:#|//).*)?")
_PLACE = re.compile(r"(.+:[0-9]+):[0-9]+")


class Statement(NamedTuple):
    """`results = op[attributes](python_arguments)(operands)trailer`, each part as printed."""

    results: str
    op: str
    attributes: str | None
    python_arguments: str
    operands: str
    trailer: str


def is_filler(line: str) -> bool:
    """A comment, a closing brace or a 2017 stage marker."""
    return _FILLER.match(line) is not None


def parse_statement(line: str) -> Statement | None:
    if line.startswith("="):
        results, call = "", line[1:]
    elif line.startswith("%"):
        results, equals, call = line.partition(" = ")
        if not equals and (tight := _TIGHT_EQUALS.search(line)):
            results, call = line[: tight.start()], line[tight.end() :]
    else:
        return None
    call = call.lstrip()
    match = (_PYTHON_CALL if call.startswith("^") else _CALL).fullmatch(call)
    return Statement(results, *match.groups()) if match else None


def parse_declarations(text: str) -> list[tuple[str, str]]:
    """The names and types in `%a : Tensor, %b : int`. Old releases print no commas, and people no types."""
    declarations = []
    for item in text.split("%")[1:]:
        name, colon, type_text = item.partition(" : ")
        if not colon and (tight := _TIGHT_COLON.search(item)):
            name, type_text = item[: tight.start()], item[tight.end() :]
        declarations.append((name.strip(", \t"), type_text.strip(", \t")))
    return declarations


def parse_operands(text: str) -> list[str]:
    return [name.strip(", \t") for name in text.split("%")[1:]]


@lru_cache(maxsize=4096)
def parse_trailer(text: str) -> tuple[str | None, str | None] | None:
    """The scope and the "file:line" after a node's operands, or None if something else stands there."""
    text, _, comment = text.partition(" # ")
    rest, _, scope = text.partition(", scope:")
    if rest and not _BEFORE_SCOPE.fullmatch(rest):
        return None
    place = _PLACE.fullmatch(comment)
    return scope.strip(" ;") or None, place[1] if place else None
