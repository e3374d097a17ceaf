"""Typed results, and following them through `tuple` and `get-tuple-element` to the op that made them."""

from __future__ import annotations

from dataclasses import dataclass

from graphdb.errors import DumpError
from graphdb.ir import UNKNOWN_TYPE, Node, Sort, TensorType, Value


@dataclass(frozen=True, slots=True, eq=False)
class Shape:
    """XLA's word for the whole type of a value: that of an array with its layout, or a tuple of shapes."""

    sort: Sort = Sort.UNKNOWN
    type: TensorType = UNKNOWN_TYPE
    element: str = ""  # the dump's word for the element type
    layout: str | None = None  # None if it is plain row-major
    members: tuple[Shape, ...] | None = None
    leaves: int = 1  # each empty tuple counts as one, so that this bounds the work on a shape

    @classmethod
    def of_tuple(cls, members: list[Shape]) -> Shape:
        return cls(
            Sort.CONTAINER, members=tuple(members), leaves=sum(member.leaves for member in members) or 1
        )


class Tuples:
    """A leaf is a result that is no tuple, as the instruction that made it has it."""

    def __init__(self) -> None:
        self._leaves: dict[Value, list[Value]] = {}

    def leaves(self, value: Value) -> list[Value]:
        found = self._leaves.get(value)
        return [value] if found is None else found

    def part(self, value: Value, path: list[int]) -> list[Value]:
        """The leaves of the member at one of XLA's shape indices, or none if there is no such member."""
        for index in path:
            if index >= len(value.members or ()):
                return []
            assert value.members
            value = value.members[index]
        return self.leaves(value)

    def add_results(self, node: Node, name: str, shape: Shape) -> Value:
        """Give `node` a result for each leaf of `shape`, and return the value that stands for them all."""
        if shape.members is None:
            return _add_leaf(node, name, shape)
        containers: list[Value] = []
        whole = self._add_members(node, name, shape, (), containers)
        node.outputs += containers
        return whole

    def _add_members(
        self, node: Node, name: str, shape: Shape, path: tuple[int, ...], containers: list[Value]
    ) -> Value:
        member_name = f"{name}{{{','.join(map(str, path))}}}" if path else name
        if shape.members is None:
            return _add_leaf(node, member_name, shape)
        first = len(node.outputs)
        container = Value(node, 0, member_name, Sort.CONTAINER)
        container.members = [
            self._add_members(node, name, member, (*path, index), containers)
            for index, member in enumerate(shape.members)
        ]
        self._leaves[container] = node.outputs[first:]
        containers.append(container)
        return container

    def pack(self, node: Node, name: str, shape: Shape) -> Value:
        value = node.add_output(name, sort=Sort.CONTAINER)
        value.members = [use.value for use in node.inputs]
        self._check_fit(node, sum(len(self.leaves(member)) for member in value.members), shape)
        self._leaves[value] = [leaf for member in value.members for leaf in self.leaves(member)]
        return value

    def take(self, node: Node, name: str, shape: Shape, index: int | None) -> Value:
        members = (node.inputs[0].value.members if node.inputs else None) or []
        if index is None or not 0 <= index < len(members):  # of a value that is never defined
            return self.add_results(node, name, shape)
        member = members[index]
        self._check_fit(node, len(self.leaves(member)), shape)
        if shape.members is None:
            value = _add_leaf(node, name, shape)
        else:
            value = node.add_output(name, sort=Sort.CONTAINER)
        value.members = member.members
        self._leaves[value] = self.leaves(member)
        return value

    def bind(self, parameter: Value, argument: Value) -> None:
        for leaf, outer in zip(self.leaves(parameter), self.leaves(argument), strict=False):
            leaf.bound_to = outer

    def _check_fit(self, node: Node, leaves: int, shape: Shape) -> None:
        """The limits count a tuple's leaves by its printed shape."""
        if leaves > max(shape.leaves, len(node.inputs)):
            raise DumpError(
                f"this tuple holds {leaves:,} values, but its shape has {shape.leaves:,}", node.line
            )


def _add_leaf(node: Node, name: str, shape: Shape) -> Value:
    value = node.add_output(name, shape.type, shape.sort)
    if shape.layout:
        value.attrs = {"layout": shape.layout}
    return value
