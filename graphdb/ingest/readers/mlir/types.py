"""MLIR's types, as far as they hold tensors."""

import re
from collections.abc import Mapping

from graphdb.ingest.readers.mlir.words import inside, items
from graphdb.ingest.readers.xla.dtypes import dtype_named, sizes_of
from graphdb.ingest.readers.xla.tuples import Shape
from graphdb.ir import Sort, TensorType

PLAIN = Shape(Sort.PLAIN)

_DEEPEST = 32  # of tuples in tuples
_SHAPED = ("tensor", "memref", "vector")
_TORCH_TENSORS = ("!torch.vtensor", "!torch.tensor")
_TUPLES = ("tuple", "!mhlo.async_bundle")
_WRAPPERS = ("!torch.optional", "!stablehlo.future", "!async.value")
_TORCH_CONTAINERS = ("!torch.list", "!torch.tuple", "!torch.dict")
_SIZES = re.compile(r"(?:(?:\d++|[?*]|\[\d++\])x)*+")
_STORAGE = re.compile(r"!quant\.\w++<(\w++)")
_BOUNDS = re.compile(r"bounds(?:<| = \[)([\d?, ]*+)")
_TORCH_ELEMENTS = {"!torch.qint8": "i8", "!torch.quint8": "ui8", "!torch.qint32": "i32"}
_STRINGS = ("!tf_type.string", "!tf.string", "!onnx.String")


class Types:
    """Parses the types of one dump, which may have given names to some: `!pair = tuple<...>`."""

    def __init__(self, aliases: Mapping[str, str]) -> None:
        self._aliases = aliases
        self._parsed: dict[tuple[str, int], Shape] = {}

    def parse(self, word: str, depth: int = 0) -> Shape:
        if (word, depth) not in self._parsed:
            self._parsed[word, depth] = self._parse(self._aliases.get(word, word), depth)
        return self._parsed[word, depth]

    def _parse(self, word: str, depth: int) -> Shape:
        name = word.partition("<")[0]
        if depth > _DEEPEST:
            return Shape()
        if name in _SHAPED:
            return self._shaped(inside(word))
        if name in _TORCH_TENSORS or (depth and f"!torch.{name}" in _TORCH_TENSORS):
            return _torch_tensor(inside(word))
        if name in _TUPLES:
            return Shape.of_tuple([self.parse(item[0], depth + 1) for item in items(inside(word))])
        if name in _WRAPPERS:
            return self.parse(inside(word), depth + 1)
        return Shape(Sort.CONTAINER) if name in _TORCH_CONTAINERS and "tensor" in word else PLAIN

    def _shaped(self, text: str) -> Shape:
        sizes = _SIZES.match(text)
        dims = sizes[0].split("x")[:-1] if sizes else []
        element, *encoding = [" ".join(item) for item in items(text[sizes.end() if sizes else 0 :])] or [""]
        element = self._aliases.get(element, element)
        if storage := _STORAGE.match(element):
            element = storage[1]
        bounds = _BOUNDS.search(" ".join(encoding))
        limits = (
            [None if "?" in bound else f"<={bound.strip()}" for bound in bounds[1].split(",")]
            if bounds
            else []
        )
        return _tensor(element, None if "*" in dims else dims, limits if len(limits) == len(dims) else [])


def _torch_tensor(text: str) -> Shape:
    parts = [item[0] for item in items(text)]
    sizes, element = parts[:2] if len(parts) > 1 else ("*", "unk")
    dims = None if sizes == "*" else sizes.strip("[]").replace(",", " ").split()
    return _tensor("" if element == "unk" else _TORCH_ELEMENTS.get(element, element), dims, [])


def _tensor(element: str, dims: list[str] | None, limits: list[str | None]) -> Shape:
    dtype = "string" if element in _STRINGS else dtype_named(element)
    shape = None if dims is None else sizes_of(dims)
    return Shape(Sort.TENSOR, TensorType(dtype, shape, tuple(limits) if any(limits) else None), element)
