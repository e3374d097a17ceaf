"""An analysed model as rows of the tables, with every id counted from 0."""

import json
import math
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from graphdb import ir
from graphdb.analysis.objects import Analysis, Op, Tensor
from graphdb.ir import LARGEST_BIGINT
from graphdb.schema.kinds import FAMILY_OF

Row = tuple[Any, ...]

_MODEL_ID = 0
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=str).encode


def model_rows(analysis: Analysis) -> dict[str, list[Row]]:
    """Rows by table, in the order of its columns. What depends on the file or the database is None."""
    scopes = _Scopes()
    return {
        "model": [_model_row(analysis)],
        "graph": [(b.id, _MODEL_ID, b.graph.name, b.owner and b.owner.id, b.depth) for b in analysis.blocks],
        "node": [_node_row(op, scopes.id_of(op.scope) if op.scope else None) for op in analysis.ops],
        "scope": scopes.rows,
        "tensor": [_tensor_row(tensor, analysis.unpacked) for tensor in analysis.tensors],
        "edge": [(edge_id, _MODEL_ID, *edge) for edge_id, edge in enumerate(_edges(analysis))],
        "flow": [
            (flow_id, _MODEL_ID, f.tensor.op.id, f.reader.id, f.tensor.id, f.port, f.position, f.operand)
            for flow_id, f in enumerate(analysis.flows)
        ],
        "note": [(_MODEL_ID, *note) for note in analysis.model.notes],
    }


class _Scopes:
    def __init__(self) -> None:
        self.rows: list[Row] = []
        self._by_path: dict[ir.ScopePath, int | None] = {}
        self._by_parent_and_name: dict[tuple[int | None, str], int] = {}

    def id_of(self, path: ir.ScopePath) -> int | None:
        if path not in self._by_path:
            scope_id = None
            for depth, level in enumerate(path[: ir.MAX_DEPTH]):
                scope_id = self._child(scope_id, level, depth)
            self._by_path[path] = scope_id
        return self._by_path[path]

    def _child(self, parent_id: int | None, level: ir.ScopeLevel, depth: int) -> int:
        scope_id = self._by_parent_and_name.setdefault((parent_id, level.name), len(self.rows))
        is_new = scope_id == len(self.rows)
        if is_new or level.module:  # a weight's name may have made the scope before its class was seen
            path = level.name if parent_id is None else f"{self.rows[parent_id][5]}/{level.name}"
            self.rows[scope_id : scope_id + 1] = [(scope_id, _MODEL_ID, parent_id, *level, path, depth)]
        return scope_id


def _model_row(analysis: Analysis) -> Row:
    model, totals = analysis.model, analysis.totals
    name = source = digest = ingested_at = reader_version = None
    return (
        _MODEL_ID,
        name,
        model.format,
        source,
        model.line,
        digest,
        model.producer,
        "stated" if model.order in (ir.Order.LISTED, ir.Order.NUMBERED) else "derived",
        _json(model.tags),
        _json(model.attrs) if model.attrs else None,
        ingested_at,
        reader_version,
        totals.steps,
        _bigint(totals.parameters),
        _bigint(totals.macs),
        totals.peak_bytes,
        totals.peak_step,
        totals.unsized_tensors,
        totals.uncosted_ops,
        None,
        None,
    )


def _node_row(op: Op, scope_id: int | None) -> Row:
    node = op.node
    attrs = dict(op.attributes) if op.attributes else {}
    if node.opset is not None:
        attrs["opset"] = _bigint(node.opset)
    if node.source:
        attrs["source"] = node.source
    if node.literals:
        inline = {key if isinstance(key, str) else f"arg{key}": value for key, value in node.literals.items()}
        attrs["raw"] = inline | (node.raw or {})
    elif node.raw:
        attrs["raw"] = node.raw
    return (
        op.id,
        _MODEL_ID,
        op.block.id,
        scope_id,
        node.name,
        node.op,
        op.kind,
        FAMILY_OF[op.kind],
        op.phase,
        op.step,
        op.macs and _bigint(op.macs),
        _json(attrs) if attrs else None,
        node.line,
    )


def _tensor_row(tensor: Tensor, unpacked: Mapping[Tensor, int | None]) -> Row:
    op, value, first, last = tensor.op, tensor.value, tensor.first_step, tensor.last_step
    shape, elements, size, attrs = _type_columns(tensor.type)
    if tensor in unpacked:
        elements = _bigint(unpacked[tensor])
    if value.raw:
        attrs = _json(_type_attributes(tensor.type) | {"raw": value.raw})
    return (
        tensor.id,
        _MODEL_ID,
        op.block.id,
        op.id,
        tensor.port,
        value.name,
        tensor.role,
        tensor.type.dtype,
        shape,
        elements,
        size if value.bytes is None else _bigint(value.bytes),
        tensor.type.device,
        tensor.returned,
        tensor.alias_of and tensor.alias_of.id,
        first,
        tensor.last_use,
        last,
        last - first if first is not None and last is not None and tensor.is_transient else None,
        None if last is None else op.block.steps[last].id,
        attrs,
    )


@lru_cache(maxsize=4096)
def _type_columns(type: ir.TensorType) -> tuple[ir.Shape | None, int | None, int | None, str | None]:
    shape = type.shape and tuple(map(_bigint, type.shape))
    type = type._replace(shape=shape)
    attributes = _type_attributes(type)
    return shape, _bigint(type.elements), _bigint(type.bytes), _json(attributes) if attributes else None


def _type_attributes(type: ir.TensorType) -> dict[str, Any]:
    attributes: dict[str, Any] = {"dims": type.dims} if type.dims and any(type.dims) else {}
    if type.strides:
        attributes["strides"] = tuple(map(_bigint, type.strides))
    return attributes


def _edges(analysis: Analysis) -> Iterator[Row]:
    op_of, tensor_of = analysis.op_of, analysis.tensor_of
    for op in analysis.ops:
        for value, port, _, _ in op.node.inputs:
            tensor = tensor_of.get(value)
            yield op_of[value.producer].id, op.id, tensor and tensor.id, value.port, port, "data"
        for source in op.node.after:
            yield op_of[source].id, op.id, None, None, None, "control"


def _bigint(count: int | None) -> int | None:
    """A count, if a column can hold it."""
    return count if count is not None and 0 <= count <= LARGEST_BIGINT else None


def _json(value: Any) -> str:
    try:
        return _encode(value)
    except ValueError:
        return _encode(_with_finite_numbers(value))


def _with_finite_numbers(value: Any) -> Any:
    """JSON has no inf or nan, so they become text."""
    if isinstance(value, dict):
        return {key: _with_finite_numbers(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_finite_numbers(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
