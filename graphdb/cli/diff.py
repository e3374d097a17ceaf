"""The command that compares two models."""

from typing import Annotated

import typer

from graphdb.cli import options, reporting
from graphdb.cli.printing import Output, print_result, print_table
from graphdb.cli.reporting import Count, count_cell
from graphdb.database import connect
from graphdb.display import printable
from graphdb.report.diff import Diff


def diff(
    before: Annotated[str, typer.Argument(metavar="BEFORE", help=reporting.MODEL_HELP)],
    after: Annotated[str, typer.Argument(metavar="AFTER", help="The model to compare it with.")],
    exit_code: options.ExitCode = False,
    dim: options.Dims = None,
    shape: options.Shapes = None,
    output: options.OutputFormat = Output.TABLE,
    db: options.Db = options.DEFAULT_DB,
) -> None:
    """List the ops that were added, removed or changed. Names and order make no difference.

    \b
    graphdb diff examples/unet-openvino.xml examples/unet-openvino-int8.xml
    """
    with connect(db) as database:
        report = database.diff(before, after, **options.sizes(dim, shape))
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
    if report or any(old != new for _, old, new, _ in report.totals):
        print()
        totals = (
            [total, count_cell(old), count_cell(new), _change(old, change)]
            for total, old, new, change in report.totals
        )
        print_table(report.totals.columns, totals)
    if report:
        print()
        rows = ([change, kind, _names(old, new), detail] for change, kind, old, new, _, detail in report.rows)
        print_table(["change", "kind", "name", "detail"], rows)


def _change(old: int | None, change: int | None) -> str:
    if not change:
        return "?" if change is None else ""
    return f"{change:+,}" + (f" ({change / old:+.1%})" if old else "")


def _names(old: str | None, new: str | None) -> str:
    return " -> ".join(dict.fromkeys(name for name in (old, new) if name))
