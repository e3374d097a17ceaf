import re
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pygraphviz
import pytest

import graphdb
from tests.commands import graphdb as run
from tests.paths import EXAMPLES
from tests.report.dumps import BRANCHES, HOSTILE, chain, save_onnx

RED = "#d62728"


@pytest.fixture
def drawn(examples, tmp_path):
    """Draws to DOT, and gives the graph as Graphviz reads it."""

    def draw(model, **options):
        omissions = examples.draw(model, tmp_path / "picture.dot", **options)
        graph = pygraphviz.AGraph(tmp_path / "picture.dot")
        graph.omissions = omissions
        return graph

    return draw


def titles(graph, **attributes):
    nodes = (node for node in graph.nodes() if all(node.attr[key] == v for key, v in attributes.items()))
    return Counter(node.attr["label"].partition("<br/>")[0] for node in nodes)


UNET = {"Input": 1, "Conv": 19, "Relu": 18, "MaxPool": 4, "ConvTranspose": 4, "Concat": 4, "Output": 1}


@pytest.mark.parametrize("model", ["unet-onnx", "unet-torchscript", "unet-export", "unet-nncf"])
def test_ops_are_drawn_without_plumbing_or_weights(drawn, model):
    graph = drawn(model)
    assert titles(graph) == UNET
    assert len(graph.edges()) == 54
    assert "[2, 3, 64, 64" in graph.edges("n0")[0].attr["label"]
    assert graph.omissions == []


def test_scopes_are_clusters_and_families_have_colours(drawn):
    graph = drawn("unet-torchscript")
    sizes = {cluster.graph_attr["label"]: len(cluster) for cluster in graph.subgraphs()}
    assert sizes == {
        "down (ModuleList)": 16,
        "bottom (Sequential)": 4,
        "up (ModuleList)": 4,
        "merge (ModuleList)": 16,
    }
    assert titles(graph, fillcolor="#a9cbee") == {"Conv": 19, "ConvTranspose": 4}


def test_folding(drawn):
    graph = drawn("unet-torchscript", depth=1)
    assert len(titles(graph, shape="box3d")) == 4
    assert len(graph) == 15
    assert graph.omissions[0].startswith("Folded 4 modules at depth 1.")


@pytest.mark.parametrize("scope", ["down/1", "down.1"])
def test_one_scope_among_its_neighbours(drawn, scope):
    graph = drawn("unet-torchscript", scope=scope)
    assert titles(graph, style="filled,rounded") == {"Conv": 2, "Relu": 2}
    assert titles(graph, style="filled,rounded,dashed") == {"MaxPool": 2, "Concat": 1}


def test_branches_are_clusters(drawn, tmp_path):
    (tmp_path / "m.txt").write_text(BRANCHES)
    graph = drawn(tmp_path / "m.txt")
    assert titles(graph) == dict.fromkeys(["Input", "Relu", "Tanh", "my::strange", "If", "Output"], 1)
    assert [titles(cluster) for cluster in graph.subgraphs()] == [{"Tanh": 1}, {"my::strange": 1}]
    assert len(graph.edges()) == 6


@pytest.mark.parametrize(
    ("match", "marked", "arrows"),
    [
        ("MATCH (n:Concat) RETURN n", {"Concat": 4}, 0),
        ("MATCH (n:Concat) RETURN {all: collect(n)}", {"Concat": 4}, 0),
        ("MATCH (:ConvTranspose)-->(:Concat)", {"ConvTranspose": 4, "Concat": 4}, 4),
        ("MATCH (n:MaxPool) WHERE n.step = $step // no RETURN", {"MaxPool": 1}, 0),
        ("MATCH p = (:Concat)-[*2]->(:Relu) RETURN p", {"Concat": 4, "Conv": 4, "Relu": 4}, 8),
        ("MATCH (t:Tensor) WHERE t.lifetime > 39 RETURN t", {"Relu": 1}, 2),
    ],
)
def test_matches_are_highlighted_among_their_neighbours(drawn, match, marked, arrows):
    graph = drawn("unet-onnx", match=match, params={"step": 4})
    assert titles(graph, color=RED) == marked
    assert sum(edge.attr["color"] == RED for edge in graph.edges()) == arrows
    assert sum(marked.values()) < len(graph) < sum(UNET.values())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"match": "MATCH (n:Softmax)"}, "matches nothing in unet-onnx"),
        ({"match": "MATCH (n:Conv) RETURN n.name"}, "must return nodes, tensors or paths"),
        ({"match": "MATCH ()-->(:Cnov)"}, "column 14: There is no label 'Cnov'"),
        ({"match": "MATCH (n"}, "line 1, column"),
        ({"scope": "botom"}, "no scope 'botom'. Did you mean 'bottom'"),
        ({"scope": "head", "match": "MATCH (n)"}, "not both"),
        ({"depth": 0}, "at least 1"),
    ],
)
def test_refusals(drawn, tmp_path, options, message):
    with pytest.raises(graphdb.Error, match=message):
        drawn("unet-onnx", **options)
    assert list(tmp_path.iterdir()) == []


def test_a_match_on_weights_has_neighbours(drawn):
    graph = drawn("unet-openvino-int8", match="MATCH (n {name: 'Convert_141541'})")
    assert len(graph) == 3
    assert len(graph.edges()) == 2


