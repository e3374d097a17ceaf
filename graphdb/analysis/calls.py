"""Seeing through fusions and calls, so that wrapping ops in one hides neither lifetimes nor memory."""

from collections import defaultdict
from collections.abc import Iterator

from graphdb import ir
from graphdb.analysis.lifetimes import live_bytes
from graphdb.analysis.objects import Analysis, Block, Op, Tensor


def extend_lifetimes(analysis: Analysis) -> None:
    """What a fusion or call returns lives on for as long as its owner's result does."""
    outside: dict[Tensor, int] = {}  # by the owner of the memory, the steps that it lives beyond its graph
    for block in analysis.blocks:
        if block.owner and block.owner.kind in ("Call", "Fusion"):
            for inner, outer in _returned_as(analysis, block, block.owner):
                if inner.owner.op.block is block and outer.last_step is not None:
                    steps = outer.last_step - (block.owner.step or 0) + outside.get(outer.owner, 0)
                    outside[inner.owner] = max(steps, outside.get(inner.owner, 0))
    if outside:
        for tensor in analysis.tensors:
            if tensor.lifetime is not None and tensor.owner.op.block is tensor.op.block:
                tensor.lifetime += outside.get(tensor.owner, 0)


def _returned_as(analysis: Analysis, body: Block, owner: Op) -> Iterator[tuple[Tensor, Tensor]]:
    """Each tensor that a body returns, with the result of the body's owner that it becomes."""
    outputs = [op for node in body.graph.nodes if (op := analysis.op_of[node]).kind == "Output"]
    if any(value.members is not None for value in owner.node.outputs):  # each leaf of a tuple is a result
        yield from zip((flow.tensor for op in outputs for flow in op.operands), owner.results, strict=False)
        return
    results = {tensor.port: tensor for tensor in owner.results}
    is_passed_whole = len(owner.node.outputs) == 1 and owner.node.outputs[0] in (
        t.value for t in owner.results
    )
    for number, output in enumerate(outputs):
        for flow in output.operands:
            if is_passed_whole:
                port: int | None = 0
            elif len(outputs) > 1:
                port = number
            else:
                port = flow.port if flow.position is None else flow.position
            if port in results:
                yield flow.tensor, results[port]


def add_workspaces(analysis: Analysis) -> None:
    """Give each call a workspace for what its body needs beyond the call's operands and results.

    The live bytes at the call's step are then the most that there would be with its ops written out.
    """
    bodies = [block for block in analysis.blocks if _holds_memory(block)]
    released: dict[Tensor, int] = {}  # the body's inputs whose memory nothing needs after the call
    inputs = {body: _last_inputs(analysis, body, released) for body in bodies}
    for body in reversed(bodies):
        call = body.owner
        assert call
        inner = [tensor for op in body.steps for tensor in op.results if tensor.live_steps]
        if len(body.steps) < 2 and all(tensor.returned for tensor in inner):
            continue
        results = [tensor.bytes for tensor in call.results if tensor.live_steps]
        if None in results or any(tensor.bytes is None for tensor in inner):
            _add_workspace(analysis, call, None)
            continue
        live = live_bytes(body)
        given_back: defaultdict[int, int] = defaultdict(int)
        for tensor in inputs[body]:
            given_back[0 if tensor.last_step is None else tensor.last_step + 1] += released[tensor]
        most = freed = 0
        for step, size in enumerate(live):
            freed += given_back[step]
            most = max(most, size - freed)
        if (beyond := most - sum(size or 0 for size in results)) > 0:
            _add_workspace(analysis, call, beyond)


def _holds_memory(body: Block) -> bool:
    is_call = body.owner is not None and body.owner.kind == "Call"
    return is_call and bool(body.steps) and not body.graph.is_one_kernel


def _last_inputs(analysis: Analysis, body: Block, released: dict[Tensor, int]) -> list[Tensor]:
    """The inputs of a call's body that are the last use of their memory. Their sizes go into `released`."""
    call = body.owner
    assert call
    latest: dict[Tensor, Tensor] = {}  # by the owner of the memory, since one tensor may be passed twice
    for node in body.graph.nodes:
        for inner in analysis.op_of[node].results:
            outer = analysis.tensor_of.get(inner.value.bound_to) if inner.value.bound_to else None
            if outer and outer.last_step == call.step and not (outer.returned or outer.owner.returned):
                other = latest.setdefault(outer.owner, inner)
                if (inner.last_step or 0) > (other.last_step or 0):
                    latest[outer.owner] = inner
    for owner, inner in latest.items():
        is_counted = owner.live_steps and owner.op.block is call.block
        released[inner] = (owner.bytes or 0) if is_counted else released.get(owner, 0)
    return list(latest.values())


def _add_workspace(analysis: Analysis, call: Op, size: int | None) -> None:
    port = max((tensor.port + 1 for tensor in call.results), default=0)
    value = ir.Value(call.node, max(port, len(call.node.outputs)), bytes=size)
    tensor = analysis.add_tensor(call, value.port, value)
    tensor.role = "workspace"
    assert call.step is not None
    tensor.last_use = tensor.last_step = call.step
    tensor.lifetime, tensor.live_steps = 0, range(call.step, call.step + 1)
