"""The `schema` command."""

import shutil
import textwrap
from collections import defaultdict
from typing import Any

from graphdb.cli import options
from graphdb.cli.opening import database_or_dumps
from graphdb.cli.printing import Output, print_result, print_table, say
from graphdb.database import connect
from graphdb.store.result import Result

# For each section of the glossary: its title, and its columns under the headings that suit it.
_SECTIONS = {
    "label": ("Labels", {"label": "name", "rows": "rows", "meaning": "description"}),
    "family": ("Labels of families", {"label": "name", "nodes": "rows", "meaning": "description"}),
    "relationship": ("Relationships", {"type": "name", "ends": "of", "meaning": "description"}),
    "property": ("Properties", {"of": "of", "property": "name", "type": "type", "meaning": "description"}),
    "key": (
        "Attribute keys and tags in use",
        {"of": "of", "key": "name", "rows": "rows", "meaning": "description"},
    ),
    "function": ("Functions", {"function": "name", "arguments": "of", "meaning": "description"}),
    "table": ("Tables, for SQL", {"table": "name", "a row is": "description"}),
    "view": ("Views, for SQL", {"view": "name", "a row is": "description"}),
}


def schema(
    paths: options.DumpPaths = None,
    output: options.OutputFormat = Output.TABLE,
    db: options.Db = options.DEFAULT_DB,
) -> None:
    """List the labels, properties and other words that queries can use.

    \b
    graphdb schema examples/
    """
    has_models = bool(paths) or db.exists()
    with database_or_dumps(db, paths) if has_models else connect() as database:
        words = database.schema()
        if output is Output.TABLE:
            print_schema(words)
        else:
            print_result(words, output)
    if not has_models:
        say(f"There is no database at {db}, so nothing is counted and no attribute keys are listed.")


def print_schema(words: Result) -> None:
    sections: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for row in words:
        sections[row[0]].append(dict(zip(words.columns, row, strict=True)))
    for section, (title, columns) in _SECTIONS.items():
        if rows := sections[section]:
            print(f"{title}\n")
            print_table(
                list(columns), [["" if row[c] is None else row[c] for c in columns.values()] for row in rows]
            )
            print()
        if section == "family":
            _print_kinds(sections["kind"])


def _print_kinds(kinds: list[dict[str, Any]]) -> None:
    by_family = defaultdict(list)
    for kind in kinds:
        by_family[kind["of"]].append(f"{kind['name']}({kind['rows']})" if kind["rows"] else kind["name"])
    indent, width = max(map(len, by_family)) + 2, max(shutil.get_terminal_size().columns, 60)
    print("Labels of kinds, with their numbers of nodes\n")
    for family, names in by_family.items():
        print(
            textwrap.fill(
                " ".join(names), width, initial_indent=family.ljust(indent), subsequent_indent=" " * indent
            )
        )
    print()
