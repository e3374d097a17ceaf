"""The arguments and options that several commands share."""

import json
from collections.abc import Container, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from graphdb.cli.printing import Output
from graphdb.query.textfile import read_text

DEFAULT_DB = Path("graphs.duckdb")

Db = Annotated[Path, typer.Option("--db", envvar="GRAPHDB_DB", metavar="FILE", help="The database.")]
OutputFormat = Annotated[Output, typer.Option("--output", "-o", help="How to print the results.")]
ModelGlobs = Annotated[
    list[str] | None, typer.Option("--model", metavar="GLOB", help="Only models named so. Can be repeated.")
]
TagFilters = Annotated[
    list[str] | None, typer.Option("--tag", metavar="K=V", help="Only models tagged so. Can be repeated.")
]
Params = Annotated[
    list[str] | None,
    typer.Option("--param", metavar="K=V", help="The value of $K: JSON, else text; @FILE is a file's lines."),
]
TextFile = Annotated[Path | None, typer.Option("--file", metavar="FILE", help="Read the text from a file.")]
Timeout = Annotated[
    float | None, typer.Option("--timeout", metavar="SECONDS", min=0.001, help="Give up after this long.")
]
Explain = Annotated[bool, typer.Option("--explain", help="Print the SQL in place of running it.")]
ExitCode = Annotated[bool, typer.Option("--exit-code", help="Exit with status 1 if there are any rows.")]
DumpPaths = Annotated[
    list[str] | None,
    typer.Argument(metavar="PATH", help="Ask these dumps or folders, in place of the database."),
]


def key_values(pairs: Sequence[str] | None, option: str) -> dict[str, str]:
    """The `K=V` values of a repeated option."""
    found: dict[str, str] = {}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not key or not equals:
            raise typer.BadParameter(f"expected K=V, not {pair!r}", param_hint=option)
        if found.setdefault(key, value) != value:
            raise typer.BadParameter(f"{key!r} is given two values", param_hint=option)
    return found


def parameters(pairs: Sequence[str] | None, verbatim: Container[str] = ()) -> dict[str, Any]:
    """The values of --param. Those named in `verbatim` stay text."""
    texts = {key.removeprefix("$"): text for key, text in key_values(pairs, "--param").items()}
    return {name: text if name in verbatim else _parameter(text) for name, text in texts.items()}


def text_and_paths(text: str | None, paths: list[str] | None, file: Path | None) -> tuple[str, list[str]]:
    """A command's query or SQL, and its dumps. With --file, the first argument is already a dump."""
    if file is not None:
        return read_text(file), [*([] if text is None else [text]), *(paths or [])]
    if text is None:
        raise typer.BadParameter("give a TEXT, or --file")
    return read_text(Path(text)) if text == "-" else text, paths or []


def _parameter(text: str) -> Any:
    if text.startswith("@"):
        return [line.strip() for line in read_text(Path(text[1:])).splitlines() if line.strip()]
    try:
        return json.loads(text, parse_constant=str)
    except (ValueError, RecursionError):
        return text
