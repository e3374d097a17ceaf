"""From the JSON of an exported program to the statements that its printed form has."""

import re
from collections.abc import Iterator
from typing import Any

from graphdb.errors import DumpError
from graphdb.ingest.readers.fx.guards import LONGEST_CONDITION, range_guards
from graphdb.ingest.readers.fx.program import Guard, InputKinds, Program
from graphdb.ingest.readers.fx.pt2.metadata import ModuleStacks, users_line
from graphdb.ingest.readers.fx.pt2.schema import name_of, number, operand, tensor_annotation, text, union
from graphdb.ingest.readers.fx.statements import (
    CALL_MODULE,
    GET_ATTR,
    OUTPUT,
    PLACEHOLDER,
    RENAME,
    Function,
    Statement,
    function_op,
)
from graphdb.ingest.readers.fx.types import printed_sizes
from graphdb.ingest.readers.scanning import excerpt
from graphdb.ir import MAX_DEPTH

_Json = dict[str, Any]

_KEYWORD = 2  # the `kind` of an argument
# Before PyTorch 2.7 arguments have no kind, and those left at their defaults are missing. These names are
# nearly always passed by keyword, so from the first of them on, an argument's place tells nothing.
_KEYWORD_NAMES = frozenset(
    [
        "alpha",
        "approximate",
        "beta",
        "correction",
        "device",
        "dtype",
        "enable_gqa",
        "generator",
        "layout",
        "memory_format",
        "non_blocking",
        "out",
        "out_dtype",
        "pin_memory",
        "rounding_mode",
        "scale",
        "stable",
    ]
)
_NUMBER_TABLES = ("sym_int_values", "sym_bool_values", "sym_float_values")
_PLAIN = "int"  # any annotation that rules out a tensor

# By the schema's word for an input: that of the printed signature, and the key of its dotted name.
_INPUT_KINDS = {
    "parameter": ("PARAMETER", "parameter_name"),
    "buffer": ("BUFFER", "buffer_name"),
    "tensor_constant": ("CONSTANT_TENSOR", "tensor_constant_name"),
}
# In `guards_code`: `L['past'][0].size()[2]`, of the input that is named past_0.
_INPUT_SIZE = re.compile(r"L((?:\[[^][]*+\]|\.(?!size\()\w++)++)\.size\(\)\[([0-9]{1,9})\]")
_LIBRARY = re.compile(r"\b(?:math\.|torch\._?sym_)")


def program_of(saved: _Json, configs: list[_Json]) -> Program:
    """`configs` list the stored tensors, from PyTorch 2.9 on."""
    module, stacks = saved["graph_module"], ModuleStacks()
    specs = [union(spec) for spec in module["signature"].get("input_specs", ())]
    names = [spec.get("name") for _, spec in specs]
    function = _GraphReader(module["graph"], stacks, depth=0).read(names)
    program = Program(function, "GraphModule", modules=stacks.modules, tied=_tied(configs))
    program.input_kinds = _input_kinds(module["signature"], specs, function, stacks)
    if "torch_version" in saved:
        program.producer = f"pytorch {text(saved['torch_version'])}"
    for size, bounds in saved["range_constraints"].items():
        lowest, highest = (bounds.get(key) for key in ("min_val", "max_val"))
        program.guards += range_guards(text(size), _integer(lowest), _integer(highest))
    inputs = function.inputs()
    codes = map(text, saved.get("guards_code", ()))
    program.guards += [_guard(code, inputs) for code in codes if len(code) <= LONGEST_CONDITION]
    return program


def _integer(value: object) -> int | None:
    return value if isinstance(value, int) else None


def _input_kinds(
    signature: _Json, specs: list[tuple[str, _Json]], function: Function, stacks: ModuleStacks
) -> InputKinds:
    kinds: InputKinds = dict.fromkeys(function.inputs(), ("USER_INPUT", None))
    for sort, spec in specs:
        if sort in _INPUT_KINDS:
            kind, key = _INPUT_KINDS[sort]
            kinds[text(spec["arg"]["name"])] = kind, stacks.stored_name(text(spec[key]))
    for kind in ("parameters", "buffers"):  # PyTorch 2.1
        for name, target in signature.get(f"inputs_to_{kind}", {}).items():
            kinds[name] = kind, stacks.stored_name(text(target))
    return kinds


