"""What a structured op of the `linalg` dialect does, from its loops and the scalar ops in its body."""

import re
from typing import Any

from graphdb.ingest.readers.xla.windows import operand_shape, product
from graphdb.ir import Node, Sort

_MAP = re.compile(r"affine_map<\(([^()]*+)\)(?:\[[^]]*+\])? -> \((.*)\)>")
_CASTS = ("arith.ext", "arith.trunc", "arith.sitofp", "arith.uitofp", "arith.fpto", "arith.index_cast")
_REDUCTIONS = {"add": "ReduceSum", "mul": "ReduceProd", "max": "ReduceMax", "min": "ReduceMin"}
_REDUCTIONS |= {"and": "ReduceAll", "ori": "ReduceAny"}


def describe_linalg(node: Node, raw: dict[str, Any], body: list[str]) -> None:
    """`body` has the names of the scalar ops, without the one that yields."""
    op = node.op or ""
    if op.startswith("linalg.pooling_"):  # the second operand is there only for its shape
        node.settings = {"kernel": list(operand_shape(node, 1) or ())}
    elif op == "linalg.reduce":
        node.kind = _reduction(body or [key for key in raw if "." in key])
    elif op == "linalg.generic":
        _generic(node, raw, body)


def _reduction(body: list[str]) -> str:
    combining = [name for name in body if not name.startswith(_CASTS)]
    return _REDUCTIONS.get(combining[0].partition(".")[2][:3], "Reduce") if len(combining) == 1 else "Reduce"


def _generic(node: Node, raw: dict[str, Any], body: list[str]) -> None:
    listed = raw.get("indexing_maps")
    matches = [_MAP.fullmatch(str(text)) for text in listed] if isinstance(listed, list) else []
    maps = [match[2].replace(" ", "").split(",") if match[2] else [] for match in matches if match]
    computing = [name.partition(".")[2][:3] for name in body if not name.startswith(_CASTS)]
    if "reduction" not in str(raw.get("iterator_types")):
        node.kind = _parallel(node, maps, body, computing)
    elif len(maps) < 3 or "mul" not in computing or computing[-1] != "add":
        node.kind = _reduction(body)
    else:  # one multiply-accumulate for each turn of the loops
        slides = any("+" in index for indices in maps for index in indices)
        node.kind = "Conv" if slides else "MatMul"
        sizes: dict[str, int | None] = {}
        for port, indices in enumerate(maps):
            sizes.update(zip(indices, operand_shape(node, port) or (), strict=False))
        loops = next(match[1] for match in matches if match).replace(" ", "").split(",")
        node.settings = {"macs": product([sizes.get(loop) for loop in loops[:100]]), "layout": "?"}


def _parallel(node: Node, maps: list[list[str]], body: list[str], computing: list[str]) -> str | None:
    if "tensor.extract" in body:
        return "Gather"
    if len(computing) > 1:
        return "Map"
    if computing:
        node.target = next(name for name in body if not name.startswith(_CASTS))
        return None
    if body:
        return "Cast"
    if len(maps) < 2 or len(node.inputs) < 2 or node.inputs[0].value.sort is not Sort.TENSOR:
        return "Fill"
    if maps[0] == maps[-1]:
        return "Copy"
    return "Transpose" if sorted(maps[0]) == sorted(maps[-1]) else "Expand"
