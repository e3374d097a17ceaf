"""The saved queries on small models that have the traits of real ones."""

import json
from collections import Counter

import onnx.parser
import pytest

import graphdb
from tests.paths import EXAMPLES

RUNTIME_DOMAINS = '"com.microsoft" : 1, "com.microsoft.nchwc" : 1, "com.ms.internal.nhwc" : 20'


@pytest.fixture
def load(tmp_path):
    """Loads the text of a dump, or of an ONNX graph, and gives the function that runs saved queries on it."""
    with graphdb.connect() as db:

        def load(text, domains=None):
            if domains is None:
                (tmp_path / "m.txt").write_text(text)
            else:
                header = f'<ir_version: 10, opset_import: ["" : 20, {domains}]>'
                onnx.save(onnx.parser.parse_model(f"{header}\n{text}"), tmp_path / "m.onnx")
            assert db.ingest(tmp_path, jobs=1).failures == []
            return db.run

        yield load


def columns(result, names):
    return [tuple(row[result.columns.index(name)] for name in names.split()) for row in result]


def numbers(count):
    return "{" + ", ".join(["1"] * count) + "}"


CONTRIB = """net (float[2, 2] x, float[2] b) => (float[2, 2] e) {
    a = com.microsoft.FusedMatMul(x, x)
    c = com.microsoft.BiasGelu(a, b)
    d = Gemm(c, x)
    n = LayerNormalization(d, b)
    e = com.microsoft.Gelu(n)
}"""


@pytest.mark.parametrize(
    ("supported", "missing"),
    [
        ("MatMul,Gelu,LayerNormalization", "BiasGelu FusedMatMul Gelu Gemm"),
        ("Gemm,LayerNorm,com.microsoft", ""),
        ("FusedMatMul,com.microsoft::BiasGelu,com.microsoft.Gelu,com", "Gemm LayerNormalization"),
    ],
)
def test_an_op_of_the_models_own_dialect_covers_only_itself(load, supported, missing):
    found = load(CONTRIB, '"com.microsoft" : 1')("unsupported-ops", {"supported": supported})
    assert [op for (op,) in columns(found, "op")] == missing.split()


def test_a_kind_or_namespace_covers_the_ops_of_pytorch():
    with graphdb.connect() as db:
        db.ingest(EXAMPLES / "unet-export.txt")
        assert not db.run("unsupported-ops", {"supported": "aten"})
        found = db.run("unsupported-ops", {"supported": "Conv,Relu,aten::cat,aten.max_pool2d,aten.conv"})
        assert columns(found, "kind domain") == [("ConvTranspose", None)]


QDQ = """net (float[1, 1, 2, 2] x) => (float[1, 1, 2, 2] y)
    <float s = {1}, int8 z = {0}, int8[1, 1, 1, 1] w = {1}, float[1, 1, 1, 1] v = {1}> {
    [first] a = FIRST(x, v)
    q = QuantizeLinear(a, s, z)
    d = DequantizeLinear(q, s, z)
    u = DequantizeLinear(w, s, z)
    [second] y = Conv(d, u)
}"""


def test_a_conv_between_quantizers_is_quantized_until_the_runtime_has_left_it_so(load):
    shown = "name float_input float_weight weight_only"
    run = load(QDQ.replace("FIRST", "Conv"), '"com.microsoft" : 1')
    assert columns(run("unquantized"), shown) == [("first", True, True, False)]
    run = load(QDQ.replace("FIRST", "com.microsoft.nchwc.Conv"), RUNTIME_DOMAINS)
    assert columns(run("unquantized"), shown) == [("first", True, True, False), ("second", True, False, True)]


def test_a_weight_of_four_bits_has_its_own_type_and_its_scales(load):
    run = load(
        f"""net (float[1, 32] x) => (float[1, 2] y)
            <uint8[2, 1, 16] w = {numbers(32)}, float[2] s = {{1, 1}}> {{
            [layer] y = com.microsoft.MatMulNBits <K = 32, N = 2, bits = 4, block_size = 32> (x, w, s)
        }}""",
        '"com.microsoft" : 1',
    )
    types = columns(run("weight-types"), "dtype elements bytes scale_bytes")
    assert types == [("float32", 2, 8, 8), ("int4", 64, 32, 0)]
    assert columns(run("unquantized"), "name weight_only") == [("layer", True)]
    assert columns(run("unaligned-weights"), "shape dtype") == [([2, 32], "int4")]
    assert columns(run("module-parameters"), "module parameters") == [(None, 64)]


