"""What the report commands share: their argument, and the parts of their text."""

import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import fields
from typing import Annotated, Any

import typer

from graphdb.cli.printing import Output, print_json, print_result, say
from graphdb.display import format_bytes, printable
from graphdb.store.result import Result

MODEL_HELP = "A model's name, or a dump file; FILE#2 is the second dump in a file."
Model = Annotated[str, typer.Argument(metavar="MODEL", help=MODEL_HELP)]

UNKNOWN = "unknown"
_TEXT_WIDTH = 100


def records(result: Result) -> Iterator[dict[str, Any]]:
    """Each row by the names of its columns."""
    return (dict(zip(result.columns, row, strict=True)) for row in result)


def print_report(report: Any, output: Output, print_text: Callable[[Any], None], rows: Result) -> None:
    """Print a report for people, or all of it as JSON, or in any other format its main `rows`."""
    if output is Output.TABLE:
        print_text(report)
    elif output is Output.JSON:
        print_document(report)
    else:
        print_result(rows, output)
        say_caveats(report.caveats)


def print_document(report: Any) -> None:
    """Print a report as one JSON object, with each of its tables as an array of objects."""
    parts = {field.name: getattr(report, field.name) for field in fields(report)}
    print_json(
        {key: list(records(part)) if isinstance(part, Result) else part for key, part in parts.items()}
    )


def print_facts(facts: Iterable[tuple[str, str, Sequence[str]]]) -> None:
    """Print each label with its value, and below the value any remarks on it."""
    facts = list(facts)
    width = max(len(label) for label, _, _ in facts) + 2
    for label, value, remarks in facts:
        print(f"{label:{width}}{printable(value)}")
        for remark in remarks:
            print(textwrap.indent(_wrapped(printable(remark), _TEXT_WIDTH - width), " " * width))


def _wrapped(text: str, width: int) -> str:
    """Options stay on one line, so that they can be copied."""
    return text if " --" in text else textwrap.fill(text, width)


def say_caveats(caveats: Iterable[str]) -> None:
    for caveat in caveats:
        say(f"note: {printable(caveat)}")


def exact_count(count: int | None) -> str:
    return UNKNOWN if count is None else f"{count:,}"


def at_least(text: str, left_out: int | None) -> str:
    """A total that leaves something out must not pass for the whole."""
    return f"at least {text}" if left_out and text != UNKNOWN else text


def exact_size(size: int | None) -> str:
    if size is None:
        return UNKNOWN
    return format_bytes(size) if size < 1024 else f"{format_bytes(size)} ({size:,} bytes)"


class Count(int):
    """A number that a table shows with separators, and still aligns as a number."""

    def __str__(self) -> str:
        return f"{self:,}"


def count_cell(count: int | None) -> Count | str:
    return "?" if count is None else Count(count)
