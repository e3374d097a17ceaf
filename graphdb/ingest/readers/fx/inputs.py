"""Telling weights, buffers and gradients among an FX graph's inputs."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

from graphdb.ingest.readers.fx.program import InputKinds
from graphdb.ingest.readers.fx.statements import is_aten_op
from graphdb.ingest.readers.pytorch import mark_stored
from graphdb.ingest.readers.scanning import Lines
from graphdb.ir import Model, Node, Phase, Sort, Value

_StoredRole = Literal["weight", "constant"]

_ROLE_OF_KIND: dict[str, _StoredRole] = {
    "PARAMETER": "weight",
    "BUFFER": "constant",
    "CONSTANT_TENSOR": "constant",
    "parameters": "weight",
    "buffers": "constant",
    "p": "weight",
    "b": "constant",
    "c": "constant",
}

# The graph signature of an ExportedProgram: from PyTorch 2.7, from 2.2, and in 2.1.
_SIGNATURE_LINE = re.compile(r"^(?P<name>\w++): (?P<kind>[A-Z_]++)(?: target='(?P<target>[^'\n]*+)')?", re.M)
_INPUT_SPEC = re.compile(
    r"InputKind\.(?P<kind>\w++): [0-9]++>,\s*+arg=\w++\(name='(?P<name>\w++)'[^()]*+\),"
    r"\s*+target=(?:'(?P<target>[^'\n]*+)')?"
)
_INPUTS_TO = re.compile(r"inputs_to_(parameters|buffers)=\{([^{}]*+)\}")
_PAIR = re.compile(r"'(\w++)': '([^']*+)'")
_RANGES = re.compile(r"(?:Range constraints|Symbol to range): (.*)")
_NEXT_DUMP = re.compile(r"def forward\(|graph\(")

_EXPORT_NAME = re.compile(r"([pbc])_(\w+?)(?:_(weight|bias|running_mean|running_var|num_batches_tracked))?")
DYNAMO_STORED_NAME = re.compile(r"[LlGg]_(\w*?)_(parameters|buffers)_(\w+)")
# Names that say nothing of what an input is: AOTAutograd's, and make_fx's for a flattened argument.
_ANONYMOUS = re.compile(r"arg[0-9]++_[0-9]++|[^\W\d]\w*_[0-9]++")


class Signature(NamedTuple):
    inputs: InputKinds
    ranges: str | None  # as printed: `{s0: VR[2, 64]}`


def read_signature(lines: Lines) -> Signature:
    """Read the `Graph signature:` after an ExportedProgram's code, if there is one."""
    parts, ranges = [next(lines, "")], None
    if not parts[0].lower().startswith("graph signature:"):
        return Signature({}, None)
    for line in lines:
        ranges = _RANGES.match(line)
        if ranges or _NEXT_DUMP.search(line):
            break
        parts.append(line)
    text = "\n".join(parts).partition("# outputs")[0]
    inputs: InputKinds = {
        spec["name"]: (spec["kind"], spec["target"])
        for pattern in (_SIGNATURE_LINE, _INPUT_SPEC)
        for spec in pattern.finditer(text)
    }
    for kind, pairs in _INPUTS_TO.findall(text):
        inputs |= {name: (kind, target) for name, target in _PAIR.findall(pairs)}
    return Signature(inputs, ranges[1] if ranges and ranges[1] != "{}" else None)


def describe_inputs(model: Model, kinds: InputKinds, dynamo_names: Mapping[str, str]) -> None:
    nodes = model.graph.nodes
    inputs = {node.name or "": node.outputs[0] for node in nodes if node.kind == "Input"}
    # Export puts what it lifted first, and only in graphs of ATen ops. Elsewhere `c_0` is the user's name.
    lifted = any(is_aten_op(node.op) for node in nodes)
    for name, value in inputs.items():
        if name in kinds:
            kind, target = kinds[name]
            _declare(value, kind, target or name)
        elif lifted and _EXPORT_NAME.fullmatch(name):
            declare_lifted(value)
        elif dynamo := DYNAMO_STORED_NAME.fullmatch(dynamo_names.get(name, name)):
            path = [*dynamo[1].split("_modules_")[1:], dynamo[3].removesuffix("_")]
            owner = dynamo[1].partition("_modules_")[0]
            _declare(value, dynamo[2], ".".join(path if owner == "self" else [owner, *path]))
        else:
            lifted = False
    if kinds and any(value.type.shape is not None for value in inputs.values()):
        # Export annotates every tensor. What it leaves bare is a number or string that it took as constant.
        for value in inputs.values():
            if value.sort is Sort.UNKNOWN:
                value.sort = Sort.PLAIN
    # A module that keeps its layers' weights, as `exported.module()` does, is not also passed any.
    keeps_weights = any(node.kind == "Parameter" and node.scope for node in nodes)
    model.weights_among_inputs = not kinds and not keeps_weights and _may_hide_weights(inputs)
    model.runs_ops_on_weights = bool(dynamo_names)  # in training, autocast casts each weight at every step
    _mark_phases(model, inputs)


def declare_lifted(value: Value) -> None:
    """Mark an input that is known to be a stored tensor, by the name that export gave it."""
    if export := _EXPORT_NAME.fullmatch(value.name or ""):
        _declare(value, export[1], ".".join(filter(None, export.groups()[1:])))
    else:
        mark_stored(value, value.name or "")


def _declare(value: Value, kind: str, stored_as: str) -> None:
    if kind in _ROLE_OF_KIND and value.sort in (Sort.TENSOR, Sort.UNKNOWN):
        value.sort, value.role, value.stored_as = Sort.TENSOR, _ROLE_OF_KIND[kind], stored_as
        value.producer.kind = "Parameter" if value.role == "weight" else "Constant"
    elif kind in ("CUSTOM_OBJ", "TOKEN") and value.sort is Sort.UNKNOWN:
        value.sort = Sort.PLAIN


def _may_hide_weights(inputs: dict[str, Value]) -> bool:
    tensors = [name for name, value in inputs.items() if value.sort is not Sort.PLAIN]
    if any(value.stored_as for value in inputs.values()):
        return False
    return len(tensors) > 1 and any(_ANONYMOUS.fullmatch(name) for name in tensors if name[:2] != "L_")


def _mark_phases(model: Model, inputs: dict[str, Value]) -> None:
    stage = model.tags.get("stage", "")
    tangents = [value.producer for name, value in inputs.items() if name.startswith("tangents_")]
    for node in tangents:
        node.phase = "backward"
    # A joint graph takes primals and tangents only. One that also takes saved results is the backward graph.
    takes_saved = any(not name.startswith(("primals_", "tangents_")) for name in inputs)
    if model.tags.get("phase") == "backward" or (tangents and takes_saved and "joint" not in stage):
        _set_phase(model.graph.nodes, "backward")
    # Until AOTAutograd has split it, a graph can also hold gradients that the user asked for.
    elif model.tags.get("phase") == "forward" and (stage.startswith("aot_") or "post_grad" in stage):
        _set_phase(model.graph.nodes, "forward")


def _set_phase(nodes: list[Node], phase: Phase) -> None:
    for node in nodes:
        if node.op:
            node.phase = phase
            for body in node.bodies:
                _set_phase(body.nodes, phase)
