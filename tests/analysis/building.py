"""Small neutral graphs, for facts that a reader states and no short dump can."""

from graphdb.analysis.analyse import analyse
from graphdb.analysis.vocabulary import Vocabulary, parse_own_ops
from graphdb.ir import Graph, Model, Node, Order, TensorType, Use


class Builder:
    def __init__(self):
        self.graph = Graph()

    def add(self, op, operands, shape, dtype="float32", **facts):
        """Add a node, and return its one result. An operand of None leaves its port empty."""
        uses = [Use(value, port) for port, value in enumerate(operands) if value]
        self.graph.nodes.append(Node(op, op, inputs=uses, **facts))
        return self.graph.nodes[-1].add_output(op, TensorType(dtype, shape))

    def input(self, shape, dtype="float32", bound_to=None):
        value = self.add(None, [], shape, dtype, kind="Input")
        value.bound_to = bound_to
        return value

    def stored(self, shape, dtype="float32"):
        return self.add(None, [], shape, dtype, kind="Constant")

    def output(self, *values):
        uses = [Use(value, port) for port, value in enumerate(values)]
        self.graph.nodes.append(Node(None, None, kind="Output", inputs=uses))

    def call(self, kind, operands, fill, **facts):
        """Add an op with a body. `fill` gets the body's builder and inputs, and gives its result."""
        body = Builder()
        body.graph = Graph(**facts)
        result = fill(body, *(body.input(value.type.shape, bound_to=value) for value in operands))
        body.output(result)
        return self.add(kind, operands, result.type.shape, kind=kind, bodies=(body.graph,))

    def analyse(self, ops="", **facts):
        """Op names are ONNX's, and those of the vocabulary `ops`."""
        model = Model("test", "onnx", Order.LISTED, self.graph, prints_settings=True, **facts)
        return analyse(model, Vocabulary(own_ops=parse_own_ops(ops, "ops.toml")))
