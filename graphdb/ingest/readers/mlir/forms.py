"""Taking an op's text apart without knowing its syntax: operands, attributes and the types of its results."""

import re
from typing import Any, NamedTuple

from graphdb.ingest.readers.mlir.attributes import Attributes
from graphdb.ingest.readers.mlir.syntax import NAME, STRING
from graphdb.ingest.readers.mlir.types import PLAIN, Types
from graphdb.ingest.readers.mlir.words import items, unquoted, words
from graphdb.ingest.readers.xla.tuples import Shape
from graphdb.ir import Sort

SYMBOL = re.compile(rf"@({NAME}|{STRING})")

_USE = re.compile(rf"%({NAME}(?:#\d++)?+)")
_USE_OR_STRING = re.compile(rf"{_USE.pattern}|{STRING}?")
_LONG_CONSTANT = re.compile(r"dense<[^<>]{80,}+>")
_CALLED_BY_NAME = re.compile(rf"({STRING})\(")
_KEY = re.compile(r"[A-Za-z_]\w*+")
_TYPE = re.compile(r"[!(a-z]")
_JOINS_VALUES = ("x", "->")  # `[1] x [0]`, and the labels of a conv
_BETWEEN_TYPES = ("to", "into")
_NOISE = {",", "=", "{}", "across", "attributes", "cond", "do", "else", "step", *_BETWEEN_TYPES}
_SEVERAL_OPS = re.compile(r'% = "?\w++\.\w|(?<![\w.])(?:\w++\.)?(?:return|yield) %')
# These print the type of an operand, and not that of their result.
_GIVE_SCALARS = {"tensor.extract", "tensor.dim", "tensor.rank", "memref.load", "memref.dim", "affine.load"}
_COMPARISONS = {"arith.cmpi", "arith.cmpf"}


class Form(NamedTuple):
    """What an op's text says beside the names of its operands. Equal texts share one."""

    attributes: dict[str, Any]
    bare: list[Any]  # the values that stand without a key, such as the `LT` of a comparison
    symbol: str | None  # the first that stands without a key: a callee, a kernel or a global
    types: list[Shape]  # those printed last, of which the results have the last ones
    is_splat: bool  # of a constant: whether it is one number repeated
    is_several_ops: bool


class Argument(NamedTuple):
    name: str
    shape: Shape
    attributes: dict[str, Any]
    location: str


class Forms:
    def __init__(self, aliases: dict[str, str]) -> None:
        self._types, self._attributes = Types(aliases), Attributes(aliases)
        self._forms: dict[tuple[str, str], Form] = {}

    def parse(self, op: str, text: str) -> tuple[list[str], Form]:
        """The names of the operands, and the rest."""
        if '"' in text:
            operands = [name for name in _USE_OR_STRING.findall(text) if name]
            text = _USE_OR_STRING.sub(lambda match: "%" if match[1] else match[0], text)
        else:
            pieces = _USE.split(text)
            operands, text = pieces[1::2], "%".join(pieces[::2])
        if not operands:
            text = _LONG_CONSTANT.sub("dense<...>", text)
        if (form := self._forms.get((op, text))) is None:
            form = self._forms[op, text] = self._form(op, text)
        return operands, form

    def arguments(self, text: str) -> list[Argument]:
        """Those of a function or block, from `(%a: type {attributes} loc(...), ...)`."""
        found = []
        for name, *rest in items(text[1:-1]):
            if name.startswith("%") and len(rest) > 1:
                dictionary = next((word for word in rest if word.startswith("{")), "")
                location = next((word for word in rest if word.startswith("loc(")), "")
                attributes = self._attributes.dictionary(dictionary[1:-1]) if dictionary else {}
                found.append(Argument(name[1:], self._types.parse(rest[1]), attributes, location[4:-1]))
        return found

    def _form(self, op: str, text: str) -> Form:
        parts = words(text)
        attributes: dict[str, Any] = {}
        bare = self._gather(parts, attributes)
        symbols = (SYMBOL.match(word) for word in bare)
        symbol = next((unquoted(symbol[1]) for symbol in symbols if symbol), None)
        values = [self._attributes.value([word]) for word in bare if "%" not in word and "@" not in word[0]]
        is_splat = "dense<" in text and not re.search(r'dense<[\[".]', text)
        is_several = _SEVERAL_OPS.search(re.sub(STRING, "", text)) is not None
        return Form(attributes, values, symbol, self._result_types(op, parts), is_splat, is_several)

    def _gather(self, parts: list[str], attributes: dict[str, Any], may_nest: bool = True) -> list[str]:
        """Fill `attributes`, and return the other words that stand before the types."""
        bare: list[str] = []
        index, is_in_types = 0, False
        while index < len(parts):
            word, end = parts[index], index + 1
            if parts[end : end + 1] == ["="] and end + 1 < len(parts) and _KEY.fullmatch(word):
                end += 2
                while end + 1 < len(parts) and parts[end] in _JOINS_VALUES:
                    end += 2
                value = parts[index + 2 : end]
                attributes[word] = self._attributes.value(value) if len(value) == 1 else " ".join(value)
            elif word.startswith(("{", "<{")):
                braces = word.removeprefix("<").removesuffix(">")
                attributes |= self._attributes.dictionary(braces[1:-1])
            elif word in (":", "->"):
                is_in_types = True
            elif may_nest and word.startswith("(%") and "=" in word:  # `chlo.top_k(%x, k = 3)`
                self._gather(words(word[1:-1]), attributes, may_nest=False)
            elif word.startswith("%[") and "%" not in word[1:]:  # `get_tuple_element %t[0]`
                bare.append(word[1:])
            elif called := _CALLED_BY_NAME.match(word):  # `torch.operator "onnx.Relu"(%x)`
                bare.append(called[1])
            elif not is_in_types and word not in _NOISE and not word.startswith("("):
                bare.append(word)
            index = end
        return bare

    def _result_types(self, op: str, parts: list[str]) -> list[Shape]:
        if op in _GIVE_SCALARS:
            return [PLAIN]
        starts = [index + 1 for index, word in enumerate(parts[:-1]) if _TYPE.match(parts[index + 1])]
        after = {parts[start - 1]: start for start in starts}
        start = after.get("->") or after.get(":")
        if start is None:  # `linalg.transpose ins(...) outs(%x : type)` gives what it writes into
            outs = next((word for word in parts if word.startswith("outs(")), "")
            return self._result_types("", words(outs[5:-1])) if outs and op else []
        listed = [parts[start]]
        for index in range(start + 1, len(parts) - 1, 2):
            if parts[index] != "," and parts[index] not in _BETWEEN_TYPES:
                break
            listed.append(parts[index + 1])
        if listed[0].startswith("("):
            listed = [item[0] for item in items(listed[0][1:-1])]
        types = [self._types.parse(word) for word in listed]
        if op in _COMPARISONS and types and types[-1].sort is Sort.TENSOR:
            return [Shape(Sort.TENSOR, types[-1].type._replace(dtype="bool"))]
        return types
