"""What the other graphs of a log tell of a forward graph: what it saves, and which inputs are weights.

AOTAutograd splits a joint graph in two. The forward graph returns the saved tensors after the function's
results, and the backward graph takes them under the same names.
"""

import re
from collections import defaultdict
from typing import NamedTuple
from weakref import WeakKeyDictionary

from graphdb.ingest.readers.fx.code_form import inputs_at
from graphdb.ingest.readers.fx.context import read_context, takes_tangents
from graphdb.ingest.readers.fx.program import Program
from graphdb.ingest.readers.fx.starts import FORWARD
from graphdb.ingest.readers.fx.types import parse_annotation
from graphdb.ingest.text.text import Text
from graphdb.ir import Sort

_DYNAMO, _JOINT = "dynamo_output_graph", "aot_joint_graph"
_FORWARD, _BACKWARD = "aot_forward_graph", "aot_backward_graph"
_SIGNATURE = re.compile(FORWARD, re.MULTILINE)
_WORD = re.compile(r"\w++")

_Inputs = dict[str, str | None]  # the annotations, by name


class _Printed(NamedTuple):
    offset: int
    line: int
    stage: str
    inputs: _Inputs


def join_compile(program: Program, text: Text, offset: int) -> None:
    """Add to the graph at `offset` the line of its backward graph, what it saves, and its inputs' names."""
    inputs = program.function.inputs()
    if program.tags.get("stage", _FORWARD) not in (_JOINT, _FORWARD) or not _takes_primals(inputs):
        return
    if text not in _LOGS:
        _LOGS[text] = _Log(text)
    log = _LOGS[text]
    if (dynamo := log.dynamo_of.get(offset)) and _types(dynamo.inputs) == _types(inputs):
        program.dynamo_names = dict(zip(inputs, dynamo.inputs, strict=True))
    if (backward := log.backward_of.get(offset)) is None:
        return
    if program.tags.get("stage") != _JOINT:
        saved = [
            name
            for name, annotation in backward.inputs.items()
            if not name.startswith(("tangents_", "bwd_rng_state"))
            and parse_annotation(annotation)[0] is not Sort.PLAIN
        ]
        if not set(saved) <= set(_WORD.findall(program.function.statements[-1].arguments[0])):
            return
        program.raw["saved"] = saved
    program.raw["backward_line"] = backward.line


def _takes_primals(inputs: _Inputs) -> bool:
    return any(name.startswith("primals_") for name in inputs)


def _types(inputs: _Inputs) -> list[object]:
    return [(sort, type.dtype, type.shape) for sort, type in map(parse_annotation, inputs.values())]


class _Log:
    """The graphs that belong together, from their first lines alone. Each is known by its offset."""

    def __init__(self, text: Text) -> None:
        self.dynamo_of: dict[int, _Printed] = {}
        self.backward_of: dict[int, _Printed] = {}
        compiles: defaultdict[tuple[str | None, ...], list[_Printed]] = defaultdict(list)
        untitled = []  # as a backend of the user's prints them
        for start in _SIGNATURE.finditer(text.content):
            offset = start.start()
            context = read_context(text, offset)
            stage = context.tags.get("stage")
            if context.has_header and stage in (_DYNAMO, _JOINT, _FORWARD, _BACKWARD):
                key = context.tags.get("rank"), context.tags.get("compile_id")
                compiles[key].append(_Printed(offset, context.line, stage, inputs_at(text, offset)))
            elif stage is None and ("primals_" in start[0] or "tangents_" in start[0]):
                inputs = inputs_at(text, offset)
                stage = _BACKWARD if takes_tangents(inputs) else _FORWARD
                untitled.append(_Printed(offset, context.line, stage, inputs))
        for graphs in compiles.values():
            self._join(graphs)
        # A backend gets each backward graph only when it first runs, so their order tells nothing.
        if len(untitled) == 2:
            self._join(untitled)

    def _join(self, graphs: list[_Printed]) -> None:
        """A compile's graphs stand in a row. It may start over, and a later run may use its id again."""
        dynamo = forward = None
        joints: list[_Printed] = []
        for graph in graphs:
            if graph.stage == _DYNAMO:
                dynamo = graph
            elif graph.stage == _JOINT:
                joints.append(graph)
            elif graph.stage == _FORWARD:
                if dynamo:
                    self.dynamo_of[graph.offset] = dynamo
                dynamo = None
            elif forward:
                self.backward_of |= {each.offset: graph for each in (*joints, forward)}
                joints = []
            forward = graph if graph.stage == _FORWARD else None


# A reader is called once for each graph, and must not scan the whole log each time.
_LOGS: WeakKeyDictionary[Text, _Log] = WeakKeyDictionary()
