"""Runs every example of the query language's pages, and holds their tables to the declarations."""

import ast
import json
import re

import pytest

import graphdb
from graphdb.query.parsing.syntax import AGGREGATE_NAMES
from graphdb.query.sql.expressions.aggregates import AGGREGATES
from graphdb.query.sql.expressions.functions import FUNCTIONS
from graphdb.query.words import REL_TABLES, RELATIONSHIPS
from tests.paths import EXAMPLES, ROOT

PAGES = {name: (ROOT / "docs" / f"query-{name}.md").read_text("utf-8") for name in ("tutorial", "reference")}
PARAMETERS = {"model": "unet-onnx", "supported": ["Conv", "Relu", "MaxPool"]}
# A query, then either the table of its rows or the text of its error.
EXAMPLE = re.compile(r"```cypher\n(.*?)\n```\n\n((?:\|[^\n]*\n)+|```text\n.*?```\n)?", re.DOTALL)


@pytest.fixture(scope="module")
def db():
    with graphdb.connect() as database:
        database.ingest(EXAMPLES, jobs=1)
        yield database


def table_row(cells):
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"


def answer(db, text):
    try:
        result = db.query(text, PARAMETERS)
    except graphdb.QueryError as error:
        return f"```text\n{error}\n```\n"
    rows = [[value if isinstance(value, str) else json.dumps(value) for value in row] for row in result]
    return "".join(map(table_row, [result.columns, ["---"] * len(result.columns), *rows]))


def function_rows(functions):
    return "".join(
        table_row([f"`{function.signature}`", function.comment]) for function in functions.values()
    )


def relationship_rows():
    rows = []
    for name, comment in RELATIONSHIPS.items():
        links = [link for link in REL_TABLES.values() if link.type == name]
        rows.append(
            table_row([f"`{name}`", ", ".join(link.source for link in links), links[0].target, comment])
        )
    return "".join(rows)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        pytest.param(*example, id=f"{name}-{number}")
        for name, page in PAGES.items()
        for number, example in enumerate(EXAMPLE.findall(page), start=1)
    ],
)
def test_an_example_gives_what_is_shown(db, text, shown):
    assert answer(db, text) == shown


def compiler_examples():
    """A query and its SQL, from the page on the compiler and from each module that compiles patterns."""
    page = (ROOT / "docs" / "compiler.md").read_text("utf-8")
    yield pytest.param(*re.findall(r"```(?:cypher|sql)\n(.*?)```", page, re.DOTALL), id="page")
    for path in sorted((ROOT / "graphdb" / "query" / "sql").rglob("*.py")):
        docstring = ast.get_docstring(ast.parse(path.read_text("utf-8")))
        if example := re.search(r"    (MATCH .*)\n\nbecomes\n\n((?:    .*\n?)+)", docstring):
            yield pytest.param(*example.groups(), id=path.stem)


@pytest.mark.parametrize(("text", "shown"), list(compiler_examples()))
def test_an_example_compiles_to_what_is_shown(db, text, shown):
    """White space aside, and with `...` for anything."""
    pattern = ".*".join(map(re.escape, "".join(shown.split()).split("...")))
    assert re.fullmatch(pattern, "".join(db.explain(text).split()))


def test_the_parser_knows_every_aggregate():
    assert {*AGGREGATES, "count(*)"} == AGGREGATE_NAMES


def test_the_reference_lists_every_function_and_relationship():
    for rows in (function_rows(FUNCTIONS), function_rows(AGGREGATES), relationship_rows()):
        assert f"--- |\n{rows}\n" in PAGES["reference"]
