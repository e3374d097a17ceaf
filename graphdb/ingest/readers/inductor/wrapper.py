"""Taking Inductor's file apart: the kernels' signatures, the functions that launch them, and example inputs.

The wrapper has a statement on each line, and is read by lines, so that a log's other output does no harm.
"""

import json
import re
from dataclasses import asdict, dataclass, field
from typing import NamedTuple, Self

from graphdb.errors import DumpError
from graphdb.ingest.readers.fx.compiles import compile_of
from graphdb.ingest.readers.fx.context import lines_before, read_context
from graphdb.ingest.readers.fx.program import Compile
from graphdb.ingest.readers.inductor.kernels import Kernel, Parameter, read_kernel
from graphdb.ingest.readers.scanning import Lines, cut_short, open_brackets
from graphdb.ingest.text.text import Text

MAIN = "call"

_AOT_ID = re.compile(r"# AOT ID: \[(?:'([0-9]++)_(\w++)')?")
_NEXT_FILE = re.compile(r"# AOT ID: |from ctypes import c_void_p|def forward\(|.*\"has_payload\"")
_KERNEL = re.compile(r"(\w++) = async_compile\.\w++\(")
_QUOTES = re.compile("'''|\"\"\"")
_FUNCTION = re.compile(r"def (\w++)\((?:self, )?args\):")
_ORIGINS = re.compile(r"Original ATen: \[([^][]*+)\]")
_BLOCK = re.compile(r"(if|else|while|for)\b.*:$")
_STATEMENT = re.compile(r"[\w.]++(?:\(| = |,)|return\b|\(")
_RETURN = re.compile(r"return\b")
_BEFORE_EXAMPLES = re.compile(r"runner = |call = |recursively_apply_fns = ")
_EXAMPLES = re.compile(r"def (?:get_args|benchmark_compiled_module)\(")
_EXAMPLE = re.compile(r"\w++ = (?:rand_strided\(|torch\.as_strided\(|[-0-9]|None|True|False)")


class Line(NamedTuple):
    number: int
    code: str  # of a branch or loop, all its lines
    origins: list[str] | None = None  # the ATen ops that the comment above it names
    block: str | None = None  # `if` or `while`


@dataclass
class Wrapper:
    """As JSON, it is the weightless form of its model."""

    line: int
    tags: dict[str, str]
    compile: Compile | None = None
    kernels: dict[str, Kernel] = field(default_factory=dict)
    functions: dict[str, list[Line]] = field(default_factory=dict)
    examples: list[Line] = field(default_factory=list)  # how its benchmark makes each input and constant

    def to_json(self) -> bytes:
        return json.dumps(asdict(self), separators=(",", ":")).encode()

    @classmethod
    def from_json(cls, data: bytes) -> Self:
        saved = json.loads(data)
        return cls(
            saved["line"],
            saved["tags"],
            saved["compile"] and Compile(*saved["compile"]),
            {
                name: Kernel([Parameter(*each) for each in parameters], is_template)
                for name, (parameters, is_template) in saved["kernels"].items()
            },
            {name: [Line(*line) for line in lines] for name, lines in saved["functions"].items()},
            [Line(*line) for line in saved["examples"]],
        )


def read_wrapper(text: Text, offset: int) -> tuple[Wrapper, int] | None:
    """The code at `offset` and the offset of its end. None if it is quoted in a comment or a sentence."""
    if text.content[text.content.rfind("\n", 0, offset) + 1 : offset].strip():
        return None
    wrapper = _described(text, offset)
    lines = Lines(text, offset)
    for line in lines:
        if function := _FUNCTION.match(line):
            wrapper.functions[function[1]] = _read_function(text, lines)
            if function[1] == MAIN:
                wrapper.examples = _read_examples(lines)
                return wrapper, lines.end
        elif kernel := _KERNEL.match(line):
            wrapper.kernels[kernel[1]] = read_kernel(kernel[1], _read_source(line, lines))
        elif lines.start > offset and _NEXT_FILE.match(line):
            break
    cause = f"the dump is cut short: the code that starts at line {wrapper.line} has no function {MAIN}"
    raise DumpError(cause, lines.number)


