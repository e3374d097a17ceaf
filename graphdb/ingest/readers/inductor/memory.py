"""The wrapper's memory as Python holds it, and the nodes and values that its reads and writes become.

A buffer is allocated, written by kernels under one name after another, and freed with its last name. The
first value written into it owns the memory, and all later ones are aliases.
"""

from dataclasses import dataclass, field

from graphdb.errors import DumpError
from graphdb.ingest.readers.inductor.syntax import Sizes
from graphdb.ir import Graph, Node, Use, Value

# Each call that is given a list reads all its items, so short lines could stand for any number of reads.
MAX_READS = 2_000_000


@dataclass(slots=True, eq=False)
class Layout:
    shape: Sizes | None = None
    strides: Sizes | None = None


@dataclass(slots=True, eq=False)
class Buffer:
    layout: Layout
    dtype: str | None = None
    device: str | None = None
    is_allocated: bool = False  # by the wrapper. A tensor that it is given may be a view of anything.
    owner: Value | None = None  # None until something is written
    contents: dict[str | None, Value] = field(default_factory=dict)  # by the name that wrote them
    is_reused: bool = False  # its contents are of use only to a kernel that updates them in place
    references: int = 0
    last_step: Node | None = None  # to read or write it


@dataclass(slots=True, eq=False)
class View:
    """A tensor of the wrapper."""

    buffer: Buffer
    layout: Layout
    name: str | None = None
    is_part: bool = False  # a slice of a concat, or a tensor in a pool
    dtype: str | None = None  # if it is not the buffer's


@dataclass(slots=True, eq=False)
class Items:
    """A list, or the results of `node`, which show only as they are picked."""

    items: dict[int, "Held"] = field(default_factory=dict)
    node: Node | None = None
    is_nested: bool = False  # a list among the results of `node`
    references: int = 0


Held = View | Items | None


def views_in(held: Held) -> list[View]:
    if isinstance(held, Items):
        return [item for item in held.items.values() if isinstance(item, View)]
    return [held] if held else []


class Memory:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.views: dict[Value, View] = {}  # types follow at the end, since the code states some of them late
        self.line: int | None = None
        self.device_index: int | None = None
        self._unwritten: dict[Buffer, View] = {}
        self._last_step: Node | None = None
        self._reads = 0

    def allocate(self, layout: Layout, dtype: str | None, device: str | None) -> View:
        if device and device != "cpu" and ":" not in device and self.device_index is not None:
            device = f"{device}:{self.device_index}"
        view = View(Buffer(layout, dtype, device, is_allocated=True), layout)
        self._unwritten[view.buffer] = view
        return view

    def result(self, node: Node, name: str | None) -> View:
        """A tensor that comes with memory of its own."""
        layout = Layout()
        view = View(Buffer(layout), layout, name)
        self.write(node, view)
        return view

    def read(self, node: Node, view: View) -> Value:
        self._reads += 1
        if self._reads > MAX_READS:
            raise DumpError(f"the kernels have more than {MAX_READS:,} operands", self.line)
        buffer = view.buffer
        if not buffer.contents:
            self._allocate_apart(view)
        buffer.last_step = node
        value = buffer.contents.get(view.name) if view.name else None
        if value and (view.is_part or len(buffer.contents) == 1):
            return value
        sources = buffer.contents.values()
        viewing = Node(view.name, "reinterpret_tensor", self.line, takes_step=False)
        viewing.inputs = [Use(source, port) for port, source in enumerate(sources)]
        self.graph.nodes.append(viewing)
        value = self._add_value(viewing, view)
        if len(sources) > 1:
            buffer.contents = {view.name: value}
        return value

    def write(self, node: Node, view: View) -> None:
        buffer = view.buffer
        if buffer.is_reused:
            buffer.contents, buffer.is_reused = {}, False
        buffer.contents[view.name] = self._add_value(node, view)
        buffer.last_step = node
        self._unwritten.pop(buffer, None)

    def add_step(self, node: Node) -> None:
        """Call it after the node's reads and writes."""
        for view in list(self._unwritten.values()):
            self._allocate_apart(view)
        node.takes_step, self._last_step = True, node
        self.graph.nodes.append(node)

    def hold(self, held: Held) -> None:
        if held:
            (held.buffer if isinstance(held, View) else held).references += 1

    def release(self, held: Held) -> None:
        if isinstance(held, Items):
            held.references -= 1
            if not held.references:
                self.clear(held)
        elif held:
            held.buffer.references -= 1
            if not held.buffer.references:
                self._free(held.buffer)

    def clear(self, held: Items) -> None:
        while held.items:
            self.release(held.items.popitem()[1])

    def _add_value(self, node: Node, view: View) -> Value:
        value = node.add_output(view.name)
        value.alias_of = view.buffer.owner
        view.buffer.owner = view.buffer.owner or value
        self.views[value] = view
        return value

    def _allocate_apart(self, view: View) -> None:
        """An allocation is a step only if the next kernel does not write the buffer."""
        whole = self._unwritten.get(view.buffer, view)
        node = Node(whole.name, "empty_strided", self.line, takes_step=True)
        self.write(node, whole)
        view.buffer.is_reused = True
        self.graph.nodes.append(node)

    def _free(self, buffer: Buffer) -> None:
        """Freeing is a step only if other kernels have run since the last one that used the buffer."""
        self._unwritten.pop(buffer, None)
        owner = buffer.owner
        if owner and owner.producer.takes_step and buffer.last_step is not self._last_step:
            self.graph.nodes.append(Node(None, "del", self.line, inputs=[Use(owner, 0)], takes_step=True))
