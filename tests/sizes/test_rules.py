"""One op at a time. An operand is a shape, or `=` and a value, with its dtype in front if that is unusual."""

import ast
import re

import numpy as np
import pytest

from graphdb.ingest.sizes.expressions import substitute
from graphdb.ingest.sizes.infer import infer
from graphdb.ingest.sizes.inputs import shape_text
from graphdb.ingest.sizes.known import Call, CannotRun, Known

END = 2**63 - 1
SCALED = "[] uint8[]"  # a scale and a zero point


def operand(text):
    if text == "_":
        return None
    dtype, is_value, inside = re.fullmatch(r"(\w*)(=?)(.*)", text).groups()
    if not is_value:
        return Known(
            dtype or "float32", tuple(substitute(size, {}) for size in re.findall(r"[^][,]+", inside))
        )
    if re.search("[a-z]", inside):
        values = tuple(substitute(size, {}) for size in re.findall(r"[^][,]+", inside))
        return Known("int64", (len(values),) if "[" in inside else (), values)
    array = np.array(ast.literal_eval(inside))
    array = array.astype(dtype or {"f": "float32", "b": "bool"}.get(array.dtype.kind, "int64"))
    return Known(array.dtype.name, array.shape, tuple(array.ravel().tolist()))


def call(name, operands, attributes, results=1):
    domain, _, op = name.replace("ms.", "com.microsoft.").rpartition(".")
    return Call(
        op, [operand(text) for text in operands.split()], attributes, results, domain, 1 if domain else 21
    )


def printed(known):
    return known.dtype.replace("float32", "") + shape_text(known.shape).replace(" ", "")


HEADS = {"num_heads": 4}
GROUPED = {"num_heads": 4, "kv_num_heads": 2}
WINDOW = {"kernel_shape": [3], "strides": [2]}

