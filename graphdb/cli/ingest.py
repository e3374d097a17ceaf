"""The commands that change the database: ingest and remove."""

from __future__ import annotations

from enum import StrEnum
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from graphdb.cli import options
from graphdb.cli.opening import existing_database
from graphdb.cli.printing import print_json, say
from graphdb.cli.progress import showing_progress
from graphdb.database import connect
from graphdb.display import counted, printable
from graphdb.errors import DumpError, Error

if TYPE_CHECKING:
    from graphdb.ingest.summary import DumpWarning, IngestSummary

_NAMES_SHOWN, _CHARACTERS_SHOWN = 10, 240
_WARNINGS_SHOWN = 20


class SummaryFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


def _option(flag: str, help_text: str, metavar: str | None = None, least: int | None = None) -> Any:
    return typer.Option(flag, help=help_text, metavar=metavar, min=least)


def ingest(
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH", help="Files, folders, globs, or - for standard input.")
    ],
    reader: Annotated[str | None, _option("--reader", "Read only dumps of this format.", "FORMAT")] = None,
    name: Annotated[str | None, _option("--name", "Name the model of a single file.", "NAME")] = None,
    tag: Annotated[list[str] | None, _option("--tag", "Tag the models. Can be repeated.", "K=V")] = None,
    include: Annotated[
        list[str] | None, _option("--include", "Read only the files that match.", "GLOB")
    ] = None,
    exclude: Annotated[
        list[str] | None, _option("--exclude", "Skip the files and folders that match.", "GLOB")
    ] = None,
    jobs: Annotated[int | None, _option("--jobs", "Worker processes. Default: one per core.", "N", 1)] = None,
    strict: Annotated[bool, _option("--strict", "Fail a dump that gives a warning.")] = False,
    prune: Annotated[bool, _option("--prune", "Remove models whose files are gone from PATH.")] = False,
    force_prune: Annotated[
        bool, _option("--force-prune", "Prune even under a folder that looks unmounted.")
    ] = False,
    max_bytes: Annotated[
        int | None, _option("--max-bytes", "The most that a file may unpack to. Default: 2 GiB.", "N", 1)
    ] = None,
    scheduler: Annotated[
        str | None, _option("--scheduler", "Parse the files on this Dask cluster.", "ADDRESS")
    ] = None,
    vocabulary: Annotated[
        Path | None, _option("--vocabulary", "A TOML file that gives kinds to ops of your own.", "FILE")
    ] = None,
    profile: Annotated[
        Path | None, _option("--profile", "A profile with the measured times of a single dump.", "FILE")
    ] = None,
    dim: options.Dims = None,
    shape: options.Shapes = None,
    output: Annotated[
        SummaryFormat, typer.Option("--output", "-o", help="json prints the summary on standard output.")
    ] = SummaryFormat.TEXT,
    db: options.Db = options.DEFAULT_DB,
) -> None:
    """Load dumps into the database. Unchanged files are passed over, and changed ones replaced.

    \b
    graphdb ingest examples/ --tag run=nightly
    """
    tags, sizes = options.key_values(tag, "--tag"), options.sizes(dim, shape)
    _check_usage(reader, name, tags)
    with connect(db) as database, showing_progress() as progress:
        summary = database.ingest(
            paths,
            reader=reader,
            name=name,
            tags=tags,
            include=include or (),
            exclude=exclude or (),
            jobs=jobs,
            strict=strict,
            prune=prune,
            force_prune=force_prune,
            max_bytes=max_bytes,
            scheduler=scheduler,
            progress=progress,
            vocabulary=vocabulary,
            profile=profile,
            **sizes,
        )
    if output is SummaryFormat.JSON:
        print_json(_as_json(summary))
    _print_summary(summary)
    if summary.failures:
        raise typer.Exit(1)


def remove(
    models: Annotated[list[str], typer.Argument(metavar="MODEL", help="Names, or globs of names.")],
    db: options.Db = options.DEFAULT_DB,
) -> None:
    """Remove models from the database. If one of them is not there, none is removed.

    \b
    graphdb remove alexnet-torchviz 'unet-*'
    """
    with existing_database(db) as database:
        names = database.remove(models)
    say(f"Removed {counted(len(names), 'model')}: {_listed(names)}")


def _check_usage(reader: str | None, name: str | None, tags: dict[str, str]) -> None:
    from graphdb.ingest.options import IngestOptions

    try:
        IngestOptions(reader=reader, name=name, tags=tags)
    except Error as error:
        raise typer.BadParameter(str(error)) from error


def _as_json(summary: IngestSummary) -> dict[str, Any]:
    def places(problems: list[DumpError] | list[DumpWarning]) -> list[dict[str, Any]]:
        return [{"source": item.source, "line": item.line, "cause": item.cause} for item in problems]

    return {**vars(summary), "failures": places(summary.failures), "warnings": places(summary.warnings)}


def _print_summary(summary: IngestSummary) -> None:
    for warning in summary.warnings[:_WARNINGS_SHOWN]:
        say(f"warning: {printable(str(warning))}")
    if len(summary.warnings) > _WARNINGS_SHOWN:
        say("warning: there are more. `graphdb show MODEL` lists a model's notes.")
    for failure in summary.failures:
        say(f"error: {printable(str(failure))}")
    changes = {"added": summary.added, "replaced": summary.replaced, "removed": summary.removed}
    for verb, names in changes.items():
        if names:
            say(f"{verb}: {_listed(names)}")
    counts = {
        **{verb: len(names) for verb, names in changes.items() if names or verb != "removed"},
        "unchanged": len(summary.unchanged),
        "skipped": summary.skipped,
        "failed": len(summary.failures),
    }
    say(", ".join(f"{count:,} {verb}" for verb, count in counts.items()))


def _listed(names: list[str]) -> str:
    lengths = accumulate(map(len, names[:_NAMES_SHOWN]))
    shown = max(1, sum(length <= _CHARACTERS_SHOWN for length in lengths))
    more = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return printable(", ".join(names[:shown])) + more
