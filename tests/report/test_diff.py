import json
import random
import re
from collections import Counter

import pytest

from graphdb import Error, connect
from graphdb.analysis.vocabulary import Vocabulary
from graphdb.report.diff import compare
from tests.commands import graphdb as run
from tests.paths import CORPUS, EXAMPLES, needs_corpus
from tests.report.dumps import BRANCHES, chain, residual_blocks, save_onnx
from tests.report.edits import Editor, disguised, nodes_of

GRAPHS = sorted(path.stem for path in EXAMPLES.iterdir() if path.suffix != ".md")


def counts(diff):
    return Counter((change, kind) for change, kind, *_ in diff.rows)


def changes_after_edits(nodes, seed, edits):
    """What the diff finds, and what was done."""
    chance = random.Random(seed)
    edited = disguised(nodes, chance)
    editor = Editor(edited, chance)
    made = [editor.edit() for _ in range(edits)]
    rows = compare(nodes, edited, same_format=True, vocabulary=Vocabulary()).rows
    return sorted(row.change for row in rows), sorted(made)


@pytest.mark.parametrize("name", GRAPHS)
def test_a_renamed_and_reordered_copy_is_the_same(examples_file, name):
    assert changes_after_edits(nodes_of(name, examples_file), 0, edits=0) == ([], [])


@pytest.mark.parametrize("name", GRAPHS)
def test_one_random_edit_is_one_row(examples_file, name):
    nodes = nodes_of(name, examples_file)
    for seed in range(15):
        found, made = changes_after_edits(nodes, seed, edits=1)
        assert found == made, f"seed {seed}"


@needs_corpus
@pytest.mark.parametrize(
    "file",
    [
        "fx/resnet50.joint_readable.txt",
        "fx/condnet.export_program.txt",
        "onnx/bert.dynamo.onnx",
        "openvino/llama.static.xml",
        "torchscript/llama.optimized.txt",
        "torchviz/llama.params.dot",
    ],
)
def test_one_random_edit_to_a_larger_graph(file):
    nodes = nodes_of(CORPUS / "generated" / file)
    for seed in range(4):
        found, made = changes_after_edits(nodes, seed, edits=min(seed, 1))
        assert found == made, f"seed {seed}"


@needs_corpus
def test_thirty_edits_among_twenty_thousand_nodes():
    nodes = nodes_of(CORPUS / "large" / "onnx-llama185.legacy_inferred.onnx.gz")
    found, made = changes_after_edits(nodes, 0, edits=30)
    assert found == made


def test_a_word_that_only_places_a_node_in_one_format_is_a_setting_in_another(empty, tmp_path):
    """OpenVINO's `offset` is a constant's place in the file of weights."""
    for name, offset in (("above", 1), ("below", -1)):
        (tmp_path / name).write_text(
            "graph():\n"
            "    %x : [num_users=1] = placeholder[target=x]\n"
            "    %d : [num_users=1] = call_function[target=torch.diagonal]"
            f"(args = (%x,), kwargs = {{offset: {offset}}})\n"
            "    return d\n"
        )
    [(change, *_, detail)] = empty.diff(tmp_path / "above", tmp_path / "below").rows
    assert (change, detail) == ("changed", "offset: 1 -> -1")


def test_one_more_op_among_hundreds_of_identical_blocks(empty, tmp_path):
    before = save_onnx(tmp_path / "a.onnx", residual_blocks(300))
    after = save_onnx(tmp_path / "b.onnx", residual_blocks(300, odd_one=150))
    [(change, kind, old, new, *_)] = empty.diff(before, after).rows
    assert (change, kind, old) == ("added", "Relu", None)
    assert new in ("n451", "n452")
    assert counts(empty.diff(after, before)) == {("removed", "Relu"): 1}


def test_names_tell_which_of_equal_ops_is_new(empty, tmp_path):
    before = save_onnx(tmp_path / "a.onnx", chain(["Relu"] * 20, list("abcdefghijklmnopqrst")))
    after = save_onnx(tmp_path / "b.onnx", chain(["Relu"] * 21, list("abcdefghijZklmnopqrst")))
    assert [row[:4] for row in empty.diff(before, after).rows] == [("added", "Relu", None, "Z")]


