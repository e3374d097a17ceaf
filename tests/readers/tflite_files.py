"""Writing small TFLite files, with whatever a converter would not put into one. The benchmarks use it too."""

from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np

from graphdb.ingest.readers.tflite.flatbuffer import enum_words, fields_of

Fields = dict[str, Any]  # of a table


def tensor(name: str, shape: Sequence[int], type: str = "FLOAT32", **fields: Any) -> Fields:
    """A size of -1 is free, and stored as 1."""
    stored = {"shape": [abs(size) for size in shape], "shape_signature": list(shape) if -1 in shape else None}
    return {"name": name, "type": type, "has_rank": True, **stored, **fields}


def operator(
    op: str | int,
    inputs: Sequence[int],
    outputs: Sequence[int],
    options: tuple[str, Fields] | None = None,
    **fields: Any,
) -> Fields:
    """`options` is the name of a table and its fields."""
    if options:
        union = "builtin_options" if options[0] in enum_words("BuiltinOptions") else "builtin_options_2"
        fields |= {f"{union}_type": options[0], union: options[1]}
    return {"op": op, "inputs": inputs, "outputs": outputs, **fields}


def subgraph(
    tensors: list[Fields],
    operators: list[Fields],
    inputs: Sequence[int] = (0,),
    outputs: Sequence[int] | None = None,
) -> Fields:
    outputs = [len(tensors) - 1] if outputs is None else outputs
    return {"tensors": tensors, "operators": operators, "inputs": inputs, "outputs": outputs}


def model_file(*subgraphs: Fields, buffers: Sequence[bytes | Fields] = (), **fields: Any) -> bytes:
    """`buffers` are numbered from 1. Each is bytes, or the fields of its table."""
    codes: dict[str | int, int] = {}
    for graph in subgraphs:
        for item in graph["operators"]:
            item["opcode_index"] = codes.setdefault(item["op"], len(codes))
    root = {
        "version": 3,
        "operator_codes": list(map(_code, codes)),
        "subgraphs": subgraphs,
        "buffers": [{"data": data} if isinstance(data, bytes) else data for data in ({}, *buffers)],
        **fields,
    }
    builder = flatbuffers.Builder()
    builder.Finish(_table(builder, "Model", root, {}), b"TFL3")
    return bytes(builder.Output())


def integers(*numbers: int) -> bytes:
    return np.array(numbers, "<i4").tobytes()


def _code(op: str | int) -> Fields:
    builtin = enum_words("BuiltinOperator")
    if isinstance(op, int) or op in builtin:
        return {"builtin_code": op if isinstance(op, int) else builtin.index(op)}
    return {"deprecated_builtin_code": builtin.index("CUSTOM"), "custom_code": op}


def _table(builder: Any, type: str, values: Fields, written: dict[int, int]) -> int:
    """One dict that is used twice becomes one table."""
    if id(values) in written:
        return written[id(values)]
    fields = {name: field for name, field in fields_of(type).items() if values.get(name) is not None}
    offsets = {name: _offset(builder, field.type, name, values, written) for name, field in fields.items()}
    builder.StartObject(20)
    for name, field in fields.items():
        if offsets[name] is None:
            number = field.words.index(values[name]) if isinstance(values[name], str) else values[name]
            getattr(builder, f"Prepend{field.type.title()}Slot")(field.slot, number, field.default)
        else:
            builder.PrependUOffsetTRelativeSlot(field.slot, offsets[name], 0)
    written[id(values)] = builder.EndObject()
    return written[id(values)]


def _offset(builder: Any, type: str, name: str, values: Fields, written: dict[int, int]) -> Any:
    """Writes what a table only points to. None for a number."""
    value, item = values[name], type.strip("[]")
    if type in ("string", "bytes"):
        return builder.CreateString(value)
    if type == "union" or type[0].isupper():
        return _table(builder, values[f"{name}_type"] if type == "union" else type, value, written)
    if item == type:
        return None
    if item.islower():
        return builder.CreateNumpyVector(np.array(value, item))
    tables = [_table(builder, item, each, written) for each in value]
    builder.StartVector(4, len(tables), 4)
    for table in reversed(tables):
        builder.PrependUOffsetTRelative(table)
    return builder.EndVector()