def _tied(configs: list[_Json]) -> list[list[str]] | None:
    """The names that lie at one place of one file. None if the archive does not tell."""
    places: dict[tuple[str, str, str], list[str]] = {}
    for name, stored in (item for config in configs for item in config["config"].items()):
        if stored.get("use_pickle") and stored.get("is_param"):  # such as a quantized one, saved once a name
            return None
        if meta := stored.get("tensor_meta"):
            sizes = " ".join(sorted(map(number, meta["sizes"])))  # a transpose is the same tensor
            place = text(stored["path_name"]), number(meta["storage_offset"]), sizes
            places.setdefault(place, []).append(name)
    return [names for names in places.values() if len(names) > 1] if configs else None


def _guard(code: str, inputs: dict[str, str | None]) -> Guard:
    """A guard in the program's symbols. One that reads anything but sizes is never found to be broken."""

    def size(mention: re.Match[str]) -> str:
        name = "_".join(re.findall(r"\w+", mention[1])).lower()
        sizes, _ = printed_sizes(inputs.get(name)) or ([], [])
        return f"({sizes[int(mention[2])]})" if int(mention[2]) < len(sizes) else mention[0]

    return Guard(_LIBRARY.sub("", _INPUT_SIZE.sub(size, code)), f"the guard {excerpt(code)}")


class _GraphReader:
    def __init__(self, graph: _Json, stacks: ModuleStacks, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise DumpError(f"graphs are nested more than {MAX_DEPTH} deep")
        self.graph, self.stacks, self.depth = graph, stacks, depth
        self.function = Function(is_code=True, prints_children=True)
        self.annotations = {name: tensor_annotation(meta) for name, meta in graph["tensor_values"].items()}
        for table in _NUMBER_TABLES:
            self.annotations |= {name: f"Sym({number(each)})" for name, each in graph.get(table, {}).items()}

    def read(self, constant_names: list[str | None]) -> Function:
        """An input that export made a constant has its name in the signature alone."""
        statements = self.function.statements
        for port, argument in enumerate(self.graph["inputs"]):
            constant_name = constant_names[port] if port < len(constant_names) else None
            for name, annotation in self._values(argument):
                name = name or text(constant_name or f"arg{port}")
                statements.append(Statement(None, name, PLACEHOLDER, (), annotation))
        for node in self.graph["nodes"]:
            self._add_node(node)
        statements.append(Statement(None, "", OUTPUT, [operand(self.graph["outputs"])]))
        return self.function

    def _add_node(self, node: _Json) -> None:
        metadata = node["metadata"]
        source = users_line(text(metadata.get("stack_trace", "")))
        module = self.stacks.innermost(text(metadata.get("nn_module_stack", "")))
        arguments, by_keyword = [], False
        for named in node["inputs"]:
            sort, argument = union(named["arg"])
            if sort == "as_graph":
                self._add_graph(argument, source, module)
            kind = named.get("kind")
            by_keyword = by_keyword or (kind == _KEYWORD if kind else named["name"] in _KEYWORD_NAMES)
            keyword = f"{name_of(named['name'])} = " if by_keyword else ""
            arguments.append(keyword + operand(named["arg"]))
        results = [value for output in node["outputs"] for value in self._values(output)]
        name = text(node.get("name") or (results[0][0] if len(results) == 1 else ""))
        op = function_op(text(node["target"]))
        if op in ("", PLACEHOLDER, GET_ATTR, CALL_MODULE, OUTPUT, RENAME):
            raise ValueError
        self.function.statements.append(
            Statement(None, name, op, arguments, None, "", source, module, results)
        )

    def _add_graph(self, argument: _Json, source: str | None, module: str | None) -> None:
        """A graph stands within the argument that passes it, where FX has a get_attr."""
        name = name_of(argument["name"])
        self.function.children[name] = _GraphReader(argument["graph"], self.stacks, self.depth + 1).read([])
        self.function.statements.append(Statement(None, name, GET_ATTR, (), None, name, source, module))

    def _values(self, argument: Any) -> Iterator[tuple[str, str | None]]:
        """The name and annotation of each value in an input or a result. A constant has no name."""
        if isinstance(argument, list):
            for item in argument:
                yield from self._values(item)
        elif not isinstance(argument, dict):
            yield "", _PLAIN
        elif "name" in argument:
            yield name_of(argument["name"]), self.annotations.get(argument["name"])
        else:
            sort, item = union(argument)
            if sort == "as_name":
                yield name_of(item), self.annotations.get(item, _PLAIN)
            elif sort == "as_custom_obj":
                yield name_of(item["name"]), _PLAIN
            elif "tensor" in sort or "sym_" in sort:
                yield from self._values(item)
            else:
                yield "", _PLAIN
