"""The commands that describe models: models and show."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Annotated, Any

import typer

from graphdb.cli import options, reporting
from graphdb.cli.opening import existing_database
from graphdb.cli.printing import Output, print_result, print_table, say
from graphdb.cli.reporting import at_least, count_cell, exact_count, exact_size, records
from graphdb.database import connect
from graphdb.display import counted, format_value
from graphdb.report.labels import format_binding, format_shape
from graphdb.report.overview import Overview
from graphdb.store.result import Result

_MODULES_SHOWN = 40
_INPUTS_SHOWN = 6
_NOTES_SHOWN = 20
_LONGEST_BAR = 24


def models(
    globs: Annotated[
        list[str] | None, typer.Argument(metavar="GLOB", help="Only models whose name matches.")
    ] = None,
    model: options.ModelGlobs = None,
    tag: options.TagFilters = None,
    dim: options.Dims = None,
    shape: options.Shapes = None,
    output: options.OutputFormat = Output.TABLE,
    db: options.Db = options.DEFAULT_DB,
) -> None:
    """List the models in the database, with their totals.

    \b
    graphdb models "unet*" --tag run=7
    """
    tags = options.key_values(tag, "--tag")
    with existing_database(db) as database:
        listed = database.models(
            [*(globs or ()), *(model or ())] or None, tags=tags, **options.sizes(dim, shape)
        )
        if output is not Output.TABLE:
            print_result(listed, output)
            return
        rows = list(records(listed))
    columns = [name for name in listed.columns if name not in ("tags", "source")]
    if any(row["tags"] for row in rows):
        columns.append("tags")
    _print_counts(columns, rows, listed.byte_columns)


def show(
    model: reporting.Model,
    depth: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="Levels of modules to list. Default: as many as fit in 40 lines."
        ),
    ] = None,
    dim: options.Dims = None,
    shape: options.Shapes = None,
    output: options.OutputFormat = Output.TABLE,
    db: options.Db = options.DEFAULT_DB,
) -> None:
    """Describe a model: its totals, ops, modules and their cost.

    \b
    graphdb show examples/unet-onnx.onnx --depth 2
    """
    with connect(db) as database:
        report = database.show(model, **options.sizes(dim, shape))
    if output is Output.TABLE:
        _print_overview(report, depth)
    elif output is Output.JSON:
        reporting.print_document(replace(report, modules=_down_to(report.modules, depth)))
    else:
        print_result(report.ops if depth is None else _down_to(report.modules, depth), output)
        reporting.say_caveats(f"{total}: {text}" for total, texts in report.caveats.items() for text in texts)


def _down_to(modules: Result, depth: int | None) -> Result:
    place = modules.columns.index("depth")
    return Result(modules.columns, (row for row in modules if depth is None or row[place] < depth))


def _print_overview(report: Overview, depth: int | None) -> None:
    peak = at_least(exact_size(report.peak_bytes), report.unsized_tensors)
    peak += "" if report.peak_step is None else f" at step {report.peak_step:,}"
    reporting.print_facts(
        [
            ("Model", report.name, ()),
            ("Format", report.format + (f", written by {report.producer}" if report.producer else ""), ()),
            ("Source", report.source, ()),
            *([("Tags", format_value(report.tags), ())] if report.tags else ()),
            *_sizes(report),
            ("Steps", exact_count(report.steps), report.caveats["steps"]),
            ("Parameters", exact_count(report.parameters), report.caveats["parameters"]),
            ("MACs", at_least(exact_count(report.macs), report.uncosted_ops), report.caveats["macs"]),
            ("Peak memory", peak, report.caveats["peak_bytes"]),
        ]
    )
    _print_histogram(report.ops)
    _print_modules(report.modules, depth)
    if other_ops := list(records(report.other_ops)):
        print("\nOps of kind Other, which the vocabulary lacks:")
        _print_counts(report.other_ops.columns, other_ops)
    if notes := list(report.notes):
        print("\nNotes from reading the dump:")
        print_table(report.notes.columns, notes[:_NOTES_SHOWN])
        if len(notes) > _NOTES_SHOWN:
            print(f"... and {len(notes) - _NOTES_SHOWN:,} more, which --output json lists.")


def _sizes(report: Overview) -> Iterator[tuple[str, str, Sequence[str]]]:
    """The inputs are listed only where their sizes are open or were chosen."""
    inputs = list(records(report.inputs))
    if inputs and (report.bound or any(None in (row["shape"] or ()) for row in inputs)):
        first, *others = map(_described_input, inputs[:_INPUTS_SHOWN])
        if len(inputs) > _INPUTS_SHOWN:
            others.append(f"... and {len(inputs) - _INPUTS_SHOWN:,} more")
        yield "Inputs", first, others
    if report.bound:
        yield "Bound", format_binding(report.bound), ()
    if report.symbols:
        yield "Symbols", ", ".join(report.symbols), ()


def _described_input(row: dict[str, Any]) -> str:
    shape = "" if row["shape"] is None else format_shape(row["shape"], row["dims"])
    return f"{row['name']}: {row['dtype'] or ''}{shape}"


def _print_histogram(ops: Result) -> None:
    if rows := list(records(ops)):
        most = rows[0]["ops"]
        print()
        bars = [row | {"share": "#" * max(1, round(row["ops"] / most * _LONGEST_BAR))} for row in rows]
        _print_counts(["kind", "family", "ops", "share", "macs", *_if_uncosted(rows)], bars)


def _print_modules(modules: Result, depth: int | None) -> None:
    rows = [row for row in records(modules) if row["scope"] is not None or row["ops"] or row["parameters"]]
    if all(row["scope"] is None for row in rows):
        print("\nThe dump names no modules.")
        return
    per_level = Counter(row["depth"] for row in rows)
    levels = len(per_level)
    if depth is None:
        sizes = accumulate(per_level[level] for level in range(levels))
        depth = max(1, sum(size <= _MODULES_SHOWN for size in sizes))
    shown = [row | {"module": _tree_entry(row)} for row in rows if row["depth"] < depth]
    print()
    known = [total for total in ("parameters", "macs") if any(row[total] is not None for row in shown)]
    _print_counts(["module", "ops", *known, *_if_uncosted(shown)], shown)
    if any(row["scope"] is None and row["macs"] for row in rows):
        say("note: the dump puts some costly ops in no module, so a module may cost more than is shown.")
    if depth < levels:
        say(f"note: {counted(len(rows) - len(shown), 'more module')} below. --depth {levels} lists all.")


def _tree_entry(row: dict[str, Any]) -> str:
    if row["scope"] is None:
        return "(in no module)"
    name, module = row["name"], row["module"]
    return f"{'  ' * row['depth']}{name}{f' ({module})' if module and module not in name else ''}"


def _if_uncosted(rows: Sequence[dict[str, Any]]) -> list[str]:
    return ["uncosted_ops"] if any(row["uncosted_ops"] for row in rows) else []


def _print_counts(
    columns: list[str], rows: Sequence[dict[str, Any]], sizes: frozenset[str] = frozenset()
) -> None:
    def cell(value: Any) -> Any:
        return count_cell(value) if value is None or isinstance(value, int) else value

    print_table(columns, ([cell(row[column]) for column in columns] for row in rows), sizes)
