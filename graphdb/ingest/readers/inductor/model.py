"""From Inductor's wrapper to the neutral graph, with each value's type at the user's sizes."""

from collections.abc import Mapping

from graphdb.ingest.readers.fx.binding import named_inputs
from graphdb.ingest.readers.inductor.memory import Layout, View
from graphdb.ingest.readers.inductor.results import implied_type, random_state_bytes
from graphdb.ingest.readers.inductor.syntax import Sizes
from graphdb.ingest.readers.inductor.walk import Walk
from graphdb.ingest.readers.inductor.wrapper import Wrapper
from graphdb.ingest.sizes.expressions import evaluate
from graphdb.ingest.sizes.inputs import bind_inputs, check_sizes
from graphdb.ir import Binding, Graph, Model, Order, Shape, TensorType, Value


def model_of(wrapper: Wrapper, binding: Binding) -> Model:
    model = Model("inductor", "torch", Order.LISTED, Graph("call"), wrapper.line, tags=dict(wrapper.tags))
    model.attrs["optimized"] = model.prints_settings = model.runs_ops_on_weights = True
    walk = Walk(model, wrapper)
    walk.run()
    model.weights_among_inputs = len(walk.arguments.inputs) > 1
    values = _bind(model, wrapper, walk, binding)
    for value, view in walk.memory.views.items():
        _give_type(value, view, values)
    if (phase := model.tags.get("phase")) in ("forward", "backward"):
        for node in model.graph.nodes:
            if node.takes_step:
                node.phase = "backward" if phase == "backward" else "forward"
    return model


def _bind(model: Model, wrapper: Wrapper, walk: Walk, binding: Binding) -> Mapping[str, int]:
    """In a log, the inputs have the names and symbols that the FX graphs of their compile give them."""
    if not walk.arguments.symbols:
        return {}
    shapes = {name: view.layout.shape or () for name, view in walk.arguments.inputs.items()}
    inputs = {name: shape for name, shape in shapes.items() if any(isinstance(size, str) for size in shape)}
    if wrapper.compile and wrapper.compile.inputs:
        bound = bind_inputs(binding, named_inputs({}, wrapper.compile), walk.arguments.symbols)
    else:
        # After a graph break, `primals_3` is another tensor than before it.
        function = model.tags.get("compile_id", "0/0")
        prefix = "" if function.startswith("0/") else f"{function}:"
        labelled = {prefix + name: shape for name, shape in inputs.items()}
        bound = bind_inputs(binding, labelled, walk.arguments.symbols)
    model.sizes = bound.report(wrapper.to_json)
    return bound.values


def _give_type(value: Value, view: View, values: Mapping[str, int]) -> None:
    buffer = view.buffer
    is_result = value is buffer.owner and not buffer.is_allocated
    if is_result:
        implied = implied_type(value)
        buffer.dtype, buffer.device = buffer.dtype or implied.dtype, buffer.device or implied.device
        if view.layout.shape is None and implied.shape is not None and None not in implied.shape:
            view.layout.shape = tuple(size or 0 for size in implied.shape)
    shape = _numbers(view.layout.shape, values)
    check_sizes(value.name or "a view", shape or ())
    dims = None
    if shape and None in shape:
        texts = zip(view.layout.shape or (), shape, strict=True)
        dims = tuple(str(text) if size is None else None for text, size in texts)
    strides = _numbers(view.layout.strides, values)
    if not strides or len(strides) != len(shape or ()):
        strides = None
    value.type = TensorType(view.dtype or buffer.dtype, shape, dims, strides, buffer.device)
    if value is buffer.owner:
        elements = _span(buffer.layout, values)
        if is_result and elements is not None:  # its strides may step over memory that is not its own
            elements = min(elements, TensorType(shape=shape).elements or 0)
        value.bytes = TensorType(buffer.dtype, (elements,)).bytes or random_state_bytes(value)


def _numbers(sizes: Sizes | None, values: Mapping[str, int]) -> Shape | None:
    if sizes is None:
        return None
    return tuple(size if isinstance(size, int) else evaluate(size, values) for size in sizes)


def _span(layout: Layout, values: Mapping[str, int]) -> int | None:
    """The elements that are allocated. Inductor pads strides, so they can be more than the shape has."""
    shape, strides = _numbers(layout.shape, values), _numbers(layout.strides, values)
    if shape is None or strides is None or len(shape) != len(strides) or 0 in shape:
        return TensorType(shape=shape).elements
    last = 0
    for size, stride in zip(shape, strides, strict=True):
        if size is None or stride is None:
            return None
        last += (size - 1) * stride
    return last + 1
