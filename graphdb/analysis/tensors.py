"""Finding the tensors among a model's values, and following them through plumbing to their readers."""

from collections.abc import Callable
from functools import cached_property

from graphdb import ir
from graphdb.analysis.containers import Content, Packed, Returned, next_port
from graphdb.analysis.flows import connect_operands
from graphdb.analysis.objects import Analysis, Op, Tensor
from graphdb.analysis.settings import setting
from graphdb.analysis.vocabulary import Trait
from graphdb.ir import Sort

# In an untyped dump, these families make tensors even from no tensor. `n * 2` on an int does not.
_MAKES_TENSORS = {"Boundary", "Stored", "Creation", "Stochastic", "Collective", "State", "Control", "Other"}
# These keep their kind when they yield no tensor. For the others that makes the op plain arithmetic.
_NEED_NO_TENSOR = {"Boundary", "Stored", "Control", "Bookkeeping", "Plumbing", "Other"}
_NEVER_TENSORS = {"Guard", "Effect"}
_UNTYPED_NON_TENSORS = {"Shape", "Arithmetic", *_NEVER_TENSORS}


def trace_tensors(analysis: Analysis) -> None:
    """Fill `tensors`, `constants` and the flows within graphs, and settle kinds that depend on operands."""
    tracer = _Tracer(analysis)
    for op in analysis.ops:
        tracer.visit(op)
    # Only now: on a cycle a value is read before it is made, and a returned list gains members late.
    readers = (op for op in analysis.ops if op.family != "Plumbing" and op not in tracer.list_ops)
    connect_operands(analysis, readers, tracer.contents)


