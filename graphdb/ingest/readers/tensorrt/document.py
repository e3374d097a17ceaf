"""The inspector's JSON as a list of layers, each checked for the parts that the reader relies on."""

import json
import re
from typing import Any, NamedTuple

from graphdb.errors import DumpError
from graphdb.ingest.text.text import Text

# TensorRT 8.6 writes control characters into strings as they are.
_DECODER = json.JSONDecoder(strict=False)
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_LAYER_TYPE = re.compile(r'"LayerType":')
TENSOR_LISTS = ("Inputs", "Constants", "Outputs")


class Layer(NamedTuple):
    name: str
    type: str | None  # None if the engine kept only the names of its layers
    fields: dict[str, Any]
    line: int | None

    def tensors(self, side: str) -> list[dict[str, Any]]:
        return self.fields.get(side) or []


class Document(NamedTuple):
    layers: list[Layer]
    bindings: list[str] | None  # the engine's inputs and outputs; None if they are not listed
    line: int
    end: int


def parse_document(text: Text, start: int, layers_at: int) -> Document:
    """`start` is the offset of the opening bracket, and `layers_at` that of the layers."""
    line = text.line_at(start)
    root, end = _decode(text, start)
    if isinstance(root, list):
        root = {"Layers": root}
    if end <= layers_at or not isinstance(root, dict) or not isinstance(root.get("Layers"), list):
        raise DumpError("the opening brace of the TensorRT engine's JSON is missing", text.line_at(layers_at))
    lines: list[int | None] = [
        text.line_at(m.start()) for m in _LAYER_TYPE.finditer(text.content, start, end)
    ]
    if len(lines) != len(root["Layers"]):
        lines = [None] * len(root["Layers"])
    layers = [_layer(item, own_line, line) for item, own_line in zip(root["Layers"], lines, strict=True)]
    if not layers:
        raise DumpError("the TensorRT engine has no layers", line)
    return Document(layers, _bindings(root, line), line, end)


def _decode(text: Text, start: int) -> tuple[Any, int]:
    try:
        root, end = _DECODER.raw_decode(text.content, start)
        if _SURROGATE.search(text.content, start, end):  # half of a pair is no text that can be stored
            root = json.loads(json.dumps(root, ensure_ascii=False).encode(errors="replace"))
    except json.JSONDecodeError as error:
        last = len(text.content.rstrip()) - 1
        if error.pos > last or error.msg.startswith("Unterminated"):
            raise DumpError("the TensorRT engine's JSON is cut short", text.line_at(last)) from None
        cause = f"the TensorRT engine's JSON is cut short or broken: {error.msg.removesuffix(' at').lower()}"
        raise DumpError(cause, text.line_at(error.pos)) from None
    except (RecursionError, ValueError):
        cause = "the TensorRT engine's JSON is nested too deep, or has a number that is too long"
        raise DumpError(cause, text.line_at(start)) from None
    return root, end


def _layer(item: Any, line: int | None, document_line: int) -> Layer:
    if isinstance(item, str):
        return Layer(item, None, {}, line)
    name, type = (item.get("Name"), item.get("LayerType")) if isinstance(item, dict) else (None, None)
    if not isinstance(name, str) or not isinstance(type, str) or not type:
        raise DumpError("a layer of the TensorRT engine lacks its Name or LayerType", line or document_line)
    layer = Layer(name, type, item, line)
    for side in TENSOR_LISTS:
        tensors = layer.tensors(side)
        if not isinstance(tensors, list) or not all(map(_has_name, tensors)):
            raise DumpError(
                f"the {side} of the layer {name} are no list of named tensors", line or document_line
            )
        if not all(map(_has_sizes, tensors)):
            raise DumpError(f"the Dimensions in the {side} of the layer {name} are no integers", line)
    return layer


def _bindings(root: dict[str, Any], line: int) -> list[str] | None:
    items = root.get("Bindings", root.get("I/O Tensors"))
    if not items:
        return None
    if not isinstance(items, list) or not all(isinstance(item, str) or _has_name(item) for item in items):
        raise DumpError("the Bindings of the TensorRT engine are no list of names", line)
    return [item if isinstance(item, str) else item["Name"] for item in items]


def _has_sizes(tensor: dict[str, Any]) -> bool:
    sizes = tensor.get("Dimensions", [])
    return isinstance(sizes, list) and all(type(size) is int for size in sizes)


def _has_name(item: Any) -> bool:
    return isinstance(item, dict) and isinstance(item.get("Name"), str)