SHAPES = [
    ("Add", "[b,1,4] [s,1]", {}, "[b,s,4]"),
    ("Add", "[b] [s]", {}, "[?]"),
    ("Reshape", "[b,s,768] =[b,s,-1,64]", {}, "[b,s,12,64]"),
    ("Reshape", "[b,p+s,6] =[-1,3]", {}, "[2*b*p+2*b*s,3]"),
    ("Reshape", "[2,0,6] =[2,0,-1,3]", {"allowzero": 1}, "[2,0,2,3]"),
    ("Reshape", "[2,6] int64[3]", {}, "[?,?,?]"),
    ("Concat", "[b,p] [b,s]", {"axis": -1}, "[b,p+s]"),
    ("Concat", "[0,2] [3,2]", {"axis": 1}, "[3,4]"),
    ("Split", "[7]", {"num_outputs": 3}, "[3] [3] [1]"),
    ("Squeeze", "[1,s,1] =[0]", {}, "[s,1]"),
    ("Slice", f"[s,8] =[0,-3] =[{END},{END}]", {}, "[s,3]"),
    ("Slice", "[512] =[0] =[s]", {}, "[Min(512,s)]"),
    ("Slice", f"[s] =[1] =[{END}]", {}, "[?]"),
    ("Slice", f"[5] =[-9] =[{-END}] =[0] =[-1]", {}, "[1]"),
    ("Range", "=p =p+s =1", {}, "int64[s]"),
    ("Range", "=10 =3 =-3", {}, "int64[3]"),
    ("Range", "=0.1 =5.0 =0.1", {}, "[?]"),
    ("Resize", "[1,1,150,w] _ =[1.,1.,.7,2.]", {}, "[1,1,105,2*w]"),
    (
        "Resize",
        "[1,1,10,25] _ _ =[8,8]",
        {"axes": [2, 3], "keep_aspect_ratio_policy": "not_larger"},
        "[1,1,3,8]",
    ),
    ("Conv", "[b,4,h,9] [6,2,3,3]", {"group": 2, "pads": [1, 0, 1, 0], "strides": [1, 2]}, "[b,6,h,4]"),
    ("ConvTranspose", "[1,2,h] [2,3,4]", {"strides": [2], "pads": [1, 1]}, "[1,3,2*h]"),
    ("MaxPool", "[1,2,6]", {**WINDOW, "ceil_mode": 1}, "[1,2,3]"),
    ("MaxPool", "[1,2,2]", WINDOW, "[1,2,?]"),
    (
        "LSTM",
        "[s,b,3] [2,16,3] [2,16,4]",
        {"hidden_size": 4, "direction": "bidirectional"},
        "[s,2,b,4] [2,b,4]",
    ),
    ("NonZero", "[2,3]", {}, "int64[2,?]"),
    ("Einsum", "[b,s,4] [4,5]", {"equation": "bij,jk->bki"}, "[b,5,s]"),
    ("DepthToSpace", "[b,8,3,3]", {"blocksize": 2}, "[b,2,6,6]"),
    ("ms.FusedMatMul", "[3,2,4] [2,5,4]", {"transBatchA": 1, "transB": 1}, "[2,3,5]"),
    ("ms.MatMulNBits", "[b,32] uint8[6,2,8] [12]", {"K": 32, "N": 6, "bits": 4, "block_size": 16}, "[b,6]"),
    ("ms.GatherBlockQuantized", "uint8[9,16] =[1,2] [9,2]", {"bits": 4, "block_size": 16}, "[2,32]"),
    ("ms.QGemm", f"uint8[2,3] {SCALED} uint8[3,4] {SCALED}", {}, "[2,4]"),
    (
        "ms.QLinearConv",
        f"uint8[1,9,2] {SCALED} uint8[4,2,3] {SCALED} {SCALED}",
        {"channels_last": 1},
        "uint8[1,7,4]",
    ),
    ("ms.NhwcMaxPool", "uint8[1,9,2]", WINDOW, "uint8[1,4,2]"),
    ("ms.NhwcConv", "[1,9,9,2] [4,3,3,2]", {}, "[1,7,7,4]"),
    ("ms.nchwc.ReorderOutput", "[1,16,4,5]", {"channels": 9, "channels_last": 1}, "[1,4,5,9]"),
    ("ms.Attention", "[b,s,8] [8,24] [24] _ [2,b,4,p,2]", HEADS, "[b,s,8] [2,b,4,p+s,2]"),
    ("ms.Attention", "[b,s,8] [8,28] [28]", {**HEADS, "qkv_hidden_sizes": [8, 8, 12]}, "[b,s,12]"),
    (
        "ms.MultiHeadAttention",
        "[b,s,8] [b,s,8] [b,s,8] _ _ _ [b,4,p,2] [b,4,p,2]",
        HEADS,
        "[b,s,8] [b,4,p+s,2] [b,4,p+s,2]",
    ),
    ("ms.MultiHeadAttention", "[b,s,8] [b,4,p,2] [b,4,p,2]", HEADS, "[b,s,8]"),
    ("ms.MultiHeadAttention", "[b,s,4,3,2]", HEADS, "[b,s,8]"),
    (
        "ms.GroupQueryAttention",
        "[1,1,64] _ _ [1,2,5,8] [1,2,5,8] int32=[5] int32=6",
        GROUPED,
        "[1,1,32] [1,2,6,8] [1,2,6,8]",
    ),
    (
        "ms.GroupQueryAttention",
        "[1,1,64] _ _ [1,2,9,8] [1,2,9,8] int32=[5] int32=6",
        GROUPED,
        "[1,1,32] [1,2,9,8] [1,2,9,8]",
    ),
    ("ms.EmbedLayerNormalization", "int32[b,s] _ [9,4] [20,4] _ [4] [4]", {}, "[b,s,4] int32[b]"),
    ("ms.MoE", "[b,8] [b,2] [2,16,8] _ [2,8,16]", {"k": 1}, "[b,8]"),
    ("ms.BiasSplitGelu", "[b,s,8] [8]", {}, "[b,s,4]"),
    ("ms.UnfoldTensor", "[b,9]", {"size": 4, "step": 2}, "[b,3,4]"),
    ("ms.CausalConvWithState", "[b,4,s] [4,1,3] _ [b,4,2]", {}, "[b,4,s] [b,4,2]"),
    (
        "ms.LinearAttention",
        "[b,s,16] [b,s,8] [b,s,6] [b,2,4,3]",
        {"q_num_heads": 4, "kv_num_heads": 2, "update_rule": "linear"},
        "[b,s,12] [b,2,4,3]",
    ),
    ("ai.onnx.ml.LinearRegressor", "[b,2]", {"coefficients": [1.0] * 6, "targets": 3}, "[b,3]"),
]


