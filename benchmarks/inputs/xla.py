"""A network as JAX lowers it, in HLO and in StableHLO. A relu is a maximum with a splat of zeros."""

from benchmarks.inputs.network import Network, Step

_OPCODES = {
    "conv": "convolution",
    "relu": "maximum",
    "sigmoid": "logistic",
    "mul": "multiply",
    "concat": "concatenate",
}


def _opcode(step: Step) -> str:
    return _OPCODES.get(step.op, step.op)


def _place(step: Step) -> str:
    if step.op == "input":
        return "x"
    if step.op == "weight":
        return "params" + "".join(f"['{key}']" for key in step.module.split("."))
    return f"jit(net)/{step.module.replace('.', '/')}/{_opcode(step)}"


def hlo(network: Network) -> str:
    names = [f"%{_opcode(step)}.{step.number}" for step in network.steps]

    def typed(step: Step) -> str:
        return f"f32[{','.join(map(str, step.shape))}]{{3,2,1,0}}"

    def instruction(step: Step, call: str) -> str:
        root = "ROOT " if step is network.steps[-1] else ""
        return f'  {root}{names[step.number]} = {typed(step)} {call}, metadata={{op_name="{_place(step)}"}}'

    lines = ["HloModule jit_net", "", "ENTRY %main {"]
    inputs = [*network.weights, network.steps[0]]
    lines += [instruction(step, f"parameter({place})") for place, step in enumerate(inputs)]
    lines.append("  %zero = f32[] constant(0)")
    for step in network.ops:
        operands, settings = [names[number] for number in step.operands], ""
        if step.op == "relu":
            operands.append(f"%broadcast.{step.number}")
            lines.append(f"  {operands[1]} = {typed(step)} broadcast(%zero), dimensions={{}}")
        elif step.op == "concat":
            settings = ", dimensions={1}"
        elif step.op == "conv":
            size, stride, pad = 2 * step.padding + 1, step.stride, f"{step.padding}_{step.padding}"
            window = f"size={size}x{size} stride={stride}x{stride} pad={pad}x{pad}"
            settings = f", window={{{window}}}, dim_labels=bf01_oi01->bf01"
        lines.append(instruction(step, f"{_opcode(step)}({', '.join(operands)}){settings}"))
    return "\n".join([*lines, "}"])


def stablehlo(network: Network) -> str:
    inputs = [*network.weights, network.steps[0]]
    names = {step.number: f"%{step.number}" for step in network.ops}
    names |= {step.number: f"%arg{place}" for place, step in enumerate(inputs)}

    def typed(step: Step) -> str:
        return f"tensor<{'x'.join(map(str, step.shape))}xf32>"

    arguments = ", ".join(f'{names[step.number]}: {typed(step)} loc("{_place(step)}")' for step in inputs)
    output = network.steps[-1]
    lines = ["module @jit_net {", f"  func.func public @main({arguments}) -> {typed(output)} {{"]
    lines.append("    %cst = stablehlo.constant dense<0.000000e+00> : tensor<f32>")
    for step in network.ops:
        operands = ", ".join(names[number] for number in step.operands)
        signature = f"({', '.join(map(typed, network.operands(step)))}) -> {typed(step)}"
        if step.op == "relu":
            zeros = f"%zeros{step.number}"
            lines.append(
                f"    {zeros} = stablehlo.broadcast_in_dim %cst, dims = [] : (tensor<f32>) -> {typed(step)}"
            )
            rest = f" {operands}, {zeros} : {typed(step)}"
        elif step.op == "concat":
            rest = f" {operands}, dim = 1 : {signature}"
        elif step.op == "conv":
            rest = (
                f"({operands}) dim_numbers = [b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1], "
                f"window = {{stride = {[step.stride] * 2}, pad = {[[step.padding] * 2] * 2}}} "
                f"{{batch_group_count = 1 : i64, feature_group_count = 1 : i64}} : {signature}"
            )
        else:
            rest = f" {operands} : {typed(step)}"
        lines.append(f"    %{step.number} = stablehlo.{_opcode(step)}{rest} loc(#loc{step.number})")
    lines += [f"    return %{output.number} : {typed(output)}", "  }", "}"]
    return "\n".join(lines + [f'#loc{step.number} = loc("{_place(step)}")' for step in network.ops])
