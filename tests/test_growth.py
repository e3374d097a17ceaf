"""Ten times the dump may cost about ten times the rows and the work, or else is refused.

Work is the lines that each function of graphdb runs, so one quadratic loop shows however cheap it is.
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto, helper, load_from_string, numpy_helper

import graphdb
from graphdb.analysis import flows
from graphdb.errors import DumpError
from tests.growing import SHAPES, WRITERS
from tests.loading import model_rows, models

SMALL, LARGE = 16, 160
# Twice the growth of the dump, and a few lines for each op, since a small dump may miss a branch.
MOST_GROWTH, SLACK = 20, 20 * LARGE
PACKAGE = str(Path(graphdb.__file__).parent)


def cost_of(dump):
    """The rows of each table, and the lines run in each function."""
    lines = Counter()

    def count(frame, event, _):
        lines[frame.f_code] += 1
        return count

    tracer = sys.gettrace()
    sys.settrace(lambda frame, *_: count if frame.f_code.co_filename.startswith(PACKAGE) else None)
    try:
        found = [model_rows(model) for model in models(dump)]
    finally:
        sys.settrace(tracer)
    cost = Counter({f"{code.co_filename}:{code.co_firstlineno}": total for code, total in lines.items()})
    for tables in found:
        cost.update({table: len(rows) for table, rows in tables.items()})
    return cost


def assert_linear(dump_of, small=SMALL, large=LARGE):
    dumps = dump_of(small), dump_of(large)
    for dump in dumps:
        for model in models(dump):
            model_rows(model)  # what is imported or cached only once must not count
    before, after = map(cost_of, dumps)
    assert after["node"] + after["edge"] > 3 * (before["node"] + before["edge"]) > 0
    assert {
        key: (before[key], after[key]) for key in after if after[key] > MOST_GROWTH * before[key] + SLACK
    } == {}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("format", WRITERS)
def test_each_shape_in_each_format(format, shape):
    def dump_of(size):
        return WRITERS[format](SHAPES[shape](size))

    assert [model.format for model in models(dump_of(SMALL))] == [format]
    assert_linear(dump_of)


@pytest.mark.parametrize("format", [name for name in WRITERS if name not in ("onnx", "tflite")])
def test_many_dumps_in_one_log(format):
    dump = WRITERS[format](SHAPES["a chain of views"](2))
    assert_linear(lambda size: f"step done\n{dump}\n" * size, 6, 60)


def torchscript(*lines):
    return "\n  ".join(["graph(%v0 : Float(4)):", *lines, "return (%v0)\n"])


def fx(*lines):
    return (
        "\n        ".join(['class G(torch.nn.Module):\n    def forward(self, v0: "f32[4]"):', *lines]) + "\n"
    )


def foreach(size):
    operands = ", ".join(f"v{n}" for n in range(1, size))
    return fx(
        *(f'v{n}: "f32[4]" = torch.ops.aten.relu.default(v0)' for n in range(1, size)),
        f"each = torch.ops.aten._foreach_add.List([{operands}], [{operands}])",
        f"again = torch.ops.aten._foreach_mul_.Scalar([{operands}], 2)",
        *(f'g{n}: "f32[4]" = each[{n}]' for n in range(size - 1)),
        "return (g0,)",
    )


def writes_through_views(size):
    steps = (
        f'v{n}: "f32[4]" = torch.ops.aten.'
        + (f"relu_.default(v{n - 1})" if n % 2 else f"view.default(v{n - 1}, [4])")
        for n in range(2, size)
    )
    return fx('v1: "f32[4]" = torch.ops.aten.relu.default(v0)', *steps, f"return (v{size - 1},)")


def indexed_list(size, index="prim::Constant[value=0]()"):
    return torchscript(
        *(f"%v{n + 1} : Float(4) = aten::relu(%v{n})" for n in range(size)),
        f"%list : Tensor[] = prim::ListConstruct({', '.join(f'%v{n}' for n in range(size))})",
        f"%i : int = {index}",
        *(
            f"%g{n} : Tensor = aten::__getitem__(%list, %i)\n  %r{n} : Tensor = aten::relu(%g{n})"
            for n in range(size)
        ),
    )


def appended_list(size):
    steps = (
        f"%v{n + 1} : Float(4) = aten::relu(%v{n})\n  %a{n} : Tensor[] = aten::append(%list, %v{n})"
        for n in range(size)
    )
    return torchscript("%list : Tensor[] = prim::ListConstruct()", *steps, "%c : Tensor = aten::cat(%list)")


def doubling_tuples(size):
    steps = (f"%t{n + 1} : Any = prim::TupleConstruct(%t{n}, %t{n})" for n in range(size))
    return torchscript("%t0 : Any = prim::TupleConstruct(%v0)", *steps, f"%r : Tensor = my::op(%t{size})")


def diamonds(size):
    steps = (f'v{n + 1}: "f32[4]" = torch.ops.aten.add.Tensor(v{n}, v{n})' for n in range(size))
    return fx(*steps, f"return (v{size},)")


def onnx_model(nodes, initializers=()):
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [2]) for name in "xy")
    nodes = [*nodes, helper.make_node("Relu", ["x"], ["y"])]
    return helper.make_model(helper.make_graph(nodes, "g", [x], [y], initializers)).SerializeToString()


def doubling_shape(size):
    steps = (helper.make_node("Concat", [f"s{n}"] * 2, [f"s{n + 1}"], axis=0) for n in range(size))
    return onnx_model([helper.make_node("Shape", ["x"], ["s0"]), *steps])


def squaring_size(size):
    steps = (helper.make_node("Mul", [f"s{n}"] * 2, [f"s{n + 1}"]) for n in range(size))
    return onnx_model(steps, [numpy_helper.from_array(np.array([3]), "s0")])


def unsorted(size):
    steps = (helper.make_node("Relu", [f"v{n}"], [f"v{n + 1}"]) for n in reversed(range(size)))
    return onnx_model([*steps, helper.make_node("Relu", ["x"], ["v0"])])


def loop_over_a_wide_tuple(size):
    state = f"({', '.join(['f32[4]'] * size)})"
    parts = "".join(
        f"  g{n} = f32[4] get-tuple-element(p), index={n}\n  t{n} = f32[4] tanh(g{n})\n" for n in range(size)
    )
    return f"""HloModule m

