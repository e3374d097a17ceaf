"""What the names of NNCF's nodes tell: the back end, scopes and, where no type is printed, ops."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache

from graphdb.ingest.readers.names import scope_of_name
from graphdb.ingest.readers.pytorch import is_buffer
from graphdb.ir import MAX_DEPTH, Node, ScopeLevel, ScopePath

_TENSORFLOW_OPS = {"Placeholder", "ReadVariableOp", "InputLayer", "TFOpLambda", "Conv2D", "Dense"}
_OPENVINO_OPS = {"Parameter", "Result", "Convolution"}
_BOUNDARY_OPS = {"nncf_model_input", "nncf_model_output"}
_HOOKS = "__nncf_hooks."

_BOUNDARY = re.compile(r"/?(nncf_model_(?:input|output))(?:_[0-9]+)?")
_TORCH_CALL = re.compile(r"(?:.*/)?([A-Za-z_]\w*)/[0-9]+", re.DOTALL)  # features/0/conv2d/0
_OLD_TORCH_CALL = re.compile(r".*/([A-Za-z_]\w*?)(?:_[0-9]+)?", re.DOTALL)  # Net/Conv2d[0]/conv2d_0
_FX_CALL = re.compile(r"([a-z_]\w*?)(?:_default)?(?:_[0-9]+)?")  # relu__1
_EXPORTED_OP = re.compile(r"(?:.*/)?([A-Z][A-Za-z0-9]*+)(?:_[^/]*+)?", re.DOTALL)  # /stem/Conv_1
_OPENVINO_QUANTIZER = re.compile(r"/fq_(?:input|output|weights)_[0-9]++\Z")
_ONNX_QUANTIZER = re.compile(r"(QuantizeLinear|DequantizeLinear)_")  # the quantized tensor's name follows
_WORDS_OF_WEIGHTS = re.compile(r"(?:^|[._])(?:weight|bias)(?:$|[._])")


def dialect_of_ops(ops: Collection[str]) -> str | None:
    if not _TENSORFLOW_OPS.isdisjoint(ops):
        return "tensorflow"
    if not _OPENVINO_OPS.isdisjoint(ops):
        return "openvino"
    own = [op for op in ops if op not in _BOUNDARY_OPS]
    if 2 * sum(op == "RELU" or not op[0].isupper() for op in own) >= len(own):
        return "torch"
    return "onnx" if len(own) < len(ops) else None


def dialect_of_names(names: Sequence[str], bracket: str) -> str | None:
    """`bracket` opens the shapes on the edges: PyTorch's are tuples, ONNX's and OpenVINO's lists."""
    if any(name.startswith("nncf_model_input") for name in names):
        return "onnx"
    if any(name.startswith("/nncf_model_") or _TORCH_CALL.fullmatch(name) for name in names):
        return "openvino" if bracket == "[" and any("::" in name for name in names) else "torch"
    if bracket == "[":
        return "openvino"
    return "torch" if "output" in names or any("]/" in name for name in names) else None


def scope_of(name: str, dialect: str | None) -> ScopePath:
    # A hook's parameter and a quantizer have names that quote the path of another node.
    if name.startswith(_HOOKS) or _ONNX_QUANTIZER.match(name):
        return ()
    if dialect != "torch":
        return scope_of_name(name)
    path, _, last = name.rpartition("/")
    return _torch_scope(path.rpartition("/")[0], False) if last.isdigit() else _torch_scope(path, True)


@lru_cache(maxsize=4096)
def _torch_scope(path: str, names_classes: bool) -> ScopePath:
    levels = filter(None, path.split("/", MAX_DEPTH))
    return tuple(ScopeLevel(level, level.partition("[")[0] if names_classes else None) for level in levels)


def operand_names(node: Node) -> Sequence[str]:
    """The operands of a call of torch.nn.functional, if ATen's op of that name orders them otherwise."""
    _, slash, last = (node.name or "").rpartition("/")
    if not slash:  # from FX, whose ops are ATen's
        return ()
    if node.op == "batch_norm":  # the tracer that numbers calls as `batch_norm/0` sees ATen's
        return () if last.isdigit() else ("input", "mean", "variance", "weight", "bias")
    return ("indices", "weight") if node.op in ("embedding", "embedding_bag") else ()


def infer_ops(nodes: Sequence[Node], dialect: str | None) -> None:
    """Give each node the op in its name or, if it has none, the kind that its place in the graph implies."""
    is_fx = dialect == "torch" and not any("/" in (node.name or "") for node in nodes)
    among_inputs = True  # inputs are listed first, though FX mixes them with what is stored
    for node in nodes:
        name = node.name or ""
        if boundary := _BOUNDARY.fullmatch(name):
            node.op = boundary[1]
        elif not node.inputs and not _is_source_op(name, dialect):
            node.kind = (
                "Input" if among_inputs and not _names_stored(name, dialect) else _stored_kind(name, dialect)
            )
        elif not node.outputs and _is_result(name, dialect, is_fx):
            node.kind = "Output"
        else:
            node.op = _op_in(name, dialect, is_fx)
            node.kind = None if node.op else "Other"
        among_inputs = among_inputs and (is_fx or node.kind == "Input") and not node.inputs


def _is_source_op(name: str, dialect: str | None) -> bool:
    """Whether a node that reads nothing is a call all the same, such as `arange`."""
    if dialect == "torch":
        return "/" in name and not name.startswith(_HOOKS)
    return dialect == "onnx"  # its initializers are no nodes


def _names_stored(name: str, dialect: str | None) -> bool:
    return bool(_WORDS_OF_WEIGHTS.search(name)) or is_buffer(name) or (dialect == "torch" and "." in name)


def _stored_kind(name: str, dialect: str | None) -> str:
    return "Parameter" if dialect == "torch" and not is_buffer(name) else "Constant"


def _is_result(name: str, dialect: str | None, is_fx: bool) -> bool:
    if dialect == "torch":
        return name == "output" if is_fx else "/" not in name
    return dialect == "openvino" and "Assign" not in name


def _op_in(name: str, dialect: str | None, is_fx: bool) -> str | None:
    if is_fx:
        call = _FX_CALL.fullmatch(name)
    elif dialect == "torch":
        call = _TORCH_CALL.fullmatch(name) or _OLD_TORCH_CALL.fullmatch(name)
    elif dialect == "openvino" and _OPENVINO_QUANTIZER.search(name):
        return "FakeQuantize"
    else:
        call = _ONNX_QUANTIZER.match(name) or _EXPORTED_OP.fullmatch(name)
    return call[1] if call else None
