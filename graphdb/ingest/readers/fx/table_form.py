"""The table that `graph.print_tabular()` writes. Its cells hold Python's own reprs."""

import operator
import re
from itertools import islice

from graphdb.ingest.readers.fx.starts import TABLE
from graphdb.ingest.readers.fx.statements import (
    CALL_MODULE,
    GET_ATTR,
    OUTPUT,
    PLACEHOLDER,
    Function,
    Statement,
    function_op,
)
from graphdb.ingest.readers.scanning import PUNCTUATION, STRING, Lines, cut_short, split_commas, warn_unread
from graphdb.ir import Model

_ROW = re.compile(r"(placeholder|get_attr|call_function|call_method|call_module|output)\s++(\w++)\s++(.*)")
_RULER = re.compile(r"[-\s]++")
_NEXT_DUMP = re.compile(rf"{TABLE}|graph\(\):$|def forward\(")
_KEYWORD = re.compile(rf"({STRING}): (.*)")

# A repr names a function without its module, which the other forms print.
_REPR = re.compile(r"<(built-in function|built-in method|function|EdgeOpOverload:) ([\w.<>]+?)(?: |>:|>$)")
_MODULE_OF_BUILT_IN = {
    name: module
    for module, names in {
        "operator": " ".join(operator.__all__),
        "math": "ceil floor sqrt trunc log log2 exp",
        "builtins": "getattr len max min round sum divmod",
        "torch._C._nn": "linear gelu softplus softshrink log_sigmoid one_hot scaled_dot_product_attention "
        "avg_pool2d avg_pool3d pad",
    }.items()
    for name in names.split()
}
_IN_TORCH_FUNCTIONAL = re.compile(r"einsum|split|tensordot|meshgrid|norm|cdist|stft|broadcast_tensors|unique")
_IN_NN_FUNCTIONAL = re.compile(
    r"\w*(?:pool[123]d(?:_with_indices)?|_norm|dropout(?:[123]d)?|_loss|cross_entropy(?:_with_logits)?|softmax)"
    r"|(?:leaky_|r)?relu6?|[cs]?elu|silu|glu|mish|hard(?:tanh|swish|sigmoid)|sigmoid|tanh|soft(?:min|sign)"
    r"|embedding(?:_bag)?|interpolate|upsample\w*|pad|normalize|(?:un)?fold|grid_sample|affine_grid|kl_div"
    r"|multi_head_attention_forward"
)
# torch.nn.functional wraps each max pool in one function, and only the node's name tells which.
_DISPATCHER = "boolean_dispatch.<locals>.fn"
_POOL_NAME = re.compile(r"\w*max_pool[123]d")


def is_table(lines: Lines) -> bool:
    return any(_ROW.match(line) for line in islice(lines, 1, 3))


def read_table(lines: Lines, model: Model) -> Function:
    function = Function(is_code=True)
    next(lines)
    first = last = lines.number
    for line in lines:
        if (row := _ROW.match(line)) and (statement := _statement(lines.number, *row.groups())):
            function.statements.append(statement)
            last = lines.number
            if statement.op == OUTPUT:
                return function
        elif _NEXT_DUMP.search(line):
            break
        elif not _RULER.fullmatch(line):
            warn_unread(model, lines.number, line)
    raise cut_short(first, last)


def _statement(number: int, opcode: str, name: str, cells: str) -> Statement | None:
    if not (split := _split_cells(cells)):
        return None
    target, positional, keywords = split
    arguments = split_commas(positional)
    arguments += [
        f"{pair[1][1:-1]} = {pair[2]}" for pair in map(_KEYWORD.match, split_commas(keywords)) if pair
    ]
    if opcode == OUTPUT:
        return Statement(number, "", OUTPUT, arguments[:1] or ["None"])
    if opcode == PLACEHOLDER:
        return Statement(number, name, PLACEHOLDER)
    if opcode in (GET_ATTR, CALL_MODULE):
        return Statement(number, name, opcode, arguments, target=target)
    return Statement(number, name, target if opcode == "call_method" else _function(target, name), arguments)


def _split_cells(cells: str) -> tuple[str, str, str] | None:
    """The target, and what is within the last two pairs of brackets. Pasting may have lost the columns."""
    groups, depth, start = [], 0, 0
    for mark in PUNCTUATION.finditer(cells):
        if mark[0] in ("(", "[", "{"):
            if depth == 0:
                start = mark.start()
            depth += 1
        elif mark[0] in (")", "]", "}"):
            depth -= 1
            if depth == 0:
                groups.append((start, mark.end()))
    if depth or len(groups) < 2:
        return None
    positional, keywords = (cells[start:end] for start, end in groups[-2:])
    target = cells[: groups[-2][0]].strip()
    if not target or positional[0] != "(" or keywords[0] != "{":
        return None
    return target, positional[1:-1], keywords[1:-1]


def _function(target: str, node_name: str) -> str:
    """The function as the other forms spell it, as far as its repr tells."""
    printed = _REPR.match(target)
    if printed is None:
        return f"higher_order.{target}" if target.isidentifier() else function_op(target)
    sort, name = printed.groups()
    if sort == "EdgeOpOverload:":
        return f"executorch.exir.dialects.edge._ops.{name}"
    if sort == "built-in method":
        return f"torch.{name}"
    if sort == "built-in function":
        return f"{_MODULE_OF_BUILT_IN[name]}.{name}" if name in _MODULE_OF_BUILT_IN else name
    if name == _DISPATCHER and (pool := _POOL_NAME.match(node_name[:200])):
        name = pool[0]
    if _IN_TORCH_FUNCTIONAL.fullmatch(name):
        return f"torch.functional.{name}"
    return f"torch.nn.functional.{name}" if _IN_NN_FUNCTIONAL.fullmatch(name[:200]) else name
