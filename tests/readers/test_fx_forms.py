"""The forms that say the same as another: formatted code, the table, and torch.compile's three logs."""

import io
import subprocess
import sys

import pytest
from hypothesis import given, settings

from graphdb import DumpError
from graphdb.ingest.dumps import read_dumps
from graphdb.ingest.options import IngestOptions
from graphdb.ingest.source import Source
from tests.loading import models, rows
from tests.paths import DUMPS
from tests.readers.torch_graphs import SEEDED, assert_read_or_refused, damaged, read

CODE = """class Net(torch.nn.Module):
    def forward(self, first_argument, second_argument):
        first_input, second_input, = fx_pytree.tree_flatten_spec(([first_argument], {}), self._in_spec)
        the_square_of_it: "f32[100, 200, 300, 400, 500, 600]" = first_input ** 2;  first_input = None
        a_power_of_two = (-2) ** the_square_of_it;  the_square_of_it = None
        a_power_of_two[(slice(None, None, None), Ellipsis, 0)] = second_input;  setitem = a_power_of_two
        a_power_of_two *= second_input;  the_product = a_power_of_two;  a_power_of_two = second_input = None
        some_of_its_rows = the_product[[0, 2]];  the_product = None
        negative_rows = -some_of_its_rows
        product_of_rows = negative_rows @ some_of_its_rows;  negative_rows = some_of_its_rows = None
        convolved = getattr(getattr(self.layers, "0").blocks, "1").conv(product_of_rows)
        every_other = convolved[(slice(None, None, None), slice(None, 1000000000000000, 2))]
        moved = every_other.to(device(type='cuda', index=0), dtype = torch.float16);  every_other = None
        return pytree.tree_unflatten((moved,), self._out_spec)
"""


def without_lines(text):
    return rows(text, line_of=lambda line: 0)


@pytest.mark.parametrize("width", [36, 88])
@pytest.mark.parametrize("code", [CODE, CODE.replace(': "f32[100, 200, 300, 400, 500, 600]"', "")])
def test_formatted_code_gives_the_same_rows(code, width):
    command = [sys.executable, "-m", "ruff", "format", "--isolated", "--line-length", str(width), "-"]
    formatted = subprocess.run(command, input=code, text=True, capture_output=True, check=True).stdout
    assert ";" not in formatted
    [tables] = without_lines(formatted)
    assert [tables] == without_lines(code)
    assert len(tables["node"]) == 13
    assert not any(note["severity"] == "warning" for note in tables["note"])


def test_formatted_code_is_known_by_what_it_frees():
    [model] = read("def forward(self, x):\n    y = x.relu()\n    x = None\n    return y\n")
    assert [node.op for node in model.graph.nodes] == [None, "relu", None]
    assert read("def forward(self, x):\n    mask = None\n    y = self.f(x, mask)\n    return y\n") == []


def test_a_list_as_an_index_is_told_from_a_tuple():
    [model] = read("def forward(self, x):\n a = x[[0, 2]]\n b = x[(0, 2)];  x = None\n return (a, b)")
    assert [node.literals for node in model.graph.nodes[1:3]] == [{1: [[0, 2]]}, {1: [0, 2]}]


TABLE = """\
opcode         name        target                                          args             kwargs
-------------  ----------  ----------------------------------------------  ---------------  ----------
placeholder    x           x                                               ()               {}
get_attr       fc_bias     fc.bias                                         ()               {}
call_module    conv        conv                                            (x,)             {}
call_function  add         <built-in function add>                         (conv, fc_bias)  {}
call_function  relu        <function relu at 0x7f00>                       (add,)           {'inplace': True}
call_function  max_pool2d  <function boolean_dispatch.<locals>.fn at 0x7>  (relu, 2)        {'stride': None}
call_function  cat         <built-in method cat of type object at 0x7f00>  ([x, relu],)     {'dim': 1}
call_function  gelu        <built-in function gelu>                        (cat,)           {'mode': 'tanh'}
call_method    view        view                                            (gelu, -1)       {}
call_function  sin         aten.sin.default                                (view,)          {}
output         output      output                                          ((sin, cat),)    {}
"""
GRAPH = """graph():
%x : [num_users=1] = placeholder[target=x]
%fc_bias : [num_users=1] = get_attr[target=fc.bias]
%conv : [num_users=1] = call_module[target=conv](args = (%x,), kwargs = {})
%add : [num_users=1] = call_function[target=operator.add](args = (%conv, %fc_bias), kwargs = {})
%relu : [#users=1] = call_function[target=torch.nn.functional.relu](args = (%add,), kwargs = {inplace: True})
%max_pool2d : [num_users=1] = call_function[target=torch.nn.functional.max_pool2d]\
(args = (%relu, 2), kwargs = {stride: None})
%cat : [num_users=1] = call_function[target=torch.cat](args = ([%x, %relu],), kwargs = {dim: 1})
%gelu : [num_users=1] = call_function[target=torch._C._nn.gelu](args = (%cat,), kwargs = {mode: tanh})
%view : [num_users=1] = call_method[target=view](args = (%gelu, -1), kwargs = {})
%sin : [num_users=1] = call_function[target=torch.ops.aten.sin.default](args = (%view,), kwargs = {})
return (sin, cat)
"""


