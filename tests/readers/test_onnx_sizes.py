import numpy as np
import onnx
import pytest
from onnx import numpy_helper, parser

import graphdb
from graphdb.ingest.readers.base import Source
from graphdb.ingest.readers.onnx import FORMAT
from graphdb.ingest.sizes.inputs import declared_axes, shape_text
from graphdb.ir import Binding
from tests.loading import model_rows, models

HEAD = (
    '<ir_version: 10, opset_import: ["" : 18, "com.microsoft" : 1, "com.microsoft.nchwc" : 1, "local" : 1]>'
)
FUNCTION = '<domain: "local", opset_import: ["" : 18, "local" : 1]>'


def parsed(text, **weights):
    """A weight is an array, or the shape of a float one."""
    proto = parser.parse_model(HEAD + text)
    for name, weight in weights.items():
        array = weight if isinstance(weight, np.ndarray) else np.full(weight, 0.4375, np.float32)
        proto.graph.initializer.append(numpy_helper.from_array(array, name))
    return proto


def read(proto, shapes=None, **dims):
    [model] = models(proto.SerializeToString(), binding=Binding(dims, shapes or {}))
    return model


def shape(model, name="y"):
    [value] = (value for node in model.graph.nodes for value in node.outputs if value.name == name)
    return shape_text(declared_axes(value.type))


def totals(model, *columns):
    [row] = model_rows(model)["model"]
    return tuple(row[column] for column in columns)


def warnings(model):
    return [note.message for note in model.notes if note.severity == "warning"]


ENCODER = parsed(
    """main (int64[batch, sequence] ids) => (y)
       <int64[1] first = {0}, int64[1] second = {1}, int64[2] heads = {-1, 4}> {
        sizes = Shape (ids)
        length = Gather (sizes, second)
        places = Slice (positions, first, length)
        embedded = Gather (words, ids)
        [join] x = Add (embedded, places)
        projected = MatMul (x, w)
        biased = Add (projected, bias)
        target = Concat <axis = 0> (sizes, heads)
        y = Reshape (biased, target)
    }""",
    words=(50, 8),
    positions=(100, 8),
    w=(8, 8),
    bias=(8,),
)


def test_symbols_are_carried_until_they_are_bound():
    assert shape(read(ENCODER)) == "[batch, sequence, 2, 4]"
    assert shape(read(ENCODER, sequence=5, height=3)) == "[batch, 5, 2, 4]"
    assert shape(read(ENCODER, batch=3, sequence=1)) == "[3, 1, 2, 4]"
    assert shape(read(SQUEEZE, n=0)) == "[0, 4]"
    assert totals(read(ENCODER, {"ids": (3, 5)}), "macs", "unsized_tensors") == (3 * 5 * 64, 0)


def test_a_binding_at_which_the_model_cannot_run_names_the_node():
    with pytest.raises(graphdb.DumpError, match=r"join \(Add\) cannot run on \[1, 101, 8\], \[100, 8\]"):
        read(ENCODER, batch=1, sequence=101)


def test_the_weightless_form_gives_the_same_rows_and_has_no_weight():
    weightless = read(ENCODER).sizes.weightless
    again = FORMAT.rebind(weightless, Source(binding=Binding({"batch": 2, "sequence": 7})))
    assert model_rows(again) == model_rows(read(ENCODER, batch=2, sequence=7))
    assert np.float32(0.4375).tobytes() not in weightless


def test_floats_that_lead_to_a_size_survive_in_the_weightless_form():
    proto = parsed(
        """main (float[1, 1, h] x) => (y) <float[2] ones = {1, 1}> {
            half = Constant <value_floats = [0.5]> ()
            scales = Concat <axis = 0> (ones, half)
            y = Resize (x, , scales)
        }"""
    )
    assert (
        shape(FORMAT.rebind(read(proto).sizes.weightless, Source(binding=Binding({"h": 9})))) == "[1, 1, 4]"
    )


