"""The tensors that layers wrote under one name. Several may each fill a slice of one buffer."""

from typing import Any

from graphdb.ingest.readers.tensorrt.tensors import add_tensor, type_of
from graphdb.ir import UNKNOWN_TYPE, Graph, Node, Shape, Use, Value

_MOST_SLICES = 256  # that one reader is linked to, so that many readers of many slices stay cheap
_TEMPORARY = "__my"  # each region that Myelin compiles may use the same names for these


class Buffer:
    """TensorRT drops a concatenation where its operands can be written straight into its result."""

    def __init__(self, name: str, graph: Graph, places: dict[Node, int], most_read: int) -> None:
        self.name = name
        self.most_read = most_read  # the elements of the largest shape in which any layer reads it
        self.graph = graph
        self.places = places  # of the layers, in running order
        self.written: list[Value] = []
        self.unread = 0  # how many of the latest writes nothing has read
        self.joined: Value | None = None  # the whole, unless a write came after it

    def write(self, value: Value) -> None:
        self.written.append(value)
        self.unread += 1
        self.joined = None

    def read(self, tensor: dict[str, Any] | None) -> Value:
        """What a reader gets that lists the buffer as `tensor`. None stands for the engine's user."""
        listed = type_of(tensor) if tensor else UNKNOWN_TYPE
        if self.joined and listed.shape in (None, self.joined.type.shape):
            return self.joined
        slices = self.written if tensor is None else self._slices_that_fill(listed.shape)
        is_part = listed.elements is not None and listed.elements < self.most_read
        if len(slices) < self.unread and not is_part and not self.name.startswith(_TEMPORARY):
            slices = self.written[-self.unread :]  # the shapes do not tell, but each write must have a reader
        self.unread = 0
        if len(slices) > 1:
            self.joined = self._join(slices, tensor)
            return self.joined
        latest = reversed(self.written[-_MOST_SLICES:])
        fitting = next((value for value in latest if value.type.shape == listed.shape), self.written[-1])
        return self.joined or fitting

    def _slices_that_fill(self, whole: Shape | None) -> list[Value]:
        """The latest writes, as many as it takes to fill `whole` along the one axis on which it is larger."""
        slices: list[Value] = []
        filled = 0
        for value in reversed(self.written[-_MOST_SLICES:]):
            axes = _differing_axes([value.type.shape, whole])
            if len(axes) != 1 or not (value.type.shape and whole):
                break
            filled += value.type.shape[axes[0]] or 0
            if filled > (whole[axes[0]] or 0):
                break
            slices.append(value)
        return slices[::-1]

    def _join(self, slices: list[Value], tensor: dict[str, Any] | None) -> Value:
        node = Node(self.name, None, slices[-1].producer.line, "Concat", takes_step=False)
        node.inputs = [Use(value, port) for port, value in enumerate(slices)]
        whole = add_tensor(node, tensor or {"Name": self.name})
        sizes = [value.type.bytes for value in slices]
        if tensor is None:
            whole.type = slices[0].type._replace(shape=_joined_shape([value.type.shape for value in slices]))
            whole.bytes = None if None in sizes else sum(size or 0 for size in sizes)
        # The whole buffer is taken when its first slice is written.
        owners = {owner_of(value) for value in slices}
        first, *others = sorted(owners, key=lambda value: (self.places.get(value.producer, -1), value.port))
        if first.producer in self.places:
            size = whole.bytes or whole.type.bytes
            first.bytes = size and max(size, first.bytes or 0)
            for value in (*others, whole):
                value.alias_of = first
        self.graph.nodes.append(node)
        return whole


def owner_of(value: Value) -> Value:
    owner = value
    while owner.alias_of:
        owner = owner.alias_of
    return owner


def _differing_axes(shapes: list[Shape | None]) -> list[int]:
    known = [shape for shape in shapes if shape is not None and len(shape) == len(shapes[0] or ())]
    if len(known) < len(shapes):
        return []
    return [axis for axis, sizes in enumerate(zip(*known, strict=True)) if len(set(sizes)) > 1]


def _joined_shape(shapes: list[Shape | None]) -> Shape | None:
    """Slices of one shape do not tell along which axis they lie."""
    axes, first = _differing_axes(shapes), shapes[0]
    if len(axes) != 1 or first is None:
        return None
    sizes = [shape[axes[0]] for shape in shapes if shape]
    total = None if None in sizes else sum(size or 0 for size in sizes)
    return (*first[: axes[0]], total, *first[axes[0] + 1 :])