def test_a_dynamic_model_gets_warnings_where_its_sizes_matter(load):
    run = load(
        """net (float[batch, 1, 2, 2] x) => (float[batch, 1, 2, 2] y) <float[1, 1, 1, 1] w = {1}> {
            a = Conv(x, w)
            y = Relu(a)
        }""",
        '"com.microsoft" : 1',
    )
    for name, figure in (("memory-hogs", "bytes"), ("costliest-ops", "macs"), ("kernel-shapes", "shape")):
        (warning,) = run(name).warnings
        assert warning.startswith(f"{figure} is unknown")
        assert "--dim" in warning
    assert columns(run("kernel-shapes"), "input ops") == [([None, 1, 2, 2], 1)]
    for name in ("dynamic-shapes", "largest-weights", "weight-types", "op-histogram", "fusion-candidates"):
        assert run(name, strict=True)


def test_fused_convs_live_alike_in_every_format():
    with graphdb.connect() as db:
        db.ingest(
            [EXAMPLES / name for name in ("unet-export.txt", "unet-onnx.onnx", "unet-openvino.xml")], jobs=1
        )
        assert {model for model, *_ in db.run("long-lived-convs")} == {"unet-export"}
        assert columns(db.run("long-lived-convs", {"fused": True}), "model lifetime bytes") == [
            *(("unet-export", 41, 131072), ("unet-export", 30, 65536)),
            *(("unet-onnx", 41, 131072), ("unet-onnx", 30, 65536)),
            *(("unet-openvino", 60, 131072), ("unet-openvino", 44, 65536), ("unet-openvino", 28, 32768)),
        ]


def test_a_conv_whose_result_has_two_readers_is_not_fused(load):
    run = load(
        """net (float[1, 1, 2, 2] x) => (float[1, 1, 2, 2] y) <float[1, 1, 1, 1] w = {1}> {
            a = Conv(x, w)
            r = Relu(a)
            s = Sin(a)
            t = Sin(s)
            y = Add(t, r)
        }""",
        '"com.microsoft" : 1',
    )
    assert columns(run("long-lived-convs", {"fused": True, "steps": 0}), "lifetime") == [(2,)]


def test_a_layer_with_another_activation_is_a_near_copy(load):
    layers = "\n".join(
        f"""["/layer{n}/MatMul"] a{n} = MatMul(x{n}, x{n})
        ["/layer{n}/Act"] b{n} = {"Tanh" if n == 1 else "Relu"}(a{n})
        ["/layer{n}/Sin"] c{n} = Sin(b{n})
        ["/layer{n}/Add"] x{n + 1} = Add(c{n}, x{n})"""
        for n in range(4)
    )
    run = load(f"net (float[2, 2] x0) => (float[2, 2] x4) {{ {layers} }}", '"com.microsoft" : 1')
    assert columns(run("repeated-blocks"), "copies ops modules near_copies") == [
        (3, 4, ["layer0", "layer2", "layer3"], ["layer1: has Tanh; lacks Relu"])
    ]


HLO = """HloModule step, is_scheduled=true, input_output_alias={ {0}: (0, {}, may-alias) }

sum {
  a = f32[] parameter(0)
  b = f32[] parameter(1)
  ROOT c = f32[] add(a, b)
}

turn {
  p = f32[4,8]{1,0} parameter(0)
  inner = f32[4,8]{1,0} copy(p)
  negated = f32[4,8]{1,0} negate(inner)
  ROOT turned = f32[4,8]{0,1} copy(negated)
}

ENTRY main {
  state = f32[4,8]{1,0} parameter(0)
  cache = f32[16]{0} parameter(1)
  batch = f32[2]{0} parameter(2)
  start = f32[4,8]{1,0} all-reduce-start(state), replica_groups={{0,1},{2,3}}, to_apply=sum
  done = f32[4,8]{1,0} all-reduce-done(start)
  fused = f32[4,8]{0,1} fusion(done), kind=kLoop, calls=turn
  next = f32[4,8]{1,0} add(state, fused)
  kept = f32[16]{0} copy(cache)
  ROOT out = (f32[4,8]{1,0}, f32[16]{0}) tuple(next, kept)
}"""


def test_the_questions_of_xla(load):
    run = load(HLO)
    assert columns(run("collectives"), "name kind bytes groups group_size") == [
        ("start", "AllReduce", 128, "{{0,1},{2,3}}", 2)
    ]
    assert columns(run("copies"), "name bytes cause fusion") == [
        ("turned", 128, "layout", "fused"),
        ("kept", 64, "output", None),
    ]
    assert columns(run("undonated"), "input bytes free_outputs") == [("cache", 64, 1)]
    assert not {"inner", "negated"} & {name for (name,) in columns(run("memory-hogs"), "made_by")}


