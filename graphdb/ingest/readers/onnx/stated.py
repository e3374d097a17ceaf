"""The types that a file states, and how they go together with those that its ops give."""

from collections.abc import Mapping

from onnx import GraphProto, TypeProto

from graphdb.ingest.readers.onnx.protos import text
from graphdb.ingest.sizes.expressions import substitute
from graphdb.ingest.sizes.formulas import UNNAMED, Formula, Size, symbol
from graphdb.ingest.sizes.inputs import Axis, declared_axes
from graphdb.ingest.sizes.known import UNKNOWN, Known
from graphdb.ingest.sizes.standard import known_of
from graphdb.ir import LARGEST_BIGINT

# What exporters write for a size that has no name. Two such sizes need not be equal.
_NO_NAMES = ("", "-1", "None", "none", "null", "unk", "unknown", "*")
_MADE_UP_BY_INFERENCE = "unk__"


def declared_inputs(graph: GraphProto) -> dict[str, tuple[Axis, ...] | None]:
    """The tensors that a caller passes. Old models list their weights as inputs too."""
    stored = {tensor.name for tensor in (*graph.initializer, *(s.values for s in graph.sparse_initializer))}
    inputs = {}
    for info in graph.input:
        known = known_of(info.type, lambda name: symbol(text(name)) if _is_name(text(name)) else None)
        if info.name not in stored and not known.is_container:
            inputs[text(info.name)] = declared_axes(known.type)
    return inputs


def _is_name(name: str) -> bool:
    return name not in _NO_NAMES and UNNAMED not in name


class StatedTypes:
    """Reads types at the symbols' values. A model has few distinct types, and walking a proto is slow."""

    def __init__(self, values: Mapping[str, int]) -> None:
        self._values = values
        self._known: dict[bytes, Known] = {}

    def of(self, graph: GraphProto) -> dict[str, Known]:
        return {info.name: self._type(info.type) for info in (*graph.output, *graph.value_info, *graph.input)}

    def _type(self, proto: TypeProto) -> Known:
        key = proto.SerializeToString()
        if key not in self._known:
            self._known[key] = known_of(proto, self._size)
        return self._known[key]

    def _size(self, written: str) -> Size:
        name = text(written)
        if not _is_name(name) or (name.startswith(_MADE_UP_BY_INFERENCE) and name not in self._values):
            return None
        size = substitute(name, self._values)
        if isinstance(size, int):
            return size if 0 <= size <= LARGEST_BIGINT else None
        return size or symbol(name)


def contradicts(stated: Known, inferred: Known) -> bool:
    if stated.is_container or inferred.is_container:
        return False
    if stated.dtype and inferred.dtype and stated.dtype != inferred.dtype:
        return True
    if stated.shape is None or inferred.shape is None:
        return False
    return len(stated.shape) != len(inferred.shape) or any(
        isinstance(said, int) and isinstance(found, int) and said != found
        for said, found in zip(stated.shape, inferred.shape, strict=True)
    )


def fixes_a_symbol(stated: Known, inferred: Known) -> bool:
    """As when an input was made dynamic after the other types had been written."""
    return any(
        isinstance(said, int) and isinstance(found, Formula) and found.is_named
        for said, found in zip(stated.shape or (), inferred.shape or (), strict=False)
    )


def completed(inferred: Known, stated: Known, with_numbers: bool) -> Known:
    """`inferred`, with what it lacks from `stated`. Without `with_numbers`, a size can only gain a name."""
    if inferred.is_container or (stated.is_container and inferred != UNKNOWN):
        return inferred
    dtype, shape = inferred.dtype or stated.dtype, inferred.shape
    if stated.shape is not None and (with_numbers or shape is not None):
        sizes = []
        for found, said in zip(shape or (None,) * len(stated.shape), stated.shape, strict=True):
            is_open = found is None or (isinstance(found, Formula) and not found.is_named)
            is_taken = isinstance(said, Formula) or (with_numbers and said is not None)
            sizes.append(said if is_open and is_taken else found)
        shape = tuple(sizes)
    return inferred._replace(dtype=dtype, shape=shape, is_container=stated.is_container)
