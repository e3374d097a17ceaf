"""The cells of an answer as people read them. Its CSV has the values themselves."""

from typing import Any

from graphdb.display import format_bytes, format_value, is_number

_LONGEST = 1000
_LEAST_GROUPED = 100_000  # a number from here on has separators, unless it is an id


def cell(column: str, value: Any, *, is_bytes: bool) -> str | None:
    if value is None:
        return None
    if is_bytes and is_number(value):
        return format_bytes(float(value))
    if type(value) is int and abs(value) >= _LEAST_GROUPED and not column.endswith("id"):
        return f"{value:,}"
    text = format_value(_brief(value))
    return text if len(text) <= _LONGEST else text[:_LONGEST] + "…"


def _brief(value: Any) -> Any:
    """The value, with a few words in place of each whole node, tensor, module, model and path in it."""
    match value:
        case {"tensor_id": _, "name": name, "dtype": dtype, "shape": shape}:
            return f"{dtype or ''}{'?' if shape is None else format_value(shape)} {name or ''}".strip()
        case {"node_id": _, "graph_id": _, "kind": kind, "name": name}:
            return f"{kind} {name}" if name else kind
        case {"scope_id": _, "parent_id": _, "path": name} | {"model_id": _, "digest": _, "name": name}:
            return name
        case {"nodes": list(nodes), "relationships": _}:
            return " → ".join(format_value(_brief(node)) for node in nodes)
        case dict():
            return {key: _brief(item) for key, item in value.items()}
        case list():
            return [_brief(item) for item in value]
    return value
