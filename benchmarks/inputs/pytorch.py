"""A network as TorchScript and FX print it, as `torch.export` saves it, and as Inductor compiles it."""

import io
import json
import zipfile
from math import prod
from typing import Any

from benchmarks.inputs.network import Network, Step

_ATEN = {
    "conv": "conv2d.default",
    "norm": "batch_norm.default",
    "relu": "relu_.default",
    "sigmoid": "sigmoid.default",
    "add": "add.Tensor",
    "mul": "mul.Tensor",
    "concat": "cat.default",
}
_FLOAT32, _STRIDED = 7, 7  # in the enums of an archive


def _name(step: Step) -> str:
    return f"p_{step.module.replace('.', '_')}" if step.op == "weight" else f"{step.op}_{step.number}"


def _aten(step: Step) -> str:
    return _ATEN[step.op].partition(".")[0]


def _strides(step: Step) -> tuple[int, ...]:
    return tuple(prod(step.shape[axis + 1 :]) for axis in range(len(step.shape)))


def torchscript(network: Network) -> str:
    def typed(step: Step) -> str:
        return f"%{step.number} : Float({', '.join(map(str, step.shape))})"

    lines = [f"graph({typed(network.steps[0])}):"]
    for step in network.steps[1:]:
        operands = ", ".join(f"%{number}" for number in step.operands)
        if step.op == "concat":
            lines.append(f"  %list.{step.number} : Tensor[] = prim::ListConstruct({operands})")
            operands = f"%list.{step.number}"
        op = "prim::Constant[value=<Tensor>]" if step.op == "weight" else f"aten::{_aten(step)}"
        lines.append(f"  {typed(step)} = {op}({operands}), scope: __module.{step.module} # net.py:7:0")
    return "\n".join([*lines, f"  return (%{network.steps[-1].number})"])


def _arguments(network: Network, step: Step) -> dict[str, Any]:
    """By their names in ATen. A text is the name of a tensor."""
    tensors = [_name(operand) for operand in network.operands(step)]
    if step.op == "concat":
        return {"tensors": tensors, "dim": 1}
    if step.op == "conv":
        window = {"stride": [step.stride] * 2, "padding": [step.padding] * 2}
        return {"input": tensors[0], "weight": tensors[1], "bias": None, **window}
    if step.op == "norm":
        names = ("input", "weight", "bias", "running_mean", "running_var")
        return dict(zip(names, tensors, strict=True)) | {"training": False}
    return dict(zip(("self", "other"), tensors, strict=False))


def fx(network: Network) -> str:
    def typed(step: Step) -> str:
        return f'{_name(step)}: "f32{list(step.shape)}"'

    inputs = ", ".join(map(typed, [*network.weights, network.steps[0]]))
    lines = ["class GraphModule(torch.nn.Module):", f"    def forward(self, {inputs}):"]
    for step in network.ops:
        arguments = ", ".join(map(str, _arguments(network, step).values())).replace("'", "")
        lines.append(f"        {typed(step)} = torch.ops.aten.{_ATEN[step.op]}({arguments})")
    return "\n".join([*lines, f"        return ({_name(network.steps[-1])},)"])


def pt2(network: Network) -> bytes:
    weights = network.weights
    stored = {
        step.module: {"path_name": f"weight_{step.number}", "is_param": True, "tensor_meta": _meta(step)}
        for step in weights
    }
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for step in weights if network.holds_weights else ():
            archive.writestr(f"model/data/weights/weight_{step.number}", bytes(step.bytes))
        archive.writestr("model/data/weights/model_weights_config.json", json.dumps({"config": stored}))
        archive.writestr("model/models/model.json", json.dumps(_exported_program(network)))
        archive.writestr("model/archive_format", "pt2")
    return file.getvalue()


