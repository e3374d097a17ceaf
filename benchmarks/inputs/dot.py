"""A network as NNCF and torchviz draw it."""

from benchmarks.inputs.network import Network

_NNCF_TYPES = {
    "input": "nncf_model_input",
    "weight": "nncf_model_const",
    "conv": "conv2d",
    "norm": "batch_norm",
    "concat": "cat",
}
_GRADIENTS = {"conv": "Convolution", "norm": "NativeBatchNorm", "concat": "Cat"}


def nncf(network: Network) -> str:
    types = [_NNCF_TYPES.get(step.op, step.op) for step in network.steps]
    names = [f'"{step.number} {step.module}/{types[step.number]}/0"' for step in network.steps]
    lines = ["digraph {"]
    lines += [f'{name} [id={number}, type="{types[number]}"];' for number, name in enumerate(names)]
    lines += [
        f'{names[operand.number]} -> {names[step.number]} [key=0, style=solid, label="{operand.shape}"];'
        for step in network.ops
        for operand in network.operands(step)
    ]
    return "\n".join([*lines, "}"])


def torchviz(network: Network) -> str:
    lines = ["digraph {", "\tnode [align=left fontsize=10 height=0.2 ranksep=0.1 shape=box style=filled]"]
    for step in reversed(network.steps[1:]):
        if step.op == "weight":
            box = len(network.steps) + step.number
            lines.append(f"\t{step.number} [label=AccumulateGrad]")
            lines.append(f'\t{box} [label="{step.module}\n {step.shape}" fillcolor=lightblue]')
            lines.append(f"\t{box} -> {step.number}")
        else:
            lines.append(f"\t{step.number} [label={_GRADIENTS.get(step.op, step.op.title())}Backward0]")
            lines += [f"\t{operand} -> {step.number}" for operand in step.operands if operand]
    return "\n".join([*lines, "}"])
