"""Stored models at other sizes, from their weightless forms, in a temporary database."""

import json
import zlib
from collections.abc import Collection, Sequence
from typing import Any

import duckdb

from graphdb.errors import DumpError, Error
from graphdb.ingest.bindings import Bindable, from_record
from graphdb.ingest.convert import analyse_model, as_failure, as_rows
from graphdb.ingest.options import IngestOptions
from graphdb.ingest.readers.base import Source
from graphdb.ingest.registry import formats_without_binding, load_format
from graphdb.ingest.sizes.expressions import symbols_in
from graphdb.ingest.sizes.inputs import Axis, Inputs, bind_inputs
from graphdb.ir import Binding, Model, TensorType
from graphdb.schema.tables import MODEL, NEXT_ID, ORIGIN, STORED_TABLES, WEIGHTLESS
from graphdb.store.append import ModelRows, append_models, pack_row
from graphdb.store.store import Store

# A model's rows of `model` and `graphdb_origin`, by column.
Stored = dict[str, Any]

_KEPT_COLUMNS = ("name", "source", "line", "digest", "tags", "ingested_at")


def rebound(store: Store, model_ids: Collection[int] | None, binding: Binding) -> Store:
    """A temporary database of these models, or of all, each at those sizes for which it has names."""
    temporary = Store(None)
    with store.cursor() as cursor, temporary.transaction() as connection:
        rebuilt, copied = [], []
        for model in _stored(cursor, model_ids):
            asked = Bindable.from_json(model["bindable"]).part_of(binding)
            if asked and (rows := _rebind(cursor, model, asked)):
                rebuilt.append(rows)
            else:
                copied.append(model["model_id"])
        _copy(cursor, connection, copied)
        append_models(connection, rebuilt)
    return temporary


def check_names(chosen: Sequence[tuple[Store, Collection[int] | None]], binding: Binding) -> None:
    """Refuse a name that none of the models has. They are given by their ids in each database."""
    models = []
    for store, model_ids in chosen:
        with store.cursor() as cursor:
            models += _stored(cursor, model_ids)
    names = Bindable()
    for model in models:
        names.add(Bindable.from_json(model["bindable"]))
    unbindable = formats_without_binding(model["format"] for model in models)
    outdated = [m["name"] for m in models if m["analysis_version"] is None and m["format"] not in unbindable]
    if outdated and not names.has_all(binding):
        raise Error(
            f"An earlier graphdb stored {outdated[0]} without what is needed to bind its sizes. "
            "Ingest its file again, or give the file in place of the name."
        )
    names.check(binding, unbindable)


def _stored(cursor: duckdb.DuckDBPyConnection, model_ids: Collection[int] | None) -> list[Stored]:
    chosen = "" if model_ids is None else f"WHERE {_among(model_ids)}"
    cursor.execute(f"SELECT * FROM model JOIN {ORIGIN.name} USING (model_id) {chosen} ORDER BY model_id")
    columns = [column[0] for column in cursor.description or ()]
    return [dict(zip(columns, row, strict=True)) for row in cursor.fetchall()]


def _rebind(cursor: duckdb.DuckDBPyConnection, model: Stored, asked: Binding) -> ModelRows | None:
    """None for a model of fixed sizes, if they are those that are asked for."""
    query = f"SELECT form FROM {WEIGHTLESS.name} WHERE model_id = ?"
    kept = cursor.execute(query, [model["model_id"]]).fetchall()
    rebind = load_format(model["format"]).rebind
    if not kept or rebind is None:
        _check_fixed_shapes(cursor, model, asked)
        return None
    form, stored = zlib.decompress(kept[0][0]), from_record(json.loads(model["binding"] or "{}"))
    try:
        needs_symbols = stored and (stored.shapes or asked.shapes)
        inputs = _declared_inputs(rebind(form, Source())) if needs_symbols else {}
        graph = rebind(form, Source(binding=_over(asked, stored, inputs)))
        options = IngestOptions(vocabulary=model["vocabulary"])
        converted = as_rows(analyse_model(graph, options), model["source"], options)
    except Exception as error:
        raise as_failure(error, model["name"]) from error
    row = converted.row | {column: model[column] for column in _KEPT_COLUMNS}
    origin = {column.name: model[column.name] for column in ORIGIN.columns} | {"model_id": 0}
    return {
        MODEL.name: pack_row(MODEL.name, row),
        ORIGIN.name: pack_row(ORIGIN.name, origin),
        **converted.packed,
    }


def _declared_inputs(model: Model) -> Inputs:
    names = set(model.sizes.inputs if model.sizes else ())
    values = (value for node in model.graph.nodes for value in node.outputs)
    return {value.name: _axes(value.type) for value in values if value.name and value.name in names}


def _axes(type: TensorType) -> Sequence[Axis] | None:
    """An axis can have both a symbol and a size, which holds until the symbol is bound."""
    if type.shape is None or type.dims is None:
        return type.shape
    return [symbol or size for symbol, size in zip(type.dims, type.shape, strict=True)]


def _over(asked: Binding, stored: Binding, inputs: Inputs) -> Binding:
    """Stored sizes hold for what is not asked for. A stored shape that changes leaves its other symbols."""

    def symbols_of(name: str) -> set[str]:
        if name not in inputs:  # another name for an input, which may have any symbol
            return {*stored.dims, *asked.dims}
        return {symbol for axis in inputs[name] or () if isinstance(axis, str) for symbol in symbols_in(axis)}

    changed = set(asked.dims).union(*map(symbols_of, asked.shapes))
    outdated = {name: shape for name, shape in stored.shapes.items() if symbols_of(name) & changed}
    implied = bind_inputs(Binding({}, outdated), inputs, shapes_may_disagree=True).values
    dims = {name: size for name, size in (implied | dict(stored.dims)).items() if name not in changed}
    shapes = {name: shape for name, shape in stored.shapes.items() if name not in outdated}
    return Binding(dims | dict(asked.dims), shapes | dict(asked.shapes))


def _check_fixed_shapes(cursor: duckdb.DuckDBPyConnection, model: Stored, asked: Binding) -> None:
    inputs = """SELECT t.name, t.shape FROM tensor t JOIN graph g USING (model_id, graph_id)
        WHERE model_id = ? AND g.depth = 0 AND t.role = 'input'"""
    for name, shape in cursor.execute(inputs, [model["model_id"]]).fetchall():
        if name in asked.shapes and list(asked.shapes[name]) != shape:
            cause = f"the input '{name}' has the fixed shape {shape}, not {list(asked.shapes[name])}"
            raise DumpError(cause, source=model["name"])


def _copy(source: duckdb.DuckDBPyConnection, target: duckdb.DuckDBPyConnection, ids: Collection[int]) -> None:
    """The models keep their ids, so the counters come along."""
    for table in STORED_TABLES if ids else ():
        chosen = "" if table == NEXT_ID.name else f"WHERE {_among(ids)}"
        target.register("copied_rows", source.sql(f"SELECT * FROM {table} {chosen}").to_arrow_reader())
        target.execute(f"INSERT INTO {table} BY NAME SELECT * FROM copied_rows")
        target.unregister("copied_rows")


def _among(model_ids: Collection[int]) -> str:
    return f"model_id IN ({', '.join(map(str, model_ids))})"
