"""The results of OpenVINO's ops. Where ONNX has the same op, the rule only translates the call."""

from graphdb.ingest.readers.openvino.rules import arithmetic, indexing, layout, windows
from graphdb.ingest.sizes.rules.base import Rule

RULES: dict[str, Rule] = {
    op: rule
    for topic in (arithmetic, indexing, layout, windows)
    for ops, rule in topic.RULES.items()
    for op in ops.split()
}