def test_positions_beyond_their_table_are_refused():
    proto = parsed(
        """main (float[n] x) => (y) <int64 zero = {0}, int64 one = {1}> {
            length = Size (x)
            positions = Range (zero, length, one)
            y = Gather (table, positions)
        }""",
        table=(512, 2),
    )
    assert shape(read(proto, n=512)) == "[512, 2]"
    with pytest.raises(graphdb.DumpError, match="the index 512 lies outside"):
        read(proto, n=513)


def test_shapes_in_the_file_of_the_weights_are_read_from_it(tmp_path):
    proto = parsed("main (float[n, 6] x) => (y) { y = Reshape (x, target) }", target=np.array([-1, 3]))
    onnx.save(proto, tmp_path / "m.onnx", save_as_external_data=True, location="m.data", size_threshold=0)
    with graphdb.connect() as db:
        query = "MATCH (t:Tensor {name: 'y'}) RETURN t.shape"
        db.ingest(tmp_path / "m.onnx", dims={"n": 2})
        assert list(db.query(query)) == [([4, 3],)]
        (tmp_path / "m.data").unlink()
        db.ingest(tmp_path / "m.onnx", dims={"n": 2})
        assert list(db.query(query)) == [([None, None],)]


def test_an_unknown_op_costs_only_what_lies_behind_it():
    text = "main (float[n] x) => (y) {} {{ a = Relu (x) b = acme.Mystery (a) y = Relu (b) }}"
    model = read(parsed(text.format("")), n=3)
    assert (shape(model, "a"), shape(model)) == ("[3]", "an unknown shape")
    assert shape(read(parsed(text.format("<float[n, 2] b>")), n=3)) == "[3, 2]"


def test_the_ops_win_over_stale_shapes_which_are_then_trusted_nowhere():
    model = read(
        parsed("main (float[8] x) => (y) <float[1] a, float[1] y> { y = acme.Mystery (x) a = Relu (x) }")
    )
    assert (shape(model, "a"), shape(model)) == ("[8]", "an unknown shape")
    assert "states float32[1] for a, but its ops give float32[8]" in warnings(model)[0]


def test_a_traced_size_does_not_pass_for_one_that_depends_on_data():
    assert shape(read(parsed("main (float[9] x) => (int64[1, 4] y) { y = NonZero (x) }"))) == "[1, ?]"


def test_a_static_model_that_cannot_run_loads_with_a_warning():
    model = read(parsed("main (float[2] x, float[3] z) => (y) { y = Add (x, z) }"), n=1)
    assert "2 and 3 do not broadcast" in warnings(model)[0]


def test_sizes_without_a_name_are_not_taken_to_be_equal():
    proto = parsed("main (float[1, 1] x) => (y) <int64[2] target = {0, -1}> { y = Reshape (x, target) }")
    for dim in proto.graph.input[0].type.tensor_type.shape.dim:
        dim.dim_param = "?"
    assert (read(proto).sizes.symbols, shape(read(proto))) == ((), "[?, ?]")
    assert shape(read(proto, {"x": (2, 3)})) == "[2, 3]"


SQUEEZE = parsed(
    """main (float[n, 4] x) => (float[4] y) <int64[1] first = {0}, int64[1] one = {1}> {
        n = Shape <end = 1> (x)
        is_one = Equal (n, one)
        y = If (is_one) <
            then_branch = left () => (a) { a = Squeeze (x, first) },
            else_branch = right () => (b) { b = MatMul (x, w) }>
    }""",
    w=(4, 4),
)


@pytest.mark.parametrize(
    ("dims", "result", "macs"),
    [({"n": 1}, "[4]", 0), ({"n": 3}, "[3, 4]", 48), ({}, "an unknown shape", None)],
)
def test_an_if_follows_the_branch_that_the_sizes_choose(dims, result, macs):
    model = read(SQUEEZE, **dims)
    assert (shape(model), *totals(model, "macs")) == (result, macs)


