"""The Python-looking form that `print_readable`, `module.code` and `ExportedProgram` write."""

import re
from functools import lru_cache
from typing import NamedTuple

from graphdb.ingest.readers.fx import formatted
from graphdb.ingest.readers.fx.context import CLASS, lines_before
from graphdb.ingest.readers.fx.expressions import CODE, DECLARATION, parse_statement
from graphdb.ingest.readers.fx.statements import GRAPH_NAME, OUTPUT, PLACEHOLDER, Function, Statement
from graphdb.ingest.readers.pytorch import is_users_file
from graphdb.ingest.readers.scanning import (
    Lines,
    check_depth,
    cut_between_graphs,
    cut_short,
    excerpt,
    open_brackets,
    split_commas,
    warn_unread,
)
from graphdb.ingest.text.text import Text
from graphdb.ir import Model

# What FX writes and people do not: a shape as an annotation, its comments, and its way to take inputs.
_MARK_OF_FX = re.compile(
    r""": "?(?:(?:[fiuc]|bf)(?:8|16|32|64)\[|b8\[|Sym\()|^# No stacktrace found for|^# File: .*, code: """
    r"|= fx_pytree\.tree_flatten_spec\("
)
_FREES = re.compile(r";\s*+(\w++) = (?:\w++ = )*+None$")
_WORD = re.compile(r"\w+")
_CLASS_OF_FX = re.compile(r"class (?:GraphModule|<lambda>)\(torch\.nn\.Module\):\s*+$")
_NAMELESS_CLASSES = {"GraphModule", "<lambda>"}  # early releases name nested ones so too
_WRITTEN_BY_HAND = re.compile(r"(?:if|for|while|with|try|raise|assert|import|from)\b")
_NEXT_DUMP = re.compile(r"(?:def|class) |.*?(?:def forward\(|graph\(\):$)")

_RETURN = re.compile(r"return\b\s*+(.*)")
_UNFLATTEN = re.compile(r"[\w.]*unflatten\((.*)\)")
_FLATTEN = re.compile(r"[\w.]*(?:flatten|flatten_spec|tree_leaves)\(")
_UNBOXING = "args_iter = iter(args_list)"
_IDLE = re.compile(r"pass$|args_list\.clear\(\)$|_fn_args = ")
_METADATA_QUOTES = '"""'
_PLACE = re.compile(r":([0-9]++)(?: in \S++)?$")


class _Open(NamedTuple):
    """A module whose nested classes may still follow."""

    function: Function
    indent: int
    used: set[str]  # the attributes and modules that it names
    graphs: list[str]  # those of them that hold graphs, from the last


def is_generated(text: Text, offset: int) -> bool:
    """Tell FX's code from a `forward` that a person wrote, by reading up to the first sign of either."""
    lines = Lines(text, offset)
    line = next(lines)
    before = text.content[text.content.rfind("\n", 0, offset) + 1 : offset].strip()
    if before and (before.startswith(("#", "//")) or not line.endswith((":", "("))):
        return False  # in a comment, a sentence or a string
    frees_apart = False  # on a line of its own, as after a formatter; people write that too, but rarely
    operands: set[str] = set()
    while not (_MARK_OF_FX.search(line) or _frees_an_operand(line)):
        if _RETURN.match(line):
            return frees_apart or bool(_CLASS_OF_FX.search(next(lines_before(text, offset), (0, ""))[1]))
        if formatted.only_frees(line):
            frees_apart = frees_apart or _WORD.findall(line)[0] in operands
        elif not line.startswith(("def ", "#")):
            operands.update(_WORD.findall(line.split(" = ", 1)[-1]))
        line = next(lines, "")
        if not line or _WRITTEN_BY_HAND.match(line) or (line[0] != "#" and _NEXT_DUMP.match(line)):
            return False
        if "def forward(" in line:  # in a comment
            return False
    return True


def _frees_an_operand(line: str) -> bool:
    frees = _FREES.search(line)
    return frees is not None and frees[1] in _WORD.findall(line[: frees.start()])


