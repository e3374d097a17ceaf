"""A tensor's table: its type, its quantization, and where its data lies."""

from math import prod
from typing import Any

import numpy as np

from graphdb.errors import DumpError
from graphdb.ingest.readers.tflite.flatbuffer import Table, damaged, fields_of, plain
from graphdb.ingest.readers.tflite.program import Subgraph, Tensor
from graphdb.ingest.sizes.known import MOST_AXES, MOST_FOLDED
from graphdb.ir import DTYPE_BITS

_INDEX_DTYPES = ("int32", "int64", "bool")


class TensorReader:
    def __init__(self, model: Table) -> None:
        self.file = model.file
        self.buffers = [self._data_of(table) for table in model["buffers"]]
        self.external_bytes = {table["id"]: table["length"] for table in model["external_buffers"]}
        self.states_ranks = False

    def _data_of(self, buffer: Table) -> range:
        if buffer["offset"] > 1:  # behind the flatbuffer, where a file of more than 2 GiB keeps its weights
            return self.file.span("a buffer", buffer["offset"], buffer["size"])
        data: range = buffer["data"]
        return data

    def buffer(self, index: int) -> range:
        if index >= max(len(self.buffers), 1):
            raise damaged(f"it names buffer {index}, of {len(self.buffers)}")
        return self.buffers[index] if self.buffers else range(0)

    def read(self, table: Table) -> Tensor:
        name, type = table["name"] or None, str(table["type"]).lower()
        shape, signature = table["shape"], table["shape_signature"]
        if len(shape) > MOST_AXES:
            raise DumpError(f"the tensor {name} has {len(shape):,} axes, and the limit is {MOST_AXES}")
        if len(signature) != len(shape):
            signature = shape
        self.states_ranks |= table["has_rank"]
        raw, scales = _quantization(table["quantization"])
        if type not in DTYPE_BITS:
            raw["type"] = table["type"]
        if table["is_variable"]:
            raw["is_variable"] = True
        if table["sparsity"]:
            raw["sparse"] = True
        data = self.buffer(table["buffer"])
        buffer, stored_bytes = (f"byte {data.start}", len(data)) if data else (None, None)
        if external := table["external_buffer"]:
            buffer, stored_bytes = f"external {external}", self.external_bytes.get(external)
        return Tensor(
            name,
            dtype=type if type in DTYPE_BITS else None,
            shape=None if type == "variant" else list(shape),  # a variant is a list of tensors
            free_axes=[axis for axis, size in enumerate(shape) if size < 0 or signature[axis] < 0],
            may_lack_rank=not (len(shape) or table["has_rank"] or buffer or type in ("variant", "resource")),
            is_handle=type == "resource",
            is_state=table["is_variable"],
            buffer=buffer,
            stored_bytes=stored_bytes,
            values=None if raw else self._values(data, type, shape),
            scales=scales,
            raw=raw,
        )

    def _values(self, data: range, dtype: str, shape: tuple[int, ...]) -> list[Any] | None:
        """Shapes, axes and scalars. A bias of integers is quantized, and does not get here."""
        if not (dtype in _INDEX_DTYPES or (dtype == "float32" and not shape)):
            return None
        item = np.dtype(dtype).newbyteorder("<")
        if not data or prod(shape) > MOST_FOLDED or len(data) != prod(shape) * item.itemsize:
            return None
        values: list[Any] = plain(np.frombuffer(self.file.read(data), item))
        return values

    def with_known_ranks(self, subgraphs: list[Subgraph]) -> list[Subgraph]:
        """Where the converter marks the tensors that have a rank, an unmarked empty shape has none."""
        if self.states_ranks:
            for subgraph in subgraphs:
                for index, tensor in enumerate(subgraph.tensors):
                    if tensor.may_lack_rank:
                        subgraph.tensors[index] = tensor._replace(shape=None, may_lack_rank=False)
        return subgraphs


def _quantization(table: Table | None) -> tuple[dict[str, Any], list[int]]:
    """What goes into the tensor's raw attributes, and the tensors that hold its scales, if any do."""
    if table is None:
        return {}, []
    raw: dict[str, Any] = {}
    for name in ("scale", "zero_point", "min", "max"):
        numbers = table[name]
        if len(numbers) and numbers.min() == numbers.max():
            raw[name] = plain(numbers[:1])[0]
        elif len(numbers):
            raw[f"{name}_range"] = plain(np.array([numbers.min(), numbers.max()]))
        if name == "scale" and len(numbers) > 1:
            raw |= {"scales": len(numbers), "quantized_dimension": table["quantized_dimension"]}
    details = table["details"]
    if details is None or "scales" not in fields_of(details.type):
        return raw, []
    blocks = details.plain_fields()
    scales = [index for name in ("scales", "zero_points") if (index := blocks.pop(name)) >= 0]
    return raw | {name: value for name, value in blocks.items() if value != []}, scales
