"""A network in the formats of runtimes: ONNX, OpenVINO, TFLite, TensorRT and MindSpore's SOMAS."""

import json
from typing import Any

from onnx import TensorProto, helper

from benchmarks.inputs.network import Network, Shape, Step
from tests.readers import tflite_files

_OPENVINO_TYPES = {
    "input": "Parameter",
    "weight": "Const",
    "conv": "Convolution",
    "norm": "BatchNormInference",
    "relu": "ReLU",
    "mul": "Multiply",
}
_TFLITE_OPS = {"conv": "CONV_2D", "sigmoid": "LOGISTIC", "concat": "CONCATENATION"}
_TENSORRT_LAYERS: dict[str, dict[str, Any]] = {
    "conv": {"LayerType": "CaskConvolution", "ParameterType": "Convolution"},
    "relu": {"LayerType": "Activation", "ParameterType": "Activation", "Activation": "RELU"},
    "sigmoid": {"LayerType": "Activation", "ParameterType": "Activation", "Activation": "SIGMOID"},
    "add": {"LayerType": "ElementWise", "ParameterType": "ElementWise", "ElementWiseOperation": "SUM"},
    "mul": {"LayerType": "ElementWise", "ParameterType": "ElementWise", "ElementWiseOperation": "PROD"},
    "concat": {"LayerType": "Concatenation", "ParameterType": "Concatenation", "Axis": 1},
}
_SOMAS_KERNELS = {"conv": "Conv2D", "norm": "BatchNorm", "relu": "ReLU"}


def _path(step: Step) -> str:
    """As PyTorch's ONNX exporter names a node or a weight."""
    if not step.operands:
        return step.module or "x"
    return f"/{step.module.replace('.', '/')}/{step.op.title()}"


def onnx(network: Network) -> bytes:
    names = [_path(step) + ("_output_0" if step.operands else "") for step in network.steps]
    x, y = (
        helper.make_tensor_value_info(names[end], TensorProto.FLOAT, network.steps[end].shape)
        for end in (0, -1)
    )
    model = helper.make_model(helper.make_graph([], "net", [x], [y]))
    for step in network.weights:
        weight = model.graph.initializer.add(name=step.module, data_type=TensorProto.FLOAT, dims=step.shape)
        if network.holds_weights:
            weight.raw_data = bytes(step.bytes)
        else:
            weight.data_location = TensorProto.EXTERNAL
    for step in network.ops:
        settings: dict[str, Any] = {}
        if step.op == "conv":
            settings = {"strides": [step.stride] * 2, "pads": [step.padding] * 4}
        elif step.op == "concat":
            settings = {"axis": 1}
        op = "BatchNormalization" if step.op == "norm" else step.op.title()
        operands = [names[number] for number in step.operands]
        model.graph.node.append(helper.make_node(op, operands, [names[step.number]], _path(step), **settings))
    return bytes(model.SerializeToString())


def openvino(network: Network) -> str:
    def port(number: int, step: Step) -> str:
        dims = "".join(f"\n<dim>{size}</dim>" for size in step.shape)
        return f'<port id="{number}" precision="FP32">{dims}</port>\n'

    layers, edges = [], []
    for step in network.steps:
        inputs = "".join(port(place, operand) for place, operand in enumerate(network.operands(step)))
        data = '<data axis="1" />' if step.op == "concat" else ""
        if step.op == "conv":
            strides, pads = f"{step.stride}, {step.stride}", f"{step.padding}, {step.padding}"
            data = f'<data strides="{strides}" dilations="1, 1" pads_begin="{pads}" pads_end="{pads}" />'
        layer_type = _OPENVINO_TYPES.get(step.op, step.op.title())
        layers.append(
            f'<layer id="{step.number}" name="__module.{step.module}/{step.op}" type="{layer_type}">\n'
            f"{data}<input>{inputs}</input><output>{port(9, step)}</output></layer>\n"
        )
        edges += [
            f'<edge from-layer="{number}" from-port="9" to-layer="{step.number}" to-port="{place}" />\n'
            for place, number in enumerate(step.operands)
        ]
    return "".join(['<net version="11"><layers>\n', *layers, "</layers><edges>\n", *edges, "</edges></net>"])


