"""The functions of a module, with each op's text taken apart once, however often its function is called."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from graphdb.errors import DumpError
from graphdb.ingest.readers.mlir.forms import SYMBOL, Argument, Form, Forms
from graphdb.ingest.readers.mlir.syntax import NAME, Block, Operation
from graphdb.ingest.readers.mlir.words import unquoted, words
from graphdb.ingest.readers.xla.copying import Extent

_BARE_NAMES = {"return": "func.return", "call": "func.call", "constant": "arith.constant"}
_CALLEE_KEYS = ("callee", "decomposition", "f", "called_computation")
_MAIN_NAMES = ("main", "forward")

_RESULT = re.compile(rf"%({NAME})(?::(\d++))?")
_TYPED_ARGUMENTS = re.compile(rf"(?!ins|outs)\w*+(\(%{NAME}:.*\))")
_BOUND_ARGUMENT = re.compile(rf"%({NAME})\s*+=\s*+(?=%({NAME}(?:#\d++)?+))?")
_INDUCTION_VARIABLES = re.compile(rf"\(%{NAME}(?:, %{NAME})*+\)(?= (?:in|=) \()")


class Statement(NamedTuple):
    operation: Operation
    op: str
    results: list[tuple[str, int]]  # each name with the number of values that it stands for
    operands: list[str]
    form: Form
    callee: str | None
    regions: list[list[Section]]
    # What the op's own text defines for its regions: with a type, or with the operand that it starts as.
    arguments: list[Argument]
    carried: list[tuple[str, str]]


class Section(NamedTuple):
    """A block, taken apart."""

    block: Block
    arguments: list[Argument]
    statements: list[Statement]


@dataclass(slots=True, eq=False)
class Function:
    name: str
    line: int
    is_public: bool
    arguments: list[Argument] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)  # none if it is only declared


def several_ops(line: int) -> DumpError:
    return DumpError("several ops stand on this line: each needs a line of its own", line)


def is_module(operation: Operation) -> bool:
    return operation.name.rpartition(".")[2] == "module"


def is_function(operation: Operation) -> bool:
    return operation.name.rpartition(".")[2] == "func"


def printed_symbol(operation: Operation) -> str | None:
    symbol = SYMBOL.search(operation.text) if not operation.text.startswith("(") else None
    return unquoted(symbol[1]) if symbol else None


class Program:
    def __init__(self, operations: list[Operation], forms: Forms) -> None:
        self._forms = forms
        self.functions: dict[str, Function] = {}
        self.name: str | None = None  # of the outermost module that has one
        self.attributes: dict[str, Any] = {}
        loose = []
        for operation in operations:  # the list grows by the ops of each module
            if is_module(operation):
                attributes = forms.parse("module", operation.text)[1].attributes
                self.name = self.name or printed_symbol(operation) or _text(attributes.get("sym_name"))
                self.attributes = attributes | self.attributes
                operations += [
                    op for region in operation.regions for block in region for op in block.operations
                ]
            elif is_function(operation):
                function = self._function(operation)
                self.functions.setdefault(function.name, function)
            elif operation.results:
                loose.append(operation)
        if loose and not self.functions:
            sections = self._sections([Block(loose[0].line, operations=loose)])
            self.functions["main"] = Function("main", loose[0].line, True, [], sections)

    def entry_points(self) -> list[Function]:
        """The functions that nothing calls, the likeliest model first."""
        defined = [function for function in self.functions.values() if function.sections]
        called: set[str | None] = set()
        for section in sections_within([section for function in defined for section in function.sections]):
            for statement in section.statements:
                called.add(statement.callee)
                # A kernel may take a function to compare or reduce with.
                if helpers := statement.form.attributes.get("called_computations"):
                    called.update(map(unquoted, SYMBOL.findall(str(helpers))))
        uncalled = [function for function in defined if function.name not in called] or defined
        return sorted(
            uncalled, key=lambda function: (function.name not in _MAIN_NAMES, not function.is_public)
        )

    def extent(self, name: str) -> Extent:
        function = self.functions[name]
        printed, unpacked, calls = 0, sum(argument.shape.leaves for argument in function.arguments), []
        for section in sections_within(function.sections):
            unpacked += 1 + sum(argument.shape.leaves for argument in section.arguments)
            for statement in section.statements:
                printed += 3 + len(statement.operands)
                shapes = [*statement.form.types, *(argument.shape for argument in statement.arguments)]
                leaves = sum(shape.leaves for shape in shapes) * (1 + len(statement.regions))
                unpacked += (
                    1 + len(statement.operands) + leaves + sum(count for _, count in statement.results)
                )
                if statement.callee in self.functions:
                    calls.append((statement.callee, statement.operation.line))
        return Extent(printed, unpacked, calls)

    def _function(self, operation: Operation) -> Function:
        blocks = operation.regions[0] if operation.regions else []
        sections = self._sections(blocks) if any(block.operations for block in blocks) else []
        if (name := printed_symbol(operation)) is not None:
            visibility, _, signature = SYMBOL.split(operation.text, maxsplit=1)
            arguments = self._forms.arguments(next(iter(words(signature)), ""))
        else:
            attributes = self._forms.parse("func", operation.text)[1].attributes
            name, visibility = str(attributes.get("sym_name")), str(attributes.get("sym_visibility"))
            arguments = sections[0].arguments if sections else []
            stated = attributes.get("arg_attrs")
            for argument, more in zip(arguments, stated if isinstance(stated, list) else [], strict=False):
                argument.attributes.update(more if isinstance(more, dict) else {})
        return Function(name, operation.line, "private" not in visibility, arguments, sections)

    def _sections(self, blocks: list[Block]) -> list[Section]:
        return [
            Section(
                block, self._forms.arguments(block.arguments), list(map(self._statement, block.operations))
            )
            for block in blocks
        ]

    def _statement(self, operation: Operation) -> Statement:
        op, text = _BARE_NAMES.get(operation.name, operation.name), operation.text
        arguments: list[Argument] = []
        carried: list[tuple[str, str]] = []
        if operation.regions and not text.startswith("()"):
            text = self._without_definitions(text, arguments, carried)
        operands, form = self._forms.parse(op, text)
        if form.is_several_ops:
            raise several_ops(operation.line)
        if is_module(operation) or is_function(operation):
            raise DumpError("the dump is cut short: the function before this line has no end", operation.line)
        results = [(name, int(count or 1)) for name, count in _RESULT.findall(operation.results)]
        regions = [self._sections(region) for region in operation.regions]
        return Statement(
            operation, op, results, operands, form, _callee(op, form), regions, arguments, carried
        )

    def _without_definitions(
        self, text: str, arguments: list[Argument], carried: list[tuple[str, str]]
    ) -> str:
        kept = []
        for word in words(text):
            if typed := _TYPED_ARGUMENTS.fullmatch(word):
                arguments += self._forms.arguments(typed[1])
            else:
                kept.append(word)
        text = " ".join(kept)
        for variables in _INDUCTION_VARIABLES.findall(text):
            carried += [(name, "") for name, _ in _RESULT.findall(variables)]
        text = _INDUCTION_VARIABLES.sub("", text)
        carried += _BOUND_ARGUMENT.findall(text)
        return _BOUND_ARGUMENT.sub("", text)


def sections_within(sections: list[Section]) -> Iterator[Section]:
    """These, and those of the regions in them at any depth."""
    pending = list(sections)
    for section in pending:
        yield section
        pending += [inner for each in section.statements for region in each.regions for inner in region]


def _callee(op: str, form: Form) -> str | None:
    if op.endswith(".call") and form.symbol:
        return form.symbol
    for key in _CALLEE_KEYS:
        if key in form.attributes and (symbol := SYMBOL.fullmatch(str(form.attributes[key]))):
            return unquoted(symbol[1])
    return None


def _text(value: object) -> str | None:
    return value if isinstance(value, str) else None