def test_attention_whose_softmax_is_spelled_out(load):
    run = load(
        """net (float[2, 2] x) => (float[2, 2] y) {
            [scores] s = MatMul(x, x)
            [exp] e = Exp(s)
            total = ReduceSum(e)
            p = Div(e, total)
            [context] y = MatMul(p, x)
        }""",
        '"com.microsoft" : 1',
    )
    assert columns(run("unfused-attention"), "scores softmax context") == [("scores", "exp", "context")]


def test_channels_are_found_in_any_layout(load):
    run = load("""HloModule convs
ENTRY main {
  x = f32[1,4,4,8] parameter(0)
  even = f32[3,3,8,8] parameter(1), metadata={op_name="params['even']"}
  odd = f32[8,8,8,6] parameter(2), metadata={op_name="params['odd']"}
  a = f32[1,4,4,8] convolution(x, even), window={size=3x3 pad=1_1x1_1}, dim_labels=b01f_01io->b01f
  ROOT b = f32[1,4,4,6] convolution(a, odd), window={size=8x8 pad=3_4x3_4}, dim_labels=b01f_01io->b01f
}""")
    assert columns(run("unaligned-weights"), "name") == [("b",)]


def tensor(name, dtype):
    layouts = {"FP32": "Row major linear FP32", "FP16": "Channel major FP16 format"}
    return {
        "Name": name,
        "Dimensions": [1, 8, 2, 2],
        "Format/Datatype": layouts.get(dtype, "Row major Int8 format"),
    }


def layer(name, kind, operand, result, weights=None, **more):
    fields = {"Name": name, "LayerType": kind, "Inputs": [operand], "Outputs": [result], **more}
    if weights:
        fields |= {"ParameterType": "Convolution", "Kernel": [1, 1], "Groups": 1, "OutMaps": 8}
        fields["Weights"] = {"Type": weights, "Count": 64}
    return fields


def test_the_questions_of_an_engine(load):
    x, a, b = tensor("x", "FP32"), tensor("a", "Int8"), tensor("b", "Int8")
    c, d, e, f, y = (tensor(name, "FP16") for name in "cdefy")
    layers = [
        layer("narrow", "Reformat", x, a),
        layer("int8", "CaskConvolution", a, b, "Int8"),
        layer("widen", "Reformat", b, c),
        layer("fused", "CaskConvolution", c, d, "Half", Activation="RELU", HasReLU=1),
        layer("after fused", "Activation", d, e, ParameterType="Activation", Activation="SIGMOID"),
        layer("plain", "CaskConvolution", e, f, "Half"),
        layer("after plain", "Activation", f, y, ParameterType="Activation", Activation="SIGMOID"),
    ]
    run = load(json.dumps({"Layers": layers, "Bindings": ["x", "y"]}))
    assert columns(run("unquantized"), "name float_input") == [("fused", True), ("plain", True)]
    assert columns(run("fusion-candidates"), "name chain") == [("plain", "Conv + Sigmoid")]
    assert columns(run("reformats"), "name from_dtype to_dtype from_layout to_layout bytes") == [
        ("widen", "int8", "float16", "linear", "hwc", 64),
        ("narrow", "float32", "int8", "linear", "linear", 32),
    ]


def test_fusion_candidates_in_the_arithmetic_of_xla():
    with graphdb.connect() as db:
        db.ingest([EXAMPLES / name for name in ("unet-stablehlo.mlir", "unet-hlo.txt")], jobs=1)
        assert Counter(columns(db.run("fusion-candidates", strict=True), "model chain")) == {
            ("unet-stablehlo", "Conv + Add + Max"): 18,
            ("unet-stablehlo", "ConvTranspose + Add"): 4,
            ("unet-stablehlo", "Conv + Add"): 1,
            ("unet-hlo", "Conv + Fusion"): 8,
        }


def test_memory_hogs_ranks_tensors_whose_bytes_times_steps_pass_64_bits(load):
    shape = f"float[{2**30}, {2**30}]"
    graph = f"net ({shape} x) => ({shape} y) {{ a = Relu(x) b = Relu(a) c = Relu(b) y = Add(a, c) }}"
    assert columns(load(graph, RUNTIME_DOMAINS)("memory-hogs", {"top": 1}), "bytes lifetime") == [(2**62, 3)]
