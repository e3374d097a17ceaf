"""The manual is true: its sessions and programs run as shown, and its links lead somewhere."""

import re
import shlex
import shutil
from itertools import pairwise

import pytest

from graphdb.cli.reference import reference
from tests import commands
from tests.casefile import read_cases
from tests.paths import EXAMPLES, ROOT
from tests.test_cases import check_case

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SHOWN_CHECKOUT = "/home/you/graphdb"


def blocks(page, languages):
    return re.findall(rf"^```({languages})\n(.*?)^```$", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def session(page):
    """Each graphdb command of a page, with the lines that it is shown to print and its exit status."""
    for language, block in blocks(page, "console|sh"):
        text = block.replace("\\\n", "")
        steps = (
            re.split(r"^\$ ", text, flags=re.MULTILINE)[1:] if language == "console" else text.splitlines()
        )
        for step, following in pairwise([*steps, ""]):
            command, *shown = step.splitlines()
            program, *arguments = shlex.split(command, comments=True)
            if program == "graphdb":
                yield arguments, shown, int(following.split()[-1]) if following.startswith("echo $?") else 0


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    shutil.copytree(ROOT / "docs" / "samples", tmp_path / "docs" / "samples")
    (tmp_path / "docs" / "images").mkdir()
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    "name", ["README.md", "docs/recipes.md", "docs/reports.md", "docs/saved-queries.md", "docs/sizes.md"]
)
def test_the_commands_of_a_page_print_what_is_shown(checkout, examples_file, name):
    if name not in ("README.md", "docs/recipes.md"):
        shutil.copyfile(examples_file, "graphs.duckdb")
    steps = list(session(ROOT / name))
    assert steps
    for arguments, shown, status in steps:
        run = commands.graphdb(*arguments)
        assert run.returncode == status, run.stderr
        printed = run.stdout.replace(str(checkout), SHOWN_CHECKOUT).splitlines()
        # A query without ORDER BY promises no order.
        if "..." in shown:
            assert [line for line in shown if line not in printed] == ["..."], arguments
        elif shown:
            assert sorted(printed) == sorted(shown), arguments


@pytest.mark.parametrize("name", ["python.md", "reports.md"])
def test_the_program_of_a_page_runs(checkout, name):
    [(_, program)] = blocks(ROOT / "docs" / name, "python")
    names = {}
    exec(program, names)
    assert "db" in names


def test_the_example_of_a_case_passes(tmp_path):
    [(_, text)] = blocks(ROOT / "docs" / "development.md", "text")
    (tmp_path / "example.cases").write_text(text)
    [case] = read_cases(tmp_path / "example.cases", "example")
    check_case(case, tmp_path)


def test_the_command_reference_is_current():
    assert (ROOT / "docs" / "commands.md").read_text("utf-8") == reference(), "It is stale. Run: make docs"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https://)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.is_file(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
