"""Numbering the steps, and finding how long each tensor's memory is needed."""

from itertools import accumulate

from graphdb.analysis.objects import Analysis, Block, Tensor


def number_steps(analysis: Analysis) -> None:
    """Fill `Op.step` and `Block.steps`."""
    for op in reversed(analysis.ops):
        if analysis.model.states_steps:
            op.computes = op.node.op is not None or op.kind == "Other"
        if op.computes and op.block.owner:
            op.block.owner.computes = True
    for op in analysis.ops:
        if op.computes:
            op.step = len(op.block.steps)
            op.block.steps.append(op)


def measure_lifetimes(analysis: Analysis) -> None:
    """Fill `last_use`, `last_step`, `lifetime` and `live_steps` of each tensor.

    A transient tensor that owns its memory is live from its first to its last step, both included.
    """
    # An alias in a nested graph counts that graph's steps, so each graph has its own last step for an owner.
    needed_until: dict[tuple[Tensor, Block], int] = {}
    for tensor in analysis.tensors:
        block = tensor.op.block
        last = -1 if tensor.op.step is None else tensor.op.step
        for flow in tensor.readers:
            step = flow.reader.step
            if step is not None and step > last and flow.reader.block is block:
                last = step
        tensor.last_use = None if last < 0 else last
        if tensor.returned or tensor.value.held_to_end:
            last = len(block.steps) - 1
        memory = (tensor.owner, block)
        if last > needed_until.get(memory, -1):
            needed_until[memory] = last
    for tensor in analysis.tensors:
        tensor.last_step = until = needed_until.get((tensor.owner, tensor.op.block))
        if until is not None and tensor.is_transient and (first := tensor.first_step) is not None:
            tensor.lifetime = until - first
            if not tensor.alias_of:
                tensor.live_steps = range(first, until + 1)


def live_bytes(block: Block) -> list[int]:
    """For each step of a graph, the known bytes of the tensors that are live at it."""
    changes = [0] * (len(block.steps) + 1)
    for op in block.steps:
        for tensor in op.results:
            if (steps := tensor.live_steps) and (size := tensor.bytes):
                changes[steps.start] += size
                changes[steps.stop] -= size
    return list(accumulate(changes[:-1]))