def read_module(text: Text, lines: Lines, model: Model, in_class: bool) -> Function:
    """Read a `forward`, and the classes nested in its class."""
    signature = next(lines)
    indent = _indent(text, lines)
    root = _FunctionReader(lines, model).read(signature)
    root.prints_children = in_class
    around = [_open(root, indent)]
    while in_class:
        ahead = lines.ahead()
        if not (head := CLASS.match(next(ahead, ""))):
            break
        name, class_line = head[1], ahead.number
        signature = next(ahead, "")
        if not signature.startswith("def forward("):
            if any(name in module.used for module in around):
                raise cut_between_graphs(name, class_line)
            break
        indent = _indent(text, ahead)
        if (depth := _depth_of_class(around, name, indent)) is None:
            break
        check_depth(depth, class_line)
        lines.skip_to(ahead)
        parent = around[depth - 1]
        if name in _NAMELESS_CLASSES and parent.graphs:
            name = parent.graphs.pop()
        child = parent.function.children[name] = _FunctionReader(lines, model).read(signature)
        child.prints_children = True
        if name not in parent.used:
            model.inform(class_line, "unused-body", f"Nothing calls {excerpt(name)}, so it is left out.")
        around[depth:] = [_open(child, indent)]
    # People leave out all the nested classes on purpose, but not the last few.
    if in_class and lines.is_cut_before("class ", is_owed=bool(root.children)):
        for module in around:
            for name in reversed(module.graphs):
                if name not in module.function.children:
                    raise cut_between_graphs(name, lines.number)
    return root


def parameters_of(signature: str) -> dict[str, str | None]:
    """The annotation of each parameter in `def forward(...):`, by name."""
    inside = signature.removeprefix("def forward(")
    parameters = split_commas(inside.rpartition(") ->" if ") ->" in inside else ")")[0])
    return {
        match[1]: match[2] for match in map(DECLARATION.match, parameters) if match and match[1] != "self"
    }


def inputs_at(text: Text, offset: int) -> dict[str, str | None]:
    """The parameters of the `def forward(` at `offset`, which may stand on several lines."""
    lines = Lines(text, offset)
    return parameters_of(_joined(next(lines), lines, lines.number))


def _indent(text: Text, lines: Lines) -> int:
    """Of the `def` in the line last read."""
    return text.content.index("def", lines.start) - text.content.rfind("\n", 0, lines.start) - 1


def _open(function: Function, indent: int) -> _Open:
    targets = dict.fromkeys(statement.target for statement in function.statements)
    return _Open(function, indent, set(targets), [*filter(GRAPH_NAME.fullmatch, reversed(targets))])


def _depth_of_class(around: list[_Open], name: str, indent: int) -> int | None:
    """Go by indentation, or where that is lost, by the innermost module that still lacks this class."""
    for depth in range(len(around), 0, -1):
        module = around[depth - 1]
        lacks = name in module.used and name not in module.function.children
        if module.indent < indent or (lacks and indent == around[0].indent):
            return depth
    return None


