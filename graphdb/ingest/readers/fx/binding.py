"""Working out the printed sizes and strides of an FX graph at the sizes that the user gives."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from graphdb.errors import DumpError
from graphdb.ingest.readers.fx.compiles import names_of
from graphdb.ingest.readers.fx.guards import holds
from graphdb.ingest.readers.fx.misfits import is_misfit
from graphdb.ingest.readers.fx.positions import beyond_table, written_in_place
from graphdb.ingest.readers.fx.program import Compile, Program
from graphdb.ingest.readers.fx.statements import GETITEM
from graphdb.ingest.readers.fx.types import parse_annotation, printed_number, printed_sizes
from graphdb.ingest.readers.scanning import excerpt
from graphdb.ingest.sizes.expressions import evaluate, symbols_in
from graphdb.ingest.sizes.inputs import Axis, bind_inputs, check_sizes, declared_axes, shape_text
from graphdb.ir import Binding, Graph, Model, Node, Sort, TensorType, Value

_Inputs = dict[str, tuple[Axis, ...]]

_ASSERTIONS = {"aten._assert_scalar.default", "torch._check", "torch._assert"}
_DEPENDS_ON_DATA = re.compile(r"\b(?:u|zuf)[0-9]++\b")
_SIZE_SYMBOL = re.compile(r"s[0-9]++")
_NUMBERED = re.compile(r"primals_[0-9]++|arg[0-9]++_1")
_WORD = re.compile(r"\w++")
_ALONE = Compile(None, {}, [], [])


def bind_sizes(model: Model, program: Program, annotations: Mapping[Value, str], binding: Binding) -> None:
    """Fill `model.sizes`, and give each value its type at `binding`. Raises DumpError if it cannot run so."""
    declared = [node.outputs[0] for node in model.graph.nodes if node.kind == "Input"]
    own = _bindable_inputs(model, declared)
    numbers = [text for value in declared if (text := printed_number(annotations.get(value)))]
    symbols = [name for text in numbers for name in symbols_in(text) if _SIZE_SYMBOL.fullmatch(name)]
    # torch.compile often makes a static graph first. A shape is meant for the dynamic one that follows.
    if not symbols and not any(map(_is_dynamic, own.values())) and ("stage" in model.tags or not own):
        return
    compile = program.compile or _ALONE
    inputs = named_inputs(own, compile)
    try:
        bound = bind_inputs(binding, inputs, symbols)
    except DumpError as error:
        remedy = f". To mean one compile's input, write it as {compile.label}:NAME" if compile.label else ""
        raise DumpError(error.cause + remedy, model.line) from error
    model.sizes = bound.report(program.to_json)
    if not bound.bound:
        return
    for name in filter(bound.bound.dims.__contains__, compile.foreign_symbols):
        message = (
            f"--dim {name} also applies to an earlier function of this log, where it may be another size. "
            "--shape binds each function apart."
        )
        model.warn(model.line, "shared-symbol", message)
    # A size such as `s0*s1` is known wherever it stands, even if its symbols are not.
    given = (zip(inputs[name], shape, strict=True) for name, shape in bound.bound.shapes.items())
    known = {axis: size for axes in given for axis, size in axes if isinstance(axis, str)} | bound.values
    _Binder(known, annotations, inputs).bind(model, program)


def _bindable_inputs(model: Model, declared: list[Value]) -> _Inputs:
    inputs = {value.name or "": axes for value in declared if (axes := declared_axes(value.type)) is not None}
    if any(value.producer.phase == "backward" for value in declared):
        # What the forward graph has saved is not the user's to give, where its size depends on data.
        inputs = {
            name: axes for name, axes in inputs.items() if not _DEPENDS_ON_DATA.search(shape_text(axes))
        }
    if "stage" in model.tags and "compile_id" not in model.tags:
        # Among the files of a debug folder, `primals_3` is an input in one and a weight in the next.
        inputs = {
            name: axes for name, axes in inputs.items() if _is_dynamic(axes) or not _NUMBERED.fullmatch(name)
        }
    return inputs


def _is_dynamic(axes: tuple[Axis, ...]) -> bool:
    return not all(isinstance(axis, int) for axis in axes)


def named_inputs(own: _Inputs, compile: Compile) -> _Inputs:
    """The inputs of the graph and of its compile under every name that is certain, the dynamic ones first."""
    forward = {name: declared_axes(parse_annotation(text)[1]) or () for name, text in compile.inputs.items()}
    inputs = dict(sorted((forward | own).items(), key=lambda item: not _is_dynamic(item[1])))
    meanings = Counter(alias for alias, _ in {(a, name.lower()) for name in inputs for a in names_of(name)})
    named = {
        alias: axes
        for name, axes in inputs.items()
        for alias in names_of(name)
        if alias == name or meanings[alias] == 1
    }
    foreign = set(compile.foreign_names)
    labelled = {f"{compile.label}:{name}": axes for name, axes in named.items()} if compile.label else {}
    return {name: axes for name, axes in named.items() if name not in foreign} | labelled


class _Binder:
    def __init__(self, values: Mapping[str, int], annotations: Mapping[Value, str], inputs: _Inputs) -> None:
        self.values, self.annotations, self.inputs = values, annotations, inputs
        self.types: dict[str, TensorType] = {}  # by annotation, since few are distinct
        self.changed: set[Value] = set()

    def bind(self, model: Model, program: Program) -> None:
        nodes = list(_nodes(model.graph))
        for node in nodes:
            for value in node.outputs:
                self._bind_value(value)
        # The first result of an op with several is annotated where it is picked out.
        picks = (node for node in nodes if node.op == GETITEM and node.inputs and node.literals == {1: 0})
        first_results = {node.inputs[0].value: node.outputs[0] for node in picks}
        for node in nodes:
            if node.op in _ASSERTIONS and node.inputs:
                self._check_assertion(node)
            elif node.outputs:
                result = node.outputs[0]
                self._check_op(
                    node, first_results.get(result, result) if result.sort is Sort.CONTAINER else result
                )
        self._check_positions(nodes)
        for condition, description in program.guards:
            if holds(condition, self.values) is False:
                cause = f"the model cannot run at {self._values_in(condition)}: that breaks {description}"
                raise DumpError(cause, model.line)

    def _bind_value(self, value: Value) -> None:
        text = self.annotations.get(value)
        if text is None:
            return
        if value.sort is Sort.PLAIN:
            if number := printed_number(text):
                value.literal = evaluate(number, self.values)
        elif value.type.dims or None in (value.type.strides or ()):
            if text not in self.types:
                self.types[text] = self._bound_type(value, text)
            value.type = self.types[text]
            self.changed.add(value)

    def _bound_type(self, value: Value, annotation: str) -> TensorType:
        sizes, strides = printed_sizes(annotation) or ([], [])
        shape = tuple(evaluate(size, self.values) for size in sizes)
        try:
            check_sizes(f"{value.name}, of shape {excerpt(shape_text(sizes))},", shape)
        except DumpError as error:
            cause = f"the model cannot run at {self._values_in(' '.join(sizes))}: {error.cause}"
            raise DumpError(cause, value.producer.line) from error
        dims = tuple(
            self._filled(text) if size is None else None for text, size in zip(sizes, shape, strict=True)
        )
        return value.type._replace(
            shape=shape,
            dims=dims if None in shape else None,
            strides=tuple(evaluate(stride, self.values) for stride in strides) or None,
        )

    def _check_assertion(self, node: Node) -> None:
        condition = printed_number(self.annotations.get(node.inputs[0].value))
        if condition and holds(condition, self.values) is False:
            cause = f"{node.name or node.op} asserts {excerpt(condition)}"
            raise DumpError(f"the model cannot run at {self._values_in(condition)}: {cause}", node.line)

    def _check_op(self, node: Node, result: Value) -> None:
        operands = [use.value for use in node.inputs if use.value.sort is Sort.TENSOR]
        if not self.changed.isdisjoint([result, *operands]) and is_misfit(node, result):
            shapes = excerpt(" and ".join(shape_text(value.type.shape) for value in operands))
            made = shape_text(result.type.shape)
            cause = f"{node.name or result.name} ({node.op}) cannot make {made} of {shapes}"
            raise DumpError(f"the model cannot run at these sizes: {cause}", node.line)

    def _check_positions(self, nodes: list[Node]) -> None:
        written = written_in_place(nodes)
        for node in nodes:
            if not self.changed.isdisjoint(node.outputs) and (fault := beyond_table(node, written)):
                cause = f"{node.name or node.op} {fault}"
                raise DumpError(f"the model cannot run at these sizes: {cause}", node.line)

    def _filled(self, text: str) -> str:
        """An expression with numbers for those of its symbols that have one."""
        return _WORD.sub(lambda word: str(self.values.get(word[0], word[0])), text)

    def _values_in(self, text: str) -> str:
        """`s0=5 (axis 1 of x)`, for each symbol in `text`."""
        places: dict[Axis, str] = {}
        for name, axes in self.inputs.items():
            for index, axis in enumerate(axes):
                places.setdefault(axis, f" (axis {index} of {name})")
        names = [name for name in dict.fromkeys(_WORD.findall(text)) if name in self.values]
        return (
            ", ".join(f"{name}={self.values[name]}{places.get(name, '')}" for name in names) or "these sizes"
        )


def _nodes(graph: Graph) -> Iterator[Node]:
    for node in graph.nodes:
        yield node
        for body in node.bodies:
            yield from _nodes(body)
