"""HLO text as computations and instructions. A line may be wrapped anywhere between two words."""

import re
from dataclasses import dataclass, field

from graphdb.errors import DumpError
from graphdb.ingest.readers.hlo.shapes import ARRAY, parse_shape
from graphdb.ingest.readers.scanning import check_depth, excerpt, warn_unread
from graphdb.ingest.readers.xla.quoting import ends_soon
from graphdb.ingest.readers.xla.tuples import Shape
from graphdb.ingest.text.text import Text
from graphdb.ir import Model

MAX_BRACKETS = 32  # nested in one instruction
_LINES_TO_JUDGE_BY = 4

_NAME = r"[\w.-]++"
_GAP = r"\s*+(?:(?://[^\n]*+|/\*[^*]*+\*/)\s*+)*+"
# A bracket or string may go on in the next line, unless something new starts there.
_WRAP = rf"\n(?![ \t]*+(?:HloModule |(?:ROOT )?%?{_NAME} = \(*+[a-z]\w*+\[))"
_STRING = rf'"(?:[^"\\\n]++|\\.|{_WRAP})*+"'


def _brackets(depth: int, line_end: str) -> str:
    """A pattern for balanced brackets, which may hold strings and comments."""
    inner = f"|{_brackets(depth - 1, line_end)}" if depth > 1 else ""
    return rf'[(\[{{](?:[^][(){{}}"\n/]++|"(?:[^"\\\n]++|\\.)*+"{inner}|//[^\n]*+|/|{line_end})*+[)\]}}]'


_BRACKETS = re.compile(_brackets(MAX_BRACKETS, _WRAP))
_SHALLOW = _brackets(3, "(?!)")
# What is wrapped or deeply nested makes this stop before the end of the value.
_VALUE = re.compile(rf'(?:[^][(){{}}",\s/]++|{_STRING}|{_SHALLOW}|/(?![/*])| (?=\{{))*+')
_ATTRIBUTE = re.compile(rf"{_GAP},{_GAP}({_NAME})\s*+=\s*+({_VALUE.pattern})")
_HEAD = re.compile(rf"{_GAP}(ROOT\s++)?+%?({_NAME})\s*+={_GAP}")
_ARRAY = re.compile(rf"{ARRAY}|b\({ARRAY}\)")
_OPCODE = re.compile(rf"{_GAP}([a-z][\w-]*+)\s*+(?=\()")
_PLAIN_OPERANDS = re.compile(r"\([\w\s.,%-]*+\)")
_OPERAND = re.compile(rf"{_GAP}%?({_NAME})(?={_GAP}[,)])")
_SEPARATOR = re.compile(rf"{_GAP}([,)])")
_LINE_END = re.compile(r",?[ \t]*+$", re.MULTILINE)
_SKIP = re.compile(_GAP)
_END = re.compile(_GAP + r"\}")
_MODULE = re.compile(rf"HloModule[ \t]++%?({_NAME}):?")
_COMPUTATION = re.compile(
    rf"{_GAP}(ENTRY\s++)?+%?({_NAME})\s*+(?:(?P<signature>\((?=\s*+(?:\)\s*+->|%?{_NAME}\s*+:)))|\{{)"
)
_RESULT = re.compile(r"\s*+->\s*+")
_BRACE = re.compile(r"\s*+\{")
_TABLE = re.compile(r"(FileNames|FunctionNames|FileLocations|StackFrames)[ \t]*+$", re.MULTILINE)
_TABLE_ROW = re.compile(r"\s*+(\d{1,9}) ([\"{][^\n]*+)")
_NAMES = re.compile(_NAME)


@dataclass(slots=True, eq=False)
class Instruction:
    name: str
    shape: Shape
    opcode: str
    line: int
    operands: list[str]
    literal: str  # what stands between the brackets of a `parameter` or `constant`
    attributes: dict[str, str]


