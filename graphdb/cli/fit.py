"""The command that tells whether a model fits in memory."""

from pathlib import Path
from typing import Annotated, Any

import typer

from graphdb.cli import options, reporting
from graphdb.cli.printing import Output, print_result, print_table, say
from graphdb.database import connect
from graphdb.errors import Error
from graphdb.ingest.bindings import is_formula
from graphdb.report.fit import parse_budget
from graphdb.report.labels import format_binding
from graphdb.store.result import Result

_METHOD = (
    "This counts the graph as it is written. A runtime that fuses or reorders ops will differ, "
    "and needs memory of its own."
)


def fit(
    model: reporting.Model,
    dim: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=N,...",
            help="The size of a dimension: a number, several for a sweep, or a formula such as past+1.",
        ),
    ] = None,
    shape: options.Shapes = None,
    budget: Annotated[
        str | None, typer.Option(metavar="SIZE", help="The memory available, such as 8GiB.")
    ] = None,
    largest: Annotated[
        str | None, typer.Option(metavar="NAME", help="Find the largest size of NAME that fits the budget.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also plot the rows: .svg or .png.")
    ] = None,
    output: options.OutputFormat = Output.TABLE,
    db: options.Db = options.DEFAULT_DB,
) -> None:
    """Tell whether a model fits in memory, at one size or at several.

    The total is that of its weights, its inputs and the peak of its activations.

    \b
    graphdb fit examples/transformer-dynamic.onnx --dim batch=1 --dim sequence=128,512,2048
    graphdb fit examples/transformer-dynamic.onnx --dim sequence=512 --budget 1GiB --largest batch
    """
    dims, shapes = _sweep(dim), options.size_lists(shape, "--shape")
    if largest is not None and budget is None:
        raise typer.BadParameter("it needs a --budget", param_hint="--largest")
    try:
        limit = None if budget is None else parse_budget(budget)
    except Error as error:
        raise typer.BadParameter(str(error), param_hint="--budget") from error
    with connect(db) as database:
        result = database.fit(model, dims=dims, shapes=shapes, budget=limit, largest=largest, plot=plot)
    if output is Output.TABLE:
        _print_rows(result)
    else:
        print_result(result, output)
    for warning in result.warnings:
        say(f"warning: {warning}")
    reporting.say_caveats([_METHOD])


def _sweep(pairs: list[str] | None) -> dict[str, Any]:
    """The values of --dim: lists of sizes, and formulas such as `past+1`."""
    return {
        name: text if is_formula(text) else options.size_lists([f"{name}={text}"], "--dim")[name]
        for name, text in options.key_values(pairs, "--dim").items()
    }


def _print_rows(result: Result) -> None:
    rows = ([_cell(value) for value in row] for row in result)
    print_table(result.columns, rows, result.byte_columns)


def _cell(value: Any) -> Any:
    if isinstance(value, dict):
        return format_binding(value) or "(as dumped)"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return reporting.count_cell(value)
