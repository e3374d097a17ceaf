import json

import pytest

from tests.commands import graphdb as run
from tests.paths import EXAMPLES
from tests.report.dumps import BRANCHES, HOSTILE, chain, save_onnx


def test_totals_modules_and_ops_agree_with_the_view(examples):
    for name, *totals in examples.sql("SELECT name, parameters, macs, peak_bytes FROM v_model"):
        report = examples.show(name)
        assert [report.parameters, report.macs, report.peak_bytes] == totals
        top = [row for row in report.modules if row[3] == 0]
        assert sum(row[5] or 0 for row in top) == (report.parameters or 0)
        assert sum(row[6] or 0 for row in top) == sum(row[3] or 0 for row in report.ops) == (report.macs or 0)
        [(nested,)] = examples.sql("SELECT count(*) FROM v_op WHERE model = ? AND graph_depth > 0", [name])
        assert sum(row[2] for row in report.ops) == report.steps + nested


def test_modules_stand_in_the_order_in_which_they_run(examples):
    modules = list(examples.show("unet-torchscript").modules)
    assert [row[0] for row in modules if row[3] == 0] == ["down", "bottom", "up", "merge", "head", None]
    assert [row[0] for row in modules[:4]] == ["down", "down/0", "down/0/0", "down/0/1"]


@pytest.mark.parametrize(
    ("name", "total", "words"),
    [
        ("unet-torchscript", "parameters", "no shape for 46 of its 46 weights"),
        ("alexnet-training-fx", "parameters", "does not tell them from inputs"),
        ("alexnet-torchviz", "macs", "8 ops of unknown cost (5 Conv, 3 MatMul)"),
        ("alexnet-torchviz", "peak_bytes", "No size is known"),
    ],
)
def test_an_unknown_total_says_why(examples, name, total, words):
    report = examples.show(name)
    assert getattr(report, total) is None
    assert words in report.caveats[total][0]


def test_a_whole_count_has_no_caveats(examples):
    assert not any(examples.show("unet-onnx").caveats.values())


def test_branches_unknown_ops_and_notes_are_told(tmp_path):
    (tmp_path / "m.txt").write_text(BRANCHES.replace("relu(%x)", "relu(%nowhere)"))
    text = run("show", "m.txt", cwd=tmp_path).stdout
    for words in (
        "2 ops in nested graphs",
        "every branch count, taken or not",
        "my::strange",
        "undefined-value",
    ):
        assert words in text


def test_depth_and_json(examples_file):
    arguments = "show", "unet-export", "--db", examples_file, "--depth", 1, "--output"
    document = json.loads(run(*arguments, "json").stdout)
    assert (document["parameters"], document["macs"]) == (121_730, 24_412_160)
    conv = {"kind": "Conv", "family": "Convolution", "ops": 19, "macs": 23_363_584, "uncosted_ops": 0}
    assert document["ops"][0] == conv
    assert [row["scope"] for row in document["modules"]] == ["down", "bottom", "up", "merge", "head", None]
    assert run(*arguments, "csv").stdout.splitlines()[1].startswith("down,down,,0,")


def test_names_cannot_steer_the_terminal(tmp_path):
    file = save_onnx(
        tmp_path / "m.onnx", chain(["Relu"] * len(HOSTILE), [f"/\x1b[2J{n}/Relu" for n in HOSTILE])
    )
    for command in ("show", "memory"):
        text = run(command, file).stdout
        assert "\x1b" not in text
        assert r"\x1b[2J" in text


def test_models(examples_file, tmp_path):
    rows = json.loads(run("models", "unet-open*", "--db", examples_file, "--output", "json").stdout)
    assert [(row["name"], row["parameters"], row["tags"]) for row in rows] == [
        ("unet-openvino", 121_730, {}),
        ("unet-openvino-int8", 121_730, {}),
    ]
    assert rows[0]["source"] == str(EXAMPLES / "unet-openvino.xml")
    assert "24,412,160" in run("models", "--db", examples_file).stdout
    missing = run("models", cwd=tmp_path)
    assert missing.returncode == 1
    assert "There is no database" in missing.stderr
