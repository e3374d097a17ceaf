"""A format of one op a line, such as `y = dense x w : 8 4`, between `layers {` and `}`."""

import re
from pathlib import Path

from graphdb import DumpError
from graphdb.plugin import Format, Found, Graph, Model, Node, Order, TensorType, TextReader, Use

START = re.compile(r"layers \{$", re.MULTILINE)
OP = re.compile(r"(\w+) = (\w+)([\w ]*) : ([\d ]+)")


def read(text, offset, source):
    first_line, end = text.line_at(offset), text.content.find("}", offset)
    if end < 0:
        raise DumpError("the dump is cut short", first_line)
    model = Model("layers", dialect=None, order=Order.LISTED, graph=Graph(), line=first_line)
    if producer := source.sibling(f"{source.name}.producer"):
        model.producer = producer.decode().strip()
    values = {}
    for line, content in enumerate(text.content[offset:end].splitlines()[1:], first_line + 1):
        if match := OP.fullmatch(content.strip()):
            name, op, operands, shape = match.groups()
            node = Node(name, op, line)
            node.inputs = [Use(values[operand], port) for port, operand in enumerate(operands.split())]
            values[name] = node.add_output(name, TensorType("float32", tuple(map(int, shape.split()))))
            model.graph.nodes.append(node)
        elif content.strip():
            model.warn(line, "unread-line", "this line is no op")
    return Found(model, end + 1)


FORMAT = Format(
    "layers", version=1, readers=[TextReader(START, read)], vocabulary=Path(__file__).with_name("ops.toml")
)
