"""The users' jobs, done in Chromium."""

import re
import shutil
from xml.etree import ElementTree

from playwright.sync_api import expect

import graphdb
from tests.paths import EXAMPLES
from tests.store.helpers import wait_until, write_chains
from tests.ui.conftest import MARKUP
from tests.ui.running import ENDLESS_SQL, exploring


def shown(page, selector, text=None):
    return page.locator(selector, has_text=text).filter(visible=True)


def rows(page):
    return shown(page, ".table tbody tr")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def downloaded(page, name):
    with page.expect_download() as download:
        button(page, name).click()
    return download.value.suggested_filename, download.value.path().read_text("utf-8")


def run(page, text):
    page.get_by_role("textbox", name="Query").fill(text)
    page.keyboard.press("Control+Enter")


def test_find_a_model_in_the_list_and_open_it(page):
    page.goto("#/models?search=unet-o")
    page.get_by_role("link", name="Steps").click()
    expect(rows(page).first).to_contain_text("unet-openvino-int8")
    page.get_by_label("Filter by name").clear()
    page.get_by_label("Tag", exact=True).select_option("run=7")
    expect(rows(page)).to_have_text([re.compile("timed.*1.23 ms.*run=7")])
    page.go_back()
    page.get_by_label("Filter by name").fill("UNET")
    page.get_by_label("Format").select_option("openvino")
    expect(shown(page, "tfoot")).to_contain_text(re.compile("2 models.*48.82 M"))
    page.get_by_label("Filter by name").fill("unet-x")
    expect(shown(page, ".empty")).to_contain_text("No model passes these filters")
    page.get_by_label("Filter by name").fill("*int8")
    expect(rows(page)).to_have_count(1)
    page.keyboard.press("Enter")
    expect(shown(page, ".panel h2")).to_have_text("unet-openvino-int8")
    expect(shown(page, ".viewport .node").first).to_be_in_viewport()
    expect(shown(page, ".viewport")).to_be_focused()


def test_open_and_close_modules_in_place_and_go_back(page):
    page.goto("#/graph?model=transformer-dynamic")
    boxes, folded = shown(page, ".viewport .node"), shown(page, ".node.folded", "qkv")
    expect(folded).to_have_count(1)
    count, top = boxes.count(), folded.bounding_box()["y"]
    folded.click()
    expect(boxes).to_have_count(count + 1)
    frame = shown(page, ".cluster", "qkv")
    assert abs(frame.bounding_box()["y"] - top) < 3
    frame.locator("text").click()
    expect(boxes).to_have_count(count)
    page.go_back()
    page.reload()
    expect(boxes).to_have_count(count + 1)
    button(page, "Show each copy").click()
    expect(shown(page, ".viewport", "layers.1")).to_be_visible()


def test_close_a_loops_body(page):
    page.goto("#/graph?model=elman-openvino")
    expect(shown(page, ".viewport .node", "Tanh").first).to_be_visible()
    shown(page, ".cluster", "(in ").locator("text").first.click()
    expect(shown(page, ".node.folded", "(in ").first).to_be_visible()


def test_search_for_a_node_and_walk_to_its_neighbours(page):
    page.goto("#/graph?model=unet-export")
    expect(shown(page, ".legend")).to_contain_text("Convolution")
    panel = shown(page, ".panel")
    expect(panel).to_contain_text("24.41 M")
    page.keyboard.press("/")
    page.keyboard.type("conv2d_1")
    expect(shown(page, "[aria-selected]")).to_contain_text("conv2d_1Conv")
    page.keyboard.press("Enter")
    for fact in (
        "MACs1,179,648",
        "kernel[3, 3]",
        "float32[2, 4, 64, 64]128.0 KiB",
        "41 steps",
        "export.txt:11",
    ):
        expect(panel).to_contain_text(fact)
    expect(shown(page, ".node.chosen")).to_be_in_viewport()
    panel.get_by_role("link", name="Concat cat_3").click()
    expect(shown(page, ".node.chosen")).to_contain_text("Concat")
    expect(shown(page, ".node.chosen")).to_be_in_viewport()
    expect(shown(page, ".panel .subtitle")).to_contain_text("cat_3")  # the panel comes after the picture
    button(page, "Neighbours").click()
    expect(shown(page, ".viewport .node")).to_have_count(4)


