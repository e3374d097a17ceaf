"""Small ONNX models with dynamic sizes, whose totals are easy to work out."""

import onnx

# Weights: 8 x 4 x 4 = 128 bytes. Inputs: 32 bytes a token. Peak: 32 bytes a token. MACs: 32 a token.
PROJECTION = """
    (float[batch, sequence, 8] x) => (float[batch, sequence, 4] y) <float[8, 4] w = {%s}> {
        h = MatMul (x, w)
        y = Relu (h)
    }""" % ",".join(["1"] * 32)  # noqa: UP031 - the text is full of braces
# It runs only where the length is a multiple of 16.
BLOCKS = """
    (float[length] x) => (float[?, 16] y) <int64[2] shape = {-1, 16}> {
        y = Reshape (x, shape)
    }"""
# The size of `found` depends on the data.
SEARCH = """
    (float[batch, 8] x) => (int64[2, ?] found) {
        h = Relu (x)
        found = NonZero (h)
    }"""
FIXED = "(float[2, 8] image) => (float[2, 8] y) { y = Relu (image) }"


def save(path, graph):
    path.parent.mkdir(parents=True, exist_ok=True)
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 18]> test {graph}')
    path.write_bytes(model.SerializeToString())
    return path