class _Tracer:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.contents: dict[ir.Value, Content] = {}
        self.list_ops: set[Op] = set()
        self.plumbing: dict[str, Callable[[Op], None]] = {
            "Pack": self.pack,
            "Unpack": self.unpack,
            "GetItem": self.get_item,
            "GetAttr": self.get_attribute,
            "Forward": self.forward,
        }

    def visit(self, op: Op) -> None:
        traits = op.entry.traits
        if op.entry.choice and op.node.kind is None:
            self.choose_kind(op)
        if op.kind in self.plumbing:
            self.plumbing[op.kind](op)
        elif traits and Trait.GROWS_LIST in traits and not isinstance(self.first_operand(op), Tensor):
            self.grow_list(op)
        elif op.kind == "Container" or (traits and Trait.WORKS_ON_LISTS in traits and self.reads_list(op)):
            self.rearrange_lists(op)
        else:
            self.produce(op)

    def first_operand(self, op: Op) -> Content:
        inputs = op.node.inputs
        return self.contents.get(inputs[0].value) if inputs and not inputs[0].port else None

    def reads_list(self, op: Op) -> bool:
        return isinstance(self.first_operand(op), Packed | Returned)

    def operand_contents(self, op: Op) -> list[Content]:
        return [self.contents.get(use.value) for use in op.node.inputs]

    def choose_kind(self, op: Op) -> None:
        assert op.entry.choice
        by, kinds = op.entry.choice
        value: object
        if by == "tensors":
            value = sum(isinstance(content, Tensor) for content in self.operand_contents(op))
        else:
            value = op.phase if by == "phase" else setting(self.analysis, op, by)
        op.set_kind(kinds.get(str(value).lower(), op.kind))

    # Ops that make tensors

    def produce(self, op: Op) -> None:
        constants, tensor_of = self.analysis.constants, self.analysis.tensor_of
        for value in op.node.outputs:
            if value.members is not None:
                self.contents[value] = Packed([self.contents.get(member) for member in value.members])
                continue
            if value.literal is not None:
                constants[value] = value.literal
            elif value.bound_to in constants and not op.block.repeats:
                constants[value] = constants[value.bound_to]
            elif op.kind == "Constant" and value.sort is Sort.PLAIN:
                constants[value] = None
            if op.kind in _NEVER_TENSORS and value.bytes is None:
                continue
            sort = self.guess_sort(op, value) if value.sort is Sort.UNKNOWN else value.sort
            if sort is Sort.TENSOR:
                op.computes = True
                self.contents[value] = tensor_of[value] = self.analysis.add_tensor(op, value.port, value)
            elif sort is Sort.CONTAINER:
                op.computes = True
                self.contents[value] = Returned(op, value)
        if op.family in ("Boundary", "Stored"):
            op.computes = False
        elif op.node.takes_step is not None:
            op.computes = op.node.takes_step
        elif not op.computes:
            self.settle_without_tensor(op)

    def settle_without_tensor(self, op: Op) -> None:
        """An op that makes no tensor may still change one, or else is plain arithmetic."""
        if Trait.IN_PLACE in op.entry.traits and self.first_operand(op):
            op.computes = True
        elif op.family not in _NEED_NO_TENSOR:
            if op.node.outputs:
                op.set_kind("Arithmetic")
            else:
                op.computes = True

    def guess_sort(self, op: Op, value: ir.Value) -> Sort:
        family = op.family
        if op.kind in _UNTYPED_NON_TENSORS or value.literal is not None:
            return Sort.PLAIN
        if family not in _MAKES_TENSORS and not any(self.operand_contents(op)):
            return Sort.PLAIN
        may_be_several = family in ("Control", "Other") or Trait.SEVERAL_RESULTS in op.entry.traits
        return Sort.CONTAINER if may_be_several and value in self.taken_apart else Sort.TENSOR

    @cached_property
    def taken_apart(self) -> set[ir.Value]:
        """The values that are read as a tuple would be: unpacked, or indexed by a constant."""
        return {
            op.node.inputs[0].value
            for op in self.analysis.ops
            if op.node.inputs and (op.kind == "Unpack" or isinstance(self.literal_key(op), int | str))
        }

    def literal_key(self, op: Op) -> object:
        if op.kind == "GetAttr":
            name = setting(self.analysis, op, "name")
            return name if isinstance(name, str) and name in op.entry.conventions.members else None
        return setting(self.analysis, op, "index") if op.kind == "GetItem" else None

    def hold(self, value: ir.Value, content: Content) -> None:
        self.contents[value] = content
        if isinstance(content, Tensor):
            self.analysis.tensor_of[value] = content
            if content.type.shape is None and value.type.shape is not None:
                content.type = value.type

    # Plumbing

    def pack(self, op: Op) -> None:
        constants, inputs = self.analysis.constants, op.node.inputs
        for value in op.node.outputs:
            if value.sort is not Sort.PLAIN:
                self.contents[value] = Packed(self.operand_contents(op), Trait.KEYED not in op.entry.traits)
            elif all(use.value in constants for use in inputs):
                constants[value] = [constants[use.value] for use in inputs]

    def unpack(self, op: Op) -> None:
        source = self.first_operand(op)
        for index, value in enumerate(op.node.outputs):
            self.take(source, index, value)

    def get_item(self, op: Op) -> None:
        source = self.first_operand(op)
        if isinstance(source, Tensor):
            index = (op.node.literals or {}).get(1)
            parts = index if isinstance(index, list) else [index]
            gathers = any(self.operand_contents(op)[1:]) or any(isinstance(p, list | bool) for p in parts)
            op.set_kind("Gather" if gathers else "Slice")
            op.entry = op.entry._replace(traits=frozenset() if gathers else frozenset({Trait.VIEW}))
            self.produce(op)
            return
        for value in op.node.outputs:
            self.take(source, self.literal_key(op), value)

    def get_attribute(self, op: Op) -> None:
        source = self.first_operand(op)
        name, conventions = str(setting(self.analysis, op, "name")), op.entry.conventions
        if isinstance(source, Tensor):
            # An attribute that is not listed describes the tensor, as its shape and dtype do.
            op.set_kind(conventions.attributes.get(name, "Shape"))
            self.produce(op)
        elif source is not None:
            for value in op.node.outputs:
                self.take(source, conventions.members.get(name, name), value)
        elif any(value.sort in (Sort.TENSOR, Sort.CONTAINER) for value in op.node.outputs):
            op.set_kind("Constant")  # kept in a module; its role tells later whether it is a parameter
            self.produce(op)

    def forward(self, op: Op) -> None:
        constants = self.analysis.constants
        for value in op.node.outputs:
            source = op.node.inputs[value.port].value if value.port < len(op.node.inputs) else None
            content = self.contents.get(source) if source else None
            if source in constants:
                constants[value] = constants[source]
            if isinstance(content, Returned) and value.sort is Sort.TENSOR:
                self.take(content, 0, value)  # the result of a future
            elif content is None and value.sort is Sort.TENSOR:
                self.take(None, None, value)
            elif value.sort is not Sort.PLAIN:
                self.hold(value, content)

    def take(self, source: Content, key: object, value: ir.Value) -> None:
        """Let `value` be the member of `source` at `key`, which is None if only known when running."""
        if value.sort is Sort.PLAIN:
            return
        if isinstance(source, Returned):
            self.hold(value, self.member(source, key if isinstance(key, int | str) else value, value))
        elif isinstance(source, Packed) and any(source.items):
            if source.in_order and isinstance(key, int) and -len(source.items) <= key < len(source.items):
                self.hold(value, source.items[key])
            elif len(source.items) == 1:
                self.hold(value, source.items[0])
            else:
                self.hold(value, Packed([source], in_order=False))
        elif isinstance(source, Tensor):
            self.hold(value, source)
        elif value.sort is Sort.TENSOR:
            # Out of something that the dump does not show. No other node could be its producer.
            self.hold(value, self.analysis.add_tensor(self.analysis.op_of[value.producer], value.port, value))

    def member(self, source: Returned, key: object, value: ir.Value) -> Content:
        if key not in source.members:
            op = source.op
            if value.sort is Sort.CONTAINER or (value.sort is Sort.UNKNOWN and self.is_tuple(op, value)):
                source.members[key] = Returned(op, value, is_nested=True)
            elif isinstance(key, int) and key >= 0 and len(op.node.outputs) == 1 and not source.is_nested:
                source.members[key] = self.analysis.add_tensor(op, key, value)
            else:
                source.members[key] = self.analysis.add_tensor(op, next_port(op), value)
        return source.members[key]

    def is_tuple(self, op: Op, member: ir.Value) -> bool:
        """Of the ops that we know, only an LSTM nests tuples: (output, (hidden, cell))."""
        return op.kind in ("LSTM", "Call", "Other") and member in self.taken_apart

    def grow_list(self, op: Op) -> None:
        self.list_ops.add(op)
        op.set_kind("Container")
        target, *added = self.operand_contents(op) or [None]
        if op.node.inputs:
            self.analysis.constants.pop(op.node.inputs[0].value, None)
        if isinstance(target, Returned):
            target.members[op] = Packed(added, in_order=False)
        elif isinstance(target, Packed):
            target.added_by.update((len(target.items) + index, op) for index in range(len(added)))
            target.items += added
            target.in_order = False
        for value in op.node.outputs:
            self.contents[value] = target

    def rearrange_lists(self, op: Op) -> None:
        self.list_ops.add(op)
        op.set_kind("Container")
        for value in op.node.outputs:
            if value.sort is not Sort.PLAIN:
                self.contents[value] = Packed(self.operand_contents(op), in_order=False)
