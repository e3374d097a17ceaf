"""Results and reports as HTML, which is how a notebook shows them. Every value is escaped here."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from numbers import Number
from typing import Any, Protocol

from graphdb.display import counted, format_bytes, format_time, format_value, printable

_RESULT_ROWS, _REPORT_ROWS = 50, 12
_CELL_WIDTH = 200  # characters
_MOST_LINES = 20  # of warnings


class Table(Protocol):
    columns: list[str]
    byte_columns: frozenset[str]
    warnings: list[str]

    def _head(self, count: int) -> tuple[Sequence[Sequence[Any]], int | None]: ...


def result_html(result: Table) -> str:
    return f"<div>{_notes(result.warnings)}{_table(result, _RESULT_ROWS)}</div>"


def report_html(
    title: str, facts: Mapping[str, Any], notes: Iterable[str], tables: Mapping[str, Table] | None = None
) -> str:
    """Facts that are None and tables that are empty are left out. The first table starts open."""
    rows = "".join(
        f"<tr>{_cell('th', label)}{_cell('td', format_value(value))}</tr>"
        for label, value in facts.items()
        if value is not None
    )
    filled = [(name, table) for name, table in (tables or {}).items() if table]
    details = "".join(
        f"<details{'' if place else ' open'}><summary>{_text(name)}</summary>"
        f"{_table(table, _REPORT_ROWS)}</details>"
        for place, (name, table) in enumerate(filled)
    )
    return f"<div><p><b>{_text(title)}</b></p><table>{rows}</table>{_notes(list(notes))}{details}</div>"


def total(value: int | None, left_out: int | None = None, *, is_bytes: bool = False) -> str:
    """A total that leaves something out must not pass for the whole."""
    if value is None:
        return "unknown"
    text = format_bytes(value) if is_bytes else f"{value:,}"
    return f"at least {text}" if left_out else text


def _table(table: Table, most: int) -> str:
    rows, count = table._head(most)
    head = "".join(
        _cell("th", column, right=any(_is_number(row[place]) for row in rows))
        for place, column in enumerate(table.columns)
    )
    body = "".join(
        f"<tr>{''.join(_value(table, *cell) for cell in zip(table.columns, row, strict=True))}</tr>"
        for row in rows
    )
    if count is None:
        extent = f"The first {len(rows)} rows of a large result"
    else:
        extent = counted(count, "row") if count == len(rows) else f"The first {len(rows)} of {count:,} rows"
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table><p><small>{extent}</small></p>"


def _value(table: Table, column: str, value: Any) -> str:
    if not _is_number(value):
        return _cell("td", format_value(value))
    if column in table.byte_columns:
        return _cell("td", format_bytes(value), right=True)
    if isinstance(value, float):
        return _cell("td", format_time(value) if column.endswith("_us") else f"{value:.6g}", right=True)
    return _cell("td", str(value), right=True)


def _is_number(value: Any) -> bool:
    return isinstance(value, Number) and not isinstance(value, bool)


def _cell(tag: str, text: str, *, right: bool = False) -> str:
    shown = text if len(text) <= _CELL_WIDTH else text[: _CELL_WIDTH - 1] + "…"
    return f'<{tag} style="text-align: {"right" if right else "left"}">{_text(shown)}</{tag}>'


def _notes(notes: Sequence[str]) -> str:
    lines = list(notes[:_MOST_LINES])
    if len(notes) > _MOST_LINES:
        lines.append(f"and {len(notes) - _MOST_LINES:,} more")
    style = "border-left: 3px solid #d9a400; padding-left: 0.6em"
    return "".join(f'<p style="{style}">{_text(line)}</p>' for line in lines)


def _text(text: str) -> str:
    # Notebooks typeset what stands between two dollar signs, unless the signs are in different elements.
    return escape(printable(text)).replace("$", "<span>$</span>")
