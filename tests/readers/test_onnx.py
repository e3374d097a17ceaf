from collections import defaultdict

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import TensorProto, helper, numpy_helper, parser

import graphdb
from graphdb.analysis.vocabulary import Vocabulary, built_in
from graphdb.ingest.readers.onnx.protos import AttributeReader, as_setting
from tests.loading import assert_loads_or_is_refused, damaged, read_bytes

HEAD = '<ir_version: 10, opset_import: ["" : 18, "local" : 1]>\n'
FUNCTION = '<domain: "local", opset_import: ["" : 18, "local" : 1]>\n'

LOOP = parser.parse_model(
    HEAD
    + """
    main (float[N, 4] x, int64 trips, bool flag) => (float[N, 4] y) {
        skip = Exp (x)
        start = Sin (x)
        yes = Constant <value = bool {1}> ()
        looped = Loop (trips, yes, start) <
            body = turn (int64 i, bool go, float[N, 4] h) => (bool again, float[N, 4] h2) {
            again = Identity (go)
            h2 = If (flag) <
                then_branch = left () => (float[N, 4] sum) { sum = Add (h, skip) },
                else_branch = right () => (float[N, 4] neg) { neg = Neg (h) }>
        }>
        y = Clip (looped, , x)
    }"""
)


@pytest.fixture
def ask(tmp_path):
    with graphdb.connect() as db:

        def load_and_ask(model, query):
            (tmp_path / "model.bin").write_bytes(model.SerializeToString())
            assert db.ingest(tmp_path / "model.bin").failures == []
            return sorted(db.query(query), key=repr)

        yield load_and_ask


def refusal(data):
    with pytest.raises(graphdb.DumpError) as caught:
        read_bytes(data)
    return str(caught.value)


def test_bodies_read_outer_values_at_their_owners_step(ask):
    assert ask(LOOP, "MATCH (:Exp)-->(t:Tensor) RETURN t.lifetime, t.shape, t.attrs.dims") == [
        (2, [None, 4], ["N", None])
    ]
    assert ask(LOOP, "MATCH (:Exp)-->(n) RETURN n.kind") == [("Add",), ("If",), ("Loop",)]
    assert ask(LOOP, "MATCH (g:Graph) RETURN g.name, g.depth") == [
        ("left", 2),
        ("main", 0),
        ("right", 2),
        ("turn", 1),
    ]


def test_an_omitted_operand_keeps_its_port(ask):
    assert ask(LOOP, "MATCH ()-[f:FEEDS]->(:Clip) RETURN f.dst_port") == [(0,), (2,)]


def test_weights_are_told_from_constants_and_their_values_are_not_kept(ask):
    model = parser.parse_model(
        HEAD
        + """main (float[1, 2, 4, 4] x) => (y) {
            offset = Constant <value = float[2, 1, 1] {0.4375, 0.4375}> ()
            conv = Conv <auto_pad = "SAME_LOWER"> (x, w)
            biased = Add (conv, offset)
            norm = BatchNormalization (biased, gamma, gamma, mean, mean)
            y = Reshape (norm, shape)
        }"""
    )
    arrays = {
        "w": np.full((2, 2, 2, 2), 0.4375, "f"),
        "gamma": np.ones(2, "f"),
        "mean": np.ones(2, "f"),
        "shape": np.array([-1]),
    }
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in arrays.items())
    assert dict(ask(model, "MATCH (:Stored)-->(t:Tensor) RETURN t.name, t.role")) == {
        "w": "weight",
        "offset": "weight",
        "gamma": "weight",
        "mean": "constant",
        "shape": "constant",
    }
    assert ask(model, "MATCH (c:Conv)-->(:BiasAdd) RETURN c.attrs.padding, c.macs") == [([1, 1, 0, 0], 256)]
    assert ask(model, "MATCH (t:Tensor {name: 'y'}) RETURN t.shape") == [([32],)]
    assert "0.4375" not in str(ask(model, "MATCH (n)-->(t:Tensor) RETURN n.attrs, t.attrs"))


def test_softmax_has_its_opsets_default_axis(ask):
    text = '<ir_version: 7, opset_import: ["" : {}]> main (float[2, 3, 4] x) => (y) {{ y = Softmax (x) }}'
    query = "MATCH (s:Softmax) RETURN s.attrs.axis, s.attrs.opset"
    assert ask(parser.parse_model(text.format(11)), query) == [(1, 11)]
    assert ask(parser.parse_model(text.format(13)), query) == [(2, 13)]


def test_unsorted_nodes_get_a_derived_order_and_a_missing_value_a_warning(ask):
    model = parser.parse_model(HEAD + "main (float[2] x) => (y) { y = Add (a, ghost) a = local.Relu (x) }")
    assert ask(model, "MATCH (n:Op), (m:Model) RETURN n.kind, n.step, m.schedule") == [
        ("Add", 1, "derived"),
        ("Other", 0, "derived"),
    ]
    assert "ghost is used but never defined" in [
        note.message for note in read_bytes(model.SerializeToString()).notes
    ]