TWO = [("Relu", ["x"], "a"), ("Tanh", ["a"], "b")]
WEIGHTS = {"w": (4, 4), "v": (4, 4), "wide": (4, 8)}
PRODUCT = ("MatMul", ["x", "w"], "m")


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (chain(["Relu", "Tanh", "Neg"]), chain(["Relu", "Abs", "Neg"]), [(["op"], "op: Tanh -> Abs")]),
        (
            [("Softmax", ["x"], "s", {"axis": 0})],
            [("Softmax", ["x"], "s", {"axis": 1})],
            [(["attributes"], "axis: 0 -> 1")],
        ),
        (
            [("Cast", ["x"], "c", {"to": 10}), ("Cast", ["c"], "d", {"to": 1})],
            [("Cast", ["x"], "c", {"to": 11}), ("Cast", ["c"], "d", {"to": 1})],
            [(["dtype", "attributes"], "dtype: float16 -> float64; to: 10 -> 11")],
        ),
        (
            [*TWO, ("Add", ["x", "b"], "c")],
            [*TWO, ("Add", ["a", "b"], "c")],
            [(["inputs"], "operand: x -> a")],
        ),
        ([*TWO, ("Add", ["a", "b"], "c")], [*TWO, ("Add", ["b", "a"], "c")], []),
        (
            [*TWO, ("Sub", ["a", "b"], "c")],
            [*TWO, ("Sub", ["b", "a"], "c")],
            [(["inputs"], "operand 0: a -> b; operand 1: b -> a")],
        ),
        (
            [*TWO, ("Sum", ["a", "b"], "c")],
            [*TWO, ("Sum", ["a", "b", "x"], "c")],
            [(["inputs"], "operand: a, b -> a, b, x")],
        ),
        (
            [PRODUCT],
            [("MatMul", ["x", "wide"], "m")],
            [(["shape"], "shape: [1, 4] -> [1, 8]; weight shape: [4, 4] -> [4, 8]")],
        ),
        (
            [PRODUCT, ("MatMul", ["m", "v"], "n")],
            [PRODUCT, ("MatMul", ["m", "w"], "n")],
            [(["inputs"], "weight is now shared with m")],
        ),
    ],
    ids=["op", "attribute", "dtype", "rewired", "commuted", "swapped", "more-operands", "weight", "tied"],
)
def test_a_changed_row_says_what_changed(empty, tmp_path, before, after, expected):
    files = []
    for name, nodes in (("a.onnx", before), ("b.onnx", after)):
        used = {key: dims for key, dims in WEIGHTS.items() if any(key in node[1] for node in nodes)}
        files.append(save_onnx(tmp_path / name, nodes, weights=used))
    assert [(row[0], *row[4:]) for row in empty.diff(*files).rows] == [("changed", *row) for row in expected]


def test_an_inserted_op_brings_its_weight_in_the_same_row(empty, tmp_path):
    before = save_onnx(tmp_path / "a.onnx", TWO)
    nodes = [TWO[0], ("MatMul", ["a", "w"], "m"), ("Tanh", ["m"], "b")]
    diff = empty.diff(before, save_onnx(tmp_path / "b.onnx", nodes, weights={"w": (4, 4)}))
    assert list(diff.rows) == [("added", "MatMul", None, "m", [], "MatMul float32[1, 4]")]
    assert ("macs", 0, 16, 16) in list(diff.totals)


def test_totals_that_leave_something_out_have_no_change(empty, tmp_path):
    before = save_onnx(tmp_path / "a.onnx", [PRODUCT, ("MatMul", ["m", "w"], "n")], weights={"w": (4, 4)})
    after = save_onnx(tmp_path / "b.onnx", [PRODUCT, ("Mystery", ["m", "w"], "n")], weights={"w": (4, 4)})
    assert ("macs", 32, 16, None) in list(empty.diff(before, after).totals)
    assert "MACs         at least 16\n" in run("show", after).stdout


@pytest.mark.parametrize(("batch", "changed"), [("1", []), ("*", ["x", "a"])])
def test_a_missing_size_is_a_change_only_behind_a_dynamic_input(empty, tmp_path, batch, changed):
    text = "graph(%x : Float({}, 4)):\n  %a : Float({}, 4) = aten::relu(%x)\n  return (%a)"
    (tmp_path / "a.txt").write_text(text.format(1, 1))
    (tmp_path / "b.txt").write_text(text.format(batch, "*"))
    assert [row[3] for row in empty.diff(tmp_path / "a.txt", tmp_path / "b.txt").rows] == changed


@pytest.mark.parametrize(
    ("file", "pattern", "replacement", "details"),
    [
        ("alexnet-torchviz.dot", r"\b140(\d{12})\b", r"931\1", []),
        ("unet-openvino.xml", r'offset="(\d+)"', r'offset="1\1"', []),
        ("unet-openvino.xml", r"__module\.down", "__module.encoder", []),
        ("unet-torchscript.txt", r"%input\.|\.py:", lambda found: found[0] + "9", []),
        (
            "unet-torchscript.txt",
            r"(%102 : int = prim::Constant\[value=)1",
            r"\g<1>2",
            [
                "stride: [1, 1] -> [2, 2]; padding: [1, 1, 1, 1] -> [2, 2, 2, 2]; "
                "dilation: [1, 1] -> [2, 2]; groups: 1 -> 2"
            ]
            * 2,  # two convs read this constant
        ),
    ],
)
def test_edits_to_the_text_of_a_dump(empty, tmp_path, file, pattern, replacement, details):
    text, edits = re.subn(pattern, replacement, (EXAMPLES / file).read_text())
    assert edits
    (tmp_path / file).write_text(text)
    assert [row[-1] for row in empty.diff(EXAMPLES / file, tmp_path / file).rows] == details


