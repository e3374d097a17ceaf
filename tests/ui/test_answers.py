"""The explorer's figures and matches, held against those of the Python API."""

import pytest

from graphdb.query.saved import find_query, library_names
from tests import commands
from tests.ui.running import Refused


def lit(explorer, row=0, **question):
    """For each model of a row, the names of the nodes that are lit, and how many tensors."""
    return {
        place["model"]: (
            [explorer.call("node", model=place["model"], node=node)["name"] for node in place["nodes"]],
            len(place["tensors"]),
        )
        for place in explorer.call("matches", question=question, row=row)["places"]
    }


@pytest.mark.parametrize(
    ("text", "nodes", "tensors"),
    [
        ("MATCH (n {name: 'cat_3'}) RETURN n", ["cat_3"], 0),
        ("MATCH (n {name: 'cat_3'}) RETURN *", ["cat_3"], 0),
        ("MATCH (c:Conv)-->(t:Tensor) WHERE t.lifetime > 40 RETURN t.lifetime", ["conv2d_1"], 1),
        ("MATCH (:Concat {name: 'cat_3'})-->(c:Conv) RETURN c.kind", ["cat_3", "conv2d_16"], 0),
        ("MATCH p = ({name: 'cat_3'})-[:FEEDS]->() RETURN p", ["cat_3", "conv2d_16"], 1),
        ("MATCH (n:Op) RETURN n.name AS n ORDER BY n DESC SKIP 1 LIMIT 1", ["relu__8"], 0),
        ("MATCH (n:Op) RETURN n.kind, count(*) ORDER BY n.kind", ["cat", "cat_1", "cat_2", "cat_3"], 0),
        ("MATCH (n:Op) RETURN DISTINCT n.kind ORDER BY n.kind", ["cat", "cat_1", "cat_2", "cat_3"], 0),
        ("MATCH (n:Concat)-->(t:Tensor) RETURN t.shape, n.phase, 0.5 ORDER BY t.bytes DESC", ["cat_3"], 1),
        ("MATCH (n:Concat) WITH n.name AS name RETURN name ORDER BY name", ["cat"], 0),
        ("MATCH (n:Loop) RETURN n.name AS a UNION MATCH (m {name: 'cat'}) RETURN m.name AS a", ["cat"], 0),
        ("MATCH (s:Scope {path: 'head'}) RETURN s.name", ["conv2d_18"], 0),
        ("MATCH (m:Model) RETURN m.steps", [], 0),
    ],
)
def test_a_row_leads_to_the_match_that_gave_it(explorer, text, nodes, tensors):
    assert lit(explorer, text=text, models="unet-export") == {"unet-export": (nodes, tensors)}


@pytest.mark.parametrize(
    ("text", "nodes", "tensors"),
    [
        ("SELECT node_id FROM v_op WHERE model = 'unet-export' AND name = 'cat'", ["cat"], 0),
        ("SELECT model, name FROM v_op WHERE model = 'unet-export' AND name = 'cat'", ["cat"], 0),
        ("FROM v_tensor WHERE model = 'unet-export' AND name = 'cat'", [], 1),
        ("SELECT 'unet-export'", [], 0),
    ],
)
def test_a_row_of_sql_leads_to_what_it_names(explorer, text, nodes, tensors):
    assert lit(explorer, text=text, language="sql") == {"unet-export": (nodes, tensors)}


def test_a_row_can_be_about_several_models_or_none(explorer):
    assert list(lit(explorer, text="MATCH (n:Output) RETURN count(*)", models="unet-o*")) == [
        *("unet-onnx", "unet-openvino", "unet-openvino-int8")
    ]
    with pytest.raises(Refused, match="names no node"):
        lit(explorer, text="RETURN 1")
    with pytest.raises(Refused, match="has changed since this answer"):
        explorer.call("matches", question={"text": "RETURN 1"}, row=0, version="an earlier one")


def test_the_first_row_of_each_saved_query_leads_to_its_model(explorer):
    opened = 0
    for saved in map(find_query, library_names()):
        question = {"saved": saved.name, "models": "unet-openvino-int8"}
        if (
            saved.meanings.keys() == saved.defaults.keys()
            and explorer.call("answer", question=question)["rows"]
        ):
            [place] = explorer.call("matches", question=question, row=0)["places"]
            assert place["model"] == "unet-openvino-int8", saved.name
            opened += 1
    assert opened >= 8


