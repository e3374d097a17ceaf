"""What stands before an FX graph: its class, the tree of its modules, and a log's header."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from graphdb.ingest.readers.fx.operands import parse_operand
from graphdb.ingest.readers.fx.program import Module
from graphdb.ingest.readers.scanning import split_commas
from graphdb.ingest.source import Place
from graphdb.ingest.text.text import Text
from graphdb.ir import MAX_DEPTH

CLASS = re.compile(r"class ([^\s(]{1,200}+)\((?:torch\.)?(?:nn\.)?Module\):$")

# TORCH_TRACE: `{"aot_forward_graph": {}, "rank": 0, ..., "has_payload": "..."}`. Old releases vary the order.
_TRACE_STAGE = re.compile(r'\{"artifact": \{"name": "([^"]++)"|"(\w++)": \{')
_TRACE_NUMBER = re.compile(r'"(rank|compiled_autograd_id|frame_id|frame_compile_id)": ([0-9]++)')

# TORCH_LOGS: `[rank0]:V0102 03:04:05 70 file.py:10] [0/0] [__aot_graphs]  ===== Forward graph 0 =====`
_TITLE = re.compile(r"===== (.{1,200}) =====$")
_TITLE_DISTANCE = 3
_RANK = re.compile(r"\[rank([0-9]++)\]")
_COMPILE_ID = re.compile(r"\[((?:![0-9]++/)?[0-9]++/[0-9]++)(?:_[0-9]++)?\]")
_CHANNEL = re.compile(r"[\[.]__(\w++)(?:\]|: )")
# By the start of a title, the name that TORCH_TRACE has for the same graph.
_STAGES = {
    "__compiled_fn": "dynamo_output_graph",
    "Joint graph": "aot_joint_graph",
    "Forward graph": "aot_forward_graph",
    "Backward graph": "aot_backward_graph",
    "BEFORE PRE GRAD": "before_pre_grad_graph",
    "AFTER POST GRAD": "inductor_post_grad_graph",
}

# By a file's name: in a TORCH_COMPILE_DEBUG folder, and in the folder that tlparse makes of a trace.
_STAGE_OF_FILE = {
    "fx_graph_readable.py": "aot_forward_graph",  # or its backward or inference graph, as the inputs tell
    "fx_graph_transformed.py": "inductor_post_grad_graph",
    "fx_graph_runnable.py": "fx_graph_runnable",
}
_TLPARSE_FILE = re.compile(r"((?:aot|dynamo|inductor|before|after)_\w+_graph)_[0-9]++\.txt")

_CHILD_MODULE = re.compile(r"\(([^()]++)\): (\w++)\((.*)")


@dataclass(slots=True)
class Context:
    line: int
    class_name: str | None = None
    modules: dict[str, Module] = field(default_factory=dict)  # by dotted path
    tags: dict[str, str] = field(default_factory=dict)
    raw: dict[str, Any] = field(default_factory=dict)
    has_header: bool = False  # a log's title or record starts here, so the graph is not nested in another


def lines_before(text: Text, offset: int) -> Iterator[tuple[int, str]]:
    """The numbers and stripped text of the lines above `offset` that are not blank, from the nearest."""
    number, end = text.line_at(offset), text.content.rfind("\n", 0, offset)
    while end > 0:
        start = text.content.rfind("\n", 0, end)
        number -= 1
        if line := text.content[start + 1 : end].strip():
            yield number, line
        end = start


def read_context(text: Text, offset: int) -> Context:
    context = Context(text.line_at(offset))
    _read_prefix(context, text.prefix(context.line))
    above = []
    for number, line in lines_before(text, offset):
        if line.startswith("return") or "def forward(" in line:  # what is above belongs to another graph
            break
        above.append(line)
        if len(above) == 1 and (head := CLASS.search(line)):
            context.line, context.class_name = number, head[1]
        if '"has_payload"' in line:
            _read_trace_header(context, text.prefix(number) + line)
            break
        if len(above) <= _TITLE_DISTANCE and (title := _TITLE.search(line)):
            _read_title(context, title[1].strip())
            break
    if above[:1] == [")"]:
        context.modules = _read_modules(above)
    return context


def stage_of_file(place: Place) -> str | None:
    tlparse = _TLPARSE_FILE.fullmatch(place.name)
    return tlparse[1] if tlparse else _STAGE_OF_FILE.get(place.name)


def complete_tags(tags: dict[str, str], file_stage: str | None, inputs: Collection[str]) -> None:
    """Add to the tags of a graph from torch.compile what its file's name and its inputs' names tell."""
    stage = tags.get("stage") or file_stage
    if stage is None:
        return
    is_backward = stage == "aot_backward_graph" or takes_tangents(inputs)
    if stage == "aot_forward_graph" and is_backward:
        stage = "aot_backward_graph"
    elif stage == "aot_forward_graph" and not any(name.startswith("primals_") for name in inputs):
        stage = "aot_inference_graph"
    tags["stage"] = stage
    if tags.get("compile_id", "").startswith("!") or stage == "compiled_autograd_graph":
        tags["phase"] = "backward"
    elif not (is_backward and "joint" in stage):
        tags["phase"] = "backward" if is_backward else "forward"


def takes_tangents(inputs: Collection[str]) -> bool:
    return any(name.startswith("tangents_") for name in inputs)


def _read_prefix(context: Context, prefix: str) -> None:
    if channel := _CHANNEL.search(prefix):
        context.tags["stage"] = "dynamo_output_graph" if channel[1] == "graph" else channel[1]
    if rank := _RANK.search(prefix):
        context.tags["rank"] = rank[1]
    if compile_id := _COMPILE_ID.search(prefix):
        _set_compile_id(context, compile_id[1])


def _read_title(context: Context, title: str) -> None:
    context.raw["title"], context.has_header = title, True
    for start, stage in _STAGES.items():
        if title.startswith(start):
            context.tags["stage"] = stage


def _read_trace_header(context: Context, header: str) -> None:
    context.has_header = True
    if stage := _TRACE_STAGE.search(header):
        context.tags["stage"] = stage[1] or stage[2]
    numbers = dict(_TRACE_NUMBER.findall(header))
    if "rank" in numbers:
        context.tags["rank"] = numbers["rank"]
    if "frame_id" in numbers and "frame_compile_id" in numbers:
        autograd = f"!{numbers['compiled_autograd_id']}/" if "compiled_autograd_id" in numbers else ""
        _set_compile_id(context, f"{autograd}{numbers['frame_id']}/{numbers['frame_compile_id']}")


def _set_compile_id(context: Context, compile_id: str) -> None:
    context.tags["compile_id"] = context.raw["compile_id"] = compile_id


def _read_modules(above: list[str]) -> dict[str, Module]:
    """Read the tree that `print(module)` writes before the code. `above` holds its lines from the last."""
    tree, depth = [], 0
    for line in above:
        if line == ")":
            depth += 1
        elif line.endswith("("):
            depth -= 1
        if depth == 0 or depth > MAX_DEPTH:
            break
        tree.append(line)
    if depth:
        return {}
    modules: dict[str, Module] = {}
    path: list[str] = []
    for line in reversed(tree):
        child = _CHILD_MODULE.fullmatch(line)
        if child:
            settings = [parse_operand(item, True) for item in split_commas(child[3].removesuffix(")"))]
            keywords = {setting.keyword: setting.literal for setting in settings if setting.keyword}
            modules[".".join([*path, child[1]])] = Module(child[2], keywords)
        if line.endswith("("):
            path.append(child[1][:200] if child else "")
        elif line == ")":
            del path[-1:]
    return modules
