"""Telling the forward pass, the backward pass and the optimizer apart, where the graph shows them."""

from graphdb.analysis.objects import Analysis, Op, Tensor
from graphdb.analysis.vocabulary import Trait
from graphdb.ir import Order, Phase


def fill_phases(analysis: Analysis) -> None:
    """Fill `Op.phase` for the steps that the reader left open."""
    steps = analysis.blocks[0].steps
    if analysis.model.order is Order.LISTED and any(op.phase is None for op in steps):
        if tangents := {op for op in analysis.ops if op.kind == "Input" and op.phase == "backward"}:
            _split_at_tangents(analysis, steps, tangents)
        elif (start := _seed_step(steps)) is not None:
            _mark(steps[:start], "forward")
            _mark_backward(steps[start:])
    for op in analysis.ops:
        if op.phase is None and op.step is not None:
            if op.kind == "OptimizerStep":
                op.phase = "optimizer"
            elif op.family == "Gradient" and Trait.ALSO_FORWARD not in op.entry.traits:
                op.phase = "backward"
            elif op.block.owner:
                op.phase = op.block.owner.phase
    if any(op.phase for op in steps) and not all(op.phase for op in steps):
        _fill_gaps(steps)


def _fill_gaps(steps: list[Op]) -> None:
    """Give an op the phase of its readers: backward if it follows the forward pass, and else forward."""
    late = set()
    for op in steps:
        for flow in op.operands:
            if flow.tensor.op.phase == "backward" or flow.tensor.op in late:
                late.add(op)
    # An Identity between the passes may belong to either: it saves a result, or unpacks a saved one.
    if forward := [index for index, op in enumerate(steps) if op.phase == "forward"]:
        late.update(op for op in steps[forward[-1] :] if op.kind != "Identity" and not _is_returned(op))
    for op in reversed(steps):
        if op.phase is None:
            fed = {flow.reader.phase for tensor in op.results for flow in tensor.readers}
            wanted: Phase = "backward" if op in late else "forward"
            op.phase = wanted if wanted in fed else None


def _split_at_tangents(analysis: Analysis, steps: list[Op], tangents: set[Op]) -> None:
    """A joint graph lists the forward pass up to its last result, and then the backward pass."""
    after_tangent = set(tangents)
    for op in analysis.ops:
        if any(flow.tensor.op in after_tangent for flow in op.operands):
            after_tangent.add(op)
    start = next((index for index, op in enumerate(steps) if op in after_tangent), len(steps))
    end = max((index + 1 for index, op in enumerate(steps[:start]) if _is_returned(op)), default=0)
    _mark(steps[:end], "forward")
    # Writes to buffers are moved to the very end, though the forward pass makes them.
    _mark([op for op in steps[start:] if op in after_tangent or not _writes_state(op)], "backward")


def _seed_step(steps: list[Op]) -> int | None:
    """The step that starts the backward pass: it makes the loss's own gradient, a tensor of ones."""
    seed = None
    for op in steps:
        if op.family == "Gradient":
            return seed.step if seed else None
        if Trait.SEEDS_GRADIENT in op.entry.traits and op.operands and _may_be_loss(op.operands[0].tensor):
            seed = op
    # A backward pass may have no op of the Gradient family. Then only a returned scalar is surely a loss.
    if seed and seed.operands[0].tensor.returned and seed.results[0].type.shape == ():
        return seed.step
    return None


def _may_be_loss(tensor: Tensor) -> bool:
    producer = tensor.op
    return (
        tensor.type.shape == ()
        or tensor.returned
        or producer.kind == "Loss"
        or producer.family == "Reduction"
    )


def _mark_backward(steps: list[Op]) -> None:
    updates = [op for op in steps if _writes_state(op) or _is_updated_weight(op)]
    if updates:
        # The optimizer's own arithmetic looks like any other, so only this much is surely backward.
        kernels = (index for index, op in enumerate(steps) if op.family in ("Gradient", "Product"))
        steps = steps[: max(kernels, default=0) + 1]
    _mark(updates, "optimizer")
    _mark(steps, "backward")


def _mark(ops: list[Op], phase: Phase) -> None:
    for op in ops:
        op.phase = op.phase or phase


def _is_returned(op: Op) -> bool:
    return any(tensor.returned for tensor in op.results)


def _writes_state(op: Op) -> bool:
    return Trait.IN_PLACE in op.entry.traits and any(
        flow.tensor.role != "activation" for flow in op.operands[:1]
    )


def _is_updated_weight(op: Op) -> bool:
    """Whether it returns `weight - step`."""
    if op.kind not in ("Add", "Sub", "MulAdd") or not _is_returned(op):
        return False
    return any(flow.tensor.op.kind in ("Input", "Parameter") for flow in op.operands)
