import json
import sys
from xml.etree import ElementTree

import pytest

import graphdb
from tests.commands import graphdb as run
from tests.paths import EXAMPLES
from tests.report.dumps import HOSTILE, chain, save_onnx


def test_a_peak_worked_out_by_hand(empty, tmp_path):
    """a lives from step 0 to 3 through its view, and the view itself takes no memory."""
    (tmp_path / "m.txt").write_text(
        """graph(%x : Float(2, 2)):
          %a : Float(2, 2) = aten::relu(%x)
          %view : Float(2, 2) = aten::t(%a)
          %b : Float(2, 2) = aten::tanh(%x)
          %c : Float(2, 2) = aten::mul(%view, %b)
          return (%c)
        """
    )
    report = empty.memory(tmp_path / "m.txt")
    assert (report.peak_bytes, report.peak_step, report.peak_op, report.peak_kind) == (48, 3, "c", "Mul")
    rows = [dict(zip(report.at_peak.columns, row, strict=True)) for row in report.at_peak]
    assert [(row["tensor"], row["bytes"], row["kept_by"], row["returned"]) for row in rows] == [
        ("a", 16, "c", False),
        ("b", 16, "c", False),
        ("c", 16, "c", True),
    ]
    assert [row[4] for row in report.timeline] == [16, 16, 32, 48]


def test_the_tensors_and_the_timeline_make_the_peak_of_the_view(examples):
    for name, peak in examples.sql("SELECT name, peak_bytes FROM v_model WHERE peak_bytes IS NOT NULL"):
        report = examples.memory(name)
        assert sum(row[1] for row in report.at_peak) == max(row[4] for row in report.timeline) == peak


def test_a_tensor_has_the_module_and_the_line_that_made_it(empty):
    report = empty.memory(EXAMPLES / "unet-pt2.pt2")
    assert report.at_peak.columns[-2:] == ["scope", "source"]
    assert all(row[-2].startswith(("down", "up")) for row in report.at_peak if row[7] == "Conv")
    assert "down/0" in run("memory", EXAMPLES / "unet-pt2.pt2").stdout


def test_show_has_the_planners_figures(examples):
    [figures] = examples.show("resnet-training-somas").caveats["peak_bytes"]
    assert figures == "MindSpore's own figures: lower bound 5.2 MiB, arena 6.6 MiB."


def test_an_unknown_peak_is_not_zero(examples, tmp_path):
    report = examples.memory("unet-nncf")
    assert (report.peak_bytes, report.peak_step, list(report.at_peak)) == (None, None, [])
    with pytest.raises(graphdb.Error, match=r"nothing to plot.*Dumps that tell sizes are ONNX"):
        report.plot(tmp_path / "memory.png")
    assert list(tmp_path.iterdir()) == []


def test_dynamic_dimensions_are_named_as_the_cause(empty, tmp_path):
    report = empty.memory(save_onnx(tmp_path / "m.onnx", chain(["Relu", "Tanh"]), shape=("batch", 4)))
    assert "(2 with dynamic dimensions)" in report.caveats[0]


def test_a_partial_peak_says_what_it_leaves_out(empty, tmp_path):
    report = empty.memory(save_onnx(tmp_path / "m.onnx", chain(["Relu", "NonZero"])))
    assert report.unsized_tensors == 1
    assert report.caveats[0].startswith("Not counted: 1 tensor of unknown size")


def test_the_command_keeps_mindspores_figures_apart(examples_file, tmp_path):
    arguments = "memory", "resnet-training-somas", "--db", examples_file
    ours, theirs = run(*arguments, "--plot", tmp_path / "m.png").stdout.split("MindSpore's own figures")
    assert "5,466,564 bytes" in ours
    assert "5,474,816 bytes" in theirs
    assert "6,875,136 bytes" in theirs
    assert (tmp_path / "m.png").read_bytes().startswith(b"\x89PNG")
    document = json.loads(run(*arguments, "--output", "json").stdout)
    assert sum(row["bytes"] for row in document["at_peak"]) == document["peak_bytes"] == 5_466_564


def test_names_stay_text_in_the_plot(empty, tmp_path):
    nodes = [*(("Relu", ["x"], name) for name in HOSTILE), ("Sum", HOSTILE, "$\\oops{$")]
    empty.memory(save_onnx(tmp_path / "m.onnx", nodes)).plot(tmp_path / "m.svg")
    svg = ElementTree.parse(tmp_path / "m.svg").getroot()
    assert not any(element.tag.endswith("script") for element in svg.iter())
    text = "".join(svg.itertext())
    assert "&amp; & <b>" in text
    assert "peak of 144 B at step 8 (Add $\\oops{$)" in text


def test_plots_that_cannot_be_written(examples, tmp_path, monkeypatch):
    report = examples.memory("unet-onnx")
    with pytest.raises(graphdb.Error, match=r"must end in one of \.svg, \.png"):
        report.plot(tmp_path / "memory.gif")
    monkeypatch.delitem(sys.modules, "graphdb.report.memory_plot", raising=False)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(graphdb.Error, match="needs the 'viz' extra"):
        report.plot(tmp_path / "memory.svg")
