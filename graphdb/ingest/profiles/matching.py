"""Matching a profile's kernels to a model's ops. A match is certain, or it is not made."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

from graphdb.analysis.objects import Analysis, Block, Op, Tensor
from graphdb.display import counted
from graphdb.ingest.profiles.profile import Kernel, Shapes, Timings, common_shapes

# What ONNX Runtime puts after the name of a node or tensor, to name a kernel that it made from it.
_MADE_FROM = re.compile(r"(?:_nchwc|_nhwc|_token_\d+|/\w+Fusion/|_quant)+$")
# The kernels that show that ONNX Runtime changed the layout, and with it the shapes of nodes that it kept.
_RELAID = re.compile(r"_nchwc|_nhwc|^Reorder(?:In|Out)put|^Nhwc|^QLinearConv")
_QUANTIZED_OP = re.compile(r"Quantize|QLinear|Integer|NBits|QGemm|QAttention")
_INTEGER_PRODUCTS = ("MatMulInteger", "ConvInteger", "QLinearMatMul", "QLinearConv", "MatMulNBits")
_TORCH_OP = re.compile(r"(?:torch\.ops\.)?(\w+)(?:\.|::)(\w+)(?:\.\w+)?")
_COSTLY = ("Convolution", "Product", "Recurrent")
_LEAST_RELATED = 1 / 3  # of a profile's kernels, which must bear a name of the model's
_MOST_CONTRADICTED = 1 / 5  # of those that bear a node's name, which an optimizer may have changed
_MOST_STRAY = 1 / 10  # of a trace's events, which may lie outside the model's runs


class OtherModel(Exception):
    """The profile was not made of this model, or not at these sizes. The message says what shows it."""


class Measurement(NamedTuple):
    kernel: Kernel
    op: Op | None
    is_inner: bool = False  # its time is part of another kernel's


class Matching(NamedTuple):
    runs: int | None
    measurements: list[Measurement]
    is_stale: bool = False  # its times are not those of the model as it is now


def match(analysis: Analysis, timings: Timings) -> Matching:
    steps = [op for op in analysis.ops if op.step is not None]
    names = {kernel.name for kernel in timings.kernels}
    if timings.sequence and 2 * sum(op.node.name in names for op in steps) <= len(steps):
        return _by_order(analysis, timings.sequence)
    is_relaid = any(_RELAID.search(word or "") for k in timings.kernels for word in (k.name, k.op))
    matcher = _NameMatcher(analysis, is_relaid=is_relaid)
    measurements = list(matcher.match(timings.kernels, analysis.blocks[:1], is_inner=False))
    matcher.check(measurements, is_whole_run=any(kernel.op for kernel in timings.kernels))
    return Matching(timings.runs, measurements)


def unmatched(timings: Timings) -> Matching:
    """A profile that no longer fits its model. A trace's runs are unknown then, so its ops are summed."""
    if timings.sequence:
        return Matching(None, _summed(timings.sequence, runs=1), is_stale=True)
    return Matching(timings.runs, [Measurement(kernel, None) for kernel in timings.kernels], is_stale=True)


def input_shapes(matching: Matching) -> dict[str, tuple[int, ...]]:
    """The shapes that the main graph's inputs had, as far as the kernels that read them tell."""
    shapes = {}
    for kernel, op, _ in matching.measurements:
        if op and kernel.operands is not None:
            for tensor, shape in _paired(_operands(op), kernel.operands) or ():
                if _is_model_input(tensor):
                    shapes[tensor.value.name or ""] = tuple(shape)
    return shapes


def known_inputs(analysis: Analysis) -> dict[str, list[int]]:
    """The shapes of those inputs of the model that have all their sizes."""
    sized = (t for t in analysis.tensors if _is_model_input(t) and t.type.elements is not None)
    return {tensor.value.name or "": [size or 0 for size in tensor.type.shape or ()] for tensor in sized}


def has_varying_inputs(matching: Matching) -> bool:
    return any(
        op and kernel.has_varied and any(map(_is_model_input, _operands(op)))
        for kernel, op, is_inner in matching.measurements
        if not is_inner
    )


def _is_model_input(tensor: Tensor) -> bool:
    return tensor.role == "input" and tensor.op.kind == "Input" and not tensor.op.block.owner


