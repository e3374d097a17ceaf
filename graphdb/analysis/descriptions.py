"""What an op is, apart from every name: the facts by which two ops are the same, or differ."""

from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from graphdb.analysis.objects import Analysis, Flow, Op, Tensor
from graphdb.analysis.roles import multiplies_scales
from graphdb.ir import Shape

Description = dict[str, Any]
Labelled = Mapping[Op, bytes]  # ops in order, each with a hash of its description

# Operands whose values come from calibration. Like the values of weights, they are no part of the structure.
_CALIBRATED = {"scale", "zero_point", "low", "high"}
_LONGEST_PREPARATION = 8  # in ops, from a stored weight to its use
_LONGEST_VALUE = 40


def describe(analysis: Analysis, op: Op) -> Description:
    """Its kind, settings, results, and the operands that are stored or plain. The most telling come first."""
    node, entry = op.node, op.entry
    facts: Description = {"kind": _kind(op)}
    if not node.bodies:  # the op of a call is the name of its function
        facts["op"] = node.target or node.op
    if op.attributes:
        facts |= op.attributes
    for tensor in op.results:
        if tensor.role != "workspace":
            facts[f"result {tensor.port}" if tensor.port else "result"] = _size(tensor)
    is_quantized = op.family == "Quantization" or "zero_point" in entry.operands
    for named in (node.literals, node.raw):
        for key, value in named.items() if named else ():
            name = _operand_name(op, key) if isinstance(key, int) else key
            if name in facts or name in analysis.incidental or (is_quantized and name in _CALIBRATED):
                continue
            if not entry.is_default(name, value):
                facts[name] = value
    for use in node.inputs:
        if use.value in analysis.constants and use.value not in analysis.tensor_of:
            name = use.keyword or _operand_name(op, use.port)
            if not (is_quantized and name in _CALIBRATED):
                facts.setdefault(name, analysis.constants[use.value])
    for flow in op.operands:
        if is_stored(flow.tensor):
            facts.setdefault(_stored_name(flow), []).append(_stored(flow, is_quantized))
    return facts


def is_stored(tensor: Tensor) -> bool:
    return tensor.op.step is None and tensor.role in ("weight", "constant")


@lru_cache(maxsize=4096)
def type_text(dtype: str | None, shape: Shape | None) -> str:
    sizes = ", ".join("?" if size is None else str(size) for size in shape or ())
    return (dtype or "") + ("" if shape is None else f"[{sizes}]")


def _size(tensor: Tensor) -> object:
    return tensor.bytes if tensor.type.shape is None else type_text(tensor.type.dtype, tensor.type.shape)


def _operand_name(op: Op, port: int | None) -> str:
    names = op.entry.operands
    return names[port] if port is not None and port < len(names) else f"operand {port}"


def _stored_name(flow: Flow) -> str:
    return f"stored {flow.name or 'operand'}" if flow.operand == "data" else f"stored {flow.operand}"


def _stored(flow: Flow, is_quantized: bool) -> object:
    """A constant's value, or else the shape and the dtype in which the tensor is stored."""
    tensor = origin = flow.tensor
    for _ in range(_LONGEST_PREPARATION):
        if not origin.made_from:
            break
        origin = origin.made_from[0]
    is_setting = tensor.role == "constant" and not is_quantized and not multiplies_scales(flow.reader)
    if is_setting and origin.value.literal is not None:
        return origin.value.literal
    return type_text(origin.type.dtype, tensor.type.shape)


def difference(analysis: Analysis, usual: Labelled, odd: Labelled) -> str:
    """How the ops of a near copy differ from the usual ones, in a few words."""
    usual_kinds, odd_kinds = (Counter(map(_kind, side)) for side in (usual, odd))
    if usual_kinds != odd_kinds:
        parts = (("has", odd_kinds - usual_kinds), ("lacks", usual_kinds - odd_kinds))
        return "; ".join(f"{verb} {_listed(kinds)}" for verb, kinds in parts if kinds)
    gained = _unmatched(odd, usual)
    if not gained:
        return "is wired differently, or has other inputs"
    lost = next(op for op in _unmatched(usual, odd) if _kind(op) == _kind(gained[0]))
    old, new = describe(analysis, lost), describe(analysis, gained[0])
    key = next((key for key in new | old if repr(new.get(key)) != repr(old.get(key))), "kind")
    text = f"{new['kind']} has {key} {_text(new.get(key))} for {_text(old.get(key))}"
    others = len(gained) - 1
    return f"{text}, and {others:,} more {'op differs' if others == 1 else 'ops differ'}" if others else text


def canonical(facts: Description) -> str:
    return repr(sorted(facts.items()))


def _kind(op: Op) -> str:
    return "Add" if op.kind == "BiasAdd" else op.kind


def _unmatched(these: Labelled, those: Labelled) -> list[Op]:
    spare = Counter(those.values())
    unmatched = []
    for op, label in these.items():
        spare[label] -= 1
        if spare[label] < 0:
            unmatched.append(op)
    return unmatched


def _listed(kinds: Counter[str]) -> str:
    return ", ".join(kind if count == 1 else f"{count:,} {kind}" for kind, count in kinds.items())


def _text(value: object) -> str:
    if isinstance(value, list) and len(value) == 1:
        return _text(value[0])
    if isinstance(value, float):
        return f"{value:.6g}"
    return "none" if value is None else str(value)[:_LONGEST_VALUE]