def _described(text: Text, offset: int) -> Wrapper:
    context = read_context(text, offset)
    wrapper = Wrapper(text.line_at(offset), context.tags | {"stage": "inductor_output_code"})
    number, above = next(lines_before(text, offset), (0, ""))
    if aot_id := _AOT_ID.match(above):
        wrapper.line = number
        if aot_id[2]:
            wrapper.tags["phase"] = "backward" if aot_id[2] == "backward" else "forward"
    if wrapper.tags.get("compile_id", "").startswith("!"):  # compiled autograd
        wrapper.tags["phase"] = "backward"
    if "compile_id" in wrapper.tags:
        wrapper.compile = compile_of(text, context, {})
    return wrapper


def _read_source(line: str, lines: Lines) -> str:
    """The text in triple quotes that defines a kernel."""
    depth = open_brackets(line)
    while not (quotes := _QUOTES.search(line)):
        if depth <= 0 or not (line := next(lines, "")):
            return ""  # a choice among other kernels
        depth += open_brackets(line)
    parts = [line[quotes.end() :]]
    while quotes[0] not in parts[-1] and (line := next(lines, "")):
        if _AOT_ID.match(line):
            raise DumpError("the dump is cut short: other code starts within a kernel", lines.number)
        parts.append(line)
    return "\n".join(parts)


def _read_function(text: Text, lines: Lines) -> list[Line]:
    first = last = lines.number
    body: list[Line] = []
    origins = None
    for line in lines:
        if line.startswith("def ") or _NEXT_FILE.match(line):
            break
        number = lines.number
        if line[0] == "#":
            if named := _ORIGINS.search(line):
                origins = named[1].replace(",", " ").split()
        elif block := _BLOCK.match(line):
            body.append(Line(number, _read_block(text, lines, line), block=block[1]))
        elif not (line.startswith("with ") and line.endswith(":")):
            body.append(Line(number, _joined(line, lines), origins))
            origins = None
            if _RETURN.match(line):
                if open_brackets(body[-1].code) or not body[-1].code.endswith(")"):
                    raise cut_short(first, lines.number)
                return body
        last = lines.number
    raise cut_short(first, last)


def _read_block(text: Text, lines: Lines, head: str) -> str:
    def indent(at: Lines) -> int:
        line = text.content[at.start : at.end]
        return len(line) - len(line.lstrip())

    parts, outer, ahead = [head], indent(lines), lines.ahead()
    for line in ahead:
        if indent(ahead) <= outer and line != "else:" and not parts[-1].endswith(":"):
            break
        lines.skip_to(ahead)
        if line[0] != "#":
            parts.append(line)
    return "\n".join(parts)


def _joined(line: str, lines: Lines) -> str:
    """A statement with the lines over which a formatter has spread it."""
    if line[-1] not in "([{," or not _STATEMENT.match(line):
        return line
    parts, depth = [line], open_brackets(line)
    while depth > 0 and (line := next(lines, "")):
        parts.append(line)
        depth += open_brackets(line.partition("#")[0])
    return "\n".join(parts)


def _read_examples(lines: Lines) -> list[Line]:
    ahead = lines.ahead()
    head = next((line for line in ahead if not _BEFORE_EXAMPLES.match(line)), "")
    if not _EXAMPLES.match(head):
        return []
    first = ahead.number
    examples: list[Line] = []
    for line in ahead:
        if _NEXT_FILE.match(line):
            break
        if _RETURN.match(line):
            lines.skip_to(ahead)
            return examples
        if _EXAMPLE.match(line):
            examples.append(Line(ahead.number, _joined(line, ahead)))
    raise DumpError(f"the dump is cut short within the inputs that start at line {first}", ahead.number)