class _FunctionReader:
    def __init__(self, lines: Lines, model: Model) -> None:
        self.lines, self.model = lines, model
        self.first_line = self.last_line = lines.number
        self.statements: list[Statement] = []
        self.names: set[str] = set()
        self.annotations: dict[str, str] = {}  # declared ahead of the inputs that they describe
        self.source: str | None = None

    def read(self, signature: str) -> Function:
        self._read_signature(signature)
        has_ops = False
        for line in self.lines:
            number = self.lines.number
            if line[0] == "#":
                self._read_comment(line)
                continue
            if line.startswith("return") and _RETURN.match(line):
                self._read_return(line)
                return Function(True, self.statements)
            line = self._statement_at(line)
            if line == _METADATA_QUOTES:
                self._skip_metadata()
            elif formatted.only_frees(line) or (not has_ops and self._read_preamble(line, number)):
                pass
            elif statement := parse_statement(line, number, self.source, self.names):
                self.statements.append(statement)
                self.names.add(statement.name)
                has_ops = has_ops or statement.op != PLACEHOLDER
            elif _NEXT_DUMP.match(line):
                break
            else:
                warn_unread(self.model, number, line)
                continue
            self.last_line = self.lines.number
        raise cut_short(self.first_line, self.last_line)

    def _statement_at(self, line: str) -> str:
        """The statement that starts with `line`, on one line as FX wrote it."""
        if line[-1] in "([{,":
            line = self._join_wrapped(line)
        line = formatted.without_grouping(line)
        if changed := formatted.changed_in_place(line):
            ahead = self.lines.ahead()
            following = next(ahead, "")
            if following.endswith("("):
                following = _joined(following, ahead, self.first_line)
            following = formatted.without_grouping(following)
            if _code(following).endswith(f"= {changed}"):
                self.lines.skip_to(ahead)
                return f"{_code(line)};  {following}"
        return line

    def _read_signature(self, line: str) -> None:
        for name, annotation in parameters_of(self._join_wrapped(line)).items():
            self._add_input(name, annotation, self.first_line)

    def _add_input(self, name: str, annotation: str | None, number: int) -> None:
        self.statements.append(Statement(number, name, PLACEHOLDER, (), annotation))
        self.names.add(name)

    def _read_comment(self, line: str) -> None:
        if "File: " in line or "No stacktrace found" in line:
            self.source = _source(line.partition("File: ")[2].partition(", code:")[0])

    def _skip_metadata(self) -> None:
        for line in self.lines:
            if line == _METADATA_QUOTES:
                return

    def _read_preamble(self, line: str, number: int) -> bool:
        """Read a line that declares the true inputs, or unpacks them from those of the signature."""
        if line == _UNBOXING:
            self.statements.clear()
        if line == _UNBOXING or _IDLE.match(line):
            return True
        declarations, unpacks, call = formatted.as_unpacking(_code(line)).partition(", = ")
        items = split_commas(declarations.replace(";", ","))
        declared = [match for item in items if (match := DECLARATION.fullmatch(item))]
        is_complete = _FLATTEN.match(call) if unpacks else all(match[2] for match in declared)
        if len(declared) < len(items) or not is_complete:
            return False
        self.annotations |= {match[1]: match[2] for match in declared if match[2]}
        if unpacks:
            in_signature = {statement.name: statement.annotation for statement in self.statements}
            self.statements.clear()
            for name in (match[1] for match in declared):
                self._add_input(name, self.annotations.get(name) or in_signature.get(name), number)
        return True

    def _read_return(self, line: str) -> None:
        number = self.lines.number
        returned = self._join_wrapped(line).removeprefix("return").strip()
        if not returned:
            raise cut_short(self.first_line, number)
        if (call := _UNFLATTEN.fullmatch(returned)) and (arguments := split_commas(call[1])):
            returned = arguments[0]
        elif len(split_commas(returned)) > 1:
            returned = f"({returned})"
        self.statements.append(Statement(number, "", OUTPUT, [returned]))

    def _join_wrapped(self, line: str) -> str:
        return _joined(line, self.lines, self.first_line)


def _joined(line: str, lines: Lines, first_line: int) -> str:
    """The code from `line` to the one that closes its brackets, less comments."""
    parts = [_code(line)]
    depth = open_brackets(parts[0])
    while depth > 0:
        last, line = lines.number, next(lines, "")
        if not line or (line[0] != "#" and _NEXT_DUMP.match(line)):
            raise cut_short(first_line, last)
        if code := _code(line):
            is_tight = parts[-1].endswith(("(", "[", "{")) or code.startswith((")", "]", "}", "."))
            parts.append(code if is_tight else f" {code}")
            depth += open_brackets(code)
    return "".join(parts)


def _code(line: str) -> str:
    code = CODE.match(line)
    return code[0].rstrip() if code else line


@lru_cache(maxsize=4096)
def _source(place: str) -> str | None:
    """`model.py:12` for `model.py:12 in forward`."""
    line = _PLACE.search(place)
    return f"{place[: line.start()]}:{line[1]}" if line and is_users_file(place) else None
