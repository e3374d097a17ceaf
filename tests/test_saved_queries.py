import json

import pytest

import graphdb
from graphdb.query.run import parameter_names
from graphdb.query.saved import find_query, library_names
from tests import commands
from tests.paths import DUMPS, EXAMPLES

UNET, TRAINING, FLAWED, ATTENTION = "unet-export", "alexnet-training-fx", "flawed-fx", "attention-torchscript"
TRACED, OPENVINO, INT8 = "unet-torchscript", "unet-openvino", "unet-openvino-int8"

# For each saved query: a model, parameters, how many rows it finds, and the first of them.
FINDINGS = {
    "after-last-layer": (OPENVINO, {}, 1, (OPENVINO, "__module.head/aten::_convolution/Add", "BiasAdd")),
    "back-to-back-casts": (
        FLAWED,
        {},
        1,
        (FLAWED, "half", "single", ["float32", "float16", "float32"], True),
    ),
    "back-to-back-transposes": (FLAWED, {}, 1, (FLAWED, "turn", "turn_back", [0, 1, 2], True)),
    "between": (UNET, {"from": "conv2d", "to": "conv2d_1"}, 3, (UNET, 0, "conv2d", "Conv")),
    "collective-order": (FLAWED, {}, 1, (None, [FLAWED], ["AllReduce"])),
    "costliest-ops": (UNET, {"top": 1}, 1, (UNET, "conv2d_10", "Conv", 2359296, 9.7, 0)),
    "dead-nodes": (FLAWED, {}, 2, (FLAWED, "wasted", "aten.exp.default", 8, 13)),
    "device-crossings": (FLAWED, {}, 1, (FLAWED, "single", "cpu", "cuda:0", None)),
    "dynamic-shapes": (FLAWED, {}, 1, (FLAWED, "x", "Input", [None, 2, 8], ["s0", None, None])),
    "from-source": (
        FLAWED,
        {"source": "net.py:10"},
        1,
        (FLAWED, "/app/net.py:10", "linear", "aten.linear.default", 4),
    ),
    "fusion-candidates": (UNET, {}, 18, (UNET, "conv2d", 0, "Conv + Relu")),
    "kept-for-backward": (TRAINING, {}, 19, (TRAINING, "relu", "Relu", 193600, 94, 92, None, None)),
    "kernel-shapes": (
        UNET,
        {},
        19,
        ("Conv", "float32", [2, 4, 64, 64], [2, 4, 64, 64], [3, 3], [1, 1], [1, 1, 1, 1], [1, 1], 1, 2),
    ),
    "largest-weights": (FLAWED, {"top": 1}, 1, (FLAWED, "p_fc_weight", "weight", "float32", [6, 8], 48, 192)),
    "long-lived-convs": (UNET, {}, 2, (UNET, "conv2d_1", 41, 131072, "cat_3")),
    "memory-hogs": (UNET, {"top": 3}, 3, (UNET, "conv2d_1", 131072, 41, "cat_3")),
    "module-parameters": (FLAWED, {}, 2, (FLAWED, "fc", 1, 0, 48)),
    "op-histogram": (UNET, {}, 5, ("Conv", 19, 1, ["aten.conv2d.default"])),
    "recompute-candidates": (
        TRAINING,
        {},
        19,
        (TRAINING, "getitem_1", "MaxPool", 93312, 1, 0, 139968, 0.0, None, None),
    ),
    "requantized": (FLAWED, {}, 1, (FLAWED, "fake", "fake_again", 7)),
    "scope-border": (TRACED, {"scope": "down/0"}, 3, (TRACED, "in", "input.1", "x")),
    "unaligned-weights": (FLAWED, {}, 1, (FLAWED, "linear", [6, 8], "float32")),
    "unfused-attention": (ATTENTION, {}, 1, (ATTENTION, "scores", "weights", "context", 3)),
    "unfused-elementwise": (ATTENTION, {}, 2, (ATTENTION, "masked", "aten::mul", 6)),
    "unknown-ops": (FLAWED, {}, 1, ("fx", "mylib.wander.default", 1, 1)),
    "unquantized": (
        OPENVINO,
        {},
        23,
        (OPENVINO, "__module.down.0.0/aten::_convolution/Convolution", "Conv", True, True, 884736, False),
    ),
    "unsupported-ops": (
        UNET,
        {"supported": ["Conv", "Relu", "MaxPool", "aten.cat.default"]},
        1,
        (UNET, "aten.conv_transpose2d.input", "ConvTranspose", 4, None),
    ),
    "unused-weights": (FLAWED, {}, 1, (FLAWED, "p_spare_weight", [3], 12)),
    "weight-types": (INT8, {}, 2, (INT8, "float32", 46, 0, 860, 3440, 1720)),
}
# These need other dumps, and are in tests/query/test_library.py.
ELSEWHERE = {"collectives", "copies", "reformats", "repeated-blocks", "undonated"}


@pytest.fixture(scope="module")
def db():
    with graphdb.connect() as db:
        assert db.ingest([EXAMPLES, DUMPS / f"{FLAWED}.txt", DUMPS / f"{ATTENTION}.txt"]).failures == []
        yield db