@pytest.mark.parametrize(("op", "operands", "attributes", "results"), SHAPES)
def test_the_types_of_results(op, operands, attributes, results):
    inferred = infer(call(op, operands, attributes, len(results.split())))
    assert " ".join(map(printed, inferred)) == results


@pytest.mark.parametrize(
    ("op", "operands", "attributes", "values"),
    [
        ("Shape", "[b,3,h]", {"start": 1}, "[3, h]"),
        ("Size", "[b,3]", {}, "[3*b]"),
        ("Concat", "=[b] int64[1] =[4]", {"axis": 0}, "[b, ?, 4]"),
        ("Gather", "=[b,3] =-1", {}, "[3]"),
        ("Slice", f"=[1,2,3] =[-1] =[{-END}] =[0] =[-2]", {}, "[3, 1]"),
        ("Div", "=[-7,7,6*b,b] =[2,2,3,2]", {}, "[-3, 3, 2*b, ?]"),
        ("Div", "=[1,4] =[0,2]", {}, "[?, 2]"),
        ("Mod", "=[-7] =[3]", {}, "[2]"),
        ("Mod", "=[-7] =[3]", {"fmod": 1}, "[-1]"),
        ("Mul", f"=[{END},1] =2", {}, "[?, 2]"),
        ("Mul", "=150. =.7", {}, "[105.0]"),
        ("Cast", "=[-1.9,2.9]", {"to": 7}, "[-1, 2]"),
        ("Equal", "=[b,b,b] =[-1,b,1]", {}, "[False, True, ?]"),
        ("Where", "bool=[1,0] =[1,1] =[-1,b]", {}, "[1, b]"),
        ("ReduceProd", "=[b,2,s]", {}, "[2*b*s]"),
    ],
)
def test_small_values_are_folded(op, operands, attributes, values):
    [result] = infer(call(op, operands, attributes))
    assert shape_text(result.values) == values


def test_a_large_value_is_never_computed():
    [result] = infer(call("Range", f"=0 ={2**60} =1", {}))
    assert (result.shape, result.values) == ((2**60,), None)


@pytest.mark.parametrize(
    ("op", "operands", "attributes", "cause"),
    [
        ("Add", "[b,3] [b,4]", {}, "3 and 4 do not broadcast"),
        ("MatMul", "[2,3] [4,5]", {}, "the inner sizes are 3 and 4"),
        ("Reshape", "[7] =[-1,2]", {}, "7 elements do not fill"),
        ("Conv", "[1,2,2] [4,2,3]", {"strides": [2]}, "the kernel is larger"),
        ("Conv", "[1,3,9] [4,2,3]", {}, "channels of the operand and of the weight are 3 and 2"),
        ("Gather", "[4,2] =[4]", {}, "the index 4 lies outside"),
        ("TopK", "[3] =[5]", {}, "k is 5"),
        ("Tile", f"[4] =[{END}]", {}, "a result would have the size"),
        ("Det", "[2,3]", {}, "must have the same size"),
        (
            "ms.EmbedLayerNormalization",
            "int32[1,21] _ [9,4] [20,4] _ [4] [4]",
            {},
            "is 21, and can be at most 20",
        ),
    ],
)
def test_operands_that_do_not_fit_are_refused(op, operands, attributes, cause):
    with pytest.raises(CannotRun, match=cause):
        infer(call(op, operands, attributes))


def test_an_unknown_op_is_told_from_a_malformed_one():
    assert infer(call("acme.Relu", "[2]", {})) is None
    assert infer(call("Conv", "[1,2,9] [4,2,3]", {"strides": "two"}))[0].shape is None
