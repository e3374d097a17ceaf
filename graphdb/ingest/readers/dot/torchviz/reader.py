"""From torchviz's boxes and arrows to the neutral graph."""

from collections import defaultdict
from collections.abc import Iterator

from graphdb.ingest.readers.dot.torchviz.boxes import OUTPUT_COLOUR, SAVED_COLOUR, read_box, tensor_label
from graphdb.ingest.readers.dot.torchviz.operands import has_several_results, keeps_shape, ports, signature
from graphdb.ingest.readers.dot.tree import DotEdge, DotGraph, DotNode
from graphdb.ir import Graph, Model, Node, Order, Shape, TensorType, Use, Value


def read(dot: DotGraph) -> Model:
    return _Reader(dot).read()


class _Reader:
    def __init__(self, dot: DotGraph) -> None:
        self._dot = dot
        self._model = Model("torchviz", None, Order.FROM_OUTPUTS, Graph(dot.root.name), dot.line)
        self._nodes: dict[DotNode, Node] = {}
        self._box_shapes: dict[Node, Shape] = {}
        self._sources: dict[Node, list[Node]] = defaultdict(list)
        self._after: dict[Node, list[Node]] = defaultdict(list)
        self._savers: dict[DotNode, list[Node]] = defaultdict(list)
        self._seen_shapes: dict[Value, set[Shape]] = defaultdict(set)

    def read(self) -> Model:
        for box in self._dot.nodes.values():
            self._add_box(box)
        for edge in self._dot.edges:
            self._add_arrow(edge)
        for node, after in self._after.items():
            node.after = tuple(after)
        self._connect()
        self._find_shapes()
        self._note_unnamed_leaves()
        self._note_untold_convs()
        return self._model

    def _add_box(self, box: DotNode) -> None:
        node, shape = read_box(box, self._model)
        self._nodes[box] = node
        self._model.graph.nodes.append(node)
        if shape is not None:
            self._box_shapes[node] = shape
        if node.kind in (None, "Other"):
            node.add_output()
        if node.op and box.attrs.get("fillcolor") == OUTPUT_COLOUR:
            output = Node(None, None, box.line, "Output")
            self._model.graph.nodes.append(output)
            self._sources[output].append(node)

    def _add_arrow(self, edge: DotEdge) -> None:
        tail, head = self._nodes[edge.tail], self._nodes[edge.head]
        if edge.attrs.get("dir") == "none":
            if tail.op:
                self._savers[edge.head].append(tail)
        elif edge.attrs.get("style") != "dotted" and tail.outputs:
            if head.kind != "SavedTensor":
                self._sources[head].append(tail)
                return
            self._see(tail.outputs[0], self._box_shapes.get(head))  # the base of a returned view
        self._after[head].append(tail)

    def _connect(self) -> None:
        for node, sources in self._sources.items():
            if node.op:
                places = ports(node.op, tuple(map(self._parameter_rank, sources)))
                node.inputs = [
                    Use(source.outputs[0], port) for source, port in zip(sources, places, strict=True)
                ]
        taken = {use.value for node in self._sources for use in node.inputs}
        for node, sources in self._sources.items():
            if not node.op:
                node.inputs = [Use(self._returned(source, node, taken), 0) for source in sources]

    def _returned(self, source: Node, output: Node, taken: set[Value]) -> Value:
        """Each output box is a tensor of its own, even where several come from one op."""
        value = source.outputs[0]
        if value in taken and has_several_results(source.op or ""):
            value = source.add_output()
        taken.add(value)
        if output in self._box_shapes:
            self._seen_shapes[value].add(self._box_shapes[output])
        return value

    def _parameter_rank(self, node: Node) -> int | None:
        """The rank of the parameter that `node` is, hands on or transposes."""
        for ops in (("TBackward", "TBackward0"), ("AccumulateGrad",)):
            if node.op in ops and node in self._sources:
                node = self._sources[node][0]
        shape = self._box_shapes.get(node)
        return None if shape is None else len(shape)

    def _find_shapes(self) -> None:
        for node, name, shape in (*self._saved_tensors(), *self._saved_sizes()):
            # A max pool saves only its indices, which have the shape of its result.
            if name == "result" or (name == "result1" and "MaxPool" in (node.op or "")):
                self._see(node.outputs[0], shape)
            operands = signature(node.op or "")
            for use in node.inputs[: len(operands)]:
                if use.port is not None and name in operands[use.port].names:
                    self._see(use.value, shape)
        for value, shapes in self._seen_shapes.items():
            if len(shapes) == 1 and value.type.shape is None:
                value.type = TensorType(shape=shapes.pop())
        if self._seen_shapes:
            self._spread_shapes()

    def _spread_shapes(self) -> None:
        """A relu saves its result, and so tells the shape of the conv before it."""
        alike: dict[Value, list[Value]] = defaultdict(list)
        for node in self._sources:
            operand = node.inputs[0] if node.op and keeps_shape(node.op) else None
            if operand and operand.port == 0 and not has_several_results(operand.value.producer.op or ""):
                alike[operand.value].append(node.outputs[0])
                alike[node.outputs[0]].append(operand.value)
        known = [value for value in alike if value.type.shape is not None]
        for value in known:
            for other in alike[value]:
                if other.type.shape is None:
                    other.type = value.type
                    known.append(other)

    def _see(self, value: Value, shape: Shape | None) -> None:
        if shape is not None and not has_several_results(value.producer.op or ""):
            self._seen_shapes[value].add(shape)

    def _saved_tensors(self) -> Iterator[tuple[Node, str | None, Shape | None]]:
        """A tensor is declared anew after each link to it, under the name by which that op knows it."""
        for box, savers in self._savers.items():
            labels = [attrs for attrs in box.statements if attrs.get("fillcolor") == SAVED_COLOUR]
            named = [label for label in map(tensor_label, labels) if label.name]
            if len(named) == len(savers):
                yield from ((saver, *label) for saver, label in zip(savers, named, strict=True))

    def _saved_sizes(self) -> Iterator[tuple[Node, str, Shape]]:
        for node in self._sources:
            for key, sizes in (node.raw or {}).items():
                if key.endswith("_sizes") and isinstance(sizes, list) and all(map(_is_size, sizes)):
                    yield node, key.removesuffix("_sizes").removesuffix("_sym"), tuple(sizes)

    def _note_unnamed_leaves(self) -> None:
        leaves = [node for node in self._model.graph.nodes if node.kind == "Parameter"]
        unnamed = [node for node in leaves if node.outputs[0].name is None]
        if 0 < len(unnamed) < len(leaves):
            message = f"{len(unnamed)} of the parameters have no name, and may be inputs with a gradient."
            self._model.inform(unnamed[0].line, "unnamed-parameter", message)

    def _note_untold_convs(self) -> None:
        convs = (node for node in self._model.graph.nodes if node.op == "ConvolutionBackward0")
        if conv := next((node for node in convs if "transposed" not in (node.raw or {})), None):
            message = "Without show_attrs=True, a transposed conv looks like any other, and is a Conv."
            self._model.inform(conv.line, "untold-transposed", message)


def _is_size(size: object) -> bool:
    return type(size) is int and 0 <= size < 2**63