def test_a_change_inside_a_branch(empty, tmp_path):
    (tmp_path / "a.txt").write_text(BRANCHES)
    (tmp_path / "b.txt").write_text(BRANCHES.replace("aten::tanh", "aten::sigmoid"))
    assert counts(empty.diff(tmp_path / "a.txt", tmp_path / "b.txt")) == {("changed", "Sigmoid"): 1}


def test_quantizing_adds_quantizers_and_keeps_every_conv(examples):
    diff = examples.diff("unet-openvino", "unet-openvino-int8")
    quantizers = (EXAMPLES / "unet-openvino-int8.xml").read_text().count('type="FakeQuantize"')
    assert list(diff.summary) == [(kind, quantizers, 0, 0) for kind in ("Cast", "FakeQuantize", "Mul")]


@needs_corpus
@pytest.mark.parametrize("model", ["2020_torch_resnet18", "2022_onnx_resnet18", "2023_openvino_yolo_v4_tiny"])
def test_quantized_nncf_graphs(empty, model):
    files = [CORPUS / "public" / "nncf" / f"{model}_{stage}.dot" for stage in ("original", "quantized")]
    kinds = [Counter(node.kind for node in nodes_of(file) if node.family != "Stored") for file in files]
    assert counts(empty.diff(*files)) == {("added", kind): n for kind, n in (kinds[1] - kinds[0]).items()}


@pytest.mark.parametrize("other", ["unet-export", "unet-torchscript", "unet-nncf"])
def test_one_network_in_two_formats(examples, other):
    diff = examples.diff("unet-onnx", other)
    assert not diff
    assert "compared by kind" in diff.caveats[0]


def test_across_formats_only_what_differs_is_listed(examples):
    assert counts(examples.diff("unet-onnx", "unet-openvino")) == {("added", "BiasAdd"): 23}


def test_unknown_shapes_are_said_to_hide_changes(examples):
    [caveat] = examples.diff("alexnet-torchviz", "alexnet-torchviz").caveats
    assert "gives no shape for" in caveat


def test_the_command_as_a_gate(tmp_path):
    save_onnx(tmp_path / "a.onnx", chain(["Relu", "Neg"]))
    save_onnx(tmp_path / "b.onnx", chain(["Relu", "Tanh", "Neg"]))
    same = run("diff", "a.onnx", "a.onnx", "--exit-code", cwd=tmp_path)
    assert (same.returncode, same.stdout) == (0, "a -> a: no differences\n")
    table = run("diff", "a.onnx", "b.onnx", cwd=tmp_path)
    assert table.returncode == 0
    assert table.stdout.startswith("a -> b: 1 added, 0 removed, 0 changed\n")
    assert "+1 (+50.0%)" in table.stdout
    rows = run("diff", "a.onnx", "b.onnx", "--exit-code", "--output", "json", cwd=tmp_path)
    assert rows.returncode == 1
    row = {"change": "added", "kind": "Tanh", "before": None, "after": "n1", "what": []}
    assert json.loads(rows.stdout) == [row | {"detail": "Tanh float32[1, 4]"}]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.onnx", "b.onnx"]


@pytest.mark.parametrize(
    ("op", "default", "other"),
    [
        ("Gather", {"axis": 0}, {"axis": 1}),
        ("Gemm", {"alpha": 1.0, "beta": 1.0, "transA": 0}, {"alpha": 2.0}),
        ("Mod", {"fmod": 0}, {"fmod": 1}),
    ],
)
def test_a_default_that_is_written_out_is_no_change(empty, tmp_path, op, default, other):
    bare, written, changed = (
        save_onnx(tmp_path / f"{number}.onnx", [(op, ["x", "x"], "y", attributes)], shape=(4, 4))
        for number, attributes in enumerate([{}, default, other])
    )
    assert not empty.diff(bare, written)
    assert counts(empty.diff(written, changed)).total() >= 1


