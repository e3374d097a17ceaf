"""Awkward shapes of graph at any size, and each written in every format."""

import json
import random
from typing import NamedTuple

from onnx import TensorProto, helper

from tests.readers import tflite_files
from tests.readers.openvino_networks import Net


class Op(NamedTuple):
    """An input, a `tanh` or a `view` of one operand, or a `concat`. Each value has four floats or more."""

    kind: str
    operands: tuple[int, ...] = ()  # the numbers of earlier ops
    module: str = "net"


INPUT = Op("input")


def _chain(size, kind="tanh", module=lambda _: "net"):
    return [INPUT, *(Op(kind, (number,), module(number)) for number in range(size))]


def _fan(size):
    return [INPUT, *[Op("tanh", (0,))] * size]


def _random(size):
    choose = random.Random(0)
    ops = [INPUT]
    for number in range(1, size):
        kind = choose.choice(["tanh", "view"])
        ops.append(Op(kind, (choose.randrange(number),), f"layers.{choose.randrange(size // 4)}"))
    return [*ops, Op("concat", tuple(choose.sample(range(size), size // 2)))]


SHAPES = {
    "a chain of views": lambda size: [*_chain(1), *(Op("view", (n,)) for n in range(1, size))],
    "one value with many readers, all returned": _fan,
    "a chain that one op reads whole": lambda size: [*_chain(size), Op("concat", tuple(range(size + 1)))],
    "many inputs": lambda size: [*[INPUT] * size, Op("concat", tuple(range(size)))],
    "one operand many times": lambda size: [*_chain(1), Op("concat", (1,) * size)],
    "a module for each op": lambda size: _chain(size, module=lambda number: f"layers.{number}"),
    "a random tree": _random,
}


def _lengths(ops):
    lengths = []
    for op in ops:
        lengths.append(sum(lengths[operand] for operand in op.operands) or 4)
    return lengths


def _inputs(ops):
    return [number for number, op in enumerate(ops) if op.kind == "input"]


def _steps(ops):
    """Each op that is no input, with its number and the length of its result."""
    lengths = _lengths(ops)
    return [(number, op, lengths[number]) for number, op in enumerate(ops) if op.kind != "input"]


def _results(ops):
    return sorted(set(range(len(ops))) - {operand for op in ops for operand in op.operands})


def _listed(template, numbers):
    return ", ".join(map(template.format, numbers))


def as_torchscript(ops):
    lines = [
        f"graph({_listed('%v{} : Float(4)', _inputs(ops))}):",
        "  %zero : int = prim::Constant[value=0]()",
    ]
    for number, op, length in _steps(ops):
        operands = _listed("%v{}", op.operands)
        if op.kind == "concat":
            lines.append(f"  %l{number} : Tensor[] = prim::ListConstruct({operands})")
            operands = f"%l{number}, %zero"
        name = {"tanh": "tanh", "view": "alias", "concat": "cat"}[op.kind]
        lines.append(
            f"  %v{number} : Float({length}) = aten::{name}({operands}), scope: __module.{op.module}"
        )
    return "\n".join([*lines, f"  return ({_listed('%v{}', _results(ops))})\n"])


def as_fx(ops):
    inputs = _listed('v{}: "f32[4]"', _inputs(ops))
    lines = ["class G(torch.nn.Module):", f"    def forward(self, {inputs}):"]
    calls = {"tanh": "tanh.default({})", "view": "view.default({}, [4])", "concat": "cat.default([{}])"}
    for number, op, length in _steps(ops):
        call = calls[op.kind].format(_listed("v{}", op.operands))
        lines.append(f'        v{number}: "f32[{length}]" = torch.ops.aten.{call}')
    return "\n".join([*lines, f"        return ({_listed('v{}', _results(ops))},)\n"])


def as_hlo(ops):
    lines = ["HloModule m, is_scheduled=true", "", "ENTRY main {"]
    lines += (f"  v{number} = f32[4] parameter({place})" for place, number in enumerate(_inputs(ops)))
    calls = {"tanh": "tanh({})", "view": "bitcast({})", "concat": "concatenate({}), dimensions={{0}}"}
    for number, op, length in _steps(ops):
        call = calls[op.kind].format(_listed("v{}", op.operands))
        lines.append(f'  v{number} = f32[{length}] {call}, metadata={{op_name="jit(f)/{op.module}/op"}}')
    lengths, results = _lengths(ops), _results(ops)
    types = _listed("f32[{}]", (lengths[number] for number in results))
    return "\n".join([*lines, f"  ROOT out = ({types}) tuple({_listed('v{}', results)})", "}\n"])


def as_mlir(ops):
    lengths, results = _lengths(ops), _results(ops)

    def types(numbers):
        return _listed("tensor<{}xf32>", (lengths[number] for number in numbers))

    inputs = _listed("%v{}: tensor<4xf32>", _inputs(ops))
    lines = ["module @m {", f"  func.func public @main({inputs}) -> ({types(results)}) {{"]
    calls = {"tanh": "tanh {}", "view": "reshape {}", "concat": "concatenate {}, dim = 0"}
    for number, op, _ in _steps(ops):
        call = calls[op.kind].format(_listed("%v{}", op.operands))
        signature = f"({types(op.operands)}) -> {types([number])}"
        lines.append(f'    %v{number} = stablehlo.{call} : {signature} loc("jit(f)/{op.module}/op")')
    return "\n".join([*lines, f"    return {_listed('%v{}', results)} : {types(results)}", "  }", "}\n"])


def as_onnx(ops):
    def values(numbers, shape):
        return [helper.make_tensor_value_info(f"v{n}", TensorProto.FLOAT, shape) for n in numbers]

    nodes = []
    for number, op, _ in _steps(ops):
        name = {"tanh": "Tanh", "view": "Identity", "concat": "Concat"}[op.kind]
        operands, settings = [f"v{n}" for n in op.operands], {"axis": 0} if op.kind == "concat" else {}
        nodes.append(
            helper.make_node(name, operands, [f"v{number}"], f"/{op.module}/op_{number}", **settings)
        )
    graph = helper.make_graph(nodes, "g", values(_inputs(ops), [4]), values(_results(ops), None))
    return helper.make_model(graph).SerializeToString()


def as_openvino(ops):
    net = Net()
    ports = [net.input(f"v{number}", "4") for number in _inputs(ops)]
    for number, op, length in _steps(ops):
        name = {"tanh": "Tanh", "view": "Identity", "concat": "Concat"}[op.kind]
        title, operands = f"__module.{op.module}/aten::op/{name}_{number}", [ports[n] for n in op.operands]
        ports.append(net.layer(name, title, operands, str(length), axis=0))
    for number in _results(ops):
        net.result(ports[number])
    return net.xml


def as_tflite(ops):
    names = {"tanh": "TANH", "view": "SQUEEZE", "concat": "CONCATENATION"}
    tensors = [tflite_files.tensor(f"{ops[n].module}/v{n}", [size]) for n, size in enumerate(_lengths(ops))]
    operators = [tflite_files.operator(names[op.kind], list(op.operands), [n]) for n, op, _ in _steps(ops)]
    return tflite_files.model_file(tflite_files.subgraph(tensors, operators, _inputs(ops), _results(ops)))


def as_tensorrt(ops):
    lengths = _lengths(ops)

    def tensors(numbers):
        return [{"Name": f"v{n}", "Dimensions": [lengths[n]], "Format/Datatype": "Float"} for n in numbers]

    layers = [
        {
            "Name": f"/{op.module}/op_{number}",
            "LayerType": {"tanh": "Unary", "view": "NoOp", "concat": "Concatenation"}[op.kind],
            "Inputs": tensors(op.operands),
            "Outputs": tensors([number]),
        }
        for number, op, _ in _steps(ops)
    ]
    return json.dumps(
        {"Layers": layers, "Bindings": [f"v{n}" for n in _inputs(ops) + _results(ops)]}, indent=1
    )


def as_somas(ops):
    ids = [f"%{number}{'P' if op.kind == 'input' else 'T'}" for number, op in enumerate(ops)]
    parameters = [f"{ids[number]}\t#16S\tinputs{number}\t0" for number in _inputs(ops)]
    tensors, kernels = [], []
    for step, (number, op, length) in enumerate(_steps(ops)):
        name = f"Default/{op.module}-Cell/{op.kind.title()}-op{number}"
        tensors.append(f"{ids[number]}\t#{4 * length}S\t#{4 * length}S\t&0\tCommon\tLifeLongNone")
        inputs = "".join(f"{ids[operand]}, " for operand in op.operands)
        kernels.append(f"${step}\t{name}\t0\tinputs[{inputs}]\toutputs[{ids[number]}, ]\tstreamID[@0]")
    headings = "\n\nindex:\tsize:"
    sections = [f"All Parameters:{headings}", *parameters, f"All Tensors:{headings}", *tensors, "All Nodes:"]
    return "\n".join([*sections, *kernels, ""])


def _dot(ops, name, statement, edge=""):
    nodes = [statement(number, op) for number, op in enumerate(ops)]
    edges = [f"{name(tail)} -> {name(head)}{edge}" for head, op in enumerate(ops) for tail in op.operands]
    return "\n".join(["digraph {", *nodes, *edges, "}\n"])


def as_dot(ops):
    return _dot(ops, str, lambda n, op: f'subgraph "cluster_{op.module}" {{ {n} [label={op.kind}] }}')


def as_nncf(ops):
    types = {"input": "nncf_model_input", "tanh": "tanh", "view": "view", "concat": "cat"}

    def name(number):
        return f'"{number} {ops[number].module}/{types[ops[number].kind]}/{number}"'

    return _dot(ops, name, lambda n, op: f"{name(n)} [id={n}, type={types[op.kind]}];", ' [label="(4,)"];')


def as_torchviz(ops):
    def name(number):
        return str(140_000_000_000_000 + number)

    labels = {
        "input": "AccumulateGrad",
        "tanh": "TanhBackward0",
        "view": "ViewBackward0",
        "concat": "CatBackward0",
    }
    return _dot(ops, name, lambda number, op: f"{name(number)} [label={labels[op.kind]}]")


WRITERS = {
    "dot": as_dot,
    "fx": as_fx,
    "hlo": as_hlo,
    "mlir": as_mlir,
    "nncf": as_nncf,
    "onnx": as_onnx,
    "openvino": as_openvino,
    "somas": as_somas,
    "tensorrt": as_tensorrt,
    "tflite": as_tflite,
    "torchscript": as_torchscript,
    "torchviz": as_torchviz,
}