def test_a_function_that_calls_itself_is_refused():
    text = (
        HEAD + "main (float[2] x) => (y) { y = local.f (x) }" + FUNCTION + "f (a) => (b) { b = local.f (a) }"
    )
    assert "call themselves" in refusal(parser.parse_model(text).SerializeToString())


def test_functions_that_unfold_without_end_are_refused():
    doubling = [f"f{n} (a) => (c) {{ b = local.f{n + 1} (a) c = local.f{n + 1} (b) }}" for n in range(60)]
    text = FUNCTION.join([HEAD + "main (float[2] x) => (y) { y = local.f0 (x) }", *doubling])
    assert "unfold to more than" in refusal(parser.parse_model(text).SerializeToString())


def test_a_model_cut_anywhere_is_never_taken_for_whole():
    data = LOOP.SerializeToString()
    graph_end = len(onnx.ModelProto(ir_version=LOOP.ir_version, graph=LOOP.graph).SerializeToString())
    assert {"cut short" in refusal(data[:end]) for end in range(12, graph_end + 1)} == {True}


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.tuples(st.sampled_from(["Add", "Mul", "Max"]), st.integers(0), st.integers(0)), min_size=1)
)
def test_a_random_graph_reads_back_the_same(steps):
    wanted = [(op, [f"v{a % n}", f"v{b % n}"], [f"v{n}"]) for n, (op, a, b) in enumerate(steps, start=1)]
    ends = [[helper.make_tensor_value_info(f"v{n}", TensorProto.FLOAT16, [3])] for n in (0, len(steps))]
    graph = helper.make_graph([helper.make_node(*node) for node in wanted], "random", *ends)
    nodes = [node for node in read_bytes(helper.make_model(graph).SerializeToString()).graph.nodes if node.op]
    assert [
        (n.op, [use.value.name for use in n.inputs], [v.name for v in n.outputs]) for n in nodes
    ] == wanted
    assert {node.outputs[0].type.bytes for node in nodes} == {6}


@settings(derandomize=True, max_examples=200, deadline=None)
@given(damaged(LOOP.SerializeToString()))
def test_a_damaged_model_loads_or_is_refused(data):
    assert_loads_or_is_refused(data)


def with_weights(graph, **weights):
    model = parser.parse_model('<ir_version: 10, opset_import: ["" : 18, "com.microsoft" : 1]>' + graph)
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in weights.items())
    return model


def test_a_size_of_minus_one_is_dynamic_and_not_computed_with(ask):
    model = with_weights(
        """main (float[1, 3, 8, 8] x) => (float[] y) {
            a = Conv <pads = [1, 1, 1, 1], strides = [2, 2]> (x, w)
            y = Relu (a)
        }""",
        w=np.zeros((4, 3, 3, 3), np.float32),
    )
    for axis in (2, 3):
        model.graph.input[0].type.tensor_type.shape.dim[axis].dim_value = -1
    assert ask(model, "MATCH (c:Conv)-->(t:Tensor) RETURN t.shape, c.macs") == [([1, 4, None, None], None)]


def test_padding_is_unknown_where_an_output_shape_overrides_it(ask):
    model = with_weights(
        """main (float[1, 3, 4, 4] x) => (float[1, 2, 8, 8] y) {
            y = ConvTranspose <strides = [2, 2], output_shape = [8, 8]> (x, w)
        }""",
        w=np.zeros((3, 2, 4, 4), np.float32),
    )
    assert ask(model, "MATCH (c:ConvTranspose) RETURN c.attrs.kernel, c.attrs.padding") == [([4, 4], None)]


@pytest.mark.parametrize(
    ("nodes", "shape", "parameters"),
    [
        ("y = com.microsoft.MatMulNBits <K = 24, N = 6, bits = 4> (x, w, scales)", (6, 2, 8), 144),
        ("y = com.microsoft.GatherBlockQuantized <bits = 4> (w, x, scales)", (6, 12), 144),
        ("y = com.microsoft.DynamicQuantizeMatMul (x, w, scales)", (24, 6), 144),
        (
            """q, scale, zero = DynamicQuantizeLinear (x)
            both = Mul (scale, scales)
            product = MatMulInteger (q, w, zero)
            widened = Cast <to = 1> (product)
            y = Mul (widened, both)""",
            (24, 6),
            144,
        ),
    ],
)
def test_a_quantized_weight_counts_its_numbers_and_not_its_scales(ask, nodes, shape, parameters):
    graph = f"main (float[1, 24] x) => (float[1, 6] y) {{ {nodes} }}"
    model = with_weights(graph, w=np.zeros(shape, np.uint8), scales=np.ones(6, np.float32))
    assert ask(model, "MATCH (m:Model) RETURN m.parameters") == [(parameters,)]


