"""What a user's `--dim` and `--shape` mean for the inputs of one model."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from graphdb.errors import DumpError
from graphdb.ingest.sizes import formulas
from graphdb.ingest.sizes.expressions import evaluate, substitute, symbols_in
from graphdb.ingest.sizes.formulas import Formula, Size
from graphdb.ir import LARGEST_BIGINT, Binding, DynamicSizes, TensorType

# As a dump declares it: a fixed size, a symbol or an expression, or None for a dynamic size with no name.
Axis = int | str | None
Inputs = Mapping[str, Sequence[Axis] | None]  # None for an unknown rank


class BoundInputs(NamedTuple):
    values: dict[str, int]  # of the symbols, whether given or implied by a shape
    shapes: dict[str, tuple[Size, ...] | None]  # of every input
    symbols: tuple[str, ...]
    bound: Binding  # the part of the binding that applied
    is_dynamic: bool

    def report(self, weightless: Callable[[], bytes]) -> DynamicSizes:
        """For `Model.sizes`. `weightless` is called only for a dynamic model."""
        kept = weightless() if self.is_dynamic else None
        return DynamicSizes(self.symbols, tuple(self.shapes), self.bound, kept)


class _GivenSize(NamedTuple):
    """An axis that is declared as `text`, and that a `--shape` gives a size."""

    input: str
    text: str
    size: int


def bind_inputs(
    binding: Binding, inputs: Inputs, other_symbols: Iterable[str] = (), *, shapes_may_disagree: bool = False
) -> BoundInputs:
    """Raises DumpError if the binding does not fit the inputs. Names that they lack are ignored.

    `other_symbols` can be bound although no input's shape has them. `shapes_may_disagree` is for formats
    whose runtime ignores symbols: one to which two `--shape`s give different sizes then has no value.
    """
    axes = [axis for declared in inputs.values() for axis in declared or ()]
    texts = dict.fromkeys(axis for axis in axes if isinstance(axis, str))
    symbols = dict.fromkeys([*(name for text in texts for name in symbols_in(text)), *other_symbols])
    bound = Binding(
        {name: size for name, size in binding.dims.items() if name in symbols},
        {name: tuple(shape) for name, shape in binding.shapes.items() if name in inputs},
    )
    for name, size in bound.dims.items():
        check_sizes(name, [size])
    given = [size for name, shape in bound.shapes.items() for size in _given_sizes(name, inputs[name], shape)]
    values = _solve(given, bound.dims, shapes_may_disagree)
    shapes = {
        name: bound.shapes[name] if name in bound.shapes else _shape_at(name, declared, values)
        for name, declared in inputs.items()
    }
    is_dynamic = bool(symbols) or None in axes or None in inputs.values()
    return BoundInputs(values, shapes, tuple(symbols), bound, is_dynamic)


def declared_axes(type: TensorType) -> tuple[Axis, ...] | None:
    if type.shape is None or type.dims is None:
        return type.shape
    return tuple(text if size is None else size for size, text in zip(type.shape, type.dims, strict=True))


def check_sizes(name: str, sizes: Sequence[Size]) -> None:
    """Refuse a binding at which the tensor or symbol `name` would have a size that none can have."""
    for size in sizes:
        if isinstance(size, int) and not 0 <= size <= LARGEST_BIGINT:
            fault = "is negative" if size < 0 else "does not fit in 64 bits"
            raise DumpError(f"{name} would have the size {size}, which {fault}")


def shape_text(shape: Sequence[Size | str] | None) -> str:
    """`[batch, ?, 768]`, for messages."""
    if shape is None:
        return "an unknown shape"
    unnamed = (size is None or (isinstance(size, Formula) and not size.is_named) for size in shape)
    return f"[{', '.join('?' if hide else str(size) for size, hide in zip(shape, unnamed, strict=True))}]"


def _given_sizes(name: str, declared: Sequence[Axis] | None, shape: Sequence[int]) -> list[_GivenSize]:
    check_sizes(f"the input {name}", shape)
    if declared is None:
        return []
    misfit = f"the input {name} is {shape_text(declared)} and cannot be {shape_text(shape)}"
    if len(shape) != len(declared):
        raise DumpError(f"{misfit}: its rank is {len(declared)}")
    given = []
    for index, (axis, size) in enumerate(zip(declared, shape, strict=True)):
        if isinstance(axis, str):
            given.append(_GivenSize(name, axis, size))
        elif axis is not None and axis != size:
            raise DumpError(f"{misfit}: axis {index} is fixed at {axis}")
    return given


def _solve(given: list[_GivenSize], dims: Mapping[str, int], shapes_may_disagree: bool) -> dict[str, int]:
    """The values of the symbols. One that is solved may be all that another expression lacks."""
    values = dict(dims)
    set_by = {name: f"--dim {name}={size}" for name, size in dims.items()}
    uses: dict[str, list[_GivenSize]] = {}
    for axis in given:
        for name in symbols_in(axis.text):
            uses.setdefault(name, []).append(axis)
    pending = sorted(given, key=lambda axis: symbols_in(axis.text) != (axis.text,))  # bare symbols first
    for axis in pending:
        if solution := _solution(axis, values):
            name, value = solution
            values[name], set_by[name] = value, f"{name}={value} in the shape of {axis.input}"
            pending += uses[name]
    disputed: set[str] = set()
    for axis in given:
        if (size := evaluate(axis.text, values)) in (None, axis.size):
            continue
        names = symbols_in(axis.text)
        if not shapes_may_disagree or set(names) <= dims.keys():
            causes = " and ".join(set_by[name] for name in names if name in set_by)
            raise DumpError(
                f"the shape of the input {axis.input} has {axis.size} for {axis.text}, "
                f"which is {size} by {causes}"
            )
        disputed.update(name for name in names if name not in dims)
    return {name: value for name, value in values.items() if name not in disputed}


def _solution(axis: _GivenSize, values: Mapping[str, int]) -> tuple[str, int] | None:
    """The one symbol that is left in the axis, and its value, if the axis is linear in it."""
    rest = formulas.subtract(substitute(axis.text, values), axis.size)
    if not isinstance(rest, Formula):
        return None
    terms = dict(rest.terms)
    offset = terms.pop((), 0)
    (factors, slope), *others = terms.items()
    if others or len(factors) > 1:
        return None
    value, remainder = divmod(-offset, slope)
    if remainder or value < 0:
        raise DumpError(
            f"the shape of the input {axis.input} has {axis.size} for {axis.text}, "
            f"which no size of {factors[0]} gives"
        )
    return factors[0], value


def _shape_at(
    name: str, declared: Sequence[Axis] | None, values: Mapping[str, int]
) -> tuple[Size, ...] | None:
    if declared is None:
        return None
    shape = tuple(substitute(axis, values) if isinstance(axis, str) else axis for axis in declared)
    if values:
        check_sizes(f"the input {name}, of shape {shape_text(declared)},", shape)
    return shape