@pytest.mark.parametrize("name", sorted(set(library_names()) - ELSEWHERE))
def test_each_finds_what_it_is_for(db, name):
    model, params, count, first = FINDINGS[name]
    rows = list(db.run(name, params, models=model))
    assert (len(rows), rows[0]) == (count, first)


@pytest.mark.parametrize("name", library_names())
def test_each_describes_itself_and_its_parameters(name):
    query = find_query(name)
    assert query.summary.endswith(".")
    assert sorted(filter(query.meanings.get, query.meanings)) == sorted(parameter_names(query.text))


def test_every_conv_of_a_quantized_model_is_quantized(db):
    assert list(db.run("unquantized", models=INT8)) == []


def test_one_float_part_of_a_concat_leaves_a_conv_unquantized(tmp_path):
    (tmp_path / "mixed.txt").write_text(
        """graph(%x : Tensor, %w : Tensor, %scale : float, %n : int):
          %q : Tensor = aten::fake_quantize_per_tensor_affine(%x, %scale, %n, %n, %n)
          %r : Tensor = aten::relu(%x)
          %parts : Tensor[] = prim::ListConstruct(%q, %r)
          %both : Tensor = aten::cat(%parts, %n)
          %mixed : Tensor = aten::conv2d(%both, %w)
          %pooled : Tensor = aten::max_pool2d(%q, %n)
          %clean : Tensor = aten::conv2d(%pooled, %w)
          return (%mixed, %clean)"""
    )
    with graphdb.connect() as db:
        db.ingest(tmp_path)
        assert [row[1] for row in db.run("unquantized")] == ["mixed"]


def test_what_a_dump_does_not_tell_of_quantization_is_null(tmp_path):
    (tmp_path / "traced.txt").write_text(
        """graph():
    %x : [num_users=1] = placeholder[target=x]
    %w : [num_users=1] = placeholder[target=w]
    %stem : [num_users=1] = call_module[target=stem](args = (%x,), kwargs = {})
    %conv : [num_users=1] = call_function[target=torch.conv2d](args = (%stem, %w), kwargs = {})
    %int8 : [num_users=1] = call_function[target=torch.ops.quantized.conv2d](args = (%conv, %w), kwargs = {})
    return int8"""
    )
    with graphdb.connect() as db:
        db.ingest(tmp_path)
        found = [(name, *floats) for _, name, _, *floats, _, _ in db.run("unquantized")]
    assert found == [("stem", None, None), ("conv", True, None)]


def test_a_module_is_found_with_dots_or_slashes(db):
    dotted, slashed = (
        list(db.run("scope-border", {"scope": s}, models=TRACED)) for s in ("down.0", "down/0")
    )
    assert dotted == slashed != []


def test_names_that_look_like_numbers_and_lists_with_commas(tmp_path):
    dump = tmp_path / "numbers.dot"
    dump.write_text("digraph { 7 -> 0.10 -> 0.1 -> 8 }")
    run = commands.graphdb("run", "between", dump, "--param", "from=7", "--param", "to=0.10", "-o", "jsonl")
    assert [json.loads(line)["name"] for line in run.stdout.splitlines()] == ["7", "0.10"]
    supported = "supported=Conv,Relu, MaxPool,Concat"
    run = commands.graphdb(
        "run", "unsupported-ops", EXAMPLES / f"{UNET}.txt", "--param", supported, "-o", "csv"
    )
    assert run.stdout.splitlines()[1:] == [f"{UNET},aten.conv_transpose2d.input,ConvTranspose,4,"]


def test_healthy_models_have_no_dead_nodes(db):
    assert list(db.run("dead-nodes", models=["unet-*", "resnet-*", "alexnet-torchviz"])) == []


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("long-lived-convs", {"step": 5}, "has no parameter 'step'. Did you mean 'steps'"),
        ("unsupported-ops", {}, "needs the parameter 'supported'"),
        ("between", {"from": "conv2d_l", "to": "cat"}, "no node named 'conv2d_l'. Did you mean 'conv2d"),
        ("scope-border", {"scope": "nowhere"}, "There is no module 'nowhere'"),
        ("nothing-like-it", {}, "`graphdb run` lists them"),
    ],
)
def test_mistakes(db, name, params, message):
    with pytest.raises(graphdb.QueryError, match=message):
        db.run(name, params)


def test_a_users_own_file_runs_the_same_way(db, tmp_path):
    own = tmp_path / "count.query"
    own.write_text(
        '// Counts a kind.\n// $kind = "Concat": which one\nMATCH (n {kind: $kind}) RETURN count(*) AS n'
    )
    assert list(db.run(own, models=UNET)) == [(4,)]
    run = commands.graphdb(
        "run", own, EXAMPLES / f"{UNET}.txt", "--param", "kind=Conv", "-o", "csv", "--exit-code"
    )
    assert (run.returncode, run.stdout) == (1, "n\n19\n")
    own.write_text("// Counts.\n// $kind = Concat\nRETURN $kind")
    with pytest.raises(graphdb.QueryError, match=r"count.query:2: the default of \$kind must be JSON"):
        db.run(own)


def test_the_list_needs_no_database(tmp_path):
    listing = commands.graphdb("run", cwd=tmp_path).stdout
    assert [line.split()[0] for line in listing.splitlines()[2:]] == library_names()
    assert "steps=20" in listing