def test_a_packed_weight_counts_alike_in_the_model_and_its_modules(tmp_path):
    nodes = "y = com.microsoft.MatMulNBits <K = 24, N = 6, bits = 4> (x, w)"
    model = parser.parse_model(f"{RUNTIME_HEAD} main (float[1, 24] x) => (float[1, 6] y) {{ {nodes} }}")
    model.graph.initializer.append(numpy_helper.from_array(np.zeros((6, 2, 8), np.uint8), "w"))
    onnx.save(model, tmp_path / "packed.onnx")
    with graphdb.connect() as db:
        db.ingest(tmp_path)
        totals = "SELECT m.parameters, s.parameters FROM model m, v_scope_cost s"
        assert list(db.sql(totals)) == [(144, 144)]
        assert list(db.sql("SELECT elements, bytes FROM tensor WHERE name = 'w'")) == [(144, 96)]


RUNTIME_HEAD = '<ir_version: 10, opset_import: ["" : 18, "com.microsoft" : 1]>\n'


@pytest.mark.parametrize(
    ("call", "dtype", "shape"),
    [
        ("QLinearAdd (q, s, z, row, s, z, s, z)", "uint8", [2, 3, 4]),
        ("QLinearConcat <axis = 1> (s, z, q, s, z, q, s, z)", "uint8", [2, 6, 4]),
        ("QLinearGlobalAveragePool (q, s, z, s, z)", "uint8", [2, 3, 1]),
        ("QLinearGlobalAveragePool <channels_last = 1> (q, s, z, s, z)", "uint8", [2, 1, 4]),
        ("QGemm <transB = 1> (row, s, z, row, s, z, , s, z)", "uint8", [1, 1]),
        ("QGemm <transB = 1> (row, s, z, row, s, z)", "float32", [1, 1]),
        ("MatMulNBits <K = 4, N = 16, bits = 4> (x, q, s)", "float32", [2, 3, 16]),
        ("FusedMatMul <transB = 1> (x, x)", "float32", [2, 3, 3]),
        ("FusedMatMul <transA = 1> (x, x)", "float32", [2, 4, 4]),
    ],
)
def test_shapes_are_followed_through_the_runtimes_own_ops(ask, call, dtype, shape):
    inputs = "float[2, 3, 4] x, uint8[2, 3, 4] q, uint8[1, 4] row, float s, uint8 z"
    body = f"y = com.microsoft.{call}\n n = Size (y)"
    model = parser.parse_model(f"{RUNTIME_HEAD} main ({inputs}) => (int64 n) {{ {body} }}")
    query = """MATCH (n)-[:PRODUCES]->(t {name: 'y'})
               RETURN n.op, COUNT { ()-->(n) }, t.dtype, t.shape, COUNT { (:Stored) }"""
    operands = len(list(filter(None, model.graph.node[0].input)))
    assert ask(model, query) == [(call.split()[0], operands, dtype, shape, 0)]


def test_a_scalar_initializer_keeps_its_value(ask):
    model = parser.parse_model(
        HEAD + "main (float[4] x) => (float[4] y) <float top = {6}> { y = Clip (x, , top) }"
    )
    assert ask(model, "MATCH (c:Constant) RETURN c.attrs.raw.value") == [(6.0,)]


def test_a_weight_of_a_module_that_is_never_called_lies_in_its_owner(ask):
    model = parser.parse_model(HEAD + "main (float[1, 2] x) => (float[1, 2] y) { y = MatMul (x, w) }")
    name = model.graph.node[0].input[1] = "layers.0.attention.out_proj.weight"
    model.graph.initializer.append(numpy_helper.from_array(np.ones((2, 2), np.float32), name))
    model.graph.node[0].name = "/layers.0/attention/MatMul"
    assert ask(model, "MATCH (:Parameter)-[:IN_SCOPE]->(s) RETURN s.path") == [
        ("layers.0/attention/out_proj",)
    ]


def test_functions_come_with_a_note_on_their_lifetimes():
    main = "main (float[4] x) => (float[4] y) { y = local.twice (x) }"
    model = parser.parse_model(f"{HEAD}{main}\n{FUNCTION}twice (a) => (b) {{ b = Add (a, a) }}")
    assert [note.code for note in read_bytes(model.SerializeToString()).notes] == ["functions"]


def test_the_vocabulary_has_every_default_that_all_opsets_share():
    defaults = defaultdict(list)
    for schema in onnx.defs.get_all_schemas_with_history():
        for name, attribute in schema.attributes.items():
            node = onnx.NodeProto(attribute=[attribute.default_value])
            defaults[schema.name, schema.domain, name].append(
                as_setting(AttributeReader().of(node).values.get(name))
            )
    find = Vocabulary(built_in("onnx")).finder("onnx")
    shared = {key: values[0] for key, values in defaults.items() if values.count(values[0]) == len(values)}
    lacking = [
        (op, name)
        for (op, domain, name), value in shared.items()
        if value not in (None, []) and (entry := find(op, domain or None)).kind != "Other"
        if not entry.is_default(name, value)
    ]
    assert len(shared) > 200
    assert lacking == []
