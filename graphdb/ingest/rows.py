"""An analysed model as rows of the tables, given column by column, with every id counted from 0."""

import json
import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from graphdb import ir
from graphdb.analysis.objects import Analysis, Likeness, Op, ScopeNames, Tensor, Unpacked
from graphdb.ir import LARGEST_BIGINT

Columns = dict[str, list[Any]]

_MODEL_ID = 0
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=str).encode


def model_row(analysis: Analysis) -> dict[str, Any]:
    """The columns of `model` that depend neither on the file nor on the database."""
    model, totals = analysis.model, analysis.totals
    attrs = model.attrs
    if op_words := _op_words(analysis):
        attrs = attrs | {"op_words": op_words}
    if totals.weight_bytes is None and totals.resident_bytes is not None:
        attrs = attrs | {"resident_bytes": totals.resident_bytes}
    return {
        "model_id": _MODEL_ID,
        "format": model.format,
        "line": model.line,
        "producer": model.producer,
        "schedule": "stated" if model.order is ir.Order.LISTED else "derived",
        "tags": _json(model.tags),
        "attrs": _json(attrs) if attrs else None,
        "steps": totals.steps,
        "parameters": _bigint(totals.parameters),
        "macs": _bigint(totals.macs),
        "peak_bytes": totals.peak_bytes,
        "peak_step": totals.peak_step,
        "unsized_tensors": totals.unsized_tensors,
        "uncosted_ops": totals.uncosted_ops,
        "weight_bytes": totals.weight_bytes,
        "input_bytes": totals.input_bytes,
    }


def _op_words(analysis: Analysis) -> list[str]:
    """The kinds that a user could mistake for an op: FusedMatMul is of the kind MatMul, but is no MatMul."""
    steps = (op for block in analysis.blocks for op in block.steps)
    return sorted(
        {op.kind for op in steps if op.kind in op.entry.conventions.kind_ops and op.kind != op.node.op}
    )


def table_columns(analysis: Analysis) -> dict[str, Columns]:
    """The other tables by name, without those in which the model has no rows."""
    scopes = _Scopes()
    tables = {
        "graph": _graphs(analysis),
        "node": _nodes(analysis.ops, scopes),
        "scope": scopes.columns | scopes.likeness_columns(analysis.likeness),
        "tensor": _tensors(analysis),
        "edge": _edges(analysis),
        "flow": _flows(analysis),
        "note": {name: [getattr(note, name) for note in analysis.model.notes] for name in ir.Note._fields},
    }
    lengths = {name: len(next(iter(columns.values()))) for name, columns in tables.items()}
    return {name: tables[name] | {"model_id": [_MODEL_ID] * rows} for name, rows in lengths.items() if rows}


def _graphs(analysis: Analysis) -> Columns:
    blocks = analysis.blocks
    return {
        "graph_id": [block.id for block in blocks],
        "name": [block.graph.name for block in blocks],
        "owner_id": [block.owner.id if block.owner else None for block in blocks],
        "depth": [block.depth for block in blocks],
    }


class _Scopes:
    """Gives each path an id, and gathers the rows of `scope` on the way."""

    def __init__(self) -> None:
        self.columns: Columns = {c: [] for c in ("scope_id", "parent_id", "name", "module", "path", "depth")}
        self._by_path: dict[ir.ScopePath, int | None] = {}
        self._by_parent_and_name: dict[tuple[int | None, str], int] = {}

    def id_of(self, path: ir.ScopePath) -> int | None:
        scope_id = self._by_path.get(path)
        if scope_id is None:
            for depth, level in enumerate(path[: ir.MAX_DEPTH]):
                scope_id = self._child(scope_id, level, depth)
            self._by_path[path] = scope_id
        return scope_id

    def likeness_columns(self, likeness: Mapping[ScopeNames, Likeness]) -> Columns:
        names: list[ScopeNames] = []
        for parent_id, name in self._by_parent_and_name:
            names.append((name,) if parent_id is None else (*names[parent_id], name))
        ids: dict[ScopeNames | None, int] = {scope: scope_id for scope_id, scope in enumerate(names)}
        rows = [likeness.get(scope) for scope in names]
        return {
            "fingerprint": [row.fingerprint if row else None for row in rows],
            "near_copy_of": [ids.get(row.near_copy_of) if row else None for row in rows],
            "difference": [row.difference if row else None for row in rows],
        }

    def _child(self, parent_id: int | None, level: ir.ScopeLevel, depth: int) -> int:
        paths = self.columns["path"]
        scope_id = self._by_parent_and_name.setdefault((parent_id, level.name), len(paths))
        if scope_id == len(paths):
            path = level.name if parent_id is None else f"{paths[parent_id]}/{level.name}"
            row = {"scope_id": scope_id, "parent_id": parent_id, "path": path, "depth": depth}
            for column, value in (row | {"name": level.name, "module": level.module}).items():
                self.columns[column].append(value)
        elif level.module:  # a weight's name may have made the scope before its class was seen
            self.columns["module"][scope_id] = level.module
        return scope_id


def _nodes(ops: list[Op], scopes: _Scopes) -> Columns:
    return {
        "node_id": [op.id for op in ops],
        "graph_id": [op.block.id for op in ops],
        "scope_id": [scopes.id_of(op.scope) if op.scope else None for op in ops],
        "name": [op.node.name for op in ops],
        "op": [op.node.op for op in ops],
        "kind": [op.kind for op in ops],
        "family": [op.family for op in ops],
        "phase": [op.phase for op in ops],
        "step": [op.step for op in ops],
        "macs": [op.macs and _bigint(op.macs) for op in ops],
        "attrs": [_node_attributes(op) for op in ops],
        "line": [op.node.line for op in ops],
    }


