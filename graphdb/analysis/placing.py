"""Placing the ops without weights, where a dump names its modules only through their weights.

An op gets a module that it surely lies within. It may lie deeper, in a module that has no weights.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from graphdb.analysis.objects import Analysis, Op
from graphdb.ir import ScopePath

# Between two functions stand at least a blank line and a `def`, so lines this close are in one function.
_NEAR_LINES = 2


def place_between_layers(analysis: Analysis) -> None:
    """The layers are the ops that have a scope already."""
    for block in analysis.blocks:
        steps = block.steps
        layers = [index for index, op in enumerate(steps) if op.scope]
        first_call: dict[ScopePath, int] = {}
        for index in layers:
            first_call.setdefault(steps[index].scope, index)
        around: dict[Op, ScopePath] = {}
        for start, end in pairwise([-1, *layers, len(steps)]):
            gap = steps[start + 1 : end]
            before, after = (steps[index] if 0 <= index < len(steps) else None for index in (start, end))
            # A step back to a layer that has run before may leave its module, and call it again.
            if before and after and first_call[before.scope] < first_call[after.scope]:
                around.update(dict.fromkeys(gap, _common_module(before.scope, after.scope, len(gap))))
            if after:
                _place_by_source(gap, before, after)
        _place_connected(steps, around)
        if block.owner:
            for op in steps:
                op.scope = op.scope or block.owner.scope


def _common_module(first: ScopePath, second: ScopePath, ops_between: int) -> ScopePath:
    """The innermost module that is running from one layer to the next.

    A list of modules is never called, so what happens between its items may be its parent's doing. But
    items that are skipped have no weights, and account for an op each.
    """
    depth = 0
    while depth < min(len(first), len(second)) and first[depth] == second[depth]:
        depth += 1
    numbers = [_number(path, depth) for path in (first, second)]
    if numbers[0] is not None and numbers[1] is not None and numbers[1] - numbers[0] > ops_between:
        return first[:depth]
    while depth and any(_number(path, depth) is not None for path in (first, second)):
        depth -= 1
    return first[:depth]


def _number(path: ScopePath, depth: int) -> int | None:
    name = path[depth].name if depth < len(path) else ""
    return int(name) if name.isdecimal() and len(name) < 10 else None


def _place_by_source(gap: Sequence[Op], previous: Op | None, layer: Op) -> None:
    """Arithmetic on a weight is written in its module's own code, and so are the lines that lead up to it."""
    if layer.family != "Elementwise":
        return
    run = [layer]
    for op in reversed(gap):
        if not _leads_to(op, run[-1]):
            break
        run.append(op)
    else:
        if previous and _leads_to(previous, run[-1]):
            return  # two calls of the same code, and nothing tells where one ends
    for op in run:
        op.scope = layer.scope


def _leads_to(op: Op, following: Op) -> bool:
    (file, _, line), (next_file, _, next_line) = (
        (o.node.source or "").rpartition(":") for o in (op, following)
    )
    if file != next_file or not all(text.isdecimal() and len(text) < 10 for text in (line, next_line)):
        return False
    return 0 <= int(next_line) - int(line) <= _NEAR_LINES


def _place_connected(steps: Sequence[Op], around: dict[Op, ScopePath]) -> None:
    """An exporter may have reordered the ops, so each must also read from its module, or feed only that."""
    for op in steps:
        module = around.get(op)
        if module and not op.scope and any(_within(module, (flow.tensor.op for flow in op.operands))):
            op.scope = module
    for op in reversed(steps):
        module = around.get(op)
        if module and not op.scope:
            readers = [
                flow.reader for tensor in op.results for flow in tensor.readers if flow.reader.computes
            ]
            if readers and all(_within(module, readers)):
                op.scope = module


def _within(module: ScopePath, ops: Iterable[Op]) -> Iterable[bool]:
    return (op.scope[: len(module)] == module for op in ops)