body {{
  p = {state} parameter(0)
{parts}  ROOT next = {state} tuple({", ".join(f"t{n}" for n in range(size))})
}}

condition {{
  q = {state} parameter(0)
  ROOT go = pred[] constant(true)
}}

ENTRY main {{
  start = {state} parameter(0)
  ROOT loop = {state} while(start), condition=condition, body=body
}}
"""


@pytest.mark.parametrize(
    "dump_of",
    [
        foreach,
        writes_through_views,
        diamonds,
        indexed_list,
        appended_list,
        doubling_tuples,
        doubling_shape,
        squaring_size,
        unsorted,
        loop_over_a_wide_tuple,
    ],
)
def test_shapes_of_one_format(dump_of):
    assert_linear(dump_of)


def test_a_list_that_is_indexed_by_a_variable_is_refused_before_its_rows_are_made(monkeypatch):
    monkeypatch.setattr(flows, "MAX_LIST_READS", 1000)
    [small], [large] = (models(indexed_list(size, "aten::dim(%v0)")) for size in (SMALL, LARGE))
    assert len(model_rows(small)["flow"]) > SMALL**2
    with pytest.raises(DumpError, match="items of lists"):
        model_rows(large)


def doubling_calls_in_hlo(depth):
    def computation(head, *steps):
        return "\n  ".join([f"{head} {{", "p = f32[4] parameter(0)", *steps]) + "\n}\n"

    def calling(head, callee):
        call = f"f32[4] call({{}}), to_apply=f{callee}"
        return computation(head, "a = " + call.format("p"), "ROOT b = " + call.format("a"))

    callers = "".join(calling(f"f{n + 1}", n) for n in range(depth))
    return (
        f"HloModule m\n{computation('f0', 'ROOT r = f32[4] tanh(p)')}{callers}{calling('ENTRY main', depth)}"
    )


def doubling_calls_in_mlir(depth):
    def function(name, op):
        steps = f"%a = {op}(%p) : (T) -> T\n%b = {op}(%a) : (T) -> T\nreturn %b : T"
        return f"func.func {name}(%p: T) -> T {{\n{steps}\n}}\n".replace("T", "tensor<4xf32>")

    callers = "".join(function(f"private @f{n + 1}", f"call @f{n}") for n in range(depth))
    ends = function("public @main", f"call @f{depth}") + function("private @f0", '"stablehlo.tanh"')
    return f"module @m {{\n{ends}{callers}}}\n"


def doubling_calls_in_onnx(depth):
    def twice(op, domain="local"):
        return [helper.make_node(op, [a], [b], domain=domain) for a, b in ("xa", "ab")]

    bodies = [twice("Tanh", ""), *(twice(f"f{n}") for n in range(depth))]
    model = load_from_string(onnx_model(twice(f"f{depth}")))
    for number, body in enumerate(bodies):
        model.functions.append(helper.make_function("local", f"f{number}", ["x"], ["b"], body, []))
    return model.SerializeToString()


@pytest.mark.parametrize("dump_of", [doubling_calls_in_hlo, doubling_calls_in_mlir, doubling_calls_in_onnx])
def test_calls_that_double_at_each_level_are_refused(dump_of):
    assert cost_of(dump_of(3))["node"] > 2**5
    with pytest.raises(DumpError, match="more than 2,000,000"):
        models(dump_of(30))