def _node_attributes(op: Op) -> str | None:
    node = op.node
    attrs = dict(op.attributes) if op.attributes else {}
    if node.attrs:
        attrs |= node.attrs
    if node.domain:
        attrs["domain"] = node.domain
    if node.target:
        attrs["target"] = node.target
    if node.opset is not None:
        attrs["opset"] = _bigint(node.opset)
    if node.source:
        attrs["source"] = node.source
    if node.literals:
        inline = {key if isinstance(key, str) else f"arg{key}": value for key, value in node.literals.items()}
        attrs["raw"] = inline | (node.raw or {})
    elif node.raw:
        attrs["raw"] = node.raw
    return _json(attrs) if attrs else None


def _tensors(analysis: Analysis) -> Columns:
    tensors, unpacked = analysis.tensors, analysis.unpacked
    typed = [(tensor, _stored_type(tensor.type)) for tensor in tensors]
    return {
        "tensor_id": [t.id for t in tensors],
        "graph_id": [t.op.block.id for t in tensors],
        "node_id": [t.op.id for t in tensors],
        "port": [t.port for t in tensors],
        "name": [t.value.name for t in tensors],
        "role": [t.role for t in tensors],
        "dtype": [t.type.dtype for t in tensors],
        "shape": [stored.shape for _, stored in typed],
        "elements": [
            _bigint(unpacked[t].numbers) if t in unpacked else stored.elements for t, stored in typed
        ],
        "bytes": [stored.bytes if t.value.bytes is None else _bigint(t.value.bytes) for t, stored in typed],
        "device": [t.type.device for t in tensors],
        "returned": [t.returned for t in tensors],
        "alias_of": [t.alias_of.id if t.alias_of else None for t in tensors],
        "first_step": [t.first_step for t in tensors],
        "last_use": [t.last_use for t in tensors],
        "last_step": [t.last_step for t in tensors],
        "lifetime": [t.lifetime for t in tensors],
        "kept_by": [None if t.last_step is None else t.op.block.steps[t.last_step].id for t in tensors],
        "attrs": [_tensor_attributes(t, stored, unpacked.get(t)) for t, stored in typed],
    }


class _StoredType(NamedTuple):
    shape: ir.Shape | None
    elements: int | None
    bytes: int | None
    attrs: str | None


def _tensor_attributes(tensor: Tensor, stored: _StoredType, unpacked: Unpacked | None) -> str | None:
    if not (tensor.value.raw or tensor.value.attrs or unpacked):
        return stored.attrs
    attrs = _type_attributes(tensor.type) | (tensor.value.attrs or {})
    if unpacked and unpacked.dtype:
        attrs["packed_dtype"] = unpacked.dtype
    if tensor.value.raw:
        attrs["raw"] = tensor.value.raw
    return _json(attrs) if attrs else None


@lru_cache(maxsize=4096)
def _stored_type(type: ir.TensorType) -> _StoredType:
    shape = type.shape and tuple(map(_bigint, type.shape))
    type = type._replace(shape=shape)
    attributes = _type_attributes(type)
    return _StoredType(
        shape, _bigint(type.elements), _bigint(type.bytes), _json(attributes) if attributes else None
    )


def _type_attributes(type: ir.TensorType) -> dict[str, Any]:
    attributes: dict[str, Any] = {"dims": type.dims} if type.dims and any(type.dims) else {}
    if type.strides:
        attributes["strides"] = tuple(map(_bigint, type.strides))
    return attributes


def _edges(analysis: Analysis) -> Columns:
    """A control edge has no `Use`."""
    op_of, tensor_of = analysis.op_of, analysis.tensor_of
    sources: list[int] = []
    readers: list[int] = []
    uses: list[ir.Use | None] = []
    for op in analysis.ops:
        for use in op.node.inputs:
            sources.append(op_of[use.value.producer].id)
            readers.append(op.id)
            uses.append(use)
        for source in op.node.after:
            sources.append(op_of[source].id)
            readers.append(op.id)
            uses.append(None)
    tensors = [use and tensor_of.get(use.value) for use in uses]
    return {
        "edge_id": list(range(len(uses))),
        "src_id": sources,
        "dst_id": readers,
        "tensor_id": [tensor and tensor.id for tensor in tensors],
        "src_port": [use and use.value.port for use in uses],
        "dst_port": [use and use.port for use in uses],
        "kind": ["data" if use else "control" for use in uses],
    }


def _flows(analysis: Analysis) -> Columns:
    flows = analysis.flows
    return {
        "flow_id": list(range(len(flows))),
        "src_id": [flow.tensor.op.id for flow in flows],
        "dst_id": [flow.reader.id for flow in flows],
        "tensor_id": [flow.tensor.id for flow in flows],
        "dst_port": [flow.port for flow in flows],
        "position": [flow.position for flow in flows],
        "operand": [flow.operand for flow in flows],
        "src_kind": [flow.tensor.op.kind for flow in flows],
        "dst_kind": [flow.reader.kind for flow in flows],
        "src_is_op": [flow.tensor.op.step is not None for flow in flows],
        "dst_is_op": [flow.reader.step is not None for flow in flows],
    }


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