@pytest.mark.parametrize(
    ("language", "text", "place"),
    [
        ("query", "MATCH (n)\nRETURN n.nmae", (2, 10)),
        ("sql", "SELECT name\nFROM node WHERE nmae = 1", (2, 17)),
        ("sql", f"SELECT {'1 + ' * 100}nmae{' + 1' * 100} FROM node", (1, 408)),
    ],
)
def test_an_error_has_its_place(explorer, language, text, place):
    with pytest.raises(Refused, match="nmae") as refusal:
        explorer.call("answer", question={"language": language, "text": text})
    assert refusal.value.place == place


def test_the_csv_is_that_of_the_command_line(explorer, examples_file):
    text = "MATCH (t:Tensor) RETURN '=' + t.name, t.shape, t.bytes, null ORDER BY t.tensor_id LIMIT 300"
    printed = commands.graphdb("query", text, "--db", examples_file, "--output", "csv").stdout
    assert explorer.call("csv", question={"text": text}) == printed


@pytest.mark.parametrize(
    ("model", "sizes"), [("unet-export", {}), ("transformer-dynamic", {"batch": 8, "sequence": 512})]
)
def test_the_costs_of_the_boxes_add_up_to_the_models(explorer, examples, model, sizes):
    boxes = explorer.call("picture", model=model, sizes=sizes)["boxes"]
    assert sum(box["figures"]["macs"][0] for box in boxes) == examples.show(model, dims=sizes).macs


def test_the_times_of_the_boxes_add_up_and_unknown_is_not_zero(explorer):
    boxes = explorer.call("picture", model="timed")["boxes"]
    assert sum(box["figures"]["time_us"][0] for box in boxes) == sum(range(1, 50))
    boxes = explorer.call("picture", model="transformer-dynamic")["boxes"]
    assert {tuple(box["figures"]["macs"]) for box in boxes} == {(0, False), (None, True)}


def test_a_diffs_patterns_and_times_lead_to_their_nodes(explorer, examples):
    pair = {"before": "unet-openvino", "after": "unet-openvino-int8"}
    patterns = explorer.call("diff", **pair, listing="patterns")["rows"]
    assert [row["times"] for row in patterns] == [row[0] for row in examples.diff(**pair).patterns]
    example = explorer.call("node", model=pair["after"], node=patterns[0]["nodes"]["after"])
    assert example["name"] == patterns[0]["example"]
    times = explorer.call("diff", before="timed", after="timed", listing="times")["rows"]
    example = explorer.call("node", model="timed", node=times[-1]["nodes"]["before"])
    assert (len(times), example["time_us"]) == (49, times[-1]["before_us"])


def test_the_list_says_which_totals_are_partial(explorer):
    whole = explorer.call("models", search="unet-o")["totals"]
    assert (whole["macs"], whole["partial_macs"]) == (3 * 24_412_160, False)
    assert explorer.call("models", format="onnx")["totals"]["partial_macs"]


def test_the_live_tensors_are_those_of_the_memory_report(explorer, examples):
    report = examples.memory("resnet-training-somas")
    live = explorer.call("live", model="resnet-training-somas", step=report.peak_step)
    assert [(row["name"], row["bytes"]) for row in live["rows"]] == [row[:2] for row in report.at_peak]


def test_only_what_can_be_bound_gets_a_field(explorer):
    def fields(model):
        return [field["name"] for field in explorer.call("overview", model=model)["bindable"]]

    assert fields("transformer-dynamic") == ["batch", "sequence"]
    assert fields("resnet-training-somas") == fields("unet-onnx") == []


def test_whole_nodes_tensors_and_paths_are_told_in_a_few_words(explorer):
    text = "MATCH p = (c {name: 'conv2d'})-[:PRODUCES]->(t) RETURN [c], t.bytes, p"
    [row] = explorer.call("answer", question={"text": text, "models": "unet-export"})["rows"]
    assert row == ["[Conv conv2d]", "128.0 KiB", "Conv conv2d → float32[2, 4, 64, 64] conv2d"]


def test_a_search_puts_kinds_and_modules_first_and_a_tensor_has_its_scale(explorer):
    [conv, *_] = explorer.call("search", model="unet-tflite-int8", text="Conv")["rows"]
    [result] = explorer.call("node", model="unet-tflite-int8", node=conv["node"])["outputs"]
    assert (conv["kind"], {"scale", "zero_point"} <= dict(result["attributes"]).keys()) == ("Conv", True)
    [module] = explorer.call("search", model="unet-export", text="down.1")["modules"]
    first = explorer.call("node", model="unet-export", node=module["node"])
    assert (module["path"], first["name"]) == ("down/1", "conv2d_2")
