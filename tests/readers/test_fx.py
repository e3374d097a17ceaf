import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphdb import DumpError
from graphdb.ingest.readers.fx import build
from graphdb.ingest.readers.fx.types import parse_annotation
from graphdb.ir import MAX_DEPTH, Sort, TensorType
from tests.readers.torch_graphs import (
    SEEDED,
    as_ops,
    assert_read_or_refused,
    damaged,
    dumps_in_cases,
    graphs,
    read,
    respacings,
)


def annotation(op):
    return f'"f32[{", ".join("Max(1, s0)" if size is None else str(size) for size in op.shape)}]"'


def print_code(ops, name="GraphModule"):
    inputs = ", ".join(f"{op.name}: {annotation(op)}" for op in ops if op.op is None)
    lines, classes = [], []
    for op in ops:
        operands = ", ".join(op.operands)
        if op.body:
            lines.append(f"body_{len(classes)} = self.body_{len(classes)}")
            operands = f"body_{len(classes)}, ({operands},)"
            classes.append(print_code(op.body, f"body_{len(classes)}"))
        if op.op:
            lines.append("# File: f.py:1 in forward, code: x = f(y);  y = None")
            call = f"torch.ops.aten.{op.op}.default({operands}, [1, 2], note = '); (')"
            lines.append(f"{op.name}: {annotation(op)} = {call};  {op.operands[0]} = None")
    forward = "\n    ".join([f"def forward(self, {inputs}):", *lines, f"return ({ops[-1].name},)"])
    return "\n".join([f"class {name}(torch.nn.Module):", forward, *classes]).replace("\n", "\n    ")


def print_graph(ops):
    lines = ["graph():"]
    for op in ops:
        operands = ", ".join(f"%{name}" for name in op.operands)
        target = f"torch.ops.aten.{op.op}.default"
        call = f"call_function[target={target}](args = ([{operands}], it's), kwargs = {{}})"
        body = call if op.op else f"placeholder[target={op.name}]"
        lines.append(f"%{op.name} : Tensor {annotation(op)}[num_users=1] = {body}")
    return "\n    ".join([*lines, f"return ({ops[-1].name},)"])


def word_of(node):
    return None if node.op == "get_attr" else node.op.split(".")[1]


@SEEDED
@given(st.tuples(st.just(print_code), graphs()) | st.tuples(st.just(print_graph), graphs(0)), respacings)
def test_a_printed_graph_reads_back(form, respace):
    printer, ops = form
    [model] = read(respace(printer(ops)))
    assert model.notes == []
    assert as_ops(model.graph, word_of) == ops


@SEEDED
@given(graphs(depth=0), st.sampled_from([print_code, print_graph]), st.data())
def test_a_cut_before_the_end_is_refused(ops, printer, data):
    text = printer(ops)
    second_line_end = text.index("\n", text.index("\n") + 1)
    with pytest.raises(DumpError, match="cut short"):
        read(text[: data.draw(st.integers(second_line_end, len(text) - 1))])


def test_a_damaged_target_still_gives_an_op():
    node = "%y : [#users=1] = call_function[target=torch.ops.](args = (), kwargs = {})"
    [model] = read(f"graph():\n{node}\nreturn y")
    assert model.graph.nodes[0].op == "torch.ops."


def test_a_cut_in_the_last_word_is_refused():
    with pytest.raises(DumpError, match="line 3: the dump is cut short"):
        read("def forward(self, x):\n    relu = x.relu();  x = None\n    return re")


@settings(SEEDED, max_examples=400)
@given(damaged(dumps_in_cases("fx")))
def test_a_damaged_dump_is_read_or_refused(text):
    assert_read_or_refused(text)


@pytest.mark.parametrize(
    "text",
    [
        "class Net(torch.nn.Module):\n    def forward(self, x):\n        x = self.fc(x)\n        return x\n",
        "def forward(self, x: torch.Tensor):\n    y = torch.ops.aten.relu.default(x)\n    return (y,)\n",
        "def forward(self, x):\n    y = self.fc(x); cache = None\n    return y\n",
        "def forward(self, x):\n    if x is None:\n        y = f(x);  x = None\n    return y\n",
        "def forward(self, x):\n    raise NotImplementedError\n",
        '# def forward(self, x: "f32[2]"):\n#     return x\nimport torch\n',
        'It begins with def forward(self, x: "f32[2]") as a rule.\n',
        "# graph():\n#     %x : [num_users=1] = placeholder[target=x]\n",
        "graph():\n",
    ],
)
def test_source_code_and_prose_are_no_dump(text):
    assert read(text) == []


