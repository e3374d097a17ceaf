"""Three small models, each a matmul and a relu: one complete, one dynamic, and one with an unknown op."""

import onnx.parser

_MODEL = """<ir_version: 10, opset_import: ["" : 20, "my" : 1]>
net (float[{batch}, 2] x) => ({result} z) <float[2, 2] w = {{1, 2, 3, 4}}> {{
    [product] y = MatMul(x, w)
    {rest}
}}"""


def write_models(folder):
    texts = {
        "fixed": _MODEL.format(batch=3, result="float[3, 2]", rest="z = Relu(y)"),
        "dynamic": _MODEL.format(batch="batch", result="float[batch, 2]", rest="z = Relu(y)"),
        "custom": _MODEL.format(batch=3, result="float[3, 2]", rest="u = my.Wander(y)\nz = Relu(u)"),
    }
    for name, text in texts.items():
        onnx.save(onnx.parser.parse_model(text), folder / f"{name}.onnx")
    return [folder / f"{name}.onnx" for name in texts]