@dataclass(slots=True, eq=False)
class Computation:
    name: str
    line: int
    instructions: list[Instruction] = field(default_factory=list)
    root: Instruction | None = None


@dataclass(slots=True, eq=False)
class Module:
    name: str | None = None  # None if the text starts at its ENTRY
    attributes: dict[str, str] = field(default_factory=dict)
    tables: dict[str, dict[int, str]] = field(default_factory=dict)  # those of the stack frames
    computations: dict[str, Computation] = field(default_factory=dict)
    entry: str = ""


def names_in(text: str) -> list[str]:
    return _NAMES.findall(text)


class Parser:
    """Reads one module from an offset on. What it does not understand becomes a note of `model`."""

    def __init__(self, text: Text, offset: int, model: Model) -> None:
        self._text, self._content, self._model = text, text.content, model
        self._module = Module()
        self._depth = 0  # of what is written inline, in the place of a name
        self.position = offset

    def parse(self) -> Module | None:
        """None if a closer look shows no module."""
        module = self._module
        if header := self._take(_MODULE):
            module.name = header[1]
            module.attributes = self._attributes()
        is_whole_header = bool(module.attributes) and _LINE_END.match(self._content, self.position)
        if not self._is_dump() and not (is_whole_header and ends_soon(self._content, self.position)):
            return None
        while not module.entry:
            if not self._computation() and not self._table():
                self._skip_line("it has no ENTRY")
        while self._starts_computation(self.position, may_be_entry=False):
            self._computation()
        return module

    def _is_dump(self) -> bool:
        """Tell a module from prose or code that mentions one, by whether HLO follows."""
        position = self.position
        for _ in range(_LINES_TO_JUDGE_BY if self._module.name else 1):
            position = self._after_gap(position)
            if _TABLE.match(self._content, position) or self._starts_computation(position):
                return True
            if _MODULE.match(self._content, position):
                break
            position = self._line_end(position)
        return False

    def _starts_computation(self, position: int, may_be_entry: bool = True) -> bool:
        head = _COMPUTATION.match(self._content, position)
        if not head or (head[1] and not may_be_entry):
            return False
        first = _HEAD.match(self._content, head.end())
        if head["signature"] or not first:
            return bool(head["signature"])
        return self._content.startswith("(", first.end()) or bool(_ARRAY.match(self._content, first.end()))

    def _table(self) -> bool:
        self._take(_SKIP)
        if not (title := self._take(_TABLE)):
            return False
        rows = self._module.tables.setdefault(title[1], {})
        while row := self._take(_TABLE_ROW):
            rows[int(row[1])] = row[2].strip()
        return True

    def _computation(self) -> bool:
        if not (head := self._take(_COMPUTATION)):
            return False
        line = self._text.line_at(head.start(2))
        if head["signature"]:
            self.position -= 1
            self._take_brackets()
            if not (self._take(_RESULT) and self._shape() and self._take(_BRACE)):
                raise self._cut(f"the head of {excerpt(head[2])} is not whole")
        self._body(head[2], line)
        self._attributes()  # its thread
        if head[1]:
            self._module.entry = head[2]
        return True

    def _body(self, name: str, line: int) -> None:
        computation = Computation(name, line)
        while True:
            start = self.position
            if (head := self._take(_HEAD)) and (instruction := self._instruction(head[2], computation)):
                if head[1]:
                    computation.root = instruction
                continue
            self.position = start
            if self._take(_END):
                break
            lack = f"{excerpt(name)}, which starts at line {line}, has no closing brace"
            if self._starts_computation(start):
                raise self._cut(lack)
            self._skip_line(lack)
        if not computation.instructions:
            raise DumpError(f"the computation {excerpt(name)} has no instructions", line)
        computation.root = computation.root or computation.instructions[-1]
        self._module.computations[name] = computation

    def _instruction(self, name: str | None, computation: Computation) -> Instruction | None:
        """Read on from the shape, and add the instruction. One that stands for an operand has no name."""
        line = self._text.line_at(self.position)
        if (shape := self._shape()) is None or not (opcode := self._take(_OPCODE)):
            return None
        operands: list[str] | None = []
        literal = ""
        if opcode[1] in ("parameter", "constant"):
            literal = self._take_brackets()[1:-1].strip()
        elif plain := self._take(_PLAIN_OPERANDS):
            operands = _NAMES.findall(plain[0])
        else:
            operands = self._operands(computation)
        if operands is None:
            return None
        attributes = self._attributes()
        name = name or f"{opcode[1]}@{len(computation.instructions)}"
        instruction = Instruction(name, shape, opcode[1], line, operands, literal, attributes)
        computation.instructions.append(instruction)
        return instruction

    def _operands(self, computation: Computation) -> list[str] | None:
        """Each is a name, a shape and a name, or a whole instruction."""
        opening = self.position
        self._take_brackets()
        self.position = opening + 1
        operands = []
        while True:
            self._take(_SKIP)
            start = self.position
            self._shape()
            if named := self._take(_OPERAND):
                operands.append(named[1])
            else:
                self.position = start
                if not (inline := self._instruction(None, computation)):
                    return None
                operands.append(inline.name)
            if not (separator := self._take(_SEPARATOR)):
                return None
            if separator[1] == ")":
                return operands

    def _shape(self) -> Shape | None:
        if array := self._take(_ARRAY):
            return parse_shape(array[0])
        return parse_shape(self._take_brackets()) if self._content.startswith("(", self.position) else None

    def _attributes(self) -> dict[str, str]:
        attributes, content = {}, self._content
        while attribute := _ATTRIBUTE.match(content, self.position):
            key, value = attribute.groups()
            self.position = attribute.end()
            if content.startswith(("(", "[", "{", '"'), self.position):
                value = self._long_value(attribute.start(2))
            attributes[key] = value
        return attributes

    def _long_value(self, start: int) -> str:
        """A value that is wrapped or nests deeply, or the name of a computation that is written in place."""
        if self._content.startswith("{", start) and self._is_instruction(start + 1):
            line = self._text.line_at(start)
            name = f"computation@{line}.{len(self._module.computations)}.{self._depth}"
            self._depth += 1
            check_depth(self._depth, line)
            self.position = start + 1
            self._body(name, line)
            self._depth -= 1
            return name
        while self._content.startswith(("(", "[", "{", '"'), self.position):
            self._take_brackets()
            self._take(_VALUE)
        return self._content[start : self.position]

    def _is_instruction(self, position: int) -> bool:
        head = _HEAD.match(self._content, position)
        array = _ARRAY.match(self._content, head.end()) if head else None
        return bool(array and _OPCODE.match(self._content, array.end()))

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self._content, self.position):
            self.position = match.end()
        return match

    def _take_brackets(self) -> str:
        if brackets := self._take(_BRACKETS):
            return brackets[0]
        raise self._cut(f"a bracket or quote is not closed, or brackets nest more than {MAX_BRACKETS} deep")

    def _skip_line(self, lack: str) -> None:
        """Pass over a line that is no HLO. At the end of the module's text, `lack` tells what is missing."""
        start = self._after_gap(self.position)
        if start == len(self._content) or _MODULE.match(self._content, start):
            raise self._cut(lack)
        self.position = self._line_end(start)
        warn_unread(self._model, self._text.line_at(start), self._content[start : self.position].strip())

    def _after_gap(self, position: int) -> int:
        gap = _SKIP.match(self._content, position)
        return gap.end() if gap else position

    def _line_end(self, position: int) -> int:
        end = self._content.find("\n", position)
        return len(self._content) if end < 0 else end

    def _cut(self, lack: str) -> DumpError:
        last = len(self._content[: self.position].rstrip())
        return DumpError(f"the dump is cut short: {lack}", self._text.line_at(last))
