"""Large models with their weights inside, which are passed over unread."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import TensorProto, helper

from graphdb.ingest import dumps
from graphdb.ingest.options import IngestOptions
from graphdb.ir import Binding
from tests.input.test_unpacking import CountingFile, tarred
from tests.loading import members, model_rows, models
from tests.paths import DUMPS, EXAMPLES
from tests.readers import tflite_files

SIDE = 512
WEIGHT = bytes(4 * SIDE * SIDE)


def weight(name, raw=True):
    return helper.make_tensor(name, TensorProto.FLOAT, [SIDE, SIDE], WEIGHT if raw else [0] * SIDE**2, raw)


def onnx_model():
    """It has a weight in each place where one can lie."""
    x, y, z = (helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", SIDE]) for name in "xyz")
    branch = helper.make_graph([helper.make_node("MatMul", ["x", "b"], ["z"])], "b", [], [z], [weight("b")])
    in_function = [
        helper.make_node("Constant", [], ["w"], value=weight("", raw=False)),
        helper.make_node("MatMul", ["a", "w"], ["b"]),
    ]
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("own", 1)]
    nodes = [
        helper.make_node("If", ["flag"], ["h"], then_branch=branch, else_branch=branch),
        helper.make_node("Dense", ["h"], ["i"], domain="own"),
        helper.make_node("Compiled", ["i"], ["unused"], domain="own", blob=WEIGHT, sizes=[1] * 2000),
        helper.make_node("MatMul", ["i", "w"], ["y"]),
    ]
    stored = [weight("w"), helper.make_tensor("flag", TensorProto.BOOL, [], [True])]
    function = helper.make_function("own", "Dense", ["a"], ["b"], in_function, opsets)
    graph = helper.make_graph(nodes, "g", [x], [y], stored)
    return helper.make_model(graph, opset_imports=opsets, functions=[function]).SerializeToString()


def tflite_model():
    tensors = [
        tflite_files.tensor("x", [-1, SIDE]),
        tflite_files.tensor("w", [SIDE, SIDE], buffer=1),
        tflite_files.tensor("y", [-1, SIDE]),
    ]
    operators = [tflite_files.operator("FULLY_CONNECTED", [0, 1], [2])]
    return tflite_files.model_file(tflite_files.subgraph(tensors, operators), buffers=[WEIGHT])


MODELS = {"onnx": onnx_model(), "tflite": tflite_model()}


def results(found):
    return [(model_rows(model), model.sizes) for model in found]


@pytest.fixture
def as_if_large(monkeypatch):
    return lambda: monkeypatch.setattr(dumps, "LARGEST_READ_WHOLE", 0)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("pack", [bytes, lambda data: tarred({"m": data})], ids=["plain", "in a tar"])
def test_weights_are_neither_read_nor_held_against_the_limit(name, pack, as_if_large):
    binding = Binding({"batch": 3})
    expected = results(models(MODELS[name], binding=binding))
    as_if_large()
    file = CountingFile(pack(MODELS[name]))
    [member] = dumps.read_dumps(file, IngestOptions(max_bytes=len(WEIGHT) // 4, binding=binding))
    assert results(member.models) == expected
    assert file.bytes_read < len(WEIGHT) / 2


def test_other_files_give_the_same_rows(as_if_large):
    paths = [
        path for suffix in ("onnx", "tflite") for f in (EXAMPLES, DUMPS) for path in f.rglob(f"*.{suffix}")
    ]
    expected = [results(models(path.read_bytes())) for path in paths]
    as_if_large()
    assert [results(models(path.read_bytes())) for path in paths] == expected


@pytest.mark.parametrize("name", MODELS)
def test_a_file_that_ends_within_a_weight_is_refused(name, as_if_large):
    as_if_large()
    [member] = members(MODELS[name][: -len(WEIGHT) // 2])
    assert "cut short" in member.error.cause


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 160), st.integers(0, 255))
def test_damage_has_the_same_effect_as_in_a_small_file(position, byte):
    def outcome():
        [member] = members(data)
        return str(member.error), results(member.models)

    data = MODELS["onnx"][:position] + bytes([byte]) + MODELS["onnx"][position + 1 :]
    expected = outcome()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dumps, "LARGEST_READ_WHOLE", 0)
        assert outcome() == expected