def test_the_legend_has_the_colours_in_use(examples):
    assert examples.picture("unet-onnx", scope="bottom").legend() == {
        "#a9cbee": ["Convolution"],
        "#fbd5a5": ["Activation"],
        "#c9e5a4": ["Pool", "Reduction", "Resampling"],
    }


def test_a_large_model_is_folded_and_never_refused(empty, tmp_path):
    names = [f"/block.{place // 100}/Relu_{place}" for place in range(1500)]
    scoped = save_onnx(tmp_path / "scoped.onnx", chain(["Relu"] * 1500, names))
    assert empty.draw(scoped, tmp_path / "a.svg")[0].startswith("Folded 15 modules")
    flat = save_onnx(tmp_path / "flat.onnx", chain(["Relu"] * 1500))
    advice = empty.draw(flat, tmp_path / "b.svg")[-1]
    assert empty.draw(flat, tmp_path / "b.svg", match=re.search('"(.*)"', advice)[1]) == []
    assert "1,502 boxes and 1,501 arrows are too many" in empty.draw(flat, tmp_path / "b.svg", depth=1)[-1]
    assert empty.draw(flat, tmp_path / "b.dot") == []
    assert len(pygraphviz.AGraph(tmp_path / "b.dot")) == 1502


def test_arrows_that_would_stall_the_layout_are_left_out_and_counted(empty, tmp_path):
    backward = [("Mul", [f"n{239 - place}", f"n{place}"], f"n{240 - place}") for place in range(119, -1, -1)]
    nodes = [*chain(["Relu"] * 121), *backward]
    [omission] = empty.draw(save_onnx(tmp_path / "m.onnx", nodes), tmp_path / "m.svg", depth=1)
    assert re.match(r"Left out: 1\d\d arrows", omission)


@pytest.fixture
def hostile(tmp_path):
    nodes = chain(["Relu"] * 2 * len(HOSTILE), [name + end for name in HOSTILE for end in ("", "!")])
    return save_onnx(tmp_path / "<i>&.onnx", nodes)


def test_names_stay_text_in_svg(empty, hostile, tmp_path):
    empty.draw(hostile, tmp_path / "m.svg")
    elements = list(ElementTree.parse(tmp_path / "m.svg").iter())
    assert sum(element.get("class") == "node" for element in elements) == 2 * len(HOSTILE) + 2
    assert {"<i>&", *HOSTILE[:5]} <= {element.text for element in elements if element.tag.endswith("text")}


def test_names_stay_text_in_mermaid(empty, hostile, tmp_path):
    empty.draw(hostile, tmp_path / "m.md")
    first, *lines, last = (tmp_path / "m.md").read_text(encoding="utf-8").splitlines()
    assert (first, last) == ("```mermaid", "```")
    labels = [label for line in lines for label in re.findall(r'^ *n\d+\("(.*)"\)$', line)]
    assert len(labels) == 2 * len(HOSTILE) + 2
    parts = [part for label in labels for part in label.split("<br/>")]
    assert not re.search(r'["<>`*%&$\\]', "".join(parts))
    assert set(HOSTILE[:5]) <= {re.sub(r"#(\d+);", lambda found: chr(int(found[1])), part) for part in parts}


def test_only_layout_needs_the_extra(examples, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    with pytest.raises(graphdb.Error, match="needs the 'viz' extra"):
        examples.draw("unet-onnx", tmp_path / "m.svg")
    for name in ("m.dot", "m.mmd"):
        examples.draw("unet-onnx", tmp_path / name)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.dot", "m.mmd"]


def test_a_failed_write_leaves_the_old_picture(examples, tmp_path, monkeypatch):
    def fill_the_disk(path, content):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    (tmp_path / "m.dot").write_text("old")
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(graphdb.Error, match=r"Cannot write .*m\.dot: No space left"):
        examples.draw("unet-onnx", tmp_path / "m.dot")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"m.dot": "old"}


def test_a_dump_is_not_overwritten_by_its_picture(empty, tmp_path):
    (tmp_path / "m.dot").write_text("digraph { a -> b }")
    with pytest.raises(graphdb.Error, match="is the dump itself"):
        empty.draw(tmp_path / "m.dot", tmp_path / "m.dot")


def test_the_command(tmp_path):
    done = run("draw", EXAMPLES / "unet-onnx.onnx", "--scope", "bottom", "--to", "m.png", cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert [path.read_bytes()[:4] for path in tmp_path.iterdir()] == [b"\x89PNG"]


def test_a_picture_has_the_ids_of_what_it_shows(examples):
    def boxes_in(frame):
        return [*frame.boxes, *(box for inner in frame.frames for box in boxes_in(inner))]

    picture = examples.picture("unet-onnx", match="MATCH (:ConvTranspose)-->(:Concat)")
    matched = examples.query(
        "MATCH (a:ConvTranspose)-[:PRODUCES]->(t)-->(b:Concat) RETURN id(a), id(b), t", models="unet-onnx"
    )
    lit = {node for box in boxes_in(picture.whole) if box.highlighted for node in box.node_ids}
    assert lit == {node for a, b, _ in matched for node in (a, b)}
    carried = {tensor for arrow in picture.arrows if arrow.highlighted for tensor in arrow.tensor_ids}
    assert carried == {tensor["tensor_id"] for _, _, tensor in matched}
    folded = examples.picture("unet-onnx", depth=1)
    assert max(len(box.node_ids) for box in boxes_in(folded.whole)) > 1
    assert folded.omissions[0].startswith("Folded")
