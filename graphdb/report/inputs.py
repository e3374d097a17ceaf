"""A model's inputs, and the options that would give sizes to the dynamic ones."""

import json
import re
import shlex

from graphdb.report.subject import Subject
from graphdb.store.result import Result

_OPTIONS_SHOWN = 6


def inputs_of(subject: Subject) -> Result:
    return subject.result(
        """SELECT t.name, t.dtype, t.shape, CAST(t.attrs -> 'dims' AS VARCHAR[]) AS dims, t.bytes
        FROM tensor t JOIN graph g USING (model_id, graph_id)
        WHERE model_id = $model AND g.depth = 0 AND t.role = 'input' AND t.alias_of IS NULL
        ORDER BY tensor_id"""
    )


def unbound_symbols(subject: Subject) -> list[str]:
    """The names that --dim can have, and that are not bound yet."""
    symbols, _ = _bindable(subject)
    axes = {axis for _, _, shape, dims, _ in inputs_of(subject) for axis in _open_axes(shape, dims)}
    words = {word for axis in axes if axis for word in (axis, *re.findall(r"\w+", axis))}
    return [symbol for symbol in symbols if symbol in words]


def unbound_inputs(subject: Subject) -> list[str]:
    """The names that --shape can have, of inputs that the symbols cannot fix."""
    symbols, (_, inputs) = unbound_symbols(subject), _bindable(subject)
    return [
        name
        for name, _, shape, dims, _ in inputs_of(subject)
        if name in inputs
        and not all(axis and any(symbol in axis for symbol in symbols) for axis in _open_axes(shape, dims))
    ]


def options_to_add(subject: Subject) -> str | None:
    """`--dim batch=N --dim sequence=N`, with --shape for an input that symbols cannot fix. None if bound."""
    options = [f"--dim {shlex.quote(f'{symbol}=N')}" for symbol in unbound_symbols(subject)]
    inputs = unbound_inputs(subject)
    for name, _, shape, _, _ in inputs_of(subject):
        if name in inputs:
            sizes = (
                "N,..." if shape is None else ",".join("N" if size is None else str(size) for size in shape)
            )
            options.append(f"--shape {shlex.quote(f'{name}={sizes}')}")
    if len(options) > _OPTIONS_SHOWN:
        options[_OPTIONS_SHOWN:] = ["..."]
    return " ".join(options) or None


def _open_axes(shape: list[int | None] | None, dims: list[str | None] | None) -> list[str | None]:
    """For each axis of unknown size, its symbol or expression if it has one."""
    if shape is None:
        return [None]
    return [dims[axis] if dims else None for axis, size in enumerate(shape) if size is None]


def _bindable(subject: Subject) -> tuple[list[str], list[str]]:
    recorded = subject.rows(
        "SELECT bindable FROM graphdb_origin WHERE model_id = $model AND bindable IS NOT NULL"
    )
    names = json.loads(recorded[0][0]) if recorded else {}
    return names.get("symbols", []), names.get("inputs", [])
