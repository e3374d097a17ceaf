"""How soon the explorer shows what was clicked, timed inside Chromium."""

import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Locator, Page, sync_playwright

from benchmarks.inputs.folders import large_dumps
from benchmarks.measuring import Figure, at_most, graphdb, seconds
from benchmarks.workspace import Workspace

ROUNDS = 3
LISTED_MODELS = 10_000

# Gives the seconds from a click to the frame that is painted after `selector` has a new element.
_TIMED_CLICK = """async (target, selector) => {
    const found = (what) => document.querySelector(what);
    const [old, start] = [found(selector), performance.now()];
    target.dispatchEvent(new MouseEvent("click", {bubbles: true, cancelable: true}));
    await new Promise((resolve, reject) => new MutationObserver(() => {
        if (found("main [role=alert]")) reject(new Error(found("main [role=alert]").textContent));
        else if (![null, old].includes(found(selector))) resolve();
    }).observe(document.body, {childList: true, subtree: true}));
    await new Promise(requestAnimationFrame);
    await new Promise(setTimeout);
    return (performance.now() - start) / 1000;
}"""
_PICTURE, _ROW = ".viewport > svg", ".sheet tbody tr"


def pictures(space: Workspace) -> Iterator[Figure]:
    """The module is the first folded box. Where there is none, a frame is closed instead."""
    for dump in large_dumps(space.folder / "explored", space.large):
        database = space.folder / f"{dump.name}-explored.duckdb"
        graphdb("ingest", dump, "--db", database)
        first, opening = _best(database, _open_a_model_and_a_module)
        yield _within(2, f"the first picture of {dump.name}", first)
        yield _within(1, "opening a module in it", opening)


def model_list(space: Workspace) -> Iterator[Figure]:
    dumps, database = space.folder / "tiny", space.folder / "listed.duckdb"
    dumps.mkdir()
    for number in range(LISTED_MODELS):
        tensor = f"Float({number + 1}, 8)"
        text = f"graph(%x : {tensor}):\n  %y : {tensor} = aten::relu(%x)\n  return (%y)\n"
        (dumps / f"model-{number}.txt").write_text(text, "utf-8")
    graphdb("ingest", dumps, "--db", database)
    sorting, paging = _best(database, _sort_and_turn_the_page)
    yield _within(1, f"sorting a list of {LISTED_MODELS:,} models", sorting)
    yield _within(1, "its next page", paging)


def _open_a_model_and_a_module(page: Page) -> tuple[float, float]:
    first = _click(page.locator(_ROW), _PICTURE)
    page.locator(".panel h2").wait_for()
    folded = page.locator(".node.folded")
    return first, _click(folded if folded.count() else page.locator(".cluster text"), _PICTURE)


def _sort_and_turn_the_page(page: Page) -> tuple[float, float]:
    sorting = _click(page.get_by_role("link", name="Peak memory"), _ROW)
    return sorting, _click(page.get_by_role("button", name="Next"), _ROW)


def _click(target: Locator, selector: str) -> float:
    return float(target.first.evaluate(_TIMED_CLICK, selector))


def _within(limit: float, what: str, time: float) -> Figure:
    return at_most(1, what, time, "the limit", limit, seconds)


def _best(database: Path, job: Callable[[Page], tuple[float, ...]]) -> list[float]:
    """The best of each time. Every round has a new server and browser, so nothing is remembered."""
    rounds = []
    for _ in range(ROUNDS):
        with _explorer(database) as page:
            rounds.append(job(page))
    return [min(times) for times in zip(*rounds, strict=True)]


@contextmanager
def _explorer(database: Path) -> Iterator[Page]:
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    command = [sys.executable, "-m", "graphdb", "ui", "--no-browser", "--db", str(database)]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server,
        sync_playwright() as playwright,
    ):
        try:
            assert server.stdout
            browser = playwright.chromium.launch(executable_path=chromium)
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            page.goto(server.stdout.readline().strip())
            yield page
        finally:
            server.kill()
