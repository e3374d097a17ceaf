"""The statements of the Python-looking form. Each holds one op, though often as syntax."""

import re
from collections.abc import Container
from typing import NamedTuple

from graphdb.ingest.readers.fx.statements import (
    CALL_MODULE,
    GET_ATTR,
    GETITEM,
    PLACEHOLDER,
    RENAME,
    Statement,
    function_op,
)
from graphdb.ingest.readers.scanning import PUNCTUATION, STRING, open_brackets, split_commas

_INFIX = {
    "+": "add", "-": "sub", "*": "mul", "/": "truediv", "//": "floordiv", "%": "mod", "**": "pow",
    "@": "matmul", "<<": "lshift", ">>": "rshift", "&": "and_", "|": "or_", "^": "xor",
    "==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge",
}  # fmt: skip
_PREFIX = {"-": "neg", "+": "pos", "~": "invert"}
_MODULES = {"torch", "operator", "_operator", "math", "builtins", "aten", "prims", "F", "np", "numpy"}

_NAME = r"[^\W\d]\w*+"
# An annotation lost its quotes until PyTorch 2.1, and can then hold a comparison: `Sym(s0 >= 2)`.
_ANNOTATION = r"""(?::\s*+((?:"[^"]*+"|[<>=!]=|[^=";#])++))?"""
_CODE = rf"""(?:[^;#'"]++|{STRING})"""
_FREES = r"(?:;[\w\s=]*None)?;?\s*+(?:#.*)?"
DECLARATION = re.compile(rf"\*{{0,2}}({_NAME})\s*+{_ANNOTATION}")
CODE = re.compile(rf"(?:{_CODE}|;)*+")  # a line up to its comment
_ASSIGNMENT = re.compile(rf"({_NAME})\s*+{_ANNOTATION}=(?!=)\s*+({_CODE}++){_FREES}")
# `x += y;  z = x` and `x[i] = y;  z = x` are one node each, named z.
_IN_PLACE = re.compile(
    rf"({_NAME})\s*+(\[{_CODE}++|[-+*/%@&|^<>]{{1,2}}={_CODE}++);\s*+({_NAME})\s*+{_ANNOTATION}=\s*+\1{_FREES}"
)
_CALL = re.compile(rf"({_NAME})((?:\.\w++)*+)(?:\((.*)\))?")
_OWN_ATTRIBUTE = re.compile(r"""(?:getattr\()*+self((?:\.\w++|, ?["'][^"']*+["'],?\))++)(?:\((.*)\))?""")
_PATH_STEP = re.compile(r"""\.(\w++)|["']([^"']*+)["']""")
_INDEXING = re.compile(rf"({_NAME})\[(.+)\]")
# A formatter takes the spaces from around `**`.
_OPERATOR = re.compile(rf"{PUNCTUATION.pattern}|(?P<sign> [-+*/%@&|^<>=!]{{1,2}}(?= )|(?<=[\w)])\*\*)")
_NOT_VALUES = {"None", "True", "False"}


class _Op(NamedTuple):
    op: str
    arguments: list[str]
    target: str = ""


def parse_statement(line: str, number: int, source: str | None, names: Container[str]) -> Statement | None:
    """`names` are the values defined so far."""
    if assignment := _ASSIGNMENT.fullmatch(line):
        name, annotation, expression = assignment.groups()
        parsed = _parse_expression(expression.rstrip(), names)
    elif in_place := _IN_PLACE.fullmatch(line):
        changed, change, name, annotation = in_place.groups()
        parsed = _parse_change(changed, change)
    else:
        return None
    if parsed is None:
        return None
    return Statement(number, name, parsed.op, parsed.arguments, annotation, parsed.target, source)


def _parse_expression(text: str, names: Container[str]) -> _Op | None:
    if text.startswith(("self.", "getattr(")) and (own := _OWN_ATTRIBUTE.fullmatch(text)):
        path = ".".join(dotted or quoted for dotted, quoted in _PATH_STEP.findall(own[1]))
        return _Op(GET_ATTR, [], path) if own[2] is None else _Op(CALL_MODULE, split_commas(own[2]), path)
    # Only the long names of torch.ops are common enough to spare them the search for an operator.
    if not text.startswith("torch.ops.") and (infix := _split_at_operator(text)):
        left, sign, right = infix
        return _Op(f"operator.{_INFIX[sign]}", [left, right]) if sign in _INFIX else None
    if call := _CALL.fullmatch(text):
        return _parse_call(*call.groups(), names=names)
    if indexing := _INDEXING.fullmatch(text):
        return _Op(GETITEM, [indexing[1], indexing[2].strip()])
    if text[:1] in _PREFIX and text[1:].isidentifier():
        return _Op(f"operator.{_PREFIX[text[0]]}", [text[1:]])
    return None


def _parse_call(root: str, attributes: str, arguments: str | None, *, names: Container[str]) -> _Op | None:
    """`f(x)`, `torch.f(x)`, `x.f()`, `x.shape` or a bare `x`."""
    on_value = root in names or (root not in _MODULES and attributes.count(".") == 1)
    if arguments is None:
        if attributes:
            return _Op("builtins.getattr", [root, repr(attributes[1:])]) if on_value else None
        return None if root in _NOT_VALUES else _Op(RENAME, [root])
    if attributes and on_value:
        return _Op(attributes[1:], [root, *split_commas(arguments)])
    if (root, arguments) == ("next", "args_iter"):  # the boxed calling convention
        return _Op(PLACEHOLDER, [])
    return _Op(function_op(root + attributes), split_commas(arguments))


def _parse_change(changed: str, change: str) -> _Op | None:
    if change.startswith("["):
        index, found, item = change[1:].rpartition("] = ")
        if not found or open_brackets(index) != 0:
            return None
        return _Op("operator.setitem", [changed, index, item.strip()])
    sign, _, operand = change.partition("=")
    if sign not in _INFIX:
        return None
    return _Op(f"operator.i{_INFIX[sign].rstrip('_')}", [changed, operand.strip()])


def _split_at_operator(text: str) -> tuple[str, str, str] | None:
    """The two sides and the sign of the operator outside all brackets. With several, the sign is empty."""
    depth, found = 0, []
    for match in _OPERATOR.finditer(text):
        if match["sign"]:
            if depth == 0:
                found.append(match)
        elif match[0] in "([{":
            depth += 1
        elif match[0] in ")]}":
            depth -= 1
    if not found:
        return None
    sign = found[0]["sign"].strip() if len(found) == 1 else ""
    return text[: found[0].start()].strip(), sign, text[found[0].end() :].strip()