def loop(body, condition="again = Identity (go)"):
    return parsed(
        f"""main (float[n, 4] x) => (y, each) <bool yes = {{1}}, int64 zero = {{0}}, int64 two = {{2}}> {{
            sizes = Shape (x)
            trips = Gather (sizes, zero)
            y, each = Loop (trips, yes, x) <body = turn (int64 i, bool go, h) => (bool again, next, row) {{
                {condition}
                row = Gather (x, i)
                {body}
            }}>
        }}""",
        w=(4, 4),
    )


def test_a_loop_with_a_known_trip_count_has_sizes_and_a_cost():
    steady = loop("next = MatMul (h, w)")
    assert (shape(read(steady)), shape(read(steady), "each")) == ("[n, 4]", "[n, 4]")
    assert totals(read(steady, n=10**6), "macs", "uncosted_ops") == (10**6 * 10**6 * 16, 0)


def test_a_value_that_grows_in_a_loop_is_followed_for_a_bounded_number_of_turns():
    growing = loop("next = Concat <axis = 0> (h, x)")
    assert shape(read(growing, n=3)) == "[12, 4]"
    assert shape(read(growing, n=10**6)) == "[?, 4]"


def test_a_loop_that_fills_a_sequence_has_a_cost():
    proto = parsed(
        """main (float[n, 4] x) => (y) <int64 trips = {3}> {
            none = SequenceEmpty ()
            all = Loop (trips, , none) <body = turn (int64 i, bool go, some) => (go, more) {
                product = MatMul (x, w)
                more = SequenceInsert (some, product)
            }>
            y = ConcatFromSequence <axis = 0, new_axis = 1> (all)
        }""",
        w=(4, 4),
    )
    model = read(proto, n=2)
    assert (shape(model), *totals(model, "macs", "uncosted_ops")) == ("[3, 2, 4]", 3 * 32, 0)


def test_a_loop_ends_by_its_condition():
    assert shape(read(loop("next = Relu (h)", "again = Less (i, two)"), n=9), "each") == "[3, 4]"
    by_data = loop("next = Relu (h)", "top = ReduceMax <keepdims = 0> (h) again = Cast <to = 9> (top)")
    assert (shape(read(by_data, n=9)), shape(read(by_data, n=9), "each")) == ("[9, 4]", "[?, 4]")


def test_nested_loops_are_not_walked_exponentially_often():
    body = "h0 = Concat <axis = 0> (s0, s0)"
    for depth in range(1, 25):
        inputs = f"int64 i{depth}, bool go{depth}, s{depth - 1}"
        turn = f"turn ({inputs}) => (go{depth}, h{depth - 1}) {{ {body} }}"
        body = f"h{depth} = Loop (trips, , s{depth}) <body = {turn}>"
    model = read(parsed(f"main (float[1] s24) => (h24) <int64 trips = {{2}}> {{ {body} }}"))
    assert shape(model, "h24") in ("[?]", "an unknown shape")


def test_a_scan_slices_and_stacks_along_its_axes():
    proto = parsed(
        """main (float[4] start, float[4, n] x) => (last, y) {
            last, y = Scan (start, x) <num_scan_inputs = 1, scan_input_axes = [1],
                                       body = step (h, item) => (sum, out) {
                sum = Add (h, item)
                out = MatMul (sum, w)
            }>
        }""",
        w=(4, 2),
    )
    model = read(proto, n=5)
    assert (shape(model, "last"), shape(model), *totals(model, "macs")) == ("[4]", "[5, 2]", 40)


def test_the_items_of_a_sequence_keep_their_sizes():
    proto = parsed(
        """main (float[n, 4] x) => (y, last) <int64 two = {2}, int64 back = {-1}> {
            parts = SplitToSequence (x, two)
            last = SequenceAt (parts, back)
            more = SequenceInsert (parts, x)
            y = ConcatFromSequence <axis = 0> (more)
        }"""
    )
    assert (shape(read(proto, n=5), "last"), shape(read(proto, n=5))) == ("[1, 4]", "[10, 4]")
    assert shape(read(proto)) == "[?, 4]"


