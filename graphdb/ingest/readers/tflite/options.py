"""An operator's options: a table for a builtin op, and mostly a flexbuffer for a custom or composite one."""

from typing import Any

from flatbuffers import flexbuffers

from graphdb.ingest.readers.tflite.flatbuffer import Flatbuffer, Table, fields_of

# A flexbuffer's items may share their contents too, so only a short and flat one is read.
_LONGEST_FLEXBUFFER = 4096
_MOST_ITEMS = 64
_LONGEST_TEXT = 200
_SUBGRAPH_LISTS = ("branch_subgraph_indices", "called_computations")


def read_options(operator: Table) -> dict[str, Any]:
    file = operator.file
    options: dict[str, Any] = {}
    for union in ("builtin_options", "builtin_options_2"):
        if table := operator[union]:
            options |= table.plain_fields()
            if "composite_attributes" in fields_of(table.type):
                options["composite_attributes"] = _flat_map(file, table["composite_attributes"])
    custom = operator["custom_options"]
    if (offset := operator["large_custom_options_offset"]) > 1:
        custom = file.span("an operator's options", offset, operator["large_custom_options_size"])
    if custom:
        options |= _flat_map(file, custom) or {"custom_options_bytes": len(custom)}
    return options


def subgraphs_named(options: dict[str, Any]) -> list[int]:
    """In the order of the options: then before else, and a loop's condition before its body."""
    indices = []
    for name, value in options.items():
        if name.endswith(("subgraph", "subgraph_index")) or name in _SUBGRAPH_LISTS:
            indices += value if isinstance(value, list) else [value]
    return indices


def _flat_map(file: Flatbuffer, span: range) -> dict[str, Any]:
    """The numbers, texts and short lists of a flexbuffer map. Nothing if the bytes are anything else."""
    if len(span) > _LONGEST_FLEXBUFFER:
        return {}
    data = file.read(span)
    try:
        root = flexbuffers.GetRoot(data).AsMap
        keys = [root.Keys[index].AsKey for index in range(min(len(root), _MOST_ITEMS))]
        items = {key[:_LONGEST_TEXT]: _flat(root.Values[index]) for index, key in enumerate(keys)}
    except Exception:  # a custom op may keep any bytes here, and the library has no error of its own
        return {}
    file.count(len(str(items)))
    return {key: value for key, value in items.items() if value is not None}


def _flat(item: Any) -> Any:
    if item.IsBool or item.IsNumeric:
        return item.Value
    if item.IsString:
        return item.AsString[:_LONGEST_TEXT]
    if item.IsMap or not (item.IsVector or item.IsTypedVector):
        return None
    vector = item.AsVector if item.IsVector else item.AsTypedVector
    if len(vector) > _MOST_ITEMS:
        return None
    members = [vector[index] for index in range(len(vector))]
    return [member.Value for member in members] if all(member.IsNumeric for member in members) else None