def test_pan_zoom_and_walk_the_graph_by_keyboard(page):
    page.goto("#/graph?model=transformer-dynamic")
    picture, chosen = shown(page, ".viewport > svg"), shown(page, ".node.chosen")
    before = picture.bounding_box()
    page.mouse.move(40, 300)
    page.mouse.down()
    page.mouse.move(90, 330, steps=3)
    page.mouse.up()
    assert round(picture.bounding_box()["x"] - before["x"]) == 50
    page.keyboard.press("+")
    assert picture.bounding_box()["width"] > 1.2 * before["width"]
    shown(page, ".viewport .node", "norm1").click()
    expect(shown(page, ".panel")).to_contain_text(re.compile(r"^LayerNorm.*Source\S+\.py:\d+"))
    page.keyboard.press("ArrowDown")
    expect(chosen).to_contain_text("qkv")
    page.keyboard.press("Enter")
    expect(shown(page, ".cluster", "qkv")).to_be_visible()
    expect(chosen).to_contain_text("MatMul")
    page.keyboard.press("Backspace")
    expect(shown(page, ".node.chosen.folded")).to_contain_text("qkv")
    page.keyboard.press("4")
    expect(page).to_have_title("transformer-dynamic · Memory · graphdb")


def test_bind_sizes_colour_by_cost_and_save_the_picture(page):
    page.goto("#/graph?model=transformer-dynamic&colour=macs")
    expect(shown(page, ".legend")).to_have_text("No op here has a known cost.unknown")
    page.get_by_label("batch").fill("8")
    page.get_by_label("sequence").fill("512")
    button(page, "Apply").click()
    expect(shown(page, ".panel")).to_contain_text("2.68 G")
    expect(shown(page, ".viewport")).to_contain_text("[8, 512, 128]")
    name, content = downloaded(page, "Save SVG")
    fills = {element.get("fill") for element in ElementTree.fromstring(content).iter()}
    assert (name, "rgb(247,112,66)" in fills) == ("transformer-dynamic.svg", True)
    assert "MACs: from pale to orange" in content
    page.get_by_role("link", name="Memory").click()
    expect(shown(page, ".timeline")).to_contain_text("68.0 MiB")


def test_write_a_query_with_completion_and_see_its_rows_lit(page):
    page.goto("#/query?model=unet-export")
    expect(shown(page, ".empty")).to_contain_text("Ask a question")
    editor = page.get_by_role("textbox", name="Query")
    with page.expect_response("**/words"):
        editor.fill("MATCH (c:Conv)-->(t:Tensor) WHERE ")
    page.keyboard.type("t.lifet", delay=30)
    expect(page.get_by_role("option")).to_have_text([re.compile("^lifetime")])
    page.keyboard.press("Tab")
    page.keyboard.insert_text(" > 20\nRETURN c.nmae ORDER BY t.lifetime")
    page.keyboard.press("Control+Enter")
    expect(shown(page, ".editor mark")).to_contain_text("nmae")
    expect(page.get_by_role("alert")).to_contain_text(re.compile("Line 2, column 10: .*Did you mean 'name'"))
    run(page, editor.input_value().replace("nmae", "name"))
    expect(rows(page)).to_have_text(["conv2d_3", "conv2d_1"])
    rows(page).first.click()
    expect(shown(page, ".node.lit")).to_have_count(1)
    expect(shown(page, ".panel .subtitle")).to_contain_text("conv2d_3")
    button(page, "Whole model").click()
    expect(shown(page, ".viewport .node", "Output")).to_be_attached()
    page.keyboard.press("n")
    expect(shown(page, ".panel .subtitle")).to_contain_text("conv2d_1")
    expect(shown(page, ".node.lit.chosen")).to_be_in_viewport()
    expect(shown(page, ".viewport .node", "Output")).to_be_attached()
    page.get_by_role("link", name="Row 2 of 2").click()
    expect(rows(page)).to_have_count(2)


def test_run_a_saved_query_from_its_form(page):
    page.goto("#/query")
    page.get_by_role("textbox", name="Query").fill("MATCH (unfinished")
    page.get_by_label("Filter", exact=True).fill("border")
    shown(page, ".library a").click()
    expect(shown(page, ".empty")).to_contain_text("It needs $scope")
    page.go_back()
    expect(page.get_by_role("textbox", name="Query")).to_have_value("MATCH (unfinished")
    page.go_forward()
    page.get_by_label("Filter", exact=True).clear()
    expect(shown(page, ".empty")).to_contain_text("It needs $scope")
    page.get_by_label("$scope").fill("dwon.0")
    button(page, "Run").click()
    expect(page.get_by_role("alert")).to_contain_text("Did you mean 'down/0'")
    page.get_by_role("link", name="largest-weights").click()
    page.get_by_label("$top").fill("150")
    page.keyboard.press("Enter")
    expect(shown(page, ".pager")).to_contain_text("1 to 100 of 150")
    expect(shown(page, ".notice.warning").first).to_contain_text("unknown")
    button(page, "Next").click()
    expect(rows(page)).to_have_count(50)
    name, content = downloaded(page, "Download CSV")
    assert (name, len(content.splitlines())) == ("largest-weights.csv", 151)


