"""Scopes for the nodes that the dump gives none, from the names of weights."""

import re

from graphdb.analysis.objects import Analysis, Op, Tensor
from graphdb.analysis.placing import place_between_layers
from graphdb.ir import ScopeLevel, ScopePath

_WORD = re.compile(r"\w+")
_WEIGHTED_FAMILIES = {"Convolution", "Product", "Recurrent", "Norm", "Indexing"}
# Of casts and views of one weight. The limit keeps the pass linear where many weights join one long chain.
_LONGEST_CHAIN = 8


def fill_scopes(analysis: Analysis) -> None:
    """Give each stored tensor's node a scope. Where no op has one, take the ops' from their weights."""
    stored = [tensor for tensor in analysis.tensors if tensor.op.family == "Stored" and not tensor.op.scope]
    ops_have_scopes = any(op.scope for op in analysis.ops if op.step is not None)
    for tensor in stored:
        layers = _layers(tensor) if tensor.role == "weight" or tensor.value.stored_as else []
        modules = (tensor.value.stored_as or "").split(".")[:-1]
        used_in = next((layer.scope for layer in layers if layer.scope), ()) if ops_have_scopes else ()
        tensor.op.scope = _scope_of(modules, used_in) if tensor.value.stored_as else used_in
        if not ops_have_scopes and len(layers) == 1:
            _place(layers[0], tensor)
    if not ops_have_scopes:
        _place_sharing_layers(stored)
        place_between_layers(analysis)


def _place(layer: Op, weight: Tensor) -> None:
    is_arithmetic = layer.family == "Elementwise" and weight.role == "weight"
    if layer.family in _WEIGHTED_FAMILIES or is_arithmetic:
        layer.scope = layer.scope or weight.op.scope


def _place_sharing_layers(stored: list[Tensor]) -> None:
    """Several layers use one weight. If it has a name for each, the last layer takes the last, and so on."""
    names: dict[Tensor, dict[str, Tensor]] = {}
    for tensor in stored:
        if tensor.role == "weight" and tensor.value.stored_as:
            names.setdefault(tensor.owner, {}).setdefault(tensor.value.stored_as, tensor)
    for owner, by_name in names.items():
        layers = [layer for flow in owner.readers for layer in _layers_from(flow.reader, owner)]
        layers = [layer for layer in layers if layer.family in _WEIGHTED_FAMILIES]
        if len(by_name) >= len(layers):
            for layer, weight in zip(reversed(layers), reversed(by_name.values()), strict=False):
                _place(layer, weight)
        elif len(by_name) == 1 and len({layer.kind for layer in layers}) == 1:
            for layer in layers:  # one module that is called several times
                _place(layer, owner)


def _layers_from(reader: Op, weight: Tensor) -> list[Op]:
    passes_on = reader.results and reader.results[0].role == weight.role
    return _layers(reader.results[0])[:1] if passes_on else [reader]


def _layers(tensor: Tensor) -> list[Op]:
    """The ops that use a stored tensor, after any casts and views of it."""
    for _ in range(_LONGEST_CHAIN):
        readers = [flow.reader for flow in tensor.readers if not flow.reader.node.bodies]
        if len(readers) != 1 or not readers[0].results or readers[0].results[0].role != tensor.role:
            break
        tensor = readers[0].results[0]
    return readers


def _scope_of(modules: list[str], used_in: ScopePath) -> ScopePath:
    """The dump's own scope for the module that holds a weight, so that both stand in one tree."""
    if modules:
        for depth in range(len(used_in), 0, -1):
            if modules[-1] in _WORD.findall(used_in[depth - 1].name):
                return used_in[:depth]
    # A module that is never called, such as an attention's out_proj, lies inside one that is.
    for depth in range(len(used_in), 0, -1):
        around = ".".join(level.name for level in used_in[:depth]).split(".")
        if modules[: len(around)] == around:
            return (*used_in[:depth], *map(ScopeLevel, modules[len(around) :]))
    return tuple(map(ScopeLevel, modules))
