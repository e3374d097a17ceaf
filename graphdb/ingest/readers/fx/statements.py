"""The statements that every form of an FX graph is parsed into."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

# FX's own words for what is no call of a function or method, and one for `l_x_ = L_x_`.
PLACEHOLDER, GET_ATTR, CALL_MODULE, OUTPUT, RENAME = "placeholder", "get_attr", "call_module", "output", "="
GETITEM = "operator.getitem"

# What tracing and export call the attributes that hold graphs: true_graph_0, wrap_body_1, sdpa_score0.
GRAPH_NAME = re.compile(
    r"\w*(?:graph|body|submod|submodule|score_mod|mask_fn|sdpa_(?:score|mask)|cond_(?:true|false|fn)"
    r"|body_fn|combine_fn)(?:_?[0-9]++)++"
)

# The Python form writes a module's name and dot as `math_`, and old releases print a function's repr.
_MANGLED = re.compile(r"_?(operator|math)[._](\w+)")
_FUNCTION_REPR = re.compile(r"<(built-in function|built-in method|function) ([\w.<>]+)[ >]")
_BUILTINS = {"abs", "bool", "divmod", "float", "getattr", "int", "len", "max", "min", "pow", "round", "sum"}

# The Python form writes each dot in the name of an ExecuTorch op as an underscore.
_EDGE_OP = re.compile(
    r"executorch_exir_dialects_(edge|backend)__ops_"
    r"(quantized_decomposed|dim_order_ops|executorch_prim|cortex_m|et_vk|[a-z0-9]++)_(\w{1,200})"
)
# An overload is the last word, unless it starts with a capital or is one of these.
_OVERLOAD = re.compile(
    r"_((?:(?:dim_(?:IntList|intlist|int|max|min)|using_ints|self_int|self_Tensor|start_step|no_stats"
    r"|dtype_layout|default_mode|[A-Z]\w*?)(?:_out)?"
    r"|(?:dim|int|self|start|unary|vec|dtype)_out|[a-z0-9]++))$"
)


class Statement(NamedTuple):
    line: int | None
    name: str
    op: str  # a function or method, or one of the words above
    arguments: Sequence[str] = ()  # as printed, and `name = value` for one passed by keyword
    annotation: str | None = None
    target: str = ""  # the dotted path of a module or attribute
    source: str | None = None
    # What only an archive tells: the path of the module that made the node, and for an op that has not just
    # one result, the name and annotation of each.
    module: str | None = None
    results: Sequence[tuple[str, str | None]] | None = None


@dataclass(slots=True, eq=False)
class Function:
    """One printed graph. It becomes a Graph once for each call of it."""

    is_code: bool  # in the Python-looking form
    statements: list[Statement] = field(default_factory=list)
    children: dict[str, "Function"] = field(default_factory=dict)
    prints_children: bool = False
    backend: str | None = None  # the ExecuTorch delegate that runs it

    def inputs(self) -> dict[str, str | None]:
        """The annotation of each input, by name."""
        return {each.name: each.annotation for each in self.statements if each.op == PLACEHOLDER}

    def returns_part_of_a_name(self) -> bool:
        """As `return log_so` does, where the text was cut in its last word."""
        [returned] = self.statements[-1].arguments
        names = {statement.name for statement in self.statements}
        return returned not in names and any(name.startswith(returned) for name in names)


def function_op(target: str) -> str:
    """One spelling of a function for all forms."""
    if target.startswith("executorch_"):
        return _edge_op(target)
    if target.startswith("torch."):
        return target.removeprefix("torch.ops.") or target
    if mangled := _MANGLED.fullmatch(target):
        return f"{mangled[1]}.{mangled[2]}"
    if printed := _FUNCTION_REPR.match(target):
        target = printed[2]
    return f"builtins.{target}" if target in _BUILTINS else target


def _edge_op(target: str) -> str:
    if (edge := _EDGE_OP.fullmatch(target)) and (overload := _OVERLOAD.search(edge[3], 1)):
        name = edge[3][: overload.start()]
        return f"executorch.exir.dialects.{edge[1]}._ops.{edge[2]}.{name}.{overload[1]}"
    return target.replace("executorch_exir_memory_", "executorch.exir.memory.")


def is_aten_op(op: str | None) -> bool:
    """Whether `op` is of the level that export and AOTAutograd trace down to."""
    return op is not None and op.startswith(("aten.", "prims.", "higher_order.", "executorch."))