class _NameMatcher:
    def __init__(self, analysis: Analysis, *, is_relaid: bool) -> None:
        self._analysis = analysis
        self._is_relaid = is_relaid
        self._ops: dict[Block, list[Op]] = defaultdict(list)
        self._bodies: dict[Op, list[Block]] = defaultdict(list)
        self._contradictions: list[str] = []
        for op in analysis.ops:
            self._ops[op.block].append(op)
        for block in analysis.blocks:
            if block.owner:
                self._bodies[block.owner].append(block)

    def match(
        self, kernels: Sequence[Kernel], blocks: list[Block], *, is_inner: bool
    ) -> Iterator[Measurement]:
        named = self._by_name(blocks)
        uses = Counter(kernel.name for kernel in kernels)
        for kernel in kernels:
            candidates = named.get(kernel.name or "", [])
            is_unique = len(candidates) == 1 and uses[kernel.name] == 1
            op = candidates[0] if is_unique and self._is_same(kernel, candidates[0]) else None
            yield Measurement(kernel, op, is_inner)
            if kernel.inner:
                yield from self.match(kernel.inner, self._bodies[op] if op else [], is_inner=True)

    def _by_name(self, blocks: list[Block]) -> dict[str, list[Op]]:
        """ONNX Runtime calls a node without a name `<op>_<index>`, and counts no constants."""
        named = defaultdict(list)
        reached = list(blocks)
        for block in reached:
            ops = [op for op in self._ops[block] if op.node.op and op.family not in ("Stored", "Boundary")]
            for index, op in enumerate(ops):
                named[op.node.name or ""].append(op)
                if op.results and op.node.name in (None, op.results[0].value.name):
                    named[f"{op.node.op}_{index}"].append(op)
                if op.kind == "Call":  # a runtime runs its body in its place
                    reached += self._bodies[op]
            for op in self._ops[block]:
                if op.node.op is None and op.step is not None:
                    named[op.node.name or ""].append(op)
        return {name: list(dict.fromkeys(ops)) for name, ops in named.items()}

    def _is_same(self, kernel: Kernel, op: Op) -> bool:
        if kernel.is_fused and not self._analysis.model.attrs.get("optimized"):
            return False
        if kernel.op is not None and kernel.op != op.node.op:
            return False
        contradiction = _contradiction(kernel, op)
        if contradiction and not (self._is_relaid and _could_be_relaid(kernel, op)):
            self._contradictions.append(contradiction)
        return contradiction is None

    def check(self, measurements: Sequence[Measurement], *, is_whole_run: bool) -> None:
        """Raise OtherModel unless the kernels that did not match could be an optimizer's work."""
        analysis = self._analysis
        matched = {found.op for found in measurements if found.op}
        if len(self._contradictions) > _MOST_CONTRADICTED * (len(matched) + len(self._contradictions)):
            raise OtherModel(self._contradictions[0])
        names = {op.node.name for op in analysis.ops} | {tensor.value.name for tensor in analysis.tensors}
        left = [found.kernel for found in measurements if not found.op and not found.is_inner]
        foreign = [kernel for kernel in left if _MADE_FROM.sub("", kernel.name or "") not in names]
        outer = sum(not found.is_inner for found in measurements)
        if outer - len(foreign) < _LEAST_RELATED * outer:
            kernels = counted(outer, "kernel")
            raise OtherModel(f"{len(foreign):,} of its {kernels} are unknown here, such as {foreign[0].name}")
        if not is_whole_run:
            return
        _check_precision(analysis, [found.kernel for found in measurements])
        missed = [op for op in analysis.blocks[0].steps if op.family in _COSTLY and op not in matched]
        extra = [k for k in foreign if analysis.look_up(k.op or "", None).kind in ("Conv", "MatMul")]
        if missed and not left:
            raise OtherModel(f"it never ran {missed[0].node.name}")
        if extra and not missed and len(analysis.blocks) == 1:
            raise OtherModel(f"it ran {extra[0].name}, which the model lacks")


def _could_be_relaid(kernel: Kernel, op: Op) -> bool:
    """Whether the kernel's shape is the op's with the channels last, or in blocks that are padded."""
    if not (kernel.operands and op.operands) or (known := _operands(op)[0].type.shape) is None:
        return False
    ran = list(kernel.operands[0])
    if len(ran) == len(known) + 1:  # the blocks have an axis of their own
        ran.pop()
    if len(ran) != len(known) or len(known) < 3:
        return False
    pixels = (known[0], *known[2:])
    return _agree(pixels, [ran[0], *ran[2:]]) or _agree(pixels, ran[:-1])