@pytest.mark.parametrize(
    ("text", "sort", "tensor_type"),
    [
        ('"b8[]"', Sort.TENSOR, TensorType("bool", ())),
        ('"i64[][]cpu"', Sort.TENSOR, TensorType("int64", (), device="cpu")),
        (
            "bf16[2, s0][s0, 1]cuda:0",
            Sort.TENSOR,
            TensorType("bfloat16", (2, None), (None, "s0"), (None, 1), "cuda:0"),
        ),
        ('"DTensor(f16[8], S(0))"', Sort.TENSOR, TensorType("float16", (8,))),
        ('"f4e2m1fnx2[8]"', Sort.TENSOR, TensorType("float4_e2m1_x2", (8,))),
        ("typing_Optional[torch.Tensor]", Sort.TENSOR, TensorType()),
        ('"Sym(-u1)"', Sort.PLAIN, TensorType()),
        ("torch.SymInt", Sort.PLAIN, TensorType()),
        ("typing_List[torch.Tensor]", Sort.CONTAINER, TensorType()),
        ("my_Config", Sort.UNKNOWN, TensorType()),
    ],
)
def test_annotations(text, sort, tensor_type):
    assert parse_annotation(text) == (sort, tensor_type)


def test_both_forms_give_the_same_operands():
    code, graph = read("""
        def forward(self, x: "f32[2]", n):
            y = torch.ops.aten.f.default([x, x], [n, -1], None, -inf, [], (1+2j), mode = 'x', out = x)
            return (None, y)
        graph():
            %x : [num_users=1] = placeholder[target=x]
            %n : [num_users=1] = placeholder[target=n]
            %y : [num_users=1] = call_function[target=torch.ops.aten.f.default]\
(args = ([%x, %x], [%n, -1], None, -inf, [], (1+2j)), kwargs = {mode: x, out: %x})
            return (None, y)""")
    for model in (code, graph):
        node, output = model.graph.nodes[2:]
        assert node.literals == {1: [None, -1], 2: None, 3: "-inf", 4: [], 5: "1+2j", "mode": "x"}
        assert [(use.value.name, *use[1:]) for use in node.inputs + output.inputs] == [
            ("x", 0, 0, None),
            ("x", 0, 1, None),
            ("n", 1, 0, None),
            ("x", None, None, "out"),
            ("y", 1, None, None),
        ]


def test_the_graph_form_of_early_releases():
    [model] = read("""graph(x):
        %fc_weight : [#users=1] = self.fc.weight
        %relu : [#users=1] = call_function[target=<function relu at 0x7f>](args = (%x,), kwargs = {})
        return relu""")
    assert [(node.op, node.kind) for node in model.graph.nodes] == [
        (None, "Input"),
        ("get_attr", "Parameter"),
        ("relu", None),
        (None, "Output"),
    ]


def test_the_bodies_of_a_loop_start_with_its_operands():
    body = "class {}(torch.nn.Module):\ndef forward(self, i, w):\nreturn (i,)\n"
    [model] = read(
        "class GraphModule(torch.nn.Module):\ndef forward(self, a, b):\n"
        "cond_fn_0 = self.cond_fn_0\nbody_fn_0 = self.body_fn_0\n"
        "loop = torch.ops.higher_order.while_loop(cond_fn_0, body_fn_0, (b,), (a,));  a = b = None\n"
        f"return loop\n{body.format('cond_fn_0')}{body.format('body_fn_0')}"
    )
    bound = [
        [node.outputs[0].bound_to.name for node in body.nodes[:2]] for body in model.graph.nodes[4].bodies
    ]
    assert bound == [["b", "a"], ["b", "a"]]


def nested_classes(depth, calls=1):
    head = "class m(torch.nn.Module):\ndef forward(self, x):\n"
    return (head + "y = self.m(x);  x = None\n" * calls + "return y\n") * depth + head + "return x\n"


def test_nesting_is_limited():
    assert read(nested_classes(MAX_DEPTH))[0].notes == []
    with pytest.raises(DumpError, match="nested more than 100 deep"):
        read(nested_classes(MAX_DEPTH + 1))


def test_calls_that_double_at_each_level_are_refused(monkeypatch):
    monkeypatch.setattr(build, "MAX_COPIED_NODES", 1000)
    with pytest.raises(DumpError, match="add more than 1,000 nodes"):
        read(nested_classes(60, calls=2))


def test_a_node_with_many_inputs():
    [model] = read(f"def forward(self, x):\ny = torch.cat([{'x, ' * 50_000}]);  x = None\nreturn y")
    assert model.graph.nodes[1].inputs[-1].position == 49_999


# Each would run for hours if it cost the square of its length.
@pytest.mark.parametrize("unit", ["def forward(", "getattr(", "[", "\\'", " ", "a.", "; a = ", "1"])
def test_repetition_is_linear(unit):
    run = unit * 100_000
    for line in (run, f"y: {run} = x", f"y = f({run})", f"# File: {run}"):
        assert_read_or_refused(f'def forward(self, x: "f32[2]"):\n{line}\nreturn x')
    call = f"%y : [num_users=1] = call_method[target=f](args = ({run}), kwargs = {{}})"
    assert_read_or_refused(f"graph():\n{call}\nreturn y")