def test_a_rewrite_that_repeats_is_one_pattern_though_residual_links_join_them(empty, tmp_path):
    def model(name, ops):
        nodes, x = [], "x"
        for layer in range(3):
            nodes.append(("MatMul", [x, "w"], f"m{layer}"))
            nodes.append((ops[0], [x, f"m{layer}"], f"v{layer}_0"))
            for place, op in enumerate(ops[1:]):
                nodes.append((op, [f"v{layer}_{place}"], f"v{layer}_{place + 1}"))
            x = nodes[-1][2]
        return save_onnx(tmp_path / name, nodes, weights={"w": (4, 4)})

    diff = empty.diff(model("a.onnx", ["Add", "Exp", "Neg", "Abs"]), model("b.onnx", ["PRelu", "Tanh"]))
    assert [row[:4] for row in diff.patterns] == [(3, ["Add", "Exp", "Neg", "Abs"], ["PRelu", "Tanh"], None)]


@needs_corpus
def test_what_onnx_runtime_fused_in_a_real_model(empty):
    sizes = CORPUS.parent / "corpus-sizes"
    diff = empty.diff(sizes / "minilm.real.onnx", sizes / "minilm.ort_fused.onnx")
    assert {(times, *after) for times, before, after, *_ in diff.patterns if before} == {
        *((6, "Attention"), (12, "LayerNorm"), (6, "Gelu"))
    }


def test_a_removed_activation_says_what_it_was_fused_into(empty, tmp_path):
    plain = [("Gemm", ["x", "w"], "fc"), ("Relu", ["fc"], "y")]
    fused = [("FusedGemm", ["x", "w"], "fc", {"domain": "com.microsoft", "activation": "Relu"})]
    files = [
        save_onnx(tmp_path / f"{name}.onnx", nodes, weights={"w": (4, 4)})
        for name, nodes in (("plain", plain), ("fused", fused))
    ]
    removed = [row[-1] for row in empty.diff(*files).rows if row[0] == "removed"]
    assert removed == ["Relu float32[1, 4]; fused into fc"]


def layered(path, activations):
    nodes, x = [], "x"
    for layer, activation in enumerate(activations):
        for op, reads in (("MatMul", [x, "w"]), (activation, [f"/layers.{layer}/MatMul"])):
            x = f"/layers.{layer}/{op}"
            nodes.append((op, reads, x))
    return save_onnx(path, nodes, weights={"w": (4, 4)})


def test_two_modules_of_one_model(empty, tmp_path):
    model = layered(tmp_path / "a.onnx", ["Relu", "Tanh", "Relu"])
    assert not empty.diff(model, model, scope=["layers.0", "layers.2"])
    diff = empty.diff(model, model, scope=["layers.0", "layers/1"])
    assert (diff.before, diff.after) == ("a layers.0", "a layers.1")
    assert [row[-1] for row in diff.rows] == ["op: Relu -> Tanh"]
    assert [row for row in diff.totals if row[0] != "parameters"] == [("steps", 2, 2, 0), ("macs", 16, 16, 0)]


def test_one_module_of_two_models(empty, tmp_path):
    files = layered(tmp_path / "a.onnx", ["Relu", "Tanh"]), layered(tmp_path / "b.onnx", ["Relu", "Relu"])
    assert [bool(empty.diff(*files, scope=scope)) for scope in ("layers.0", "layers.1")] == [False, True]


@pytest.mark.parametrize(
    ("scope", "message"), [(["a", "b", "c"], "at most two scopes"), (["layers.0", "layer.1"], "'layers.1'")]
)
def test_modules_that_cannot_be_compared(empty, tmp_path, scope, message):
    model = layered(tmp_path / "a.onnx", ["Relu", "Tanh"])
    with pytest.raises(Error, match=message):
        empty.diff(model, model, scope=scope)


def test_the_change_in_time_is_no_row(tmp_path):
    with connect(tmp_path / "db.duckdb") as db:
        for name, slow in (("a", 10), ("b", 70)):
            profile = tmp_path / f"{name}.csv"
            profile.write_text(
                f"name,time_us\n/layers.0/MatMul,{slow}\n/layers.0/Relu,5\n/layers.1/MatMul,9\n"
            )
            db.ingest(layered(tmp_path / f"{name}.onnx", ["Relu", "Relu"]), profile=profile)
        diff = db.diff("a", "b")
        assert not diff
        assert list(diff.totals)[-1] == ("time_us", 24, 84, 60)
        assert next(iter(diff.times)) == ("MatMul", "/layers.0/MatMul", "/layers.0/MatMul", 10, 70, 60)
        assert list(db.diff("b", "b", scope=["layers.0", "layers.1"]).totals)[-1] == ("time_us", 75, 9, -66)
    assert "+60.0 µs (+600.0%)" in run("diff", "a", "b", "--exit-code", "--db", tmp_path / "db.duckdb").stdout


def test_each_row_has_the_ids_of_its_nodes(examples):
    diff = examples.diff("unet-openvino", "unet-openvino-int8")
    names = dict(examples.sql("SELECT node_id, name FROM node"))
    assert [(names.get(old), names.get(new)) for old, new in diff.node_ids] == [row[2:4] for row in diff.rows]