def tflite(network: Network) -> bytes:
    """A weight that the file does not hold has four bytes, since a tensor with none is no weight."""

    def channels_last(shape: Shape) -> Shape:
        return (shape[0], *shape[2:], shape[1])

    tensors = [tflite_files.tensor(_path(step), channels_last(step.shape)) for step in network.steps]
    buffers = []
    for step in network.weights:
        buffers.append(bytes(step.bytes if network.holds_weights else 4))
        tensors[step.number]["buffer"] = len(buffers)
    operators = []
    for step in network.ops:
        options: tuple[str, dict[str, Any]] | None = None
        if step.op == "conv":
            options = ("Conv2DOptions", {"stride_w": step.stride, "stride_h": step.stride})
        elif step.op == "concat":
            options = ("ConcatenationOptions", {"axis": 3})
        op = _TFLITE_OPS.get(step.op, step.op.upper())
        operators.append(tflite_files.operator(op, step.operands, [step.number], options))
    return tflite_files.model_file(tflite_files.subgraph(tensors, operators), buffers=buffers)


def tensorrt(network: Network) -> str:
    def described(step: Step) -> dict[str, Any]:
        layout = {"Dimensions": step.shape, "Format/Datatype": "Row major linear FP32"}
        return {"Name": f"{_path(step)}_output_0", "Location": "Device", **layout}

    layers = []
    for step in network.ops:
        operands = network.operands(step)
        layer = {"Name": _path(step), **_TENSORRT_LAYERS[step.op]}
        layer["Inputs"] = [described(operand) for operand in operands if operand.op != "weight"]
        layer["Outputs"] = [described(step)]
        if step.op == "conv":
            pads, weight = [step.padding] * 2, operands[1]
            layer |= {"Kernel": weight.shape[2:], "PrePadding": pads, "PostPadding": pads}
            layer |= {"Stride": [step.stride] * 2, "Dilation": [1, 1], "OutMaps": step.shape[1], "Groups": 1}
            layer["Weights"] = {"Type": "Float", "Count": weight.bytes // 4}
        layers.append(layer | {"Metadata": f"[ONNX Layer: {_path(step)}]"})
    bindings = [described(network.steps[end])["Name"] for end in (0, -1)]
    return json.dumps({"Layers": layers, "Bindings": bindings}, indent=1)


def somas(network: Network) -> str:
    parameters, ops = [network.steps[0], *network.weights], network.ops
    names = {step.number: f"%{place}P" for place, step in enumerate(parameters)}
    names |= {step.number: f"%{place}T" for place, step in enumerate(ops)}
    last_reader = {operand: place for place, step in enumerate(ops) for operand in step.operands}
    kernels = [f"{_SOMAS_KERNELS.get(step.op, step.op.title())}-op{step.number}" for step in ops]
    lines = ["All Parameters:", "", "index:\tsize:\tsource node name:\tnode out index:"]
    lines += [f"{names[step.number]}\t#{step.bytes}S\t{step.module or 'inputs0'}\t0" for step in parameters]
    columns = "aligned_size:\toriginal_size:\toffset:\ttype:\tlifelong:\tlife_start:\tlife_end:"
    lines += ["", "All Tensors:", "", f"index:\t{columns}\tsource node name:"]
    offset = 0
    for place, step in enumerate(ops):
        life = f"LifeLongNone\t{place}\t{last_reader.get(step.number, place)}"
        lines.append(
            f"%{place}T\t#{step.bytes}S\t#{step.bytes}S\t&{offset}\tCommon\t{life}\t{kernels[place]}"
        )
        offset += step.bytes
    lines += ["", "All Nodes:", ""]
    for place, step in enumerate(ops):
        inputs = "".join(f"{names[number]}, " for number in step.operands)
        rest = f"workspace[]\tctrl_inputs[]\tctrl_outputs[]\tstreamID[@{place}]"
        lines.append(f"${place}\t{kernels[place]}\t0\tinputs[{inputs}]\toutputs[%{place}T, ]\t{rest}")
    return "\n".join([*lines, "", f"Total Memory Size after reused:{offset}", ""])
