"""Writing rows to standard output, as they arrive, in each of the --output formats."""

import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from enum import StrEnum
from itertools import chain, islice
from typing import Any

from graphdb.display import (
    format_bytes,
    format_value,
    is_number,
    printable,
    printable_lines,
    to_json,
    write_csv,
)
from graphdb.store.result import Result

Cells = Sequence[Any]  # of one row

# Column widths come from this many rows, so that a large result starts to print at once.
_ROWS_MEASURED = 2000
# A longer cell is printed whole, but does not widen its column.
_WIDEST_COLUMN = 100
_MARKDOWN_SYNTAX = re.compile(r"[\\`*|<\[&~$]|(?<![^\W_])_|_(?![^\W_])")


class Output(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    JSONL = "jsonl"
    MARKDOWN = "markdown"


def print_result(result: Result, output: Output = Output.TABLE) -> int:
    """Print the rows and return how many there were."""
    count = 0

    def rows() -> Iterator[Cells]:
        nonlocal count
        for row in result:
            count += 1
            yield row

    with suppress(BrokenPipeError):  # `| head` has seen enough, which is no failure
        if output is Output.TABLE:
            print_table(result.columns, rows(), result.byte_columns)
        else:
            _WRITERS[output](result.columns, rows())
    return count


def print_table(columns: Sequence[str], rows: Iterable[Cells], byte_columns: Collection[str] = ()) -> None:
    """Print aligned columns, numbers to the right. No cell is wrapped or cut, so that names can be copied."""
    rows = iter(rows)
    measured = list(islice(rows, _ROWS_MEASURED))
    formats = [_format_size if column in byte_columns else format_value for column in columns]
    numeric = [any(is_number(row[index]) for row in measured) for index in range(len(columns))]

    def cells(row: Cells) -> list[str]:
        return [format_cell(value) for format_cell, value in zip(formats, row, strict=True)]

    header, body = [printable(column) for column in columns], [cells(row) for row in measured]
    widths = [min(max(map(_width, column)), _WIDEST_COLUMN) for column in zip(header, *body, strict=True)]
    for line in chain([header, ["-" * width for width in widths]], body, map(cells, rows)):
        sys.stdout.write("  ".join(map(_pad, line, widths, numeric)).rstrip() + "\n")


def print_json(value: Any) -> None:
    """Print one JSON document."""
    print(_json_text(value, indent=2))


def say(message: str) -> None:
    """Tell the user something that is not a result, on standard error."""
    print(printable_lines(message), file=sys.stderr)


def _json_text(value: Any, indent: int | None = None) -> str:
    """JSON is UTF-8. In ASCII it is that too, whatever the encoding of the output."""
    return to_json(value, indent, ascii_only=sys.stdout.encoding not in ("utf-8", "UTF-8", None))


def _format_size(value: Any) -> str:
    return format_bytes(float(value)) if is_number(value) else format_value(value)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _pad(text: str, width: int, to_the_right: bool) -> str:
    space = " " * (width - _width(text))
    return space + text if to_the_right else text + space


def _objects(columns: Sequence[str], rows: Iterable[Cells]) -> Iterator[str]:
    keys: list[str] = []
    for column in columns:  # SQL lets columns share a name, and an object would keep only the last
        key, copy = column, 1
        while key in keys:
            copy += 1
            key = f"{column}_{copy}"
        keys.append(key)
    return (_json_text(dict(zip(keys, row, strict=True))) for row in rows)


def _write_json(columns: Sequence[str], rows: Iterable[Cells]) -> None:
    separator = "["
    for text in _objects(columns, rows):
        sys.stdout.write(separator + text)
        separator = ",\n "
    print("[]" if separator == "[" else "]")


def _write_jsonl(columns: Sequence[str], rows: Iterable[Cells]) -> None:
    sys.stdout.writelines(text + "\n" for text in _objects(columns, rows))


def _markdown_cell(value: Any) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", format_value(value))


def _write_markdown(columns: Sequence[str], rows: Iterable[Cells]) -> None:
    for row in chain([columns, ["---"] * len(columns)], rows):
        sys.stdout.write(f"| {' | '.join(map(_markdown_cell, row))} |\n")


_WRITERS: dict[Output, Callable[[Sequence[str], Iterable[Cells]], None]] = {
    Output.CSV: lambda columns, rows: write_csv(sys.stdout, columns, rows),
    Output.JSON: _write_json,
    Output.JSONL: _write_jsonl,
    Output.MARKDOWN: _write_markdown,
}
