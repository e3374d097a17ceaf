"""What the passes work out about a model, beside the neutral graph that they leave untouched."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from graphdb import ir
from graphdb.analysis.vocabulary import Entry
from graphdb.schema.kinds import FAMILY_OF


@dataclass(slots=True, eq=False)
class Block:
    """The main graph or a body, with its steps. It becomes a row of the graph table."""

    id: int
    graph: ir.Graph
    owner: Op | None
    depth: int
    steps: list[Op] = field(default_factory=list)

    @property
    def repeats(self) -> bool:
        return self.owner is not None and self.owner.kind in ("Loop", "Scan")


@dataclass(slots=True, eq=False)
class Op:
    """A node of the dump with its meaning and its place in the order. It becomes a row of the node table."""

    id: int
    node: ir.Node
    block: Block
    entry: Entry
    kind: str
    family: str
    scope: ir.ScopePath
    phase: ir.Phase | None
    operands: list[Flow] = field(default_factory=list)  # those that the dump lists, not those through bodies
    results: list[Tensor] = field(default_factory=list)
    computes: bool = False  # makes or changes a tensor when the model runs, and so takes a step
    step: int | None = None
    attributes: dict[str, Any] | None = None
    macs: int | None = 0

    def set_kind(self, kind: str) -> None:
        self.kind, self.family = kind, FAMILY_OF[kind]

    def operand(self, name: str) -> Tensor | None:
        """The first tensor passed as the operand that the vocabulary calls `name`."""
        for flow in self.operands:
            if flow.name == name:
                return flow.tensor
        return None


@dataclass(slots=True, eq=False)
class Tensor:
    """A value that is a tensor, or one member of a tuple that an op returns."""

    id: int
    op: Op
    port: int
    value: ir.Value
    type: ir.TensorType
    returned: bool
    role: ir.Role = "activation"
    readers: list[Flow] = field(default_factory=list)
    alias_of: Tensor | None = None
    made_from: Sequence[Tensor] = ()  # if it is prepared from stored tensors alone: whose data it carries
    last_use: int | None = None
    last_step: int | None = None
    lifetime: int | None = None
    live_steps: range = range(0)  # the steps of its graph at which it counts towards the live bytes

    @property
    def owner(self) -> Tensor:
        """The tensor that owns this one's memory."""
        return self.alias_of or self

    @property
    def bytes(self) -> int | None:
        return self.type.bytes if self.value.bytes is None else self.value.bytes

    @property
    def first_step(self) -> int | None:
        return 0 if self.value.held_from_start else self.op.step

    @property
    def is_transient(self) -> bool:
        """Whether its memory is taken and given back while the graph runs."""
        return self.role in ("activation", "workspace") and self.op.step is not None


@dataclass(slots=True, eq=False)
class Flow:
    """A tensor reaching an op that reads it, with any packing and unpacking between them skipped."""

    tensor: Tensor
    reader: Op
    port: int | None = None
    position: int | None = None
    name: str | None = None  # the vocabulary's name for the operand
    operand: str = "data"  # what the reader takes it for: data, weight or bias


class Unpacked(NamedTuple):
    """What a weight with several numbers in each element holds, as far as that can be told."""

    numbers: int | None
    dtype: str | None


ScopeNames = tuple[str, ...]  # of a scope and those around it, from the top down


class Likeness(NamedTuple):
    """What a scope is like. A near copy also has the scope that it resembles, and how it differs."""

    fingerprint: str
    near_copy_of: ScopeNames | None = None
    difference: str | None = None


@dataclass(slots=True)
class Totals:
    steps: int | None = None
    parameters: int | None = None
    macs: int | None = None
    peak_bytes: int | None = None
    peak_step: int | None = None
    unsized_tensors: int | None = None
    uncosted_ops: int | None = None
    weight_bytes: int | None = None
    input_bytes: int | None = None
    resident_bytes: int | None = None  # the last two together, also where the dump does not tell them apart


@dataclass(slots=True, eq=False)
class Analysis:
    model: ir.Model
    look_up: Callable[[str, str | None], Entry]  # by an op's name and domain
    incidental: frozenset[str]  # the keys of `raw` that only name or place a node
    blocks: list[Block] = field(default_factory=list)  # each after the one around it
    ops: list[Op] = field(default_factory=list)  # in order of execution, a body straight after its owner
    op_of: dict[ir.Node, Op] = field(default_factory=dict)
    tensors: list[Tensor] = field(default_factory=list)
    tensor_of: dict[ir.Value, Tensor] = field(default_factory=dict)
    constants: dict[ir.Value, Any] = field(default_factory=dict)  # the values that are known before running
    flows: list[Flow] = field(default_factory=list)
    unpacked: dict[Tensor, Unpacked] = field(default_factory=dict)
    likeness: dict[ScopeNames, Likeness] = field(default_factory=dict)  # of each scope that has steps
    totals: Totals = field(default_factory=Totals)

    def add_tensor(self, op: Op, port: int, value: ir.Value) -> Tensor:
        tensor = Tensor(len(self.tensors), op, port, value, value.type, value.returned)
        self.tensors.append(tensor)
        op.results.append(tensor)
        return tensor

    def connect(self, flow: Flow) -> None:
        self.flows.append(flow)
        flow.tensor.readers.append(flow)