def test_a_table_gives_the_rows_of_its_graph():
    squeezed = "\n".join(" ".join(line.split()) for line in TABLE.splitlines())
    assert without_lines(TABLE) == without_lines(squeezed) == without_lines(GRAPH)


def test_a_table_in_a_log_has_its_stage():
    prefix = "[2024-01-02 03:04:05,678] [0/0] torch._dynamo.output_graph.__graph: [DEBUG] "
    lines = f"TRACED GRAPH\n __compiled_fn_0 <eval_with_key>.0 {TABLE}".splitlines(keepends=True)
    [model] = models("".join(prefix + line for line in lines))
    assert model.tags == {"stage": "dynamo_output_graph", "compile_id": "0/0", "phase": "forward"}
    assert len(model.graph.nodes) == 11


def test_a_table_without_its_last_row_is_refused():
    with pytest.raises(DumpError, match="line 12: the dump is cut short"):
        read(TABLE[:-10])


@settings(SEEDED, max_examples=200)
@given(damaged([TABLE, CODE.replace(";  ", "\n"), (DUMPS / "mixed-export.txt").read_text()]))
def test_damage_is_read_or_refused(text):
    assert_read_or_refused(text)


def module(*inputs):
    parameters = ", ".join(f'{name}: "f32[4]"' for name in inputs)
    return (
        f"class GraphModule(torch.nn.Module):\n    def forward(self, {parameters}):\n"
        f'        neg: "f32[4]" = torch.ops.aten.neg.default({inputs[0]})\n        return (neg,)\n'
    )


@pytest.mark.parametrize(
    ("stage", "title", "file", "inputs", "phase"),
    [
        ("aot_forward_graph", "Forward graph 3", "fx_graph_readable.py", ["primals_1"], "forward"),
        ("aot_inference_graph", "Forward graph 3", "fx_graph_readable.py", ["arg0_1"], "forward"),
        ("aot_backward_graph", "Backward graph 3", "fx_graph_readable.py", ["tangents_1"], "backward"),
        ("inductor_post_grad_graph", "AFTER POST GRAD", "fx_graph_transformed.py", ["primals_1"], "forward"),
        (
            "inductor_post_grad_graph",
            "AFTER POST GRAD",
            "fx_graph_transformed.py",
            ["tangents_1"],
            "backward",
        ),
        ("aot_joint_graph", "Joint graph 3", "aot_joint_graph_7.txt", ["primals_1", "tangents_1"], None),
    ],
)
def test_each_log_gives_a_graph_the_same_tags(stage, title, file, inputs, phase):
    code, glog = module(*inputs), "I0102 03:04:05.000000 70 torch/a.py:10] "
    logs = "".join(f"{glog}[2/1_1] [__aot] {line}\n" for line in [f"===== {title} =====", *code.splitlines()])
    trace = f'{glog}{{"{stage}": {{}}, "frame_id": 2, "frame_compile_id": 1, "has_payload": "0"}}\n{code}'
    tags = {"stage": stage, "phase": phase} if phase else {"stage": stage}
    assert models(logs)[0].tags == models(trace)[0].tags == tags | {"compile_id": "2/1"}
    [in_folder] = read_dumps(io.BytesIO(code.encode()), IngestOptions(), Source(file))
    assert in_folder.models[0].tags == tags
