import shutil

import onnx.helper
import pytest

import graphdb
from tests.paths import DUMPS, EXAMPLES
from tests.store.helpers import write
from tests.ui.running import exploring

MARKUP = "<img src=x onerror=alert(1)></text><script>alert(2)</script>'\"&amp;"
CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]


def marked_up_model(path):
    """Every name that the page shows is markup."""
    x, y = (onnx.helper.make_tensor_value_info(MARKUP + end, onnx.TensorProto.FLOAT, [2]) for end in "xy")
    node = onnx.helper.make_node("Relu", [x.name], [y.name], name=MARKUP)
    graph = onnx.helper.make_graph([node], MARKUP, [x], [y])
    onnx.save(onnx.helper.make_model(graph, producer_name=MARKUP), path)
    return path


@pytest.fixture(scope="session")
def explorer(examples_file, tmp_path_factory):
    """The examples; a copy of one with a profile and a tag; a model with a loop; and one named in markup."""
    folder = tmp_path_factory.mktemp("explorer")
    shutil.copyfile(examples_file, folder / "graphs.duckdb")
    with graphdb.connect(folder / "graphs.duckdb") as db:
        ops = db.query("MATCH (n:Op) RETURN n.name, n.step", models="unet-onnx")
        times = write(folder / "times.csv", "name,time_us\n" + "".join(f"{n},{s + 1}\n" for n, s in ops))
        timed = shutil.copyfile(EXAMPLES / "unet-onnx.onnx", folder / "timed.onnx")
        assert db.ingest(timed, tags={"run": "7"}, profile=times).added
        assert db.ingest(DUMPS / "elman-openvino.xml").added
        assert db.ingest(marked_up_model(folder / "m.onnx"), name=MARKUP, tags={"k": MARKUP}).added
    with exploring("--db", "graphs.duckdb", cwd=folder) as running:
        yield running


@pytest.fixture(scope="session")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)


@pytest.fixture
def page(browser, explorer):
    """A tab in which no script may fail, break the content security policy or ask another host."""
    faults = []
    with browser.new_context(base_url=explorer.url, viewport={"width": 1440, "height": 900}) as context:
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda asked: "//127.0.0.1:" in asked.url or faults.append(asked.url))
        yield page
    assert faults == []