def _exported_program(network: Network) -> dict[str, Any]:
    x, y = _tagged(_name(network.steps[0])), _tagged(_name(network.steps[-1]))
    nodes = [
        {
            "target": f"torch.ops.aten.{_ATEN[step.op]}",
            "inputs": [
                {"name": name, "arg": _tagged(value), "kind": 1}
                for name, value in _arguments(network, step).items()
            ],
            "outputs": [_tagged(_name(step))],
            "metadata": {"nn_module_stack": f"L__self__,,Net;L__self__{step.module},{step.module},Block"},
            "name": _name(step),
        }
        for step in network.ops
    ]
    graph = {
        "inputs": [*(_tagged(_name(step)) for step in network.weights), x],
        "outputs": [y],
        "nodes": nodes,
        "tensor_values": {_name(step): _meta(step) for step in network.steps},
    }
    parameters = [
        {"parameter": {"arg": {"name": _name(step)}, "parameter_name": step.module}}
        for step in network.weights
    ]
    signature = {
        "input_specs": [*parameters, {"user_input": {"arg": x}}],
        "output_specs": [{"user_output": {"arg": y}}],
    }
    module = {"graph": graph, "signature": signature}
    return {"graph_module": module, "range_constraints": {}, "schema_version": {"major": 8}}


def _tagged(value: Any) -> dict[str, Any]:
    match value:
        case None:
            return {"as_none": True}
        case str():
            return {"as_tensor": {"name": value}}
        case [str(), *_]:
            return {"as_tensors": [{"name": name} for name in value]}
        case list():
            return {"as_ints": value}
    return {f"as_{type(value).__name__}": value}


def _meta(step: Step) -> dict[str, Any]:
    return {
        "dtype": _FLOAT32,
        "sizes": [{"as_int": size} for size in step.shape],
        "requires_grad": step.op != "input",
        "device": {"type": "cpu", "index": None},
        "strides": [{"as_int": stride} for stride in _strides(step)],
        "storage_offset": {"as_int": 0},
        "layout": _STRIDED,
    }


def inductor(network: Network) -> str:
    """Each op but a conv is a launch of the one Triton kernel of its sort."""
    inputs = [network.steps[0], *network.weights]
    names = {step.number: f"buf{step.number}" for step in network.ops}
    names |= {step.number: f"arg{place}_1" for place, step in enumerate(inputs)}
    last_reader = {operand: step.number for step in network.ops for operand in step.operands}

    def sized(step: Step) -> str:
        return f"{step.shape}, {_strides(step)}"

    lines = [
        "from ctypes import c_void_p, c_long, c_int",
        "from torch._inductor.async_compile import AsyncCompile",
        "async_compile = AsyncCompile()",
    ]
    for kernel in sorted({f"triton_poi_fused_{_aten(step)}_0" for step in network.ops if step.op != "conv"}):
        lines += [f"{kernel} = async_compile.triton('{kernel}', '''", "@triton.jit"]
        lines += [f"def {kernel}(in_ptr0, out_ptr0, xnumel):", "    return", "''', device_str='cuda')"]
    lines += [
        "def call(args):",
        f"    {', '.join(names[step.number] for step in inputs)} = args",
        "    args.clear()",
    ]
    lines += [f"    assert_size_stride({names[step.number]}, {sized(step)})" for step in inputs]
    for step in network.ops:
        result, operands = names[step.number], ", ".join(names[number] for number in step.operands)
        origin = "convolution" if step.op == "conv" else _aten(step)
        lines.append(
            f"    # Topologically Sorted Source Nodes: [{_name(step)}], Original ATen: [aten.{origin}]"
        )
        if step.op == "conv":
            window = f"stride={(step.stride,) * 2}, padding={(step.padding,) * 2}, dilation=(1, 1)"
            settings = f"{window}, transposed=False, output_padding=(0, 0), groups=1, bias=None"
            lines.append(f"    {result} = extern_kernels.convolution({operands}, {settings})")
            lines.append(f"    assert_size_stride({result}, {sized(step)})")
        else:
            lines.append(f"    {result} = empty_strided_cuda({sized(step)}, torch.float32)")
            launch = f"{operands}, {result}, {prod(step.shape)}, stream=stream0"
            lines.append(f"    triton_poi_fused_{origin}_0.run({launch})")
        lines += [
            f"    del {names[number]}" for number in step.operands if last_reader[number] == step.number
        ]
    lines += [f"    return ({names[network.steps[-1].number]}, )", "def benchmark_compiled_module():"]
    lines += [
        f"    {names[step.number]} = rand_strided({sized(step)}, device='cuda:0', dtype=torch.float32)"
        for step in inputs
    ]
    return "\n".join([*lines, "    return print_performance(fn)", ""])
