import numpy as np
import onnx
import pytest
from google.protobuf import json_format, text_format
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import TensorProto, helper, numpy_helper

from graphdb import DumpError
from graphdb.ir import Binding
from tests.loading import assert_loads_or_is_refused, damaged, model_rows, models
from tests.paths import ROOT
from tests.readers.test_onnx_sizes import ENCODER, HEAD, SQUEEZE, parsed

FORMS = {
    "printer": onnx.printer.to_text,
    "protobuf": str,
    "protobuf on one line": lambda proto: text_format.MessageToString(proto, as_one_line=True),
    "json": json_format.MessageToJson,
    "json of onnx.save": lambda proto: (
        onnx.serialization.registry.get("json").serialize_proto(proto).decode()
    ),
    "json on one line": lambda proto: json_format.MessageToJson(proto, indent=None),
}
each_form = pytest.mark.parametrize("printed", FORMS.values(), ids=FORMS)


def rows(model):
    model.line = None
    return model_rows(model)


def with_awkward_tensors():
    proto = parsed("main (float[2] x) => (y) { y = Add (x, c) }", large=np.full(50_000, 0.4375, np.float32))
    proto.graph.initializer.append(
        helper.make_tensor("nibbles", TensorProto.INT4, [4], b"\x12\x34", raw=True)
    )
    named = numpy_helper.from_array(np.ones(2, np.float32), "/a/[name]")
    proto.graph.node.insert(0, helper.make_node("Constant", [], ["c"], name='"}> #', value=named))
    return proto


@each_form
def test_a_printed_model_gives_the_rows_of_its_binary_twin(printed):
    functions = onnx.load(ROOT / "tests/dumps/alexnet-functions.onnx", load_external_data=False)
    binding = Binding({"batch": 2, "sequence": 7, "n": 3})
    for proto in (ENCODER, SQUEEZE, functions, with_awkward_tensors()):
        [text], [binary] = (
            models(data, binding=binding) for data in (printed(proto), proto.SerializeToString())
        )
        assert rows(text) == rows(binary)


@each_form
def test_printed_models_are_found_in_a_log(printed):
    dump = printed(SQUEEZE).rstrip()
    log = f"exporting {{\nINFO model: {dump}\ndone <\n{dump}\n}} bye\n"
    assert [model.line for model in models(log)] == [2, 4 + dump.count("\n")]


@pytest.mark.parametrize("printed", [FORMS["printer"], FORMS["protobuf"], FORMS["json"]])
def test_a_quoted_model_is_read(printed):
    [quoted] = models("".join(f"> {line}\n" for line in printed(SQUEEZE).splitlines()))
    assert rows(quoted) == rows(*models(SQUEEZE.SerializeToString()))


def test_json_with_sorted_keys_is_read():
    [model] = models("saved as\n" + json_format.MessageToJson(SQUEEZE, sort_keys=True))
    assert rows(model) == rows(*models(SQUEEZE.SerializeToString()))


@each_form
def test_a_cut_model_is_refused_with_its_line(printed):
    text = printed(ENCODER)
    cut = text[: text.index("Reshape")]
    with pytest.raises(DumpError, match="cut short") as caught:
        models(cut)
    assert caught.value.line == cut.rstrip().count("\n") + 1


@pytest.mark.parametrize("form", ["printer", "protobuf", "json"])
def test_a_damaged_model_is_refused_with_its_line(form):
    lines = FORMS[form](ENCODER).splitlines()
    index = next(index for index, line in enumerate(lines) if "MatMul" in line)
    lines[index] = "  ?? " + lines[index]
    with pytest.raises(DumpError, match="damaged") as caught:
        models("\n".join(lines))
    assert caught.value.line == index + 1


DEEP = 50_000


@pytest.mark.parametrize(
    "text",
    [
        HEAD + "main (" + "seq(" * DEEP + "float" + ")" * DEEP + " x) => (y) { y = Relu (x) }",
        HEAD + "main (x) => (y) {" + "y = If (x) <then_branch = g () => (y) {" * DEEP + "}>" * DEEP + "}",
        "ir_version: 8\ngraph {" + "node { attribute { g {" * DEEP + "}}}" * DEEP + "}",
        '{"irVersion": "8", "graph": ' + '{"node": [' * DEEP + "]}" * DEEP + "}",
    ],
    ids=["types", "graphs", "protobuf", "json"],
)
def test_deep_nesting_is_refused(text):
    with pytest.raises(DumpError, match="nested more than 100 deep"):
        models(text)


@pytest.mark.parametrize(
    "text", ["ir_version: 8\nopset: 17\n", '{"ir_version": 8, "opset": 17}', "<b>ir_version: 8</b> (old)"]
)
def test_a_mention_of_the_version_is_no_model(text):
    assert models(text) == []


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.one_of([damaged(FORMS[form](SQUEEZE).encode()) for form in ("printer", "protobuf", "json")]))
def test_a_damaged_text_loads_or_is_refused(data):
    assert_loads_or_is_refused(data)
