"""From the bytes of a TFLite file to its programs, with every index checked."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from graphdb.errors import DumpError
from graphdb.ingest.readers.base import Sliceable
from graphdb.ingest.readers.tflite.flatbuffer import Flatbuffer, Table, damaged, enum_words
from graphdb.ingest.readers.tflite.options import read_options, subgraphs_named
from graphdb.ingest.readers.tflite.program import Operator, Program, Subgraph, Tensor
from graphdb.ingest.readers.tflite.tensors import TensorReader
from graphdb.ir import MAX_DEPTH

# Each op gets its own copy of a subgraph that it runs. This limits the bytes that all copies were read from.
_MOST_COPIED = 16 * 1024**2
_VERSIONS = ("min_runtime_version", "vela_version")  # metadata that is a short text
_LONGEST_VERSION = 64
_CONVERTERS: dict[str | None, str] = {"MLIR Converted.": "TFLite converter", "TOCO Converted.": "TOCO"}
_PLAN = "OfflineMemoryAllocation"
_PLAN_HEADER = 3  # a version, the number of subgraphs and the number of offsets


def parse_programs(data: Sliceable) -> list[Program]:
    """One for the first subgraph, for each signature's, and for each other that no op runs."""
    return _Parser(Flatbuffer(data)).programs()


