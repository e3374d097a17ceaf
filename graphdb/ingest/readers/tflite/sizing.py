"""The sizes of a program's tensors, at the sizes of its inputs.

On a free axis the file has a placeholder, which is 1 even where the size is 49 times the batch size.
Such sizes are worked out from the inputs, op by op, as the interpreter does.
"""

from functools import reduce
from typing import NamedTuple

from graphdb.errors import DumpError
from graphdb.ingest.readers.tflite.program import (
    BRANCHES,
    CALLS,
    LOOPS,
    Operator,
    Program,
    Subgraph,
    Tensor,
    passed_to_bodies,
)
from graphdb.ingest.readers.tflite.rules import results_of
from graphdb.ingest.sizes.inputs import Axis, BoundInputs, bind_inputs, shape_text
from graphdb.ingest.sizes.known import UNKNOWN, CannotRun, Known, common
from graphdb.ir import Binding, Model, TensorType

_BATCH = "batch"
# A loop's body is sized again until its inputs hold for every turn. These keep nested loops cheap.
_MOST_TURNS = 4
_MOST_REPEATED_TENSORS = 200_000


class Types(NamedTuple):
    """The types of one copy of a subgraph."""

    tensors: list[TensorType]
    bodies: dict[int, list["Types"]]  # by the number of the operator that runs them


def size_program(program: Program, binding: Binding, model: Model) -> Types:
    """Also fills `model.sizes`. Raises DumpError if the model cannot run at the sizes of `binding`."""
    names = _input_names(program, binding)
    tensors = [program.main.tensors[index] for index in program.main.inputs]
    declared = {name: _declared_axes(tensor) for name, tensor in zip(names, tensors, strict=True)}
    inputs = bind_inputs(binding, declared, shapes_may_disagree=True)
    all_names = dict.fromkeys([*names, *_input_names(program, Binding()), *program.input_keys.values()])
    model.sizes = inputs.report(program.to_json)._replace(inputs=tuple(all_names))
    try:
        types = _Sizer(program, is_strict=bool(inputs.bound)).size_main(_known_inputs(tensors, inputs))
    except CannotRun as error:
        raise DumpError(f"the model cannot run at these sizes: {error}") from None
    if inputs.bound or not inputs.symbols or any(axes is None or None in axes for axes in declared.values()):
        return types
    stored_inputs = [Known(tensor.dtype, _stored_shape(tensor)) for tensor in tensors]
    try:
        at_stored_batch = _Sizer(program, is_strict=True).size_main(stored_inputs)
    except CannotRun as error:  # the first axis is something other than a batch
        model.inform(None, "free-batch", f"the sizes in the file are placeholders: at those, {error}")
        return types
    message = f"the batch size is free, and sizes are those of the file; --dim {_BATCH}=N gives others"
    model.inform(None, "free-batch", message)
    return _with_symbols(at_stored_batch, types)


def _input_names(program: Program, binding: Binding) -> list[str]:
    """Each input goes by its tensor's name, or by its name in the signature if the user chose that."""
    names: dict[str, None] = {}
    for port, index in enumerate(program.main.inputs):
        key = program.input_keys.get(index)
        name = key if key in binding.shapes else program.main.tensors[index].name
        while not name or name in names:
            name = f"{name or 'input'}{port}"
        names[name] = None
    return list(names)


def _declared_axes(tensor: Tensor) -> list[Axis] | None:
    if tensor.shape is None:
        return None
    axes: list[Axis] = [None if axis in tensor.free_axes else size for axis, size in enumerate(tensor.shape)]
    if len(axes) > 1 and axes[0] is None:  # a vector's one axis is as likely a length, as of a waveform
        axes[0] = _BATCH
    return axes


def _stored_shape(tensor: Tensor) -> tuple[int | None, ...] | None:
    return None if tensor.shape is None else tuple(None if size < 0 else size for size in tensor.shape)


def _known_inputs(tensors: list[Tensor], inputs: BoundInputs) -> list[Known]:
    return [Known(tensor.dtype, shape) for tensor, shape in zip(tensors, inputs.shapes.values(), strict=True)]


def _with_symbols(sized: Types, symbolic: Types) -> Types:
    """Marks each axis that depends on the batch size with its formula."""
    tensors = [
        type._replace(dims=other.dims) if len(other.dims or ()) == len(type.shape or ()) else type
        for type, other in zip(sized.tensors, symbolic.tensors, strict=True)
    ]
    bodies = {
        number: list(map(_with_symbols, types, symbolic.bodies[number]))
        for number, types in sized.bodies.items()
    }
    return Types(tensors, bodies)