def test_values_pass_into_and_out_of_functions():
    main = "main (float[n, 6] x) => (y) { s = local.halved (x) y = local.fill (s) }"
    halved = "halved (a) => (b) { s = Shape (a) two = Constant <value_int = 2> () b = Div (s, two) }"
    proto = parsed(FUNCTION.join([main, halved, "fill (a) => (b) { b = ConstantOfShape (a) }"]))
    assert shape(read(proto, n=8)) == "[4, 3]"


def test_doubling_a_shape_or_a_rank_costs_nothing():
    for step in ("Concat <axis = 0> (v{0}, v{0})", "Gather (v{0}, v{0})", "Mul (v{0}, v{0})"):
        nodes = " ".join(f"v{n + 1} = {step.format(n)}" for n in range(60))
        model = read(
            parsed(
                f"main (float[n, 2] x) => (v60) {{ s = Shape (x) v0 = Expand (s, w) {nodes} }}",
                w=np.array([2, 2]),
            )
        )
        assert shape(model, "v0") == "[2, 2]"


def test_sequences_of_sequences_cost_nothing():
    nodes = " ".join(f"v{n + 1} = SequenceConstruct (v{n}, v{n})" for n in range(60))
    assert shape(read(parsed(f"main (float[2] v0) => (y) {{ {nodes} y = SequenceLength (v60) }}"))) == "[]"


def test_blocked_channels_are_those_that_the_conv_reads():
    nodes = "a = com.microsoft.nchwc.ReorderInput (x) y = com.microsoft.nchwc.Conv (a, w)"
    model = read(parsed(f"main (float[n, 24, 5, 5] x) => (y) {{ {nodes} }}", w=(32, 32, 1, 1)), n=1)
    assert (shape(model, "a"), model.attrs["optimized"]) == ("[1, 32, 5, 5]", True)
    assert "optimized" not in read(ENCODER).attrs


@pytest.mark.parametrize(
    ("node", "weights", "macs", "parameters"),
    [
        ("Attention <num_heads = 2> (x, w)", {"w": (8, 24)}, 5 * 192 + 80 * 5, 192),
        ("MultiHeadAttention <num_heads = 2> (x, x, x)", {}, 80 * 5, 0),
        (
            "GroupQueryAttention <num_heads = 2, kv_num_heads = 2> (x, x, x, , , used, total)",
            {"used": np.array([4], np.int32), "total": np.array(5, np.int32)},
            80 * 5,
            0,
        ),
        ("MoE <k = 2> (x, x, up, , down)", {"up": (8, 6, 8), "down": (8, 8, 6)}, 5 * 2 * 96, 768),
        (
            "QMoE <k = 2> (x, x, up, scales, , down, scales)",
            {"up": np.zeros((8, 8, 4), np.uint8), "down": np.zeros((8, 8, 4), np.uint8), "scales": (8, 8)},
            5 * 2 * 128,
            1024,
        ),
        ("NhwcConv (x, w)", {"w": (6, 3, 8)}, 3 * 6 * 24, 144),
        ("CausalConvWithState (x, w)", {"w": (5, 1, 3)}, 40 * 3, 15),
        ("FusedMatMul <transA = 1> (x, x)", {}, 64 * 5, 0),
        ("EPContext (x)", {}, None, None),
    ],
)
def test_the_runtimes_fused_ops_have_costs_and_parameters(node, weights, macs, parameters):
    proto = parsed(f"main (float[1, n, 8] x) => (y) {{ y = com.microsoft.{node} }}", **weights)
    assert totals(read(proto, n=5), "macs", "parameters") == (macs, parameters)


def test_weights_in_an_attribute_leave_the_parameters_unknown():
    proto = parsed("main (float[2] x) => (y) { y = acme.Scale <w = float[2] {0.5, 2}> (x) }")
    assert totals(read(proto), "parameters") == (None,)
