"""What torch.onnx.export notes on each node: the modules that it lies in, and the line that made it."""

import re
from functools import lru_cache

from onnx import NodeProto

from graphdb.ingest.readers.names import relative_name
from graphdb.ingest.readers.onnx.protos import text
from graphdb.ir import Node, ScopeLevel, ScopePath

_MODULE_NAMES = "pkg.torch.onnx.name_scopes"
_MODULE_CLASSES = "pkg.torch.onnx.class_hierarchy"
_STACK_TRACE = "pkg.torch.onnx.stack_trace"
_FRAME = re.compile(r'File "([^"\n]+)", line ([0-9]+)')


def read_metadata(proto: NodeProto, node: Node) -> None:
    metadata = {entry.key: text(entry.value) for entry in proto.metadata_props}
    if names := metadata.get(_MODULE_NAMES):
        node.scope = _scope(names, metadata.get(_MODULE_CLASSES, ""))
    if frame := _user_frame(metadata.get(_STACK_TRACE, "")):
        node.source = f"{frame[1]}:{frame[2]}"


def trim_metadata(proto: NodeProto) -> None:
    """Keep only what `read_metadata` reads."""
    for index in reversed(range(len(proto.metadata_props))):
        entry = proto.metadata_props[index]
        if entry.key == _STACK_TRACE and (frame := _user_frame(text(entry.value))):
            entry.value = frame[0]
        elif entry.key not in (_MODULE_NAMES, _MODULE_CLASSES):
            del proto.metadata_props[index]


@lru_cache(maxsize=4096)
def _scope(name_list: str, class_list: str) -> ScopePath:
    """Both are printed Python lists that start at the model and end at the op."""
    names, classes = _strings(name_list), _strings(class_list)
    if len(classes) != len(names):
        classes = [""] * len(names)
    return tuple(
        ScopeLevel(relative_name(name, parent), module.rpartition(".")[2] or None)
        for parent, name, module in zip(["", *names], names[:-1], classes, strict=False)
        if name
    )


def _strings(python_list: str) -> list[str]:
    return re.findall(r"'([^']*)'", python_list)


def _user_frame(stack_trace: str) -> re.Match[str] | None:
    """The innermost frame outside PyTorch itself, or else the innermost."""
    frames = list(_FRAME.finditer(stack_trace))
    outside = [frame for frame in frames if "/torch/" not in frame[1]]
    return (outside or frames)[-1] if frames else None
