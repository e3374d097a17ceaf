"""Telling weights from inputs. No dump declares them, but JAX names each argument by its path in a tree."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import groupby

from graphdb.ir import DTYPE_BITS, MAX_DEPTH, Model, Node, ScopeLevel, ScopePath, Value

_KEY = re.compile(r"""\[['"]([^'"]*+)['"]\]|([^][.'"]++)""")
# In the name of an HLO parameter, an underscore stands for each bracket, quote and dot of the path.
_FLATTENED = re.compile(r"(\w{0,100}?(?:params|weights|biases))((?:__|_\d++_)\w*+)")
_WEIGHTS = re.compile(r"(?:^|_)params$|^(?:weights|biases)$")
# An optimizer's state, an average and a gradient are trees with the same keys as the weights.
_MIRRORS_WEIGHTS = re.compile(r"(?:^|_)(?:opt|optimizer|mu|nu|trace|momentum|ema|grads?|updates?)(?:_|$)")
_DEEPEST_ROOT = 3
_NOT_TRAINED = {"batch_stats", "cache", "intermediates"}


def declare_weights(
    model: Model, arguments: Mapping[Node, str], constants: list[Value], scopes: set[ScopePath]
) -> None:
    """Make a weight of each argument below `params` or `weights`, or else record that some may be weights.

    `arguments` has the inputs of the main graph with their names, `constants` the stored tensors that
    could be weights, and `scopes` those of the ops.
    """
    paths = {
        node: path
        for node, name in arguments.items()
        if _may_be_weight(node) and (path := _weight_path(name))
    }
    if not paths and any(value.stored_as for value in constants):
        return
    if not paths:
        has_matrices = any(len(value.type.shape or ()) > 1 for value in constants)
        model.weights_among_inputs = len(arguments) > 1 or not has_matrices
        return
    is_one_tree = len({root for root, _ in paths.values()}) == 1
    names = {node: ".".join(keys if is_one_tree else (*root, *keys)) for node, (root, keys) in paths.items()}
    times_used = Counter(names.values())
    for node, name in names.items():
        node.kind = "Parameter"
        if name and times_used[name] == 1:
            node.outputs[0].stored_as = name
    for value in constants:
        value.role = "constant"
    _place(
        {node: tuple(map(ScopeLevel, keys[:-1])) for node, (_, keys) in paths.items() if keys[:-1]}, scopes
    )


def _place(modules: dict[Node, ScopePath], scopes: set[ScopePath]) -> None:
    """The keys of a tree lack the name of the model itself, with which the scopes of its ops start."""
    known = {scope[:end] for scope in scopes for end in range(1, min(len(scope), MAX_DEPTH) + 1)}
    # A module that calls its base class stands twice in a scope, and once in the tree.
    by_keys = {tuple(level for level, _ in groupby(scope)): scope for scope in sorted(known)}
    by_keys |= {scope: scope for scope in known}
    wanted = set(modules.values())
    roots = Counter(
        keys[:start] for keys in by_keys for start in range(_DEEPEST_ROOT + 1) if keys[start:] in wanted
    )
    if roots:
        root = min(roots, key=lambda root: (-roots[root], len(root), root))
        for node, path in modules.items():
            node.scope = by_keys.get(root + path, root + path)


def _may_be_weight(node: Node) -> bool:
    dtype = (node.outputs[0].type.dtype if len(node.outputs) == 1 else None) or "bool"
    return "float" in dtype or "complex" in dtype or (dtype != "bool" and (DTYPE_BITS[dtype] or 0) <= 8)


def _weight_path(name: str) -> tuple[tuple[str, ...], tuple[str, ...]] | None:
    """The keys that lead to a tree of weights, and those within it."""
    if flattened := _FLATTENED.fullmatch(name):
        keys = [key.strip("_") for part in flattened.groups() for key in re.split("__++", part)]
    else:
        keys = [quoted or plain for quoted, plain in _KEY.findall(name)]
    keys = [key for key in keys if key]
    for index, key in enumerate(keys):
        if _MIRRORS_WEIGHTS.search(key):
            return None
        if _WEIGHTS.search(key):
            within = tuple(key for key in keys[index + 1 :] if key != "params")
            is_tree = bool(within) or key == "params"  # a lone `weights` may weigh a loss
            return (tuple(keys[: index + 1]), within) if is_tree and _NOT_TRAINED.isdisjoint(within) else None
    return None
