"""The command that explains a model's memory peak."""

from collections import Counter
from pathlib import Path, PurePath
from typing import Annotated, Any

import typer

from graphdb.cli import options, reporting
from graphdb.cli.printing import Output, print_table
from graphdb.cli.reporting import at_least, exact_size, records
from graphdb.database import connect
from graphdb.display import counted, format_bytes
from graphdb.report.labels import format_shape
from graphdb.report.memory import Memory
from graphdb.report.planner import PLANNER_FIGURES, planner_name

_TENSORS_SHOWN = 25
_MODULES_SHOWN = 8


def memory(
    model: reporting.Model,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also plot live bytes and lifetimes: .svg or .png.")
    ] = None,
    dim: options.Dims = None,
    shape: options.Shapes = None,
    output: options.OutputFormat = Output.TABLE,
    db: options.Db = options.DEFAULT_DB,
) -> None:
    """Show where a model's memory peaks, and which tensors make it up.

    \b
    graphdb memory examples/resnet-training-somas.ir --plot memory.png
    """
    with connect(db) as database:
        report = database.memory(model, **options.sizes(dim, shape))
    if plot:
        report.plot(plot)
    reporting.print_report(report, output, _print_memory, report.at_peak)


def _print_memory(report: Memory) -> None:
    _print_peak(report)
    _print_tensors(report)
    _print_modules(report)


def _print_peak(report: Memory) -> None:
    peak = at_least(exact_size(report.peak_bytes), report.unsized_tensors)
    facts = [("Model", report.model, []), ("Peak", peak, report.caveats)]
    if report.peak_step is not None:
        last = len(list(report.timeline)) - 1
        op = _op(report.peak_kind, report.peak_op)
        facts.append(("At step", f"{report.peak_step:,} of 0 to {last:,}: {op}", []))
        facts.append(("Counts", "activations and workspaces; not inputs, weights or padding", []))
    reporting.print_facts(facts)
    if figures := report.planner:
        print(f"\n{planner_name(figures)}'s own figures, of padded sizes:")
        sizes = {PLANNER_FIGURES[key]: exact_size(size) for key, size in figures.items()}
        sizes.setdefault(PLANNER_FIGURES["arena_bytes"], "not planned yet in this dump")
        reporting.print_facts((title, size, ()) for title, size in sizes.items())


def _print_tensors(report: Memory) -> None:
    tensors = list(records(report.at_peak))
    if not tensors:
        return
    shown, rest = tensors[:_TENSORS_SHOWN], tensors[_TENSORS_SHOWN:]
    rows = [_cells(tensor, report.peak_bytes or 1) for tensor in shown]
    columns = [column for column in rows[0] if any(row[column] != "" for row in rows)]
    print(f"\n{counted(len(tensors), 'tensor')} live at the peak:")
    print_table(columns, ([row[column] for column in columns] for row in rows), {"bytes"})
    if rest:
        known = [tensor["bytes"] for tensor in rest if tensor["bytes"] is not None]
        size = f" with {format_bytes(sum(known))}" if known else " of unknown size"
        print(f"... and {len(rest):,} more{size}. --output csv lists all.")


def _print_modules(report: Memory) -> None:
    """Only where the tensors are too many to be listed."""
    tensors = list(records(report.at_peak))
    held: Counter[str | None] = Counter()
    for tensor in tensors:
        held[tensor["scope"]] += tensor["bytes"] or 0
    if len(tensors) > _TENSORS_SHOWN and len(held) > 1 and report.peak_bytes:
        print("\nThe modules that made the most of them:")
        rows = (
            (size, f"{size / report.peak_bytes:5.0%}", scope or "(in no module)")
            for scope, size in held.most_common(_MODULES_SHOWN)
        )
        print_table(["bytes", "share", "module"], rows, {"bytes"})


def _cells(tensor: dict[str, Any], peak: int) -> dict[str, Any]:
    size, shape = tensor["bytes"], tensor["shape"]
    described = (tensor["dtype"] or "") + ("" if shape is None else format_shape(shape, tensor["dims"]))
    if tensor["role"] == "workspace":
        described = "inside the call" if tensor["producer_kind"] == "Call" else "workspace"
    # Where a tensor bears the name of its op, the op's module tells more than that name again.
    producer = None if tensor["producer"] == tensor["tensor"] else tensor["producer"]
    return {
        "bytes": "?" if size is None else size,
        "share": "" if size is None else f"{size / peak:5.0%}",
        "tensor": tensor["tensor"] or "",
        "type": described,
        "steps": f"{tensor['first_step']}-{tensor['last_step']}",
        "producer": _op(tensor["producer_kind"], producer),
        "kept by": "(returned)" if tensor["returned"] else _op(tensor["kept_by_kind"], tensor["kept_by"]),
        "module": "" if producer else tensor["scope"] or "",
        "source": PurePath(tensor["source"] or "").name,
    }


def _op(kind: str | None, name: str | None) -> str:
    return f"{name} ({kind})" if name else str(kind)
