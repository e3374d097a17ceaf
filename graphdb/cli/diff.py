"""The command that compares two models."""

from collections import Counter
from itertools import islice
from typing import Annotated, Any

import typer

from graphdb.cli import options, reporting
from graphdb.cli.printing import Output, print_result, print_table
from graphdb.cli.reporting import Count, count_cell
from graphdb.database import connect
from graphdb.display import format_time, printable
from graphdb.report.diff import Diff

_MOST_PATTERNS = 10
_MOST_TIMES = 10
_MOST_KINDS = 8  # in one side of a pattern


def diff(
    before: Annotated[str, typer.Argument(metavar="BEFORE", help=reporting.MODEL_HELP)],
    after: Annotated[
        str | None,
        typer.Argument(
            metavar="AFTER", help="The model to compare it with. Optional if --scope is given twice."
        ),
    ] = None,
    scope: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="Compare only this module. Give it twice to compare two modules."),
    ] = None,
    exit_code: options.ExitCode = False,
    dim: options.Dims = None,
    shape: options.Shapes = None,
    output: options.OutputFormat = Output.TABLE,
    db: options.Db = options.DEFAULT_DB,
) -> None:
    """List the ops that were added, removed or changed. Names and order make no difference.

    \b
    graphdb diff examples/unet-openvino.xml examples/unet-openvino-int8.xml
    graphdb diff examples/unet-torchscript.txt --scope down/0 --scope down/1
    """
    if after is None and len(scope or ()) < 2:
        raise typer.BadParameter("give a second model, or --scope twice", param_hint="AFTER")
    with connect(db) as database:
        report = database.diff(before, after or before, scope=scope or (), **options.sizes(dim, shape))
    if output is Output.TABLE:
        _print_diff(report)
    else:
        print_result(report.rows, output)
    reporting.say_caveats(report.caveats)
    if report and exit_code:
        raise typer.Exit(1)


def _print_diff(report: Diff) -> None:
    counts = [sum(row[place] for row in report.summary) for place in (1, 2, 3)]
    verdict = "{:,} added, {:,} removed, {:,} changed".format(*counts) if report else "no differences"
    print(printable(f"{report.before} -> {report.after}: {verdict}"))
    if report:
        print()
        print_table(report.summary.columns, ([kind, *map(Count, counts)] for kind, *counts in report.summary))
    if patterns := list(report.patterns):
        print()
        for times, before, after, detail, _ in patterns[:_MOST_PATTERNS]:
            print(printable(f"{times:,} times: {_pattern(before, after, detail)}"))
        if (hidden := len(patterns) - _MOST_PATTERNS) > 0:
            print(f"and {hidden:,} more that repeat")
    if report or any(old != new for _, old, new, _ in report.totals):
        print()
        print_table(report.totals.columns, (_total_cells(*row) for row in report.totals))
    if report.times:
        print()
        measured = (
            [kind, _names(old, new), _time(old_us), _time(new_us), _time_change(old_us, change)]
            for kind, old, new, old_us, new_us, change in islice(report.times, _MOST_TIMES)
        )
        print_table(["kind", "name", "time before", "time after", "change"], measured)
    if report:
        print()
        rows = ([change, kind, _names(old, new), detail] for change, kind, old, new, _, detail in report.rows)
        print_table(["change", "kind", "name", "detail"], rows)


def _pattern(before: list[str], after: list[str], detail: str | None) -> str:
    if detail:
        return f"{_kinds(after)} changed: {detail}"
    if before and after:
        return f"{_kinds(before)} became {_kinds(after)}"
    return f"{_kinds(before)} removed" if before else f"{_kinds(after)} added"


def _kinds(kinds: list[str]) -> str:
    """A short run of ops in order, and a long one counted."""
    if len(kinds) > _MOST_KINDS:
        kinds = [kind if count == 1 else f"{count:,} {kind}" for kind, count in Counter(kinds).items()]
    return ", ".join(kinds[:_MOST_KINDS]) + (" ..." if len(kinds) > _MOST_KINDS else "")


def _total_cells(total: str, old: Any, new: Any, change: Any) -> list[object]:
    if total == "time_us":
        return ["time", _time(old) or "?", _time(new) or "?", _time_change(old, change)]
    return [total, count_cell(old), count_cell(new), _change(old, change)]


def _time(microseconds: float | None) -> str:
    return "" if microseconds is None else format_time(microseconds)


def _time_change(old: float | None, change: float | None) -> str:
    if not change:
        return "?" if change is None else ""
    return ("+" if change > 0 else "") + format_time(change) + (f" ({change / old:+.1%})" if old else "")


def _change(old: int | None, change: int | None) -> str:
    if not change:
        return "?" if change is None else ""
    return f"{change:+,}" + (f" ({change / old:+.1%})" if old else "")


def _names(old: str | None, new: str | None) -> str:
    return " -> ".join(dict.fromkeys(name for name in (old, new) if name))
