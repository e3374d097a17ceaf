"""Which results XLA keeps in the memory of an operand, and which copies that forces."""

import re
from collections.abc import Iterable

from graphdb.ingest.readers.hlo.syntax import Instruction
from graphdb.ingest.readers.xla.tuples import Tuples
from graphdb.ir import Node, Sort, Value

_PATH = r"\{([\d,\s]*+)\}"
_ALIAS = re.compile(rf"{_PATH}\s*+:\s*+\(\s*+(\d{{1,9}})\s*+,\s*+{_PATH}")
_DONOR = re.compile(rf"\(\s*+(\d{{1,9}})\s*+,\s*+{_PATH}")
_MEMORY_SPACE = re.compile(r"(?<![A-Z])S\(\d++\)")

_PASSES_ON = {"bitcast", "opt-barrier", "add-dependency", "domain", "while"}
_WRITES_IN_PLACE = {"dynamic-update-slice", "scatter"}
_CALLS = {"fusion", "call"}
# The result of a start is (operands, new results, flags), except for these: where in it the operands stand,
# and where what the done returns.
_STARTS: dict[str, tuple[list[int] | None, list[int] | None]] = {
    "copy-start": ([1], [0]),
    "all-reduce-start": (None, []),
    "send": ([0], None),
    "recv": (None, [0]),
}
_USUAL_START = ([0], [1])


def is_start(opcode: str) -> bool:
    return opcode.endswith("-start") or opcode in _STARTS


class Memory:
    """Fills `Value.alias_of`, always with the owner of the memory, and the causes of copies."""

    def __init__(self, tuples: Tuples, is_scheduled: bool) -> None:
        self._tuples, self._is_scheduled = tuples, is_scheduled
        self._overwritten: dict[Value, str] = {}  # the owners whose memory is written again, and by what
        self._copies: list[tuple[Node, Value, Value]] = []  # each with its operand and its result
        self._awaited: dict[Node, list[Value]] = {}  # for a start or update, what its done will return

    def alias(self, node: Node, instruction: Instruction, whole: Value, returned: list[Value]) -> None:
        """`whole` is the instruction's result, and `returned` has the leaves that its body returns."""
        opcode = instruction.opcode
        if not node.inputs:
            return
        if is_start(opcode) or opcode.endswith(("-done", "-update")):
            self._asynchronous(node, opcode, whole)
        if opcode in ("copy", "copy-start") and (results := self._tuples.leaves(whole)):
            self._copies += [(node, operand, results[0]) for operand in self._operands(node)[:1]]
        if not self._is_scheduled:
            return
        if opcode in _PASSES_ON:
            self._share(self._tuples.leaves(whole), self._tuples.leaves(node.inputs[0].value), node)
        elif opcode in _WRITES_IN_PLACE:
            self._share(self._tuples.leaves(whole), self._operands(node), node)
        elif opcode in _CALLS:
            self._through_body(node, self._tuples.leaves(whole), returned)
        for result, port, operand in _ALIAS.findall(
            instruction.attributes.get("output_to_operand_aliasing", "")
        ):
            if int(port) < len(node.inputs) and not is_start(opcode):
                operands = self._tuples.part(node.inputs[int(port)].value, _path(operand))
                self._share(self._tuples.part(whole, _path(result)), operands, node)

    def donate(self, header: dict[str, str], parameters: dict[int, Value], root: Value) -> None:
        """Mark the donated parameters, and put each output that the header pairs with one in its memory."""
        pairs = _ALIAS.findall(header.get("input_output_alias", ""))
        pairs += [(None, *donor) for donor in _DONOR.findall(header.get("buffer_donor", ""))]
        for result, number, path in pairs:
            parameter = parameters.get(int(number))
            donated = self._tuples.part(parameter, _path(path))[:1] if parameter else []
            for leaf in donated:
                leaf.attrs = (leaf.attrs or {}) | {"donated": True}
                if self._is_scheduled and result is not None:
                    for output in self._tuples.part(root, _path(result))[:1]:
                        if owner(output).producer.op not in ("parameter", "constant"):
                            owner(output).alias_of = leaf
                            self._overwritten.setdefault(leaf, "in-place update")

    def note_returned(self, leaves: Iterable[Value], cause: str) -> None:
        """The results of a graph must lie where its owner expects them, as must a loop's parameters."""
        for leaf in leaves:
            self._overwritten.setdefault(owner(leaf), cause)

    def explain_copies(self) -> None:
        for node, operand, result in self._copies:
            before, after = ((value.attrs or {}).get("layout", "") for value in (operand, result))
            if _MEMORY_SPACE.findall(before) != _MEMORY_SPACE.findall(after):
                cause: str | None = "memory space"
            elif before != after:
                cause = "layout"
            else:
                cause = self._overwritten.get(result) or self._overwritten.get(owner(operand))
            if cause:
                node.attrs = (node.attrs or {}) | {"cause": cause}

    def _operands(self, node: Node) -> list[Value]:
        return [leaf for use in node.inputs for leaf in self._tuples.leaves(use.value)]

    def _share(self, results: list[Value], operands: list[Value], writer: Node | None = None) -> None:
        for result, operand in zip(results, operands, strict=False):
            if result.sort is not Sort.TENSOR or operand.sort is not Sort.TENSOR:
                continue
            result.alias_of = owner(operand)
            if writer and writer.op == "while":
                self._overwritten.setdefault(result.alias_of, "loop state")
            elif writer and writer.op not in _PASSES_ON:
                self._overwritten.setdefault(result.alias_of, "in-place update")
                writer.attrs = (writer.attrs or {}) | {"in_place": True}

    def _through_body(self, node: Node, results: list[Value], returned: list[Value]) -> None:
        """A call returns the very memory that its body does. A fusion does so only if it writes into it."""
        for result, inner in zip(results, returned, strict=False):
            parameter = owner(inner)
            is_written = parameter in self._overwritten
            if parameter.bound_to and (is_written or node.op == "call"):
                self._share([result], [parameter.bound_to], node if is_written else None)

    def _asynchronous(self, node: Node, opcode: str, whole: Value) -> None:
        """A start keeps its operands among its results, and its done returns what the start allocated."""
        part, leaves = self._tuples.part, self._tuples.leaves
        if is_start(opcode):
            operands, results = _STARTS.get(opcode, _USUAL_START)
            if operands is not None:
                self._share(part(whole, operands), self._operands(node))
            self._awaited[node] = [] if results is None else part(whole, results)
            _put_first(node, self._awaited[node])
            return
        started = leaves(node.inputs[0].value)
        awaited = self._awaited.get(started[0].producer) if started else None
        if awaited is None:  # started in another graph, or in the previous turn of a loop
            results = _STARTS.get(opcode.rpartition("-")[0] + "-start", _USUAL_START)[1]
            awaited = part(node.inputs[0].value, results or [])
        self._awaited[node] = awaited
        self._share(leaves(whole), started if opcode.endswith("-update") else awaited)


def owner(value: Value) -> Value:
    """Two links at most: to the owner, and from an output to the parameter that was donated for it."""
    while value.alias_of:
        value = value.alias_of
    return value


def _put_first(node: Node, results: list[Value]) -> None:
    """Give these the first ports, where the passes look for what an op computes."""
    first = set(results)
    node.outputs.sort(key=lambda value: value not in first)
    for port, value in enumerate(node.outputs):
        value.port = 0 if value.sort is Sort.CONTAINER else port


def _path(text: str) -> list[int]:
    return [int(index[:9]) for index in text.replace(",", " ").split()]
