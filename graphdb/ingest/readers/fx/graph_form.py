"""The form that `print(module.graph)` writes."""

import re
from itertools import islice, takewhile

from graphdb.ingest.readers.fx.operands import split_operands
from graphdb.ingest.readers.fx.statements import (
    CALL_MODULE,
    GET_ATTR,
    OUTPUT,
    PLACEHOLDER,
    Function,
    Statement,
    function_op,
)
from graphdb.ingest.readers.scanning import Lines, check_depth, cut_short, open_brackets, warn_unread
from graphdb.ir import Model

_NODE = re.compile(r"%(\w++) ?: ?(?:(?!\[(?:num_|#)users=)(.+?))?\[(?:num_|#)users=[0-9]++\] ?= ?(.*)")
_CALL = re.compile(r"call_(function|method|module)\[target=([^]]++)\]\(args ?= ?\((.*)\}\)")
_PLACEHOLDER = re.compile(r"placeholder\[target=[^]]++\](?:\(default=.*\))?")
_GET_ATTR = re.compile(r"get_attr\[target=([^]]++)\]|self\.([\w.]++)")  # the second until PyTorch 1.8
_KEYWORDS = "), kwargs = {"
_RETURN = re.compile(r"return\b\s*+(.+)")
_NEXT_DUMP = re.compile(r"graph\([\w, *]*+\):$|def forward\(")
_LINES_TO_JUDGE_BY = 4
# ExecuTorch's `format_delegated_graph` prints these after the get_attr of each lowered module.
_BACKEND, _LOWERED_GRAPH = "backend_id: ", "lowered graph():"


def is_graph(lines: Lines) -> bool:
    """Tell a graph from TorchScript, and from Python or prose that mentions one."""
    next(lines)
    for line in islice(lines, _LINES_TO_JUDGE_BY):
        if _NODE.match(line):
            return True
        if _NEXT_DUMP.search(line):
            break
    return False


def read_graph(lines: Lines, model: Model, depth: int = 0) -> Function:
    check_depth(depth, lines.number)
    function = Function(is_code=False)
    backend = None
    # PyTorch 1.8 lists the inputs in the head.
    inputs = [] if depth else re.findall(r"\w+", next(lines))[1:]
    first = last = lines.number
    function.statements += [Statement(first, name, PLACEHOLDER) for name in inputs]
    for line in lines:
        if (node := _NODE.match(line)) and (statement := _statement(lines.number, *node.groups())):
            function.statements.append(statement)
            last = lines.number
        elif returned := _RETURN.match(line):
            if open_brackets(line) > 0:
                raise cut_short(first, lines.number)
            function.statements.append(Statement(lines.number, "", OUTPUT, [returned[1]]))
            return function
        elif line.startswith(_BACKEND):
            backend = line.removeprefix(_BACKEND)
        elif line == _LOWERED_GRAPH and function.statements and function.statements[-1].op == GET_ATTR:
            lowered = function.children[function.statements[-1].target] = read_graph(lines, model, depth + 1)
            lowered.backend, last = backend, lines.number
        elif _NEXT_DUMP.search(line):
            break
        elif not line.startswith("#"):
            warn_unread(model, lines.number, line)
    raise cut_short(first, last)


def _statement(number: int, name: str, annotation: str | None, body: str) -> Statement | None:
    if call := _CALL.fullmatch(body):
        form, target, operands = call.groups()
        positional, found, keywords = operands.rpartition(_KEYWORDS)
        if not found:
            return None
        arguments = split_operands(positional, is_code=False)
        if "einsum" in target:  # the spaces in an equation made it several operands
            parts = list(takewhile(lambda text: not text.startswith(("%", "[", "(")), arguments))
            arguments[: len(parts)] = [",".join(parts)] if parts else []
        if keywords:
            arguments += [item.replace(":", " =", 1) for item in split_operands(keywords, is_code=False)]
        if form == "module":
            return Statement(number, name, CALL_MODULE, arguments, annotation, target)
        return Statement(
            number, name, target if form == "method" else function_op(target), arguments, annotation
        )
    if _PLACEHOLDER.fullmatch(body):
        return Statement(number, name, PLACEHOLDER, (), annotation)
    if attribute := _GET_ATTR.fullmatch(body):
        return Statement(number, name, GET_ATTR, (), annotation, attribute[1] or attribute[2])
    return None
