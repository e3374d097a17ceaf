"""What NNCF writes on an edge: a shape, ports, and whether the elements are floats."""

import re

from graphdb.ingest.readers.dot.labels import SHAPE, label_lines, parse_shape
from graphdb.ingest.readers.dot.links import Link
from graphdb.ingest.readers.dot.tree import Attributes
from graphdb.ir import TensorType

_PORT = r"[0-9]{1,9}"

# Each release leaves out other parts, and the arrow is "->" or U+2192.
_LABEL = re.compile(
    rf"""(?: parallel_input_port_ids: \s*+ \[ (?P<parallel>[0-9, ]*+) \] ,? \s*+ )?+
    (?: (?:shape:?\s*+)?+ (?P<shape> {SHAPE} | torch\.Size\({SHAPE}\) | None ) \s*+ )?+
    (?: (?:ids\s*+)?+ (?P<output>{_PORT}|None) \s*+ (?:->|\u2192|\?) \s*+ (?P<input>{_PORT}|None) )?+""",
    re.VERBOSE,
)


def read_link(attrs: Attributes) -> Link | None:
    """None if the label is not one of NNCF's."""
    label = _parse_label(attrs)
    if label is None:
        return None
    shape = parse_shape(attrs.get("shape") or label["shape"] or "")
    output = _port(attrs.get("out_port_id") or label["output"])
    first = _port(attrs.get("in_port_id") or label["input"])
    others = map(int, re.findall(_PORT, label["parallel"] or ""))
    element = attrs.get("dtype") or ("int" if attrs.get("style") == "dashed" else None)
    return Link(TensorType(shape=shape), output, (first, *others), element)


def shape_bracket(attrs: Attributes) -> str:
    """The bracket that opens an edge's shape, which differs by back end; empty if it has no shape."""
    label = _parse_label(attrs)
    shape = (label["shape"] or "") if label else ""
    return "(" if shape.startswith("torch") else shape[:1]


def _parse_label(attrs: Attributes) -> re.Match[str] | None:
    return _LABEL.fullmatch(" ".join(label_lines(attrs, "")) if "label" in attrs else "")


def _port(text: str | None) -> int | None:
    return int(text) if text and re.fullmatch(_PORT, text) else None
