"""The neutral graph: what a dump says, in objects that are the same for every format.

A reader fills in what the dump states and guesses nothing that the op's meaning would tell. Kinds,
tensors, flow, steps and lifetimes are worked out from it by `graphdb.analysis`.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, Literal, NamedTuple

from graphdb.ir.binding import DynamicSizes
from graphdb.ir.types import UNKNOWN_TYPE, TensorType

MAX_DEPTH = 100  # of graphs nested in graphs

Role = Literal["input", "weight", "constant", "activation", "workspace"]
Phase = Literal["forward", "backward", "optimizer"]


class Sort(Enum):
    """What kind of thing a value is."""

    TENSOR = auto()
    CONTAINER = auto()  # a list, tuple, dict or future that may hold tensors
    PLAIN = auto()  # holds no tensor: an int, a list of ints, a string, None, a module
    UNKNOWN = auto()  # the dump prints no type, so the op and its uses must tell


class Order(Enum):
    """How the order of steps is found."""

    LISTED = auto()  # the nodes stand in the order of execution
    READY_FIRST = auto()  # unknown: take the ready node that stands first
    FROM_OUTPUTS = auto()  # unknown: take depth-first post-order from the outputs


class ScopeLevel(NamedTuple):
    name: str
    module: str | None = None


ScopePath = tuple[ScopeLevel, ...]


@dataclass(slots=True, eq=False)
class Value:
    """One result of a node. Make it with `Node.add_output`."""

    producer: Node = field(repr=False)
    port: int
    name: str | None = None
    sort: Sort = Sort.TENSOR
    type: TensorType = UNKNOWN_TYPE
    role: Role | None = None  # only where the dump declares it
    literal: Any = None  # a constant's number, bool, string or short list of them; never weight values
    stored_as: str | None = None  # a stored tensor's dotted name, "fc.weight"; equal names are one tensor
    bound_to: Value | None = None  # for a body's input: the operand of the body's owner that it starts as
    raw: dict[str, Any] | None = None  # whatever else the dump says of it
    alias_of: Value | None = None  # whose memory it uses, where the dump tells and the op does not
    members: list[Value] | None = None  # of a tuple whose items are earlier results of the same node
    attrs: dict[str, Any] | None = None  # keys of schema.attributes that the dump states outright

    # What only a memory planner states.
    bytes: int | None = None
    held_from_start: bool = False
    held_to_end: bool = False
    returned: bool = False  # returned, though no Output node reads it


class Use(NamedTuple):
    """A value as an operand of a node."""

    value: Value
    port: int | None  # which operand, from 0, counting inline literals too; None if the dump does not tell
    position: int | None = None  # the place within an operand written as a list: cat([a, b])
    keyword: str | None = None  # the name of an operand passed by keyword


@dataclass(slots=True, eq=False)
class Node:
    """An operation, input, weight or output. Its `raw` must be encodable as JSON."""

    name: str | None
    op: str | None  # the dump's own word, or None if the dump only implies the node
    line: int | None = None
    kind: str | None = None  # set only where the op does not tell it: always if `op` is None
    scope: ScopePath = ()
    inputs: list[Use] = field(default_factory=list)
    outputs: list[Value] = field(default_factory=list)
    raw: dict[str, Any] | None = None  # attributes under the dump's names; numbers and lists as such
    literals: dict[int | str, Any] | None = None  # operands written inline, by port or keyword
    bodies: tuple[Graph, ...] = ()
    after: tuple[Node, ...] = ()  # the sources of control edges, which carry no value
    source: str | None = None  # the user's "file:line"
    opset: int | None = None
    phase: Phase | None = None  # only where the dump states it
    domain: str | None = None  # the library that `op` belongs to, where the dump names it apart
    calls_module: bool = False  # `op` is a module's class, and the module may hold weights that are not shown
    target: str | None = None  # the library routine that `op` calls, which is looked up before `op`
    takes_step: bool | None = None  # only where its results would mislead: a send makes no tensor, yet runs
    attrs: dict[str, Any] | None = None  # keys of schema.attributes that the dump states outright
    # What the dump tells in a form that no vocabulary could read, under our names for settings, which
    # docs/vocabulary.md lists. These come before `raw` and `literals`, and are not stored. None is unknown.
    settings: dict[str, Any] | None = None

    def add_output(
        self, name: str | None = None, type: TensorType = UNKNOWN_TYPE, sort: Sort = Sort.TENSOR
    ) -> Value:
        value = Value(self, len(self.outputs), name, sort, type)
        self.outputs.append(value)
        return value


@dataclass(slots=True, eq=False)
class Graph:
    """Nodes in the dump's order, those of kind Input and Output among them.

    A node may read values of the graphs around its own. A graph belongs to at most one node.
    """

    name: str | None = None
    nodes: list[Node] = field(default_factory=list)
    runs: int | None = None  # of a branch or a loop's body: how often, and with the same shapes each time
    is_one_kernel: bool = False  # of a call's body: it only explains a kernel, so its tensors take no memory


class Note(NamedTuple):
    line: int | None
    severity: Literal["info", "warning"]
    code: str
    message: str


@dataclass(slots=True, eq=False)
class Model:
    """One dump."""

    format: str
    dialect: str | None  # a built-in vocabulary, for the ops that the format's own lacks
    order: Order
    graph: Graph
    line: int | None = None
    producer: str | None = None
    tags: dict[str, str] = field(default_factory=dict)
    attrs: dict[str, Any] = field(default_factory=dict)  # keys of schema.attributes, and "raw"
    notes: list[Note] = field(default_factory=list)
    weights_among_inputs: bool = False  # weights may arrive as inputs that the dump does not mark
    prints_settings: bool = False  # a stride, axis or the like that is not printed has its default
    sizes: DynamicSizes | None = None  # where the format can be bound
    states_steps: bool = False  # every node that has an op, or is of kind Other, takes a step
    states_aliases: bool = False  # a result shares memory only where `Value.alias_of` says so
    runs_ops_on_weights: bool = False  # a cast or copy of a stored tensor is a step, and gives an activation

    def warn(self, line: int | None, code: str, message: str) -> None:
        """Record something that was not understood, so that answers may be wrong."""
        self.notes.append(Note(line, "warning", code, message))

    def inform(self, line: int | None, code: str, message: str) -> None:
        """Record something that was skipped or guessed without harm."""
        self.notes.append(Note(line, "info", code, message))
