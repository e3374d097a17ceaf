"""The nodes of the source model that a layer was made from, and the scope that they give it."""

import re

from graphdb.ingest.readers.names import scope_of_name
from graphdb.ingest.readers.tensorrt.document import Layer
from graphdb.ir import ScopePath

_ONNX_LAYER = "[ONNX Layer: "
_JOINTS = re.compile(r" \+ | \|\| |PWN\(|, ")
# What TensorRT calls the layers that it adds by itself.
_ADDED = (
    "Reformatting CopyNode",
    "reshape_before_",
    "reshape_after_",
    "{ForeignNode[",
    "[trainStation",
    "__my",
)
_UNNAMED = ("(Unnamed Layer*", "ONNXTRT_")
_TORCH_NODE = re.compile(r"\[\w+\]-\[[^\]]*\]-\[([^\]]*)\]")  # Torch-TensorRT: [type]-[op]-[path]
_MAIN_WORK = ("Conv", "Gemm", "MatMul")


def origins_of(layer: Layer) -> list[str]:
    """From 8.6 on, `Metadata` lists an ONNX model's nodes. Without it, the layer's name joins theirs."""
    metadata = layer.fields.get("Metadata")
    if isinstance(metadata, str) and _ONNX_LAYER in metadata:
        names = [part[: part.rfind("]")] for part in metadata.split(_ONNX_LAYER)[1:]]
    elif layer.name.startswith(_ADDED) or layer.name.endswith((" copy", "]_copy_input")):
        names = []
    else:
        names = list(map(_without_wrapping, _JOINTS.split(layer.name)))
    return [name for name in dict.fromkeys(names) if name and not name.startswith(_UNNAMED)]


def scope_of(origins: list[str]) -> ScopePath:
    """That of the conv or matmul, if there is one: the quantizer of its weight may stand before it."""
    paths = [name for name in origins if "/" in name]
    main = (path for path in paths if path.rpartition("/")[2].startswith(_MAIN_WORK))
    return scope_of_name(next(main, paths[0])) if paths else ()


def _without_wrapping(part: str) -> str:
    torch_node = _TORCH_NODE.match(part)
    return torch_node[1] if torch_node else part.rstrip(")")