class _Parser:
    def __init__(self, file: Flatbuffer) -> None:
        self.file = file
        self.root = file.root("Model")
        self.codes = [_read_code(table) for table in self.root["operator_codes"]]
        self.tensors = TensorReader(self.root)
        self.metadata = {
            table["name"]: self.tensors.buffer(table["buffer"]) for table in self.root["metadata"]
        }
        self.subgraphs: list[Subgraph] = []
        self.sizes: list[int] = []  # the bytes that each subgraph was read from

    def programs(self) -> list[Program]:
        tables = self.root["subgraphs"]
        for table in tables:
            before = self.file.bytes_read
            self.subgraphs.append(self.read_subgraph(table, len(tables)))
            self.sizes.append(self.file.bytes_read - before)
        self.subgraphs = self.tensors.with_known_ranks(self.subgraphs)
        self.add_planned_offsets()
        signatures: dict[int, Table] = {}
        for signature in self.root["signature_defs"]:
            _check_indices("a signature", "subgraph", [signature["subgraph_index"]], len(tables))
            signatures.setdefault(signature["subgraph_index"], signature)
        bodies = {body for subgraph in self.subgraphs for body in _bodies(subgraph)}
        entries = [
            index
            for index, subgraph in enumerate(self.subgraphs)
            if (index == 0 or index in signatures or index not in bodies)
            and (subgraph.operators or subgraph.inputs or subgraph.outputs)
        ]
        if not entries:
            raise DumpError("the TFLite file has no graph")
        self.check_nesting(entries)
        return [self.program(entry, signatures.get(entry)) for entry in entries]

    def read_subgraph(self, table: Table, subgraph_count: int) -> Subgraph:
        place = f"subgraph {len(self.subgraphs)}"
        tensors = [self.tensors.read(tensor) for tensor in table["tensors"]]
        inputs, outputs = ([i for i in table[side] if i != -1] for side in ("inputs", "outputs"))
        scales = [index for tensor in tensors for index in tensor.scales]
        _check_indices(place, "tensor", inputs + outputs + scales, len(tensors))
        self.count_names(tensors, outputs)
        operators = []
        for number, operator_table in enumerate(table["operators"]):
            who = f"operator {number} of {place}"
            operator = self.read_operator(operator_table, who)
            operands = [index for index in operator.inputs + operator.outputs if index != -1]
            _check_indices(who, "tensor", operands, len(tensors))
            _check_indices(who, "subgraph", operator.bodies, subgraph_count)
            self.count_names(tensors, operator.outputs + operator.inputs[1:2])
            self.file.count(len(operator.op))
            operators.append(operator)
        return Subgraph(table["name"] or None, tensors, list(dict.fromkeys(inputs)), outputs, operators)

    def count_names(self, tensors: list[Tensor], indices: list[int]) -> None:
        """Every node and result gets its own copy of a name, however many of them share it in the file."""
        self.file.count(sum(len(tensors[index].name or "") for index in indices if index != -1))

    def read_operator(self, table: Table, who: str) -> Operator:
        _check_indices(who, "operator code", [table["opcode_index"]], len(self.codes))
        op, is_custom, version = self.codes[table["opcode_index"]]
        options = read_options(table)
        if version != 1:
            options["op_version"] = version
        bodies = [] if is_custom else subgraphs_named(options)
        return Operator(op, is_custom, list(table["inputs"]), list(table["outputs"]), options, bodies)

    def add_planned_offsets(self) -> None:
        """TFLite Micro's plan has a place in the arena, or -1, for each tensor of each subgraph."""
        plan = self.file.read(self.metadata.get(_PLAN, range(0)))
        offsets = np.frombuffer(plan, "<i4", len(plan) // 4)[_PLAN_HEADER:].tolist()
        tensors = [tensor for subgraph in self.subgraphs for tensor in subgraph.tensors]
        for tensor, offset in zip(tensors, offsets, strict=False):
            if offset >= 0:
                tensor.raw["arena_offset"] = offset

    def check_nesting(self, entries: list[int]) -> None:
        bodies = {index: list(_bodies(subgraph)) for index, subgraph in enumerate(self.subgraphs)}
        try:
            innermost_first = list(TopologicalSorter(bodies).static_order())
        except CycleError as error:
            raise damaged(f"subgraph {error.args[1][0]} runs itself") from None
        depths: dict[int, int] = {}
        sizes: dict[int, int] = {}
        for index in innermost_first:
            depths[index] = max((depths[body] + 1 for body in bodies[index]), default=0)
            if depths[index] > MAX_DEPTH:
                raise DumpError(f"graphs are nested more than {MAX_DEPTH} deep")
            sizes[index] = self.sizes[index] + sum(sizes[body] + 32 for body in bodies[index])
        if sum(sizes[entry] for entry in entries) > self.file.bytes_read + _MOST_COPIED:
            raise DumpError(
                "the TFLite file's subgraphs run one another so often that a copy for each call "
                f"would add more than {_MOST_COPIED // 1024**2} MiB of graph"
            )

    def program(self, entry: int, signature: Table | None) -> Program:
        reached = {entry: self.subgraphs[entry]}
        pending = [entry]
        for index in pending:
            for body in _bodies(self.subgraphs[index]):
                if body not in reached:
                    reached[body] = self.subgraphs[body]
                    pending.append(body)
        raw: dict[str, Any] = {"version": self.root["version"]}
        for name in _VERSIONS:
            if version := self.file.read(self.metadata.get(name, range(0))[:_LONGEST_VERSION]).strip(b"\0"):
                raw[name] = version.decode(errors="replace")
        description = self.root["description"] or None
        key, input_keys = None, {}
        if signature:
            key = signature["signature_key"]
            input_keys = {
                item["tensor_index"]: name for item in signature["inputs"] if (name := item["name"])
            }
        return Program(entry, reached, key, input_keys, _CONVERTERS.get(description, description), raw)


def _read_code(table: Table) -> tuple[str, bool, int]:
    """The op's name, whether it is a custom one, and its version."""
    code = max(table["builtin_code"], table["deprecated_builtin_code"])  # files set either or both
    names = enum_words("BuiltinOperator")
    name = names[code] if 0 <= code < len(names) else f"BUILTIN_{code}"
    if name == "CUSTOM":
        return table["custom_code"] or name, True, table["version"]
    return name, False, table["version"]


def _bodies(subgraph: Subgraph) -> Iterator[int]:
    return (body for operator in subgraph.operators for body in operator.bodies)


def _check_indices(who: str, what: str, indices: list[int], count: int) -> None:
    for index in indices:
        if not 0 <= index < count:
            raise damaged(f"{who} names {what} {index}, of {count}")
