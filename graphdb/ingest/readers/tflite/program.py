"""What a TFLite file says of one entry point, without its weights. As JSON it is kept for binding sizes."""

import json
from typing import Any, NamedTuple, Self


class Tensor(NamedTuple):
    name: str | None
    dtype: str | None
    shape: list[int] | None  # as allocated, with a placeholder on each free axis; None for an unknown rank
    free_axes: list[int]
    may_lack_rank: bool  # the shape is empty, in a file that does not tell a scalar from an unknown rank
    is_handle: bool  # of a variable or a hash table
    is_state: bool
    buffer: str | None  # where its data is stored; equal for tensors that share theirs
    stored_bytes: int | None
    values: list[Any] | None  # of a stored shape, axis or scalar
    scales: list[int]  # the tensors that hold its scales and zero points, if it is quantized in blocks
    raw: dict[str, Any]


class Operator(NamedTuple):
    op: str
    is_custom: bool
    inputs: list[int]  # -1 for an operand that is left out
    outputs: list[int]
    options: dict[str, Any]
    bodies: list[int]  # the subgraphs that it runs


class Subgraph(NamedTuple):
    name: str | None
    tensors: list[Tensor]
    inputs: list[int]
    outputs: list[int]
    operators: list[Operator]


class Program(NamedTuple):
    """A subgraph that the user can run, with those that it runs in turn."""

    entry: int
    subgraphs: dict[int, Subgraph]
    signature: str | None
    input_keys: dict[int, str]  # the signature's names for the entry's input tensors
    producer: str | None
    raw: dict[str, Any]

    @property
    def main(self) -> Subgraph:
        return self.subgraphs[self.entry]

    def to_json(self) -> bytes:
        return json.dumps(self, separators=(",", ":")).encode()

    @classmethod
    def from_json(cls, text: bytes) -> Self:
        program = cls(*json.loads(text))
        subgraphs = {}
        for index, (name, tensors, inputs, outputs, operators) in program.subgraphs.items():
            subgraphs[int(index)] = Subgraph(
                name, list(map(Tensor._make, tensors)), inputs, outputs, list(map(Operator._make, operators))
            )
        input_keys = {int(index): key for index, key in program.input_keys.items()}
        return program._replace(subgraphs=subgraphs, input_keys=input_keys)


# These take a condition or an index first, and hand their bodies the other operands.
BRANCHES = ("IF", "STABLEHLO_CASE")
LOOPS = ("WHILE", "STABLEHLO_WHILE")  # their bodies are the condition, then the loop's body
CALLS = ("CALL", "STABLEHLO_COMPOSITE")


def passed_to_bodies(operator: Operator) -> list[int]:
    """The operands that a body's inputs start as. A reducer or comparator gets single elements instead."""
    if operator.op in BRANCHES:
        return operator.inputs[1:]
    return operator.inputs if operator.op in LOOPS + CALLS else []
