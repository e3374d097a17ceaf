from collections import Counter
from pathlib import Path

import onnx
import pytest

from graphdb.analysis.vocabulary import Trait, Vocabulary, built_in
from graphdb.analysis.vocabulary.files import built_in_names, dialect_named
from graphdb.analysis.vocabulary.lookup import GRADIENT_KINDS
from graphdb.schema.kinds import FAMILIES, FAMILY_OF
from graphdb.schema.tables import TABLES
from tests.paths import ROOT

DIALECTS = built_in_names()
STATED_BY_READERS = {"SavedTensor"}


def look_up(dialect, op, domain=None):
    return Vocabulary().finder(dialect)(op, domain)


def listed(name):
    return Path(__file__).with_name(name).read_text().partition("\n")[2].split()


@pytest.mark.parametrize(
    ("dialect", "ops"),
    [
        ("torch", listed("core_aten_ops.txt")),
        ("openvino", listed("openvino_ops.txt")),
        (
            "onnx",
            [schema.name for schema in onnx.defs.get_all_schemas_with_history()],
        ),
    ],
)
def test_every_standard_op_has_a_kind(dialect, ops):
    assert len(ops) > 150
    assert [op for op in ops if look_up(dialect, op).kind == "Other"] == []


@pytest.mark.parametrize(
    ("dialect", "op", "kind", "in_place"),
    [
        ("torch", "aten::relu_", "Relu", True),
        ("torch", "torch.nn.functional.max_pool2d", "MaxPool", False),
        ("torch", "aten._foreach_add_.List", "Add", True),
        ("torch", "__iadd__", "Add", True),
        ("torch", "operator.and_", "And", False),
        ("torch", "aten.view_copy.default", "Reshape", False),
        ("torch", "aten._softmax_backward_data.default", "ActivationGrad", False),
        ("torch", "aten.embedding_dense_backward.default", "GatherGrad", False),
        ("torch", "c10d::gather_", "AllGather", True),
        ("torch", "onnx::Gemm", "MatMul", False),
        ("torch", "mylib::gather", "Other", False),
        ("autograd", "CudnnConvolutionBackward0", "Conv", False),
        ("autograd", "MaxPool2DWithIndicesBackward", "MaxPool", False),
        ("mindspore", "AvgPoolGrad", "PoolGrad", False),
        ("mindspore", "BiasAddGrad", "BiasAddGrad", False),
        ("mindspore", "MeanExt", "ReduceMean", False),
        ("mindspore", "LeakyReLUGradExt", "ActivationGrad", False),
        ("mindspore", "InplaceMaskedFillScalar", "Where", False),
        ("autograd", "ViewBackward0_copy", "Reshape", False),
        ("torch", "torch._C._log_api_usage_once", "Effect", False),
        ("torch", "QuantizedConvReLU2d", "Conv", False),
        ("torch", "DynamicQuantizedLSTM", "LSTM", False),
        ("tensorflow", "FusedBatchNormV3", "BatchNorm", False),
        ("tensorflow", "Mean", "ReduceMean", False),
        ("openvino", "Select", "Where", False),
        (None, "relu_", "Relu", False),
    ],
)
def test_names_are_read_in_their_dialect(dialect, op, kind, in_place):
    entry = look_up(dialect, op)
    assert (entry.kind, Trait.IN_PLACE in entry.traits) == (kind, in_place)


def test_the_copying_variant_of_a_view_is_no_view():
    assert Trait.VIEW in look_up("torch", "aten.permute.default").traits
    assert Trait.VIEW not in look_up("torch", "aten.permute_copy.default").traits


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_dialect_describes_only_ops_that_have_a_kind(dialect):
    ops = dialect_named(dialect).ops.values()
    assert [op.name for op in ops if not op.kind and look_up(dialect, op.name).kind == "Other"] == []


def test_every_kind_can_occur():
    used = {op.kind for dialect in DIALECTS for op in dialect_named(dialect).ops.values()}
    assert set(FAMILY_OF) - used - set(GRADIENT_KINDS.values()) == STATED_BY_READERS


def test_an_op_of_a_foreign_domain_is_unknown_whatever_its_name():
    kinds = [look_up("onnx", "Gelu", domain).kind for domain in (None, "com.microsoft", "com.acme")]
    assert kinds == ["Gelu", "Gelu", "Other"]


def test_the_file_of_a_format_comes_before_the_dialect_of_a_dump():
    find = Vocabulary(built_in("nncf")).finder("openvino")
    assert [find(op, None).kind for op in ("nncf_model_input", "Select")] == ["Input", "Where"]


def test_a_plug_in_borrows_from_built_in_dialects(tmp_path):
    file = tmp_path / "toy.toml"
    file.write_text(
        """names.borrows = { pt = "torch", "*" = "onnx" }
        kinds.Conv = ["toy.slide"]
        traits.view = "Reshape"
        """
    )
    find = Vocabulary(file).finder(None)
    kinds = [find(op, None).kind for op in ("toy.slide", "pt.addmm", "Gemm", "addmm")]
    assert kinds == ["Conv", "MatMul", "MatMul", "Other"]
    assert find("Reshape", None).traits == {Trait.VIEW}
    assert look_up("onnx", "Reshape").traits == set()


def test_the_manual_lists_every_trait():
    manual = (ROOT / "docs" / "vocabulary.md").read_text(encoding="utf-8")
    assert [trait for trait in Trait if f"| `{trait}` |" not in manual] == []


def test_no_word_is_two_labels():
    kinds = [kind for family in FAMILIES.values() for kind in family.kinds]
    words = Counter(word.lower() for word in (*kinds, *FAMILIES, *TABLES, "Op"))
    assert [word for word, count in words.items() if count > 1] == ["other"]
