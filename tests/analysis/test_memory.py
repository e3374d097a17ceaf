import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphdb.ir import Sort
from tests.analysis.building import Builder


def lifetimes(analysis, kind):
    return [(t.first_step, t.last_step, t.lifetime) for t in analysis.tensors if t.op.kind == kind]


def widen_and_narrow(graph, x):
    """At most 40 + 400 bytes are live."""
    return graph.add("Relu", [graph.add("Tile", [x], (10, 10))], (1, 5))


def exp(graph, x):
    return graph.add("Exp", [x], x.type.shape)


@pytest.mark.parametrize(("kind", "lifetime"), [("Fusion", 4), ("Call", 4), ("If", 1)])
def test_what_a_body_returns_lives_on_through_every_level(kind, lifetime):
    def outer(body, x):
        inner = body.call("Fusion", [x], exp)
        body.add("Neg", [x], (2, 2))
        return inner

    graph = Builder()
    a = graph.call(kind, [graph.input((2, 2))], outer)
    graph.output(graph.add("Add", [a, graph.add("Relu", [graph.add("Relu", [a], (2, 2))], (2, 2))], (2, 2)))
    assert lifetimes(graph.analyse(), "Exp") == [(0, 0, lifetime)]


@pytest.mark.parametrize(
    ("wrap", "peak"),
    [
        (widen_and_narrow, 440),
        (lambda graph, x: graph.call("Call", [x], widen_and_narrow), 440),
        (
            lambda graph, x: graph.call(
                "Call", [x], lambda body, y: body.call("Call", [y], widen_and_narrow)
            ),
            440,
        ),
        (lambda graph, x: graph.call("Call", [x], widen_and_narrow, is_one_kernel=True), 60),
        (lambda graph, x: graph.call("Fusion", [x], widen_and_narrow), 60),
    ],
)
def test_a_call_has_the_peak_of_its_ops_written_out(wrap, peak):
    graph = Builder()
    graph.output(wrap(graph, exp(graph, graph.input((1, 10)))))
    assert graph.analyse().totals.peak_bytes == peak


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(1, 50)), min_size=1, max_size=12))
def test_wrapping_a_model_in_calls_changes_neither_peak_nor_lifetimes(layers):
    def model(graph, x):
        values = [x]
        for skip, size in layers:
            values.append(graph.add("Add", [values[-1], values[skip % len(values)]], (size, 2)))
        return values[-1]

    flat, wrapped = Builder(), Builder()
    flat.output(model(flat, flat.input((1, 2))))
    wrapped.output(
        wrapped.call("Call", [wrapped.input((1, 2))], lambda body, x: body.call("Call", [x], model))
    )
    before, after = flat.analyse(), wrapped.analyse()
    assert after.totals.peak_bytes == before.totals.peak_bytes
    assert lifetimes(after, "Add") == lifetimes(before, "Add")


def test_an_operand_is_freed_within_nested_calls():
    def chain(body, x):
        return widen_and_narrow(body, body.add("ReduceSum", [x], (1, 1)))

    graph = Builder()
    operand = exp(graph, graph.input((1, 10)))
    graph.output(graph.call("Call", [operand], lambda body, x: body.call("Call", [x], chain)))
    assert graph.analyse().totals.peak_bytes == 400 + 20


def test_an_unsized_tensor_inside_a_call_is_counted():
    graph = Builder()
    x = graph.input((2, 2))
    graph.output(
        graph.call("Call", [x], lambda body, y: body.add("Relu", [body.add("Exp", [y], None)], (2, 2)))
    )
    assert graph.analyse().totals.unsized_tensors == 1


@pytest.mark.parametrize(("batch", "peak"), [(None, None), (2, 256)])
def test_a_dynamic_model_has_no_peak_however_much_has_a_size(batch, peak):
    graph = Builder()
    mask = graph.add("ConstantOfShape", [], (8, 8))
    graph.output(graph.add("Add", [graph.input((batch, 8, 8)), mask], None))
    assert graph.analyse().totals.peak_bytes == peak


@pytest.mark.parametrize(("runs_ops", "steps", "peak"), [(False, 1, 32), (True, 2, 96)])
def test_a_scheduled_copy_of_a_weight_takes_a_step_and_memory(runs_ops, steps, peak):
    graph = Builder()
    copy = graph.add("Identity", [graph.stored((4, 4))], (4, 4))
    graph.output(graph.add("MatMul", [graph.input((2, 4)), copy], (2, 4)))
    totals = graph.analyse(runs_ops_on_weights=runs_ops).totals
    assert (totals.steps, totals.peak_bytes) == (steps, peak)


@pytest.mark.parametrize(
    ("batch", "scale", "facts", "expected"),
    [
        (2, (4,), {}, (8 + 16, 32, 56)),
        (None, (4,), {}, (24, None, None)),
        (2, None, {}, (None, 32, None)),
        (2, (4,), {"weights_among_inputs": True}, (None, 32, 56)),
    ],
)
def test_the_bytes_of_weights_and_inputs_are_whole_or_unknown(batch, scale, facts, expected):
    graph = Builder()
    weight = graph.add("DequantizeLinear", [graph.stored((4, 4), "int4"), graph.stored(scale)], (4, 4))
    graph.output(graph.add("MatMul", [graph.input((batch, 4)), weight], (batch, 4)))
    totals = graph.analyse(**facts).totals
    assert (totals.weight_bytes, totals.input_bytes, totals.resident_bytes) == expected


def test_a_reader_can_say_which_ops_take_a_step():
    graph = Builder()
    joined = graph.add("Concat", [graph.input((2, 2))], (2, 2), takes_step=False)
    graph.add("send", [joined], None, takes_step=True).sort = Sort.PLAIN
    assert [op.node.op for op in graph.analyse().blocks[0].steps] == ["send"]


def test_a_weight_in_a_codebook_is_its_codes():
    graph = Builder()
    codes = graph.add("Cast", [graph.stored((8, 4), "uint4")], (8, 4), "int32")
    looked_up = graph.add("Gather", [graph.stored((16,)), codes], (8, 4))
    weight = graph.add("Mul", [looked_up, graph.stored((8, 1))], (8, 4))
    graph.output(graph.add("MatMul", [graph.input((1, 8)), weight], (1, 4)))
    totals = graph.analyse().totals
    assert (totals.steps, totals.parameters, totals.weight_bytes, totals.peak_bytes) == (1, 32, 112, 16)
