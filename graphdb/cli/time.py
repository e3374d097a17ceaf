"""The command that shows where a model's time goes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from graphdb.cli import options, reporting
from graphdb.cli.printing import Output, print_table
from graphdb.cli.reporting import count_cell, records
from graphdb.database import connect
from graphdb.display import counted, format_time
from graphdb.report.timing import Timing

_ROWS_SHOWN = 12


def time(
    model: reporting.Model,
    profile: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="For a dump, its profile; for a stored model, the name of one."),
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also plot the times: .svg or .png.")
    ] = None,
    dim: options.Dims = None,
    shape: options.Shapes = None,
    output: options.OutputFormat = Output.TABLE,
    db: options.Db = options.DEFAULT_DB,
) -> None:
    """Show a model's measured time by op, kind and module, beside MACs and bytes moved.

    \b
    graphdb time model.onnx --profile onnxruntime_profile.json --plot time.png
    """
    with connect(db) as database:
        report = database.time(model, profile=profile, **options.sizes(dim, shape))
    if plot:
        report.plot(plot)
    reporting.print_report(report, output, _print_timing, report.ops)


def _print_timing(report: Timing) -> None:
    others = [name for name in report.profiles if name != report.profile]
    runs = "" if report.runs is None else f", medians of {counted(report.runs, 'run')}"
    matched = 1 - report.unmatched_time_us / report.time_us if report.time_us else 1
    reporting.print_facts(
        [
            ("Model", report.model, ()),
            ("Profile", report.profile + runs, [f"Also: {', '.join(others)}"] if others else ()),
            ("Time", format_time(report.time_us), ()),
            ("Matched", f"{int(matched * 1000) / 10:g}% of the time", report.caveats),
        ]
    )
    _print_rows("op", list(records(report.ops)), ["name", "kind"])
    _print_rows("kind", list(records(report.kinds)), ["kind", "ops"])
    modules = [row for row in records(report.modules) if row["scope"] is not None]
    _print_rows("module", modules, ["scope", "ops"])
    _print_rows("unmatched kernel", list(records(report.unmatched)), ["name", "op"])


def _print_rows(noun: str, rows: Sequence[dict[str, Any]], leading: Sequence[str]) -> None:
    if not rows:
        return
    cells = [{column: row[column] or "" for column in leading} | _figures(row) for row in rows[:_ROWS_SHOWN]]
    print(f"\nBy {noun}:")
    print_table(list(cells[0]), (list(row.values()) for row in cells), {"moved"})
    if len(rows) > _ROWS_SHOWN:
        print(f"... and {len(rows) - _ROWS_SHOWN:,} more, which --output json lists.")


def _figures(row: dict[str, Any]) -> dict[str, Any]:
    time_us = row["time_us"]
    cells: dict[str, Any] = {"time": f"{format_time(time_us):>9}", "share": f"{row['share'] or 0:5.0%}"}
    if "macs" not in row:
        return cells
    macs, moved = row["macs"], row["moved_bytes"]
    return cells | {
        "macs": count_cell(macs),
        "moved": count_cell(moved),
        "GMAC/s": round(macs / time_us / 1e3, 1) if macs and time_us else "",
        "GB/s": round(moved / time_us / 1e3, 1) if moved and time_us else "",
    }
