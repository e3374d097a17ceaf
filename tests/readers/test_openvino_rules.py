"""The results of single layers. The expected ones follow OpenVINO's operation specifications, or NumPy."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from graphdb.ingest.readers.openvino.layers import results_of
from graphdb.ingest.readers.openvino.rules import RULES
from graphdb.ingest.sizes.known import UNKNOWN, Call, CannotRun, Known


def known(operand):
    """A tuple is a shape, and a number or a list is a value."""
    if isinstance(operand, tuple):
        return Known("float32", operand)
    array = np.asarray(operand)
    return Known(str(array.dtype), array.shape, tuple(array.ravel().tolist()))


def run(op, *operands, results=1, opset=13, to="float32", **attributes):
    return results_of(
        Call(op, list(map(known, operands)), {**attributes, "to": to}, results, "openvino", opset)
    )


POOL = {"kernel": 2, "strides": 2, "pads_begin": 1, "pads_end": 1}
SCALES = {"shape_calculation_mode": "scales"}


@pytest.mark.parametrize(
    ("op", "operands", "attributes", "shapes"),
    [
        ("Convolution", [(1, 3, 9), (4, 3, 3)], {"strides": 2, "pads_begin": 2, "pads_end": 0}, [(1, 4, 5)]),
        (
            "Convolution",
            [(1, 3, 9), (4, 3, 3)],
            {"strides": 2, "pads_begin": 2, "auto_pad": "valid"},
            [(1, 4, 4)],
        ),
        ("Convolution", [(1, 3, 9), (4, 3, 3)], {}, [None]),
        (
            "GroupConvolution",
            [(1, 6, 9), (3, 4, 2, 5)],
            {"strides": 2, "auto_pad": "same_lower"},
            [(1, 12, 5)],
        ),
        (
            "DeformableConvolution",
            [(1, 4, 7, 7), (1, 18, 5, 5), (6, 2, 3, 3)],
            {"strides": [1, 1], "group": 2},
            [(1, 6, 5, 5)],
        ),
        (
            "ConvolutionBackpropData",
            [(1, 3, 5), (3, 4, 3)],
            {"strides": 2, "pads_end": 2, "output_padding": 1},
            [(1, 4, 10)],
        ),
        (
            "ConvolutionBackpropData",
            [(1, 3, 5), (3, 4, 3)],
            {"strides": 2, "auto_pad": "same_upper"},
            [(1, 4, 11)],
        ),
        ("GroupConvolutionBackpropData", [(1, 6, 5), (3, 2, 4, 3), [10]], {"strides": 2}, [(1, 12, 10)]),
        ("MaxPool", [(1, 3, 5)], POOL, [(1, 3, 3)] * 2),
        ("MaxPool", [(1, 3, 5)], {**POOL, "rounding_type": "ceil"}, [(1, 3, 4)]),
        ("AvgPool", [(1, 3, 5)], {**POOL, "rounding_type": "ceil_torch"}, [(1, 3, 3)]),
        ("AvgPool", [(1, 3, 7)], {"kernel": 3, "strides": 2, "auto_pad": "same_upper"}, [(1, 3, 4)]),
        ("AdaptiveMaxPool", [(2, 3, 9, 9), [4, 5]], {}, [(2, 3, 4, 5)] * 2),
        ("Interpolate", [(1, 2, 48, 80), [50, 60]], {"opset": 1, "axes": [2, 3]}, [(1, 2, 50, 60)]),
        (
            "Interpolate",
            [(1, 2, 48, 80), [1, 1], [0.5, 2.0], [2, 3]],
            {"opset": 4, **SCALES},
            [(1, 2, 24, 160)],
        ),
        ("Interpolate", [(1, 2, 100), [0.29], [2]], {"opset": 11, **SCALES}, [(1, 2, 29)]),
        ("Interpolate", [(1, 2, 9), [7], [2]], {"opset": 11, "pads_end": [0, 1]}, [(1, 3, 7)]),
        ("GridSample", [(2, 3, 9, 9), (2, 4, 5, 2)], {}, [(2, 3, 4, 5)]),
        ("ROIAlign", [(2, 3, 9, 9), (7, 4), (7,)], {"pooled_h": 4, "pooled_w": 5}, [(7, 3, 4, 5)]),
        ("MatMul", [(2, 1, 4, 3), (5, 6, 4)], {"transpose_a": True, "transpose_b": True}, [(2, 5, 3, 6)]),
        ("MatMul", [(4,), (2, 4, 3)], {"transpose_a": True}, [(2, 3)]),
        ("Einsum", [(2, 1, 3, 4), (5, 4, 6)], {"equation": "...ij, ...jk -> ...ki"}, [(2, 5, 6, 3)]),
        ("Einsum", [(1, 3, 4), (2, 4, 6)], {"equation": "bij,bjk->bik"}, [(2, 3, 6)]),
        ("Einsum", [(3, 4), (4, 6)], {"equation": "zj,ja"}, [(6, 3)]),
        ("ScaledDotProductAttention", [(1, 4, 3, 8), (2, 1, 7, 8), (2, 1, 7, 5), (3, 7)], {}, [(2, 4, 3, 5)]),
        (
            "LSTMSequence",
            [(2, 7, 8), (2, 1, 5), (2, 1, 5), (2,), (1, 20, 8)],
            {},
            [(2, 1, 7, 5), (2, 1, 5), (2, 1, 5)],
        ),
        ("GRUSequence", [(2, 7, 8), (2, 2, 5), (2,), (2, 15, 8)], {}, [(2, 2, 7, 5), (2, 2, 5)]),
        ("LSTMCell", [(2, 8), (2, 5), (2, 5), (20, 8)], {}, [(2, 5)] * 2),
        ("Add", [(2, 3, 4), (3,)], {"auto_broadcast": "pdpd"}, [(2, 3, 4)]),
        ("ReduceMean", [(2, 3), np.zeros(0, int)], {}, [(2, 3)]),
        ("ReduceLogicalOr", [(2, 3), -1], {"keep_dims": True}, [(2, 1)]),
        ("Reshape", [(2, 3, 4), [0, -1]], {"special_zero": True}, [(2, 12)]),
        ("Reshape", [(2, 0, 4), [0, 4]], {"special_zero": False}, [(0, 4)]),
        ("Squeeze", [(1, 3, 1), [0, 1]], {}, [(3, 1)]),
        ("Squeeze", [(None, 3), [0]], {"allow_axis_skip": True}, [None]),
        ("Transpose", [(2, 3, 4), np.zeros(0, int)], {}, [(4, 3, 2)]),
        ("Broadcast", [(3, 1), [2, 1, 4]], {"mode": "bidirectional"}, [(2, 3, 4)]),
        ("Broadcast", [(3,), [2, 3, 4], [1]], {"mode": "explicit"}, [(2, 3, 4)]),
        ("Tile", [(2, 3), [4, 1, 2]], {}, [(4, 2, 6)]),
        ("Tile", [(2, 3), [2]], {}, [(2, 6)]),
        ("VariadicSplit", [(2, 9), -1, [2, -1, 3]], {}, [(2, 2), (2, 4), (2, 3)]),
        ("Pad", [(2, 9), [0, -2], [1, 3]], {}, [(3, 10)]),
        ("Pad", [(2, 3), [0, 0], [0, 3]], {"pad_mode": "symmetric"}, [(2, 6)]),
        ("DepthToSpace", [(1, 16, 2, 3, 4)], {"block_size": 2}, [(1, 2, 4, 6, 8)]),
        ("SpaceToDepth", [(1, 3, 4, 6)], {"block_size": 2}, [(1, 12, 2, 3)]),
        ("SpaceToBatch", [(2, 5, 8), [1, 2, 4], [0, 1, 0], [0, 0, 0]], {}, [(16, 3, 2)]),
        ("BatchToSpace", [(16, 3, 2), [1, 2, 4], [0, 1, 0], [0, 0, 0]], {}, [(2, 5, 8)]),
        ("Range", [0.9, 5.9, 1.5], {"to": "int32"}, [(5,)]),
        ("Range", [0, 5, 1.5], {}, [(4,)]),
        ("Eye", [3, 4, 0, [2]], {}, [(2, 3, 4)]),
        ("Gather", [(2, 5, 6, 7), (2, 3), 2], {"batch_dims": -1}, [(2, 5, 3, 7)]),
        ("Gather", [(2, 5), [9], 0], {}, [(1, 5)]),
        ("GatherND", [(2, 3, 4, 5), (2, 3, 6, 1)], {"batch_dims": 2, "opset": 8}, [(2, 3, 6, 5)]),
        ("GatherND", [(2, 3, 4, 5), (2, 3, 6, 1)], {"batch_dims": 2, "opset": 5}, [(6, 6, 5)]),
        ("TopK", [(2, 9), 4], {"axis": -1}, [(2, 4)] * 2),
        ("TopK", [(2, 3), 4], {"axis": -1}, [(2, None)] * 2),
        ("NonZero", [(2, 3)], {}, [(2, None)]),
        ("OneHot", [(2, 3), 5, 1, 0], {"axis": -1}, [(2, 3, 5)]),
        ("EmbeddingBagOffsetsSum", [(9, 4), (7,), (3,)], {}, [(3, 4)]),
    ],
)
def test_shapes(op, operands, attributes, shapes):
    assert [result.shape for result in run(op, *operands, results=len(shapes), **attributes)] == shapes


@pytest.mark.parametrize(
    ("op", "operands", "attributes", "values"),
    [
        ("Divide", [[7, -7], 2], {}, (3, -4)),
        ("Divide", [[7, -7], 2], {"m_pythondiv": False}, (3, -3)),
        ("Divide", [7.0, 2.0], {}, (3.5,)),
        ("Mod", [-7, 3], {}, (-1,)),
        ("FloorMod", [-7, 3], {}, (2,)),
        ("NotEqual", [[1, 2], 2], {}, (True, False)),
        ("Round", [2.5], {"mode": "half_to_even"}, (2.0,)),
        ("Round", [2.5], {"mode": "half_away_from_zero"}, None),
        ("ReduceLogicalAnd", [[True, False], 0], {}, (False,)),
        ("ScatterUpdate", [[1, 2, 3], [1], [9], 0], {}, (1, 9, 3)),
        ("Slice", [[1, 2, 3, 4], [3], [0], [-2]], {}, (4, 2)),
        ("Gather", [[1, 2, 3], [-1, 0], 0], {}, (3, 1)),
    ],
)
def test_values(op, operands, attributes, values):
    assert run(op, *operands, **attributes)[0].values == values


@pytest.mark.parametrize(
    ("op", "operands", "attributes"),
    [
        ("MaxPool", [(1, 3, 2)], {"kernel": 3, "strides": 1}),
        ("Broadcast", [(3, 1), [1, 4]], {"mode": "numpy"}),
        ("SpaceToDepth", [(1, 3, 5, 6)], {"block_size": 2}),
        ("ScaledDotProductAttention", [(1, 3, 8), (1, 7, 8), (1, 7, 8), (1, 3, 6)], {}),
        ("Pad", [(2, 3), [0, 0], [0, 3]], {"pad_mode": "reflect"}),
        ("GRUCell", [(2, 8), (1, 5), (15, 8)], {}),
    ],
)
def test_operands_that_do_not_fit(op, operands, attributes):
    with pytest.raises(CannotRun):
        run(op, *operands, **attributes)


@pytest.mark.parametrize("op", RULES)
def test_no_size_comes_from_unknown_operands(op):
    [result] = results_of(Call(op, [UNKNOWN] * 3, {"to": None}, 1, "openvino"))
    assert result.elements is None


BOUNDS = st.none() | st.integers(-3, 5)
ENTRIES = st.one_of(
    st.builds(slice, BOUNDS, BOUNDS, st.sampled_from([1, 2, -1, -2])),
    st.integers(-3, 2),
    st.sampled_from([None, ...]),
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(entries=st.lists(ENTRIES, min_size=1, max_size=4))
def test_a_strided_slice_indexes_as_numpy_does(entries):
    assume(entries.count(...) < 2 and sum(entry not in (None, ...) for entry in entries) < 4)
    array = np.arange(60).reshape(3, 4, 5)
    cuts = [e if isinstance(e, slice) else slice(e if isinstance(e, int) else 0, 0, 1) for e in entries]
    masks = {
        "begin_mask": [int(cut.start is None) for cut in cuts],
        "end_mask": [int(cut.stop is None) for cut in cuts],
        "new_axis_mask": [int(entry is None) for entry in entries],
        "ellipsis_mask": [int(entry is ...) for entry in entries],
        "shrink_axis_mask": [int(isinstance(entry, int)) for entry in entries],
    }
    operands = [[getattr(cut, part) or 0 for cut in cuts] for part in ("start", "stop", "step")]
    [result], expected = run("StridedSlice", array, *operands, **masks), array[tuple(entries)]
    assert (result.shape, list(result.values or ())) == (expected.shape, expected.ravel().tolist())