def _stated(tensor: Tensor) -> Known:
    """What the file says of a tensor at any size of the inputs."""
    if tensor.shape is None:
        return Known(tensor.dtype)
    shape = tuple(None if axis in tensor.free_axes else size for axis, size in enumerate(tensor.shape))
    return Known(tensor.dtype, shape, tuple(tensor.values) if tensor.values else None)


def _is_open(tensor: Tensor) -> bool:
    return tensor.shape is None or bool(tensor.free_axes) or tensor.may_lack_rank


def _merged(tensor: Tensor, found: Known) -> Known:
    """What was worked out, and what the file says on the axes of which nothing was."""
    stated = _stated(tensor)
    if found.shape is None or tensor.dtype is None:
        return stated._replace(values=None)
    shape = found.shape
    if stated.shape is not None and len(stated.shape) == len(shape):
        shape = tuple(
            size if isinstance(size, int) or fixed is None else fixed
            for size, fixed in zip(shape, stated.shape, strict=True)
        )
    elif stated.shape is not None and not tensor.may_lack_rank:
        return stated._replace(values=None)
    return Known(tensor.dtype, shape, found.values if found.dtype == tensor.dtype else None)


class _Sizer:
    def __init__(self, program: Program, is_strict: bool) -> None:
        self.program = program
        self.is_strict = is_strict  # an op that cannot run is an error, and not just one of unknown size
        self.is_static = not any(_is_open(t) for s in program.subgraphs.values() for t in s.tensors)
        self.tensors_sized = 0

    def size_main(self, inputs: list[Known]) -> Types:
        return self.size(self.program.main, inputs)[0]

    def size(self, subgraph: Subgraph, inputs: list[Known]) -> tuple[Types, list[Known]]:
        """The types of a subgraph's tensors, and what it returns."""
        tensors = subgraph.tensors
        self.tensors_sized += len(tensors) + len(subgraph.operators) + 1
        known = list(map(_stated, tensors))
        for index, given in zip(subgraph.inputs, inputs, strict=False):
            known[index] = _merged(tensors[index], given)
        bodies = {}
        for number, operator in enumerate(subgraph.operators):
            if operator.bodies:
                passed = [known[index] for index in passed_to_bodies(operator) if index != -1]
                bodies[number], results = self.size_bodies(operator, passed)
            elif self.is_static:
                continue
            else:
                results = self.size_operator(subgraph, number, known)
            operands = [known[index] for index in operator.inputs if index != -1]
            for port, index in enumerate(operator.outputs):
                if index == -1 or self.is_static:
                    continue
                found = results[port] if port < len(results) else UNKNOWN
                known[index] = _merged(tensors[index], found)
                if (
                    found.shape is None
                    and tensors[index].may_lack_rank
                    and any(o.shape != () for o in operands)
                ):
                    known[index] = Known(tensors[index].dtype)
        return Types([tensor.type for tensor in known], bodies), [known[index] for index in subgraph.outputs]

    def size_operator(self, subgraph: Subgraph, number: int, known: list[Known]) -> list[Known]:
        operator = subgraph.operators[number]
        operands = [None if index == -1 else known[index] for index in operator.inputs]
        results = [subgraph.tensors[index] for index in operator.outputs if index != -1]
        if not results:
            return []
        try:
            return results_of(operator, operands, results[0].dtype)
        except CannotRun as error:
            is_as_stated = all(
                known[index].shape == _stated(subgraph.tensors[index]).shape
                for index in operator.inputs
                if index != -1
            )
            if is_as_stated or not self.is_strict:
                return []
            shapes = ", ".join(shape_text(operand.shape) for operand in operands[:4] if operand)
            name = (results[0].name or f"operator {number}").partition(";")[0]
            raise CannotRun(f"{operator.op} ({name}) gets {shapes}, and {error}") from None

    def size_bodies(self, operator: Operator, passed: list[Known]) -> tuple[list[Types], list[Known]]:
        bodies = [self.program.subgraphs[index] for index in operator.bodies]
        if operator.op in LOOPS and len(bodies) == 2:
            return self.size_loop(bodies[0], bodies[1], passed)
        types, returned = zip(*(self.size(body, passed) for body in bodies), strict=True)
        if operator.op not in BRANCHES + CALLS:
            return list(types), []
        return list(types), [reduce(common, results) for results in zip(*returned, strict=False)]

    def size_loop(
        self, condition: Subgraph, body: Subgraph, carried: list[Known]
    ) -> tuple[list[Types], list[Known]]:
        for _ in range(0 if self.is_static else _MOST_TURNS):
            if self.tensors_sized > _MOST_REPEATED_TENSORS:
                break
            types, returned = self.size(body, carried)
            widened = list(map(common, carried, returned))
            if widened == carried:
                return [self.size(condition, carried)[0], types], carried
            carried = widened
        return [self.size(condition, [])[0], self.size(body, [])[0]], []