def test_cancel_sql_that_runs_on(page, explorer):
    page.goto("#/query")
    button(page, "SQL").click()
    run(page, ENDLESS_SQL)
    wait_until(explorer.is_working)
    button(page, "Cancel").click()
    expect(shown(page, ".empty")).to_contain_text("Cancelled")
    wait_until(lambda: not explorer.is_working())
    run(page, "SELECT 6 * 7")
    expect(rows(page)).to_have_text(["42"])


def test_ask_sql_at_other_sizes(page):
    page.goto("#/query?model=transformer-dynamic&sql=SELECT macs FROM model")
    page.get_by_label("batch").fill("8")
    page.get_by_label("sequence").fill("512")
    button(page, "Apply").click()
    expect(rows(page)).to_have_text(["2,684,354,560"])


def test_go_from_a_step_of_the_timeline_to_a_tensor_in_the_graph(page):
    page.goto("#/memory?model=resnet-training-somas")
    summary = shown(page, ".summary strong")
    expect(summary).to_have_text("Step 53: 5.2 MiB in 38 tensors")
    page.get_by_role("slider").click(position={"x": 2, "y": 100})
    expect(summary).to_have_text("Step 0: 512.0 KiB in 1 tensor")
    page.keyboard.press("ArrowRight")
    expect(summary).to_contain_text("Step 1:")
    rows(page).first.click()
    expect(shown(page, ".panel .subtitle")).to_contain_text("Conv2D-op333")
    expect(shown(page, ".edge.lit").first).to_be_attached()


def test_compare_two_models_and_find_a_change_in_the_graph(page):
    page.goto("#/diff?before=unet-openvino")
    expect(shown(page, ".empty")).to_contain_text("Compare two models")
    page.get_by_role("combobox", name="After").fill("int8")
    page.get_by_role("option", name="unet-openvino-int8").click()
    expect(shown(page, ".summary")).to_contain_text("69 added")
    before, after = shown(page, ".side").all()
    expect(after.locator(".node.added").first).to_be_in_viewport()
    expect(before.locator(".node").first).to_be_visible()
    expect(before.locator(".node:is(.added, .removed, .changed)")).to_have_count(0)
    shown(page, "tbody tr", "Convert_141537").click()  # on a weight, which the whole picture lacks
    expect(after.locator(".node.added.chosen")).to_contain_text("Cast")
    page.get_by_role("button", name="Patterns").click()
    expect(rows(page).first).to_contain_text(re.compile(r"\d+ ..* added"))
    button(page, "Swap").click()
    expect(before.locator(".node.removed").first).to_be_in_viewport()


def test_names_stay_text_in_every_view(page):
    page.goto("")
    shown(page, "tbody tr", "onerror").click()
    expect(shown(page, ".panel h2")).to_have_text(MARKUP)
    shown(page, ".viewport .node", "Relu").click()
    expect(shown(page, ".panel .subtitle")).to_contain_text(MARKUP)
    button(page, "Memory here").click()
    expect(rows(page)).to_contain_text(MARKUP + "y")
    page.goto("#/query")
    run(page, "MATCH (n:Relu) WHERE n.name STARTS WITH '<' RETURN n.name AS `<img src=x>`")
    expect(rows(page)).to_have_text([MARKUP])
    expect(page.locator("main :is(img, script)")).to_have_count(0)


def test_the_theme_follows_the_system_until_it_is_switched(page):
    page.emulate_media(color_scheme="dark")
    page.goto("#/graph?model=nothing")
    expect(page.get_by_role("alert")).to_contain_text("There is no model named 'nothing'")
    expect(page.locator("body")).to_have_css("background-color", "rgb(18, 20, 25)")
    button(page, "Theme").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 247, 249)")


def test_new_models_appear_as_they_are_ingested(page, examples_file, tmp_path):
    path = shutil.copyfile(examples_file, tmp_path / "graphs.duckdb")
    with graphdb.connect(path) as db:
        db.remove("*")
    with exploring("--db", path) as explorer:
        page.goto(explorer.url)
        expect(shown(page, ".empty")).to_contain_text("graphdb ingest PATH")
        write_chains(tmp_path / "dumps", 3)
        with graphdb.connect(path) as db:
            db.ingest(tmp_path / "dumps", jobs=1)
        expect(rows(page)).to_have_count(3)
        name = shown(page, "td.name").first.inner_text()
        with page.expect_response("**/readings"):
            rows(page).first.click()
        [dump] = (tmp_path / "dumps").glob(f"{name}.*")
        shutil.copyfile(EXAMPLES / "unet-export.txt", dump)
        with graphdb.connect(path) as db:
            assert db.ingest(tmp_path / "dumps", jobs=1).replaced == [name]
        expect(page.get_by_role("status")).to_contain_text(f"{name} changed")
        expect(shown(page, ".panel")).to_contain_text("24.41 M")
    expect(page.get_by_role("alert")).to_contain_text("The explorer has stopped")
