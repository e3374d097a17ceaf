import pytest

from graphdb.analysis.vocabulary import Vocabulary
from tests.analysis.building import Builder


def one_op(op, operand_shapes, result, ops="", **facts):
    """The analysis of one op. Its first operand is an input, and the others are stored."""
    graph = Builder()
    first, *others = operand_shapes
    operands = [graph.input(first), *(shape and graph.stored(shape) for shape in others)]
    graph.output(graph.add(op, operands, result, **facts))
    return graph.analyse(ops).blocks[0].steps[0]


@pytest.mark.parametrize(
    ("layout", "operand", "weight", "result", "groups"),
    [
        ("bf*_oi*->bf*", (2, 6, 9, 7), (12, 6, 3, 5), (2, 12, 7, 3), 1),
        ("b01f_01io->b01f", (2, 9, 7, 6), (3, 5, 6, 12), (2, 7, 3, 12), 1),
        ("f10b_i10o->01bf", (6, 7, 9, 2), (3, 5, 3, 12), (7, 3, 2, 12), 2),
        ("b*f_o*i->b*f", (2, 9, 7, 6), (12, 3, 5, 2), (2, 7, 3, 12), 3),
        ("b*f_i*o->b*f", (2, 9, 7, 6), (1, 3, 5, 12), (2, 7, 3, 12), 6),
        ("?_*go->?", (2, 9, 7, 6), (3, 5, 6, 2), (2, 7, 3, 12), 6),
    ],
)
def test_a_conv_costs_the_same_in_any_layout(layout, operand, weight, result, groups):
    stated = one_op("slide", [operand, weight], result, "kinds.Conv = 'slide'", settings={"layout": layout})
    listed = one_op("slide", [operand, weight], result, f"kinds.Conv = 'slide'\nlayouts.'{layout}' = 'slide'")
    for op in (stated, listed):
        assert (op.attributes["kernel"], op.attributes["groups"]) == ([3, 5], groups)
        assert op.attributes.get("layout", "bf*_oi*->bf*") == layout
        assert op.macs == (2 * 12 * 7 * 3) * (6 // groups) * (3 * 5)


@pytest.mark.parametrize(
    ("layout", "weight", "groups"), [("o*i", (4, 2, 2, 6), 1), ("01io", (2, 2, 3, 4), 2)]
)
def test_a_transposed_conv_with_a_layout(layout, weight, groups):
    settings = {"layout": f"b*f_{layout}->b*f"}
    op = one_op("ConvTranspose", [(1, 5, 5, 6), weight], (1, 10, 10, 4), settings=settings)
    assert op.macs == (5 * 5 * 6) * (4 // groups) * (2 * 2)


def test_a_layout_that_is_not_known_tells_nothing():
    for layout in ("nonsense", None):
        settings = {"layout": layout}
        assert one_op("Conv", [(1, 8, 8, 3), (3, 3, 3, 4)], (1, 6, 6, 4), settings=settings).macs is None


def test_same_padding_takes_the_spatial_sizes_of_the_layout():
    raw = {"auto_pad": "SAME_UPPER", "strides": [2, 2], "kernel_shape": [3, 3], "channels_last": 1}
    assert one_op("MaxPool", [(1, 8, 7, 4)], (1, 4, 4, 4), raw=raw).attributes["padding"] == [0, 1, 1, 1]


@pytest.mark.parametrize(
    ("settings", "macs"),
    [
        ({"contracted": [0, 2]}, 15 * 8),
        ({"inner_size": 1}, 15),
        ({"inner_size": None}, None),
        ({"contracted": [3]}, None),
        ({"macs": 7}, 7),
        ({"macs": None}, None),
    ],
)
def test_what_a_reader_states_of_a_product(settings, macs):
    assert one_op("MatMul", [(2, 3, 4), (4, 5, 2)], (3, 5), settings=settings).macs == macs


ATTENTION = """
kinds.Attention = "grouped heads projected"
traits = { packs_qkv = "heads", projects_input = "projected" }
[signatures]
grouped = "query key value keys"
heads = "query key value past_key filled"
projected = "input weight past_key"
"""


@pytest.mark.parametrize(
    ("op", "operands", "literals", "macs"),
    [
        ("grouped", [(1, 5, 24)], {3: 9}, 2 * 40 * 9),
        ("grouped", [(1, 5, 8), (1, 5, 8)], None, None),
        ("heads", [(1, 5, 8), (1, 6, 8)], None, 80 * 6),
        ("heads", [(1, 5, 8), (1, 2, 6, 4)], None, 80 * 6),
        ("heads", [(1, 5, 8), (1, 6, 2, 2, 4)], None, 80 * 6),
        ("heads", [(1, 5, 2, 3, 4)], None, 80 * 5),
        ("heads", [(1, 5, 8), (1, 5, 8), None, (1, 2, 7, 4)], None, 80 * 12),
        ("heads", [(1, 5, 8), (1, 5, 8), None, (1, 2, 7, 4), (1,)], None, None),
        ("projected", [(1, 5, 8), (8, 24), (2, 1, 2, 7, 4)], None, 5 * 8 * 24 + 80 * 12),
    ],
)
def test_fused_attention(op, operands, literals, macs):
    assert one_op(op, operands, (1, 5, 8), ATTENTION, literals=literals).macs == macs


def test_the_gradient_of_an_attention_has_five_products():
    ops = "kinds.AttentionGrad = 'back'\nsignatures.back = 'gradient query key value'"
    op = one_op("back", [(2, 5, 6), (2, 5, 4), (2, 7, 4), (2, 7, 6)], (2, 5, 4), ops)
    assert op.macs == 3 * (2 * 5 * 7 * 4) + 2 * (2 * 5 * 7 * 6)


def test_a_mixture_of_packed_experts():
    graph = Builder()
    weights = [graph.stored(shape, "uint8") for shape in ((4, 16, 4), (4, 8, 8))]
    graph.output(graph.add("experts", [graph.input((3, 8)), *weights], (3, 8), raw={"top_k": 2}))
    totals = graph.analyse(
        "kinds.MoE = 'experts'\ntraits.packs_weight = 'experts'\n"
        "signatures.experts = 'input weight weight * bits=4'"
    ).totals
    assert (totals.macs, totals.parameters, totals.weight_bytes) == (3 * 2 * (2 * 8 * 16), 1024, 512)


@pytest.mark.parametrize(
    ("op", "ops", "macs"),
    [("Det", "", None), ("mine", "", None), ("mine", "kinds.Other = 'mine'\ntraits.no_macs = 'mine'", 0)],
)
def test_a_cost_is_unknown_unless_the_vocabulary_says_that_there_is_none(op, ops, macs):
    assert one_op(op, [(4, 4)], (), ops).macs == macs


@pytest.mark.parametrize(("runs", "macs", "uncosted"), [(None, 64, 1), (5, 320, 0), (0, 0, 0)])
def test_a_body_counts_as_often_as_it_is_known_to_run(runs, macs, uncosted):
    graph = Builder()
    graph.call("Loop", [graph.input((4, 4))], lambda body, x: body.add("MatMul", [x, x], (4, 4)), runs=runs)
    totals = graph.analyse().totals
    assert (totals.macs, totals.uncosted_ops) == (macs, uncosted)


@pytest.mark.parametrize(
    ("ops", "facts", "kind"),
    [
        ("", {"raw": {"activation": "Swish"}}, "Silu"),
        ("", {"raw": {"activation": "NONE"}}, None),
        ("", {"settings": {"activation": "Clip"}}, "Clip"),
        ("activations.CLIPPED_RELU = 'Clip'", {"raw": {"activation": "CLIPPED_RELU"}}, "Clip"),
        ("fused.Gelu = 'Gemm'", {}, "Gelu"),
    ],
)
def test_a_fused_activation(ops, facts, kind):
    assert (one_op("Gemm", [(2, 2), (2, 2)], (2, 2), ops, **facts).attributes or {}).get("activation") == kind


@pytest.mark.parametrize(
    ("dialect", "op", "key", "default", "other"),
    [
        ("onnx", "Gather", "axis", 0, 1),
        ("onnx", "Conv", "strides", [1, 1], [1, 2]),
        ("onnx", "LayerNormalization", "epsilon", 9.999999747378752e-06, 1e-6),
        ("torch", "aten.conv2d.default", "arg4", [0, 0], [1, 1]),
    ],
)
def test_a_default_that_is_written_out_is_known(dialect, op, key, default, other):
    entry = Vocabulary().finder(dialect)(op, None)
    assert (entry.is_default(key, default), entry.is_default(key, other)) == (True, False)