def _check_precision(analysis: Analysis, kernels: Sequence[Kernel]) -> None:
    """A quantized model keeps the names of its original, but no runtime turns one into the other."""
    ran = next((kernel for kernel in kernels if _QUANTIZED_OP.search(kernel.op or "")), None)
    if ran and not any(_QUANTIZED_OP.search(op.node.op or "") for op in analysis.ops):
        raise OtherModel(f"it ran {ran.name} ({ran.op}), and the model is not quantized")
    product = next((op for op in analysis.blocks[0].steps if op.node.op in _INTEGER_PRODUCTS), None)
    if product and not ran:
        raise OtherModel(
            f"it ran nothing quantized, and the model has {product.node.name} ({product.node.op})"
        )


def _by_order(analysis: Analysis, events: Sequence[Kernel]) -> Matching:
    """A trace of an exported program has one event for each of its ops, in order, and again for each run."""
    called = ((op, _TORCH_OP.fullmatch(op.node.op or "")) for op in analysis.ops if not op.node.bodies)
    program = [(op, f"{name[1]}::{name[2]}" if name else None) for op, name in called]
    calls: dict[Op, list[Kernel]] = defaultdict(list)
    stray: list[Kernel] = []
    runs = place = 0
    first_fault = ""
    while place < len(events):
        aligned = _align(program, events, place)
        if isinstance(aligned, str):
            first_fault = first_fault or aligned
            stray.append(events[place])
            place += 1
            if len(stray) > _MOST_STRAY * len(events):
                raise OtherModel(f"{first_fault}. Profile the program itself: exported.module()(x)")
            continue
        for op, event in aligned:
            calls[op].append(event)
        runs, place = runs + 1, place + len(aligned)
    measurements = []
    for op, own in calls.items():
        operands, has_varied = common_shapes([event.operands for event in own])
        time_us = median(event.time_us for event in own)
        kernel = Kernel(op.node.name, own[0].op, time_us, operands, has_varied=has_varied)
        measurements.append(Measurement(kernel, op))
    return Matching(runs, measurements + _summed(stray, runs))


def _summed(events: Sequence[Kernel], runs: int) -> list[Measurement]:
    """Events that belong to no node, with the time of each op in one run."""
    totals: dict[str | None, float] = defaultdict(float)
    for event in events:
        totals[event.op] += event.time_us
    return [Measurement(Kernel(None, op, total / runs), None) for op, total in totals.items()]


def _align(
    program: Sequence[tuple[Op, str | None]], events: Sequence[Kernel], start: int
) -> list[tuple[Op, Kernel]] | str:
    """One run from the event at `start` on, or why there is none. An op that is no step may have no event."""
    aligned: list[tuple[Op, Kernel]] = []
    for op, name in program:
        event = events[start + len(aligned)] if start + len(aligned) < len(events) else None
        if event is not None and event.op == name:
            if contradiction := _contradiction(event, op):
                return contradiction
            aligned.append((op, event))
        elif op.step is not None:
            return (
                f"it has {event.op if event else 'ended'} where the model has {op.node.name} ({op.node.op})"
            )
    return aligned or "the model has no ops"


def _contradiction(kernel: Kernel, op: Op) -> str | None:
    """A shape that the kernel had and the op cannot have."""
    is_sized = bool(op.operands) and all(tensor.type.elements is not None for tensor in _operands(op))
    if kernel.has_varied and is_sized and not op.block.owner:
        return f"it ran {op.node.name} at several sizes, where the model has one"
    for tensors, shapes in ((_operands(op), kernel.operands), (op.results, kernel.results)):
        for tensor, shape in (_paired(tensors, shapes) or ()) if shapes is not None else ():
            known = tensor.type.shape
            if known is not None and not _agree(known, shape):
                sizes = ", ".join("?" if size is None else str(size) for size in known)
                return f"it ran {op.node.name} on {list(shape)}, where the model has [{sizes}]"
    return None


def _agree(known: Sequence[int | None], shape: Sequence[int]) -> bool:
    return len(known) == len(shape) and all(
        size in (None, ran) for size, ran in zip(known, shape, strict=True)
    )


def _operands(op: Op) -> list[Tensor]:
    return [flow.tensor for flow in op.operands]


def _paired(tensors: Sequence[Tensor], shapes: Shapes) -> list[tuple[Tensor, Sequence[int]]] | None:
    """Each tensor with its shape in the profile, if that can be told.

    Profilers leave out scalars, or weights that the runtime has packed.
    """
    ranked = [tensor for tensor in tensors if tensor.type.shape != ()]
    computed = [tensor for tensor in ranked if tensor.role not in ("weight", "constant")]
    ranked_shapes = [shape for shape in shapes if shape]
    for listed in (ranked, computed):
        if len(listed) == len(ranked_shapes):
            return list(zip(listed, ranked_shapes, strict=True))
    return None
