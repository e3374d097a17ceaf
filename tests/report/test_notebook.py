from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from graphdb.display import format_bytes
from tests.paths import EXAMPLES
from tests.report.dumps import HOSTILE, chain, save_onnx

OWN_TAGS = {
    "div",
    "p",
    "b",
    "small",
    "span",
    "details",
    "summary",
    "table",
    "thead",
    "tbody",
    "tr",
    "th",
    "td",
}


class Page(HTMLParser):
    def __init__(self, shown):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(shown._repr_html_())

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.text += "" if tag == "span" else "|"

    def handle_data(self, data):
        self.text += data


def test_a_result_is_a_table(empty):
    page = Page(empty.sql("SELECT 1 AS n, NULL AS x, [1, 2] AS shape, 0.25 AS share"))
    assert page.text.endswith("|n|x|shape|share|||1|null|[1, 2]|0.25||1 row")


def test_a_long_result_says_how_long(empty):
    page = Page(empty.sql("FROM range(1234)"))
    assert page.tags.count("td") == 50
    assert page.text.endswith("The first 50 of 1,234 rows")


def test_showing_a_large_result_leaves_its_stream_alone(empty):
    result = empty.sql("FROM range(50000)")
    rows = iter(result)
    assert next(rows) == (0,)
    assert Page(result).text.endswith("|49||The first 50 rows of a large result")
    assert sum(1 for _ in rows) == 49_999


def test_warnings_are_shown(empty, tmp_path):
    empty.ingest(save_onnx(tmp_path / "m.onnx", chain(["Relu", "Tanh"]), shape=("batch", 4)))
    result = empty.query("MATCH (t:Tensor) RETURN sum(t.bytes)")
    assert result.warnings[0] in Page(result).text
    memory = empty.memory("m")
    assert "Peak|unknown" in Page(memory).text
    assert memory.caveats[0] in Page(memory).text


@pytest.mark.parametrize("name", HOSTILE[:5])
def test_names_stay_text(empty, tmp_path, name):
    model = save_onnx(tmp_path / "m.onnx", chain(["Relu", "Tanh"], [name, "y"]))
    other = save_onnx(tmp_path / "other.onnx", chain(["Sigmoid", "Tanh"]))
    summary = empty.ingest(model, name="<i>m")
    names = empty.query("MATCH (n:Op) RETURN n.name AS `<u>`")
    for shown in (names, empty.memory(model), empty.diff(model, other)):
        assert name in Page(shown).text
        assert set(Page(shown).tags) <= OWN_TAGS
    for shown in (summary, empty.show("<i>m")):
        assert "<i>m" in Page(shown).text


def test_reports(examples, empty, tmp_path):
    overview = examples.show("unet-onnx")
    assert f"Parameters|{overview.parameters:,}" in Page(overview).text
    assert "No differences" in Page(examples.diff("unet-onnx", "unet-onnx")).text
    (tmp_path / "times.csv").write_text("name,time_us\nn0,1500\nn1,500\n")
    model = save_onnx(tmp_path / "m.onnx", chain(["Relu", "Tanh"]))
    assert "Time|2.00 ms" in Page(empty.time(model, profile=tmp_path / "times.csv")).text
    (tmp_path / "broken.onnx").write_bytes((EXAMPLES / "unet-onnx.onnx").read_bytes()[:200])
    summary = empty.ingest([model, tmp_path / "broken.onnx"])
    assert "1 added|m" in Page(summary).text
    assert f"Failed: {summary.failures[0]}" in Page(summary).text


def test_a_picture_needs_no_file_and_says_what_it_leaves_out(examples):
    picture = examples.draw("unet-torchscript", depth=1)
    texts = [element.text for element in ElementTree.fromstring(picture._repr_svg_()).iter()]
    assert picture.omissions == ["Folded 4 modules at depth 1."]
    assert picture.omissions[0] in texts


def test_memory_shows_the_figures_of_the_dumps_own_planner(examples):
    memory = examples.memory("resnet-training-somas")
    assert format_bytes(memory.arena_bytes) in Page(memory).text.partition("at_peak")[0]
