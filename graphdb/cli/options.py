"""The arguments and options that several commands share."""

import json
import re
from collections.abc import Container, Sequence
from pathlib import Path
from typing import Annotated, Any, TypedDict

import typer

from graphdb.cli.printing import Output
from graphdb.query.textfile import read_text

DEFAULT_DB = Path("graphs.duckdb")

Db = Annotated[Path, typer.Option("--db", envvar="GRAPHDB_DB", metavar="FILE", help="The database.")]
OutputFormat = Annotated[
    Output, typer.Option("--output", "-o", metavar="FORMAT", help="table, csv, json, jsonl or markdown.")
]
ModelGlobs = Annotated[
    list[str] | None,
    typer.Option("--model", metavar="GLOB", help="Only models whose name matches. Can be repeated."),
]
TagFilters = Annotated[
    list[str] | None, typer.Option("--tag", metavar="K=V", help="Only models with this tag. Can be repeated.")
]
Params = Annotated[
    list[str] | None,
    typer.Option(
        "--param",
        metavar="K=V",
        help="The value of $K: JSON, text, or @FILE for a list of that file's lines.",
    ),
]
TextFile = Annotated[Path | None, typer.Option("--file", metavar="FILE", help="Read TEXT from a file.")]
Timeout = Annotated[
    float | None, typer.Option("--timeout", metavar="SECONDS", min=0.001, help="Give up after this long.")
]
Explain = Annotated[bool, typer.Option("--explain", help="Print the SQL instead of running it.")]
ExitCode = Annotated[bool, typer.Option("--exit-code", help="Exit with status 1 if there are any rows.")]
Strict = Annotated[bool, typer.Option("--strict", help="Exit with status 3 if the answer has a warning.")]
Dims = Annotated[
    list[str] | None,
    typer.Option("--dim", metavar="NAME=N", help="The size of a dynamic dimension. Can be repeated."),
]
Shapes = Annotated[
    list[str] | None,
    typer.Option("--shape", metavar="INPUT=N,N", help="The shape of an input. Can be repeated."),
]
DumpPaths = Annotated[
    list[str] | None,
    typer.Argument(metavar="PATH", help="Dumps or folders to use instead of the database."),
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


class Sizes(TypedDict):
    """--dim and --shape, as the keywords of the Python API."""

    dims: dict[str, int]
    shapes: dict[str, list[int]]


NO_SIZES = Sizes(dims={}, shapes={})


def sizes(dims: Sequence[str] | None, shapes: Sequence[str] | None) -> Sizes:
    listed = size_lists(dims, "--dim")
    for name, values in listed.items():
        if len(values) > 1:
            advice = "Only `graphdb fit` takes several, and --shape takes the shape of an input"
            raise typer.BadParameter(f"{name!r} is given {len(values)} sizes. {advice}", param_hint="--dim")
    return Sizes(dims={name: size for name, [size] in listed.items()}, shapes=size_lists(shapes, "--shape"))


def size_lists(pairs: Sequence[str] | None, option: str) -> dict[str, list[int]]:
    """The values of a repeated `NAME=8,512`. People also write `8x512` and `[8, 512]`."""
    found: dict[str, list[int]] = {}
    for name, text in key_values(pairs, option).items():
        words = re.split(r"\s*[,x]\s*", text.strip("[]() ,"))
        if option == "--shape" and text == "[]":
            found[name] = []
        elif all(re.fullmatch(r"[0-9]{1,18}", word) for word in words):
            found[name] = [int(word) for word in words]
        else:
            raise typer.BadParameter(
                f"{name!r} needs whole numbers from 0 up, not {text!r}", param_hint=option
            )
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
